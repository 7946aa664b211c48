//! A request's way to the pool and back.

use super::idle::Cover;
use super::queue::Entry;
use super::ticket::Ticket;
use super::{Kind, POOL, Pool, lock};
use crate::base::memory::{self, System, Vector};
use crate::base::{Dispatch, Error, Lent, Receives, Ref, Result, headroom};
use crate::event_loop::Loop;
use crate::event_loop::mail::{Delivered, Note, Rank};
use crate::event_loop::request::{Request, RequestType};
use crate::event_loop::service::Service;
use crate::event_loop::wait::{Crew, Outlook};
use crate::sys::clock;
use std::cell::{Cell, RefCell};

/// What a job tells its request.
pub enum Step {
    /// On a pool thread, after so many nanoseconds in the queue: do the work.
    Run { waited: u64 },
    /// On the loop's thread: call the user back. The error is `ECANCELED` or none.
    Finish(Result),
}

/// The part of a request that the pool works with.
pub struct Job {
    pub note: Note,
    owner: Dispatch<Job, Step>,
    event_loop: Option<Ref<Loop>>,
    ticket: Cell<Option<&'static Ticket>>,
}

impl Job {
    /// The start of an `Owner`. One with no loop can only be run by its caller.
    pub fn request<Owner: Receives<Self, Step>>(
        kind: RequestType,
        event_loop: Option<Ref<Loop>>,
    ) -> Request<Self> {
        let note = Note::new::<Self>(Rank::COMPLETION);
        Request::new(
            kind,
            Self { note, owner: Dispatch::to::<Owner>(), event_loop, ticket: None.into() },
        )
    }
}

impl Ref<Job> {
    /// Queues the request.
    pub fn submit(self, kind: Kind) -> Result {
        let event_loop = self.event_loop.ok_or(Error::EINVAL)?;
        let pool = Pool::started()?;
        headroom()?;
        let ticket = event_loop.service::<Tickets>()?.take(pool)?;
        self.ticket.set(Some(ticket));
        event_loop.add_request();
        let company = event_loop.add_job(&Crew { is_crowded, hurry });
        let stub = ticket.issue(kind as u8, clock::monotonic());
        pool.counters.submit(kind);
        let postbox = event_loop.postbox();
        pool.queue.push(Entry { job: Lent(self), ticket, stub, postbox, company });
        pool.notify(if pool.pace.are_requests_long() { Cover::Searching } else { Cover::Busy });
        Ok(())
    }

    /// Whether a worker would start on the request at once and with nothing ahead of it, so that
    /// doing it on this thread changes no order.
    pub fn is_first_in_line(self) -> bool {
        let (Some(event_loop), Ok(pool)) = (self.event_loop, Pool::started()) else { return false };
        let unfinished = pool.counters.unfinished(&Kind::ALL);
        if pool.size.threads == 1 {
            unfinished == 0 && !event_loop.has_jobs()
        } else {
            unfinished == 0 || (unfinished < pool.size.threads.into() && !pool.queue.has_work())
        }
    }

    /// Has the callback of a request that was done on this thread come as if from the pool.
    pub fn skip_pool(self) {
        if let Some(event_loop) = self.event_loop {
            event_loop.add_request();
        }
        self.hand_back();
    }

    /// Takes the request out of the queue. Fails once a thread has it.
    pub fn cancel(self) -> Result {
        let ticket = self.ticket.get().ok_or(Error::EBUSY)?;
        let (since, kind) =
            (ticket.waiting_since(), Kind::of(ticket.cancel().ok_or(Error::EBUSY)?));
        if let (Some(pool), Some(since)) = (POOL.get(), since)
            && since >= pool.birth_time
        {
            pool.counters.start(kind, clock::monotonic().saturating_sub(since));
            pool.counters.finish(kind);
        }
        self.hand_back();
        Ok(())
    }

    pub(super) fn step(self, step: Step) {
        self.owner.send(self, step);
    }

    /// Posts a request that no worker has taken back to its loop.
    fn hand_back(self) {
        if let Some(event_loop) = self.event_loop {
            event_loop.postbox().post(self.part(), true);
        }
    }
}

impl Receives<Note, Delivered> for Job {
    fn receive(this: Ref<Self>, _: Delivered) {
        let Some(event_loop) = this.event_loop else { return };
        let mut status = Ok(());
        if let (Some(ticket), Some(tickets)) =
            (this.ticket.take(), event_loop.existing_service::<Tickets>())
        {
            if ticket.was_cancelled() {
                status = Err(Error::ECANCELED);
            }
            tickets.give_back(ticket);
            event_loop.remove_job();
        }
        event_loop.remove_request();
        this.step(Step::Finish(status));
    }
}

fn is_crowded(requests: u32) -> bool {
    POOL.get().is_some_and(|pool| pool.pace.is_crowded(requests))
}

/// A loop that is about to sleep has waited long enough for a busy worker. If it has spun, a free
/// one that has not come has lost its core.
fn hurry(requests: u32, has_spun: bool) -> Outlook {
    let Some(pool) = POOL.get() else { return Outlook::default() };
    let has_work = pool.queue.has_work();
    if has_work {
        pool.notify(if has_spun { Cover::Waking } else { Cover::Free });
    }
    Outlook {
        batch: pool.pace.batch(requests),
        next_look: has_work.then(|| pool.time_to_relief()).flatten(),
    }
}

type Book = [Ticket; 32];

/// Every ticket that the pool has made.
#[derive(Default)]
pub(super) struct TicketStore {
    all: Vector<&'static Book, System>,
    unused: Vector<&'static Book, System>,
}

impl TicketStore {
    fn lend(&mut self) -> Result<&'static Book> {
        if let Some(book) = self.unused.pop() {
            return Ok(book);
        }
        self.all.reserve(1)?;
        self.unused.reserve(self.all.len() + 1)?;
        let book = memory::leak(Book::default())?;
        self.all.push(book).map(|()| book)
    }

    /// When the request that has been queued longest was submitted.
    pub fn oldest_waiting(&self) -> Option<u64> {
        self.all.iter().copied().flatten().filter_map(Ticket::waiting_since).min()
    }
}

/// The tickets that one loop has borrowed, which it reuses with no synchronisation.
#[derive(Default)]
struct Tickets {
    books: RefCell<Vector<&'static Book>>,
    spare: RefCell<Vector<&'static Ticket>>,
}

impl Tickets {
    #[inline]
    fn take(&self, pool: Ref<Pool>) -> Result<&'static Ticket> {
        let mut spare = self.spare.borrow_mut();
        if spare.is_empty() {
            let mut books = self.books.borrow_mut();
            books.reserve(1)?;
            spare.reserve((books.len() + 1) * size_of::<Book>() / size_of::<Ticket>())?;
            let book = lock(&pool.tickets).lend()?;
            books.push(book)?;
            book.iter().try_for_each(|ticket| spare.push(ticket))?;
        }
        spare.pop().ok_or(Error::ENOMEM)
    }

    fn give_back(&self, ticket: &'static Ticket) {
        // `take` made room for every ticket.
        let _ = self.spare.borrow_mut().push(ticket);
    }
}

impl Service for Tickets {
    fn new(_: Ref<Loop>) -> Result<Self> {
        Ok(Self::default())
    }

    fn close(this: Ref<Self>) {
        if let Some(pool) = POOL.get() {
            // There is room, unless the books are from before a fork; then they may be left unused.
            let _ = lock(&pool.tickets).unused.extend(&this.books.borrow());
        }
    }
}
