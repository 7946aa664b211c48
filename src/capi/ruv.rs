//! What ruv adds to libuv's interface.

use super::convert::store;
use crate::pool::stats::{self, PoolStats};
use std::ffi::{c_char, c_int};
use std::mem::MaybeUninit;

/// Returns ruv's own version, such as "0.1.0". libuv has no such function, so `dlsym` can tell a
/// program which of the two it runs on.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn ruv_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Reads the state of the thread pool, without starting it. Any thread may call it. The numbers are
/// read one after another while the pool goes on working.
///
/// # Safety
/// `stats` is writable and unused, and stays in place until done with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn ruv_pool_stats(
    stats: Option<&mut MaybeUninit<PoolStats>>,
) -> c_int {
    store(stats, || Ok(stats::stats()))
}
