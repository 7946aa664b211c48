//! What is particular to Linux.

pub mod entropy;
pub mod interfaces;
#[forbid(unsafe_code)]
pub mod machine;
pub mod scheduling;
pub mod system;
