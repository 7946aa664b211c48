//! What other threads and signal handlers tell the loop.
//!
//! They post a [`Note`] to its inbox, and make a system call only if it sleeps. Outside `uv_run` it
//! counts as asleep, so that a host that polls the backend descriptor hears of every note.

use super::barrier::Kernel;
use super::rounds::Rounds;
use super::wake::Async;
use super::{Core, Loop, talk};
use crate::base::inbox::{Chain, Inbox, Queue, Receiver};
use crate::base::latch::Latch;
use crate::base::{Dispatch, Lent, Receives, Ref, Result};
use crate::sys::{cache::prefetch, clock, keeping_errno};
use std::cell::{Cell, RefCell};
use std::{process, thread};

/// Nanoseconds to wait for a sender in a child that has not called `uv_loop_fork`. It may be one of
/// the child's threads, or one of the parent's that will never finish here.
const FORKED_WAIT: u64 = 1_000_000_000;

/// How many bells ahead of its answer each is fetched from memory.
const AHEAD: usize = 8;

/// Where a note comes in the poll phase.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(u32);

impl Rank {
    /// Finished requests come first, in the order that they finished. Any other note is a bell,
    /// which may be rung many times and answers once.
    pub const COMPLETION: Self = Self(0);
    /// Signals come after every descriptor, so that a child's output comes before its exit.
    pub const SIGNAL: Self = Self(u32::MAX);

    /// Async handles come between, in the order that they were made.
    pub(super) fn of_handle(serial: u32) -> Self {
        Self(serial)
    }
}

/// The message that a note's owner gets, on the loop's thread.
pub struct Delivered;

/// The part of an object that is posted.
pub struct Note {
    pub chain: Chain,
    owner: Dispatch<Note, Delivered>,
    pub(super) latch: Latch,
    rank: Rank,
}

impl Note {
    /// A note to be placed in an `Owner`.
    pub fn new<Owner: Receives<Self, Delivered>>(rank: Rank) -> Self {
        Self {
            chain: Chain::default(),
            owner: Dispatch::to::<Owner>(),
            latch: Latch::default(),
            rank,
        }
    }

    /// Lets a bell be rung again that a thread left behind by a fork may have been ringing.
    pub fn reset(&self) {
        self.latch.lower(&Kernel);
    }
}

/// Keeps what senders write off the cache lines that the loop works in.
#[derive(Default)]
#[repr(C)]
struct Apart<T>([u64; 15], T, [u64; 15]);

#[derive(Default)]
pub(super) struct Mail {
    inbox: Apart<Inbox<Note>>,
    receiver: Receiver,
    /// The process whose threads owe the wake-ups.
    process: Cell<u32>,
    /// The count of wake-ups as of which the poller was known to hold none.
    wakes_cleared: Cell<Option<u32>>,
    completions: Queue<Note>,
    rung: RefCell<Rounds<(Rank, Ref<Note>)>>,
    bells: Cell<usize>,
    has_withdrawn: Cell<bool>,
    /// In mid round, the last rank answered: a later bell that rings now is still in time.
    answered: Cell<Option<Rank>>,
    /// Whether anything has been collected since the round began.
    stirred: Cell<bool>,
    /// The signals' bell while it is being answered, since one answer runs many callbacks.
    interrupted: Cell<Option<Ref<Note>>>,
}

impl Mail {
    fn inbox(&self) -> &Inbox<Note> {
        &self.inbox.1
    }

    /// Empties the inbox. Bells that `is_in_time` accepts join the current round.
    fn collect(&self, is_in_time: impl Fn(Rank) -> bool) {
        for note in self.receiver.take(self.inbox()) {
            self.stirred.set(true);
            if note.rank == Rank::COMPLETION {
                self.completions.push(note);
            } else {
                note.latch.receive();
                self.rung.borrow_mut().add((note.rank, note), is_in_time(note.rank));
            }
        }
    }

    fn collect_in_mid_round(&self) {
        if self.inbox().has_items() {
            let answered = self.answered.get();
            self.collect(|rank| rank != Rank::SIGNAL && answered.is_some_and(|last| rank > last));
        }
    }

