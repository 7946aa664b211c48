//! A loop's one queue of changes, and who is told of each.
//!
//! The kernel has one watch for a file, however many want it, so each watch has subscribers.

use super::backlog::Backlog;
use super::names::Names;
use crate::base::memory::{Heap, Owned};
use crate::base::{Dispatch, Error, Link, List, Receives, Ref, Result, Text};
use crate::event_loop::Loop;
use crate::event_loop::io::{Event, Interest, Watcher};
use crate::sys::watcher::{Action, NAME_OFFSET, Queue, Record, WatchId};
use hashbrown::{DefaultHashBuilder, HashMap};
use std::cell::{Cell, RefCell};

/// How many batches one turn takes before timers get theirs.
const MOST_BATCHES: usize = 16;
/// How many watches are removed before their last records are cleared from the kernel's queue.
/// That is a quarter of its usual size. With fewer, the next turn reads them.
const MOST_REMOVALS: u32 = 4096;

/// Something that happened to a watched file, or to an entry of a watched folder.
#[derive(Clone, Copy)]
pub struct Change {
    /// What happened.
    pub action: Action,
    /// Whether it happened to a folder.
    pub is_folder: bool,
    /// The entry; none for the watched file itself.
    pub name: Option<Text>,
}

/// What a subscriber is told: a change, or why none will come any more.
pub type Notice = Result<Change>;

/// An interest in at most one watch.
pub struct Subscription {
    pub link: Link,
    watch: Cell<Option<Ref<Watch>>>,
    owner: Dispatch<Subscription, Notice>,
}

impl Subscription {
    /// One with no watch, to be placed in an `Owner`.
    pub fn new<Owner: Receives<Self, Notice>>() -> Self {
        Self { link: Link::default(), watch: Cell::new(None), owner: Dispatch::to::<Owner>() }
    }

    /// Whether it has a watch.
    pub fn is_active(&self) -> bool {
        self.watch.get().is_some()
    }

    /// Whether its watch may have another subscriber.
    pub fn is_shared(&self) -> bool {
        self.watch.get().is_some_and(|watch| watch.users.get() > 1)
    }

    /// Whether the two have the same watch.
    pub fn shares_with(&self, other: &Self) -> bool {
        self.watch.get() == other.watch.get()
    }
}

/// Which of the queues that the loop has had, and which watch of that queue.
type Key = (u32, WatchId);

/// One of the kernel's watches.
pub struct Watch {
    key: Key,
    subscribers: List<Subscription>,
    /// The subscribers, due or not, and one more while they are being told.
    users: Cell<usize>,
}

/// What has been parsed of the oldest record.
#[derive(Clone, Copy)]
struct Summary {
    action: Action,
    is_folder: bool,
    name_length: usize,
    size: usize,
}

/// What the subscribers that are due are being told.
#[derive(Clone, Copy)]
enum Topic {
    /// The oldest record, which is this watch's. A callback that stops the last subscriber and
    /// starts another on the same file keeps the watch, and so misses nothing.
    Record(Ref<Watch>, Summary),
    /// The same notice, for every watch.
    Everyone(Notice),
}

/// A loop's watches. All that a delivery needs is kept here, so any run of the loop can finish it.
pub struct Watches {
    pub watcher: Watcher,
    /// Where names for callbacks are kept.
    pub names: Names,
    event_loop: Ref<Loop>,
    table: RefCell<HashMap<Key, Owned<Watch>, DefaultHashBuilder, Heap>>,
    queue_number: Cell<u32>,
    backlog: RefCell<Backlog>,
    topic: Cell<Option<Topic>>,
    due: List<Subscription>,
    /// Watches removed since the kernel's queue was last empty.
    removals: Cell<u32>,
}

const LOSS: Notice = Ok(Change { action: Action::Overflowed, is_folder: false, name: None });

impl Watches {
    /// With no watch, and no queue yet.
    pub fn empty(event_loop: Ref<Loop>) -> Result<Self> {
        Ok(Self {
            watcher: Watcher::new::<Self>(),
            names: Names::default(),
            event_loop,
            table: RefCell::default(),
            queue_number: Cell::new(0),
            backlog: RefCell::new(Backlog::new()?),
            topic: Cell::new(None),
            due: List::default(),
            removals: Cell::new(0),
        })
    }

