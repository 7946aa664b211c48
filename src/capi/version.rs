//! The version of libuv whose interface this is.

use crate::base::Text;
use std::ffi::c_uint;

/// The major version of the interface.
pub const VERSION_MAJOR: c_uint = 1;
/// The minor version of the interface.
pub const VERSION_MINOR: c_uint = 53;
/// The patch level of the interface.
pub const VERSION_PATCH: c_uint = 0;

/// Returns the version of libuv that the library stands in for, packed as `UV_VERSION_HEX` is.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_version() -> c_uint {
    VERSION_MAJOR << 16 | VERSION_MINOR << 8 | VERSION_PATCH
}

/// Returns the version of libuv that the library stands in for, as text.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_version_string() -> Text {
    c"1.53.0".into()
}
