//! The descriptors that a stream offers to `uv_accept`: connections, and those passed over a pipe.

use super::Stream;
use crate::base::buffer::Buffer;
use crate::base::{Error, OwnedText, Ref, Result};
use crate::event_loop::handle::Handle;
use crate::sys::descriptor::{Descriptor, OwnedDescriptor};
use std::cell::Cell;
use std::ffi::c_int;

/// A local socket, a pipe or a FIFO.
#[repr(C)]
pub struct Pipe {
    pub stream: Stream,
    /// Whether handles can be sent over it.
    pub ipc: Cell<c_int>,
    /// The path that it is bound to, which closing it removes.
    ///
    /// cbindgen:const
    pub pipe_fname: Cell<Option<OwnedText>>,
}

/// An owned descriptor or none, in four bytes.
pub(super) struct Offered(Cell<Descriptor>);

impl Default for Offered {
    fn default() -> Self {
        Self(Cell::new(Descriptor::NONE))
    }
}

impl Offered {
    /// Fills it, which must be empty.
    pub fn set(&self, fd: OwnedDescriptor) {
        self.0.set(fd.release());
    }

    fn take(&self) -> Option<OwnedDescriptor> {
        Some(self.0.replace(Descriptor::NONE)).filter(|fd| fd.is_some()).map(OwnedDescriptor::new)
    }
}

impl Stream {
    /// The descriptor that `uv_accept` would take.
    pub fn offered(&self) -> Option<Descriptor> {
        Some(self.state.offered.0.get()).filter(|fd| fd.is_some())
    }

    /// How many descriptors wait for `uv_accept`.
    pub fn offer_count(&self) -> usize {
        usize::from(self.offered().is_some()) + self.state.passed.len()
    }

    pub(super) fn drop_offers(&self) {
        self.state.offered.take();
        self.state.passed.clear();
    }
}

impl Ref<Stream> {
    /// Whether it is a pipe that handles can be sent over.
    pub fn is_ipc(self) -> bool {
        self.part::<Handle>().downcast::<Pipe>().is_some_and(|pipe| pipe.ipc.get() != 0)
    }

    /// Gives the descriptor on offer to `open`, or closes it if that fails.
    pub fn accept(self, open: impl FnOnce(Descriptor) -> Result) -> Result {
        let fd = self.state.offered.take().ok_or(Error::EAGAIN)?;
        if let Some(next) = self.state.passed.pop() {
            self.state.offered.set(next);
        }
        self.resume_listening();
        open(*fd)?;
        fd.release();
        Ok(())
    }

    pub(super) fn read_passed(self, buffer: Buffer) -> Result<usize> {
        let passed = self.fd().read_passed(buffer, |fd| {
            let fd = self.handle.r#loop.admit(fd);
            if self.offered().is_none() {
                self.state.offered.set(fd);
            } else if let Err(error) = self.state.passed.push(fd) {
                self.state.delayed_error.set(Some(error));
            }
        })?;
        if passed.lost_descriptor {
            self.state.delayed_error.set(Some(Error::EMFILE));
        }
        Ok(passed.count)
    }

    pub(super) fn has_lost_descriptor(self) -> bool {
        self.state.delayed_error.get().is_some()
            && self.is_ipc()
            && self.requests.connect.get().is_none()
    }

    /// Tells the reader if a descriptor had no room. The bytes that came with it have been delivered
    /// first, and reading goes on. Says whether the stream is still open.
    #[inline]
    pub(super) fn report_lost_descriptor(self) -> bool {
        if !(self.has_lost_descriptor() && self.is_reading()) {
            return true;
        }
        self.deliver(
            self.read_cb.get(),
            self.state.delayed_error.take().map_or(Ok(0), Err),
            Buffer::NONE,
        )
    }
}
