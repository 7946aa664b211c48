//! Answering a bell late, where its sender never pauses.
//!
//! Each answer takes the bell's cache lines from the sender. One that does not wait for answers
//! would spend most of its time fetching them back. Now and then the bell is watched after the
//! delay. If it is silent by then, the delay may be holding the sender up, and is dropped.

use super::{Loop, patience::pause};
use std::cell::Cell;

/// Nanoseconds that a bell is left to ring. Longer would be quicker for the sender, but then the
/// answers would come later than libuv's.
const GATHERING: u32 = 400;
/// Nanoseconds that it is watched for.
const WATCH: u32 = 1_000;
/// Waits from one watch to the next: after one that saw a ring, and after one that saw none.
const LEASE: u32 = 16;
const TRIAL: u32 = 512;

/// Milliseconds. A gap this long in a flood means that one side has lost its core.
const GAP: u64 = 2;
/// For this long the loop then sleeps whenever it can. The sender often has the bell to itself
/// meanwhile, which gathers rings at no cost.
const MODESTY: u64 = 60;

#[derive(Default)]
pub(super) struct Gathering {
    /// Since the last watch.
    waits: Cell<u32>,
    was_ringing: Cell<bool>,
    /// The loop's time at the last delay.
    last: Cell<u64>,
    modest_until: Cell<u64>,
}

impl Loop {
    /// Whether the loop should not wait actively for bells.
    #[inline]
    pub(super) fn is_modest(&self) -> bool {
        self.now() < self.state.gathering.modest_until.get()
    }

    #[inline]
    pub(super) fn let_rings_gather(&self) {
        let state = &self.state.gathering;
        state.waits.update(|count| count + 1);
        if state.was_ringing.get() || state.waits.get() >= TRIAL {
            self.gather();
        }
    }

    #[inline(never)]
    fn gather(&self) {
        let state = &self.state.gathering;
        if state.last.replace(self.now()) + GAP <= self.now() && state.was_ringing.take() {
            state.modest_until.set(self.now() + MODESTY);
        }
        if self.is_modest() {
            return state.waits.set(0);
        }
        let bell = self.first_bell().inspect(|_| pause(GATHERING));
        if bell.is_none() || state.waits.get() >= LEASE {
            state.waits.set(0);
            state.was_ringing.set(bell.is_some_and(|bell| bell.latch.watch(|| pause(WATCH))));
        }
    }
}
