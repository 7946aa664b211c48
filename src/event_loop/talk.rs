//! Whether a loop is waiting for a reply.
//!
//! A reply comes sooner, and so does the next, if nobody sleeps. Other events come at their own
//! pace, and a loop that sleeps meanwhile takes several at once, for less than spinning would cost.

use super::patience::{self, Saving};
use crate::sys::{descriptor::Descriptor, thread::Thread};
use crossbeam_utils::CachePadded;
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// One wait in so many finds out whether a partner waits for replies, by holding one back.
const TRIAL: u32 = 512;
/// Nanoseconds. A partner that sends less often than this is not worth spinning for in any case.
const HOLD: u32 = 16_000;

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
    waits_since_trial: Cell<u32>,
    /// Whether the partner went on sending in the last trial.
    is_one_sided: Cell<bool>,
}

impl Talk {
    /// Notes a write to a stream.
    #[inline]
    pub fn note_write(&self, fd: Descriptor) {
        let is_same = self.partner.replace(Some(fd)) == Some(fd);
        self.is_dialogue.update(|so_far| Some(is_same && so_far != Some(false)));
    }

    /// Forgets a descriptor whose number may come to mean another file.
    pub(super) fn forget(&self, fd: Descriptor) {
        self.partner.update(|partner| partner.filter(|&partner| partner != fd));
    }

    pub(super) fn has_written(&self) -> bool {
        self.is_dialogue.get().is_some()
    }

    /// Begins a wait.
    pub(super) fn take_said(&self) -> Said {
        let has_rung = has_rung();
        let said = Said { has_rung: has_rung.load(Relaxed), is_dialogue: self.is_dialogue.take() };
        has_rung.store(false, Relaxed);
        self.waits_since_trial.update(|count| count.saturating_add(1));
        said
    }

    /// What spinning has saved, now that a descriptor is ready.
    pub(super) fn saving_by_descriptor(&self, said: Said) -> Saving {
        match said.is_dialogue {
            Some(true) if self.does_partner_wait() => Saving::OwnSleep,
            Some(false) => Saving::SharedSleep,
            _ => Saving::Nothing,
        }
    }

    fn does_partner_wait(&self) -> bool {
        if let Some(partner) = self.partner.get()
            && self.waits_since_trial.get() >= TRIAL
        {
            self.waits_since_trial.set(0);
            let before = partner.unread();
            patience::pause(HOLD);
            self.is_one_sided.set(partner.unread() != before);
        }
        !self.is_one_sided.get()
    }
}

/// What a loop said before one wait.
#[derive(Clone, Copy)]
pub(super) struct Said {
    has_rung: bool,
    is_dialogue: Option<bool>,
}

impl Said {
    /// What spinning has saved, now that a bell has rung.
    pub fn saving_by_bell(self) -> Saving {
        if self.has_rung { Saving::BothSides } else { Saving::SharedSleep }
    }
}
