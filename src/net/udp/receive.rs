//! Receiving.

use super::{Udp, UdpFlags};
use crate::base::buffer::Buffer;
use crate::base::memory::{Backlog, Vector};
use crate::base::{Error, Ref, Result};
use crate::event_loop::handle::{Flags, Handle, HandleType};
use crate::event_loop::io::Interest;
use crate::stream::{AllocCallback, allocate};
use crate::sys::address::{Family, sockaddr};
use crate::sys::datagram::{self, MAX_SIZE, Received};
use crate::trace::call;
use arrayvec::ArrayVec;
use std::cell::Cell;
use std::{ffi::c_uint, ptr};

/// Hands the buffer back with the size and sender of a datagram, or with an error. No bytes and no
/// sender means that nothing more has arrived.
pub type UdpReceiveCallback = Option<
    extern "C-unwind" fn(
        handle: Ref<Udp>,
        nread: isize,
        buf: &Buffer,
        addr: *const sockaddr,
        flags: c_uint,
    ),
>;

/// How many datagrams one socket gets before the others have their turn.
const MOST_DATAGRAMS: usize = 32;

/// Both are set while the handle receives.
#[derive(Default)]
pub(super) struct Receiver {
    allocate: Cell<AllocCallback>,
    deliver: Cell<UdpReceiveCallback>,
}

/// The rest of a batch in the middle of which the user stopped, kept for the next start.
pub(super) type Held = Backlog<(Received, Vector<u8>)>;

/// Where a round of receiving takes its datagrams from.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Socket,
    ErrorQueue,
    Held,
}

/// How a round goes on after one buffer.
enum Next {
    /// So many datagrams came, and there may be more.
    More(usize),
    Stop,
    /// The handle is closing or gone.
    Closed,
}

impl Ref<Udp> {
    /// Starts to receive, on any IPv4 address and port if there is no socket.
    pub fn start_receiving(self, allocate: AllocCallback, deliver: UdpReceiveCallback) -> Result {
        self.handle.check_type(HandleType::Udp)?;
        if allocate.is_none() || deliver.is_none() {
            return Err(Error::EINVAL);
        }
        if self.is_receiving() {
            return Err(Error::EALREADY);
        }
        self.bound_socket(Family::V4, UdpFlags::empty())?;
        self.receiver.allocate.set(allocate);
        self.receiver.deliver.set(deliver);
        self.handle.r#loop.watch(self.part(), Interest::READ);
        self.handle.set_active(true);
        if self.has_held() {
            self.handle.r#loop.defer(self.part());
        }
        Ok(())
    }

    /// Stops receiving.
    pub fn stop_receiving(self) {
        self.receiver.allocate.set(None);
        self.receiver.deliver.set(None);
        self.unwatch(Interest::READ);
    }

    fn is_receiving(self) -> bool {
        self.receiver.deliver.get().is_some()
    }

    /// Stops, and tells a receiver why.
    pub(super) fn end_receiving(self, error: Error) {
        let callback = self.receiver.deliver.get();
        self.stop_receiving();
        self.deliver(callback, Err(error), Buffer::NONE, None, UdpFlags::empty());
    }

    /// Runs a receive callback, and says whether the handle is still there.
    fn deliver(
        self,
        callback: UdpReceiveCallback,
        result: Result,
        buffer: Buffer,
        datagram: Option<&Received>,
        mut flags: UdpFlags,
    ) -> bool {
        let Some(callback) = callback else { return true };
        let size = datagram.map_or(0, |datagram| datagram.size.cast_signed());
        let count = result.map_or_else(|error| error.code() as isize, |()| size);
        let peer = datagram.map_or(ptr::null(), |datagram| datagram.peer.as_ptr());
        flags.set(UdpFlags::PARTIAL, datagram.is_some_and(|datagram| datagram.is_cut));
        self.part::<Handle>()
            .outlives(|| call!("udp", callback(self, count, &buffer, peer, flags.bits())))
    }

    /// Receives what has arrived, and says whether the handle is still open.
    pub(super) fn on_input(self, ready: Interest) -> bool {
        self.deliver_held()
            && (!ready.contains(Interest::READ) || self.receive_from(Source::Socket, ready))
            && (!ready.contains(Interest::ERROR) || self.receive_from(Source::ErrorQueue, ready))
    }

    pub(super) fn deliver_held(self) -> bool {
        !self.has_held() || self.receive_from(Source::Held, Interest::empty())
    }

    fn receive_from(self, source: Source, ready: Interest) -> bool {
        let mut received = 0;
        while received < MOST_DATAGRAMS
            && self.is_receiving()
            && (source == Source::Held) == self.has_held()
        {
            let is_expected = received == 0 && source == Source::Socket;
            match self.fill_buffer(source, is_expected.then_some(ready)) {
                Next::More(count) => received += count,
                Next::Stop => break,
                Next::Closed => return false,
            }
        }
        if self.is_receiving() && self.has_held() {
            self.handle.r#loop.defer(self.part());
        }
        true
    }

