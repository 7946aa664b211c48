//! Winding the pool down when the process exits.
//!
//! User work and changes to files are finished, however long they take. Any other request gets a
//! moment, since an open, a read or a lookup can block for ever.

use super::queue::Task;
use super::{Kind, POOL, Pool, lock};
use crate::base::Ref;
use crate::sys::clock;
use crate::sys::thread::{self, Thread};
use std::sync::atomic::Ordering::Relaxed;

/// Milliseconds with no request ending, after which the rest count as blocked.
const GRACE: u32 = 20;
/// Milliseconds that requests which change nothing get in all.
const DEADLINE: u32 = 200;

impl Kind {
    /// Those whose effects outlast the process, and so are always started.
    pub(super) const LASTING: [Self; 3] = [Self::Work, Self::Change, Self::Create];
}

/// Finishes what must be finished, and ends the threads if none is blocked.
pub fn shut_down() {
    // A child made without `fork` runs no fork handler, and has none of the threads.
    let Some(pool) = POOL.get().filter(|pool| pool.process == std::process::id()) else { return };
    pool.exit_time.fetch_min(clock::monotonic(), Relaxed);
    if pool.drain() {
        pool.idle.close();
        // A worker may need the lock before it ends.
        while let Some(thread) = { lock(&pool.threads).pop() } {
            // It fails only for a worker that user work has detached.
            let _ = thread.join();
        }
        super::forget();
    }
}

impl Ref<Pool> {
    /// Whether a request is still to be run. One that was queued after the exit began is not, or a
    /// loop on another thread could put the end off for ever.
    #[inline]
    pub(super) fn is_wanted(self, task: &Task) -> bool {
        task.queued_at <= self.exit_time.load(Relaxed)
            && (!self.is_hurried.load(Relaxed) || Kind::LASTING.contains(&task.kind))
    }

    /// Says whether every request has ended.
    fn drain(self) -> bool {
        let counters = &self.counters;
        // User work that called `exit` or `pthread_exit` never ends.
        let mut lost = u64::from(lock(&self.threads).contains(&Thread::current()));
        let (mut waited, mut stalled) = (0, 0);
        while counters.unfinished(&Kind::ALL) > lost {
            let finished = counters.finished(&Kind::ALL);
            thread::sleep(1);
            waited += 1;
            stalled = if counters.finished(&Kind::ALL) == finished { stalled + 1 } else { 0 };
            if stalled >= GRACE || waited >= DEADLINE {
                self.is_hurried.store(true, Relaxed);
            }
            if stalled < GRACE {
                continue;
            }
            stalled = 0;
            lost += self.bury_workers();
            let is_blocked = counters.running(&[Kind::Work, Kind::Change]) <= lost;
            if is_blocked && (counters.queued(&Kind::LASTING) == 0 || !self.add_one_worker()) {
                return false;
            }
        }
        lost == 0
    }

    /// Forgets the workers that have ended, and counts them.
    fn bury_workers(self) -> u64 {
        let mut threads = lock(&self.threads);
        let before = threads.len();
        for index in (0..before).rev() {
            if threads[index].try_join().is_ok() {
                threads.remove(index..=index);
            }
        }
        (before - threads.len()) as u64
    }

    fn add_one_worker(self) -> bool {
        let total = lock(&self.threads).len() as u32 + 1;
        self.add_workers(total).is_ok()
    }
}
