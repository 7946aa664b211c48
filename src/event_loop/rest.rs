//! A pause for descriptors that the kernel calls ready and that cannot be served, as when it is
//! short of buffers. Nothing says when that ends, so their owners are told to try again later.

use super::Loop;
use super::alarm::{Alarm, Ring};
use super::io::{Deferred, Interest, Watcher};
use super::service::Service;
use crate::base::{List, Receives, Ref, Result};

/// Milliseconds that a rest lasts at most.
const REST: u64 = 20;
/// So many refusals in a row are not down to another writer that was quicker.
const MOST_STALLS: u8 = 64;

/// A loop's resting watchers. Whoever must be able to rest with no memory left makes it early.
pub struct Rest {
    pub alarm: Alarm,
    watchers: List<Watcher, Deferred>,
}

impl Service for Rest {
    fn new(event_loop: Ref<Loop>) -> Result<Self> {
        Ok(Self { alarm: Alarm::new::<Self>(event_loop), watchers: List::default() })
    }

    fn close(this: Ref<Self>) {
        this.part::<Alarm>().stop();
    }
}

impl Receives<Alarm, Ring> for Rest {
    fn receive(this: Ref<Self>, _: Ring) {
        while let Some(watcher) = this.watchers.pop_front() {
            this.alarm.timer.handle.r#loop.defer(watcher);
        }
    }
}

impl Ref<Loop> {
    /// Stops watching for `interest`, and puts the watcher's next deferred turn off for a moment.
    #[cold]
    pub fn rest(self, watcher: Ref<Watcher>, interest: Interest) {
        let Ok(rest) = self.service::<Rest>() else { return };
        self.unwatch(watcher, interest);
        self.doubt(watcher);
        if !watcher.state.deferred.is_linked() {
            rest.watchers.push_back(watcher);
        }
        if !rest.alarm.is_set() {
            rest.part::<Alarm>().set(REST);
        }
    }

    /// Notes whether a descriptor that was reported writable has refused everything all the same.
    #[inline]
    pub fn note_stall(self, watcher: Ref<Watcher>, has_stalled: bool) {
        let stalls = &watcher.state.stalls;
        stalls.update(|count| if has_stalled { count.saturating_add(1) } else { 0 });
        if stalls.get() >= MOST_STALLS {
            self.rest(watcher, Interest::WRITE);
        }
    }
}
