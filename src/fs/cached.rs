//! Reading what the kernel has at hand on the loop's own thread, with no trip to the pool.
//!
//! That is done only where the kernel promises not to block, the read is small, and no other
//! request could tell the difference.

use super::operation::{Offset, Operation};
use crate::base::buffer::{self, Buffer, Buffers};
use crate::base::{Error, Ref, Result};
use crate::event_loop::Loop;
use crate::event_loop::service::Service;
use crate::pool::job::Job;
use crate::sys::descriptor::{Descriptor, MAX_VECTOR};
use crate::sys::{file, transfer};
use std::{array, cell::Cell};

/// The most bytes that one turn copies this way. Past that, the pool's threads copy faster, and
/// timers would notice.
const MOST_BYTES: usize = 256 << 10;
/// How many reads of a descriptor go straight to the pool once its file system has refused.
const SKIPS: u8 = 63;

/// How far a read got.
pub enum Attempt {
    Untouched,
    /// So many bytes, and the rest must be waited for.
    Begun(usize),
    Done(Result<usize>),
}

/// What is known of the descriptors whose numbers fall in one bucket.
#[derive(Default)]
struct Bucket {
    /// Requests in the pool. One of those may hold the file's position locked.
    pooled: Cell<u32>,
    skips: Cell<u8>,
    /// The descriptor last seen to use the cache, and in which turn. Until the next, that read has
    /// had no callback, so the number still means the same file.
    cached: Cell<Option<(Descriptor, u64)>>,
}

impl Bucket {
    #[inline(always)]
    fn read(
        &self,
        fd: Descriptor,
        buffers: &[Buffer],
        at: Option<i64>,
        turn: u64,
    ) -> Result<usize> {
        if self.cached.get() != Some((fd, turn)) && transfer::are_whole_sectors(buffers) {
            transfer::check_cached(fd)?;
            self.cached.set(Some((fd, turn)));
        }
        transfer::read_cached(fd, buffers, at)
    }
}

struct Reads {
    buckets: [Bucket; 64],
    /// A turn's number, and the bytes read in it.
    spent: Cell<(u64, usize)>,
}

impl Reads {
    fn bucket(&self, fd: Descriptor) -> &Bucket {
        &self.buckets[fd.0 as usize % self.buckets.len()]
    }
}

impl Service for Reads {
    fn new(_: Ref<Loop>) -> Result<Self> {
        Ok(Self { buckets: array::from_fn(|_| Bucket::default()), spent: Cell::default() })
    }

    fn close(_: Ref<Self>) {}
}

/// Keeps track of an operation that `queue` hands to the pool.
pub fn submit(
    event_loop: Ref<Loop>,
    operation: Operation,
    queue: impl FnOnce() -> Result,
) -> Result {
    let Some(fd) = operation.descriptor() else { return queue() };
    let reads = event_loop.service::<Reads>()?;
    queue()?;
    reads.bucket(fd).pooled.update(|count| count + 1);
    reads.bucket(fd).cached.take();
    if let Operation::Close(_) = operation {
        reads.bucket(fd).skips.set(0);
    }
    Ok(())
}

/// Notes that the pool has handed an operation back.
pub fn finish(event_loop: Ref<Loop>, operation: Operation) {
    if let Some((fd, reads)) =
        operation.descriptor().and_then(|fd| Some((fd, event_loop.existing_service::<Reads>()?)))
    {
        reads.bucket(fd).pooled.update(|count| count - 1);
    }
}

/// Reads as much as is at hand, and steps `buffers` over it.
pub fn read(
    event_loop: Ref<Loop>,
    job: Ref<Job>,
    fd: Descriptor,
    offset: Offset,
    buffers: &mut Buffers,
) -> Attempt {
    let Ok(reads) = event_loop.service::<Reads>() else { return Attempt::Untouched };
    let (bucket, size, turn) =
        (reads.bucket(fd), buffer::total(buffers.remaining()), event_loop.turn_number());
    let spent =
        Some(reads.spent.get()).filter(|&(then, _)| then == turn).map_or(0, |(_, bytes)| bytes);
    let is_small =
        (1..=MOST_BYTES - spent).contains(&size) && buffers.remaining().len() <= MAX_VECTOR;
    let is_refused = bucket.skips.replace(bucket.skips.get().saturating_sub(1)) > 0;
    if !is_small || is_refused || bucket.pooled.get() > 0 || !job.is_first_in_line() {
        return Attempt::Untouched;
    }
    let mut done = 0;
    let attempt = loop {
        match bucket.read(fd, buffers.remaining(), offset.after(done), turn) {
            Ok(0) => break Attempt::Done(Ok(done)),
            Ok(count) => {
                done += count;
                if done == size || !is_file_like(fd, offset, done) {
                    break Attempt::Done(Ok(done));
                }
                buffers.advance(count);
            }
            // A socket or device may report an error only once.
            Err(error) if done == 0 && !is_refusal(error) => break Attempt::Done(Err(error)),
            Err(error) => {
                bucket.skips.set(if error == Error::EAGAIN { 0 } else { SKIPS });
                break if done == 0 { Attempt::Untouched } else { Attempt::Begun(done) };
            }
        }
    };
    reads.spent.set((turn, spent + done));
    attempt
}

/// Whether an error may be about this way of reading, and not about the file.
fn is_refusal(error: Error) -> bool {
    matches!(
        error,
        Error::EAGAIN
            | Error::EINTR
            | Error::ENOMEM
            | Error::ENOTSUP
            | Error::ENOSYS
            | Error::EINVAL
            | Error::EPERM
            | Error::EACCES
    )
}

/// Whether a blocking read would have gone on after a short count. A pipe, socket or device gives
/// what it has, and has no position that moves.
fn is_file_like(fd: Descriptor, offset: Offset, done: usize) -> bool {
    offset.after(0).is_some() || file::position(fd).is_ok_and(|position| position >= done as i64)
}
