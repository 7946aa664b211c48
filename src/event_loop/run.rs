//! The phases, in order.

use super::Loop;
use crate::base::Ref;
use crate::trace::{Name, Phases};
use num_enum::TryFromPrimitive;

/// How long `uv_run` goes on.
///
/// cbindgen:prefix=UV_RUN_
#[derive(Clone, Copy, PartialEq, TryFromPrimitive)]
#[repr(i32)]
pub enum RunMode {
    /// Until nothing keeps the loop alive, or `uv_stop` is called.
    Default,
    /// One turn, which sleeps if nothing is ready.
    Once,
    /// One turn, which never sleeps.
    Nowait,
}

/// How often one turn goes back to work that its own callbacks deferred, such as a chain of writes.
const PENDING_ROUNDS: usize = 8;

impl Ref<Loop> {
    /// Runs the loop, and says whether it is still alive.
    pub fn run(self, mode: RunMode) -> bool {
        if self.state.is_closed.get() {
            return false;
        }
        self.enter_mail();
        self.resume_watcher();
        self.resume_signals();
        let phases = Phases::of_run(&self.state.track);
        let mut alive = self.is_alive() || self.has_unfinished_batch();
        if !alive {
            self.update_time();
        } else if mode == RunMode::Default && !self.is_stopping() {
            self.phase(phases, &"timers", || true, Self::run_timers);
        }
        while alive && !self.is_stopping() {
            self.turn(mode, phases);
            alive = self.is_alive();
            if mode != RunMode::Default {
                break;
            }
        }
        phases.end(&self.state.track);
        self.stop_flag.set(0);
        if !self.state.is_closed.get() {
            // A host may sleep on the backend descriptor next.
            self.keep_vigil(!self.is_busy());
            self.leave_mail();
        }
        alive
    }

    #[inline(always)]
    fn turn(self, mode: RunMode, phases: Phases) {
        // A single turn that has had work to do returns without sleeping.
        let may_sleep = match mode {
            RunMode::Default => true,
            RunMode::Once => !self.has_deferred() && self.state.idle.is_empty(),
            RunMode::Nowait => false,
        } && !self.has_unfinished_batch();

        self.phase(phases, &"pending", || self.has_deferred(), Self::run_deferred);
        self.phase(phases, &"idle", || false, |this| this.state.idle.run());
        self.phase(phases, &"prepare", || false, |this| this.state.prepare.run());
        self.phase(phases, &"poll", || true, |this| this.run_poll(may_sleep));
        for _ in (0..PENDING_ROUNDS).take_while(|_| self.has_deferred()) {
            self.phase(phases, &"pending", || self.has_deferred(), Self::run_deferred);
        }
        self.phase(phases, &"check", || false, |this| this.state.check.run());
        self.phase(phases, &"close", || self.state.closing.is_waiting(), Self::run_closing);
        if !self.state.is_closed.get() {
            self.phase(phases, &"timers", || false, |this| this.end_turn(mode));
        }
    }

    /// Runs the timers, and so reads the clock, unless nobody could tell.
    #[inline(always)]
    fn end_turn(self, mode: RunMode) {
        if mode != RunMode::Default || self.is_time_read_before_poll() {
            self.run_timers();
        }
    }

    /// `works` tells a trace whether the phase has more to do than to call back.
    #[inline(always)]
    fn phase(
        self,
        phases: Phases,
        name: Name,
        works: impl FnOnce() -> bool,
        run: impl FnOnce(Self),
    ) {
        phases.begin(&self.state.track, name, works);
        run(self);
    }
}

impl Loop {
    /// Whether a run would have anything to do or to wait for.
    pub fn is_alive(&self) -> bool {
        self.is_awaiting() || self.has_deferred() || self.state.closing.is_waiting()
    }

    fn is_awaiting(&self) -> bool {
        self.active_handles.get() > 0 || self.active_reqs.count.get() > 0
    }

    fn is_stopping(&self) -> bool {
        self.stop_flag.get() != 0
    }

    /// Whether a phase could read the time between this turn's end and the next poll, which sets it.
    #[inline]
    fn is_time_read_before_poll(&self) -> bool {
        !(self.core().timers.is_empty() && self.state.prepare.is_empty())
            || self.is_busy()
            || self.has_unfinished_batch()
    }

    /// Whether a phase was left half way, by a nested run or by unwinding.
    fn has_unfinished_batch(&self) -> bool {
        self.core().timers.has_due()
            || self.state.closing.is_running()
            || self.state.io.is_running()
    }

    /// Whether the poll phase has no reason to sleep.
    pub(super) fn is_busy(&self) -> bool {
        self.is_stopping()
            || !self.is_awaiting()
            || self.has_deferred()
            || !self.state.idle.is_empty()
            || self.state.closing.is_waiting()
    }

    /// How many milliseconds a host may sleep on the backend descriptor; none for no limit.
    pub fn backend_timeout(&self) -> Option<u64> {
        if self.is_busy() || self.state.io.has_changes() {
            return Some(0);
        }
        let deadline = self.core().timers.exact_deadline(self.now())?;
        Some(deadline.saturating_sub(self.now()))
    }
}
