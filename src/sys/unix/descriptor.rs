//! Descriptors of any kind.

use super::{check, retry};
use crate::base::buffer::{Buffer, MAX_TRANSFER};
use crate::base::{Error, Result};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::{mem::ManuallyDrop, ops::Deref};

/// The most buffers that the kernel takes in one call.
pub const MAX_VECTOR: usize = libc::UIO_MAXIOV as usize;

// `pthread_cancel` unwinds out of these, which the libc crate's declarations rule out.
unsafe extern "C-unwind" {
    fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    fn read(fd: c_int, base: *mut c_void, len: usize) -> isize;
    fn write(fd: c_int, base: *const c_void, len: usize) -> isize;
    fn readv(fd: c_int, buffers: *const Buffer, count: c_int) -> isize;
    fn writev(fd: c_int, buffers: *const Buffer, count: c_int) -> isize;
    fn pread(fd: c_int, base: *mut c_void, len: usize, offset: i64) -> isize;
    fn pwrite(fd: c_int, base: *const c_void, len: usize, offset: i64) -> isize;
    fn preadv(fd: c_int, buffers: *const Buffer, count: c_int, offset: i64) -> isize;
    fn pwritev(fd: c_int, buffers: *const Buffer, count: c_int, offset: i64) -> isize;
    fn poll(entries: *mut libc::pollfd, count: libc::nfds_t, timeout: c_int) -> c_int;
}

/// A descriptor number. Programs pass any integer and close descriptors behind our back, so unlike
/// `BorrowedFd` it need not be open: the kernel answers `EBADF`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Descriptor(pub c_int);

/// The directions that a descriptor was opened for.
#[derive(Clone, Copy)]
pub struct Access {
    /// It can be read.
    pub read: bool,
    /// It can be written.
    pub write: bool,
}

impl Access {
    /// Neither direction.
    pub const NONE: Self = Self { read: false, write: false };
    /// Both directions.
    pub const BOTH: Self = Self { read: true, write: true };
}

impl Descriptor {
    /// No descriptor.
    pub const NONE: Self = Self(-1);
    /// Where messages for the user go.
    pub const STANDARD_ERROR: Self = Self(libc::STDERR_FILENO);

    /// Whether this could be a descriptor.
    pub fn is_some(self) -> bool {
        self.0 >= 0
    }

    /// Whether this is standard input, output or error.
    pub fn is_standard(self) -> bool {
        (0..=libc::STDERR_FILENO).contains(&self.0)
    }

    /// The flags of the open file, such as `O_NONBLOCK`.
    pub fn status_flags(self) -> Result<c_int> {
        // SAFETY: no memory is involved.
        retry(|| unsafe { libc::fcntl(self.0, libc::F_GETFL) })
    }

    /// The directions that it was opened for.
    pub fn access(self) -> Result<Access> {
        let mode = self.status_flags()? & libc::O_ACCMODE;
        Ok(Access { read: mode != libc::O_WRONLY, write: mode != libc::O_RDONLY })
    }

    /// Whether it is open without `O_NONBLOCK`.
    pub fn is_blocking(self) -> bool {
        self.status_flags().is_ok_and(|flags| flags & libc::O_NONBLOCK == 0)
    }

    /// Sets or clears `O_NONBLOCK`.
    pub fn set_nonblocking(self, on: bool) -> Result {
        let on = c_int::from(on);
        // SAFETY: `FIONBIO` reads one int.
        retry(|| unsafe { libc::ioctl(self.0, libc::FIONBIO, &raw const on) }).map(drop)
    }

    /// Sets or clears `FD_CLOEXEC`.
    pub fn set_close_on_exec(self, on: bool) -> Result {
        let flags = if on { libc::FD_CLOEXEC } else { 0 };
        // SAFETY: no memory is involved.
        retry(|| unsafe { libc::fcntl(self.0, libc::F_SETFD, flags) }).map(drop)
    }

    /// A close-on-exec copy, numbered `lowest` or above.
    pub fn duplicate(self, lowest: c_int) -> Result<OwnedDescriptor> {
        // SAFETY: no memory is involved.
        OwnedDescriptor::from_call(|| unsafe { libc::fcntl(self.0, libc::F_DUPFD_CLOEXEC, lowest) })
    }

    /// Makes `target` a copy, closing what it was before.
    pub fn duplicate_onto(self, target: Self, close_on_exec: bool) -> Result {
        let flags = if close_on_exec { libc::O_CLOEXEC } else { 0 };
        // SAFETY: no memory is involved.
        retry(|| unsafe { libc::dup3(self.0, target.0, flags) }).map(drop)
    }

    /// Closes it. The number is free afterwards even if a signal cut the call short.
    pub fn close(self) -> Result {
        // SAFETY: no memory is involved. libc's `close` is a cancellation point, and would leak.
        match check(unsafe { libc::syscall(libc::SYS_close, self.0) }) {
            Err(error) if ![libc::EINTR, libc::EINPROGRESS].contains(&-error.code()) => Err(error),
            _ => Ok(()),
        }
    }

    /// One read, at `offset` or else at the file's position. A signal gives `EINTR`.
    #[inline]
    pub fn read_once(self, buffers: &[Buffer], offset: Option<i64>) -> Result<usize> {
        let (list, count) = (buffers.as_ptr(), buffers.len().min(MAX_VECTOR) as c_int);
        // SAFETY: whoever lent each buffer vouches for it.
        let result = unsafe {
            match (buffers, offset) {
                ([one], None) => read(self.0, one.base().cast(), one.len().min(MAX_TRANSFER)),
                ([one], Some(at)) => {
                    pread(self.0, one.base().cast(), one.len().min(MAX_TRANSFER), at)
                }
                (_, None) => readv(self.0, list, count),
                (_, Some(at)) => preadv(self.0, list, count, at),
            }
        };
        check(result).map(isize::cast_unsigned)
    }

