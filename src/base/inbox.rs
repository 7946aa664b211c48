//! A list that any thread, or a signal handler, adds to and one thread empties.
//!
//! One word holds both the list and whether the receiver sleeps. Posting to a receiver that is
//! awake is therefore a single exchange, after which the sender never touches the inbox again.

use super::sync::{AtomicPtr, AtomicU32, Ordering::*};
use super::{Holds, Ref};
use std::{cell::Cell, iter, ptr, ptr::NonNull};

/// An object's place in an [`Inbox`], and then in a [`Queue`].
#[derive(Default)]
pub struct Chain(AtomicPtr<Chain>);

/// The low bits of the list's word: the receiver must be woken, but perhaps only for urgent items.
const ASLEEP: usize = 1;
const DOZING: usize = 2;
const STATE: usize = ASLEEP | DOZING;

fn without_state(word: *mut Chain) -> *mut Chain {
    word.map_addr(|address| address & !STATE)
}

/// # Safety
/// `chain` is null or came from a live `T`.
unsafe fn item<T: Holds<Chain>>(chain: *mut Chain) -> Option<Ref<T>> {
    // SAFETY: as the caller says.
    NonNull::new(chain).map(|chain| unsafe { Ref::new(chain).owner() })
}

/// The side that senders share.
pub struct Inbox<T> {
    newest: AtomicPtr<Chain>,
    wakes_made: AtomicU32,
    /// How many more items a receiver that dozes would like. A lost update only delays it.
    wanted: AtomicU32,
    items: std::marker::PhantomData<fn(T)>,
}

impl<T> Default for Inbox<T> {
    fn default() -> Self {
        let (newest, wakes_made, wanted, items) = Default::default();
        Self { newest, wakes_made, wanted, items }
    }
}

impl<T: Holds<Chain>> Inbox<T> {
    /// Adds an object that is in no inbox or queue, and calls `wake` if the receiver sleeps.
    /// One that only dozes is left alone, unless the object `is_urgent` or completes its batch.
    pub fn post(&self, item: Ref<T>, is_urgent: bool, wake: impl FnOnce()) {
        let chain = item.part::<Chain>();
        // Guessing "empty" saves fetching the contended line twice.
        let mut word = ptr::null_mut::<Chain>();
        let must_wake = loop {
            let state = word.addr() & STATE;
            let can_wait = state & DOZING != 0 && !is_urgent && self.count_down();
            let kept = if can_wait { state } else { 0 };
            chain.0.store(without_state(word), Relaxed);
            let new = chain.as_ptr().map_addr(|address| address | kept);
            match self.newest.compare_exchange(word, new, AcqRel, Relaxed) {
                Ok(_) => break state != kept,
                Err(actual) => word = actual,
            }
        };
        if must_wake {
            wake();
            self.wakes_made.fetch_add(1, Release);
        }
    }

    fn count_down(&self) -> bool {
        let wanted = self.wanted.load(Relaxed).saturating_sub(1);
        self.wanted.store(wanted, Relaxed);
        wanted > 0
    }

    /// Whether anything waits to be taken.
    pub fn has_items(&self) -> bool {
        self.newest.load(Relaxed).addr() > STATE
    }
}

/// The side that only the receiving thread uses.
#[derive(Default)]
pub struct Receiver {
    asleep: Cell<bool>,
    wakes_owed: Cell<u32>,
}

impl Receiver {
    /// Asks the next sender for a wake-up. Refused if something has been posted already.
    pub fn fall_asleep<T>(&self, inbox: &Inbox<T>) -> bool {
        self.enter(inbox, ASLEEP)
    }

    /// The same for the next urgent item, or for `batch` others. With a batch of more than one, the
    /// receiver must look for itself in good time.
    pub fn doze<T>(&self, inbox: &Inbox<T>, batch: u32) -> bool {
        inbox.wanted.store(batch, Relaxed);
        self.enter(inbox, if batch > 1 { ASLEEP | DOZING } else { ASLEEP })
    }

    fn enter<T>(&self, inbox: &Inbox<T>, state: usize) -> bool {
        self.wake_up(inbox);
        let state = ptr::without_provenance_mut(state);
        let empty = inbox.newest.compare_exchange(ptr::null_mut(), state, Release, Relaxed);
        self.asleep.set(empty.is_ok());
        empty.is_ok()
    }

    /// Tells senders that no wake-up is needed.
    pub fn wake_up<T>(&self, inbox: &Inbox<T>) {
        let clear = |word: *mut Chain| (word.addr() & STATE != 0).then(|| without_state(word));
        if self.asleep.replace(false) && inbox.newest.fetch_update(Relaxed, Relaxed, clear).is_err()
        {
            self.wakes_owed.update(|owed| owed.wrapping_add(1));
        }
    }

    /// How many wake-ups senders have taken on so far.
    pub fn wakes_owed(&self) -> u32 {
        self.wakes_owed.get()
    }

    /// Whether every sender that took on a wake-up is done with the inbox, which may then be freed.
    pub fn is_settled<T>(&self, inbox: &Inbox<T>) -> bool {
        // A sender that was forgiven may finish after all.
        inbox.wakes_made.load(Acquire).wrapping_sub(self.wakes_owed.get()).cast_signed() >= 0
    }

    /// Stops waiting for senders that a fork left behind.
    pub fn forgive<T>(&self, inbox: &Inbox<T>) {
        self.wake_up(inbox);
        inbox.wakes_made.store(self.wakes_owed.get(), Relaxed);
    }

    /// Takes everything that has been posted, oldest first.
    pub fn take<T: Holds<Chain>>(&self, inbox: &Inbox<T>) -> impl Iterator<Item = Ref<T>> + use<T> {
        self.wake_up(inbox);
        let mut newest = inbox.newest.swap(ptr::null_mut(), Acquire);
        let mut oldest = ptr::null_mut();
        // SAFETY: `post` made the chain, from objects that live until they are received.
        while let Some(chain) = unsafe { newest.as_ref() } {
            let older = chain.0.load(Relaxed);
            chain.0.store(oldest, Relaxed);
            (oldest, newest) = (newest, older);
        }
        iter::from_fn(move || {
            // SAFETY: the same chain, reversed.
            let next = unsafe { item::<T>(oldest) }?;
            oldest = next.part::<Chain>().0.load(Relaxed);
            Some(next)
        })
    }
}

/// Objects that have been taken from an inbox and wait their turn, first in, first out.
pub struct Queue<T> {
    front: Cell<Option<Ref<T>>>,
    back: Cell<Option<Ref<T>>>,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { front: None.into(), back: None.into() }
    }
}

impl<T: Holds<Chain>> Queue<T> {
    /// The object that was added last, if it is still here.
    pub fn back(&self) -> Option<Ref<T>> {
        self.back.get()
    }

    /// Adds an object that is in no inbox or queue.
    pub fn push(&self, item: Ref<T>) {
        let chain = item.part::<Chain>();
        chain.0.store(ptr::null_mut(), Relaxed);
        match self.back.replace(Some(item)) {
            Some(back) => back.part::<Chain>().0.store(chain.as_ptr(), Relaxed),
            None => self.front.set(Some(item)),
        }
    }

    /// Removes the oldest object.
    pub fn pop(&self) -> Option<Ref<T>> {
        let front = self.front.get()?;
        // SAFETY: `push` made the chain.
        self.front.set(unsafe { item(front.part::<Chain>().0.load(Relaxed)) });
        if self.front.get().is_none() {
            self.back.set(None);
        }
        Some(front)
    }
}
