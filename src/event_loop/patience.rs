//! Waiting actively, for as long as that pays.
//!
//! Putting a thread to sleep and waking it costs far more than a short job does. But a thread that
//! spins while the one it waits for has no core makes everything slower. So each place that waits
//! keeps an account: a wait that ends early earns what a sleep would have cost, less the time spent,
//! and one that does not loses that time. With no credit left it sleeps at once, and tries again
//! ever more rarely.

use crate::sys::clock;
use std::hint::spin_loop;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Nanoseconds that a sleep and a wake-up are taken to cost.
const SLEEP_COST: u32 = 20_000;
/// The longest active wait. It must outlast the other side's waking up, or two threads that both
/// sleep would never find out that neither needs to.
const LIMIT: u32 = 50_000;
const MOST_CREDIT: u32 = 4 * LIMIT;
const MOST_SKIPS: u32 = 1024;
/// Checks between two readings of the clock.
const STRIDE: u32 = 16;

/// One account. Threads may share it, since a lost update only blurs the estimate.
#[derive(Default)]
pub struct Patience {
    credit: AtomicU32,
    /// Waits to sleep through before the next try.
    skips: AtomicU32,
    /// What `skips` was last set to.
    back_off: AtomicU32,
}

impl Patience {
    /// Whether this wait should start actively.
    pub fn should_spin(&self) -> bool {
        let skips = self.skips.load(Relaxed);
        if skips > 0 {
            self.skips.store(skips - 1, Relaxed);
        }
        skips == 0
    }

    /// Spins until `is_ready`, or now and then `is_ready_otherwise`, says so; false if neither did.
    pub fn spin(
        &self,
        is_ready: impl Fn() -> bool,
        mut is_ready_otherwise: impl FnMut() -> bool,
    ) -> bool {
        let start = clock::monotonic();
        let mut spent = 0;
        // Counting strides as well keeps a stopped clock from making this endless.
        for _ in 0..LIMIT / STRIDE {
            if (0..STRIDE).any(|_| is_ready() || (spin_loop(), false).1) || is_ready_otherwise() {
                self.settle(SLEEP_COST, spent);
                return true;
            }
            spent = (clock::monotonic() - start).min(LIMIT.into()) as u32;
            if spent == LIMIT {
                break;
            }
        }
        self.settle(0, LIMIT);
        false
    }

    fn settle(&self, saved: u32, spent: u32) {
        let credit = (self.credit.load(Relaxed) + saved).saturating_sub(spent).min(MOST_CREDIT);
        self.credit.store(credit, Relaxed);
        if credit == MOST_CREDIT {
            self.back_off.store(0, Relaxed);
        } else if credit == 0 {
            let skips = (self.back_off.load(Relaxed) * 2 + 1).min(MOST_SKIPS);
            self.back_off.store(skips, Relaxed);
            self.skips.store(skips, Relaxed);
        }
    }
}
