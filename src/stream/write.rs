//! Writing. Each write goes to the kernel at once if it can, and its callback always comes later.

use super::Stream;
use crate::base::buffer::{self, Buffer, Buffers};
use crate::base::{Error, Link, Private, Ref, Result, Uninit, status};
use crate::event_loop::handle::{Flags, Handle};
use crate::event_loop::io::Interest;
use crate::event_loop::request::{Request, RequestType};
use crate::sys::{descriptor::Descriptor, thread};
use crate::trace::call;
use std::cell::{Cell, RefCell};
use std::ffi::c_int;

/// Called once a write has been handed to the kernel, has failed or has been cancelled.
pub type WriteCallback = Option<extern "C-unwind" fn(req: Ref<Write>, status: c_int)>;

/// How many writes one stream gets before the others have their turn.
const MOST_WRITES: usize = 33;

/// A request to write to a stream.
#[repr(C)]
pub struct Write {
    pub request: Request<Progress>,
    /// What `uv_write` was given.
    cb: Cell<WriteCallback>,
    /// The handle to send along, until it has gone.
    send_handle: Cell<Option<Ref<Stream>>>,
    /// The stream that is written to.
    pub handle: Ref<Stream>,
    pub state: Private<State, 13>,
}

/// A write's own state.
pub struct State {
    pub link: Link,
    buffers: RefCell<Buffers>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Queued,
    Finished(Result),
    Reported,
}

/// How far a write has got.
pub struct Progress {
    stage: Cell<Stage>,
    size: usize,
    written: Cell<usize>,
    /// Finds the descriptor of `send_handle`, which need not be a stream.
    passenger: Passenger,
}

/// Gives the descriptor of a handle that can be sent over a pipe.
pub type Passenger = fn(Ref<Handle>) -> Result<Descriptor>;

/// A handle to send along with a write.
#[derive(Clone, Copy)]
pub struct Passing {
    /// The handle, if any. C calls it a stream even if it is a UDP handle.
    pub handle: Option<Ref<Stream>>,
    /// How to find its descriptor.
    pub passenger: Passenger,
}

impl Passing {
    fn descriptor(self) -> Result<Option<Descriptor>> {
        self.handle.map(|handle| (self.passenger)(handle.part())).transpose()
    }
}

impl Write {
    /// The bytes written so far.
    pub fn written(&self) -> usize {
        self.request.reserved.written.get()
    }
}

impl Ref<Write> {
    /// Ends a write that is still queued with `ECANCELED`. One that is over is left alone.
    pub fn cancel(self) -> Result {
        match self.request.reserved.stage.get() {
            Stage::Reported => {}
            _ if self.handle.handle.is_closing() => return Err(Error::EBUSY),
            Stage::Finished(_) => {}
            Stage::Queued => {
                self.finish(Err(Error::ECANCELED));
                self.handle.defer();
            }
        }
        Ok(())
    }

    #[inline]
    fn finish(self, result: Result) {
        self.request.reserved.stage.set(Stage::Finished(result));
        self.state.link.unlink();
        self.handle.state.finished.push_back(self);
    }

    /// Runs the callback.
    #[inline]
    pub(super) fn report(self) {
        let progress = &self.request.reserved;
        let Stage::Finished(result) = progress.stage.replace(Stage::Reported) else { return };
        self.handle.write_queue_size.update(|size| size - (progress.size - progress.written.get()));
        self.handle.handle.r#loop.remove_request();
        self.state.buffers.borrow_mut().clear();
        if let Some(callback) = self.cb.get() {
            call!("write", callback(self, status(result)));
        }
    }

    /// Makes one attempt, and says whether nothing is left.
    #[inline(always)]
    fn advance(self) -> Result<bool> {
        let (progress, mut buffers) = (&self.request.reserved, self.state.buffers.borrow_mut());
        let passing = Passing { handle: self.send_handle.get(), passenger: progress.passenger };
        let count = self.handle.write_once(buffers.remaining(), passing)?;
        self.send_handle.set(None);
        progress.written.update(|written| written + count);
        self.handle.write_queue_size.update(|size| size - count);
        let is_done = progress.written.get() == progress.size;
        if !is_done {
            buffers.advance(count);
        }
        Ok(is_done)
    }
}

impl Ref<Stream> {
    /// The size of a write that is allowed.
    #[inline]
    fn check_write(self, buffers: &[Buffer], passing: Passing) -> Result<usize> {
        let size = buffer::checked_write(buffers)?;
        self.io_watcher.descriptor()?;
        if !self.handle.flags.any(Flags::WRITABLE) {
            return Err(Error::EPIPE);
        }
        if passing.handle.is_some() && !self.is_ipc() {
            return Err(Error::EINVAL);
        }
        passing.descriptor().map(|_| size)
    }

