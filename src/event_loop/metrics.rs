//! What a loop counts about itself.

use super::Loop;
use crate::sys::clock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{cell::Cell, ptr};

/// A loop's counters.
#[repr(C)]
pub struct Metrics {
    /// Turns so far.
    loop_count: u64,
    /// Events that the poll phase has handled.
    events: u64,
    /// Those of them that were ready before the loop looked.
    events_waiting: u64,
    /// Unused.
    reserved: [*mut u64; 13],
}

#[derive(Default)]
pub(super) struct Counters {
    pub loop_count: Cell<u64>,
    events: Cell<u64>,
    events_waiting: Cell<u64>,
    pub measures_idle_time: Cell<bool>,
    /// Twice the idle nanoseconds. During a wait, twice its start time is taken off and the low
    /// bit is set, so that another thread can read the whole state at once.
    idle: AtomicU64,
}

impl Counters {
    pub fn count(&self, events: u64, were_waiting: bool) {
        self.events.update(|count| count + events);
        self.events_waiting.update(|count| count + events * u64::from(were_waiting));
    }

    #[inline]
    pub fn while_idle(&self, wait: impl FnOnce()) {
        if !self.measures_idle_time.get() {
            return wait();
        }
        let waiting = (self.idle_time().wrapping_sub(clock::monotonic()) << 1) | 1;
        self.idle.store(waiting, Relaxed);
        wait();
        self.idle.store(self.idle_time() << 1, Relaxed);
    }

    fn idle_time(&self) -> u64 {
        let idle = self.idle.load(Relaxed);
        let now = if idle & 1 == 1 { clock::monotonic() } else { 0 };
        idle.wrapping_add(now << 1) >> 1
    }
}

impl Loop {
    /// The counters as they stand.
    pub fn metrics(&self) -> Metrics {
        let counters = &self.state.metrics;
        Metrics {
            loop_count: counters.loop_count.get(),
            events: counters.events.get(),
            events_waiting: counters.events_waiting.get(),
            reserved: [ptr::null_mut(); 13],
        }
    }

    /// A number that changes once a turn.
    pub fn turn_number(&self) -> u64 {
        self.state.metrics.loop_count.get()
    }

    /// Nanoseconds spent waiting, the current wait included. Any thread may call it.
    pub fn idle_time(&self) -> u64 {
        self.state.metrics.idle_time()
    }
}
