//! Environment variables.

use crate::base::{Packed, Result, Text};
use crate::sys::environment::entries;
use std::ffi::{CStr, c_char};

pub use crate::sys::environment::{get, remove, set};

/// One environment variable.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct EnvItem {
    /// Its name.
    pub name: *mut c_char,
    /// Its value.
    pub value: *mut c_char,
}

/// A copy of every variable.
pub fn snapshot() -> Result<Packed<EnvItem>> {
    // The NUL after the name takes the place of the `=`.
    let mut items = Packed::new(entries().count(), entries().map(|entry| entry.count_bytes()))?;
    for entry in entries() {
        let mut parts = entry.to_bytes().splitn(2, |&byte| byte == b'=');
        if let (Some(name), Some(value)) = (parts.next(), parts.next()) {
            let item = EnvItem { name: items.text(name)?, value: items.text(value)? };
            items.push(item)?;
        }
    }
    Ok(items)
}

/// The folder for temporary files, as the environment gives it.
pub fn temporary_folder() -> Text {
    [c"TMPDIR", c"TMP", c"TEMP", c"TEMPDIR"].into_iter().find_map(get).unwrap_or(c"/tmp".into())
}

/// `path` less one slash at its end, unless it is the root.
pub fn without_final_slash(path: &CStr) -> &[u8] {
    let path = path.to_bytes();
    path.strip_suffix(b"/").filter(|rest| !rest.is_empty()).unwrap_or(path)
}
