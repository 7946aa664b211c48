//! Timers.

use super::Loop;
use super::handle::{Handle, HandleType};
use super::trail::Trail;
use crate::base::{Error, Link, Private, Ref, Result, Uninit};
use crate::trace::call;
use std::cell::Cell;

/// Called when a timer is due.
pub type TimerCallback = Option<extern "C-unwind" fn(handle: Ref<Timer>)>;

/// Runs its callback after a delay, once or again and again.
#[repr(C)]
pub struct Timer {
    pub handle: Handle,
    pub state: Private<State, 7>,
}

/// A timer's own state.
#[derive(Default)]
pub struct State {
    pub link: Link,
    pub(super) deadline: Cell<u64>,
    repeat: Cell<u64>,
    callback: Cell<TimerCallback>,
    pub(super) trail: Trail,
}

impl Timer {
    /// Makes one of the user's timers.
    pub fn init(memory: Uninit<Self>, event_loop: Ref<Loop>) {
        let handle = Handle::new(event_loop, HandleType::Timer);
        memory.init(Self { handle, state: Private::default() }).part::<Handle>().enrol();
    }

    /// The interval in milliseconds; 0 for none.
    pub fn repeat(&self) -> &Cell<u64> {
        &self.state.repeat
    }

    /// Milliseconds until the deadline that was last set.
    pub fn due_in(&self) -> u64 {
        self.state.deadline.get().saturating_sub(self.handle.r#loop.now())
    }
}

impl Ref<Timer> {
    /// Starts or restarts it. Timers with one deadline run in the order that they were started.
    #[inline]
    pub fn start(self, callback: TimerCallback, timeout: u64, repeat: u64) -> Result {
        if callback.is_none() || self.handle.is_closing() {
            return Err(Error::EINVAL);
        }
        self.state.callback.set(callback);
        self.state.repeat.set(repeat);
        self.schedule(timeout);
        Ok(())
    }

    #[inline]
    fn schedule(self, timeout: u64) {
        let event_loop = self.handle.r#loop;
        let wheel = &event_loop.core().timers;
        wheel.remove(self);
        self.state.deadline.set(event_loop.now().saturating_add(timeout));
        wheel.insert(self);
        if !self.handle.is_active() {
            self.handle.set_active(true);
        }
    }

    /// Stops it, even if it is already due in this turn.
    pub fn stop(self) {
        if self.state.link.is_linked() {
            self.handle.r#loop.core().timers.remove(self);
            self.handle.set_active(false);
        }
    }

    /// Restarts a repeating timer with its interval.
    pub fn again(self) -> Result {
        self.state.callback.get().ok_or(Error::EINVAL)?;
        if self.state.repeat.get() > 0 && !self.handle.is_closing() {
            self.schedule(self.state.repeat.get());
        }
        Ok(())
    }
}

impl Ref<Loop> {
    /// Runs the timers that are due now. Those that their callbacks start wait for the next turn.
    #[inline]
    pub(super) fn run_timers(self) {
        self.update_time();
        let wheel = &self.core().timers;
        wheel.expire(self.now(), |timer| timer.handle.set_active(false));
        while let Some(timer) = wheel.pop_due() {
            if let (Ok(()), Some(callback)) = (timer.again(), timer.state.callback.get()) {
                call!("timer", callback(timer));
            }
        }
    }
}
