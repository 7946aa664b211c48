//! The inbox and its latches, used as `event_loop/mail.rs` uses them.

use crate::base::inbox::{Chain, Inbox, Queue, Receiver};
use crate::base::latch::{Barrier, Latch};
use crate::base::sync::{AtomicU32, Event, Ordering::*};
use crate::base::{Holds, Ref};
use crate::{Plain, explore, join, spawn};
use loom::thread::yield_now;
use std::{cell::Cell, mem::offset_of, rc::Rc};

#[derive(Default)]
struct Note {
    chain: Chain,
    latch: Latch,
    /// Written by a worker before it posts a request.
    result: Plain<u32>,
    /// Written before a bell is rung, which may be while its callback runs.
    news: AtomicU32,
    is_freed: Plain<bool>,
    deliveries: Cell<u32>,
}

// SAFETY: the offset is that field's.
unsafe impl Holds<Chain> for Note {
    const OFFSET: usize = offset_of!(Self, chain);
}

fn pointer(note: &Note) -> Ref<Note> {
    // SAFETY: a note lasts until the model's threads have ended.
    unsafe { Ref::new(note.into()) }
}

/// Of two halves, whichever comes second sees all that came before the first. Neither half pairs
/// with a plain fence. Where there is one at all, a single repeat is a flood.
#[derive(Default)]
struct Halves(Option<AtomicU32>);

impl Barrier for Halves {
    const WORTH: u16 = 1;

    fn is_ready(&self) -> bool {
        self.0.is_some()
    }

    fn miss(&self) {}

    fn light(&self) {
        self.0.iter().for_each(|meeting| _ = meeting.fetch_add(1, AcqRel));
    }

    fn heavy(&self) {
        self.0.as_ref().unwrap().fetch_add(1, AcqRel);
    }
}

#[derive(Default)]
struct Loop {
    barrier: Halves,
    inbox: Inbox<Note>,
    receiver: Receiver,
    poller: Event,
    is_freed: Plain<bool>,
    notes: [Note; 2],
}

impl Loop {
    /// Outside `uv_run`, and so asleep.
    fn new() -> Rc<Self> {
        Self::with(Halves::default())
    }

    /// With a bell that has been rung so many times.
    fn flooded(rings: u32) -> Rc<Self> {
        let this = Self::with(Halves(Some(AtomicU32::new(0))));
        (0..rings).for_each(|_| this.ring(0));
        this
    }

    fn with(barrier: Halves) -> Rc<Self> {
        let this = Rc::new(Self { barrier, ..Self::default() });
        assert!(this.receiver.fall_asleep(&this.inbox));
        this
    }

    fn post(&self, note: &Note, is_urgent: bool) {
        assert!(!note.is_freed.get() && !self.is_freed.get());
        self.inbox.post(pointer(note), is_urgent, || {
            self.poller.signal();
            assert!(!self.is_freed.get());
        });
    }

    fn finish(&self, index: usize) {
        self.notes[index].result.set(7);
        self.post(&self.notes[index], false);
    }

    fn ring(&self, index: usize) {
        self.notes[index].news.fetch_add(1, Relaxed);
        if self.notes[index].latch.raise(&self.barrier) {
            self.post(&self.notes[index], true);
        }
    }

    /// One poll phase.
    fn poll(&self) -> Queue<Note> {
        self.receiver.wake_up(&self.inbox);
        if !self.inbox.has_items() && self.receiver.fall_asleep(&self.inbox) {
            self.poller.wait(1);
        }
        self.collect()
    }

    fn collect(&self) -> Queue<Note> {
        let queue = Queue::default();
        self.receiver.take(&self.inbox).for_each(|note| queue.push(note));
        queue
    }

    /// Runs the callbacks of finished requests, each of which frees its request.
    fn complete(&self, requests: Queue<Note>) -> usize {
        let deliver = |note: Ref<Note>| {
            assert_eq!((note.result.get(), note.deliveries.replace(1)), (7, 0));
            note.is_freed.set(true);
        };
        std::iter::from_fn(|| requests.pop()).map(deliver).count()
    }

    /// Answers bells until their callbacks have seen the news of so many rings.
    fn answer(&self, rings: u32) {
        let mut seen = [0; 2];
        while seen.iter().sum::<u32>() < rings {
            let bells = self.poll();
            while let Some(bell) = bells.pop() {
                bell.latch.receive();
                bell.latch.lower(&self.barrier);
                bell.deliveries.update(|count| count + 1);
                seen[usize::from(bell == pointer(&self.notes[1]))] = bell.news.load(Relaxed);
            }
        }
    }

    fn withdraw(&self, bell: &Note) {
        while !bell.latch.try_shut() {
            yield_now();
            self.receiver.take(&self.inbox).for_each(|note| note.latch.receive());
        }
        bell.is_freed.set(true);
    }

    fn close(&self) {
        self.receiver.wake_up(&self.inbox);
        while !self.receiver.is_settled(&self.inbox) {
            yield_now();
        }
        self.is_freed.set(true);
    }
}

