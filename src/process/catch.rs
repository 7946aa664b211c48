//! The process-wide half of signals: the handler, and who wants which signal.
//!
//! The handler only counts the signal and rings each loop that wants it. Nothing is queued, so a
//! flood of one signal cannot crowd out another. A short log keeps the order of the latest ones.

use crate::base::memory;
use crate::base::{AtomicRef, Error, Ref, Result};
use crate::event_loop::Loop;
use crate::event_loop::mail::Note;
use crate::sys::signal::{self, Action, LIMIT};
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64, Ordering::SeqCst};
use std::{iter, thread};

/// A signal's number, known to be in range.
#[derive(Clone, Copy, PartialEq)]
pub struct Number(u8);

impl Number {
    pub fn new(number: c_int) -> Result<Self> {
        let number =
            u8::try_from(number).ok().filter(|&number| (1..LIMIT).contains(&number.into()));
        number.map(Self).ok_or(Error::EINVAL)
    }

    pub fn index(self) -> usize {
        usize::from(self.0) % LIMIT
    }

    fn bit(self) -> u64 {
        1 << (self.0 - 1)
    }

    /// How often it has been caught.
    pub fn count(self) -> u64 {
        CAUGHT[self.index()].load(SeqCst)
    }
}

const LOG_LENGTH: u64 = 256;

static CAUGHT: [AtomicU64; LIMIT] = [const { AtomicU64::new(0) }; LIMIT];
static LOG: [AtomicU8; LOG_LENGTH as usize] = [const { AtomicU8::new(0) }; LOG_LENGTH as usize];
static LOGGED: AtomicU64 = AtomicU64::new(0);

/// How many signals have been caught in all.
pub fn log_position() -> u64 {
    LOGGED.load(SeqCst)
}

/// The signals between two positions, as far as the log still has them. It is only a guide to their
/// order: the counts say how many there were.
pub fn logged(from: u64, to: u64) -> impl Iterator<Item = Number> {
    let entry =
        |position| Number::new(LOG[(position % LOG_LENGTH) as usize].load(SeqCst).into()).ok();
    (from.max(to.saturating_sub(LOG_LENGTH))..to).filter_map(entry)
}

extern "C" fn handler(number: c_int) {
    let Ok(number) = Number::new(number) else { return };
    LOG[(LOGGED.fetch_add(1, SeqCst) % LOG_LENGTH) as usize].store(number.0, SeqCst);
    CAUGHT[number.index()].fetch_add(1, SeqCst);
    for listener in listeners().filter(|listener| listener.wanted.load(SeqCst) & number.bit() != 0)
    {
        listener.ringers.fetch_add(1, SeqCst);
        if let (Some(bell), Some(event_loop)) = (listener.bell.get(), listener.event_loop.get()) {
            event_loop.ring(bell);
        }
        listener.ringers.fetch_sub(1, SeqCst);
    }
}

/// One loop's entry in a list that the handler walks without a lock. Entries are reused, never freed.
#[derive(Default)]
pub struct Listener {
    wanted: AtomicU64,
    event_loop: AtomicRef<Loop>,
    bell: AtomicRef<Note>,
    /// The handlers that are using the two above.
    ringers: AtomicU32,
    next: AtomicRef<Listener>,
}

static LISTENERS: AtomicRef<Listener> = AtomicRef::none();

fn listeners() -> impl Iterator<Item = Ref<Listener>> {
    iter::successors(LISTENERS.get(), |listener| listener.next.get())
}

impl Listener {
    /// An entry for this loop, which wants nothing yet.
    pub fn join(event_loop: Ref<Loop>) -> Result<Ref<Self>> {
        exclusively(|| {
            let listener = match listeners().find(|listener| listener.event_loop.get().is_none()) {
                Some(unused) => unused,
                None => {
                    let new = Ref::from(memory::leak(Self::default())?);
                    new.next.set(LISTENERS.get());
                    LISTENERS.set(Some(new));
                    new
                }
            };
            listener.event_loop.set(Some(event_loop));
            Ok(listener)
        })
    }

    /// Has `bell` rung, or no longer, for this signal.
    pub fn set_wanted(&self, number: Number, bell: Ref<Note>, is_wanted: bool) {
        self.bell.set(Some(bell));
        let wanted = self.wanted.load(SeqCst) & !number.bit();
        self.wanted.store(if is_wanted { wanted | number.bit() } else { wanted }, SeqCst);
    }

    /// Gives the entry up. No handler touches the loop afterwards.
    pub fn leave(&self) {
        self.wanted.store(0, SeqCst);
        self.bell.set(None);
        while self.ringers.load(SeqCst) > 0 {
            thread::yield_now();
        }
        self.event_loop.set(None);
    }
}

/// For each signal, how many handles in the process want it again and again, and how many once.
static HANDLES: [[AtomicU32; 2]; LIMIT] = [const { [AtomicU32::new(0), AtomicU32::new(0)] }; LIMIT];
/// A flag and not a mutex, so that a forked child can clear it.
static IS_LOCKED: AtomicBool = AtomicBool::new(false);

fn exclusively<T>(body: impl FnOnce() -> T) -> T {
    while IS_LOCKED.swap(true, SeqCst) {
        thread::yield_now();
    }
    let result = body();
    IS_LOCKED.store(false, SeqCst);
    result
}

/// In a forked child, lets go of what the parent's other threads held.
pub fn after_fork() {
    IS_LOCKED.store(false, SeqCst);
    listeners().for_each(|listener| listener.ringers.store(0, SeqCst));
}

/// Whether the handler is still ours: the program may set another action at any time.
pub fn is_caught(number: c_int) -> bool {
    signal::is_handled_by(number, handler)
}

/// Counts one more handle, and catches the signal.
pub fn add_handle(number: Number, is_one_shot: bool) -> Result {
    let counts = &HANDLES[number.index()];
    exclusively(|| {
        if counts[0].load(SeqCst) == 0 {
            let action =
                if is_one_shot { Action::HandleOnce(handler) } else { Action::Handle(handler) };
            signal::set_action(number.0.into(), action)?;
        }
        counts[usize::from(is_one_shot)].fetch_add(1, SeqCst);
        Ok(())
    })
}

/// Undoes [`add_handle`]. With no handle left, the signal gets its default action.
pub fn remove_handle(number: Number, is_one_shot: bool) {
    let counts = &HANDLES[number.index()];
    exclusively(|| {
        counts[usize::from(is_one_shot)].fetch_sub(1, SeqCst);
        let action = match counts.each_ref().map(|count| count.load(SeqCst)) {
            [0, 0] => Action::Default,
            [0, _] if !is_one_shot => Action::HandleOnce(handler),
            _ => return,
        };
        // It cannot fail for a signal that could be caught.
        let _ = signal::set_action(number.0.into(), action);
    });
}
