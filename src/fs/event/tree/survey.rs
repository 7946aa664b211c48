//! Visits to the disk, and freeing what has left the tree, in steps that are each short.

use super::Tree;
use super::node::{Duty, Node};
use crate::base::memory::Vector;
use crate::base::{Error, Receives, Ref, Result};
use crate::event_loop::alarm::{Alarm, Ring};
use crate::event_loop::handle::Handle;
use crate::fs::event::FsEventKind;
use crate::sys::descriptor::Descriptor;
use crate::sys::folder::{self, Folder};
use crate::sys::metadata::FileType;
use crate::sys::{clock, watcher};
use std::cell::{Cell, RefCell};

/// Milliseconds into the timers phase at which every tree stops work until the next turn.
const SLICE: u64 = 2;
/// Steps that a tree takes in a turn even so.
const FEWEST_STEPS: usize = 32;
/// Milliseconds until a folder that lacked the means is tried again.
pub(super) const REST: u64 = 500;

/// The state of the work.
#[derive(Default)]
pub(super) struct Survey {
    /// The folder last listed, and the parent of the one last visited. The next to visit is mostly
    /// in one of them, so that depth costs nothing. They are closed when the work is done.
    last: RefCell<Option<(Ref<Node>, Folder)>>,
    parent: RefCell<Option<(Ref<Node>, Folder)>>,
    /// What the last is being listed for, until its end.
    listing: Cell<Option<Duty>>,
    /// The name that the listing has reached.
    entry: RefCell<Vector<u8>>,
    /// Whether a visit has lacked the means in this round.
    has_starved: Cell<bool>,
    round: Cell<u64>,
    /// The rounds from this one on may have seen changes that lie before `horizon` in the queue.
    first_recent_round: Cell<u64>,
    horizon: Cell<u64>,
}

/// What a step came to.
enum Outcome {
    /// There was nothing to do.
    Idle,
    /// Nothing that the user need know.
    Quiet,
    /// This folder has an entry, `Survey::entry`, that the user may not have heard of.
    Found(Ref<Node>),
    /// This folder is not watched in full, and waits to be tried again.
    Failed(Ref<Node>, Error),
}

impl Survey {
    fn close_folders(&self) {
        self.last.take();
        self.parent.take();
        self.listing.take();
    }

    fn forget(&self, node: Ref<Node>) {
        self.parent.borrow_mut().take_if(|(open, _)| *open == node);
        if self.last.borrow_mut().take_if(|(open, _)| *open == node).is_some() {
            self.listing.take();
        }
    }
}

/// Whether the error says that a path no longer leads to a folder.
fn is_gone(error: Error) -> bool {
    matches!(error, Error::ENOENT | Error::ENOTDIR | Error::ELOOP | Error::STALE)
}

fn is_forbidden(error: Error) -> bool {
    matches!(error, Error::EACCES | Error::EPERM)
}

impl Ref<Tree> {
    /// Watches all that is there now, and reports none of it. The caller clears up after an error.
    pub(in crate::fs::event) fn build(self) -> Result {
        self.clear();
        let root = Node::make(self, b"")?;
        self.root.set(Some(root));
        self.request(root, Duty::Announce);
        self.is_anchor_in_doubt.set(true);
        self.begin_round();
        loop {
            match self.step() {
                Outcome::Idle => break,
                Outcome::Failed(node, error) if node == root || !is_forbidden(error) => {
                    return Err(error);
                }
                _ => {}
            }
        }
        // The callback hears of the folders that could not be read, when they fail again.
        self.pending.append(&self.blocked);
        self.end_round(!self.pending.is_empty());
        Ok(())
    }

    /// Lets go of every node and watch.
    pub(in crate::fs::event) fn clear(self) {
        if let Some(root) = self.root.take() {
            self.drop_node(root);
        }
        self.departed.take();
        while self.free_one() {}
        self.watches.unsubscribe(self.part());
        self.part::<Alarm>().stop();
    }

    /// Whether the node's watch is on the folder that had its name at the change being passed on.
    /// A visit since that change may have found another there.
    pub(super) fn is_sure_of(self, node: Ref<Node>) -> bool {
        let first_in_doubt =
            if self.has_caught_up() { u64::MAX } else { self.survey.first_recent_round.get() };
        node.subscription.is_active() && node.checked_in.get() < first_in_doubt
    }

