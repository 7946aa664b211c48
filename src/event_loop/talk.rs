//! Whether a loop is waiting for a reply.
//!
//! A reply comes sooner, and so does the next, if nobody sleeps. Other events come at their own
//! pace, and a loop that sleeps meanwhile takes several at once, for less than spinning would cost.

use super::patience::Saving;
use crate::sys::{descriptor::Descriptor, thread::Thread};
use crossbeam_utils::CachePadded;
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Whether each thread has rung a bell since it last waited. A signal handler may ring one, and so
/// this cannot be a thread-local. Threads that share a place only blur the guess.
static HAS_RUNG: [CachePadded<AtomicBool>; 31] =
    [const { CachePadded::new(AtomicBool::new(false)) }; _];

fn has_rung() -> &'static AtomicBool {
    &HAS_RUNG[Thread::current().number() % HAS_RUNG.len()]
}

/// Notes that the calling thread has rung a bell.
#[inline]
pub(super) fn note_ring() {
    has_rung().store(true, Relaxed);
}

/// What a loop has written since it last waited.
#[derive(Default)]
pub struct Talk {
    partner: Cell<Option<Descriptor>>,
    /// Whether it was all to the stream that it wrote to before; none if there was nothing.
    is_dialogue: Cell<Option<bool>>,
}

impl Talk {
    /// Notes a write to a stream.
    #[inline]
    pub fn note_write(&self, fd: Descriptor) {
        let is_same = self.partner.replace(Some(fd)) == Some(fd);
        self.is_dialogue.update(|so_far| Some(is_same && so_far != Some(false)));
    }

    pub(super) fn has_written(&self) -> bool {
        self.is_dialogue.get().is_some()
    }

    /// Begins a wait, and says what spinning saves if a bell ends it, and if a descriptor does.
    pub(super) fn begin_wait(&self) -> (Saving, Saving) {
        let has_rung = has_rung();
        let by_bell = if has_rung.load(Relaxed) { Saving::BothSides } else { Saving::SharedSleep };
        has_rung.store(false, Relaxed);
        let by_descriptor = match self.is_dialogue.take() {
            Some(true) => Saving::OwnSleep,
            Some(false) => Saving::SharedSleep,
            None => Saving::Nothing,
        };
        (by_bell, by_descriptor)
    }
}
