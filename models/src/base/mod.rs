//! As much of the library's `base` as the protocols need.

#[path = "../../../src/base/inbox.rs"]
#[allow(dead_code, reason = "forking is not modelled")]
#[rustfmt::skip]
pub mod inbox;
#[path = "../../../src/base/latch.rs"]
#[rustfmt::skip]
pub mod latch;
#[path = "../../../src/base/pointer.rs"]
#[allow(dead_code, reason = "only `Ref` and `Holds` are needed")]
#[rustfmt::skip]
mod pointer;
pub mod sync;

pub use pointer::{Holds, Ref};
