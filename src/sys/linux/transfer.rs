//! Moving a file's bytes without waiting, or without passing them through this process.

use crate::base::buffer::Buffer;
use crate::base::{Error, Result};
use crate::sys::descriptor::Descriptor;
use crate::sys::{check, retry};
use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// Copies within the kernel, from one regular file to another.
pub fn copy_range(
    from: Descriptor,
    mut offset: i64,
    to: Descriptor,
    length: usize,
) -> Result<usize> {
    // SAFETY: `offset` is writable.
    retry(|| unsafe {
        libc::copy_file_range(from.0, &raw mut offset, to.0, ptr::null_mut(), length, 0)
    })
    .map(isize::cast_unsigned)
}

/// Copies within the kernel, from a file to almost anything.
pub fn send_file(
    from: Descriptor,
    mut offset: i64,
    to: Descriptor,
    length: usize,
) -> Result<usize> {
    // SAFETY: `offset` is writable.
    retry(|| unsafe { libc::sendfile(to.0, from.0, &raw mut offset, length) })
        .map(isize::cast_unsigned)
}

/// Makes `to` share all of the blocks of `from`.
pub fn clone_file(from: Descriptor, to: Descriptor) -> Result {
    // SAFETY: no memory is involved.
    retry(|| unsafe { libc::ioctl(to.0, libc::FICLONE, from.0) }).map(drop)
}

/// Fails if a read would bypass the cache, and so wait for the device even in [`read_cached`].
#[inline(always)]
pub fn check_cached(fd: Descriptor) -> Result {
    if fd.status_flags()? & libc::O_DIRECT == 0 { Ok(()) } else { Err(Error::ENOTSUP) }
}

/// Whether a read of these could bypass the cache. Only whole sectors can.
pub fn are_whole_sectors(buffers: &[Buffer]) -> bool {
    buffers.iter().all(|buffer| buffer.len() % 512 == 0)
}

/// Reads only what is at hand. `EAGAIN` means that nothing is, and `ENOTSUP` that this file cannot
/// be read so. A short count need not mean the end of the file; 0 does.
#[inline(always)]
pub fn read_cached(fd: Descriptor, buffers: &[Buffer], offset: Option<i64>) -> Result<usize> {
    let (list, count) = (buffers.as_ptr().cast(), buffers.len() as c_int);
    // SAFETY: whoever lent each buffer vouches for it.
    match check(unsafe {
        libc::preadv2(fd.0, list, count, offset.unwrap_or(-1), libc::RWF_NOWAIT)
    })? {
        0 if reports_false_end() => Err(Error::EAGAIN),
        count => Ok(count.cast_unsigned()),
    }
}

/// Linux 5.9 and 5.10 may answer such a read with 0 in the middle of a file.
fn reports_false_end() -> bool {
    static KNOWN: AtomicU8 = AtomicU8::new(u8::MAX);
    if KNOWN.load(Relaxed) == u8::MAX {
        let mut names = MaybeUninit::<libc::utsname>::zeroed();
        // SAFETY: `names` is writable, and only bytes.
        let release = unsafe {
            libc::uname(names.as_mut_ptr());
            names.assume_init_ref().release.map(|byte| byte.to_ne_bytes()[0])
        };
        KNOWN
            .store((release.starts_with(b"5.9.") || release.starts_with(b"5.10.")).into(), Relaxed);
    }
    KNOWN.load(Relaxed) == 1
}
