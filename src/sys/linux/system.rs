//! The calls that describe the machine and the running program.

use crate::base::Result;
use crate::base::buffer::{Buffer, MAX_TRANSFER};
use crate::sys::check;
use std::mem::MaybeUninit;

/// The kernel's own figures. Unlike those in `/proc`, a container cannot adjust them.
pub fn summary() -> Result<libc::sysinfo> {
    let mut summary = MaybeUninit::zeroed();
    // SAFETY: `summary` is writable, and valid as zeros.
    unsafe { check(libc::sysinfo(summary.as_mut_ptr())).map(|_| summary.assume_init()) }
}

/// Stores as much of the program's path as fits, with no NUL, and says how much.
pub fn program_path(buffer: Buffer) -> Result<usize> {
    if buffer.len() == 0 {
        return Ok(0);
    }
    let size = buffer.len().min(MAX_TRANSFER);
    // SAFETY: whoever lent the buffer vouches for it.
    check(unsafe { libc::readlink(c"/proc/self/exe".as_ptr(), buffer.base(), size) })
        .map(isize::cast_unsigned)
}
