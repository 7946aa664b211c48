//! What every Unix has.

pub mod accounts;
pub mod arguments;
mod call;
pub mod clock;
pub mod descriptor;
pub mod environment;
pub mod identity;
pub mod loader;
pub mod locks;
pub mod resources;
pub mod thread;

pub use call::{check, check_number, keeping_errno, retry};
