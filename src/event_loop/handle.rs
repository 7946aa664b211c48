//! What all handles share: being active, being referenced, and closing.

use super::Loop;
use crate::base::{Error, FlagCell, Link, Private, Raw, Ref, Result, UserData};
use crate::trace::call;
use num_enum::{IntoPrimitive, TryFromPrimitive};
use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::mem::MaybeUninit;

/// The types of handle, and of descriptor.
#[derive(Clone, Copy, PartialEq, IntoPrimitive, TryFromPrimitive)]
#[repr(i32)]
#[expect(clippy::enum_variant_names, reason = "the header takes its names from these")]
pub enum HandleType {
    /// None of the others.
    UnknownHandle,
    /// `uv_async_t`.
    Async,
    /// `uv_check_t`.
    Check,
    /// `uv_fs_event_t`.
    FsEvent,
    /// `uv_fs_poll_t`.
    FsPoll,
    /// `uv_handle_t`.
    Handle,
    /// `uv_idle_t`.
    Idle,
    /// `uv_pipe_t`.
    ///
    /// cbindgen:member=pipe
    NamedPipe,
    /// `uv_poll_t`.
    Poll,
    /// `uv_prepare_t`.
    Prepare,
    /// `uv_process_t`.
    Process,
    /// `uv_stream_t`.
    Stream,
    /// `uv_tcp_t`.
    Tcp,
    /// `uv_timer_t`.
    Timer,
    /// `uv_tty_t`.
    Tty,
    /// `uv_udp_t`.
    Udp,
    /// `uv_signal_t`.
    Signal,
    /// A regular file, for `uv_guess_handle`.
    File,
    /// One more than the last type.
    HandleTypeMax,
}

impl HandleType {
    /// The name that `uv_handle_type_name` gives.
    pub const fn name(self) -> Option<&'static CStr> {
        Some(match self {
            Self::Async => c"async",
            Self::Check => c"check",
            Self::FsEvent => c"fs_event",
            Self::FsPoll => c"fs_poll",
            Self::Handle => c"handle",
            Self::Idle => c"idle",
            Self::NamedPipe => c"pipe",
            Self::Poll => c"poll",
            Self::Prepare => c"prepare",
            Self::Process => c"process",
            Self::Stream => c"stream",
            Self::Tcp => c"tcp",
            Self::Timer => c"timer",
            Self::Tty => c"tty",
            Self::Udp => c"udp",
            Self::Signal => c"signal",
            Self::File => c"file",
            Self::UnknownHandle | Self::HandleTypeMax => return None,
        })
    }

    /// The same name, for a trace.
    pub fn label(self) -> &'static str {
        self.name().and_then(|name| name.to_str().ok()).unwrap_or("handle")
    }
}

bitflags::bitflags! {
    /// libuv's own bits. Programs read, set and copy this word, so it holds nothing of ours.
    #[derive(Clone, Copy)]
    #[repr(transparent)]
    pub struct Flags: u32 {
        /// `uv_close` has been called.
        const CLOSING = 0x1;
        /// The close phase has reached it.
        const CLOSED = 0x2;
        /// It has been started.
        const ACTIVE = 0x4;
        /// While active, it keeps the loop alive.
        const REFERENCED = 0x8;
        /// The writing side has been shut down.
        const SHUT = 0x200;
        /// The last read found the end.
        const READ_END = 0x800;
        /// `uv_read_start` is in force.
        const READING = 0x1000;
        /// The socket has an address.
        const BOUND = 0x2000;
        /// The stream can be read.
        const READABLE = 0x4000;
        /// The stream can be written.
        const WRITABLE = 0x8000;
        /// A write returns only when it is done.
        const BLOCKING_WRITES = 0x10_0000;
        /// The socket was bound to an IPv6 address.
        const IPV6 = 0x40_0000;
        /// For TCP: Nagle's algorithm is off.
        const NO_DELAY = 0x100_0000;
        /// For TCP: keep-alive probes are on.
        const KEEP_ALIVE = 0x200_0000;
        /// For UDP: send callbacks are running.
        const REPORTING = 0x100_0000;
        /// For UDP: the socket has a peer.
        const CONNECTED = 0x200_0000;
        /// For UDP: datagrams are received in batches.
        const BATCHED = 0x400_0000;
        /// For a signal: it stops after one callback.
        const ONE_SHOT = 0x200_0000;
    }
}