#[test]
fn requests_arrive_once_with_their_results_and_the_loop_may_then_close() {
    explore(3, || {
        let this = Loop::new();
        let workers = [0, 1].map(|index| spawn(&this, move |this| this.finish(index)));
        let mut left = 2;
        while left > 0 {
            left -= this.complete(this.poll());
        }
        this.close();
        join(workers);
        assert!(!this.inbox.has_items());
    });
}

#[test]
fn one_workers_requests_arrive_in_order() {
    explore(5, || {
        let this = Loop::new();
        let worker = spawn(&this, |this| (0..2).for_each(|index| this.finish(index)));
        let mut arrived = Vec::new();
        while arrived.len() < 2 {
            let requests = this.poll();
            arrived.extend(std::iter::from_fn(|| requests.pop()));
        }
        assert!(arrived == this.notes.each_ref().map(pointer));
        join([worker]);
    });
}

#[test]
fn a_host_that_polls_the_backend_hears_of_every_request() {
    explore(3, || {
        let this = Loop::new();
        let workers = [0, 1].map(|index| spawn(&this, move |this| this.finish(index)));
        let mut left = 2;
        while left > 0 {
            this.poller.wait(1);
            left -= this.complete(this.collect());
            if !this.receiver.fall_asleep(&this.inbox) {
                this.poller.signal();
            }
        }
        this.close();
        join(workers);
    });
}

#[test]
fn a_bell_wakes_a_dozing_loop_and_a_request_waits_for_it() {
    explore(3, || {
        let this = Loop::new();
        assert!(this.receiver.doze(&this.inbox, 3));
        let senders = [spawn(&this, |this| this.finish(0)), spawn(&this, |this| this.ring(1))];
        this.poller.wait(1);
        join(senders);
        let arrived = this.collect();
        assert_eq!(std::iter::from_fn(|| arrived.pop()).count(), 2);
        assert_eq!(this.receiver.wakes_owed(), 1);
        this.close();
    });
}

#[test]
fn a_full_batch_wakes_a_dozing_loop() {
    explore(3, || {
        let this = Loop::new();
        assert!(this.receiver.doze(&this.inbox, 2));
        let sender = spawn(&this, |this| (0..2).for_each(|index| this.finish(index)));
        this.poller.wait(1);
        let arrived = this.collect();
        assert_eq!(std::iter::from_fn(|| arrived.pop()).count(), 2);
        join([sender]);
        this.close();
    });
}

#[test]
fn a_ring_that_finds_its_bell_received_is_seen_by_the_callback() {
    explore(5, || {
        let this = Loop::new();
        this.ring(0);
        let bell = this.collect().pop().unwrap();
        bell.latch.receive();
        let sender = spawn(&this, |this| this.ring(0));
        bell.latch.lower(&this.barrier);
        let news = bell.news.load(Relaxed);
        join([sender]);
        assert!(news == 2 || this.inbox.has_items());
    });
}

#[test]
fn a_second_ring_is_answered_or_seen_by_the_first_callback() {
    explore(5, || {
        let this = Loop::new();
        let sender = spawn(&this, |this| (0..2).for_each(|_| this.ring(0)));
        this.answer(2);
        join([sender]);
        assert!(this.notes[0].deliveries.get() <= 2);
    });
}

#[test]
fn no_ring_of_two_senders_is_lost() {
    for bells in [[0, 0], [0, 1]] {
        explore(3, move || {
            let this = Loop::new();
            let senders = bells.map(|index| spawn(&this, move |this| this.ring(index)));
            this.answer(2);
            join(senders);
            assert!(this.notes.iter().map(|note| note.deliveries.get()).sum::<u32>() <= 2);
        });
    }
}

#[test]
fn no_sender_posts_a_closed_handle_or_touches_a_closed_loop() {
    explore(3, || {
        let this = Loop::new();
        let senders = [0, 0].map(|index| spawn(&this, move |this| this.ring(index)));
        this.withdraw(&this.notes[0]);
        this.close();
        join(senders);
        assert!(this.notes[0].latch.is_shut() && !this.inbox.has_items());
    });
}

#[test]
fn no_ring_is_lost_as_a_flood_begins_or_ends() {
    for earlier in 1..=3 {
        explore(3, move || {
            let this = Loop::flooded(earlier);
            let sender = spawn(&this, |this| (0..2).for_each(|_| this.ring(0)));
            this.answer(earlier + 2);
            join([sender]);
        });
    }
}

#[test]
fn a_watched_bell_loses_no_ring() {
    explore(3, || {
        let this = Loop::flooded(1);
        let sender = spawn(&this, |this| (0..2).for_each(|_| this.ring(0)));
        let bell = this.collect().pop().unwrap();
        bell.latch.receive();
        let was_rung = bell.latch.watch(yield_now);
        bell.latch.lower(&this.barrier);
        let news = bell.news.load(Relaxed);
        join([sender]);
        assert!(news == 3 || this.inbox.has_items());
        assert!(news > 1 || !was_rung);
    });
}

#[test]
fn a_flooded_handle_is_taken_from_the_inbox_before_it_closes() {
    for earlier in 2..=3 {
        explore(3, move || {
            let this = Loop::flooded(earlier);
            let sender = spawn(&this, |this| this.ring(0));
            this.withdraw(&this.notes[0]);
            join([sender]);
            assert!(this.notes[0].latch.is_shut() && !this.inbox.has_items());
        });
    }
}
