//! The two ends of a connection's life: connecting, and shutting down.

use super::Stream;
use crate::base::{Error, Private, Ref, Result, Uninit, status};
use crate::event_loop::handle::Flags;
use crate::event_loop::io::{Event, Interest};
use crate::event_loop::request::{Request, RequestType};
use crate::trace::call;
use std::{cell::Cell, ffi::c_int};

/// Called once the connection is made, or with the reason that it was not.
pub type ConnectCallback = Option<extern "C-unwind" fn(req: Ref<Connect>, status: c_int)>;
/// Called once the writing side is shut down, or with the reason that it was not.
pub type ShutdownCallback = Option<extern "C-unwind" fn(req: Ref<Shutdown>, status: c_int)>;

/// A request to connect a stream.
#[repr(C)]
pub struct Connect {
    pub request: Request,
    /// The callback.
    cb: Cell<ConnectCallback>,
    /// The stream that is connecting.
    pub handle: Ref<Stream>,
    unused: Private<(), 2>,
}

/// A request to shut down the writing side of a stream.
#[repr(C)]
pub struct Shutdown {
    pub request: Request,
    /// The stream.
    pub handle: Ref<Stream>,
    /// The callback.
    cb: Cell<ShutdownCallback>,
}

impl Ref<Connect> {
    pub(super) fn finish(self, result: Result) {
        self.handle.handle.r#loop.remove_request();
        if let Some(callback) = self.cb.get() {
            call!("connect", callback(self, status(result)));
        }
    }
}

impl Ref<Shutdown> {
    pub(super) fn finish(self, result: Result) {
        self.handle.handle.r#loop.remove_request();
        if let Some(callback) = self.cb.get() {
            call!("shutdown", callback(self, status(result)));
        }
    }
}

impl Ref<Stream> {
    /// Fails if the stream cannot take a connect request now.
    pub fn check_connect(self) -> Result {
        match self.requests.connect.get() {
            _ if self.handle.is_closing() => Err(Error::EINVAL),
            Some(_) => Err(Error::EALREADY),
            None => Ok(()),
        }
    }

    fn new_connect(self, memory: Uninit<Connect>, callback: ConnectCallback) -> Ref<Connect> {
        let request = Request::new(RequestType::Connect, ());
        self.handle.r#loop.add_request();
        memory.init(Connect {
            request,
            cb: callback.into(),
            handle: self,
            unused: Private::default(),
        })
    }

    /// Ends a request that [`Self::check_connect`] refused, at once.
    pub fn refuse_connect(self, memory: Uninit<Connect>, callback: ConnectCallback, error: Error) {
        self.new_connect(memory, callback).finish(Err(error));
    }

    /// Waits for the connection that has been started. A failure to start goes to the callback.
    pub fn await_connection(
        self,
        memory: Uninit<Connect>,
        callback: ConnectCallback,
        started: Result,
    ) {
        self.requests.connect.set(Some(self.new_connect(memory, callback)));
        self.state.delayed_error.set(started.err());
        if started.is_ok() { self.watch(Interest::WRITE) } else { self.defer() }
    }

    pub(super) fn continue_connecting(self, event: Event) {
        let result = match (self.state.delayed_error.take(), event) {
            (Some(error), _) | (None, Event::Refused(error)) => Err(error),
            (None, Event::Ready(_)) => self.fd().take_error(),
            // A write has been cancelled.
            (None, Event::Deferred) if !self.state.finished.is_empty() => {
                self.report_writes();
                return;
            }
            // A shutdown has been asked for, which must wait if the connection is not there yet.
            (None, Event::Deferred) => match self.fd().take_error() {
                Ok(()) if self.fd().peer_address().is_err() => return,
                result => result,
            },
        };
        let Some(connect) = self.requests.connect.take() else { return };
        if matches!(event, Event::Refused(_)) && self.is_reading() {
            // That stopped the watcher for the reader too, who must get bytes or an error.
            self.watch(Interest::READ);
        }
        if result.is_err() || self.state.queued.is_empty() {
            self.unwatch(Interest::WRITE);
            if self.is_shutting_down() || (result.is_ok() && !self.state.finished.is_empty()) {
                self.defer();
            }
        }
        let (event_loop, has_writes) =
            (self.handle.r#loop, result.is_err() && !self.state.queued.is_empty());
        if self
            .stays_open(|| event_loop.resumable(self.part(), has_writes, || connect.finish(result)))
            && result.is_err()
        {
            self.fail_queued_writes(Error::ECANCELED);
            self.report_writes();
        }
    }

    /// Whether a shutdown waits for its turn.
    pub fn is_shutting_down(self) -> bool {
        self.requests.shutdown.get().is_some()
    }

    /// Shuts down the writing side, once the queued writes have gone.
    pub fn shut_down(self, memory: Uninit<Shutdown>, callback: ShutdownCallback) -> Result {
        let flags = &self.handle.flags;
        if !flags.any(Flags::WRITABLE)
            || flags.any(Flags::SHUT)
            || self.is_shutting_down()
            || self.handle.is_closing()
        {
            return Err(Error::ENOTCONN);
        }
        let request = Request::new(RequestType::Shutdown, ());
        self.requests.shutdown.set(Some(memory.init(Shutdown {
            request,
            handle: self,
            cb: callback.into(),
        })));
        self.handle.r#loop.add_request();
        flags.remove(Flags::WRITABLE);
        if self.state.queued.is_empty() {
            self.defer();
        }
        Ok(())
    }

    /// Carries out the shutdown, if one waits.
    #[inline]
    pub(super) fn shut_down_now(self) {
        if let Some(shutdown) = self.requests.shutdown.take() {
            let result = if self.handle.is_closing() {
                Err(Error::ECANCELED)
            } else {
                self.fd().shut_down_writing()
            };
            self.handle.flags.set(Flags::SHUT, result.is_ok());
            shutdown.finish(result);
        }
    }
}
