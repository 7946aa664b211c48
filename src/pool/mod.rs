//! The thread pool, which all loops share.
//!
//! One worker at a time waits actively for the next request, so a steady stream of them needs no
//! system call in either direction.

pub mod exit;
mod idle;
pub mod job;
mod pace;
mod queue;
mod relief;
mod size;
pub mod stats;
mod ticket;
pub mod work;
mod worker;

use crate::base::memory::{self, System, Vector};
use crate::base::{AtomicRef, Ref, Result, headroom};
use crate::event_loop::patience::Patience;
use crate::sys::{clock, thread::Thread};
use crossbeam_utils::CachePadded;
use idle::{Cover, Idle};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// What a request does, which decides who may run it and whether exit waits for it.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// The user's own function.
    Work,
    /// Changes a file.
    Change,
    /// An open that may create or truncate a file, and may also block for ever.
    Create,
    /// Any other file request.
    Inspect,
    /// Looks up a name.
    Lookup,
    /// Fetches random bytes.
    Random,
}

impl Kind {
    const ALL: [Self; 6] =
        [Self::Work, Self::Change, Self::Create, Self::Inspect, Self::Lookup, Self::Random];
}

struct Pool {
    size: size::Size,
    /// The process that the threads are in.
    process: u32,
    /// A request that is older is the parent's, from before a fork.
    birth_time: u64,
    queue: queue::Queue,
    idle: CachePadded<Idle>,
    patience: CachePadded<Patience>,
    counters: stats::Counters,
    relief: relief::Relief,
    tickets: Mutex<job::TicketStore>,
    threads: Mutex<Vector<Thread, System>>,
    thread_count: AtomicU32,
    pace: CachePadded<pace::Pace>,
    /// When the exit began; until then, the end of time.
    exit_time: AtomicU64,
    /// Set at exit, once requests that change nothing are no longer worth starting.
    is_hurried: AtomicBool,
    next_made: AtomicRef<Pool>,
}

static POOL: AtomicRef<Pool> = AtomicRef::none();
/// A pool is never freed. This list keeps those out of use from looking lost to a leak checker.
static FIRST_MADE: AtomicRef<Pool> = AtomicRef::none();

/// A panic aborts, so no lock is ever poisoned.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// In a forked child, leaves the parent's pool behind: its threads are gone, and may hold its locks.
pub fn forget() {
    POOL.set(None);
}

impl Pool {
    /// The pool, with at least one thread.
    #[inline]
    fn started() -> Result<Ref<Self>> {
        match POOL.get() {
            Some(pool) if pool.thread_count.load(Relaxed) > 0 => Ok(pool),
            _ => Self::start(),
        }
    }

    #[cold]
    fn start() -> Result<Ref<Self>> {
        let pool = match POOL.get() {
            Some(pool) => pool,
            None => POOL.get_or_set(Self::new()?.keep()?),
        };
        let result = pool.add_workers(pool.size.threads);
        if pool.thread_count.load(Relaxed) > 0 { Ok(pool) } else { result.map(|()| pool) }
    }

    fn keep(self) -> Result<Ref<Self>> {
        let pool = Ref::from(memory::leak(self)?);
        let mut last = FIRST_MADE.get_or_set(pool);
        while last != pool {
            last = last.next_made.get_or_set(pool);
        }
        Ok(pool)
    }

    fn new() -> Result<Self> {
        headroom()?;
        let size = size::Size::from_environment().complain_if_unclean();
        Ok(Self {
            process: std::process::id(),
            birth_time: clock::monotonic(),
            queue: Default::default(),
            idle: Default::default(),
            patience: Default::default(),
            counters: Default::default(),
            relief: Default::default(),
            tickets: Default::default(),
            threads: Default::default(),
            thread_count: AtomicU32::new(0),
            pace: pace::Pace::new(size.threads).into(),
            exit_time: AtomicU64::new(u64::MAX),
            is_hurried: AtomicBool::new(false),
            next_made: AtomicRef::none(),
            size,
        })
    }
}

impl Ref<Pool> {
    /// Sees to it that someone will come for what is queued.
    #[inline]
    fn notify(self, cover: Cover) {
        if !self.idle.notify(cover, || self.queue.has_work()) {
            self.all_are_busy();
        }
    }

    fn all_are_busy(self) {
        if self.thread_count.load(Relaxed) < self.size.threads {
            // Threads were refused before. The work goes on with fewer if they still are.
            let _ = self.add_workers(self.size.threads);
        }
        self.summon_relief();
    }
}
