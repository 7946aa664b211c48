//! Text on its way to the file.

use crate::base::memory::{System, Vector};
use crate::base::{Error, Result};
use std::ffi::CStr;

/// Bytes in the system's memory, so that a program's own allocator sees nothing of the trace.
/// Running out is reported once, by [`Self::bytes`].
#[derive(Default)]
pub struct Json {
    bytes: Vector<u8, System>,
    is_spoilt: bool,
}

impl Json {
    /// All that was added.
    pub fn bytes(&self) -> Result<&[u8]> {
        if self.is_spoilt { Err(Error::ENOMEM) } else { Ok(&self.bytes) }
    }

    /// What was added before the first NUL.
    pub fn path(&self) -> Result<&CStr> {
        CStr::from_bytes_until_nul(self.bytes()?).map_err(|_| Error::EINVAL)
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn clear(&mut self) {
        self.bytes.remove(..);
        self.is_spoilt = false;
    }

    /// Adds `bytes` as they are.
    #[inline(never)]
    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.fixed(bytes)
    }

    /// The same in line, for the constant parts of every event.
    #[inline(always)]
    pub fn fixed(&mut self, bytes: &[u8]) -> &mut Self {
        if self.bytes.extend(bytes).is_err() {
            self.is_spoilt = true;
        }
        self
    }

    /// Adds the inside of a string. A byte that is not UTF-8 becomes the four characters `\xff`.
    pub fn escaped(&mut self, bytes: &[u8]) -> &mut Self {
        for chunk in bytes.utf8_chunks() {
            for byte in chunk.valid().bytes() {
                match byte {
                    b'"' | b'\\' => self.raw(&[b'\\', byte]),
                    ..b' ' => self.raw(br"\u").digits::<16>(byte.into(), 4),
                    _ => self.raw(&[byte]),
                };
            }
            for &byte in chunk.invalid() {
                self.raw(br"\\x").digits::<16>(byte.into(), 2);
            }
        }
        self
    }

    pub fn decimal(&mut self, number: impl Into<u64>) -> &mut Self {
        self.digits::<10>(number.into(), 1)
    }

    pub fn hexadecimal(&mut self, number: usize) -> &mut Self {
        self.raw(b"0x").digits::<16>(number as u64, 1)
    }

    /// Adds a time in the format's unit, with no loss.
    #[inline(always)]
    pub fn microseconds(&mut self, nanoseconds: u64) -> &mut Self {
        match nanoseconds / 1000 {
            digit @ ..10 => self.fixed(&[b'0' + digit as u8]),
            whole => self.decimal(whole),
        }
        .fraction(nanoseconds)
    }

    /// Adds the end of such a time, from its point on.
    #[inline(always)]
    pub fn fraction(&mut self, nanoseconds: u64) -> &mut Self {
        let [hundreds, tens, ones] = three_digits(nanoseconds);
        self.fixed(&[b'.', hundreds, tens, ones])
    }

    #[inline(never)]
    fn digits<const BASE: u64>(&mut self, mut number: u64, fewest: usize) -> &mut Self {
        let mut room = [b'0'; 20];
        let mut start = room.len();
        while number > 0 {
            start -= 1;
            room[start] = b"0123456789abcdef"[(number % BASE) as usize];
            number /= BASE;
        }
        self.fixed(&room[start.min(room.len() - fewest)..])
    }

    /// Begins the next event, on a line of its own, as far as the inside of its name.
    #[inline(never)]
    pub fn event(&mut self, process: u32, track: u32) -> &mut Self {
        self.raw(b",\n{\"pid\":").decimal(process);
        self.raw(br#","tid":"#).decimal(track).raw(br#","name":""#)
    }

    /// Goes on from [`Self::event`] as far as the inside of a metadata event's first argument.
    pub fn metadata(&mut self, name: &[u8], argument: &[u8]) -> &mut Self {
        self.raw(name).raw(br#"","ph":"M","args":{""#).raw(argument).raw(br#"":""#)
    }

    /// Ends what [`Self::metadata`] began.
    pub fn end_metadata(&mut self) {
        self.raw(br#""}}"#);
    }
}

/// The last three of `number`.
#[inline(always)]
pub fn three_digits(number: u64) -> [u8; 3] {
    let number = (number % 1000) as u32;
    [number / 100, number / 10 % 10, number % 10].map(|digit| b'0' + digit as u8)
}

#[cfg(test)]
mod tests {
    use super::Json;

    fn written(write: impl FnOnce(&mut Json) -> &mut Json) -> String {
        String::from_utf8(write(&mut Json::default()).bytes().unwrap().to_vec()).unwrap()
    }

    fn read_back(bytes: &[u8]) -> String {
        serde_json::from_str(&written(|json| json.raw(b"\"").escaped(bytes).raw(b"\""))).unwrap()
    }

    #[test]
    fn any_bytes_make_a_string_and_text_is_kept() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let bytes: Vec<u8> = (0..random.usize(..8)).map(|_| random.u8(..)).collect();
            assert!(read_back(&bytes).len() >= bytes.len());
            let text = String::from_iter([random.char(..'\u{80}'), random.char(..), '\\', '"']);
            assert_eq!(read_back(text.as_bytes()), text);
        }
        assert_eq!(read_back(b"a\xff\xed\xa0\x80\n"), "a\\xff\\xed\\xa0\\x80\n");
    }

    #[test]
    fn numbers_are_exact() {
        assert_eq!(written(|json| json.microseconds(0)), "0.000");
        assert_eq!(written(|json| json.microseconds(1_002_030)), "1002.030");
        assert_eq!(written(|json| json.decimal(u64::MAX)), u64::MAX.to_string());
        assert_eq!(written(|json| json.hexadecimal(0xa0f)), "0xa0f");
    }
}
