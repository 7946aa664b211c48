//! The monotonic clock at a third of its price, which would be half of what a hook costs.
//!
//! Between true readings, the processor's ticks are counted. They are trusted only for a moment, so
//! a counter that jumps, or differs between processors, can do no more harm than that.

use crate::sys::clock;

/// A true reading serves for less than this many ticks, and as many nanoseconds.
const MOMENT: u64 = 1 << 17;
/// A true reading that took more ticks than this was interrupted, and is nothing to count from.
const SLOWEST_READING: u64 = 1 << 11;
const FRACTION_BITS: u32 = 24;

#[derive(Default)]
pub struct Stopwatch {
    /// The ticks and the nanoseconds at the last true reading.
    anchor: Option<(u64, u64)>,
    /// Nanoseconds in a tick, with `FRACTION_BITS`, between the last two. It is 0 until known.
    rate: u32,
}

impl Stopwatch {
    /// In nanoseconds. It may be a little less than the time before.
    #[inline(always)]
    pub fn read(&mut self) -> u64 {
        let Some(ticks) = clock::ticks() else { return clock::monotonic() };
        self.estimate(ticks).unwrap_or_else(|| self.read_truly(ticks))
    }

    #[inline(always)]
    fn estimate(&self, ticks: u64) -> Option<u64> {
        let (then, time) = self.anchor?;
        let ticks = Some(ticks.wrapping_sub(then)).filter(|&ticks| ticks < MOMENT)?;
        let passed = (ticks * u64::from(self.rate)) >> FRACTION_BITS;
        (self.rate > 0 && passed < MOMENT).then_some(time + passed)
    }

    #[cold]
    #[inline(never)]
    fn read_truly(&mut self, before: u64) -> u64 {
        let time = clock::monotonic();
        self.set(before, time, clock::ticks().unwrap_or_default());
        time
    }

    /// Takes in a true reading that was made between two counts of ticks.
    fn set(&mut self, before: u64, time: u64, after: u64) {
        if after.wrapping_sub(before) > SLOWEST_READING {
            return;
        }
        if let Some((then, earlier)) = self.anchor {
            let (ticks, passed) = (after.wrapping_sub(then), time.wrapping_sub(earlier));
            if ticks < MOMENT {
                return;
            }
            self.rate = (passed.saturating_mul(1 << FRACTION_BITS) / ticks).try_into().unwrap_or(0);
        }
        self.anchor = Some((after, time));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_trusted_only_at_a_known_rate_and_for_a_moment() {
        let mut watch = Stopwatch::default();
        watch.set(0, 5_000_000, 0);
        assert_eq!(watch.estimate(400), None);
        watch.set(4_000_000, 6_000_000, 4_000_000);
        assert_eq!(watch.estimate(4_000_400), Some(6_000_100));
        assert_eq!(watch.estimate(3_999_999), None);
        assert_eq!(watch.estimate(4_000_000 + MOMENT), None);
        watch.set(5_000_000, 6_250_000, 9_000_000);
        assert_eq!(watch.estimate(9_000_400), None);
    }

    #[test]
    fn it_stays_within_a_moment_of_the_clock() {
        let mut watch = Stopwatch::default();
        for _ in 0..100_000 {
            let (before, time, after) = (clock::monotonic(), watch.read(), clock::monotonic());
            assert!((before - MOMENT..after + MOMENT).contains(&time));
        }
    }
}
