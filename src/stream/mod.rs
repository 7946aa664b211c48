//! Streams: what TCP sockets, pipes and terminals have in common.

pub mod connect;
pub mod ipc;
pub mod listen;
mod read;
pub mod tty;
pub mod write;

pub use read::{AllocCallback, ReadCallback, allocate};

use crate::base::memory::Backlog;
use crate::base::{Error, List, Private, Receives, Ref, Result};
use crate::event_loop::Loop;
use crate::event_loop::handle::{Flags, Handle, HandleType};
use crate::event_loop::io::{Event, Interest, Watcher};
use crate::sys::descriptor::{Access, Descriptor, OwnedDescriptor};
use crate::sys::socket::SocketOption;
use connect::{Connect, Shutdown};
use listen::ConnectionCallback;
use std::cell::Cell;
use write::Write;

/// What TCP, pipe and terminal handles start with.
///
/// cbindgen:fields-macro=UV_STREAM_FIELDS
#[repr(C)]
pub struct Stream {
    pub handle: Handle,
    /// The bytes that have been given to `uv_write` and not yet to the kernel.
    pub write_queue_size: Cell<usize>,
    /// What `uv_read_start` was given.
    alloc_cb: Cell<AllocCallback>,
    /// What `uv_read_start` was given.
    read_cb: Cell<ReadCallback>,
    requests: Private<Requests, 2>,
    /// The descriptor.
    pub io_watcher: Watcher,
    state: Private<State, 7>,
}

#[derive(Default)]
struct Requests {
    connect: Cell<Option<Ref<Connect>>>,
    shutdown: Cell<Option<Ref<Shutdown>>>,
}

#[derive(Default)]
struct State {
    queued: List<Write>,
    /// Writes that are over, and wait for their callbacks.
    finished: List<Write>,
    /// Set while it listens.
    on_connection: Cell<ConnectionCallback>,
    delayed_error: Cell<Option<Error>>,
    /// The connection or passed descriptor that `uv_accept` takes next.
    offered: ipc::Offered,
    /// The passed descriptors behind that one.
    passed: Backlog<OwnedDescriptor>,
}

/// The keep-alive settings of a socket that was made after they were asked for: seconds before the
/// first probe, seconds between probes, and the number of probes.
pub const DEFAULT_KEEP_ALIVE: [u32; 3] = [60, 1, 10];

/// Turns keep-alive probes on, with these settings, or off.
pub fn set_keep_alive(fd: Descriptor, settings: Option<[u32; 3]>) -> Result {
    const OPTIONS: [SocketOption; 3] = [
        SocketOption::KEEP_ALIVE_IDLE,
        SocketOption::KEEP_ALIVE_INTERVAL,
        SocketOption::KEEP_ALIVE_COUNT,
    ];
    fd.set_option(SocketOption::KEEP_ALIVE, settings.is_some())?;
    if settings.is_some_and(|values| values.contains(&0)) {
        return Err(Error::EINVAL);
    }
    let mut pairs = OPTIONS.into_iter().zip(settings.into_iter().flatten());
    pairs.try_for_each(|(option, value)| fd.set_option(option, value.cast_signed()))
}

impl Stream {
    /// A stream with no descriptor.
    #[inline(always)]
    pub fn new(event_loop: Ref<Loop>, kind: HandleType) -> Self {
        Self {
            handle: Handle::new(event_loop, kind),
            write_queue_size: Cell::new(0),
            alloc_cb: Cell::new(None),
            read_cb: Cell::new(None),
            requests: Private::default(),
            io_watcher: Watcher::new::<Self>(),
            state: Private::default(),
        }
    }

    /// The descriptor, or -1.
    pub fn fd(&self) -> Descriptor {
        self.io_watcher.fd.get()
    }

    /// An error that is kept for a later call or callback to report.
    pub fn delayed_error(&self) -> &Cell<Option<Error>> {
        &self.state.delayed_error
    }

