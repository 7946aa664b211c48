//! The kernel's random numbers.

use crate::base::buffer::Buffer;
use crate::base::{Error, Result};
use crate::sys::descriptor::OwnedDescriptor;
use crate::sys::retry;
use std::ffi::{c_uint, c_void};
use std::mem::MaybeUninit;

// `pthread_cancel` unwinds out of this.
unsafe extern "C-unwind" {
    fn getrandom(base: *mut c_void, len: usize, flags: c_uint) -> isize;
}

/// Fills the start of `buffer`, and says how much. Blocks only until the kernel is first seeded.
pub fn read(buffer: Buffer) -> Result<usize> {
    // SAFETY: whoever lent the buffer vouches for it.
    retry(|| unsafe { getrandom(buffer.base().cast(), buffer.len(), 0) }).map(isize::cast_unsigned)
}

/// The same numbers as a device. A plain file left in its place, as in a chroot, gives `EIO`.
pub fn open_device() -> Result<OwnedDescriptor> {
    let device = OwnedDescriptor::open(c"/dev/urandom", libc::O_RDONLY, 0)?;
    let mut status = MaybeUninit::<libc::stat>::zeroed();
    // SAFETY: `status` is writable.
    retry(|| unsafe { libc::fstat((*device).0, status.as_mut_ptr()) })?;
    // SAFETY: it was valid even as zeros.
    let kind = unsafe { status.assume_init() }.st_mode & libc::S_IFMT;
    if kind == libc::S_IFCHR { Ok(device) } else { Err(Error::EIO) }
}
