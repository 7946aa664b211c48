//! What the threads have done since the last write, in order. This is all that a hook pays for.

use super::names::{Name, Names};
use super::span::{Category, Track};
use super::stopwatch::Stopwatch;
use crate::base::Result;
use crate::base::memory::{System, Vector};
use crate::sys::thread::Thread;
use std::mem;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Whoever brings the log to this length writes it out, however long that takes.
const MOST_ENTRIES: usize = 64_000;

/// A quiet process writes each piece of news at once, in case it is killed. A write is earned in so
/// many nanoseconds, and up to `SAVINGS` nanoseconds' worth can be saved up.
const WRITE_PRICE: u64 = 2_000_000;
const SAVINGS: u64 = 256 * WRITE_PRICE;

/// It goes on counting in a forked child, which so knows the tracks of its parent's file.
static NEXT_TRACK: AtomicU32 = AtomicU32::new(1);

/// What a thread goes on to do. A `frame` is an address on its stack, and a `ticket` is the time of
/// the entry that began a span.
#[derive(Clone, Copy)]
pub enum Step {
    /// A phase or a request names its track. Any other span has 0, and goes where its thread is.
    Begin {
        category: Category,
        name: Name,
        detail: u64,
        track: u32,
        frame: usize,
    },
    /// It returns from running a loop.
    Leave {
        track: u32,
        frame: usize,
    },
    End {
        ticket: u64,
    },
    /// It has been writing the file, which is not the doing of a span that had just begun.
    Resume {
        ticket: u64,
    },
}

#[derive(Clone, Copy)]
pub struct Entry {
    /// In nanoseconds. No two entries have the same.
    pub time: u64,
    pub thread: Thread,
    pub step: Step,
}

pub type Entries = Vector<Entry, System>;

pub struct Log {
    entries: Entries,
    /// Whether an entry was lost.
    health: Result,
    pub names: Names,
    first_track: u32,
    stopwatch: Stopwatch,
    last_time: u64,
    /// When the writes so far will have been earned.
    paid_at: u64,
    /// Whether a thread of our own keeps the file current.
    pub has_writer: bool,
}

impl Log {
    pub fn new() -> Self {
        Self {
            entries: Entries::default(),
            health: Ok(()),
            names: Names::default(),
            first_track: NEXT_TRACK.load(Relaxed),
            stopwatch: Stopwatch::default(),
            last_time: 0,
            paid_at: 0,
            has_writer: false,
        }
    }

    /// Tracks are numbered in the order that they first appear.
    pub fn number(&self, track: &Track) -> u32 {
        if track.number.get() < self.first_track {
            track.number.set(NEXT_TRACK.fetch_add(1, Relaxed));
        }
        track.number.get()
    }

    /// Reads the clock. Without this, an entry comes just after the last.
    #[inline]
    pub fn tick(&mut self) -> u64 {
        self.last_time = self.stopwatch.read().max(self.last_time);
        self.last_time
    }

    /// Adds an entry, and gives its time.
    #[inline(always)]
    pub fn push(&mut self, step: Step) -> u64 {
        self.last_time += 1;
        let entry = Entry { time: self.last_time, thread: Thread::current(), step };
        if let error @ Err(_) = self.entries.extend(&[entry]) {
            self.health = error;
        }
        self.last_time
    }

    /// Whether the thread that has just added `step` must write, which is then paid for.
    #[inline(always)]
    pub fn is_due(&mut self, step: Step) -> bool {
        let is_news = !matches!(step, Step::Begin { category: Category::Phase, .. });
        if !self.has_writer && (is_news || self.paid_at == 0) && self.can_afford() {
            self.paid_at = self.paid_at.max(self.last_time) + WRITE_PRICE;
            return true;
        }
        self.entries.len() >= MOST_ENTRIES || self.health.is_err()
    }

    pub fn can_afford(&self) -> bool {
        self.paid_at <= self.last_time + SAVINGS
    }

    /// Puts the entries in `spare`, whose memory takes the next ones. Gives the time, unless one was
    /// lost.
    pub fn take(&mut self, spare: &mut Entries) -> Result<u64> {
        spare.remove(..);
        mem::swap(&mut self.entries, spare);
        self.health.map(|()| self.tick())
    }

    /// Whether nothing has been added since the last [`Self::take`].
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }
}
