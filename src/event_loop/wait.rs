//! The poll phase: wait until something happens, then pass it on.

use super::Loop;
use super::patience::{Patience, Saving};
use super::talk::Talk;
use crate::base::Ref;
use crate::sys::{poller::Found, thread};
use crate::trace;
use std::{cell::Cell, ffi::c_int, time::Duration};

/// How many full batches one turn takes before timers get theirs.
const MOST_BATCHES: usize = 48;
/// Milliseconds after which a turn ends even if its next timer is further off.
const LONGEST_SLEEP: u64 = i32::MAX as u64;
/// Milliseconds that a loop dozes for at most, in case a request turns out to be long. That is more
/// than the kernel's usual tick, since an earlier timer is costly to set and to clear.
const DOZE: u64 = 5;
/// For so many sleeps after that has happened, each result wakes the loop.
const WARINESS: u32 = 256;
/// After a look that found nothing, so many sleeps have none before them.
const SKIPPED_GLANCES: u8 = 32;
/// Milliseconds to pause for when the poller itself is broken and cannot be replaced yet.
const PAUSE: u64 = 10;

/// The threads that run a loop's requests. Each function is told how many of those are out.
pub struct Crew {
    /// Whether they have a use for the loop's own core.
    pub is_crowded: fn(u32) -> bool,
    /// Makes sure that they are at work, before each sleep.
    pub hurry: fn(u32, has_spun: bool) -> Outlook,
}

/// What is expected of the requests that other threads have.
#[derive(Default)]
pub struct Outlook {
    /// How many results to sleep for.
    pub batch: u32,
    /// Milliseconds after which they may need hurrying again.
    pub next_look: Option<u64>,
}

/// Makes sure that what a higher layer waits for can still wake the loop. It may start timers.
type Vigil = fn(Ref<Loop>);

/// How a loop waits.
#[derive(Default)]
pub(super) struct Waiting {
    pub blocked_signal: Cell<Option<c_int>>,
    /// Requests that other threads are to finish.
    jobs: Cell<u32>,
    crew: Cell<Option<&'static Crew>>,
    /// Whether one has come back since the last sleep.
    has_had_result: Cell<bool>,
    wariness: Cell<u32>,
    vigil: Cell<Option<Vigil>>,
    /// The loop's time when it was last kept.
    last_vigil: Cell<u64>,
    glances_to_skip: Cell<u8>,
    talk: Talk,
    for_jobs: Patience,
    for_others: Patience,
}

impl Loop {
    /// Notes a request that another thread will post back, and says how many there are now.
    pub fn add_job(&self, crew: &'static Crew) -> u32 {
        self.state.waiting.jobs.update(|count| count + 1);
        self.state.waiting.crew.set(Some(crew));
        self.state.waiting.jobs.get()
    }

    /// Undoes [`Self::add_job`].
    pub fn remove_job(&self) {
        self.state.waiting.jobs.update(|count| count - 1);
        self.state.waiting.has_had_result.set(true);
    }

    /// Has `vigil` called before each poll that may sleep, and every millisecond while none does.
    pub fn set_vigil(&self, vigil: Option<Vigil>) {
        self.state.waiting.vigil.set(vigil);
    }

    /// What it has said since it last waited.
    pub fn talk(&self) -> &Talk {
        &self.state.waiting.talk
    }

    /// Whether another thread has a request of this loop's.
    pub fn has_jobs(&self) -> bool {
        self.state.waiting.jobs.get() > 0
    }

    #[inline]
    fn should_spin(&self) -> bool {
        let (jobs, crew) = (self.state.waiting.jobs.get(), self.state.waiting.crew.get());
        let may_pay = match crew {
            Some(crew) if jobs > 0 => !(crew.is_crowded)(jobs),
            _ => (self.has_bells() || self.talk().has_written()) && !self.is_modest(),
        };
        may_pay && self.patience().should_spin()
    }

    fn patience(&self) -> &Patience {
        if self.has_jobs() { &self.state.waiting.for_jobs } else { &self.state.waiting.for_others }
    }
}

impl Ref<Loop> {
    #[inline(always)]
    pub(super) fn run_poll(self, may_sleep: bool) {
        let metrics = &self.state.metrics;
        metrics.loop_count.update(|count| count + 1);
        let may_sleep = !self.apply_changes() && may_sleep && !self.is_busy();
        self.keep_vigil(may_sleep);
        let end = self.now() + if may_sleep { LONGEST_SLEEP } else { 0 };
        // A first look without waiting tells which events were there already.
        if metrics.measures_idle_time.get() && self.poll_batches(Some(0), true) {
            return;
        }
        let mut may_return = metrics.measures_idle_time.get();
        // A signal, a stale event or an early wake for the wheel's sake does not end the phase.
        loop {
            let timeout = if may_sleep { self.time_to_sleep(end) } else { Some(0) };
            if (may_return && timeout == Some(0)) || self.poll_batches(timeout, false) {
                return;
            }
            may_return = true;
        }
    }

