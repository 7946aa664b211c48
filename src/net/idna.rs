//! Host names in any script, as the ASCII that DNS carries. Case and form are left as they are.

use crate::base::{Error, Result, Writer};
use std::ffi::CStr;
use std::str;

/// What ends a label, by RFC 3490.
const DOTS: [char; 4] = ['.', '\u{3002}', '\u{ff0e}', '\u{ff61}'];

// Punycode's parameters, from RFC 3492.
const BASE: u32 = 36;
const LEAST_THRESHOLD: u32 = 1;
const GREATEST_THRESHOLD: u32 = 26;
const SKEW: u32 = 38;
const FIRST_DAMPING: u32 = 700;
const FIRST_BIAS: u32 = 72;
const FIRST_POINT: u32 = 0x80;

/// Encodes `name` into `out`. A name that is empty, is not UTF-8 or does not fit gives `EINVAL`.
pub fn to_ascii<'a>(name: &[u8], out: &'a mut [u8; 256]) -> Result<&'a CStr> {
    // Each character yields a byte or more. The bound also keeps Punycode's sums far from overflow.
    if name.is_empty() || name.len() > out.len() * char::MAX_LEN_UTF8 {
        return Err(Error::EINVAL);
    }
    let name = str::from_utf8(name).map_err(|_| Error::EINVAL)?;
    let mut text = Writer::new(out);
    for (index, label) in name.split(DOTS).enumerate() {
        if index > 0 {
            text.push(b".");
        }
        if label.is_ascii() {
            text.push(label.as_bytes());
        } else {
            text.push(b"xn--");
            punycode(label, &mut text);
        }
    }
    text.finish().ok_or(Error::EINVAL)
}

/// Writes the ASCII characters, and then how to insert the others, from the lowest to the highest.
fn punycode(label: &str, text: &mut Writer) {
    let mut placed = 0;
    for byte in label.bytes().filter(u8::is_ascii) {
        text.push(&[byte]);
        placed += 1;
    }
    if placed > 0 {
        text.push(b"-");
    }

    // A decoder steps through every position for each code point in turn. It is told how many steps
    // lie between one insertion and the next.
    let points = || label.chars().map(u32::from);
    let (mut reached, mut steps) = (FIRST_POINT, 0);
    let mut numbers = Numbers { bias: FIRST_BIAS, damping: FIRST_DAMPING };
    while let Some(lowest) = points().filter(|&point| point >= reached).min() {
        steps += (lowest - reached) * (placed + 1);
        for point in points().filter(|&point| point <= lowest) {
            if point < lowest {
                steps += 1;
            } else {
                placed += 1;
                numbers.write(steps, text);
                numbers.adapt(steps, placed);
                steps = 0;
            }
        }
        (reached, steps) = (lowest + 1, steps + 1);
    }
}

/// Punycode's variable-length integers, whose digits adapt to the size of those before.
struct Numbers {
    bias: u32,
    damping: u32,
}

impl Numbers {
    fn write(&self, mut number: u32, text: &mut Writer) {
        let mut digit = |value: u32| match value as u8 {
            letter @ ..26 => text.push(&[b'a' + letter]),
            other => text.push(&[b'0' + other - 26]),
        };
        for place in 1.. {
            let threshold =
                (place * BASE).saturating_sub(self.bias).clamp(LEAST_THRESHOLD, GREATEST_THRESHOLD);
            let Some(excess) = number.checked_sub(threshold) else { break };
            digit(threshold + excess % (BASE - threshold));
            number = excess / (BASE - threshold);
        }
        digit(number);
    }

    fn adapt(&mut self, number: u32, placed: u32) {
        const SPAN: u32 = BASE - LEAST_THRESHOLD;
        let mut expected = number / self.damping;
        expected += expected / placed;
        let mut bias = 0;
        while expected > SPAN * GREATEST_THRESHOLD / 2 {
            expected /= SPAN;
            bias += BASE;
        }
        *self = Self { bias: bias + (SPAN + 1) * expected / (expected + SKEW), damping: 2 };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encode(name: impl AsRef<[u8]>) -> Result<String> {
        to_ascii(name.as_ref(), &mut [0; 256]).map(|text| text.to_str().unwrap().to_owned())
    }

    #[test]
    fn the_samples_of_rfc_3492() {
        for (label, encoded) in [
            ("他们为什么不说中文", "ihqwcrb4cv8a8dqg056pqjye"),
            ("Pročprostěnemluvíčesky", "Proprostnemluvesky-uyb24dma41a"),
            ("3年B組金八先生", "3B-ww4c5e180e575a65lsy2b"),
            ("MajiでKoiする5秒前", "MajiKoi5-783gue6qz075azm5e"),
            ("そのスピードで", "d9juau41awczczp"),
        ] {
            assert_eq!(encode(label), Ok(format!("xn--{encoded}")));
        }
    }

    #[test]
    fn labels_are_encoded_one_by_one() {
        assert_eq!(encode("www。bücher．Example｡").unwrap(), "www.xn--bcher-kva.Example.");
        assert_eq!(encode("..a").unwrap(), "..a");
    }

    #[test]
    fn bad_and_long_names_are_refused() {
        for bad in [&b""[..], b"\xff", b"a\xc3", b"\xc0\x80", b"\xed\xa0\x80", b"\xe4ab"] {
            assert_eq!(encode(bad), Err(Error::EINVAL));
        }
        assert_eq!(encode("a".repeat(255)), Ok("a".repeat(255)));
        assert_eq!(encode("a".repeat(256)), Err(Error::EINVAL));
        assert_eq!(encode("a".repeat(1020) + "\u{10ffff}"), Err(Error::EINVAL));
        assert_eq!(encode("\u{10ffff}".repeat(100_000)), Err(Error::EINVAL));
    }

    #[test]
    fn different_labels_get_different_ascii() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut seen = std::collections::HashMap::new();
        for _ in 0..20_000 {
            let length = random.usize(1..12);
            let mut pick = || ['a', '-', 'é', 'ü', '中', random.char('😀'..)][random.usize(..6)];
            let label: String = (0..length).map(|_| pick()).collect();
            let encoded = encode(&label).unwrap();
            assert!(encoded.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'));
            assert_eq!(*seen.entry(encoded).or_insert_with(|| label.clone()), label);
        }
    }
}
