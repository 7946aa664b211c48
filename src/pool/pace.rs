//! How long requests take, and what follows from that for those who wait.

use crate::sys::thread::Thread;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

/// Nanoseconds. Behind requests shorter than this, queueing is quicker than waking a thread.
const SHORT: u64 = 10_000;
/// Nanoseconds. Requests longer than this are each worth waking a thread for.
const LONG: u32 = 15_000;
/// So many short requests in a row, and the next are expected to be short too.
const STREAK: u32 = 64;
/// From then on only one in so many is timed, since reading the clock is much of what they cost. It
/// is prime, so as not to fall in step with a program's own cycle of requests.
const SAMPLE: u64 = 7;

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
        let (short_streak, has_had_backlog) = Default::default();
        Self { cores, workers, short_streak, typical: SHORTEST.into(), has_had_backlog }
    }

    /// Notes how many nanoseconds the request with this number took.
    #[inline]
    pub fn record(&self, number: u64, time: impl FnOnce() -> u64) {
        if self.are_requests_short() && !number.is_multiple_of(SAMPLE) {
            return;
        }
        let time = time();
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
    pub fn renew_lookout(&self, has_any_started: bool) -> bool {
        if !has_any_started {
            self.short_streak.store(0, Relaxed);
        }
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
