//! Idle workers, used as `pool/worker.rs` and `pool/job.rs` use them.
//!
//! The loop's last call for a free worker before it sleeps is left out, since a loop that a host
//! polls never makes it.

use super::idle::{Cover, Idle};
use crate::base::sync::{AtomicU32, Event, Ordering::Relaxed};
use crate::{explore, join, spawn};
use loom::thread::JoinHandle;
use std::{cell::Cell, mem, rc::Rc};

#[derive(Default)]
struct Pool {
    idle: Idle,
    /// The queue's length. It orders nothing, so every ordering must come from `Idle`.
    queued: AtomicU32,
    started: Event,
    /// Holds up each job until it is signalled, where jobs block.
    release: Option<[Event; 2]>,
    taken: Cell<usize>,
    searches: bool,
    are_long: bool,
    /// For how many looks a parking worker offers to be the lookout.
    looks: Cell<u32>,
}

impl Pool {
    fn has_work(&self) -> bool {
        self.queued.load(Relaxed) > 0
    }

    fn take(&self) -> bool {
        self.queued.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1)).is_ok()
    }

    fn submit(&self) {
        self.queued.fetch_add(1, Relaxed);
        self.notify(if self.are_long { Cover::Searching } else { Cover::Busy });
    }

    fn notify(&self, cover: Cover) {
        self.idle.notify(cover, || self.has_work());
    }

    fn add_worker(self: &Rc<Self>) -> JoinHandle<()> {
        self.idle.expect_worker();
        spawn(self, |this| {
            this.idle.arrive();
            this.work();
        })
    }

    fn work(&self) {
        let mut has_found = false;
        loop {
            while mem::take(&mut has_found) || self.take() {
                if self.has_work() {
                    self.notify(Cover::Busy);
                }
                self.run();
                // The search itself only reads, and may end at any moment.
                if self.searches && !self.has_work() && self.idle.start_searching() {
                    has_found = self.take();
                    self.idle.stop_searching();
                }
            }
            let keep_watching = || self.looks.replace(self.looks.get().saturating_sub(1)) > 1;
            let offer = (self.looks.get() > 0).then_some(keep_watching);
            if !self.idle.park(|| self.has_work(), offer) {
                return;
            }
        }
    }

    fn run(&self) {
        let index = self.taken.replace(self.taken.get() + 1);
        self.started.signal();
        if let Some(release) = &self.release {
            release[index].wait(1);
        }
    }

    /// Waits until so many jobs have started, and then ends the workers.
    fn finish(&self, jobs: u32, workers: impl IntoIterator<Item = JoinHandle<()>>) {
        self.started.wait(jobs);
        self.release.iter().flatten().for_each(Event::signal);
        self.idle.close();
        join(workers);
        assert_eq!(self.taken.get(), jobs as usize);
    }
}

fn two_jobs(workers: usize, preemptions: usize, pool: fn() -> Pool) {
    explore(preemptions, move || {
        let pool = Rc::new(pool());
        let workers: Vec<_> = (0..workers).map(|_| pool.add_worker()).collect();
        pool.submit();
        pool.submit();
        pool.finish(2, workers);
    });
}

fn blocking() -> Pool {
    Pool { release: Some(Default::default()), ..Pool::default() }
}

#[test]
fn a_lone_worker_that_searches_or_parks_misses_no_job() {
    two_jobs(1, 5, || Pool { searches: true, ..Pool::default() });
}

#[test]
fn a_searcher_and_a_sleeper_miss_no_job() {
    two_jobs(2, 2, || Pool { searches: true, ..Pool::default() });
}

#[test]
fn a_job_behind_a_blocked_one_gets_the_other_worker() {
    two_jobs(2, 3, blocking);
}

#[test]
fn long_jobs_that_each_wake_a_worker_are_all_taken() {
    two_jobs(2, 2, || Pool { are_long: true, searches: true, ..blocking() });
}

#[test]
fn a_lookout_steps_in_for_a_blocked_worker_even_as_its_watch_ends() {
    two_jobs(2, 2, || Pool { looks: 2.into(), ..blocking() });
}

#[test]
fn a_thread_that_is_refused_leaves_no_job_waiting_for_it() {
    explore(3, || {
        let pool = Rc::new(Pool::default());
        let worker = pool.add_worker();
        let other_loop = spawn(&pool, |pool| {
            pool.idle.expect_worker();
            pool.idle.give_up_on_worker();
        });
        pool.submit();
        pool.finish(1, [worker, other_loop]);
    });
}

#[test]
fn closing_ends_workers_in_every_state() {
    explore(3, || {
        let pool = Rc::new(Pool { looks: 2.into(), ..Pool::default() });
        let workers = [pool.add_worker(), pool.add_worker()];
        pool.idle.notify(Cover::Free, || true);
        pool.finish(0, workers);
    });
}
