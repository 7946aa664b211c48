//! Records that have been taken from the kernel and have yet to be passed on.

use crate::base::memory::Vector;
use crate::base::{Error, Result};
use crate::sys::watcher::{self, LARGEST_RECORD, Queue, Record};

/// How many bytes one read asks for.
const BATCH: usize = 16 << 10;
/// Past this many bytes, records are left to the kernel, which has a limit of its own.
const MOST_BYTES: usize = 4 << 20;

/// A queue of records.
pub struct Backlog {
    room: Vector<u8>,
    start: usize,
    end: usize,
    bytes_read: u64,
}

impl Backlog {
    /// An empty queue. While it is empty, reading into it needs no more memory.
    pub fn new() -> Result<Self> {
        let mut room = Vector::new();
        room.grow_to(BATCH)?;
        Ok(Self { room, start: 0, end: 0, bytes_read: 0 })
    }

    /// The oldest record.
    pub fn front(&self) -> Option<Record<'_>> {
        watcher::parse(self.bytes())
    }

    /// The bytes of every record.
    pub fn bytes(&self) -> &[u8] {
        &self.room[self.start..self.end]
    }

    /// Whether there is no record.
    pub fn is_empty(&self) -> bool {
        self.start == self.end
    }

    /// How many bytes have ever been taken from the kernel.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_read
    }

    /// How many of those have been dropped.
    pub fn position(&self) -> u64 {
        self.bytes_read - (self.end - self.start) as u64
    }

    /// Drops the oldest record, which takes `size` bytes.
    pub fn pop(&mut self, size: usize) {
        self.start += size;
    }

    /// Drops every record.
    pub fn clear(&mut self) {
        self.start = self.end;
    }

    /// Reads one batch, and says whether the kernel may have more.
    pub fn read(&mut self, queue: Queue) -> Result<bool> {
        if self.is_empty() {
            (self.start, self.end) = (0, 0);
        }
        if self.end > MOST_BYTES {
            return Err(Error::ENOBUFS);
        }
        self.room.grow_to(self.end + BATCH)?;
        let count = match queue.read(&mut self.room[self.end..][..BATCH]) {
            // A queue never ends, so the program has put another file under its number.
            Ok(0) => return Err(Error::EBADF),
            Err(Error::EAGAIN) => 0,
            result => result?,
        };
        self.bytes_read += count as u64;
        self.end += count;
        Ok(BATCH - count < LARGEST_RECORD)
    }

    /// Drops the records that are not wanted, from `offset` in [`Self::bytes`] on.
    pub fn sift(&mut self, offset: usize, is_wanted: impl Fn(&Record) -> bool) {
        let (mut next, limit) = (self.start + offset, self.end);
        self.end = next;
        while let Some(record) = watcher::parse(&self.room[next..limit]) {
            let size = record.size;
            if is_wanted(&record) {
                self.room.copy_within(next..next + size, self.end);
                self.end += size;
            }
            next += size;
        }
    }
}
