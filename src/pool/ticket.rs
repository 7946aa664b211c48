//! Who gets a queued request: a worker, or `uv_cancel`.
//!
//! The queue has no removal, and the caller may free a cancelled request in its callback. So a
//! worker touches a request only after claiming its ticket, and tickets are never freed. Each issue
//! of a ticket has a new serial number, so it can be reused while old stubs are still queued.

use crate::base::sync::{AtomicU64, Ordering::*};

const STATUS: u64 = 0b11;
const CLAIMED: u64 = 0;
const WAITING: u64 = 1;
const CANCELLED: u64 = 2;
const TAG_SHIFT: u32 = 8;
const SERIAL_SHIFT: u32 = 16;

/// The right to run one request.
#[derive(Default)]
pub struct Ticket {
    state: AtomicU64,
    issued_at: AtomicU64,
}

/// Names one issue of a ticket.
#[derive(Clone, Copy)]
pub struct Stub(u64);

impl Stub {
    /// What the ticket was issued with.
    pub fn tag(self) -> u8 {
        (self.0 >> TAG_SHIFT) as u8
    }
}

impl Ticket {
    /// Starts a new issue. The last one must have been claimed or cancelled.
    pub fn issue(&self, tag: u8, now: u64) -> Stub {
        let serial = (self.state.load(Relaxed) >> SERIAL_SHIFT) + 1;
        let state = serial << SERIAL_SHIFT | u64::from(tag) << TAG_SHIFT | WAITING;
        self.issued_at.store(now, Relaxed);
        self.state.store(state, Release);
        Stub(state)
    }

    fn close(&self, stub: Stub, status: u64) -> bool {
        self.state.compare_exchange(stub.0, stub.0 & !STATUS | status, Acquire, Relaxed).is_ok()
    }

    /// Takes the request for a worker, and says when it was issued. Fails if it was cancelled.
    pub fn claim(&self, stub: Stub) -> Option<u64> {
        self.close(stub, CLAIMED).then(|| self.issued_at.load(Relaxed))
    }

    fn waiting(&self) -> Option<Stub> {
        Some(Stub(self.state.load(Acquire))).filter(|stub| stub.0 & STATUS == WAITING)
    }

    /// Takes the current issue back. Fails if a worker has it, or it was cancelled before.
    pub fn cancel(&self) -> Option<Stub> {
        self.waiting().filter(|&stub| self.close(stub, CANCELLED))
    }

    /// Whether the current issue ended with [`Self::cancel`].
    pub fn was_cancelled(&self) -> bool {
        self.state.load(Relaxed) & STATUS == CANCELLED
    }

    /// When it was issued, if it is still waiting.
    pub fn waiting_since(&self) -> Option<u64> {
        self.waiting().map(|_| self.issued_at.load(Relaxed))
    }
}
