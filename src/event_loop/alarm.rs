//! A hidden timer that reports to the object that holds it.

use super::Loop;
use super::handle::{Handle, HandleType};
use super::timer::Timer;
use crate::base::{Dispatch, Private, Receives, Ref};

/// What an alarm tells its owner.
#[derive(Clone, Copy)]
pub enum Ring {
    /// The time has come.
    Due,
    /// The close phase that [`Ref::close`] asked for has come.
    Closed,
}

/// It is no reason for the loop to stay alive, and needs only stopping before it is dropped.
#[repr(C)]
pub struct Alarm {
    pub timer: Timer,
    owner: Dispatch<Alarm, Ring>,
}

impl Alarm {
    /// A stopped alarm, to be placed in an `Owner`.
    pub fn new<Owner: Receives<Self, Ring>>(event_loop: Ref<Loop>) -> Self {
        // No other handle has this tag, which is how a callback finds the alarm around its timer.
        let handle = Handle::new(event_loop, HandleType::UnknownHandle);
        handle.set_referenced(false);
        Self { timer: Timer { handle, state: Private::default() }, owner: Dispatch::to::<Owner>() }
    }

    /// Whether it has been set, and has yet to ring.
    pub fn is_set(&self) -> bool {
        self.timer.handle.is_active()
    }

    fn ring(handle: Ref<Handle>, ring: Ring) {
        if let Some(alarm) = handle.downcast::<Self>() {
            alarm.owner.send(alarm, ring);
        }
    }
}

impl Ref<Alarm> {
    /// Rings once, after `timeout` milliseconds. With 0 it rings at most once a turn.
    pub fn set(self, timeout: u64) {
        extern "C-unwind" fn due(timer: Ref<Timer>) {
            Alarm::ring(timer.part(), Ring::Due);
        }
        // With a callback, and never marked as closing, the timer cannot refuse.
        let _ = self.part::<Timer>().start(Some(due), timeout, 0);
    }

    /// Stops it.
    pub fn stop(self) {
        self.part::<Timer>().stop();
    }

    /// Stops it for good, and keeps the loop alive until it has rung in the next close phase.
    pub fn close(self) {
        extern "C-unwind" fn closed(handle: Ref<Handle>) {
            Alarm::ring(handle, Ring::Closed);
        }
        self.stop();
        self.timer.handle.close_cb.set(Some(closed));
        self.part::<Timer>().part::<Handle>().queue_close();
    }
}
