//! What is particular to Linux.

pub mod barrier;
pub mod datagram;
pub mod entropy;
pub mod interfaces;
pub mod layout;
#[forbid(unsafe_code)]
pub mod machine;
pub mod metadata;
#[cfg(not(any(test, debug_assertions)))]
mod no_backtrace;
pub mod poller;
pub mod scheduling;
pub mod symbols;
pub mod system;
pub mod transfer;
pub mod watcher;
