//! Child processes and signals.

mod catch;
pub mod reap;
mod search;
pub mod signal;
pub mod spawn;
pub mod stdio;

pub use catch::after_fork;
