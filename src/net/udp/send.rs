//! Sending. The first datagram leaves at once, and those queued behind it leave together.

use super::{Udp, UdpFlags};
use crate::base::buffer::{self, Buffer, Buffers};
use crate::base::{Error, Link, Private, Ref, Result, Uninit, status};
use crate::event_loop::handle::{Flags, Handle, HandleType};
use crate::event_loop::io::Interest;
use crate::event_loop::request::{Request, RequestType};
use crate::sys::address::{Address, Family};
use crate::sys::datagram::{self, Batch};
use crate::trace::call;
use std::cell::{Cell, RefCell};
use std::{ffi::c_int, iter};

/// Called once a datagram has been handed to the kernel, or with the reason that it was not.
pub type UdpSendCallback = Option<extern "C-unwind" fn(req: Ref<UdpSend>, status: c_int)>;

/// A request to send a datagram.
#[repr(C)]
pub struct UdpSend {
    pub request: Request<Outcome>,
    /// The socket.
    pub handle: Ref<Udp>,
    /// The callback.
    cb: Cell<UdpSendCallback>,
    pub state: Private<State, 30>,
}

/// A send's own state.
pub struct State {
    pub link: Link,
    /// Of no family, on a connected socket.
    target: Address,
    buffers: RefCell<Buffers>,
}

/// What is known once a send is over.
pub struct Outcome {
    size: usize,
    result: Cell<Result>,
}

/// Something that can be sent.
pub trait Datagram {
    /// Lends its bytes and its target to `act`.
    fn with<T>(&self, act: impl FnOnce(&[Buffer], Option<&Address>) -> T) -> T;
}

impl Datagram for Ref<UdpSend> {
    fn with<T>(&self, act: impl FnOnce(&[Buffer], Option<&Address>) -> T) -> T {
        act(self.state.buffers.borrow_mut().remaining(), self.state.target.specified())
    }
}

impl Datagram for (&[Buffer], Option<Address>) {
    fn with<T>(&self, act: impl FnOnce(&[Buffer], Option<&Address>) -> T) -> T {
        act(self.0, self.1.as_ref().and_then(Address::specified))
    }
}

impl Udp {
    /// Sends from the front of `datagrams`, and says how many went. An error is the first one's own.
    fn send_some(
        &self,
        batch: &mut Batch,
        datagrams: impl Iterator<Item: Datagram> + Clone,
    ) -> Result<usize> {
        let mut rest = datagrams.clone();
        let (Some(first), is_alone) = (rest.next(), rest.next().is_none()) else { return Ok(0) };
        if !is_alone {
            loop {
                datagrams
                    .clone()
                    .all(|datagram| datagram.with(|buffers, target| batch.add(buffers, target)));
                if batch.is_empty() {
                    break;
                }
                if let count @ 1.. = batch.send()? {
                    return Ok(count);
                }
            }
        }
        first.with(|buffers, target| datagram::send(self.fd(), buffers, target)).map(|()| 1)
    }

    /// The size of a datagram that is allowed.
    fn check_send(&self, buffers: &[Buffer], target: Option<&Address>) -> Result<usize> {
        self.handle.check_type(HandleType::Udp)?;
        match (target.map(Address::family), self.handle.flags.any(Flags::CONNECTED)) {
            (Some(_), true) => Err(Error::EISCONN),
            (None, false) => Err(Error::EDESTADDRREQ),
            (Some(Some(Family::Unspecified)), _) => Err(Error::EINVAL),
            _ => buffer::checked_write(buffers),
        }
    }

    fn prepare_socket(&self, target: Option<&Address>) -> Result {
        match target.and_then(Address::family) {
            Some(family) => self.bound_socket(family, UdpFlags::empty()),
            None => self.io_watcher.descriptor(),
        }
        .map(drop)
    }

    fn check_queue_is_empty(&self) -> Result {
        if self.send_queue_count.get() == 0 { Ok(()) } else { Err(Error::EAGAIN) }
    }

    /// Sends one datagram now, unless that would overtake a queued one, and gives its size.
    pub fn try_send(&self, buffers: &[Buffer], target: Option<&Address>) -> Result<usize> {
        let size = self.check_send(buffers, target)?;
        self.check_queue_is_empty()?;
        self.prepare_socket(target)?;
        datagram::send(self.fd(), buffers, target).map(|()| size)
    }

    /// Sends as many of `datagrams` as the kernel takes now. Fails if any is not allowed, or
    /// the first does not go.
    pub fn try_send_many<D: Datagram>(
        &self,
        count: usize,
        datagram: impl Fn(usize) -> Result<D>,
    ) -> Result<usize> {
        for index in 0..count {
            datagram(index)?.with(|buffers, _| buffer::checked_write(buffers))?;
        }
        self.check_queue_is_empty()?;
        self.io_watcher.descriptor().map_err(|_| Error::EINVAL)?;
        let (mut batch, mut sent) = (Batch::new(self.fd()), 0);
        while sent < count {
            match self.send_some(&mut batch, (sent..count).filter_map(|index| datagram(index).ok()))
            {
                Ok(more) => sent += more,
                Err(error) if sent == 0 => return Err(error),
                Err(_) => break,
            }
        }
        Ok(sent)
    }

