//! Readiness through epoll.
//!
//! mio owns the epoll descriptor, the event buffer and the wake-up. It registers only
//! edge-triggered, under which a short read cannot be told from a drained descriptor, so
//! descriptors are registered here, level-triggered.

use crate::base::{Error, Result, headroom};
use crate::sys::descriptor::Descriptor;
use crate::sys::{check, signal};
use mio::{Events, Poll, Token, Waker};
use std::cell::{Cell, RefCell, UnsafeCell};
use std::ffi::c_int;
use std::{hint::black_box, io, os::fd::AsRawFd, time::Duration};

bitflags::bitflags! {
    /// What a descriptor is watched for, or is ready for.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct Interest: u16 {
        /// A read would not block.
        const READ = libc::EPOLLIN as u16;
        /// A write would not block.
        const WRITE = libc::EPOLLOUT as u16;
        /// Urgent data has arrived.
        const PRIORITY = libc::EPOLLPRI as u16;
        /// The peer will send no more.
        const DISCONNECT = libc::EPOLLRDHUP as u16;
        /// An error is waiting. Always reported.
        const ERROR = libc::EPOLLERR as u16;
        /// The other end is gone. Always reported.
        const HANG_UP = libc::EPOLLHUP as u16;
    }
}

/// One thing that a wait found.
pub enum Found {
    /// A descriptor that was registered with this token is ready.
    Ready(u64, Interest),
    /// [`Poller::wake`] was called.
    Wake,
}

const WAKE: Token = Token(usize::MAX);
const SMALL_BATCH: usize = 64;
const LARGE_BATCH: usize = 1024;

/// An epoll set, and the batch of events that it last gave.
pub struct Poller {
    poll: RefCell<Poll>,
    waker: UnsafeCell<Waker>,
    events: RefCell<Events>,
    next_event: Cell<usize>,
    descriptor: Descriptor,
}

impl Poller {
    /// An empty set.
    pub fn new() -> Result<Self> {
        let (poll, waker) = Self::open()?;
        Ok(Self {
            descriptor: Descriptor(poll.as_raw_fd()),
            poll: poll.into(),
            waker: waker.into(),
            events: Events::with_capacity(SMALL_BATCH).into(),
            next_event: Cell::new(0),
        })
    }

    fn open() -> Result<(Poll, Waker)> {
        headroom()?;
        let poll = Poll::new()?;
        let waker = Waker::new(poll.registry(), WAKE)?;
        // A daemon that has closed 0 to 2 puts other files there later. These two hold such numbers
        // while another pair is made.
        if Descriptor(poll.as_raw_fd()).is_standard() {
            return Self::open().or(Ok((poll, waker)));
        }
        Ok((poll, waker))
    }

    /// Swaps in an empty set under the same number. No call of [`Self::wake`] may be under way.
    pub fn renew(&self) -> Result {
        let (poll, waker) = Self::open()?;
        Descriptor(poll.as_raw_fd()).duplicate_onto(self.descriptor, true)?;
        // SAFETY: only `wake` reads the waker, and the caller has waited for every such call.
        unsafe { *self.waker.get() = waker };
        self.events.borrow_mut().clear();
        Ok(())
    }

    /// A descriptor that is readable whenever a wait would find something.
    pub fn descriptor(&self) -> Descriptor {
        self.descriptor
    }

    /// Ends the current or the next wait. Any thread or signal handler may call it.
    pub fn wake(&self) {
        // SAFETY: see `renew`. Writing to an eventfd fails only if the program has closed it.
        let _ = unsafe { &*self.waker.get() }.wake();
    }

    fn control(&self, operation: c_int, fd: Descriptor, token: u64, interest: Interest) -> Result {
        let mut event = libc::epoll_event { events: interest.bits().into(), u64: token };
        // SAFETY: `event` outlives the call.
        check(unsafe { libc::epoll_ctl(self.descriptor.0, operation, fd.0, &raw mut event) })
            .map(drop)
    }

