//! The poll phase: wait until something happens, then pass it on.

use super::Loop;
use super::patience::Patience;
use crate::base::Ref;
use crate::sys::{poller::Found, thread};
use crate::trace;
use std::{cell::Cell, ffi::c_int, time::Duration};

/// How many full batches one turn takes before timers get theirs.
const MOST_BATCHES: usize = 48;
/// Milliseconds to pause for when the poller itself is broken and cannot be replaced yet.
const PAUSE: u64 = 10;

/// How a loop waits.
#[derive(Default)]
pub(super) struct Waiting {
    pub blocked_signal: Cell<Option<c_int>>,
    /// Requests that other threads are to finish.
    jobs: Cell<u32>,
    /// Makes sure that those threads are at work.
    hurry_jobs: Cell<Option<fn()>>,
    for_jobs: Patience,
    for_others: Patience,
}

impl Loop {
    /// Notes a request that another thread will post back. `hurry` is called before each sleep.
    pub fn add_job(&self, hurry: fn()) {
        self.state.waiting.jobs.update(|count| count + 1);
        self.state.waiting.hurry_jobs.set(Some(hurry));
    }

    /// Undoes [`Self::add_job`].
    pub fn remove_job(&self) {
        self.state.waiting.jobs.update(|count| count - 1);
    }

    /// Whether another thread has a request of this loop's.
    pub fn has_jobs(&self) -> bool {
        self.state.waiting.jobs.get() > 0
    }
}

impl Ref<Loop> {
    pub(super) fn run_poll(self, may_sleep: bool) {
        let metrics = &self.state.metrics;
        metrics.loop_count.update(|count| count + 1);
        let mut may_sleep = !self.apply_changes() && may_sleep && !self.is_busy();
        let mut batches = 0;
        loop {
            let timeout = if may_sleep { self.time_to_sleep() } else { Some(0) };
            let slept = self.wait(timeout);
            self.update_time();
            let (events, further_completions) = self.dispatch_batch();
            let were_waiting = !slept && batches == 0 && metrics.measures_idle_time.get();
            metrics.count(events, were_waiting);
            metrics.count(further_completions, were_waiting || timeout == Some(0));
            batches += usize::from(events > 0);

            let has_more = events > 0 && self.core().poller.is_full() && batches < MOST_BATCHES;
            if self.take_haunted() {
                self.replace_poller(timeout);
            }
            // A signal, a stale event or an early wake for the wheel's sake does not end the phase.
            let is_early = events == 0 && timeout != Some(0) && self.time_to_sleep() != Some(0);
            if !has_more && !is_early {
                return;
            }
            may_sleep = !self.apply_changes() && is_early;
        }
    }

    fn time_to_sleep(self) -> Option<u64> {
        Some(self.core().timers.wake_time(self.now())?.saturating_sub(self.now()))
    }

    /// Fetches a batch, and says whether it had to wait for it.
    #[inline]
    fn wait(self, timeout: Option<u64>) -> bool {
        if timeout == Some(0) || self.has_mail() {
            self.glance();
            return false;
        }
        let (waiting, metrics) = (&self.state.waiting, &self.state.metrics);
        let patience = if self.has_jobs() { &waiting.for_jobs } else { &waiting.for_others };
        let spins = (self.has_jobs() || self.has_bells()) && patience.should_spin();
        if (spins || metrics.measures_idle_time.get()) && self.glance() {
            return false;
        }
        metrics.while_idle(|| {
            trace::sleep(|| {
                if !(spins && patience.spin(|| self.has_new_mail(), || self.glance())) {
                    self.sleep(timeout);
                }
            });
        });
        true
    }

    /// Fetches what is ready now, and says whether there is anything.
    #[inline]
    fn glance(self) -> bool {
        self.unless_poller_is_empty(|| self.fetch(Some(0)))
    }

    fn sleep(self, timeout: Option<u64>) {
        if let Some(hurry) = self.state.waiting.hurry_jobs.get().filter(|_| self.has_jobs()) {
            hurry();
        }
        if self.asleep(|| self.fetch(timeout)).is_none() {
            self.glance();
        }
    }

    fn fetch(self, timeout: Option<u64>) -> bool {
        let blocked_signal = self.state.waiting.blocked_signal.get();
        let found = self.core().poller.wait(timeout.map(Duration::from_millis), blocked_signal);
        self.begin_batch();
        found.unwrap_or_else(|_| {
            // The program has closed the poller's descriptor, and its number is not ours to reuse.
            Self::pause(timeout);
            false
        })
    }

    #[cold]
    fn replace_poller(self, timeout: Option<u64>) {
        if self.renew_poller().is_err() {
            Self::pause(timeout);
        }
    }

    fn pause(timeout: Option<u64>) {
        thread::sleep(timeout.unwrap_or(PAUSE).min(PAUSE) as u32);
    }

    /// Runs the callbacks for the batch and the mail. Counts them as libuv does: the mail is one
    /// event, and each finished request after the first is a further one.
    #[inline]
    fn dispatch_batch(self) -> (u64, u64) {
        let poller = &self.core().poller;
        let has_mail = self.has_mail();
        let (mut events, mut completions, mut is_mail_due) = (u64::from(has_mail), 0, has_mail);
        let mut deliver_mail = || {
            if std::mem::take(&mut is_mail_due) {
                completions = self.deliver_completions();
                self.deliver_bells();
            }
        };
        if has_mail {
            self.begin_mail();
            if !poller.has_wake() {
                deliver_mail();
            }
        }
        while let Some(found) = poller.next() {
            match found {
                Found::Ready(token, ready) => events += u64::from(self.dispatch(token, ready)),
                Found::Wake => deliver_mail(),
            }
        }
        if has_mail {
            self.deliver_signals();
        }
        (events, completions.saturating_sub(1))
    }
}
