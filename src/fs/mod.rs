//! Files.

mod cached;
pub mod call_type;
pub mod copy;
pub mod directory;
pub mod event;
pub mod operation;
pub mod poll;
pub mod request;
