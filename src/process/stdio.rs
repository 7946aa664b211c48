//! A child's descriptors.

use crate::base::memory::Vector;
use crate::base::{Error, Ref, Result};
use crate::event_loop::Loop;
use crate::event_loop::handle::HandleType;
use crate::stream::Stream;
use crate::sys::child::Source;
use crate::sys::descriptor::{Access, Descriptor, OwnedDescriptor};
use crate::sys::socket::{self, SocketOption};
use std::ffi::c_int;

/// What one of a child's descriptors is to be.
#[derive(Clone, Copy)]
pub enum Stdio {
    /// `/dev/null` for 0 to 2, and otherwise nothing.
    Ignore,
    /// One of ours.
    Inherit(Descriptor),
    /// One end of a new connection. The stream gets the other, to use in these directions.
    Pipe(Ref<Stream>, Access),
}

/// The least buffer size of a child's socket. A system whose default is larger keeps that.
const BUFFER_SIZE: c_int = 64 << 10;
const STANDARD: usize = 3;

/// The descriptors of a child that is about to start.
#[derive(Default)]
pub(super) struct Plan {
    /// Where each comes from.
    pub sources: Vector<Source>,
    /// Those that only the child is to keep.
    theirs: Vector<OwnedDescriptor>,
    ours: Vector<(Ref<Stream>, Access, OwnedDescriptor)>,
}

impl Plan {
    pub fn new(event_loop: Ref<Loop>, wishes: impl Iterator<Item = Result<Stdio>>) -> Result<Self> {
        let mut plan = Self::default();
        for wish in wishes {
            let source = match wish? {
                Stdio::Ignore if plan.sources.len() < STANDARD => Source::Null,
                Stdio::Ignore => Source::Untouched,
                Stdio::Inherit(Descriptor::NONE) => return Err(Error::EINVAL),
                Stdio::Inherit(fd) => Source::Parent(fd),
                Stdio::Pipe(stream, access) => {
                    Source::Parent(plan.connect(event_loop, stream, access)?)
                }
            };
            plan.sources.push(source)?;
        }
        while plan.sources.len() < STANDARD {
            plan.sources.push(Source::Null)?;
        }
        Ok(plan)
    }

    fn connect(
        &mut self,
        event_loop: Ref<Loop>,
        stream: Ref<Stream>,
        access: Access,
    ) -> Result<Descriptor> {
        if !stream.handle.r#type.is(HandleType::NamedPipe) || stream.handle.is_closing() {
            return Err(Error::EINVAL);
        }
        if stream.fd().is_some() || self.ours.iter().any(|(other, ..)| *other == stream) {
            return Err(Error::EBUSY);
        }
        let [ours, theirs] = socket::pair(socket::STREAM, 0)?;
        for option in [SocketOption::SEND_BUFFER, SocketOption::RECEIVE_BUFFER] {
            if ours.option(option).is_ok_and(|size| size < BUFFER_SIZE) {
                // A smaller buffer is only slower.
                let _ =
                    (ours.set_option(option, BUFFER_SIZE), theirs.set_option(option, BUFFER_SIZE));
            }
        }
        ours.set_nonblocking(true)?;
        self.ours.push((stream, access, event_loop.admit(ours)))?;
        self.keep_for_child(theirs)
    }

    fn keep_for_child(&mut self, fd: OwnedDescriptor) -> Result<Descriptor> {
        let number = *fd;
        self.theirs.push(fd).map(|()| number)
    }

    /// Makes the sources safe to install in order, and 0 to 2 blocking, as programs expect.
    pub fn arrange(&mut self) -> Result {
        for target in 0..self.sources.len() {
            let Source::Parent(fd) = self.sources[target] else { continue };
            let is_ours = self.theirs.iter().any(|theirs| **theirs == fd);
            if target < STANDARD && !is_ours {
                // A descriptor that is not open is reported when the child is set up.
                let _ = fd.set_nonblocking(false);
            }
            let earlier =
                usize::try_from(fd.0).ok().and_then(|index| self.sources[..target].get(index));
            if earlier
                .is_some_and(|&source| source != Source::Untouched && source != Source::Parent(fd))
            {
                let moved = fd.duplicate(self.sources.len() as c_int)?;
                self.sources[target] = Source::Parent(self.keep_for_child(moved)?);
            }
        }
        Ok(())
    }

    /// Gives the streams their ends. If the child never started, they find the end of the file.
    pub fn open_streams(mut self) {
        while let Some((stream, access, fd)) = self.ours.pop() {
            if stream.open(*fd, access).is_ok() {
                fd.release();
            }
        }
    }
}
