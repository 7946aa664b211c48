//! What is particular to Linux.

pub mod entropy;
pub mod interfaces;
