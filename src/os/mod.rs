//! Threads, and facts about the process, its user and the machine.

pub mod account;
pub mod environment;
pub mod interface;
pub mod machine;
pub mod priority;
pub mod random;
pub mod time;
pub mod title;
pub mod usage;
pub mod wtf8;