    #[inline]
    pub(super) fn keep_vigil(self, may_sleep: bool) {
        let waiting = &self.state.waiting;
        if let Some(vigil) = waiting.vigil.get()
            && (waiting.last_vigil.replace(self.now()) != self.now() || may_sleep)
        {
            vigil(self);
        }
    }

    fn time_to_sleep(self, end: u64) -> Option<u64> {
        Some(self.core().timers.wake_time(self.now())?.min(end).saturating_sub(self.now()))
    }

    /// Waits once, handles all that is ready, and says whether the phase has had anything to do.
    #[inline(always)]
    fn poll_batches(self, mut timeout: Option<u64>, mut were_waiting: bool) -> bool {
        let metrics = &self.state.metrics;
        for earlier_batches in 0..MOST_BATCHES {
            self.wait(timeout);
            self.update_time();
            let (events, further_completions) = self.dispatch_batch();
            metrics.count(events, were_waiting);
            metrics.count(further_completions, timeout == Some(0));
            if self.take_haunted() {
                self.replace_poller(timeout);
                return self.apply_changes() || events > 0 || earlier_batches > 0;
            }
            if events == 0 || !self.core().poller.is_full() {
                return events > 0 || earlier_batches > 0;
            }
            self.apply_changes();
            (timeout, were_waiting) = (Some(0), false);
        }
        true
    }

    /// Fetches a batch.
    #[inline(always)]
    fn wait(self, timeout: Option<u64>) {
        let may_wait = timeout != Some(0) && !self.has_mail();
        let spins = may_wait && self.should_spin();
        let has_found = if spins || !may_wait { self.glance() } else { self.glance_hopefully() };
        if may_wait && !has_found {
            self.idle(timeout, spins);
        }
        if timeout != Some(0) && !self.has_jobs() && !self.core().poller.has_events() {
            self.let_rings_gather();
        }
    }

    #[inline(never)]
    fn idle(self, timeout: Option<u64>, spins: bool) {
        let patience = self.patience();
        let said = self.talk().take_said();
        let saving = || match (self.has_new_mail(), self.has_jobs()) {
            (true, true) => Saving::HandOver,
            (true, false) => said.saving_by_bell(),
            (false, _) => self.talk().saving_by_descriptor(said),
        };
        let spin = || patience.spin(saving, || self.has_new_mail(), || self.glance());
        self.state.metrics.while_idle(|| {
            trace::sleep(|| {
                if !(spins && spin()) {
                    self.sleep(timeout, patience, spins);
                }
            });
        });
    }

    /// Fetches what is ready now, and says whether there is anything.
    #[inline(always)]
    fn glance(self) -> bool {
        self.may_poller_have_news() && self.fetch(Some(0))
    }

    /// The same before a sleep, for as long as it finds something. That is quicker than getting
    /// ready to sleep.
    #[inline(always)]
    fn glance_hopefully(self) -> bool {
        let skips = &self.state.waiting.glances_to_skip;
        skips.replace(skips.get().saturating_sub(1)) == 0 && {
            let has_found = self.glance();
            skips.set(if has_found { 0 } else { SKIPPED_GLANCES });
            has_found
        }
    }

    fn sleep(self, timeout: Option<u64>, patience: &Patience, has_spun: bool) {
        let waiting = &self.state.waiting;
        let hurry = |crew: &Crew| (crew.hurry)(waiting.jobs.get(), has_spun);
        let outlook = waiting.crew.get().filter(|_| self.has_jobs()).map(hurry).unwrap_or_default();
        let is_wary = waiting.wariness.replace(waiting.wariness.get().saturating_sub(1)) > 0;
        let dozes = waiting.has_had_result.take() && outlook.batch > 1 && !is_wary;
        let next_look = if dozes { Some(DOZE) } else { outlook.next_look };
        let limit = timeout.into_iter().chain(next_look).min();
        let batch = if dozes { outlook.batch } else { 1 };
        match self.asleep(batch, || patience.sleep(|| self.fetch(limit))) {
            None => _ = self.glance(),
            Some(false) if dozes && limit == next_look => waiting.wariness.set(WARINESS),
            Some(_) => {}
        }
    }

    #[inline(always)]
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
    #[inline(always)]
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
