//! Keeps an object that many may post from being in an inbox twice.
//!
//! A sender that finds the object posted already must still have its earlier writes seen by the
//! receiver. That takes a fence on each side. Once a flood of them has found it so, as when the
//! receiver has no core, the rest skip theirs, and the receiver pays for all with one [`Barrier`].

use super::sync::{AtomicU8, AtomicU16, Ordering::*, fence};

/// Two halves that order memory as two fences do, with nearly all of the cost in one.
pub trait Barrier {
    /// So many fences cost as much as the heavy half.
    const WORTH: u16;

    /// Whether it can be used.
    fn is_ready(&self) -> bool;
    /// Notes that it was worth having, and was not ready.
    fn miss(&self);
    /// The senders' half.
    fn light(&self);
    /// The receiver's half.
    fn heavy(&self);
}

const LOWERED: u8 = 0;
const RAISED: u8 = 1;
/// Raised, and senders need no fence.
const FLOODED: u8 = 2;
const SHUT: u8 = 3;

/// What the receiver has done with the object.
const AWAITED: u8 = 0;
/// Senders stop counting, since the receiver is about to use the same cache line.
const RECEIVED: u8 = 1;
const LEFT_TO_COUNT: u8 = 2;

/// Raised by senders. All else is for the receiver.
#[derive(Default)]
pub struct Latch {
    state: AtomicU8,
    stage: AtomicU8,
    /// A lost update only puts the flood off.
    repeats: AtomicU16,
}

impl Latch {
    /// Whether the caller must post the object. Either way, whoever next calls [`Self::lower`] sees
    /// all that the caller wrote before.
    #[inline]
    pub fn raise<B: Barrier>(&self, barrier: &B) -> bool {
        barrier.light();
        if self.state.load(Relaxed) == FLOODED {
            return false;
        }
        // Reading first keeps a burst of senders from fighting over the line.
        fence(SeqCst);
        let change = |from, to| self.state.compare_exchange(from, to, Acquire, Relaxed).is_ok();
        match (self.state.load(Relaxed), self.repeats()) {
            (LOWERED, _) => return change(LOWERED, RAISED),
            _ if self.stage.load(Relaxed) == RECEIVED => {}
            (RAISED, count) if count < B::WORTH => self.repeats.store(count + 1, Relaxed),
            (RAISED, _) if barrier.is_ready() => _ = change(RAISED, FLOODED),
            _ => {}
        }
        false
    }

    /// About how many senders have found it raised already, up to [`Barrier::WORTH`].
    pub fn repeats(&self) -> u16 {
        self.repeats.load(Relaxed)
    }

    /// Notes that the object has been taken from the inbox.
    pub fn receive(&self) {
        self.stage.store(RECEIVED, Relaxed);
    }

    /// Starts [`Self::repeats`] again from 0, for a latch that is received and not shut.
    pub fn recount(&self, barrier: &impl Barrier) {
        self.stage.store(LEFT_TO_COUNT, Relaxed);
        self.restart(RAISED, barrier);
    }

    /// Lets an object that is in no inbox be posted again.
    #[inline]
    pub fn lower(&self, barrier: &impl Barrier) {
        self.stage.store(AWAITED, Relaxed);
        self.restart(LOWERED, barrier);
        fence(SeqCst);
    }

    #[inline]
    fn restart<B: Barrier>(&self, state: u8, barrier: &B) {
        let repeats = self.repeats();
        self.repeats.store(0, Relaxed);
        if self.state.swap(state, Release) == FLOODED {
            barrier.heavy();
        } else if repeats == B::WORTH {
            barrier.miss();
        }
    }

    /// Refuses all later posts. Fails while the object is in an inbox or on its way there.
    pub fn try_shut(&self) -> bool {
        let is_here = self.stage.load(Relaxed) != AWAITED;
        let shut = |state| (is_here || matches!(state, LOWERED | SHUT)).then_some(SHUT);
        self.state.fetch_update(Relaxed, Relaxed, shut).is_ok()
    }

    /// Whether [`Self::try_shut`] has succeeded.
    pub fn is_shut(&self) -> bool {
        self.state.load(Relaxed) == SHUT
    }
}
