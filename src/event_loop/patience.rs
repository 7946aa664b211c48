//! Waiting actively, for as long as that pays.
//!
//! Putting a thread to sleep and waking it can cost far more than a short job does. But a thread
//! that spins while the one it waits for has no core makes everything slower. So each place that
//! waits keeps an account: a wait that ends early earns what a sleep would have cost, less the time
//! spent, and one that does not loses that time. With no credit left it sleeps at once.
//!
//! It tries again only while its waits follow each other closely, and ever more rarely. Spinning
//! pays only if the other side is awake too, so the tries are set by the clock, and coincide.

use crate::sys::clock;
use std::hint::spin_loop;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};

/// Nanoseconds that a hand-over by sleeping costs on this machine, as last estimated.
static SLEEP_COST: AtomicU32 = AtomicU32::new(MOST_SLEEP_COST);
const MOST_SLEEP_COST: u32 = 33_000;
/// The sleeper's own processor time is about this fraction of the cost. The waker spends as much,
/// and the rest is the delay between the two.
const SLEEPERS_SHARE: u32 = 4;
/// A spin may always last this long, so that it outlasts the other side's waking up.
const LEAST_LIMIT: u32 = 40_000;
/// An account holds this many spins that come to nothing.
const MOST_FAILURES: u32 = 4;

/// Waits that start less than this many nanoseconds apart follow closely.
const CLOSE: u64 = 200_000;
/// Tries come when this bit of the clock changes, about every millisecond, and after so many close
/// waits. Both double with each try that fails, up to `MOST_BACK_OFF` times.
const EPOCH_BIT: u32 = 20;
const CLOSE_WAITS: u32 = 4;
const MOST_BACK_OFF: u32 = 4;

/// Checks between two readings of the clock.
const STRIDE: u32 = 16;

fn limit() -> u32 {
    LEAST_LIMIT.max(2 * SLEEP_COST.load(Relaxed))
}

/// Spins until `is_ready`, or now and then `is_ready_otherwise`, says so, and gives the nanoseconds
/// spent; none if `limit` passed first.
#[inline]
fn spin_for(
    limit: u32,
    is_ready: impl Fn() -> bool,
    mut is_ready_otherwise: impl FnMut() -> bool,
) -> Option<u32> {
    let (start, mut spent) = (clock::monotonic(), 0);
    let check = |_| {
        let result = is_ready();
        if !result {
            spin_loop();
        }
        result
    };
    // Counting strides as well keeps a stopped clock from making this endless.
    for _ in 0..limit / STRIDE {
        if (0..STRIDE).any(check) || is_ready_otherwise() {
            return Some(spent);
        }
        spent = u32::try_from(clock::monotonic() - start).ok().filter(|&spent| spent < limit)?;
    }
    None
}

/// Spins for so many nanoseconds.
pub fn pause(nanoseconds: u32) {
    spin_for(nanoseconds, || false, || false);
}

/// What a wait that ends early has saved.
#[derive(Clone, Copy)]
pub enum Saving {
    /// A whole hand-over, since the other side is waiting for this one in turn.
    HandOver,
    /// Only the processor time of a sleep and a wake-up.
    BothSides,
    /// Only that of the sleep, since the waker may be another program.
    OwnSleep,
    /// A share of that, since one sleep would have served several events.
    SharedSleep,
    /// Nothing, since those events would also have been cheaper to handle together.
    Nothing,
}

impl Saving {
    fn nanoseconds(self) -> u32 {
        let cost = SLEEP_COST.load(Relaxed);
        match self {
            Self::HandOver => cost,
            Self::BothSides => 2 * cost / SLEEPERS_SHARE,
            Self::OwnSleep => cost / SLEEPERS_SHARE,
            Self::SharedSleep => cost / SLEEPERS_SHARE / 4,
            Self::Nothing => 0,
        }
    }
}

/// One account. Threads may share it, since a lost update only blurs the estimate.
pub struct Patience {
    credit: AtomicU32,
    back_off: AtomicU32,
    /// While there is no credit: when the last wait began, and how many have followed closely.
    last_wait: AtomicU64,
    close_waits: AtomicU32,
    has_just_failed: AtomicBool,
}

impl Default for Patience {
    fn default() -> Self {
        let (back_off, last_wait, close_waits, has_just_failed) = Default::default();
        Self { credit: AtomicU32::new(limit()), back_off, last_wait, close_waits, has_just_failed }
    }
}

impl Patience {
    /// Whether this wait should start actively.
    #[inline]
    pub fn should_spin(&self) -> bool {
        self.credit.load(Relaxed) > 0 || self.should_try_again()
    }

    fn should_try_again(&self) -> bool {
        let (now, back_off) = (clock::monotonic(), self.back_off.load(Relaxed));
        let before = self.last_wait.swap(now, Relaxed);
        if now.wrapping_sub(before) >= CLOSE {
            return false;
        }
        let is_due = self.close_waits.fetch_add(1, Relaxed) >= CLOSE_WAITS << back_off
            && (now ^ before) >> (EPOCH_BIT + back_off) != 0;
        if is_due {
            self.close_waits.store(0, Relaxed);
            self.back_off.store(MOST_BACK_OFF.min(back_off + 1), Relaxed);
            self.credit.store(limit(), Relaxed);
        }
        is_due
    }

    /// As [`spin_for`], for as long as is worth it. Says whether the wait is over.
    #[inline]
    pub fn spin(
        &self,
        saving: impl FnOnce() -> Saving,
        is_ready: impl Fn() -> bool,
        is_ready_otherwise: impl FnMut() -> bool,
    ) -> bool {
        // That says nothing of spinning: the other side may have had our own core meanwhile.
        if is_ready() {
            return true;
        }
        let limit = limit();
        let spent = spin_for(limit, is_ready, is_ready_otherwise);
        let earned = spent.map_or(0, |_| saving().nanoseconds());
        let credit = (self.credit.load(Relaxed) + earned).saturating_sub(spent.unwrap_or(limit));
        if credit >= MOST_FAILURES * limit {
            self.back_off.store(0, Relaxed);
        }
        self.credit.store(credit.min(MOST_FAILURES * limit), Relaxed);
        self.has_just_failed.store(spent.is_none(), Relaxed);
        spent.is_some()
    }

    /// Runs a sleep. One that follows a failed spin is a real one and rare, and so is measured.
    pub fn sleep<T>(&self, sleep: impl FnOnce() -> T) -> T {
        let before = self.has_just_failed.swap(false, Relaxed).then(clock::thread_time);
        let result = sleep();
        if let Some(before) = before {
            let cost = clock::thread_time().saturating_sub(before) * u64::from(SLEEPERS_SHARE);
            let cost = cost.min(MOST_SLEEP_COST.into()) as u32;
            SLEEP_COST.store((3 * SLEEP_COST.load(Relaxed) + cost) / 4, Relaxed);
        }
        result
    }
}
