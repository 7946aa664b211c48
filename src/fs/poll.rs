//! Watching a path by asking for its metadata again and again.

use crate::base::memory::Owned;
use crate::base::{Error, Link, List, OwnedText, Private, Receives, Ref, Result, Text};
use crate::base::{Uninit, status};
use crate::event_loop::Loop;
use crate::event_loop::alarm::{Alarm, Ring};
use crate::event_loop::handle::{Handle, HandleType};
use crate::event_loop::mail::{Delivered, Note, Rank};
use crate::event_loop::request::{Request, RequestType};
use crate::event_loop::service::Service;
use crate::pool::Kind;
use crate::pool::job::{Job, Step};
use crate::sys::file::Target;
use crate::sys::metadata::{self, Stat};
use crate::trace::{call, job};
use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::process;

/// Called when the metadata has changed, or with an error that differs from the last result.
pub type FsPollCallback =
    Option<extern "C-unwind" fn(handle: Ref<FsPoll>, status: c_int, prev: &Stat, curr: &Stat)>;

/// Watches a path by polling it, which works on any file system.
#[repr(C)]
pub struct FsPoll {
    pub handle: Handle,
    /// The spells that have yet to end, oldest first. Only the last can be in force.
    spells: Private<Cell<Option<Owned<List<Spell>>>>, 1>,
}

/// The polling from one start to the next stop. It outlasts the stop while the pool has it.
pub struct Spell {
    pub request: Request<Job>,
    pub alarm: Alarm,
    pub link: Link,
    memory: Cell<Option<Owned<Spell>>>,
    owner: Ref<FsPoll>,
    callback: FsPollCallback,
    path: OwnedText,
    interval: u64,
    /// When the last poll was queued.
    began: Cell<u64>,
    /// The process whose pool has the poll, until that is handed back.
    pooled_in: Cell<Option<u32>>,
    /// What the pool found; `ECANCELED` for a poll that was never made.
    found: Cell<Result<Stat>>,
    /// How the poll before that went.
    outcome: Cell<Option<Result>>,
    /// The metadata from the last poll that had any.
    known: Cell<Stat>,
}

impl FsPoll {
    /// Makes a stopped handle.
    pub fn init(memory: Uninit<Self>, event_loop: Ref<Loop>) {
        let handle = Handle::new(event_loop, HandleType::FsPoll);
        memory.init(Self { handle, spells: Private::default() }).part::<Handle>().enrol();
    }

    /// The path, while the handle is active.
    pub fn path(&self) -> Option<Text> {
        self.current().map(|spell| spell.path.text())
    }

    /// Stops it. The result of a poll that is under way is dropped.
    pub fn stop(&self) {
        if let Some(spell) = self.current().filter(|spell| spell.alarm.is_set()) {
            spell.part::<Alarm>().close();
        }
        self.handle.set_active(false);
    }

    /// Whether a spell has yet to end. The last one to do so queues the close callback.
    pub fn is_winding_down(&self) -> bool {
        self.latest().is_some()
    }

    fn latest(&self) -> Option<Ref<Spell>> {
        let spells = self.spells.take();
        let latest = spells.as_ref().and_then(|spells| spells.back());
        self.spells.set(spells.filter(|_| latest.is_some()));
        latest
    }

    fn current(&self) -> Option<Ref<Spell>> {
        self.latest().filter(|_| self.handle.is_active())
    }
}

impl Ref<FsPoll> {
    /// Starts to poll every `interval` milliseconds, unless the handle is active.
    pub fn start(self, callback: FsPollCallback, path: &CStr, interval: u32) -> Result {
        if self.handle.is_closing() {
            return Err(Error::EINVAL);
        }
        if self.handle.is_active() {
            return Ok(());
        }
        let event_loop = self.handle.r#loop;
        event_loop.service::<Strays>()?;
        let memory = Owned::new(Spell {
            request: Job::request::<Spell>(RequestType::Req, Some(event_loop)),
            alarm: Alarm::new::<Spell>(event_loop),
            link: Link::default(),
            memory: Cell::new(None),
            owner: self,
            callback,
            path: OwnedText::new(path.to_bytes())?,
            interval: interval.max(1).into(),
            began: Cell::new(0),
            pooled_in: Cell::new(None),
            found: Cell::new(Err(Error::ECANCELED)),
            outcome: Cell::new(None),
            known: Cell::default(),
        })?;
        let spells = self.spells.take().map_or_else(|| Owned::new(List::default()), Ok)?;
        let spell = memory.get();
        let result = spell.submit();
        if result.is_ok() {
            spell.memory.set(Some(memory));
            spells.push_back(spell);
            self.handle.set_active(true);
        }
        self.spells.set(Some(spells).filter(|spells| !spells.is_empty()));
        result
    }
}

