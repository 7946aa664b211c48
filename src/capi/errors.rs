//! The names and messages of error codes.

use super::convert::put_cut;
use crate::base::{Error, Interned, Text, Writer};
use std::ffi::{CStr, c_char, c_int};

const UNKNOWN: &CStr = c"Unknown system error";

/// Room for [`UNKNOWN`], a space, any code and a NUL.
type Description = [u8; UNKNOWN.count_bytes() + " -2147483648\0".len()];

fn describe_unknown(code: c_int) -> Description {
    let mut room = [0; _];
    let mut text = Writer::new(&mut room);
    text.push(UNKNOWN.to_bytes());
    text.push(b" ");
    text.display(code);
    room
}

fn as_text(description: &Description) -> &CStr {
    CStr::from_bytes_until_nul(description).unwrap_or(UNKNOWN)
}

fn name(code: c_int) -> Option<&'static CStr> {
    Some(Error::from_code(code)?.known()?.name)
}

fn message(code: c_int) -> Option<&'static CStr> {
    Some(Error::from_code(code)?.known()?.message)
}

/// A text for an unknown code that stays valid for ever.
#[cold]
fn lasting(code: c_int) -> &'static CStr {
    static DESCRIPTIONS: Interned<Description> = Interned::new();
    DESCRIPTIONS.get(code.cast_unsigned(), || describe_unknown(code)).map_or(UNKNOWN, as_text)
}

/// # Safety
/// `buffer` has `size` writable bytes.
unsafe fn put(known: Option<&CStr>, code: c_int, buffer: *mut c_char, size: usize) -> *mut c_char {
    // SAFETY: as the caller says.
    let put = |text: &CStr| unsafe { put_cut(text, buffer, size) };
    known.map_or_else(|| put(as_text(&describe_unknown(code))), put);
    buffer
}

/// Returns the message for an error code. The text stays valid for ever, so each unknown code that
/// is asked about costs a few bytes, once.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_strerror(err: c_int) -> Text {
    message(err).unwrap_or_else(|| lasting(err)).into()
}

/// Stores as much of the message for an error code as fits with a NUL, and returns `buf`.
///
/// # Safety
/// `buf` has `buflen` writable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_strerror_r(
    err: c_int,
    buf: *mut c_char,
    buflen: usize,
) -> *mut c_char {
    // SAFETY: as the caller says.
    unsafe { put(message(err), err, buf, buflen) }
}

/// Returns the name of an error code, such as "EINVAL". The text lasts as that of `uv_strerror`
/// does.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_err_name(err: c_int) -> Text {
    name(err).unwrap_or_else(|| lasting(err)).into()
}

/// Stores as much of the name of an error code as fits with a NUL, and returns `buf`.
///
/// # Safety
/// `buf` has `buflen` writable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_err_name_r(
    err: c_int,
    buf: *mut c_char,
    buflen: usize,
) -> *mut c_char {
    // SAFETY: as the caller says.
    unsafe { put(name(err), err, buf, buflen) }
}

/// Returns the error code for a value of `errno`. One that is already a code is returned as it is.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_translate_sys_error(sys_errno: c_int) -> c_int {
    if sys_errno > 0 { -sys_errno } else { sys_errno }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_named_error_finds_its_own_entry() {
        for known in Error::KNOWN {
            assert_eq!(name(known.error.code()), Some(known.name));
        }
    }

    #[test]
    fn an_unknown_code_is_described_once() {
        assert_eq!(&*uv_strerror(c_int::MIN), c"Unknown system error -2147483648");
        assert_eq!(uv_strerror(c_int::MIN).as_ptr(), uv_err_name(c_int::MIN).as_ptr());
    }
}
