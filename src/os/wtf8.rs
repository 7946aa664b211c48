//! WTF-8: UTF-8 that can also carry the unpaired surrogates of ill-formed UTF-16.

use crate::base::{Error, Result};
use std::mem::MaybeUninit;

/// The most bytes that one unit of UTF-16 becomes.
pub const MOST_BYTES_PER_UNIT: usize = 3;

const HIGH_SURROGATES: u16 = 0xd800;
const LOW_SURROGATES: u16 = 0xdc00;
/// The first code point that takes a pair of surrogates.
const SUPPLEMENTARY: u32 = 0x1_0000;

/// The first code point of `units`, and the units after it.
#[inline]
fn split_utf16(units: &[u16]) -> Option<(u32, &[u16])> {
    match units {
        [high @ HIGH_SURROGATES..LOW_SURROGATES, low @ LOW_SURROGATES..0xe000, rest @ ..] => {
            let offset = u32::from(high - HIGH_SURROGATES) << 10 | u32::from(low - LOW_SURROGATES);
            Some((SUPPLEMENTARY + offset, rest))
        }
        [unit, rest @ ..] => Some((u32::from(*unit), rest)),
        [] => None,
    }
}

/// How many bytes `units` become.
pub fn encoded_length(units: &[u16]) -> usize {
    // Each unit is weighed by itself and the next, with no branch, and summed in narrow integers:
    // the compiler then does eight at a time. A pair is 4 bytes, not twice 3.
    const RUN: usize = u16::MAX as usize / MOST_BYTES_PER_UNIT;
    let weigh = |(&unit, &next): (&u16, &u16)| {
        let is_pair = (unit & !0x3ff == HIGH_SURROGATES) & (next & !0x3ff == LOW_SURROGATES);
        1 + u16::from(unit >= 0x80) + u16::from(unit >= 0x800) - 2 * u16::from(is_pair)
    };
    let Some((last, after_first)) = units.last().zip(units.get(1..)) else { return 0 };
    let runs = units.chunks(RUN).zip(after_first.chunks(RUN));
    let sums = runs.map(|(run, nexts)| run.iter().zip(nexts).map(weigh).sum::<u16>());
    sums.chain([weigh((last, &0))]).map(usize::from).sum()
}

/// Moves as many of `items` as fit to the start of `out`, and steps over them. Says if all did.
#[inline]
fn emit<T, const COUNT: usize>(out: &mut &mut [MaybeUninit<T>], items: [T; COUNT]) -> bool {
    items.into_iter().all(|item| out.split_off_first_mut().map(|slot| slot.write(item)).is_some())
}

/// Encodes `units` and says how many bytes that took. If they do not fit, fills all of `out`, even
/// with part of a character, and the error is a length that is enough.
pub fn encode(
    mut units: &[u16],
    mut out: &mut [MaybeUninit<u8>],
) -> std::result::Result<usize, usize> {
    let room = out.len();
    while let Some((point, rest)) = split_utf16(units) {
        let written = room - out.len();
        let lead = |marker: u8, shift: u32| marker | (point >> shift) as u8;
        let tail = |shift: u32| 0x80 | (point >> shift) as u8 & 0x3f;
        let fits = match point {
            ..0x80 => emit(&mut out, [point as u8]),
            0x80..0x800 => emit(&mut out, [lead(0xc0, 6), tail(0)]),
            0x800..SUPPLEMENTARY => emit(&mut out, [lead(0xe0, 12), tail(6), tail(0)]),
            SUPPLEMENTARY.. => emit(&mut out, [lead(0xf0, 18), tail(12), tail(6), tail(0)]),
        };
        if !fits {
            // libuv counts the part of a first character twice.
            return Err(if written == 0 { room } else { written } + encoded_length(units));
        }
        units = rest;
    }
    Ok(room - out.len())
}

/// Passes `take` each unit of UTF-16 that `bytes` stand for, up to any that are malformed. As with
/// libuv, a sequence of three or four bytes may be longer than its code point needs.
#[inline]
fn for_each_unit(mut bytes: &[u8], mut take: impl FnMut(u16)) -> Result {
    let join = |lead: u8, tails: &[u8]| {
        tails.iter().fold(u32::from(lead), |point, tail| point << 6 | u32::from(tail & 0x3f))
    };
    loop {
        let point;
        (point, bytes) = match *bytes {
            [] => return Ok(()),
            [ascii @ 0..0x80, ref rest @ ..] => (ascii.into(), rest),
            [lead @ 0xc2..0xe0, last @ 0x80..0xc0, ref rest @ ..] => {
                (join(lead & 0x1f, &[last]), rest)
            }
            [lead @ 0xe0..0xf0, second @ 0x80..0xc0, last @ 0x80..0xc0, ref rest @ ..] => {
                (join(lead & 0xf, &[second, last]), rest)
            }
            [
                lead @ 0xf0..0xf8,
                second @ 0x80..0xc0,
                third @ 0x80..0xc0,
                last @ 0x80..0xc0,
                ref rest @ ..,
            ] => (join(lead & 7, &[second, third, last]), rest),
            _ => return Err(Error::EINVAL),
        };
        match point.checked_sub(SUPPLEMENTARY) {
            None => take(point as u16),
            Some(offset @ ..0x10_0000) => {
                take(HIGH_SURROGATES + (offset >> 10) as u16);
                take(LOW_SURROGATES + (offset & 0x3ff) as u16);
            }
            Some(_) => return Err(Error::EINVAL),
        }
    }
}

/// How many units of UTF-16 `bytes` become.
pub fn decoded_length(bytes: &[u8]) -> Result<usize> {
    let mut length = 0;
    for_each_unit(bytes, |_| length += 1).map(|()| length)
}

/// Decodes as much of `bytes` as is well formed and fits, and ends it with a 0.
pub fn decode(bytes: &[u8], out: &mut [MaybeUninit<u16>]) {
    let Some((last, mut rest)) = out.split_last_mut() else { return };
    // What comes before a fault is the result.
    let _ = for_each_unit(bytes, |unit| _ = emit(&mut rest, [unit]));
    rest.first_mut().unwrap_or(last).write(0);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_text_is_measured_across_runs() {
        for text in ["€".repeat(70_000), "🦀".repeat(40_000), "a🦀é".repeat(30_000)] {
            assert_eq!(encoded_length(&text.encode_utf16().collect::<Vec<_>>()), text.len());
        }
    }
}
