//! How long requests take, and what follows from that for those who wait.

use crate::sys::thread::Thread;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

/// Nanoseconds. Behind requests shorter than this, queueing is quicker than waking a thread.
const SHORT: u64 = 10_000;
/// Nanoseconds. Requests longer than this are each worth waking a thread for.
const LONG: u32 = 15_000;
/// So many short requests in a row, and the next are expected to be short too.
const STREAK: u32 = 64;
/// From then on only about one in so many is timed, since reading the clock is much of what they
/// cost. The time of its start decides, so a program's own cycle of requests cannot hide any.
const SAMPLE: u64 = 7;
/// A streak ends if no request starts for a whole tick of this bit of the clock, about 1 ms.
const TICK_BIT: u32 = 20;

/// Nanoseconds. Outside this range, how long a request takes changes nothing.
const SHORTEST: u32 = 200;
const LONGEST: u32 = 400_000;
/// Nanoseconds of work for which it pays to give a worker the loop's core.
const WORTH_A_CORE: u64 = 56_000;
/// Nanoseconds that results may gather for, so that one wake-up serves them all.
const GATHERING: u32 = 200_000;
/// With fewer requests out, each result wakes the loop.
const LEAST_GATHERED: u32 = 4;

/// Workers share it, since a lost update only blurs the estimate.
pub struct Pace {
    cores: u32,
    workers: u32,
    /// How many requests in a row have been short, up to a limit.
    short_streak: AtomicU32,
    last_tick: AtomicU32,
    /// About the median, in nanoseconds. A mean would count the time that workers wait for a core.
    typical: AtomicU32,
    /// Whether a request has waited behind another since the lookout last looked.
    has_had_backlog: AtomicBool,
}

/// Leaves the cache line shared for as long as nothing changes.
fn update(place: &AtomicU32, change: impl FnOnce(u32) -> u32) {
    let before = place.load(Relaxed);
    let after = change(before);
    if after != before {
        place.store(after, Relaxed);
    }
}

impl Pace {
    pub fn new(workers: u32) -> Self {
        let cores = Thread::current().affinity().map_or(u32::MAX, |cores| cores.count());
        let (short_streak, last_tick, has_had_backlog) = Default::default();
        Self { cores, workers, short_streak, last_tick, typical: SHORTEST.into(), has_had_backlog }
    }

    /// Notes that a request starts, and says whether to time it.
    #[inline]
    pub fn begin(&self, now: u64) -> bool {
        let tick = (now >> TICK_BIT) as u32;
        update(&self.last_tick, |last| {
            if tick.wrapping_sub(last).cast_signed() > 1 {
                self.short_streak.store(0, Relaxed);
            }
            tick
        });
        !self.are_requests_short() || now.is_multiple_of(SAMPLE)
    }

    /// Notes that a request took so many nanoseconds.
    #[inline]
    pub fn record(&self, time: u64) {
        update(&self.short_streak, |streak| if time < SHORT { STREAK.min(streak + 1) } else { 0 });
        let time = time.clamp(SHORTEST.into(), LONGEST.into()) as u32;
        update(&self.typical, |typical| match typical / 8 {
            step if time > typical + 2 * step => typical + step,
            step if time < typical - 2 * step => typical - step,
            _ => typical,
        });
    }

    /// Notes that a worker has taken a request and left others in the queue.
    #[inline]
    pub fn record_backlog(&self) {
        if !self.has_had_backlog.load(Relaxed) {
            self.has_had_backlog.store(true, Relaxed);
        }
    }

    /// Whether requests gain by being left to a busy worker. Those that come one at a time do not,
    /// and the lookout's timer would only interrupt them.
    pub fn is_lookout_useful(&self) -> bool {
        self.are_requests_short() && self.has_had_backlog.load(Relaxed)
    }

    /// As [`Self::is_lookout_useful`], for the lookout after each of its naps.
    pub fn renew_lookout(&self) -> bool {
        self.has_had_backlog.swap(false, Relaxed) && self.are_requests_short()
    }

    pub fn are_requests_long(&self) -> bool {
        self.typical.load(Relaxed) >= LONG
    }

    fn are_requests_short(&self) -> bool {
        self.short_streak.load(Relaxed) == STREAK
    }

    /// Whether so many requests can use every core, for longer than a sleep costs.
    pub fn is_crowded(&self, requests: u32) -> bool {
        requests.min(self.workers) >= self.cores
            && u64::from(requests) * u64::from(self.typical.load(Relaxed)) >= WORTH_A_CORE
    }

    /// How many results a loop with so many requests out should sleep for. Woken for each, it would
    /// keep taking a core from a worker; woken for the last, it would leave the others idle.
    pub fn batch(&self, requests: u32) -> u32 {
        let is_crowded = self.is_crowded(requests);
        if requests < LEAST_GATHERED || !(is_crowded || self.are_requests_short()) {
            return 1;
        }
        let in_time = GATHERING / self.typical.load(Relaxed) * self.cores.min(self.workers);
        in_time.min(if is_crowded && self.cores > 1 { requests / 2 } else { requests })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: u64 = 100 << TICK_BIT;

    fn run(pace: &Pace, start: u64, time: u64) {
        if pace.begin(start) {
            pace.record(time);
        }
    }

    fn after_short_requests() -> Pace {
        let pace = Pace::new(4);
        (0..STREAK.into()).for_each(|number| run(&pace, START + number, 100));
        assert!(pace.are_requests_short());
        pace
    }

    #[test]
    fn a_lookout_lasts_only_while_requests_queue() {
        let pace = after_short_requests();
        assert!(!pace.is_lookout_useful());
        pace.record_backlog();
        assert!(pace.is_lookout_useful());
        assert!(pace.renew_lookout());
        assert!(!pace.renew_lookout());
    }

    #[test]
    fn a_pause_ends_a_streak() {
        let pace = after_short_requests();
        run(&pace, START + (1 << TICK_BIT), 100);
        assert!(pace.are_requests_short());
        assert!(pace.begin(START + (3 << TICK_BIT)));
        assert!(!pace.are_requests_short());
    }

    #[test]
    fn one_long_request_in_a_cycle_of_any_length_is_noticed() {
        let mut random = fastrand::Rng::with_seed(1);
        for cycle in 1..=20 {
            let (pace, mut now) = (after_short_requests(), START);
            let is_noticed = (0..100 * cycle).any(|number| {
                let time = if number % cycle == 0 { 2 * SHORT } else { 100 };
                run(&pace, now, time);
                now += time + random.u64(..50);
                !pace.are_requests_short()
            });
            assert!(is_noticed, "{cycle}");
        }
    }
}