/// Whether two results show no change. Reading a file is none, and any other change of the fields
/// that are left out shows in the change time.
fn is_unchanged(before: &Stat, after: &Stat) -> bool {
    let Stat { st_nlink, st_rdev, st_blksize, st_blocks, st_atim, .. } = *before;
    *before == Stat { st_nlink, st_rdev, st_blksize, st_blocks, st_atim, ..*after }
}

impl Ref<Spell> {
    fn submit(self) -> Result {
        self.began.set(self.owner.handle.r#loop.now());
        self.part::<Job>().submit(Kind::Inspect).map(|()| self.pooled_in.set(Some(process::id())))
    }

    /// Keeps to the beat, however long the poll took.
    fn wait(self) {
        let elapsed = self.owner.handle.r#loop.now().saturating_sub(self.began.get());
        self.part::<Alarm>().set(self.interval - elapsed % self.interval);
    }

    fn finish(self) {
        self.pooled_in.take();
        if self.owner.current() != Some(self) {
            return self.part::<Alarm>().close();
        }
        if self.found.get() == Err(Error::ECANCELED) {
            return self.part::<Alarm>().set(0);
        }
        // The callback comes last, and gets copies: it may end the spell, or never return.
        self.wait();
        let (found, before) = (self.found.get(), self.known.get());
        let (outcome, after) = (found.map(drop), found.unwrap_or_default());
        self.known.set(found.unwrap_or(before));
        let is_news = match (self.outcome.replace(Some(outcome)), outcome) {
            (None, Ok(())) => false,
            (Some(Ok(())), Ok(())) => !is_unchanged(&before, &after),
            (earlier, _) => earlier != Some(outcome),
        };
        if let Some(callback) = self.callback.filter(|_| is_news) {
            call!("fs_poll", callback(self.owner, status(outcome), &before, &after));
        }
    }

    fn end(self) {
        let owner = self.owner;
        self.link.unlink();
        drop(self.memory.take());
        if !owner.is_winding_down() && owner.handle.is_closing() {
            owner.part::<Handle>().queue_close();
        }
    }
}

impl Receives<Job, Step> for Spell {
    fn receive(this: Ref<Self>, step: Step) {
        match step {
            Step::Run { waited } => job!("fs_poll", waited, || {
                this.found.set(metadata::stat(Target::Path(&this.path)));
            }),
            Step::Finish(_) => this.finish(),
        }
    }
}

impl Receives<Alarm, Ring> for Spell {
    fn receive(this: Ref<Self>, ring: Ring) {
        match ring {
            // It was stopped by a timer that was due in the same turn.
            Ring::Due if this.owner.current() != Some(this) => this.part::<Alarm>().close(),
            // A poll that finds no room on the pool is skipped. The next one sees any change.
            Ring::Due => this.submit().unwrap_or_else(|_| this.wait()),
            Ring::Closed => this.end(),
        }
    }
}

/// Takes back the polls that a fork has left with the parent's pool.
///
/// Some were handed back before the fork, and must not be again. Results arrive in order, so those
/// that are still out when a marker of our own arrives are the ones that never will.
pub struct Strays {
    pub marker: Note,
    event_loop: Ref<Loop>,
    /// The process that posted the marker, until it arrives.
    marked_in: Cell<Option<u32>>,
}

impl Strays {
    fn for_each(&self, mut visit: impl FnMut(Ref<Spell>)) {
        let this_process = process::id();
        let is_stray =
            |spell: &Ref<Spell>| spell.pooled_in.get().is_some_and(|id| id != this_process);
        for poll in self.event_loop.handle_queue.iter().filter_map(Ref::downcast::<FsPoll>) {
            let spells = poll.spells.take();
            spells.iter().flat_map(|spells| spells.iter()).filter(is_stray).for_each(&mut visit);
            poll.spells.set(spells);
        }
    }
}

impl Ref<Strays> {
    fn mark(self) {
        self.for_each(|_| {
            if self.marked_in.get().is_none() {
                self.marked_in.set(Some(process::id()));
                self.event_loop.postbox().post(self.part(), true);
            }
        });
    }
}

impl Service for Strays {
    fn new(event_loop: Ref<Loop>) -> Result<Self> {
        Ok(Self { marker: Note::new::<Self>(Rank::COMPLETION), event_loop, marked_in: None.into() })
    }

    fn after_fork(this: Ref<Self>) -> Result {
        this.mark();
        Ok(())
    }

    fn close(_: Ref<Self>) {}
}

impl Receives<Note, Delivered> for Strays {
    fn receive(this: Ref<Self>, _: Delivered) {
        // After another fork, results may be queued behind the marker.
        if this.marked_in.take() != Some(process::id()) {
            return this.mark();
        }
        this.for_each(|spell| {
            spell.pooled_in.take();
            spell.found.set(Err(Error::ECANCELED));
            this.event_loop.postbox().post(spell.part::<Job>().part(), true);
        });
    }
}
