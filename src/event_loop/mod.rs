//! The loop, and the handles that need nothing else.
//!
//! A callback may run the loop again, or leave it by an exception or `longjmp`. So every batch that
//! is being worked through is kept in the loop, never on the stack, and the next run finishes it.

pub mod alarm;
mod barrier;
mod gather;
pub mod handle;
pub mod hooks;
pub mod io;
pub mod mail;
pub mod metrics;
pub mod patience;
pub mod poll;
pub mod request;
pub mod rest;
mod rounds;
pub mod run;
pub mod service;
mod talk;
pub mod timer;
mod trail;
pub mod wait;
pub mod wake;
mod wheel;

use crate::base::memory::Owned;
use crate::base::{Error, List, Private, Ref, Result, Uninit, UserData};
use crate::sys::{clock, locks::PosixMutex, poller::Poller, signal};
use crate::trace::Track;
use handle::{Closing, Handle};
use hooks::{CheckPhase, Hooks, IdlePhase, PreparePhase};
use num_enum::TryFromPrimitive;
use std::cell::Cell;
use std::ffi::{c_int, c_uint};
use std::mem::MaybeUninit;

/// An event loop. One thread at a time may use it and its handles.
#[repr(C)]
pub struct Loop {
    /// The user's own pointer. The library never changes it.
    pub data: UserData,
    /// How many handles are active and referenced.
    pub active_handles: Cell<c_uint>,
    /// Every handle that has not finished closing.
    pub handle_queue: List<Handle>,
    /// The requests whose callbacks have yet to run.
    pub active_reqs: ActiveRequests,
    /// The library's own.
    internal_fields: Ref<Core>,
    /// Set by `uv_stop`.
    pub stop_flag: Cell<c_uint>,
    state: Private<State, 94>,
    /// Unused. The size of libuv's loop follows that of a mutex, which differs between processors.
    padding: MaybeUninit<PosixMutex>,
}

/// A count of requests.
#[derive(Default)]
#[repr(C, align(8))]
pub struct ActiveRequests {
    /// How many there are.
    pub count: Cell<c_uint>,
}

/// What `uv_loop_configure` can set.
///
/// cbindgen:prefix=UV_LOOP_
#[derive(Clone, Copy, TryFromPrimitive)]
#[repr(i32)]
pub enum LoopOption {
    /// Blocks a signal while the loop sleeps. The next argument is the signal: only `SIGPROF`.
    BlockSignal,
    /// Measures the time that the loop spends waiting, for `uv_metrics_idle_time`.
    ///
    /// cbindgen:prefix=UV_
    MetricsIdleTime,
    /// Accepted and ignored, since this library does not use io_uring.
    UseIoUringSqpoll,
}

/// The part that fits in the caller's memory.
struct State {
    /// Milliseconds, as of the last update.
    time: Cell<u64>,
    idle: Hooks<IdlePhase>,
    prepare: Hooks<PreparePhase>,
    check: Hooks<CheckPhase>,
    closing: Closing,
    io: io::Queues,
    waiting: wait::Waiting,
    gathering: gather::Gathering,
    metrics: metrics::Counters,
    track: Track,
    /// The number that the last handle was given.
    last_serial: Cell<u32>,
    core: Cell<Option<Owned<Core>>>,
    /// Programs close a loop from its last close callback, and run one that is closed.
    is_closed: Cell<bool>,
}

/// The part that does not fit, and all that closing the loop releases.
struct Core {
    services: service::Services,
    descriptors: io::Table,
    poller: Poller,
    mail: mail::Mail,
    timers: wheel::Wheel,
}

fn milliseconds() -> u64 {
    clock::monotonic() / 1_000_000
}

impl Loop {
    /// Makes a loop. It calls `cancel_request` on a closed handle until that finds no request left.
    pub fn init(
        memory: Uninit<Self>,
        cancel_request: fn(Ref<Handle>) -> bool,
    ) -> Result<Ref<Self>> {
        let time = milliseconds();
        let core = Owned::new(Core {
            services: Default::default(),
            descriptors: Default::default(),
            poller: Poller::new()?,
            mail: Default::default(),
            timers: wheel::Wheel::new(time),
        })?;
        let event_loop = memory.init(Self {
            data: UserData::default(),
            active_handles: Cell::new(0),
            handle_queue: List::default(),
            active_reqs: ActiveRequests::default(),
            internal_fields: core.get(),
            stop_flag: Cell::new(0),
            state: Private::new(State {
                time: Cell::new(time),
                idle: Hooks::default(),
                prepare: Hooks::default(),
                check: Hooks::default(),
                closing: Closing::new(cancel_request),
                io: Default::default(),
                waiting: Default::default(),
                gathering: Default::default(),
                metrics: Default::default(),
                track: Track::default(),
                last_serial: Cell::new(0),
                core: Cell::new(Some(core)),
                is_closed: Cell::new(false),
            }),
            padding: MaybeUninit::uninit(),
        });
        event_loop.leave_mail();
        Ok(event_loop)
    }

    fn core(&self) -> &Core {
        &self.internal_fields
    }

    /// The loop's time, in milliseconds.
    pub fn now(&self) -> u64 {
        self.state.time.get()
    }

    /// Reads the clock.
    pub fn update_time(&self) {
        self.state.time.set(milliseconds());
    }

    /// The poller's own descriptor; -1 once the loop is closed.
    pub fn backend_descriptor(&self) -> c_int {
        if self.state.is_closed.get() { -1 } else { self.core().poller.descriptor().0 }
    }

    /// Sets an option. Only `BlockSignal` has an argument.
    pub fn configure(&self, option: LoopOption, argument: impl FnOnce() -> c_int) -> Result {
        match option {
            LoopOption::BlockSignal if argument() != signal::PROFILE => return Err(Error::EINVAL),
            LoopOption::BlockSignal => self.state.waiting.blocked_signal.set(Some(signal::PROFILE)),
            LoopOption::MetricsIdleTime => self.state.metrics.measures_idle_time.set(true),
            LoopOption::UseIoUringSqpoll => {}
        }
        Ok(())
    }
}

impl Ref<Loop> {
    /// Releases everything, unless a handle or request is left.
    pub fn close(self) -> Result {
        if self.active_reqs.count.get() > 0 || !self.handle_queue.is_empty() {
            return Err(Error::EBUSY);
        }
        if let Some(core) = self.state.core.take() {
            self.close_services();
            self.wait_for_senders();
            self.state.is_closed.set(true);
            drop(core);
        }
        Ok(())
    }

    /// Gives a forked child kernel objects of its own.
    pub fn after_fork(self) -> Result {
        self.reset_mail();
        self.renew_poller()?;
        self.fork_services()?;
        self.leave_mail();
        Ok(())
    }
}
