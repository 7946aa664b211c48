//! UTF-16 to and from WTF-8.

use super::convert::{attempt, required};
use crate::base::{Error, Text, memory};
use crate::os::wtf8::{self, MOST_BYTES_PER_UNIT};
use std::ffi::{c_char, c_int};
use std::slice;

/// # Safety
/// `start` has `count` units or, if that is negative, ends with a 0. They outlive the result.
unsafe fn units<'a>(start: *const u16, count: isize) -> &'a [u16] {
    if start.is_null() {
        return &[];
    }
    // SAFETY: as the caller says.
    unsafe {
        let before_zero = |_| (0..usize::MAX).take_while(|&index| *start.add(index) != 0).count();
        slice::from_raw_parts(start, count.try_into().unwrap_or_else(before_zero))
    }
}

/// Returns how many bytes of WTF-8 the text becomes, without a NUL.
///
/// # Safety
/// `utf16` has `utf16_len` units or, if that is -1, ends with a 0.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_utf16_length_as_wtf8(
    utf16: *const u16,
    utf16_len: isize,
) -> usize {
    // SAFETY: as the caller says.
    wtf8::encoded_length(unsafe { units(utf16, utf16_len) })
}

/// Converts UTF-16 to NUL-terminated WTF-8, and stores its length without the NUL.
///
/// With a NULL `wtf8_ptr`, only measures. With a NULL `*wtf8_ptr`, stores there a block from the
/// library's allocator. Otherwise fills the caller's buffer, and if that is too small returns
/// `UV_ENOBUFS` with a length that is enough.
///
/// # Safety
/// `utf16` has `utf16_len` units or, if that is -1, ends with a 0. The caller's buffer has
/// `*wtf8_len_ptr` writable bytes, and one more for the NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_utf16_to_wtf8(
    utf16: *const u16,
    utf16_len: isize,
    wtf8_ptr: Option<&mut *mut c_char>,
    wtf8_len_ptr: *mut usize,
) -> c_int {
    // SAFETY: as the caller says.
    let units = unsafe { self::units(utf16, utf16_len) };
    let report = |length| {
        if !wtf8_len_ptr.is_null() {
            // SAFETY: as the caller says.
            unsafe { wtf8_len_ptr.write(length) };
        }
    };
    attempt(|| {
        let (target, room) = match wtf8_ptr {
            Some(&mut target) if !target.is_null() => {
                // SAFETY: as the caller says.
                let room = *required(unsafe { wtf8_len_ptr.as_ref() })?;
                (target, room.min(units.len() * MOST_BYTES_PER_UNIT))
            }
            target => {
                let length = wtf8::encoded_length(units);
                report(length);
                let Some(target) = target else { return Ok(()) };
                *target = memory::allocate(length + 1)?.as_ptr().cast();
                (*target, length)
            }
        };
        // SAFETY: `target` has `room` bytes and one more.
        let encoded =
            wtf8::encode(units, unsafe { slice::from_raw_parts_mut(target.cast(), room) });
        // SAFETY: as above, and no more than `room` bytes were written.
        unsafe { target.add(encoded.unwrap_or(room)).write(0) };
        report(encoded.unwrap_or_else(|needed| needed));
        encoded.map(drop).map_err(|_| Error::ENOBUFS)
    })
}

/// Returns how many units of UTF-16 the text becomes, with a final 0, or `UV_EINVAL` if it is not
/// WTF-8.
///
/// # Safety
/// `wtf8` is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_wtf8_length_as_utf16(wtf8: Text) -> isize {
    match wtf8::decoded_length(wtf8.to_bytes_with_nul()) {
        Ok(length) => length.cast_signed(),
        Err(error) => error.code() as isize,
    }
}

/// Converts WTF-8 to UTF-16 with a final 0. `uv_wtf8_length_as_utf16` says how much room that
/// takes; with less, or with text that is not WTF-8, the result ends early.
///
/// # Safety
/// `wtf8` is NUL-terminated, and `utf16` has `utf16_len` writable units.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_wtf8_to_utf16(wtf8: Text, utf16: *mut u16, utf16_len: usize) {
    let bytes = wtf8.to_bytes();
    if !utf16.is_null() {
        // SAFETY: as the caller says. No byte becomes more than one unit.
        let out =
            unsafe { slice::from_raw_parts_mut(utf16.cast(), utf16_len.min(bytes.len() + 1)) };
        wtf8::decode(bytes, out);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::ffi::{CStr, CString};

    fn to_wtf8(units: &[u16], mut room: usize) -> (c_int, usize, Vec<u8>) {
        let mut bytes = vec![0xff; room + 1];
        let mut target = bytes.as_mut_ptr().cast();
        let count = units.len().cast_signed();
        // SAFETY: the lengths are true.
        let code =
            unsafe { uv_utf16_to_wtf8(units.as_ptr(), count, Some(&mut target), &raw mut room) };
        (code, room, bytes)
    }

    /// The length that is asked for, and what is stored given `room` units.
    fn to_utf16(text: &CStr, room: usize) -> (isize, Vec<u16>) {
        let mut units = vec![1; room];
        // SAFETY: the text outlives the calls, and the length is true.
        unsafe {
            let text = Text::from_ptr(text.as_ptr()).unwrap();
            uv_wtf8_to_utf16(text, units.as_mut_ptr(), room);
            (uv_wtf8_length_as_utf16(text), units)
        }
    }

    #[test]
    fn any_utf16_comes_back_and_well_formed_text_is_utf8() {
        let mut random = fastrand::Rng::with_seed(5);
        let ranges = [1..=0x7f, 0x80..=0x7ff, 0xd800..=0xdbff, 0xdc00..=0xdfff, 0x800..=0xffff];
        for _ in 0..10_000 {
            let count = random.usize(..6);
            let mut unit = || {
                let range = ranges[random.usize(..5)].clone();
                random.u16(range)
            };
            let units: Vec<_> = (0..count).map(|_| unit()).collect();
            let length = wtf8::encoded_length(&units);
            let (code, reported, bytes) = to_wtf8(&units, length);
            assert_eq!((code, reported), (0, length));
            let text = CString::from_vec_with_nul(bytes).unwrap();
            assert_eq!(text.to_str().ok(), String::from_utf16(&units).ok().as_deref());
            assert_eq!(
                to_utf16(&text, count + 1),
                (count as isize + 1, [&units[..], &[0]].concat())
            );

            for room in 0..length {
                let (code, needed, start) = to_wtf8(&units, room);
                assert_eq!(code, Error::ENOBUFS.code());
                assert!((length..length + 4).contains(&needed));
                assert_eq!(start, [&text.as_bytes()[..room], &[0]].concat());
            }
        }
    }

    #[test]
    fn any_bytes_give_a_terminated_result() {
        let mut random = fastrand::Rng::with_seed(6);
        let edges =
            [1, 0x7f, 0x80, 0x8f, 0x90, 0xa0, 0xbf, 0xc1, 0xc2, 0xe0, 0xed, 0xf0, 0xf4, 0xf5];
        for _ in 0..20_000 {
            let count = random.usize(..7);
            let bytes: Vec<u8> = (0..count).map(|_| edges[random.usize(..edges.len())]).collect();
            let text = CString::new(bytes).unwrap();
            let room = random.usize(..9);
            let (length, units) = to_utf16(&text, room);
            assert!(room == 0 || units.contains(&0));
            match text.to_str() {
                Ok(text) => assert_eq!(length, text.encode_utf16().count() as isize + 1),
                Err(_) => assert!(length > 0 || length == Error::EINVAL.code() as isize),
            }
        }
    }
}
