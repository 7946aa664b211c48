//! The primitives that the cross-thread protocols are written in. The model checker compiles the
//! same protocol files against its own version of this module.

pub use std::sync::atomic::{
    AtomicPtr, AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering, fence,
};
pub use std::sync::{Condvar, Mutex};
