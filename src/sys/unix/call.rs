//! Turns libc's ways of failing into `Result`.

use crate::base::{Error, Result};
use std::ffi::c_int;

/// For a call that gives -1 and sets `errno`.
pub fn check<T: PartialEq + From<i8>>(result: T) -> Result<T> {
    if result == T::from(-1) { Err(Error::last()) } else { Ok(result) }
}

/// For a call that returns its error number, as pthread's do.
pub fn check_number(errno: c_int) -> Result {
    if errno == 0 { Ok(()) } else { Err(Error::from_errno(errno)) }
}

/// As [`check`], but calls again after a signal.
pub fn retry<T: PartialEq + From<i8>>(mut call: impl FnMut() -> T) -> Result<T> {
    loop {
        match check(call()) {
            Err(Error::EINTR) => {}
            result => return result,
        }
    }
}

/// Runs `body` and puts `errno` back, as code in a signal handler must.
pub fn keeping_errno<T>(body: impl FnOnce() -> T) -> T {
    // SAFETY: the location is this thread's own.
    let saved = unsafe { libc::__errno_location().read() };
    let result = body();
    // SAFETY: as above.
    unsafe { libc::__errno_location().write(saved) };
    result
}
