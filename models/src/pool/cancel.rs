//! Tickets, used as `pool/job.rs` and `pool/queue.rs` use them.

use super::ticket::{Stub, Ticket};
use crate::base::sync::Event;
use crate::{Plain, explore, join, spawn};
use loom::thread::JoinHandle;
use std::{cell::Cell, rc::Rc};

#[derive(Default)]
struct Request {
    is_freed: Plain<bool>,
    endings: Cell<u32>,
    has_run: Plain<bool>,
    handed_back: Event,
}

/// Requests that take turns with one ticket. Each is tagged, and timed, with its index.
#[derive(Default)]
struct Shared {
    ticket: Ticket,
    requests: [Request; 2],
}

impl Shared {
    fn submit(self: &Rc<Self>, index: u8) -> JoinHandle<()> {
        let stub = self.ticket.issue(index, index.into());
        spawn(self, move |this| this.work(stub))
    }

    fn work(&self, stub: Stub) {
        if let Some(queued_at) = self.ticket.claim(stub) {
            assert_eq!(queued_at, stub.tag().into());
            self.requests[usize::from(stub.tag())].has_run.set(true);
            self.hand_back(stub);
        }
    }

    fn cancel(&self) -> bool {
        self.ticket.cancel().map(|stub| self.hand_back(stub)).is_some()
    }

    fn hand_back(&self, stub: Stub) {
        let request = &self.requests[usize::from(stub.tag())];
        assert!(!request.is_freed.get());
        request.endings.update(|count| count + 1);
        request.handed_back.signal();
    }

    /// Runs the callback, which frees the request, and says whether it was told of a cancellation.
    fn finish(&self, index: u8) -> bool {
        let request = &self.requests[usize::from(index)];
        request.handed_back.wait(1);
        assert_ne!(request.has_run.get(), self.ticket.was_cancelled());
        assert_eq!(self.ticket.waiting_since(), None);
        request.is_freed.set(true);
        self.ticket.was_cancelled()
    }
}

#[test]
fn a_worker_or_cancel_wins_and_an_old_stub_never_claims_the_next_issue() {
    for cancels_second in [false, true] {
        explore(5, move || {
            let this = Rc::new(Shared::default());
            let workers = [(0, true), (1, cancels_second)].map(|(index, cancels)| {
                let worker = this.submit(index);
                let is_cancelled = cancels && this.cancel();
                assert_eq!(this.finish(index), is_cancelled);
                worker
            });
            join(workers);
            assert!(this.requests.iter().all(|request| request.endings.get() == 1));
        });
    }
}

#[test]
fn a_request_that_is_cancelled_twice_ends_once() {
    explore(5, || {
        let this = Rc::new(Shared::default());
        let worker = this.submit(0);
        let is_cancelled = this.cancel();
        assert!(!this.cancel());
        assert_eq!(this.finish(0), is_cancelled);
        join([worker]);
        assert_eq!(this.requests[0].endings.get(), 1);
    });
}
