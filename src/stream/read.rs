//! Reading.

use super::Stream;
use crate::base::buffer::Buffer;
use crate::base::{Error, Ref, Result};
use crate::event_loop::handle::{Flags, Handle};
use crate::event_loop::io::Interest;
use crate::sys::descriptor::Descriptor;
use crate::trace::call;

/// Asked for a buffer before each read. Giving none makes the read fail with `UV_ENOBUFS`.
pub type AllocCallback =
    Option<extern "C-unwind" fn(handle: Ref<Handle>, suggested_size: usize, buf: &mut Buffer)>;
/// Hands the buffer back with the number of bytes in it, 0 for none yet, or an error such as
/// `UV_EOF`.
pub type ReadCallback =
    Option<extern "C-unwind" fn(stream: Ref<Stream>, nread: isize, buf: &Buffer)>;

const SUGGESTED_SIZE: usize = 64 << 10;
/// How many full buffers one stream gets before the others have their turn.
const MOST_READS: usize = 32;

/// Asks the user for a buffer. None if the handle is gone by the time the callback returns.
#[inline]
pub fn allocate(handle: Ref<Handle>, callback: AllocCallback) -> Option<Buffer> {
    let (callback, mut buffer) = (callback?, Buffer::NONE);
    handle
        .outlives(|| call!(handle.kind().label(), callback(handle, SUGGESTED_SIZE, &mut buffer)))
        .then_some(buffer)
}

impl Ref<Stream> {
    /// Starts reading.
    pub fn start_reading(self, allocate: AllocCallback, deliver: ReadCallback) -> Result {
        let flags = &self.handle.flags;
        if allocate.is_none() || deliver.is_none() || self.handle.is_closing() {
            return Err(Error::EINVAL);
        }
        if flags.any(Flags::READING) {
            return Err(Error::EALREADY);
        }
        if !flags.any(Flags::READABLE) {
            return Err(Error::ENOTCONN);
        }
        flags.insert(Flags::READING);
        flags.remove(Flags::READ_END);
        self.alloc_cb.set(allocate);
        self.read_cb.set(deliver);
        self.watch(Interest::READ);
        self.handle.set_active(true);
        if self.has_lost_descriptor() {
            self.defer();
        }
        Ok(())
    }

    /// Stops reading. What has not been delivered stays with the kernel.
    pub fn stop_reading(self) {
        if self.is_reading() {
            self.handle.flags.remove(Flags::READING);
            self.unwatch(Interest::READ);
            self.handle.set_active(false);
            self.alloc_cb.set(None);
            self.read_cb.set(None);
        }
    }

    pub(super) fn is_reading(self) -> bool {
        self.handle.flags.any(Flags::READING)
    }

    /// Runs a read callback, and says whether the stream is still open.
    #[inline(always)]
    pub(super) fn deliver(
        self,
        callback: ReadCallback,
        result: Result<usize>,
        buffer: Buffer,
    ) -> bool {
        let count = result.map_or_else(|error| error.code() as isize, usize::cast_signed);
        self.stays_open(|| {
            if let Some(callback) = callback {
                call!(self.handle.kind().label(), callback(self, count, &buffer));
            }
        })
    }

    /// Tells a reader, without reading, that nothing more will come.
    pub(super) fn end_reading(self, reason: Error) {
        if self.is_reading() {
            self.finish_reading(reason, Buffer::NONE);
        }
    }

    fn finish_reading(self, reason: Error, buffer: Buffer) -> bool {
        let callback = self.read_cb.get();
        // After these the stream is sound, and the callback may start reading again.
        if reason == Error::EOF || reason.is_shortage() {
            self.handle.flags.set(Flags::READ_END, reason == Error::EOF);
            self.stop_reading();
            return self.deliver(callback, Err(reason), buffer);
        }
        self.handle.flags.remove(Flags::READABLE | Flags::WRITABLE);
        let is_open = self.deliver(callback, Err(reason), buffer);
        if is_open {
            self.stop_reading();
        }
        is_open
    }

    /// Reads what has arrived, and says whether the stream is still open.
    #[inline(always)]
    pub(super) fn read(self) -> bool {
        let is_ipc = self.is_ipc();
        for earlier_reads in (0..MOST_READS).take_while(|_| self.is_reading()) {
            let lender = self.read_cb.get();
            let Some(buffer) = allocate(self.part(), self.alloc_cb.get()) else { return false };
            if !self.is_reading() {
                // The user stopped in `alloc_cb`, and still needs the buffer back.
                return self.deliver(lender, Ok(0), buffer);
            }
            if buffer.is_unusable() {
                return self.deliver(self.read_cb.get(), Err(Error::ENOBUFS), buffer);
            }
            // Only the first read is known not to wait, and whoever shares the open file can make
            // it blocking. A socket is told not to wait with each call.
            let read_file = |fd: Descriptor| match earlier_reads {
                1.. if fd.is_blocking() => Err(Error::EAGAIN),
                _ => fd.read(buffer),
            };
            let result = if is_ipc {
                self.read_passed(buffer)
            } else {
                self.io_watcher.transfer(|fd| fd.receive(buffer), read_file)
            };
            let count = match result {
                Ok(0) => return self.finish_reading(Error::EOF, buffer),
                Ok(count) => count,
                Err(Error::EAGAIN) => {
                    if earlier_reads == 0 {
                        self.handle.r#loop.false_alarm(self.part());
                    }
                    0
                }
                Err(error) => return self.finish_reading(error, buffer),
            };
            if !self.deliver(self.read_cb.get(), Ok(count), buffer)
                || (is_ipc && !self.report_lost_descriptor())
            {
                return false;
            }
            if count < buffer.len() {
                break;
            }
        }
        true
    }
}
