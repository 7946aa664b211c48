//! Calls on files and their names.

use super::descriptor::{Descriptor, OwnedDescriptor};
use super::{check, retry};
use crate::base::{Error, OwnedText, Result};
use std::ffi::{CStr, c_int};
use std::mem::MaybeUninit;
use std::slice;

/// Room for the longest path that the kernel takes, with its NUL.
pub const PATH_SIZE: usize = libc::PATH_MAX as usize;

/// Flags for [`OwnedDescriptor::open`].
pub mod flags {
    pub use libc::{
        O_CREAT as CREATE, O_EXCL as EXCLUSIVE, O_NONBLOCK as NONBLOCKING, O_RDONLY as READ,
        O_TRUNC as TRUNCATE, O_WRONLY as WRITE,
    };
}

/// The file that a call is about.
#[derive(Clone, Copy)]
pub enum Target<'a> {
    /// The one that a path leads to.
    Path(&'a CStr),
    /// The one with that name, even if it is a symbolic link.
    Link(&'a CStr),
    /// An open one.
    Open(Descriptor),
}

/// Defines calls whose only pointers are paths, and whose only result is success.
macro_rules! calls {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $type:ty),*) = $call:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name($($argument: $type),*) -> Result {
            // SAFETY: each path is NUL-terminated, and no other memory is involved.
            retry(|| unsafe { $call }).map(drop)
        }
    )*};
}

calls! {
    /// Checks the real user's access.
    fn access(path: &CStr, mode: c_int) = libc::access(path.as_ptr(), mode);
    /// Checks that the effective user may run the file, or search the folder.
    fn check_executable(path: &CStr) = libc::faccessat(libc::AT_FDCWD, path.as_ptr(), libc::X_OK, libc::AT_EACCESS);
    /// Makes a folder.
    fn make_folder(path: &CStr, mode: u32) = libc::mkdir(path.as_ptr(), mode);
    /// Removes an empty folder.
    fn remove_folder(path: &CStr) = libc::rmdir(path.as_ptr());
    /// Removes a name.
    fn unlink(path: &CStr) = libc::unlink(path.as_ptr());
    /// Moves a name.
    fn rename(from: &CStr, to: &CStr) = libc::rename(from.as_ptr(), to.as_ptr());
    /// Gives a file another name.
    fn link(from: &CStr, to: &CStr) = libc::link(from.as_ptr(), to.as_ptr());
    /// Makes a symbolic link.
    fn symlink(content: &CStr, path: &CStr) = libc::symlink(content.as_ptr(), path.as_ptr());
    /// Sets a file's size.
    fn truncate(fd: Descriptor, size: i64) = libc::ftruncate(fd.0, size);
    /// Writes a file and its metadata to its device.
    fn sync(fd: Descriptor) = libc::fsync(fd.0);
    /// Writes a file to its device.
    fn sync_data(fd: Descriptor) = libc::fdatasync(fd.0);
    /// Sets a file's permissions.
    fn set_mode(target: Target, mode: u32) = match target {
        Target::Path(path) | Target::Link(path) => libc::chmod(path.as_ptr(), mode),
        Target::Open(fd) => libc::fchmod(fd.0, mode),
    };
    /// Sets a file's owner and group.
    fn set_owner(target: Target, user: u32, group: u32) = match target {
        Target::Path(path) => libc::chown(path.as_ptr(), user, group),
        Target::Link(path) => libc::lchown(path.as_ptr(), user, group),
        Target::Open(fd) => libc::fchown(fd.0, user, group),
    };
}

/// What to set one of a file's times to.
#[derive(Clone, Copy)]
pub enum Time {
    /// The present.
    Now,
    /// What it is.
    Unchanged,
    /// Seconds and nanoseconds since 1970.
    At(i64, i64),
}

/// Sets when a file was last read and last written.
pub fn set_times(target: Target, times: [Time; 2]) -> Result {
    let times = times.map(|time| match time {
        Time::Now => libc::timespec { tv_sec: 0, tv_nsec: libc::UTIME_NOW },
        Time::Unchanged => libc::timespec { tv_sec: 0, tv_nsec: libc::UTIME_OMIT },
        Time::At(tv_sec, tv_nsec) => libc::timespec { tv_sec, tv_nsec },
    });
    let times = times.as_ptr();
    // SAFETY: each path is NUL-terminated, and there are two times.
    let result = retry(|| unsafe {
        match target {
            Target::Path(path) => libc::utimensat(libc::AT_FDCWD, path.as_ptr(), times, 0),
            Target::Link(path) => {
                libc::utimensat(libc::AT_FDCWD, path.as_ptr(), times, libc::AT_SYMLINK_NOFOLLOW)
            }
            Target::Open(fd) => libc::futimens(fd.0, times),
        }
    });
    result.map(drop)
}

/// How far into the file the next read or write is.
pub fn position(fd: Descriptor) -> Result<i64> {
    // SAFETY: no memory is involved.
    check(unsafe { libc::lseek(fd.0, 0, libc::SEEK_CUR) })
}

/// What a symbolic link holds.
pub fn read_link(path: &CStr) -> Result<OwnedText> {
    let mut room = MaybeUninit::<[u8; PATH_SIZE]>::uninit();
    // SAFETY: the path is NUL-terminated, and `room` has that many bytes.
    let length =
        retry(|| unsafe { libc::readlink(path.as_ptr(), room.as_mut_ptr().cast(), PATH_SIZE) })?;
    if length.cast_unsigned() == PATH_SIZE {
        return Err(Error::ENAMETOOLONG);
    }
    // SAFETY: the call wrote that many.
    OwnedText::new(unsafe { slice::from_raw_parts(room.as_ptr().cast(), length.cast_unsigned()) })
}

/// The absolute path with no symbolic link, `.` or `..`.
pub fn real_path(path: &CStr) -> Result<OwnedText> {
    let mut room = MaybeUninit::<[u8; PATH_SIZE]>::uninit();
    retry(|| {
        // SAFETY: the path is NUL-terminated, and `room` has the `PATH_MAX` bytes that the call needs.
        if unsafe { libc::realpath(path.as_ptr(), room.as_mut_ptr().cast()) }.is_null() {
            -1
        } else {
            0
        }
    })?;
    // SAFETY: the call wrote a NUL-terminated path.
    OwnedText::new(unsafe { CStr::from_ptr(room.as_ptr().cast()) }.to_bytes())
}

/// Makes a folder with a new name, written over the `XXXXXX` that ends `template`.
pub fn make_temporary_folder(template: &mut OwnedText) -> Result {
    // SAFETY: the text is ours to change, and keeps its length.
    if unsafe { libc::mkdtemp(template.text().as_ptr().cast_mut()) }.is_null() {
        Err(Error::last())
    } else {
        Ok(())
    }
}

/// Makes and opens a file in the same way. After a failure `template` is empty.
pub fn make_temporary_file(template: &mut OwnedText) -> Result<OwnedDescriptor> {
    let template = template.text().as_ptr().cast_mut();
    // SAFETY: the text is ours to change, and has at least its NUL.
    unsafe {
        let fd =
            check(libc::mkostemp(template, libc::O_CLOEXEC)).inspect_err(|_| template.write(0))?;
        Ok(OwnedDescriptor::new(Descriptor(fd)))
    }
}
