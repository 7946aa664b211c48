//! Which workers are idle, and waking as few of them as will do.
//!
//! Whoever queues a request calls [`Idle::notify`], and so does a worker that takes one and leaves
//! others behind. A worker that changes its state looks at the queue again afterwards. Between the
//! two, a queued request always has a worker on its way, unless all are busy.

use crate::base::sync::{AtomicU64, Condvar, Mutex, Ordering::*, fence};
use std::{sync::PoisonError, time::Duration};

const WORKING: u64 = 1;
const SLEEPING: u64 = 1 << 16;
/// Woken or just started, and not yet running.
const WAKING: u64 = 1 << 32;
/// One of the working ones has no request, and watches the queue.
const SEARCHING: u64 = 1 << 48;
/// One of the sleeping ones looks at the queue every `WATCH`.
const LOOKOUT: u64 = 1 << 49;

const WATCH: Duration = Duration::from_millis(1);

fn count(state: u64, unit: u64) -> u16 {
    (state / unit) as u16
}

/// What is enough to leave the sleepers alone.
#[derive(Clone, Copy, PartialEq)]
pub enum Cover {
    /// A worker that is busy, provided that a lookout will step in should it stay so.
    Busy,
    /// Only a worker that is free.
    Free,
    /// Only one that has just been woken.
    Waking,
    /// Only one that watches the queue. One that is waking may have a long request to go to.
    Searching,
}

#[derive(Default)]
struct Gate {
    permits: u32,
    /// How many wait for one, not counting the lookout.
    sleepers: u32,
    is_closed: bool,
}

/// The states of a pool's workers.
#[derive(Default)]
pub struct Idle {
    state: AtomicU64,
    gate: Mutex<Gate>,
    opened: Condvar,
    opened_for_lookout: Condvar,
}

impl Idle {
    /// Counts a thread that is about to be started, which must then [`Self::arrive`].
    pub fn expect_worker(&self) {
        self.state.fetch_add(WAKING, SeqCst);
    }

    /// Undoes [`Self::expect_worker`]. A request may have counted on that thread meanwhile.
    pub fn give_up_on_worker(&self) {
        self.state.fetch_sub(WAKING, SeqCst);
        self.notify(Cover::Free, || true);
    }

    /// Counts the calling thread as working.
    pub fn arrive(&self) {
        self.change(WORKING, WAKING);
    }

    fn change(&self, add: u64, remove: u64) {
        self.state.fetch_add(add.wrapping_sub(remove), SeqCst);
        fence(SeqCst);
    }

    /// Wakes a worker unless `cover` is there already, or the work has been taken. False if every
    /// worker is busy.
    ///
    /// A needless wake-up costs more than its own time. On a core shared with a busy process, the
    /// scheduler then makes the worker that has the request wait for its turn.
    #[inline]
    pub fn notify(&self, cover: Cover, has_work: impl Fn() -> bool) -> bool {
        fence(SeqCst);
        let is_covered = |state| {
            (cover != Cover::Searching && count(state, WAKING) > 0)
                || (cover != Cover::Waking && state & SEARCHING != 0)
                || (cover == Cover::Busy && state & LOOKOUT != 0 && count(state, WORKING) > 0)
        };
        let wake = |state| {
            (!is_covered(state) && count(state, SLEEPING) > 0 && has_work())
                .then(|| state - SLEEPING + WAKING)
        };
        match self.state.fetch_update(SeqCst, SeqCst, wake) {
            Ok(_) => self.give_permit(),
            Err(state) => {
                return is_covered(state) || count(state, WAKING) + count(state, SLEEPING) > 0;
            }
        }
        true
    }

    /// The lookout comes last: clearing its timer and setting another costs more than the wake-up.
    fn give_permit(&self) {
        let mut gate = self.gate.lock().unwrap_or_else(PoisonError::into_inner);
        gate.permits += 1;
        let is_for_sleeper = gate.permits <= gate.sleepers;
        drop(gate);
        if is_for_sleeper { &self.opened } else { &self.opened_for_lookout }.notify_one();
    }

    /// Becomes the one worker that watches the queue, unless there is one.
    pub fn start_searching(&self) -> bool {
        self.state.fetch_or(SEARCHING, SeqCst) & SEARCHING == 0
    }

    /// Undoes [`Self::start_searching`].
    pub fn stop_searching(&self) {
        self.change(0, SEARCHING);
    }

    /// Sleeps until there may be work; false once the pool is closed. Given `keep_watching`, the
    /// worker offers to be the lookout, until that says no or there is work.
    pub fn park(
        &self,
        has_work: impl Fn() -> bool,
        keep_watching: Option<impl FnMut() -> bool>,
    ) -> bool {
        let mut keep_watching =
            keep_watching.filter(|_| self.state.fetch_or(LOOKOUT, SeqCst) & LOOKOUT == 0);
        let post = if keep_watching.is_some() { LOOKOUT } else { 0 };
        self.change(SLEEPING, WORKING);

        let mut wants_out = has_work();
        let mut gate = self.gate.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            if gate.is_closed {
                return false;
            }
            if gate.permits > 0 {
                gate.permits -= 1;
                break;
            }
            // With no sleeper left to count down, a permit is on its way.
            let wake_self = |state| (count(state, SLEEPING) > 0).then(|| state - SLEEPING + WAKING);
            if wants_out && self.state.fetch_update(SeqCst, SeqCst, wake_self).is_ok() {
                break;
            }
            if let Some(keep_watching) = &mut keep_watching {
                let woken = self.opened_for_lookout.wait_timeout(gate, WATCH);
                gate = woken.unwrap_or_else(PoisonError::into_inner).0;
                wants_out = has_work() || !keep_watching();
            } else {
                gate.sleepers += 1;
                gate = self.opened.wait(gate).unwrap_or_else(PoisonError::into_inner);
                gate.sleepers -= 1;
            }
        }
        drop(gate);
        self.change(WORKING, WAKING + post);
        true
    }

    /// Ends every worker, as each next runs out of work.
    pub fn close(&self) {
        self.gate.lock().unwrap_or_else(PoisonError::into_inner).is_closed = true;
        self.opened.notify_all();
        self.opened_for_lookout.notify_all();
    }
}
