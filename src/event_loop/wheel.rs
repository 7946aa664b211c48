//! A hierarchical timing wheel, with constant time to start and stop a timer.
//!
//! A deadline is read as digits of six bits. A timer's level is the highest digit in which its
//! deadline differs from the wheel's time, and its slot is the value of that digit. Equal deadlines
//! therefore always share a slot, where they stay in the order that they were started.

use super::{timer::Timer, trail};
use crate::base::{List, Ref};
use std::{array, cell::Cell};

const DIGIT_BITS: u32 = 6;
const SLOTS: usize = 1 << DIGIT_BITS;
const LEVELS: usize = u64::BITS.div_ceil(DIGIT_BITS) as usize;

/// How many timers are read to learn how long to sleep. With more in the first slot, it is cheaper
/// to wake when the slot starts and look again.
const GLANCE: usize = 8;

struct Level {
    /// A bit for each slot that may have timers.
    occupied: Cell<u64>,
    slots: [List<Timer>; SLOTS],
}

/// The timers of one loop.
pub struct Wheel {
    /// No deadline in the levels is earlier, and the loop's time is not.
    time: Cell<u64>,
    /// No deadline in the levels is earlier than this either.
    floor: Cell<u64>,
    /// Whether some deadline is known to be `floor`.
    floor_is_exact: Cell<bool>,
    /// A bit for each level that may have timers.
    occupied: Cell<u32>,
    due: List<Timer>,
    levels: [Level; LEVELS],
}

/// The occupied slot with the earliest deadlines.
struct First<'a> {
    timers: &'a List<Timer>,
    /// The earliest deadline that the slot could hold.
    start: u64,
    /// Whether that is the only one.
    is_exact: bool,
}

impl Wheel {
    pub fn new(now: u64) -> Self {
        let level =
            |_| Level { occupied: Cell::new(0), slots: array::from_fn(|_| List::default()) };
        Self {
            time: Cell::new(now),
            floor: Cell::new(u64::MAX),
            floor_is_exact: Cell::new(false),
            occupied: Cell::new(0),
            due: List::default(),
            levels: array::from_fn(level),
        }
    }

    #[inline]
    pub fn insert(&self, timer: Ref<Timer>) {
        let deadline = timer.state.deadline.get();
        if deadline <= self.floor.get() {
            self.floor.set(deadline);
            self.floor_is_exact.set(true);
        }
        // A timer that is being put off will most likely be put off again, and never walked to.
        self.place(timer, deadline, !timer.handle.is_active());
    }

    #[inline]
    fn place(&self, timer: Ref<Timer>, deadline: u64, leaves_trail: bool) {
        let digit = ((deadline ^ self.time.get()) | 1).ilog2() / DIGIT_BITS;
        let slot = (deadline >> (digit * DIGIT_BITS)) as usize % SLOTS;
        let level = &self.levels[digit as usize];
        if leaves_trail {
            trail::follow(&level.slots[slot], timer);
        }
        level.slots[slot].push_back(timer);
        level.occupied.update(|bits| bits | 1 << slot);
        self.occupied.update(|bits| bits | 1 << digit);
    }

    #[inline]
    pub fn remove(&self, timer: Ref<Timer>) {
        if timer.state.deadline.get() == self.floor.get() {
            self.floor_is_exact.set(false);
        }
        timer.state.link.unlink();
    }

    /// Also clears the bits of the empty slots that it passes.
    fn first(&self) -> Option<First<'_>> {
        while self.occupied.get() != 0 {
            let digit = self.occupied.get().trailing_zeros();
            let level = &self.levels[digit as usize];
            while level.occupied.get() != 0 {
                let slot = level.occupied.get().trailing_zeros();
                let timers = &level.slots[slot as usize];
                if !timers.is_empty() {
                    let shift = digit * DIGIT_BITS;
                    let higher_digits = self.time.get() >> shift & !(SLOTS as u64 - 1);
                    let start = (higher_digits | u64::from(slot)) << shift;
                    return Some(First { timers, start, is_exact: digit == 0 });
                }
                level.occupied.update(|bits| bits & (bits - 1));
            }
            self.occupied.update(|bits| bits & (bits - 1));
        }
        None
    }

    /// As [`Self::first`], after spreading each slot that `now` has reached over the lower levels.
    fn first_at(&self, now: u64) -> Option<First<'_>> {
        loop {
            let Some(first) = self.first() else {
                self.floor.set(u64::MAX);
                self.floor_is_exact.set(false);
                return None;
            };
            if first.start > self.floor.get() {
                self.floor.set(first.start);
                self.floor_is_exact.set(first.is_exact);
            }
            if first.is_exact || first.start > now {
                return Some(first);
            }
            self.time.set(first.start);
            trail::survey(first.timers, |_| ());
            while let Some(timer) = trail::pop(first.timers) {
                self.place(timer, timer.state.deadline.get(), true);
            }
        }
    }

    /// Sets aside the timers that are due at `now`, in order, and tells `expired` of each.
    #[inline]
    pub fn expire(&self, now: u64, expired: impl Fn(Ref<Timer>)) {
        while now >= self.floor.get()
            && let Some(first) = self.first_at(now).filter(|first| first.start <= now)
        {
            trail::survey(first.timers, &expired);
            self.due.append(first.timers);
        }
    }

    /// False also for a while after the last timer was stopped.
    pub fn is_empty(&self) -> bool {
        self.occupied.get() == 0
    }

    pub fn has_due(&self) -> bool {
        !self.due.is_empty()
    }

    pub fn pop_due(&self) -> Option<Ref<Timer>> {
        trail::pop(&self.due)
    }

    /// The earliest deadline.
    pub fn exact_deadline(&self, now: u64) -> Option<u64> {
        self.earliest(now, usize::MAX)
    }

    /// A time to wake at: the earliest deadline, or something between `now` and that.
    pub fn wake_time(&self, now: u64) -> Option<u64> {
        self.earliest(now, GLANCE)
    }

    fn earliest(&self, now: u64, most_reads: usize) -> Option<u64> {
        if self.floor_is_exact.get() {
            return Some(self.floor.get());
        }
        let first = self.first_at(now)?;
        let mut least = u64::MAX;
        for (reads, timer) in first.timers.iter().enumerate() {
            if reads == most_reads {
                return Some(self.floor.get());
            }
            least = least.min(timer.state.deadline.get());
            if least == self.floor.get() {
                break;
            }
        }
        self.floor.set(least);
        self.floor_is_exact.set(true);
        Some(least)
    }
}