    #[inline(always)]
    fn write_once(self, buffers: &[Buffer], passing: Passing) -> Result<usize> {
        // More empty buffers than one call takes would make it write nothing.
        let empty = buffers.iter().position(|buffer| buffer.len() > 0).unwrap_or(0);
        let buffers = &buffers[empty..];
        self.handle.r#loop.talk().note_write(self.fd());
        match (passing.descriptor()?, buffers) {
            (Some(passenger), _) => self.fd().write_passing(buffers, passenger),
            (None, &[one]) => {
                self.io_watcher.transfer(|fd| fd.send(one), |fd| fd.write(buffers, None))
            }
            (None, _) => self.fd().write(buffers, None),
        }
        .map_err(|error| if error == Error::ENOBUFS { self.lack_buffers() } else { error })
    }

    /// A lack of buffers is waited for as a full socket is, though the socket counts as writable.
    #[cold]
    fn lack_buffers(self) -> Error {
        if self.handle.flags.any(Flags::BLOCKING_WRITES) {
            thread::sleep(1);
        }
        Error::EAGAIN
    }

    /// Writes what the kernel takes now, unless that would overtake a queued write.
    pub fn try_write(self, buffers: &[Buffer], passing: Passing) -> Result<usize> {
        if self.requests.connect.get().is_some() || self.write_queue_size.get() > 0 {
            return Err(Error::EAGAIN);
        }
        self.check_write(buffers, passing)?;
        self.write_once(buffers, passing)
    }

    /// Writes all of `buffers`, after every earlier write.
    #[inline]
    pub fn write(
        self,
        memory: Uninit<Write>,
        buffers: &[Buffer],
        passing: Passing,
        callback: WriteCallback,
    ) -> Result {
        let size = self.check_write(buffers, passing)?;
        let progress = Progress {
            stage: Stage::Queued.into(),
            size,
            written: 0.into(),
            passenger: passing.passenger,
        };
        let write = memory.init(Write {
            request: Request::new(RequestType::Write, progress),
            cb: callback.into(),
            send_handle: passing.handle.into(),
            handle: self,
            state: Private::new(State {
                link: Link::default(),
                buffers: Buffers::new(buffers)?.into(),
            }),
        });
        self.handle.r#loop.add_request();
        self.state.queued.push_back(write);
        let is_first = self.write_queue_size.replace(self.write_queue_size.get() + size) == 0;
        match self.requests.connect.get() {
            Some(_) => {}
            None if is_first => _ = self.flush(),
            None => self.watch(Interest::WRITE),
        }
        Ok(())
    }

    /// Hands queued writes to the kernel until it takes no more, and runs no callback. False if it
    /// took nothing of what there was.
    #[inline(always)]
    fn flush(self) -> bool {
        let (mut allowance, before) = (MOST_WRITES, self.write_queue_size.get());
        while let Some(write) = self.state.queued.front().filter(|_| allowance > 0) {
            let result = match write.advance() {
                Ok(true) => Ok(()),
                Ok(false) | Err(Error::EAGAIN)
                    if !self.handle.flags.any(Flags::BLOCKING_WRITES) =>
                {
                    self.watch(Interest::WRITE);
                    return self.write_queue_size.get() < before;
                }
                Ok(false) | Err(Error::EAGAIN) => match self.fd().wait_until_writable() {
                    Ok(()) => continue,
                    failure => failure,
                },
                Err(error) => Err(error),
            };
            write.finish(result);
            self.defer();
            if result.is_err() {
                self.unwatch(Interest::WRITE);
                break;
            }
            allowance -= 1;
        }
        true
    }

    /// The same, for writes that did not go at once.
    #[inline]
    pub(super) fn flush_later(self) -> bool {
        #[inline(never)]
        fn flush(stream: Ref<Stream>) -> bool {
            stream.flush()
        }
        self.state.queued.is_empty() || flush(self)
    }

    pub(super) fn fail_queued_writes(self, error: Error) {
        while let Some(write) = self.state.queued.front() {
            write.finish(Err(error));
        }
    }

    /// Runs the callbacks of the writes that are over now, and says whether the stream is still
    /// there. Writes that those callbacks make wait for the next call.
    #[inline]
    pub(super) fn report_writes(self) -> bool {
        let (handle, mut last) = (self.part::<Handle>(), self.state.finished.back());
        while last.is_some()
            && let Some(write) = self.state.finished.pop_front()
        {
            last = last.filter(|&last| last != write);
            let has_more =
                !handle.is_closing() && (last.is_some() || self.requests.shutdown.get().is_some());
            let event_loop = handle.r#loop;
            if !handle.outlives(|| event_loop.resumable(self.part(), has_more, || write.report())) {
                return false;
            }
        }
        true
    }

    #[inline]
    pub(super) fn continue_writing(self) {
        self.flush_later();
        self.finish_writing();
    }

    /// Reports the writes that are over, and shuts down after the last.
    #[inline]
    pub(super) fn finish_writing(self) {
        if self.report_writes() && self.state.queued.is_empty() {
            self.unwatch(Interest::WRITE);
            self.shut_down_now();
        }
    }
}