    fn has_caught_up(self) -> bool {
        self.watches.position() >= self.survey.horizon.get()
    }

    fn begin_round(self) {
        let survey = &self.survey;
        survey.round.update(|round| round + 1);
        survey.has_starved.set(false);
        if self.has_caught_up() {
            survey.first_recent_round.set(survey.round.get());
        }
        survey.horizon.set(u64::MAX);
    }

    fn end_round(self, has_more: bool) {
        self.survey.horizon.set(self.watches.horizon());
        if has_more {
            return self.wake();
        }
        self.survey.close_folders();
        let alarm = self.part::<Alarm>();
        if self.starved.is_empty() { alarm.stop() } else { alarm.set(REST) }
    }

    /// Freeing comes first, so that watches are there to be had, and no visit is to a dropped node.
    fn step(self) -> Outcome {
        self.departed.take();
        if self.free_one() {
            return Outcome::Quiet;
        }
        let listed = self.survey.last.borrow().as_ref().map(|(node, _)| *node);
        if let (Some(node), Some(duty)) = (listed, self.survey.listing.get()) {
            return self.list_one(node, duty).unwrap_or_else(|error| {
                self.survey.listing.take();
                self.put_off(node, duty, error)
            });
        }
        let retry = || (!self.survey.has_starved.get()).then(|| self.starved.pop_front())?;
        if let Some(node) = self.pending.pop_front().or_else(retry) {
            let outcome = self.visit(node).map(|()| Outcome::Quiet);
            return outcome.unwrap_or_else(|error| self.put_off(node, Duty::Check, error));
        }
        if self.is_anchor_in_doubt.take() {
            self.mind_anchor();
        }
        Outcome::Idle
    }

    /// Frees a dropped node or steps down towards one that can be, and says whether any was left.
    fn free_one(self) -> bool {
        let Some(node) = self.dropped.front() else { return false };
        if let Some(child) = node.children.front() {
            self.drop_node(child);
        } else {
            self.survey.forget(node);
            self.watches.unsubscribe(node.part());
            node.free();
        }
        true
    }

    fn put_off(self, node: Ref<Node>, duty: Duty, error: Error) -> Outcome {
        node.duty.update(|earlier| earlier.max(duty));
        node.queued.unlink();
        if is_gone(error) || is_forbidden(error) {
            self.blocked.push_back(node);
        } else {
            self.starved.push_back(node);
            self.survey.has_starved.set(true);
        }
        // A folder that is not where it should be has moved, and word of that is on its way.
        if is_gone(error) { Outcome::Quiet } else { Outcome::Failed(node, error) }
    }

    fn anchor(self) -> Result<Descriptor> {
        self.anchor.borrow().as_deref().copied().ok_or(Error::ENOENT)
    }

    /// Keeps the lookout on the root's parent, and lets go of a root that has been deleted. Only
    /// then does the kernel tell the root's watchers.
    fn mind_anchor(self) {
        let Ok(anchor) = self.anchor() else { return };
        let add = |queue: watcher::Queue| queue.add_parent_of(anchor);
        // The tree is whole without a lookout, so a parent that cannot be watched is no error.
        if self.watches.subscribe(self.part(), add).is_err() {
            self.watches.unsubscribe(self.part());
        }
        if watcher::is_deleted(anchor) {
            self.watches.unsubscribe(self.part());
            self.anchor.take();
        }
    }

    /// The very folder that `node` watches. Gives `ENOENT` if its path leads to another.
    fn reach(self, node: Ref<Node>) -> Result<Descriptor> {
        if node.parent().is_none() {
            return self.anchor();
        }
        let mut parent = self.survey.parent.borrow_mut();
        if let Some(last) = self.survey.last.take().filter(|(open, _)| *open == node) {
            *parent = Some(last);
        }
        if let Some((_, folder)) = parent.as_ref().filter(|(open, _)| *open == node) {
            return Ok(folder.descriptor());
        }
        *parent = None;
        let mut path = Vector::new();
        path.grow_to(node.path_length(b""))?;
        node.write_path(b"", &mut path);
        let folder = folder::open_below(self.anchor()?, &path)?;
        if !self.watches.is_on(node.part(), |queue| queue.add_open(*folder))? {
            return Err(Error::ENOENT);
        }
        Ok(parent.insert((node, Folder::adopt(folder)?)).1.descriptor())
    }

