//! Listening, and staying calm when descriptors run out.

use super::Stream;
use crate::base::{Error, Ref, Result};
use crate::event_loop::Loop;
use crate::event_loop::io::{Event, Interest};
use crate::event_loop::rest::Rest;
use crate::event_loop::service::Service;
use crate::sys::descriptor::{Descriptor, OwnedDescriptor};
use crate::sys::file::flags;
use crate::trace::call;
use std::{cell::Cell, ffi::c_int};

/// Called when a connection waits for `uv_accept`, or with the error that ended the listening.
pub type ConnectionCallback = Option<extern "C-unwind" fn(server: Ref<Stream>, status: c_int)>;

/// How many clients are turned away before other handles have their turn.
const MOST_REFUSALS: usize = 128;

/// What a loop's listeners share.
struct Listeners {
    /// A descriptor to give up at the limit, so that clients can be told no instead of waiting.
    reserve: Cell<Option<OwnedDescriptor>>,
}

impl Service for Listeners {
    fn new(event_loop: Ref<Loop>) -> Result<Self> {
        event_loop.service::<Rest>()?;
        Ok(Self { reserve: Cell::new(None) })
    }

    fn close(_: Ref<Self>) {}
}

impl Listeners {
    fn refill_reserve(&self) {
        let open = || {
            OwnedDescriptor::open(c"/", flags::READ, 0).ok().map(OwnedDescriptor::above_standard)
        };
        self.reserve.set(self.reserve.take().or_else(open));
    }

    /// Closes waiting connections, and says whether it could.
    fn turn_away(&self, listener: Descriptor) -> bool {
        let had_reserve = self.reserve.take().is_some();
        // Whoever shares the socket can make it blocking, and only one client is known to wait.
        let most = if listener.is_blocking() { 1 } else { MOST_REFUSALS };
        let refused = (0..most).take_while(|_| had_reserve && listener.accept().is_ok()).count();
        self.refill_reserve();
        refused > 0
    }
}

impl Ref<Stream> {
    /// Starts to listen on the stream's socket.
    pub fn listen(self, backlog: c_int, callback: ConnectionCallback) -> Result {
        extern "C-unwind" fn ignore(_: Ref<Stream>, _: c_int) {}
        let listeners = self.handle.r#loop.service::<Listeners>()?;
        self.fd().listen(backlog)?;
        listeners.refill_reserve();
        self.state.on_connection.set(callback.or(Some(ignore)));
        self.resume_listening();
        self.handle.set_active(true);
        Ok(())
    }

    /// Watches for the next connection, unless the last has yet to be accepted.
    pub(super) fn resume_listening(self) {
        if self.state.on_connection.get().is_some()
            && self.offered().is_none()
            && !self.handle.is_closing()
        {
            self.watch(Interest::READ);
        }
    }

    pub(super) fn continue_listening(self, event: Event) {
        let event_loop = self.handle.r#loop;
        let result = match event {
            Event::Refused(error) => Err(error),
            _ if self.offered().is_some() => return self.unwatch(Interest::READ),
            _ => self.fd().accept(),
        };
        match result {
            Ok(connection) => {
                self.state.offered.set(event_loop.admit(connection));
                if self.announce() && self.offered().is_some() {
                    self.unwatch(Interest::READ);
                }
            }
            // A local socket that has been shut down says this for ever.
            Err(Error::EAGAIN) if matches!(event, Event::Ready(ready) if ready.contains(Interest::HANG_UP)) =>
            {
                self.stop_listening(Error::EINVAL);
            }
            Err(Error::EAGAIN) => event_loop.false_alarm(self.part()),
            Err(error @ (Error::EBADF | Error::EINVAL | Error::ENOTSOCK | Error::EEXIST)) => {
                self.stop_listening(error)
            }
            // The fault lay with that one connection, which is gone.
            Err(Error::ECONNABORTED | Error::EPROTO) => {}
            Err(error) => self.ride_out(error),
        }
    }

    #[cold]
    fn ride_out(self, error: Error) {
        let Some(listeners) = self.handle.r#loop.existing_service::<Listeners>() else { return };
        if !(matches!(error, Error::EMFILE | Error::ENFILE) && listeners.turn_away(self.fd())) {
            self.handle.r#loop.rest(self.part(), Interest::READ);
        }
    }

    #[cold]
    fn stop_listening(self, error: Error) {
        self.unwatch(Interest::READ);
        self.handle.set_active(false);
        if let Some(callback) = self.state.on_connection.take() {
            call!(self.handle.kind().label(), callback(self, error.code()));
        }
    }

    fn announce(self) -> bool {
        let Some(callback) = self.state.on_connection.get() else { return true };
        self.stays_open(|| call!(self.handle.kind().label(), callback(self, 0)))
    }
}
