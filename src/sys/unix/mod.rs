//! What every Unix has.

mod call;
pub mod clock;
pub mod descriptor;

pub use call::{check, check_number, keeping_errno, retry};
