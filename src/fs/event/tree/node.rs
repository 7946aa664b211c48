//! The folders of a tree, as they stood when the last change that has been passed on was made.

use super::Tree;
use crate::base::memory::{Heap, Owned};
use crate::base::{Error, Link, List, OwnedText, Ref, Result};
use crate::fs::event::watches::Subscription;
use hashbrown::{DefaultHashBuilder, HashTable};
use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;
use std::iter;

/// The role of a node's link among its parent's children.
pub enum Sibling {}
/// The role of a node's link in one of its tree's queues of work.
pub enum Queued {}

/// What a visit to a folder must do. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Duty {
    /// Make sure that the name leads to the folder that is watched.
    Check,
    /// Look for folders that have come or gone, at any depth.
    Search,
    /// Report each entry, since it may be older than the watch.
    Announce,
}

/// A name that is thought to be a folder. Once watched, it stands for that one folder for good.
pub struct Node {
    pub subscription: Subscription,
    pub sibling: Link,
    pub queued: Link,
    pub(super) children: List<Node, Sibling>,
    pub(super) tree: Ref<Tree>,
    pub(super) duty: Cell<Duty>,
    /// The error that the user last heard of for this folder.
    pub(super) complaint: Cell<Option<Error>>,
    /// The round of work in which the name was last found to lead to the folder.
    pub(super) checked_in: Cell<u64>,
    parent: Cell<Option<Ref<Node>>>,
    name: RefCell<OwnedText>,
    /// Of the parent and the name.
    hash: Cell<u64>,
    memory: Cell<Option<Owned<Node>>>,
}

impl Node {
    /// A node with no parent and no watch, which lives until [`Ref::free`].
    pub(super) fn make(tree: Ref<Tree>, name: &[u8]) -> Result<Ref<Self>> {
        let memory = Owned::new(Self {
            subscription: Subscription::new::<Self>(),
            sibling: Link::default(),
            queued: Link::default(),
            children: List::default(),
            tree,
            duty: Cell::new(Duty::Announce),
            complaint: Cell::new(None),
            checked_in: Cell::new(0),
            parent: Cell::new(None),
            name: RefCell::new(OwnedText::new(name)?),
            hash: Cell::new(0),
            memory: Cell::new(None),
        })?;
        let node = memory.get();
        node.memory.set(Some(memory));
        Ok(node)
    }

    pub(super) fn parent(&self) -> Option<Ref<Self>> {
        self.parent.get()
    }

    pub(super) fn name(&self) -> std::cell::Ref<'_, [u8]> {
        std::cell::Ref::map(self.name.borrow(), |name| name.to_bytes())
    }
}

impl Ref<Node> {
    /// The node, then its parent, and so on up.
    pub(super) fn lineage(self) -> impl Iterator<Item = Self> {
        iter::successors(Some(self), |node| node.parent())
    }

    /// The length of the path from the root to `entry` of this folder or, if that is empty, to the
    /// folder itself.
    pub(super) fn path_length(self, entry: &[u8]) -> usize {
        let with_slash = |name: &[u8]| name.len() + usize::from(!name.is_empty());
        let folders: usize = self.lineage().map(|node| with_slash(&node.name())).sum();
        (folders + with_slash(entry)).saturating_sub(1)
    }

    /// Writes that path into room of exactly that length.
    pub(super) fn write_path(self, entry: &[u8], room: &mut [u8]) {
        room.fill(b'/');
        let mut end = room.len();
        let mut prepend = |name: &[u8]| {
            if let Some(start) = end.checked_sub(name.len()).filter(|_| !name.is_empty()) {
                room[start..end].copy_from_slice(name);
                end = start.saturating_sub(1);
            }
        };
        prepend(entry);
        self.lineage().for_each(|node| prepend(&node.name()));
    }

    /// Frees a node that has no parent, children or watch.
    pub(super) fn free(self) {
        self.queued.unlink();
        drop(self.memory.take());
    }
}

/// Finds a node by its parent and name, however many children that has.
#[derive(Default)]
pub(super) struct Index {
    table: RefCell<HashTable<Ref<Node>, Heap>>,
    hasher: DefaultHashBuilder,
}

impl Index {
    fn hash(&self, parent: Ref<Node>, name: &[u8]) -> u64 {
        self.hasher.hash_one((parent.as_ptr(), name))
    }

    pub fn find(&self, parent: Ref<Node>, name: &[u8]) -> Option<Ref<Node>> {
        let is_it = |node: &Ref<Node>| node.parent() == Some(parent) && *node.name() == *name;
        self.table.borrow().find(self.hash(parent, name), is_it).copied()
    }

    /// Gives a parent to a node that has none. The parent has no child of that name.
    pub fn attach(&self, node: Ref<Node>, parent: Ref<Node>) -> Result {
        let (mut table, hash_of) = (self.table.borrow_mut(), |node: &Ref<Node>| node.hash.get());
        table.try_reserve(1, hash_of).map_err(|_| Error::ENOMEM)?;
        node.hash.set(self.hash(parent, &node.name()));
        table.insert_unique(node.hash.get(), node, hash_of);
        node.parent.set(Some(parent));
        parent.children.push_back(node);
        Ok(())
    }

    /// As [`Self::attach`], under a new name.
    pub fn attach_as(&self, node: Ref<Node>, parent: Ref<Node>, name: &[u8]) -> Result {
        node.name.replace(OwnedText::new(name)?);
        self.attach(node, parent)
    }

    /// Takes a node from its parent, and with it all that is below.
    pub fn detach(&self, node: Ref<Node>) {
        let mut table = self.table.borrow_mut();
        if let Ok(entry) = table.find_entry(node.hash.get(), |&other| other == node) {
            entry.remove();
        }
        node.parent.set(None);
        node.sibling.unlink();
    }
}