    /// The loop that they belong to.
    pub fn event_loop(&self) -> Ref<Loop> {
        self.event_loop
    }

    /// Where the change being passed on lies, in the stream of all that the kernel has queued.
    pub fn position(&self) -> u64 {
        self.backlog.borrow().position()
    }

    /// Where the next change to be made will lie, as far as can be told.
    pub fn horizon(&self) -> u64 {
        let queued = Queue(self.watcher.fd.get()).length().unwrap_or(0);
        self.backlog.borrow().bytes_read() + queued
    }

    fn find(&self, id: WatchId) -> Option<Ref<Watch>> {
        self.table.borrow().get(&(self.queue_number.get(), id)).map(Owned::get)
    }

    /// Reads one batch, and says whether the kernel may have more.
    fn read(&self) -> Result<bool> {
        let queue = Queue(self.watcher.descriptor()?);
        let has_more = self.backlog.borrow_mut().read(queue)?;
        if !has_more {
            self.removals.set(0);
        }
        Ok(has_more)
    }

    fn begin_telling_everyone(&self, notice: Notice) {
        for watch in self.table.borrow().values() {
            self.due.append(&watch.subscribers);
        }
        self.topic.set(Some(Topic::Everyone(notice)));
    }

    /// Takes up the oldest record, and says whether there is one.
    fn begin_topic(&self) -> bool {
        let mut backlog = self.backlog.borrow_mut();
        let Some(Record { watch, action, is_folder, name, size }) = backlog.front() else {
            // Bytes that are no record came from a file that was put under the queue's number.
            backlog.clear();
            return false;
        };
        if let Some(watch) = self.find(watch) {
            watch.users.update(|users| users + 1);
            self.due.append(&watch.subscribers);
            let summary = Summary { action, is_folder, name_length: name.len(), size };
            self.topic.set(Some(Topic::Record(watch, summary)));
        } else {
            backlog.pop(size);
            if action == Action::Overflowed {
                self.begin_telling_everyone(LOSS);
            }
        }
        true
    }

    /// Takes the next subscriber off those that are due.
    fn next_due(&self) -> Option<Ref<Subscription>> {
        let subscription = self.due.pop_front()?;
        subscription.watch.get()?.subscribers.push_back(subscription);
        Some(subscription)
    }
}

impl Ref<Watches> {
    fn queue(self) -> Result<Queue> {
        if !self.watcher.fd.get().is_some() {
            self.close_queue();
            self.watcher.fd.set(self.event_loop.admit(Queue::open()?).release());
        }
        self.event_loop.watch(self.part(), Interest::READ);
        self.watcher.descriptor().map(Queue)
    }

    /// Lets go of the queue and leaves its watches alone, since a parent process may share it.
    /// Their subscribers are told nothing more.
    pub fn close_queue(self) {
        self.event_loop.close_descriptor(self.part());
        self.queue_number.update(|number| number.wrapping_add(1));
        while self.next_due().is_some() {}
        self.end_topic();
        self.backlog.borrow_mut().clear();
    }

    /// Subscribes to the watch that `add` makes or finds, in place of any other.
    pub fn subscribe(
        self,
        subscription: Ref<Subscription>,
        add: impl FnOnce(Queue) -> Result<WatchId>,
    ) -> Result {
        let watch = self.acquire(add)?;
        self.unsubscribe(subscription);
        subscription.watch.set(Some(watch));
        watch.subscribers.push_back(subscription);
        Ok(())
    }

    /// Whether the watch that `add` would make or find is the subscription's.
    pub fn is_on(
        self,
        subscription: Ref<Subscription>,
        add: impl FnOnce(Queue) -> Result<WatchId>,
    ) -> Result<bool> {
        let watch = match self.acquire(add) {
            // Only a new watch counts against the limit.
            Err(Error::ENOSPC) => return Ok(false),
            result => result?,
        };
        let is_same = subscription.watch.get() == Some(watch);
        self.release(watch);
        Ok(is_same)
    }

    /// Ends the subscription, if it has a watch.
    pub fn unsubscribe(self, subscription: Ref<Subscription>) {
        if let Some(watch) = subscription.watch.take() {
            subscription.link.unlink();
            self.release(watch);
        }
    }

