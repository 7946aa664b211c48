//! A fence on every running thread of the process, made by the kernel.

use crate::base::Result;
use crate::sys::check;
use std::ffi::c_int;

fn membarrier(command: c_int) -> Result {
    // SAFETY: no memory is involved.
    check(unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) }).map(drop)
}

/// Allows [`fence_all_threads`], here and in forked children. It may take many milliseconds.
pub fn enable() -> Result {
    membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED)
}

/// Returns once every thread has passed a fence. Those that are running are interrupted for it.
pub fn fence_all_threads() -> Result {
    membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED)
}