    /// Watches `fd`. `registered` is a guess that saves a call when it is right. A descriptor that
    /// is always ready, such as a regular file, gives `EPERM`.
    pub fn register(
        &self,
        fd: Descriptor,
        token: u64,
        interest: Interest,
        registered: bool,
    ) -> Result {
        let operation = if registered { libc::EPOLL_CTL_MOD } else { libc::EPOLL_CTL_ADD };
        match self.control(operation, fd, token, interest) {
            Err(Error::ENOENT) => self.control(libc::EPOLL_CTL_ADD, fd, token, interest),
            Err(Error::EEXIST) => self.control(libc::EPOLL_CTL_MOD, fd, token, interest),
            result => result,
        }
    }

    /// Stops watching `fd`, if it was watched. Fails as `register` would for an unfit descriptor.
    pub fn deregister(&self, fd: Descriptor) -> Result {
        match self.control(libc::EPOLL_CTL_DEL, fd, 0, Interest::empty()) {
            Err(Error::ENOENT) => Ok(()),
            result => result,
        }
    }

    /// Fetches a new batch, and says whether it has anything. A signal leaves it empty.
    #[inline(always)]
    pub fn wait(&self, timeout: Option<Duration>, blocked_signal: Option<c_int>) -> Result<bool> {
        // mio declares that `epoll_wait` never unwinds, but `pthread_cancel` does. Behind a pointer
        // the compiler cannot act on that.
        let fetch = black_box(Self::fetch as fn(&Self, Option<Duration>) -> io::Result<()>);
        let mask = blocked_signal.filter(|_| timeout != Some(Duration::ZERO)).map(signal::block);
        let result = fetch(self, timeout).map_err(Error::from);
        if let Some(mask) = mask {
            mask.restore();
        }
        if self.is_full() && self.events.borrow().capacity() < LARGE_BATCH && headroom().is_ok() {
            return self.fetch_larger_batch();
        }
        match result {
            Ok(()) | Err(Error::EINTR) => Ok(!self.events.borrow().is_empty()),
            Err(error) => Err(error),
        }
    }

    #[cold]
    #[inline(never)]
    fn fetch_larger_batch(&self) -> Result<bool> {
        self.events.replace(Events::with_capacity(LARGE_BATCH));
        self.wait(Some(Duration::ZERO), None)
    }

    fn fetch(&self, timeout: Option<Duration>) -> io::Result<()> {
        self.next_event.set(0);
        // SAFETY: no borrow is live, as none outlasts a method. A guard would stay set if the wait
        // were left by `siglongjmp` or cancellation.
        unsafe { (*self.poll.as_ptr()).poll(&mut *self.events.as_ptr(), timeout) }
    }

    /// Whether any of the batch is left.
    pub fn has_events(&self) -> bool {
        self.events.borrow().iter().count() > self.next_event.get()
    }

    /// Whether more may be ready than the batch could hold.
    pub fn is_full(&self) -> bool {
        let events = self.events.borrow();
        events.iter().count() == events.capacity()
    }

    /// Whether the rest of the batch has a [`Found::Wake`].
    pub fn has_wake(&self) -> bool {
        self.events.borrow().iter().skip(self.next_event.get()).any(|event| event.token() == WAKE)
    }

    /// The batch's next event. The place is kept here, so a nested run leaves nothing stale.
    pub fn next(&self) -> Option<Found> {
        let events = self.events.borrow();
        let event = events.iter().nth(self.next_event.get())?;
        self.next_event.update(|index| index + 1);
        Some(match event.token() {
            WAKE => Found::Wake,
            Token(token) => Found::Ready(token as u64, readiness(event)),
        })
    }
}

/// mio's accessors merge `EPOLLPRI` into `EPOLLIN` and hide a lone `EPOLLRDHUP`.
fn readiness(event: &mio::event::Event) -> Interest {
    // SAFETY: an `Event` is a transparent `epoll_event`; `transmute` checks that the size still is.
    let raw = unsafe { std::mem::transmute::<mio::event::Event, libc::epoll_event>(event.clone()) };
    Interest::from_bits_truncate(raw.events as u16)
}
