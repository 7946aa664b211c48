//! Files.

mod cached;
pub mod call_type;
pub mod copy;
pub mod directory;
pub mod operation;
pub mod request;
