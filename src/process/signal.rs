//! Signal handles.

use super::catch::{self, Listener, Number};
use crate::base::{Error, Link, List, Private, Receives, Ref, Result, Uninit};
use crate::event_loop::Loop;
use crate::event_loop::handle::{Flags, Handle, HandleType};
use crate::event_loop::mail::{Delivered, Note, Rank};
use crate::event_loop::service::Service;
use crate::sys::signal::LIMIT;
use crate::trace::call;
use std::{array, cell::Cell, ffi::c_int};

/// Called on the loop's thread, once for each time that the signal was caught.
pub type SignalCallback = Option<extern "C-unwind" fn(handle: Ref<Signal>, signum: c_int)>;

/// How many times one signal is delivered in a turn, beyond those in the log.
const MOST_REPEATS: usize = 4096;

/// Watches for a signal.
#[repr(C)]
pub struct Signal {
    pub handle: Handle,
    /// What `uv_signal_start` was given.
    signal_cb: Cell<SignalCallback>,
    /// The signal, or 0 while stopped.
    pub signum: Cell<c_int>,
    pub state: Private<State, 5>,
}

/// A signal handle's own state.
#[derive(Default)]
pub struct State {
    pub link: Link,
    /// The signal's count as of the last callback, or of the start.
    seen: Cell<u64>,
    /// Whether a one-shot handle has had its callback.
    is_spent: Cell<bool>,
}

impl Signal {
    /// A stopped handle.
    pub(super) fn new(event_loop: Ref<Loop>) -> Self {
        let handle = Handle::new(event_loop, HandleType::Signal);
        Self { handle, signal_cb: None.into(), signum: 0.into(), state: Private::default() }
    }

    /// Makes one of the user's handles.
    pub fn init(memory: Uninit<Self>, event_loop: Ref<Loop>) {
        memory.init(Self::new(event_loop)).part::<Handle>().enrol();
    }

    /// Runs `callback`, which is one of several that a single signal leads to. If it never returns,
    /// the handle is called again, so that the rest can follow.
    pub(super) fn resumable(&self, has_more: bool, callback: impl FnOnce()) {
        let seen = self.state.seen.get();
        self.state.seen.set(seen.saturating_sub(has_more.into()));
        callback();
        self.state.seen.update(|now| now.max(seen));
    }

    fn is_one_shot(&self) -> bool {
        self.handle.flags.any(Flags::ONE_SHOT)
    }
}

impl Ref<Signal> {
    /// Starts to watch for a signal, in place of any other.
    pub fn start(self, callback: SignalCallback, signum: c_int, is_one_shot: bool) -> Result {
        if signum == 0 || self.handle.is_closing() {
            return Err(Error::EINVAL);
        }
        if signum != self.signum.get() || self.state.is_spent.get() {
            self.stop();
            let (signals, number) =
                (self.handle.r#loop.service::<Signals>()?, Number::new(signum)?);
            // The loop is ready for the signal before it can first be caught, and is rung for every
            // one that this count leaves out.
            signals.count_handle(number, 1);
            self.state.seen.set(number.count());
            catch::add_handle(number, is_one_shot)
                .inspect_err(|_| signals.count_handle(number, -1))?;
            self.signum.set(signum);
            self.state.is_spent.set(false);
            self.handle.flags.set(Flags::ONE_SHOT, is_one_shot);
            signals.handles.insert_sorted(self, |signal| (signal.is_one_shot(), signal));
            self.handle.set_active(true);
        }
        self.signal_cb.set(callback);
        Ok(())
    }

    /// Stops it. A signal that has been caught and not yet delivered is dropped.
    pub fn stop(self) {
        if let Ok(number) = Number::new(self.signum.take())
            && let Some(signals) = self.handle.r#loop.existing_service::<Signals>()
        {
            catch::remove_handle(number, self.is_one_shot());
            signals.count_handle(number, -1);
            self.state.link.unlink();
            self.handle.set_active(false);
        }
    }

    fn deliver(self) {
        self.state.seen.update(|seen| seen + 1);
        let run = || {
            if let Some(callback) = self.signal_cb.get() {
                call!("signal", callback(self, self.signum.get()));
            }
        };
        if !self.is_one_shot() {
            return run();
        }
        let was_spent = self.state.is_spent.replace(true);
        if was_spent || (self.part::<Handle>().outlives(run) && self.state.is_spent.get()) {
            self.stop();
        }
    }
}

/// A loop's active signal handles.
pub struct Signals {
    event_loop: Ref<Loop>,
    pub bell: Note,
    listener: Ref<Listener>,
    /// In the order that libuv calls them in.
    handles: List<Signal>,
    /// Those that the signal being delivered has yet to be offered to.
    due: List<Signal>,
    handle_counts: [Cell<u32>; LIMIT],
    log_position: Cell<u64>,
}

impl Service for Signals {
    fn new(event_loop: Ref<Loop>) -> Result<Self> {
        event_loop.add_bell()?;
        Ok(Self {
            event_loop,
            bell: Note::new::<Self>(Rank::SIGNAL),
            listener: Listener::join(event_loop)?,
            handles: List::default(),
            due: List::default(),
            handle_counts: array::from_fn(|_| Cell::new(0)),
            log_position: catch::log_position().into(),
        })
    }

    /// What the parent caught and had not delivered is the parent's.
    fn after_fork(this: Ref<Self>) -> Result {
        this.bell.reset();
        for signal in this.due.iter().chain(this.handles.iter()) {
            signal.state.seen.set(Number::new(signal.signum.get())?.count());
        }
        Ok(())
    }

    fn close(this: Ref<Self>) {
        this.listener.leave();
    }
}

impl Ref<Signals> {
    fn count_handle(self, number: Number, change: i32) {
        let count = &self.handle_counts[number.index()];
        count.update(|count| count.saturating_add_signed(change));
        self.listener.set_wanted(number, self.part(), count.get() > 0);
    }

    /// Calls each handle that `is_picked` and that has seen fewer signals than `caught` counts, once.
    /// Says whether there was any.
    fn deliver(self, caught: &[u64; LIMIT], is_picked: impl Fn(Number) -> bool) -> bool {
        let mut has_delivered = false;
        self.due.append(&self.handles);
        while let Some(signal) = self.due.pop_front() {
            self.handles.push_back(signal);
            let is_owed = |number: Number| {
                is_picked(number) && signal.state.seen.get() < caught[number.index()]
            };
            if Number::new(signal.signum.get()).is_ok_and(is_owed) {
                has_delivered = true;
                signal.deliver();
            }
        }
        has_delivered
    }
}

impl Receives<Note, Delivered> for Signals {
    fn receive(this: Ref<Self>, _: Delivered) {
        // Signals that the callbacks raise wait for the next turn.
        let mut caught = [0; LIMIT];
        for number in this
            .due
            .iter()
            .chain(this.handles.iter())
            .flat_map(|signal| Number::new(signal.signum.get()))
        {
            caught[number.index()] = number.count();
        }
        let position = catch::log_position();
        for next in catch::logged(this.log_position.replace(position), position) {
            this.deliver(&caught, |number| number == next);
        }
        if (0..MOST_REPEATS).all(|_| this.deliver(&caught, |_| true)) {
            this.event_loop.ring(this.part());
        }
    }
}
