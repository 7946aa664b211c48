//! The requests that wait for a thread, first in, first out.

use super::job::Job;
use super::ticket::{Stub, Ticket};
use super::{Kind, Pool};
use crate::base::{Lent, Ref};
use crate::event_loop::mail::Postbox;
use crate::sys::cache::{LINE, prefetch_to_write};
use crossbeam_deque::{Injector, Steal};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

pub struct Entry {
    pub job: Lent<Job>,
    pub ticket: &'static Ticket,
    pub stub: Stub,
    pub postbox: Postbox,
    /// How many requests its loop had in the pool.
    pub company: u32,
}

impl Kind {
    pub(super) fn of(stub: Stub) -> Self {
        Self::ALL[usize::from(stub.tag()) % Self::ALL.len()]
    }
}

/// A request that a thread has claimed.
pub struct Task {
    pub job: Ref<Job>,
    pub kind: Kind,
    pub queued_at: u64,
    pub company: u32,
    postbox: Postbox,
}

impl Task {
    /// Posts the request to its loop, after which this thread must not touch it.
    pub fn hand_back(&self, is_urgent: bool) {
        self.postbox.post(self.job.part(), is_urgent);
    }
}

/// Who is asking for a request.
#[derive(Clone, Copy, PartialEq)]
pub enum Taker {
    Worker,
    /// Runs no user work, and has lookups of its own to spend.
    Relief {
        more_lookups: u32,
    },
}

#[derive(Default)]
pub struct Queue {
    entries: Injector<Entry>,
    /// User work that a relief thread has reached past. It is older than all of `entries`.
    overtaken: Injector<Entry>,
    /// Lookups whose turn came while too many were running. Whoever ends one comes for the next.
    held_lookups: Injector<Entry>,
    running_lookups: AtomicU32,
}

fn pop(entries: &Injector<Entry>) -> Option<Entry> {
    while !entries.is_empty() {
        if let Steal::Success(entry) = entries.steal() {
            return Some(entry);
        }
    }
    None
}

impl Queue {
    pub fn push(&self, entry: Entry) {
        self.entries.push(entry);
    }

    /// Whether a free worker would find something.
    #[inline]
    pub fn has_work(&self) -> bool {
        !self.entries.is_empty() || !self.overtaken.is_empty()
    }

    fn start_lookup(&self, limit: u32) -> bool {
        self.running_lookups
            .fetch_update(SeqCst, SeqCst, |count| (count < limit).then_some(count + 1))
            .is_ok()
    }

    /// Gives back what taking a request of this kind took.
    pub fn release(&self, kind: Kind) {
        if kind == Kind::Lookup {
            self.running_lookups.fetch_sub(1, SeqCst);
        }
    }
}

impl Ref<Pool> {
    /// Claims the oldest request that `taker` may run.
    pub(super) fn take(self, taker: Taker) -> Option<Task> {
        let queue = &self.queue;
        // Slow name servers must not tie up the whole pool.
        let most_lookups = self.size.threads.div_ceil(2)
            + if let Taker::Relief { more_lookups } = taker { more_lookups } else { 0 };
        loop {
            let entry = if !queue.held_lookups.is_empty() && queue.start_lookup(most_lookups) {
                let Some(entry) = pop(&queue.held_lookups) else {
                    queue.release(Kind::Lookup);
                    continue;
                };
                entry
            } else {
                let overtaken = if taker == Taker::Worker { pop(&queue.overtaken) } else { None };
                let entry = overtaken.or_else(|| pop(&queue.entries))?;
                match Kind::of(entry.stub) {
                    Kind::Lookup if !queue.start_lookup(most_lookups) => {
                        queue.held_lookups.push(entry);
                        self.summon_relief();
                        continue;
                    }
                    Kind::Work if taker != Taker::Worker => {
                        queue.overtaken.push(entry);
                        self.notify(super::Cover::Free);
                        continue;
                    }
                    _ => entry,
                }
            };
            // Its first two cache lines come while the ticket's does.
            let start = entry.job.0.as_ptr().addr();
            [start, start + LINE].into_iter().for_each(prefetch_to_write);
            let kind = Kind::of(entry.stub);
            match entry.ticket.claim(entry.stub) {
                Some(queued_at) => {
                    let Entry { job: Lent(job), company, postbox, .. } = entry;
                    return Some(Task { job, kind, queued_at, company, postbox });
                }
                None => queue.release(kind),
            }
        }
    }
}
