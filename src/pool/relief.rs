//! Extra threads for file and name requests that are stuck behind blocked or long ones.
//!
//! While all workers are busy, one thread watches whether such requests move. If they do not, it
//! runs them itself, and another takes over the watch.

use super::queue::Taker;
use super::worker::STACK_SIZE;
use super::{Kind, POOL, Pool};
use crate::base::Ref;
use crate::sys::thread::{self, Thread};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

const MOST_THREADS: u32 = 16;
/// Milliseconds that a request waits before it gets relief.
const PATIENCE: u32 = 20;
/// If so many start in that time, the queue is long but healthy, and more threads would not help.
const HEALTHY: u64 = 64;

const RELIEVED: [Kind; 5] = [Kind::Change, Kind::Create, Kind::Inspect, Kind::Lookup, Kind::Random];

#[derive(Default)]
pub struct Relief {
    pub threads: AtomicU32,
    is_watched: AtomicBool,
}

extern "C-unwind" fn main(_: usize) {
    // The name is only for people to read.
    let _ = thread::set_name(c"libuv-relief");
    if let Some(pool) = POOL.get() {
        pool.relieve();
        pool.relief.threads.fetch_sub(1, SeqCst);
        // A call for relief may have been turned down while this thread still counted.
        pool.summon_relief();
    }
}

impl Ref<Pool> {
    /// Sees to it that someone is watching, if any request could need relief.
    pub(super) fn summon_relief(self) {
        let relief = &self.relief;
        if self.size.is_set || relief.is_watched.load(SeqCst) || !self.take_watch() {
            return;
        }
        let has_room = relief.threads.fetch_add(1, SeqCst) < MOST_THREADS;
        if !(has_room && Thread::spawn(Some(STACK_SIZE), main, 0).and_then(Thread::detach).is_ok())
        {
            relief.threads.fetch_sub(1, SeqCst);
            relief.is_watched.store(false, SeqCst);
        }
    }

    /// If a request may come to need relief, in how many milliseconds to ask for that again: the
    /// system may refuse the thread, and then nobody else would.
    pub(super) fn time_to_relief(self) -> Option<u64> {
        let may_starve = !self.size.is_set
            && self.counters.unfinished(&Kind::ALL) > self.thread_count.load(SeqCst).into()
            && self.counters.queued(&RELIEVED) > 0;
        may_starve.then_some(PATIENCE.into())
    }

    fn take_watch(self) -> bool {
        self.counters.queued(&RELIEVED) > 0 && !self.relief.is_watched.swap(true, SeqCst)
    }

    /// Called with the watch taken.
    fn relieve(self) {
        loop {
            let (started, submitted) =
                (self.counters.started(&RELIEVED), self.counters.submitted(&RELIEVED));
            thread::sleep(PATIENCE);
            let started_since = self.counters.started(&RELIEVED) - started;
            self.relief.is_watched.store(false, SeqCst);
            if started + started_since < submitted && started_since < HEALTHY {
                while let Some(task) = self.take(Taker::Relief { more_lookups: MOST_THREADS / 2 }) {
                    self.summon_relief();
                    if self.run(&task) {
                        task.hand_back(true);
                    }
                }
            }
            if !self.take_watch() {
                return;
            }
        }
    }
}