/// Called once a handle is closed, after which its memory may be freed.
pub type CloseCallback = Option<extern "C-unwind" fn(handle: Ref<Handle>)>;
/// Called by `uv_walk` for each handle.
pub type WalkCallback = Option<extern "C-unwind" fn(handle: Ref<Handle>, arg: *mut c_void)>;

/// Space that libuv's layout sets aside. This library leaves it alone.
#[derive(Clone, Copy)]
#[repr(C)]
pub union Spare {
    /// Unused.
    fd: c_int,
    /// Unused.
    reserved: [*mut c_void; 4],
}

/// What every handle starts with.
///
/// cbindgen:fields-macro=UV_HANDLE_FIELDS
#[repr(C)]
pub struct Handle {
    /// The user's own pointer. The library never changes it.
    pub data: UserData,
    /// The loop that the handle belongs to.
    pub r#loop: Ref<Loop>,
    /// Which type of handle this is.
    pub r#type: Raw<HandleType>,
    /// What `uv_close` was given.
    pub close_cb: Cell<CloseCallback>,
    /// The handle's place among the loop's.
    pub handle_queue: Link,
    /// Unused.
    u: MaybeUninit<Spare>,
    next_closing: Private<Cell<Option<Ref<Handle>>>, 1>,
    /// The handle's state, in libuv's bits.
    pub flags: FlagCell<Flags>,
    /// Counts up from 1 as a loop's handles are made. It sits in what C sees as padding.
    ///
    /// cbindgen:no-export
    serial: u32,
}

impl Handle {
    /// A handle that `uv_walk` will not show, and that needs no closing, until [`Ref::enrol`].
    #[inline(always)]
    pub fn new(event_loop: Ref<Loop>, r#type: HandleType) -> Self {
        let serial = event_loop.state.last_serial.get() % (u32::MAX - 1) + 1;
        event_loop.state.last_serial.set(serial);
        Self {
            data: UserData::default(),
            r#loop: event_loop,
            r#type: Raw::new(r#type),
            close_cb: Cell::new(None),
            handle_queue: Link::default(),
            u: MaybeUninit::uninit(),
            next_closing: Private::default(),
            flags: FlagCell::new(Flags::REFERENCED),
            serial,
        }
    }

    /// Which type of handle this is.
    pub fn kind(&self) -> HandleType {
        self.r#type.get().unwrap_or(HandleType::UnknownHandle)
    }

    /// Fails if C has passed a handle of another type.
    pub fn check_type(&self, expected: HandleType) -> Result {
        if self.r#type.is(expected) { Ok(()) } else { Err(Error::EINVAL) }
    }

    pub(super) fn serial(&self) -> u32 {
        self.serial
    }

    /// Whether it has been started and not stopped.
    pub fn is_active(&self) -> bool {
        self.flags.any(Flags::ACTIVE)
    }

    /// Whether `uv_close` has been called.
    pub fn is_closing(&self) -> bool {
        self.flags.any(Flags::CLOSING | Flags::CLOSED)
    }

    /// Starts or stops it.
    #[inline]
    pub fn set_active(&self, on: bool) {
        self.change(Flags::ACTIVE, on);
    }

    /// Sets whether it keeps the loop alive while active.
    pub fn set_referenced(&self, on: bool) {
        self.change(Flags::REFERENCED, on);
    }

