//! Who and where the process is.

use super::check;
use crate::base::{Error, Result};
use std::ffi::{CStr, c_char};
use std::{mem::MaybeUninit, ptr};

/// The id of this process.
pub fn process_id() -> libc::pid_t {
    // SAFETY: no memory is involved.
    unsafe { libc::getpid() }
}

/// The id of its parent.
pub fn parent_id() -> libc::pid_t {
    // SAFETY: no memory is involved.
    unsafe { libc::getppid() }
}

/// The user whose rights it has.
pub fn effective_user() -> libc::uid_t {
    // SAFETY: no memory is involved.
    unsafe { libc::geteuid() }
}

/// Shows the path of the working folder, however long, to `read`.
pub fn with_working_folder<T>(read: impl FnOnce(&CStr) -> Result<T>) -> Result<T> {
    let mut room = MaybeUninit::<[c_char; libc::PATH_MAX as usize]>::uninit();
    let room = room.as_mut_ptr();
    // SAFETY: `room` is as large as we say. Given none, `getcwd` takes a block from `malloc`.
    unsafe {
        let mut path = libc::getcwd(room.cast(), libc::PATH_MAX as usize);
        if path.is_null() && Error::last() == Error::ERANGE {
            path = libc::getcwd(ptr::null_mut(), 0);
        }
        if path.is_null() {
            return Err(Error::last());
        }
        let result = read(CStr::from_ptr(path));
        if path != room.cast() {
            libc::free(path.cast());
        }
        result
    }
}

/// Changes the working folder.
pub fn set_working_folder(path: &CStr) -> Result {
    // SAFETY: `path` is NUL-terminated.
    check(unsafe { libc::chdir(path.as_ptr()) }).map(drop)
}

/// The names of the machine and its kernel.
pub fn names() -> Result<libc::utsname> {
    let mut names = MaybeUninit::zeroed();
    // SAFETY: `names` is writable, and valid as zeros.
    unsafe { check(libc::uname(names.as_mut_ptr())).map(|_| names.assume_init()) }
}

/// The name of the machine, read into `room`.
pub fn host_name(room: &mut [u8]) -> Result<&CStr> {
    // SAFETY: `room` is as large as we say.
    check(unsafe { libc::gethostname(room.as_mut_ptr().cast(), room.len()) })?;
    CStr::from_bytes_until_nul(room).map_err(|_| Error::ENAMETOOLONG)
}