    /// Answers the next bell of this round, if its rank is below `Rank::SIGNAL` or `signals` is set.
    fn answer_bell(&self, signals: bool) -> bool {
        let mut rung = self.rung.borrow_mut();
        let Some((rank, note)) = rung.pop_if(|&(rank, _)| signals || rank != Rank::SIGNAL) else {
            return false;
        };
        if let Some((_, later)) = rung.upcoming(AHEAD) {
            prefetch(later.as_ptr().addr());
        }
        drop(rung);
        if !note.latch.is_shut() {
            self.answered.set(Some(rank));
            note.latch.lower(&Kernel);
            self.interrupted.set((rank == Rank::SIGNAL).then_some(note));
            note.owner.send(note, Delivered);
            self.interrupted.take();
        }
        true
    }
}

/// Where notes for a loop go. A worker that found it through the loop would keep taking away the
/// cache line in which the loop counts its requests.
pub struct Postbox(Lent<Core>);

impl Postbox {
    /// Hands over a note that is in no inbox. Any thread may call it. Once the note is delivered
    /// the loop may be closed, and that waits for this call. One that is not urgent may wait a
    /// moment for others.
    #[inline]
    pub fn post(&self, note: Ref<Note>, is_urgent: bool) {
        let Lent(core) = self.0;
        core.mail.inbox().post(note, is_urgent, || keeping_errno(|| core.poller.wake()));
    }
}

impl Loop {
    /// Where its notes go.
    #[inline]
    pub fn postbox(&self) -> Postbox {
        Postbox(Lent(self.internal_fields))
    }

    /// Posts a bell, unless it is waiting already. Any thread or signal handler may call it.
    #[inline]
    pub fn ring(&self, bell: Ref<Note>) {
        // Apart, so that a ring that posts nothing has no registers to save.
        #[inline(never)]
        fn post(event_loop: &Loop, bell: Ref<Note>) {
            event_loop.postbox().post(bell, true);
            talk::note_ring();
        }
        if bell.latch.raise(&Kernel) {
            post(self, bell);
        }
    }

    /// Makes room for one more bell.
    pub fn add_bell(&self) -> Result {
        let mail = &self.core().mail;
        mail.rung.borrow_mut().reserve(mail.bells.get() + 1)?;
        mail.bells.update(|count| count + 1);
        Ok(())
    }

    /// Silences a bell for good. Its memory may be freed once a close phase has begun.
    pub fn withdraw_bell(&self, bell: Ref<Note>) {
        let mail = &self.core().mail;
        while !bell.latch.try_shut() {
            if !mail.inbox().has_items() {
                // A sender is between raising the latch and posting.
                thread::yield_now();
            }
            mail.collect_in_mid_round();
        }
        mail.bells.update(|count| count - 1);
        mail.has_withdrawn.set(true);
    }

    pub(super) fn drop_withdrawn_bells(&self) {
        let mail = &self.core().mail;
        if mail.has_withdrawn.take() {
            mail.rung.borrow_mut().retain(|(_, bell)| !bell.latch.is_shut());
        }
    }

    /// Whether the poll phase has notes to deliver.
    #[inline]
    pub(super) fn has_mail(&self) -> bool {
        let mail = &self.core().mail;
        mail.stirred.get()
            || mail.completions.back().is_some()
            || !mail.rung.borrow().is_empty()
            || self.has_new_mail()
    }

    #[inline]
    pub(super) fn has_new_mail(&self) -> bool {
        self.core().mail.inbox().has_items()
    }

    /// Whether another thread could have anything to post.
    pub(super) fn has_bells(&self) -> bool {
        self.core().mail.bells.get() > 0
    }

    /// Runs `sleep` with senders told to end it, for an urgent note or for `batch` others; not at
    /// all if a note has come.
    pub(super) fn asleep<T>(&self, batch: u32, sleep: impl FnOnce() -> T) -> Option<T> {
        let mail = &self.core().mail;
        let result = mail.receiver.doze(mail.inbox(), batch).then(sleep);
        self.enter_mail();
        result
    }