    #[inline]
    fn change(&self, flag: Flags, on: bool) {
        let counts = || u32::from(self.flags.get().contains(Flags::ACTIVE | Flags::REFERENCED));
        let before = counts();
        self.flags.set(flag, on);
        let change = counts().wrapping_sub(before);
        // Programs stop and unreference handles whose loop is gone, or that never had one.
        if change != 0 {
            self.r#loop.active_handles.update(|count| count.wrapping_add(change));
        }
    }
}

impl Ref<Handle> {
    /// Makes the handle one of the user's.
    pub fn enrol(self) {
        self.r#loop.handle_queue.push_back(self);
    }

    /// Queues the close callback of a handle that has let go of everything else.
    pub fn queue_close(self) {
        self.next_closing.set(self.r#loop.state.closing.waiting.replace(Some(self)));
    }

    /// Runs `callback`, and says whether the handle is still there. It is, unless the callback ran
    /// the loop again and the close callback came in that run.
    #[inline(always)]
    pub fn outlives(self, callback: impl FnOnce()) -> bool {
        let (event_loop, serial) = (self.r#loop, self.serial);
        let finished = event_loop.state.closing.finished.get();
        callback();
        event_loop.state.closing.finished.get() == finished || event_loop.still_has(self, serial)
    }

    /// As [`Self::outlives`], but also false once `uv_close` has been called.
    #[inline(always)]
    pub fn stays_open(self, callback: impl FnOnce()) -> bool {
        self.outlives(callback) && !self.is_closing()
    }
}

/// The handles whose close callbacks have yet to run, the latest first.
pub(super) struct Closing {
    waiting: Cell<Option<Ref<Handle>>>,
    running: Cell<Option<Ref<Handle>>>,
    finished: Cell<u64>,
    cancel_request: fn(Ref<Handle>) -> bool,
}

impl Closing {
    pub fn new(cancel_request: fn(Ref<Handle>) -> bool) -> Self {
        Self { waiting: None.into(), running: None.into(), finished: 0.into(), cancel_request }
    }

    pub fn is_waiting(&self) -> bool {
        self.waiting.get().is_some()
    }

    pub fn is_running(&self) -> bool {
        self.running.get().is_some()
    }
}

impl Ref<Loop> {
    #[cold]
    fn still_has(self, handle: Ref<Handle>, serial: u32) -> bool {
        self.handle_queue.iter().any(|other| other == handle && other.serial == serial)
    }

    /// Visits the handles that exist now, oldest first.
    pub fn walk(self, mut visit: impl FnMut(Ref<Handle>)) {
        let newest = self.state.last_serial.get();
        let age = |handle: Ref<Handle>| newest.wrapping_sub(handle.serial);
        let Some(last) = self.handle_queue.back().map(age) else { return };
        let mut next = self.handle_queue.front();
        while let Some(handle) = next {
            let visited = age(handle);
            next = if handle.outlives(|| visit(handle)) {
                self.handle_queue.after(handle)
            } else {
                self.handle_queue.iter().find(|&other| age(other) < visited)
            }
            .filter(|&next| (last..visited).contains(&age(next)));
        }
    }

    #[inline]
    pub(super) fn run_closing(self) {
        let closing = &self.state.closing;
        if closing.is_running() {
            self.finish_closing();
        }
        if closing.is_waiting() {
            self.drop_withdrawn_bells();
            closing.running.set(closing.waiting.take());
            self.finish_closing();
        }
    }

    fn finish_closing(self) {
        let closing = &self.state.closing;
        while let Some(handle) = closing.running.get() {
            handle.flags.insert(Flags::CLOSED);
            if (closing.cancel_request)(handle) {
                continue;
            }
            closing.running.set(handle.next_closing.take());
            closing.finished.update(|count| count + 1);
            handle.set_referenced(false);
            handle.handle_queue.unlink();
            if let Some(callback) = handle.close_cb.get() {
                call!(handle.kind().label(), callback(handle));
            }
        }
    }
}