    /// Borrows one buffer from the user and hands it back. `promised` is what the poller said, if
    /// nothing has been read since.
    fn fill_buffer(self, source: Source, promised: Option<Interest>) -> Next {
        let lender = self.receiver.deliver.get();
        let Some(buffer) = allocate(self.part(), self.receiver.allocate.get()) else {
            return Next::Closed;
        };
        let callback = self.receiver.deliver.get().or(lender);
        let mut datagrams = ArrayVec::new();
        let mut queued_error = None;
        let result = match source {
            _ if !self.is_receiving() => Err(Error::EAGAIN),
            _ if buffer.is_unusable() => Err(Error::ENOBUFS),
            _ if self.is_batched() && buffer.len() < MAX_SIZE => Err(Error::EINVAL),
            Source::Held => self.take_held(buffer).map(|datagram| datagrams.push(datagram)),
            Source::ErrorQueue => {
                datagram::receive_error(self.fd(), buffer).map(|(error, datagram)| {
                    queued_error = Some(error);
                    datagrams.push(datagram);
                })
            }
            Source::Socket if self.is_batched() => {
                datagram::receive_many(self.fd(), buffer, &mut datagrams)
            }
            Source::Socket => {
                datagram::receive(self.fd(), buffer).map(|datagram| datagrams.push(datagram))
            }
        };
        let flags =
            if queued_error.is_some() { UdpFlags::LINUX_RECVERR } else { UdpFlags::empty() };
        let status = queued_error.map_or(Ok(()), Err);
        let exists = match result {
            Ok(()) if self.is_batched() => self.deliver_batch(status, buffer, &datagrams, flags),
            Ok(()) => self.deliver(callback, status, buffer, datagrams.first(), flags),
            Err(error) => {
                let result = self.weigh_failure(error, promised);
                self.deliver(callback, result, buffer, None, flags)
            }
        };
        match result {
            _ if !exists || self.handle.is_closing() => Next::Closed,
            Ok(()) => Next::More(datagrams.len().max(1)),
            Err(_) => Next::Stop,
        }
    }

    /// What to tell the user of a failed receive. Stops receiving if it would fail so for ever.
    fn weigh_failure(self, error: Error, promised: Option<Interest>) -> Result {
        match (error, promised) {
            // The program has shut the socket down.
            (Error::EAGAIN, Some(ready))
                if ready.contains(Interest::HANG_UP) && self.is_receiving() =>
            {
                self.stop_receiving();
                Err(Error::EOF)
            }
            (Error::EAGAIN, _) => {
                if promised.is_some() {
                    self.handle.r#loop.false_alarm(self.part());
                }
                Ok(())
            }
            (Error::EBADF | Error::ENOTSOCK, _) => {
                self.stop_receiving();
                Err(error)
            }
            _ => Err(error),
        }
    }

    fn is_batched(self) -> bool {
        self.handle.flags.any(Flags::BATCHED)
    }

    fn deliver_batch(
        self,
        status: Result,
        buffer: Buffer,
        datagrams: &[Received],
        flags: UdpFlags,
    ) -> bool {
        let chunk = |index| buffer.slice(index * MAX_SIZE, MAX_SIZE);
        let mut callback = self.receiver.deliver.get();
        for (index, datagram) in datagrams.iter().enumerate() {
            // With no memory to keep them in, late datagrams are better than lost ones.
            if self.handle.is_closing()
                || (!self.is_receiving() && self.hold(datagrams, index, chunk).is_ok())
            {
                break;
            }
            callback = self.receiver.deliver.get().or(callback);
            if !self.deliver(
                callback,
                status,
                chunk(index),
                Some(datagram),
                flags | UdpFlags::MMSG_CHUNK,
            ) {
                return false;
            }
        }
        self.deliver(
            self.receiver.deliver.get().or(callback),
            Ok(()),
            buffer,
            None,
            UdpFlags::MMSG_FREE,
        )
    }

    #[cold]
    fn hold(self, datagrams: &[Received], first: usize, chunk: impl Fn(usize) -> Buffer) -> Result {
        let keep = |(index, datagram): (usize, &Received)| {
            let mut bytes = Vector::new();
            chunk(index).slice(0, datagram.size).copy_to(&mut bytes)?;
            self.state.held.push((*datagram, bytes))
        };
        datagrams
            .iter()
            .enumerate()
            .skip(first)
            .try_for_each(keep)
            .inspect_err(|_| self.state.held.clear())
    }

    fn has_held(self) -> bool {
        self.state.held.len() > 0
    }

    fn take_held(self, buffer: Buffer) -> Result<Received> {
        let (datagram, bytes) = self.state.held.pop().ok_or(Error::EAGAIN)?;
        buffer.fill(&bytes);
        Ok(datagram)
    }
}
