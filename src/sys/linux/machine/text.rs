//! Reads the kernel's text files and takes them apart.

use crate::base::memory::Vector;
use crate::base::{Result, Writer};
use crate::sys::descriptor::OwnedDescriptor;
use std::ffi::CStr;

/// The most that the kernel gives in one read of most such files.
pub const PAGE: usize = 4096;

/// The start of a short file. The kernel hands one over whole, so a read that ends a line ends it.
pub fn read_start<'a>(path: &CStr, room: &'a mut [u8]) -> Result<&'a [u8]> {
    let file = OwnedDescriptor::open(path, libc::O_RDONLY, 0)?;
    let mut length = 0;
    while length < room.len() && !room[..length].ends_with(b"\n") {
        match file.read_bytes(&mut room[length..])? {
            0 => break,
            count => length += count,
        }
    }
    Ok(&room[..length])
}

/// As [`read_start`], for the file whose path `write_path` spells.
pub fn read_at(write_path: impl FnOnce(&mut Writer), room: &mut [u8]) -> Option<&[u8]> {
    let mut path = [0; libc::PATH_MAX as usize];
    let mut path = Writer::new(&mut path);
    write_path(&mut path);
    read_start(path.finish()?, room).ok()
}

/// A file of any length, or enough of it that `is_enough` accepts.
pub fn read_until(path: &CStr, is_enough: impl Fn(&[u8]) -> bool) -> Result<Vector<u8>> {
    let file = OwnedDescriptor::open(path, libc::O_RDONLY, 0)?;
    let (mut text, mut piece) = (Vector::new(), [0; PAGE]);
    while !is_enough(&text) {
        match file.read_bytes(&mut piece)? {
            0 => break,
            count => text.extend(&piece[..count])?,
        }
    }
    Ok(text)
}

/// The lines that are complete. One that was cut short would give a wrong number or path.
pub fn lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    std::iter::from_fn(move || {
        let line;
        (line, text) = split_once(text, b'\n')?;
        Some(line)
    })
}

/// What lies between runs of white space.
pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// What is before and after the first `separator`.
pub fn split_once(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let index = text.iter().position(|&byte| byte == separator)?;
    Some((&text[..index], &text[index + 1..]))
}

/// A word of decimal digits alone.
pub fn number(word: &[u8]) -> Option<u64> {
    let add =
        |sum: u64, &byte| sum.checked_mul(10)?.checked_add(char::from(byte).to_digit(10)?.into());
    word.first().and(word.iter().try_fold(0, add))
}

/// The number that `text` starts with.
pub fn first_number(text: &[u8]) -> Option<u64> {
    number(words(text).next()?)
}

/// A word such as `12.34`. The standard parser would add 20 KB for forms that never occur here.
pub fn decimal(word: &[u8]) -> Option<f64> {
    let (whole, fraction) = split_once(word, b'.').unwrap_or((word, b"0"));
    let scale = 10_u64.checked_pow(fraction.len().try_into().ok()?)?;
    Some(number(whole)?.checked_mul(scale)?.checked_add(number(fraction)?)? as f64 / scale as f64)
}

/// Passes `check` many damaged copies of `sample`.
#[cfg(test)]
pub fn fuzz(sample: &[u8], check: impl Fn(&[u8])) {
    let mut random = fastrand::Rng::with_seed(sample.len() as u64);
    let pieces: [&[u8]; 9] =
        [b"", b"\n", b":", b" ", b"/", b"0", b"-", b"\0\xff", b"18446744073709551615"];
    for _ in 0..3000 {
        let mut text = sample.to_vec();
        for _ in 0..random.usize(1..5) {
            let start = random.usize(..=text.len());
            let end = text.len().min(start + random.usize(..8));
            text.splice(start..end, pieces[random.usize(..pieces.len())].iter().copied());
        }
        check(&text);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_numbers_that_fit_are_taken() {
        assert_eq!(number(b"18446744073709551615"), Some(u64::MAX));
        for bad in [&b""[..], b"-1", b"+1", b"1k", b"max", b"18446744073709551616"] {
            assert_eq!(number(bad), None);
        }
    }

    #[test]
    fn decimals_are_rounded_as_by_the_standard_parser() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..10_000 {
            let word =
                format!("{}.{:02}", random.u64(..1 << 40) >> random.u8(..40), random.u8(..100));
            assert_eq!(decimal(word.as_bytes()), word.parse().ok());
        }
        assert_eq!(decimal(b"7"), Some(7.0));
        fuzz(b"1234.56", |word| assert!(decimal(word).is_none_or(f64::is_finite)));
    }

    #[test]
    fn an_unfinished_line_is_dropped() {
        assert!(lines(b"one\n\ntwo\nthr").eq([&b"one"[..], b"", b"two"]));
    }
}
