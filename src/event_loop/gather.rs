//! Answering a bell late, where its sender never pauses.
//!
//! Each answer takes the bell's cache lines from the sender. One that does not wait for answers
//! would spend most of its time fetching them back, and would keep the loop's core busy too. So now
//! and then a delay ends with a count of the rings. It goes on being used only while there are some,
//! which shows that it holds nobody up.

use super::barrier::Kernel;
use super::mail::Note;
use super::{Loop, patience};
use crate::{sys::clock, trace};
use std::{cell::Cell, time::Duration};

/// Nanoseconds that a bell is left to ring. A count takes the second half.
const GATHERING: u32 = 4_000;
/// Waits from one count to the next: after a count of some, and after a count of none.
const LEASE: u32 = 16;
const TRIAL: u32 = 512;
/// A sender with this count does little but ring, and so each answer has little to do.
const TORRENT: u16 = 96;
/// Each such count earns one credit. With so many, the loop sleeps before a count; a lower count
/// costs as many. So a sender that is only interrupted now and then keeps its sleeps.
const STEADY: u32 = 16;
const MOST_CREDIT: u32 = 4 * STEADY;
/// The kernel adds its timer slack, which is usually 50 µs. Anything else that happens ends it.
const NAP: Duration = Duration::from_micros(10);

/// Nanoseconds. A pause that takes this long has lost its core to another thread.
const PREEMPTED: u64 = 1_000_000;
/// Milliseconds for which the loop then gives its core up whenever it can. The sender often has
/// the bell to itself meanwhile, which gathers rings at no cost.
const MODESTY: u64 = 200;

#[derive(Default)]
pub(super) struct Gathering {
    /// Since the last count.
    waits: Cell<u32>,
    was_ringing: Cell<bool>,
    credit: Cell<u32>,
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
        state.waits.update(|count| count.saturating_add(1));
        if (state.was_ringing.get() || state.waits.get() >= TRIAL) && !self.is_modest() {
            self.gather();
        }
    }

    #[inline(never)]
    fn gather(&self) {
        let state = &self.state.gathering;
        let (mut rings, mut naps) = (0, false);
        if let Some((bell, is_alone)) = self.first_bell() {
            naps = is_alone && state.credit.get() >= STEADY;
            if naps {
                self.nap(&bell);
            } else if state.waits.get() >= LEASE {
                self.pause_for_rings(GATHERING / 2);
            } else {
                return self.pause_for_rings(GATHERING);
            }
            bell.latch.recount(&Kernel);
            self.pause_for_rings(GATHERING / 2);
            rings = bell.latch.repeats();
        }
        state.waits.set(0);
        state.was_ringing.set(rings > 0 || naps);
        state.credit.update(|credit| match rings {
            TORRENT.. => MOST_CREDIT.min(credit + 1),
            _ => credit.saturating_sub(STEADY),
        });
    }

    fn pause_for_rings(&self, nanoseconds: u32) {
        let (state, start) = (&self.state.gathering, clock::monotonic());
        patience::spin_for(nanoseconds, || false, || false);
        let is_preempted = clock::monotonic() - start >= PREEMPTED;
        if is_preempted && state.was_ringing.get() && state.credit.get() == 0 {
            state.modest_until.set(self.now() + MODESTY);
        }
    }

    fn nap(&self, bell: &Note) {
        // Senders that count can be spared their fences.
        bell.latch.recount(&Kernel);
        let nap = || self.core().poller.descriptor().wait_until_readable(NAP);
        self.state.metrics.while_idle(|| trace::sleep(|| _ = self.asleep(1, nap)));
    }
}
