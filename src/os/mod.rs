//! Threads, and facts about the process, its user and the machine.

pub mod environment;
pub mod random;
pub mod title;
