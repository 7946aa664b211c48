//! Builds a short C string in place, with no allocation.

use std::ffi::CStr;
use std::fmt;

/// Text that grows inside a fixed array. Running out of room is reported once, at the end.
pub struct Writer<'a> {
    room: &'a mut [u8],
    length: usize,
}

impl<'a> Writer<'a> {
    /// Starts empty.
    pub fn new(room: &'a mut [u8]) -> Self {
        Self { room, length: 0 }
    }

    /// Adds `bytes`.
    pub fn push(&mut self, bytes: &[u8]) {
        let end = self.length.saturating_add(bytes.len());
        if let Some(target) = self.room.get_mut(self.length..end) {
            target.copy_from_slice(bytes);
        }
        self.length = end;
    }

    /// Adds what `value` displays.
    pub fn display(&mut self, value: impl fmt::Display) {
        // `write_str` below never fails.
        let _ = fmt::write(self, format_args!("{value}"));
    }

    /// The text, if it and a NUL fit.
    pub fn finish(self) -> Option<&'a CStr> {
        *self.room.get_mut(self.length)? = 0;
        CStr::from_bytes_until_nul(self.room).ok()
    }
}

impl fmt::Write for Writer<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text.as_bytes());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(room: &mut [u8]) -> Option<&CStr> {
        let mut writer = Writer::new(room);
        writer.push(b"cpu");
        writer.display(12);
        writer.push(b"/");
        writer.finish()
    }

    #[test]
    fn text_is_whole_or_refused() {
        assert_eq!(write(&mut [1; 7]), Some(c"cpu12/"));
        for size in 0..7 {
            assert_eq!(write(&mut vec![1; size]), None);
        }
    }
}