    /// Makes `fd` the stream's descriptor, with the options that were asked for before it had one.
    pub fn open(&self, fd: Descriptor, access: Access) -> Result {
        if self.handle.is_closing() {
            return Err(Error::EINVAL);
        }
        if self.fd().is_some() && self.fd() != fd {
            return Err(Error::EBUSY);
        }
        if self.handle.r#type.is(HandleType::Tcp) {
            if self.handle.flags.any(Flags::NO_DELAY) {
                fd.set_option(SocketOption::NO_DELAY, true)?;
            }
            if self.handle.flags.any(Flags::KEEP_ALIVE) {
                set_keep_alive(fd, Some(DEFAULT_KEEP_ALIVE))?;
            }
        }
        self.io_watcher.fd.set(fd);
        self.allow(access);
        Ok(())
    }

    /// Adds to the directions that the stream may be used in.
    pub fn allow(&self, access: Access) {
        let flag = |flag, on| if on { flag } else { Flags::empty() };
        self.handle
            .flags
            .insert(flag(Flags::READABLE, access.read) | flag(Flags::WRITABLE, access.write));
    }
}

impl Ref<Stream> {
    fn watch(self, interest: Interest) {
        self.handle.r#loop.watch(self.part(), interest);
    }

    fn unwatch(self, interest: Interest) {
        self.handle.r#loop.unwatch(self.part(), interest);
    }

    fn defer(self) {
        self.handle.r#loop.defer(self.part());
    }

    #[inline(always)]
    fn stays_open(self, callback: impl FnOnce()) -> bool {
        self.part::<Handle>().stays_open(callback)
    }

    /// Closes every descriptor. Requests are cancelled later, in the close phase.
    pub fn close(self) {
        self.stop_reading();
        self.handle.r#loop.close_descriptor(self.part());
        self.handle.set_active(false);
        self.handle.flags.remove(Flags::READABLE | Flags::WRITABLE);
        self.drop_offers();
    }

    /// Ends one request of a closed stream, and says whether there was one.
    pub fn cancel_request(self) -> bool {
        if let Some(connect) = self.requests.connect.take() {
            connect.finish(Err(Error::ECANCELED));
            return true;
        }
        self.fail_queued_writes(Error::ECANCELED);
        if let Some(write) = self.state.finished.pop_front() {
            write.report();
            return true;
        }
        self.requests
            .shutdown
            .take()
            .map(|shutdown| shutdown.finish(Err(Error::ECANCELED)))
            .is_some()
    }

    #[inline(always)]
    fn on_ready(self, ready: Interest) {
        // What a terminal holds is read even after a hang-up.
        let is_hung_up = ready & (Interest::HANG_UP | Interest::READ) == Interest::HANG_UP;
        let may_have_input = ready.intersects(Interest::READ | Interest::ERROR)
            || (is_hung_up && self.handle.r#type.is(HandleType::Tty));
        if may_have_input && !self.read() {
            return;
        }
        if is_hung_up && !self.stays_open(|| self.end_reading(Error::EOF)) {
            return;
        }
        if ready.intersects(Interest::WRITE | Interest::ERROR | Interest::HANG_UP) {
            self.handle.r#loop.note_stall(self.part(), !self.flush_later());
            self.finish_writing();
        }
    }
}

impl Receives<Watcher, Event> for Stream {
    fn receive(this: Ref<Self>, event: Event) {
        if this.requests.connect.get().is_some() {
            return this.continue_connecting(event);
        }
        if this.state.on_connection.get().is_some() && !matches!(event, Event::Deferred) {
            return this.continue_listening(event);
        }
        match event {
            Event::Ready(ready) => this.on_ready(ready),
            Event::Deferred => {
                this.resume_listening();
                if this.report_lost_descriptor() {
                    this.continue_writing();
                }
            }
            Event::Refused(error) => {
                this.fail_queued_writes(error);
                this.defer();
                this.end_reading(error);
            }
        }
    }
}
