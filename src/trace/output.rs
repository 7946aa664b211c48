//! The file, which is a whole JSON document after every write.
//!
//! It is the events so far and then a tail that closes the document. Each write goes over the last
//! tail, and ends with a new one.

use super::json::Json;
use super::settings::{INTERRUPTED, describe};
use crate::base::{Error, Result};
use crate::sys::descriptor::{Descriptor, OwnedDescriptor};
use crate::sys::file::{self, Target, flags};
use crate::sys::metadata;
use crate::sys::resources::{self, Limited};
use std::ffi::{CStr, c_int};

/// The most bytes in a file.
const SIZE_LIMIT: u64 = 256 << 20;
/// A byte costs the kernel much less in a write of this size than in a small one.
const BATCH: u64 = 512 << 10;
/// The least room that a tail takes, so that even a full disk has room to say that it was cut.
const TAIL_SIZE: u64 = 128;
/// Far from the numbers that a program gets first, yet within the table that a process starts with.
const LOWEST_DESCRIPTOR: c_int = 63;
/// For one write, since another thread may close the descriptor just after it was checked.
const MOST_ATTEMPTS: u32 = 4;

pub struct Output {
    path: Json,
    /// The program may close this at any time, and get the number back for a file of its own.
    descriptor: Descriptor,
    device_and_inode: (u64, u64),
    /// Where the tail starts.
    position: u64,
    size: u64,
    /// How many bytes to gather for a write. The one that would pass the size limit is lost.
    pub batch: usize,
}

/// A write past the process's own limit would raise `SIGXFSZ`.
fn size_limit() -> u64 {
    resources::limit(Limited::FileSize).map_or(SIZE_LIMIT, |limit| limit.min(SIZE_LIMIT))
}

fn open(path: &CStr, flags: c_int) -> Result<OwnedDescriptor> {
    let descriptor = OwnedDescriptor::open(path, flags, 0o666)?;
    Ok(descriptor.duplicate(LOWEST_DESCRIPTOR).unwrap_or_else(|_| descriptor.above_standard()))
}

impl Output {
    /// Makes a new file in `folder`, and writes `opening`, which holds at least one event.
    pub fn create(folder: &[u8], process: u32, opening: &mut Json) -> Result<Self> {
        let mut path = Json::default();
        let mut attempt = 1u32;
        let descriptor = loop {
            path.raw(folder).raw(b"/ruv-").decimal(process);
            if attempt > 1 {
                path.raw(b"-").decimal(attempt);
            }
            let flags = flags::WRITE | flags::CREATE | flags::EXCLUSIVE;
            match open(path.raw(b".json\0").path()?, flags) {
                Err(Error::EEXIST) => attempt += 1,
                result => break result?,
            }
            path.clear();
        };
        let mut output = Self {
            path,
            descriptor: *descriptor,
            device_and_inode: (0, 0),
            position: 0,
            size: 0,
            batch: BATCH.min(size_limit() / 8) as usize,
        };
        let result = metadata::stat(Target::Open(*descriptor)).and_then(|file| {
            output.device_and_inode = (file.st_dev, file.st_ino);
            output.append(opening, opening.len())
        });
        if result.is_err() {
            let _ = file::unlink(output.path.path()?);
        }
        result?;
        descriptor.release();
        Ok(output)
    }

    /// Writes `text` and clears it. Its first `lasting` bytes stay, and the rest only until the
    /// next write. After an error, nothing but [`Self::close`] may follow.
    pub fn append(&mut self, text: &mut Json, lasting: usize) -> Result {
        text.raw(b"\n],\"end\":\"running\"}\n");
        let least = self.size.max(self.position + lasting as u64 + TAIL_SIZE);
        for _ in self.position + text.len() as u64..least {
            text.raw(b" ");
        }
        let bytes = text.bytes()?;
        let size = self.position + bytes.len() as u64;
        if size > size_limit() {
            return Err(Error::EFBIG);
        }
        let mut result = self.write(bytes);
        for _ in 1..MOST_ATTEMPTS {
            if let Err(Error::EBADF | Error::STALE) = result {
                result = self.write(bytes);
            }
        }
        result?;
        self.size = size;
        self.position += lasting as u64;
        text.clear();
        Ok(())
    }

    fn write(&mut self, bytes: &[u8]) -> Result {
        self.regain()?;
        let result = self.descriptor.write_all_at(bytes, Some(self.position.cast_signed()));
        if result.is_err_and(|error| error != Error::EBADF) {
            // Some of it may have been written.
            self.size = metadata::stat(Target::Open(self.descriptor))?.st_size;
        }
        result
    }

    /// Writes the last tail, which says whether an error cut the trace short. It is made in
    /// `tail`, which has been written from before, and so has the memory for it.
    pub fn close(mut self, result: Result, mut tail: Json) {
        if self.regain().is_err() {
            return;
        }
        tail.clear();
        tail.raw(b"\n],\"end\":\"");
        match result {
            Ok(()) => tail.raw(b"exit"),
            Err(Error::EFBIG) => tail.raw(b"cut: the size limit was reached"),
            Err(INTERRUPTED) => tail.raw(b"cut: a signal handler did not return"),
            Err(error) => describe(error, tail.raw(b"cut: ")),
        };
        let size = self.position + tail.raw(b"\"}\n").len() as u64;
        if let Some(bytes) = tail.bytes().ok().filter(|_| size <= size_limit()) {
            // Shrinking comes first, for file systems that need free space to overwrite.
            let _ = file::truncate(self.descriptor, size.cast_signed());
            let _ = self.descriptor.write_all_at(bytes, Some(self.position.cast_signed()));
        }
        let _ = self.descriptor.close();
    }

    /// Closes a forked child's copy of the descriptor.
    pub fn disown(&self) {
        let file = metadata::stat(Target::Open(self.descriptor));
        if file.is_ok_and(|file| (file.st_dev, file.st_ino) == self.device_and_inode) {
            let _ = self.descriptor.close();
        }
    }

    /// Makes sure that the descriptor is our file, and opens that again if it is not.
    fn regain(&mut self) -> Result {
        if !self.is_ours(self.descriptor) {
            let flags = flags::WRITE | flags::NONBLOCKING;
            let descriptor = open(self.path.path()?, flags)?;
            if !self.is_ours(*descriptor) {
                return Err(Error::STALE);
            }
            self.descriptor = descriptor.release();
        }
        Ok(())
    }

    /// The size counts too, since a new file may get the inode of one that was deleted.
    fn is_ours(&self, descriptor: Descriptor) -> bool {
        metadata::stat(Target::Open(descriptor)).is_ok_and(|file| {
            (file.st_dev, file.st_ino) == self.device_and_inode && file.st_size == self.size
        })
    }
}