    /// Whether the poller could have a descriptor or a wake-up to report. If so, it must be asked.
    #[inline]
    pub(super) fn may_poller_have_news(&self) -> bool {
        let mail = &self.core().mail;
        let owed = Some(mail.receiver.wakes_owed());
        if !self.core().descriptors.is_empty() {
            return true;
        }
        mail.wakes_cleared.get() != owed && {
            mail.wakes_cleared.set(owed.filter(|_| mail.receiver.is_settled(mail.inbox())));
            true
        }
    }

    pub(super) fn enter_mail(&self) {
        let mail = &self.core().mail;
        mail.receiver.wake_up(mail.inbox());
    }

    pub(super) fn resume_signals(&self) {
        if let Some(bell) = self.core().mail.interrupted.take() {
            self.ring(bell);
        }
    }

    pub(super) fn leave_mail(&self) {
        let mail = &self.core().mail;
        if mail.process.get() == 0 {
            mail.process.set(process::id());
        }
        if !mail.receiver.fall_asleep(mail.inbox()) || self.has_mail() {
            self.core().poller.wake();
            mail.wakes_cleared.take();
        }
    }

    /// Waits until no sender is still at the poller, and keeps new ones from going there.
    pub(super) fn wait_for_senders(&self) {
        let mail = &self.core().mail;
        self.enter_mail();
        let mut deadline = None;
        while !mail.receiver.is_settled(mail.inbox()) {
            if mail.process.get() != process::id() {
                let now = clock::monotonic();
                if now >= *deadline.get_or_insert(now + FORKED_WAIT) {
                    return;
                }
            }
            thread::yield_now();
        }
    }

    /// In a forked child, drops the rings that were meant for the parent.
    pub(super) fn reset_mail(&self) {
        let mail = &self.core().mail;
        mail.collect(|_| false);
        if mail.process.replace(process::id()) != process::id() {
            mail.receiver.forgive(mail.inbox());
        }
        mail.stirred.set(false);
        let mut rung = mail.rung.borrow_mut();
        rung.begin();
        while let Some((_, bell)) = rung.pop_if(|_| true) {
            if !bell.latch.is_shut() {
                bell.latch.lower(&Kernel);
            }
        }
        // These may also have been raised by a thread that the child does not have.
        for handle in self.handle_queue.iter().filter(|handle| !handle.is_closing()) {
            if let Some(wake) = handle.downcast::<Async>() {
                wake.note.reset();
            }
        }
    }

    /// The bell that has waited longest for its answer.
    pub(super) fn first_bell(&self) -> Option<Ref<Note>> {
        let mail = &self.core().mail;
        mail.collect_in_mid_round();
        mail.rung.borrow().upcoming(0).map(|(_, bell)| bell)
    }

    /// Begins a round of deliveries with all that has been posted so far.
    pub(super) fn begin_mail(&self) {
        let mail = &self.core().mail;
        if self.has_new_mail() {
            mail.collect(|_| false);
        }
        mail.rung.borrow_mut().begin();
        mail.stirred.set(false);
        mail.answered.set(Some(Rank::COMPLETION));
    }

    /// Delivers the round's finished requests, and says how many there were.
    pub(super) fn deliver_completions(&self) -> u64 {
        let completions = &self.core().mail.completions;
        let (mut last, mut count) = (completions.back(), 0);
        while last.is_some()
            && let Some(note) = completions.pop()
        {
            last = last.filter(|&last| last != note);
            count += 1;
            note.owner.send(note, Delivered);
        }
        count
    }

    /// Answers the round's async handles.
    pub(super) fn deliver_bells(&self) {
        let mail = &self.core().mail;
        while self.has_bells() {
            mail.collect_in_mid_round();
            if !mail.answer_bell(false) {
                break;
            }
        }
        mail.answered.take();
    }

    /// Ends the round.
    pub(super) fn deliver_signals(&self) {
        while self.core().mail.answer_bell(true) {}
        self.core().mail.answered.take();
    }
}