    fn acquire(self, add: impl FnOnce(Queue) -> Result<WatchId>) -> Result<Ref<Watch>> {
        let queue = self.queue()?;
        let id = add(queue)?;
        let made = || self.insert(id).inspect_err(|_| queue.remove(id));
        let watch = self.find(id).map_or_else(made, Ok)?;
        watch.users.update(|users| users + 1);
        Ok(watch)
    }

    fn insert(self, id: WatchId) -> Result<Ref<Watch>> {
        let (mut table, key) = (self.table.borrow_mut(), (self.queue_number.get(), id));
        table.try_reserve(1).map_err(|_| Error::ENOMEM)?;
        let watch = Owned::new(Watch { key, subscribers: List::default(), users: Cell::new(0) })?;
        Ok(table.entry(key).or_insert(watch).get())
    }

    fn release(self, watch: Ref<Watch>) {
        watch.users.update(|users| users - 1);
        if watch.users.get() > 0 {
            return;
        }
        let key @ (queue_number, id) = watch.key;
        self.table.borrow_mut().remove(&key);
        if queue_number == self.queue_number.get() {
            Queue(self.watcher.fd.get()).remove(id);
            self.removals.update(|count| count + 1);
            if self.removals.get() == MOST_REMOVALS {
                self.make_room();
            }
        }
    }

    /// Each removal queues a record, so many in a row would overflow the queue for everyone else.
    #[cold]
    fn make_room(self) {
        let is_wanted = |record: &Record| {
            record.action == Action::Overflowed || self.find(record.watch).is_some()
        };
        // If this fails, the worst that comes of it is an overflow, which is reported.
        let mut has_more = true;
        while has_more {
            let sifted = self.backlog.borrow().bytes().len();
            has_more = self.read() == Ok(true);
            self.backlog.borrow_mut().sift(sifted, is_wanted);
        }
        self.removals.set(0);
        if !self.backlog.borrow().is_empty() {
            self.event_loop.defer(self.part());
        }
    }

    fn end_topic(self) {
        if let Some(Topic::Record(watch, summary)) = self.topic.take() {
            self.backlog.borrow_mut().pop(summary.size);
            self.release(watch);
        }
    }

    /// Passes on all that has been read.
    fn deliver(self) {
        while self.topic.get().is_some() || self.begin_topic() {
            match (self.topic.get(), self.next_due()) {
                (Some(Topic::Record(_, summary)), Some(subscription)) => {
                    self.tell_of_record(subscription, summary)
                }
                (Some(Topic::Everyone(notice)), Some(subscription)) => {
                    self.tell(subscription, notice, true)
                }
                _ => self.end_topic(),
            }
        }
    }

    fn tell(self, subscription: Ref<Subscription>, notice: Notice, has_more: bool) {
        let send = || subscription.owner.send(subscription, notice);
        self.event_loop.resumable(self.part(), has_more, send);
    }

    fn tell_of_record(self, subscription: Ref<Subscription>, summary: Summary) {
        let Summary { action, is_folder, name_length: length, size } = summary;
        let has_more = !self.due.is_empty() || self.backlog.borrow().bytes().len() > size;
        let copy = |room: &mut [u8]| {
            room.copy_from_slice(&self.backlog.borrow().bytes()[NAME_OFFSET..][..length]);
        };
        self.names.lend(length, copy, |name| {
            let change =
                |name| Ok(Change { action, is_folder, name: (length > 0).then_some(name) });
            self.tell(subscription, name.map_or(LOSS, change), has_more);
        });
    }

    fn take_changes(self) -> Result {
        for batch in 0..MOST_BATCHES {
            let has_more = self.read()?;
            if batch == 0 && self.backlog.borrow().is_empty() {
                self.event_loop.false_alarm(self.part());
            }
            self.deliver();
            if !has_more {
                break;
            }
        }
        Ok(())
    }
}

impl Receives<Watcher, Event> for Watches {
    fn receive(this: Ref<Self>, event: Event) {
        this.deliver();
        let result = match event {
            Event::Ready(_) => this.take_changes(),
            Event::Deferred => Ok(()),
            Event::Refused(error) => Err(error),
        };
        if let Err(error) = result {
            this.event_loop.unwatch(this.part(), Interest::all());
            this.begin_telling_everyone(Err(error));
            this.deliver();
        }
    }
}
