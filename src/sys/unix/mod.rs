//! What every Unix has.

pub mod accounts;
pub mod address;
pub mod arguments;
pub mod cache;
mod call;
pub mod child;
pub mod clock;
pub mod descriptor;
pub mod environment;
pub mod file;
pub mod folder;
pub mod identity;
pub mod loader;
pub mod locks;
pub mod lookup;
pub mod multicast;
pub mod resources;
pub mod signal;
pub mod socket;
pub mod terminal;
pub mod thread;

pub use call::{check, check_number, keeping_errno, retry};