    /// Ends the first send that is not over.
    fn finish_next(&self, result: Result) {
        if let Some(send) = self.state.unsent.get() {
            send.request.reserved.result.set(result);
            self.state.unsent.set(self.state.sends.after(send));
        }
    }

    pub(super) fn fail_unsent(&self, error: Error) {
        while self.state.unsent.get().is_some() {
            self.finish_next(Err(error));
        }
    }

    fn next_finished(&self) -> Option<Ref<UdpSend>> {
        self.state.sends.front().filter(|&send| Some(send) != self.state.unsent.get())
    }
}

impl Ref<UdpSend> {
    fn report(self) {
        let (udp, outcome) = (self.handle, &self.request.reserved);
        self.state.link.unlink();
        self.state.buffers.borrow_mut().clear();
        udp.send_queue_size.update(|size| size - outcome.size);
        udp.send_queue_count.update(|count| count - 1);
        udp.handle.r#loop.remove_request();
        if let Some(callback) = self.cb.get() {
            call!("udp_send", callback(self, status(outcome.result.get())));
        }
    }
}

impl Ref<Udp> {
    /// Sends a datagram, after every earlier one.
    pub fn send(
        self,
        memory: Uninit<UdpSend>,
        buffers: &[Buffer],
        target: Option<&Address>,
        callback: UdpSendCallback,
    ) -> Result {
        let size = self.check_send(buffers, target)?;
        self.prepare_socket(target)?;
        let send = memory.init(UdpSend {
            request: Request::new(RequestType::UdpSend, Outcome { size, result: Ok(()).into() }),
            handle: self,
            cb: callback.into(),
            state: Private::new(State {
                link: Link::default(),
                target: target.copied().unwrap_or_else(|| Address::any(Family::Unspecified)),
                buffers: Buffers::new(buffers)?.into(),
            }),
        });
        self.state.sends.push_back(send);
        self.state.unsent.update(|first| first.or(Some(send)));
        self.send_queue_size.update(|total| total + size);
        self.send_queue_count.update(|count| count + 1);
        self.handle.r#loop.add_request();
        self.handle.set_active(true);
        // A send from a send callback waits, or a chain of them would never return to the loop.
        if self.send_queue_count.get() == 1 && !self.handle.flags.any(Flags::REPORTING) {
            self.flush();
        }
        self.watch_for_room();
        Ok(())
    }

    fn watch_for_room(self) {
        if self.state.unsent.get().is_some() {
            self.handle.r#loop.watch(self.part(), Interest::WRITE);
        }
    }

    /// Sends until the kernel takes no more or one fails, and runs no callback. False if it took
    /// nothing of what there was.
    fn flush(self) -> bool {
        let (mut batch, before) = (Batch::new(self.fd()), self.state.unsent.get());
        while let Some(first) = self.state.unsent.get() {
            match self.send_some(
                &mut batch,
                iter::successors(Some(first), |&send| self.state.sends.after(send)),
            ) {
                Ok(count) => (0..count).for_each(|_| self.finish_next(Ok(()))),
                Err(Error::EAGAIN) => return self.state.unsent.get() != before,
                Err(error) => {
                    self.finish_next(Err(error));
                    self.handle.r#loop.defer(self.part());
                    break;
                }
            }
            if self.state.unsent.get().is_none() {
                self.handle.r#loop.defer(self.part());
            }
        }
        true
    }

    /// Sends, and reports the sends that are over. `is_writable` is the kernel's own claim.
    pub(super) fn continue_sending(self, is_writable: bool) {
        let (handle, event_loop) = (self.part::<Handle>(), self.handle.r#loop);
        let has_stalled = !self.flush();
        self.watch_for_room();
        if is_writable {
            event_loop.note_stall(self.part(), has_stalled);
        }
        while let Some(send) = self.next_finished() {
            let has_more = !handle.is_closing() && self.send_queue_count.get() > 1;
            handle.flags.insert(Flags::REPORTING);
            if !handle.outlives(|| event_loop.resumable(self.part(), has_more, || send.report())) {
                return;
            }
        }
        handle.flags.remove(Flags::REPORTING);
        if self.state.unsent.get().is_none() {
            self.unwatch(Interest::WRITE);
        }
    }

    /// Ends one send of a closed handle, and says whether there was one.
    pub fn cancel_request(self) -> bool {
        self.fail_unsent(Error::ECANCELED);
        self.next_finished().map(Ref::<UdpSend>::report).is_some()
    }
}