    /// One read into the user's buffer.
    #[inline]
    pub fn read(self, buffer: Buffer) -> Result<usize> {
        self.read_at(buffer, None)
    }

    #[inline]
    fn read_at(self, buffer: Buffer, offset: Option<i64>) -> Result<usize> {
        loop {
            match self.read_once(&[buffer], offset) {
                Err(Error::EINTR) => {}
                result => return result,
            }
        }
    }

    /// One read into our own bytes.
    pub fn read_bytes(self, bytes: &mut [u8]) -> Result<usize> {
        self.read_bytes_at(bytes, None)
    }

    /// The same, at `offset` or else at the file's position.
    pub fn read_bytes_at(self, bytes: &mut [u8], offset: Option<i64>) -> Result<usize> {
        // SAFETY: `bytes` outlives the call.
        self.read_at(unsafe { Buffer::new(bytes.as_mut_ptr().cast(), bytes.len()) }, offset)
    }

    /// One write, at `offset` or else at the file's position.
    #[inline]
    pub fn write(self, buffers: &[Buffer], offset: Option<i64>) -> Result<usize> {
        let (list, count) = (buffers.as_ptr(), buffers.len().min(MAX_VECTOR) as c_int);
        // SAFETY: whoever lent each buffer vouches for it.
        let result = retry(|| unsafe {
            match (buffers, offset) {
                ([one], None) => write(self.0, one.base().cast(), one.len()),
                ([one], Some(at)) => pwrite(self.0, one.base().cast(), one.len(), at),
                (_, None) => writev(self.0, list, count),
                (_, Some(at)) => pwritev(self.0, list, count, at),
            }
        });
        result.map(isize::cast_unsigned)
    }

    /// Writes all of our own bytes, waiting for room if need be.
    pub fn write_all(self, bytes: &[u8]) -> Result {
        self.write_all_at(bytes, None)
    }

    /// The same, at `offset` or else at the file's position.
    pub fn write_all_at(self, mut bytes: &[u8], mut offset: Option<i64>) -> Result {
        while !bytes.is_empty() {
            // SAFETY: `bytes` outlives the call, which only reads it.
            let buffer = unsafe { Buffer::new(bytes.as_ptr().cast_mut().cast(), bytes.len()) };
            match self.write(&[buffer], offset) {
                Ok(0) => return Err(Error::EIO),
                Ok(count) => {
                    bytes = &bytes[count..];
                    offset = offset.map(|at| at + count as i64);
                }
                Err(Error::EAGAIN) => self.wait_until_writable()?,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// How many bytes wait to be read.
    pub fn unread(self) -> Result<u64> {
        let mut count: c_int = 0;
        // SAFETY: `FIONREAD` writes one int.
        retry(|| unsafe { libc::ioctl(self.0, libc::FIONREAD, &raw mut count) })?;
        Ok(count as u64)
    }

    /// Blocks until a write would succeed or fail.
    pub fn wait_until_writable(self) -> Result {
        let mut entry = libc::pollfd { fd: self.0, events: libc::POLLOUT, revents: 0 };
        // SAFETY: one writable entry is passed.
        retry(|| unsafe { poll(&raw mut entry, 1, -1) }).map(drop)
    }
}

/// A descriptor that we opened, and close on drop.
pub struct OwnedDescriptor(Descriptor);

impl OwnedDescriptor {
    /// Takes over a descriptor that nothing else will close.
    pub fn new(descriptor: Descriptor) -> Self {
        Self(descriptor)
    }

    pub(in crate::sys) fn from_call(call: impl FnMut() -> c_int) -> Result<Self> {
        retry(call).map(|number| Self(Descriptor(number)))
    }

    /// Opens a file, close-on-exec.
    pub fn open(path: &CStr, flags: c_int, mode: u32) -> Result<Self> {
        // SAFETY: `path` is NUL-terminated.
        Self::from_call(|| unsafe { open(path.as_ptr(), flags | libc::O_CLOEXEC, mode) })
    }

    /// A close-on-exec pipe: the end to read, then the end to write.
    pub fn pipe() -> Result<[Self; 2]> {
        let mut ends = [0; 2];
        // SAFETY: there is room for two descriptors.
        check(unsafe { libc::pipe2(ends.as_mut_ptr(), libc::O_CLOEXEC) })?;
        Ok(ends.map(|end| Self(Descriptor(end))))
    }

    /// Moves it out of 0 to 2, if it can, since closing a handle leaves those open.
    pub fn above_standard(self) -> Self {
        if self.is_standard() {
            self.duplicate(libc::STDERR_FILENO + 1).unwrap_or(self)
        } else {
            self
        }
    }

    /// Leaves the closing to someone else.
    pub fn release(self) -> Descriptor {
        ManuallyDrop::new(self).0
    }
}

impl Deref for OwnedDescriptor {
    type Target = Descriptor;

    fn deref(&self) -> &Descriptor {
        &self.0
    }
}

impl Drop for OwnedDescriptor {
    fn drop(&mut self) {
        // Whoever cares about a late write error calls `close` itself.
        let _ = self.0.close();
    }
}
