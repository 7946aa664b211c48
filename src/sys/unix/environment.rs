//! Environment variables. As in C, the program must not change them while another thread reads.

use super::check;
use crate::base::{Result, Text};
use std::ffi::{CStr, c_char};

unsafe extern "C" {
    static mut environ: *const *mut c_char;
    fn secure_getenv(name: *const c_char) -> *mut c_char;
}

/// The value of a variable, good until that variable changes.
pub fn get(name: &CStr) -> Option<Text> {
    // SAFETY: `name` is NUL-terminated, and so is any result.
    unsafe { Text::from_ptr(libc::getenv(name.as_ptr())) }
}

/// As [`get`], but none in a setuid program, whose environment is a less privileged user's.
pub fn get_if_unprivileged(name: &CStr) -> Option<Text> {
    // SAFETY: `name` is NUL-terminated, and so is any result.
    unsafe { Text::from_ptr(secure_getenv(name.as_ptr())) }
}

/// Adds or replaces a variable.
pub fn set(name: &CStr, value: &CStr) -> Result {
    // SAFETY: both are NUL-terminated.
    check(unsafe { libc::setenv(name.as_ptr(), value.as_ptr(), 1) }).map(drop)
}

/// Removes a variable, if it is there.
pub fn remove(name: &CStr) -> Result {
    // SAFETY: `name` is NUL-terminated.
    check(unsafe { libc::unsetenv(name.as_ptr()) }).map(drop)
}

/// Each `NAME=value`, good until the environment changes.
pub fn entries() -> impl Iterator<Item = Text> + Clone {
    // SAFETY: the C library defines `environ`, which is null after `clearenv`.
    unsafe { Text::list(environ) }
}
