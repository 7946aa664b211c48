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

const LOWERED: u16 = 0;
/// Each sender that finds it raised adds one, up to [`Barrier::WORTH`].
const RAISED: u16 = 1;
/// Raised, and senders need no fence.
const FLOODED: u16 = u16::MAX - 1;
const SHUT: u16 = u16::MAX;

/// What the receiver has done with the object.
const AWAITED: u8 = 0;
/// Senders stop counting, since the receiver is about to use the same cache line.
const RECEIVED: u8 = 1;
const WATCHED: u8 = 2;

/// Raised by senders. All else is for the receiver.
#[derive(Default)]
pub struct Latch {
    state: AtomicU16,
    stage: AtomicU8,
}

impl Latch {
    /// Whether the caller must post the object. Either way, whoever next calls [`Self::lower`] sees
    /// all that the caller wrote before.
    ///
    /// It writes only by exchange, so a sender that is overtaken by the closing writes nothing.
    #[inline]
    pub fn raise<B: Barrier>(&self, barrier: &B) -> bool {
        let change = |from, to| self.state.compare_exchange(from, to, AcqRel, Relaxed).is_ok();
        barrier.light();
        let is_covered = match self.state.load(Relaxed) {
            FLOODED => true,
            LOWERED | SHUT => false,
            _ if self.stage.load(Relaxed) == RECEIVED => false,
            state if state < RAISED + B::WORTH => change(state, state + 1),
            state => barrier.is_ready() && change(state, FLOODED),
        };
        !is_covered && {
            fence(SeqCst);
            self.state.load(Relaxed) == LOWERED && change(LOWERED, RAISED)
        }
    }

    /// Notes that the object has been taken from the inbox.
    pub fn receive(&self) {
        self.stage.store(RECEIVED, Relaxed);
    }

    /// For an object that has been received: whether a sender is counted during `pause`.
    pub fn watch(&self, pause: impl FnOnce()) -> bool {
        self.stage.store(WATCHED, Relaxed);
        let before = self.state.load(Relaxed);
        pause();
        self.state.load(Relaxed) != before
    }

    /// Lets an object that is in no inbox be posted again.
    #[inline]
    pub fn lower<B: Barrier>(&self, barrier: &B) {
        self.stage.store(AWAITED, Relaxed);
        match self.state.swap(LOWERED, AcqRel) {
            FLOODED => barrier.heavy(),
            state if state == RAISED + B::WORTH => barrier.miss(),
            _ => {}
        }
        fence(SeqCst);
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
