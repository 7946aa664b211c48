//! Shared libraries.

use crate::base::Text;
use crate::sys::loader::{Refused, SharedLibrary};
use std::ffi::{c_int, c_void};
use std::{mem::MaybeUninit, ptr};

/// The loader has only words for what went wrong, so every failure is this.
const FAILED: c_int = -1;

/// Loads a shared library; with a NULL `filename`, refers to the program itself. Returns 0, or -1
/// with the reason in `uv_dlerror`. Call `uv_dlclose` in either case.
///
/// # Safety
/// `filename` is NULL or NUL-terminated, and `lib` is writable. The library's own code runs.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_dlopen(
    filename: Option<Text>,
    lib: &mut MaybeUninit<SharedLibrary>,
) -> c_int {
    // SAFETY: as the caller says.
    unsafe { lib.write(SharedLibrary::CLOSED).open(filename) }.map_or(FAILED, |()| 0)
}

/// Unloads the library, and frees the text of its last error.
///
/// # Safety
/// `lib` has been through `uv_dlopen`, and none of the library's code or data is used again.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_dlclose(lib: &mut SharedLibrary) {
    // SAFETY: as the caller says.
    unsafe { lib.close() }
}

/// Stores the address of a symbol, which may rightly be NULL. Returns 0, or -1 with the reason in
/// `uv_dlerror`.
///
/// # Safety
/// `lib` is open, `name` is NUL-terminated, and `ptr` is writable.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_dlsym(
    lib: &mut SharedLibrary,
    name: Text,
    ptr: &mut MaybeUninit<*mut c_void>,
) -> c_int {
    let (address, code) = match lib.symbol(&name) {
        Ok(address) => (address, 0),
        Err(Refused) => (ptr::null_mut(), FAILED),
    };
    ptr.write(address);
    code
}

/// Returns why `uv_dlopen` or `uv_dlsym` last failed, or "no error". The text is good until the
/// next call on `lib`.
///
/// # Safety
/// `lib` has been through `uv_dlopen`.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_dlerror(lib: &SharedLibrary) -> Text {
    lib.error().unwrap_or(c"no error".into())
}