    /// Watches the folder at the node's name, and starts to list it if its duty is that.
    fn visit(self, node: Ref<Node>) -> Result {
        let folder = match node.parent() {
            None => folder::open_below(self.anchor()?, b".")?,
            Some(parent) => match folder::open_below(self.reach(parent)?, &node.name()) {
                Err(error) if is_gone(error) => {
                    self.drop_node(node);
                    return Ok(());
                }
                result => result?,
            },
        };
        let add = |queue: watcher::Queue| queue.add_open(*folder);
        if !node.subscription.is_active() {
            self.watches.subscribe(node.part(), add)?;
            self.refuse_cycle(node)?;
        } else if let Some(parent) = node.parent()
            && !self.watches.is_on(node.part(), add)?
        {
            self.drop_node(node);
            self.suspect(parent, &node.name());
            return Ok(());
        }
        node.checked_in.set(self.survey.round.get());
        if node.duty.get() > Duty::Check {
            self.survey.last.replace(Some((node, Folder::adopt(folder)?)));
            self.survey.listing.set(Some(node.duty.replace(Duty::Check)));
            node.children.iter().for_each(|child| self.request(child, Duty::Search));
        } else {
            node.complaint.take();
        }
        Ok(())
    }

    /// A folder that is mounted inside itself is watched once, under its shorter name.
    fn refuse_cycle(self, node: Ref<Node>) -> Result {
        let is_same = |above: Ref<Node>| above.subscription.shares_with(&node.subscription);
        if node.subscription.is_shared() && node.lineage().skip(1).any(is_same) {
            self.watches.unsubscribe(node.part());
            return Err(Error::ELOOP);
        }
        Ok(())
    }

    fn list_one(self, node: Ref<Node>, duty: Duty) -> Result<Outcome> {
        let mut last = self.survey.last.borrow_mut();
        let next = last.as_mut().map_or(Ok(None), |(_, folder)| folder.next())?;
        let Some((name, file_type)) = next else {
            self.survey.listing.take();
            node.complaint.take();
            return Ok(Outcome::Quiet);
        };
        if matches!(file_type, FileType::Dir | FileType::Unknown) {
            self.discover(node, name.to_bytes())?;
        }
        if duty < Duty::Announce {
            return Ok(Outcome::Quiet);
        }
        let mut entry = self.survey.entry.borrow_mut();
        entry.remove(..);
        entry.extend(name.to_bytes()).map(|()| Outcome::Found(node))
    }

    /// Tells the user what there is to tell. After that the tree may be gone.
    fn tell(self, outcome: Outcome) {
        match outcome {
            Outcome::Found(node) => {
                let length = node.path_length(&self.survey.entry.borrow());
                let write = |room: &mut [u8]| node.write_path(&self.survey.entry.borrow(), room);
                self.session.report(length, write, Ok(FsEventKind::RENAME));
            }
            Outcome::Failed(node, error) if node.complaint.replace(Some(error)) != Some(error) => {
                self.report(node, b"", Err(error));
            }
            _ => {}
        }
    }
}

impl Receives<Alarm, Ring> for Tree {
    fn receive(this: Ref<Self>, _: Ring) {
        let owner = this.session.owner;
        let deadline = (owner.handle.r#loop.now() + SLICE) * 1_000_000;
        // If a callback never returns, the next run goes on with the work.
        this.wake();
        this.begin_round();
        for steps in 1.. {
            let outcome = this.step();
            if let Outcome::Idle = outcome {
                return this.end_round(false);
            }
            if !owner.part::<Handle>().outlives(|| this.tell(outcome)) || owner.tree() != Some(this)
            {
                return;
            }
            if steps >= FEWEST_STEPS && clock::monotonic() >= deadline {
                return this.end_round(true);
            }
        }
    }
}
