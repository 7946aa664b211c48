//! What ruv adds to libuv's interface.

use std::ffi::c_char;

/// Returns ruv's own version, such as "0.1.0". libuv has no such function, so `dlsym` can tell a
/// program which of the two it runs on.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn ruv_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
