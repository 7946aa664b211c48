//! A worker's life.

use super::idle::Cover;
use super::job::Step;
use super::queue::{Taker, Task};
use super::{POOL, Pool, lock};
use crate::base::{Ref, Result};
use crate::event_loop::patience::{self, Saving};
use crate::sys::clock;
use crate::sys::thread::{self, Thread};
use std::sync::atomic::Ordering::Relaxed;

pub const STACK_SIZE: usize = 8 << 20;

/// How many requests one worker waits actively for before it lets another have the part. Programs
/// may count on every worker getting work in the end, as it does with libuv.
const SHIFT: u32 = 4096;

/// With so many requests out, a worker that has caught up pauses for `PAUSE_EACH` nanoseconds for
/// each, up to `MOST_COMPANY`. That is less than the loop takes to handle their results.
const CROWD: u32 = 16;
const MOST_COMPANY: u32 = 256;
const PAUSE_EACH: u32 = 40;

extern "C-unwind" fn main(_: usize) {
    // The name is only for people to read.
    let _ = thread::set_name(c"libuv-worker");
    if let Some(pool) = POOL.get() {
        pool.idle.arrive();
        pool.work();
    }
}

impl Ref<Pool> {
    /// Starts workers until there are `total`.
    pub(super) fn add_workers(self, total: u32) -> Result {
        let mut threads = lock(&self.threads);
        while threads.len() < total as usize {
            threads.reserve(1)?;
            self.idle.expect_worker();
            let thread = Thread::spawn(Some(STACK_SIZE), main, 0);
            threads.push(thread.inspect_err(|_| self.idle.give_up_on_worker())?)?;
            self.thread_count.fetch_add(1, Relaxed);
        }
        Ok(())
    }

    fn work(self) {
        let (mut searches, mut found) = (0, None);
        loop {
            while let Some(task) = found.take().or_else(|| self.take(Taker::Worker)) {
                if self.queue.has_work() {
                    self.pace.record_backlog();
                    self.notify(Cover::Busy);
                }
                let finished = self.run(&task);
                // This comes first because the answer often brings the next request at once.
                let has_more = self.queue.has_work();
                let is_searching = searches < SHIFT && !has_more && self.idle.start_searching();
                if finished {
                    task.hand_back(!has_more);
                }
                if is_searching {
                    searches += 1;
                    self.search(task.company);
                    // Taken first, or the loop could see it unattended and wake another worker.
                    found = self.take(Taker::Worker);
                    self.idle.stop_searching();
                }
            }
            searches = 0;
            if !self.park() {
                return;
            }
        }
    }

    /// Waits actively for the next request, if that has been paying.
    fn search(self, company: u32) {
        if !self.patience.should_spin() {
            return;
        }
        // A loop with so many requests out is the slower side, and is slowed further by a worker
        // that takes each cache line from it as soon as it is written.
        if company >= CROWD {
            patience::pause(company.min(MOST_COMPANY) * PAUSE_EACH);
        }
        // A loop with other results to handle is not held up by a worker that must wake first.
        let saving = if company > 1 { Saving::BothSides } else { Saving::HandOver };
        self.patience.spin(|| saving, || self.queue.has_work(), || false);
    }

    /// Runs a request, unless the process is exiting and can do without it.
    pub(super) fn run(self, task: &Task) -> bool {
        let start = clock::monotonic();
        let waited = start.saturating_sub(task.queued_at);
        self.counters.start(task.kind, waited);
        let is_timed = self.pace.begin(start);
        let is_wanted = self.is_wanted(task);
        if is_wanted {
            task.job.step(Step::Run { waited });
        }
        self.queue.release(task.kind);
        self.counters.finish(task.kind);
        if is_timed {
            self.pace.record(clock::monotonic() - start);
        }
        is_wanted
    }

    fn park(self) -> bool {
        let keep_watching = || self.pace.renew_lookout();
        self.idle
            .park(|| self.queue.has_work(), self.pace.is_lookout_useful().then_some(keep_watching))
    }
}
