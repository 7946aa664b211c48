//! Watching a folder and all below it, where the kernel watches only single folders.
//!
//! Two clocks run here. Changes arrive late, and are applied to the nodes in order, so each is
//! reported under the name that it had then: that is this file. Visits see the disk as it is now,
//! which may be ahead: that is `survey`. So a change only ever says where to look. A visit decides
//! what is there, and watches a folder before it lists it, so that nothing falls between the two.

pub mod node;
mod survey;

use super::watches::{Change, Notice, Subscription, Watches};
use super::{FsEventKind, Session};
use crate::base::memory::Owned;
use crate::base::{List, Receives, Ref, Result};
use crate::event_loop::alarm::Alarm;
use crate::sys::descriptor::OwnedDescriptor;
use crate::sys::watcher::Action;
use node::{Duty, Index, Node, Queued};
use std::cell::{Cell, RefCell};

/// What a recursive handle holds.
pub struct Tree {
    /// Rings while there is work to do.
    pub alarm: Alarm,
    /// To the root's parent. The kernel does not say that an open folder was deleted, but there.
    pub lookout: Subscription,
    session: Ref<Session>,
    watches: Ref<Watches>,
    /// The root, until it is deleted. No rename, and no change of working folder, can lose it.
    anchor: RefCell<Option<OwnedDescriptor>>,
    /// Whether the root may have been moved or deleted.
    is_anchor_in_doubt: Cell<bool>,
    root: Cell<Option<Ref<Node>>>,
    index: Index,
    /// A folder that the last change moved away, and the move. The next may say where to.
    departed: Cell<Option<(Ref<Node>, u32)>>,
    /// The tops of what has left the tree, and is yet to be freed.
    dropped: List<Node, Queued>,
    /// Those to visit, the next first.
    pending: List<Node, Queued>,
    /// Those that cannot be reached until a folder moves or its permissions change.
    blocked: List<Node, Queued>,
    /// Those that lacked a watch, memory or a descriptor.
    starved: List<Node, Queued>,
    survey: survey::Survey,
}

impl Tree {
    /// A tree that watches nothing until [`Ref::build`].
    pub(super) fn new(session: Ref<Session>, root: OwnedDescriptor) -> Result<Owned<Self>> {
        let event_loop = session.watches.event_loop();
        Owned::new(Self {
            alarm: Alarm::new::<Self>(event_loop),
            lookout: Subscription::new::<Self>(),
            session,
            watches: session.watches,
            anchor: RefCell::new(Some(event_loop.admit(root))),
            is_anchor_in_doubt: Cell::new(false),
            root: Cell::new(None),
            index: Index::default(),
            departed: Cell::new(None),
            dropped: List::default(),
            pending: List::default(),
            blocked: List::default(),
            starved: List::default(),
            survey: Default::default(),
        })
    }
}

impl Ref<Tree> {
    fn wake(self) {
        self.part::<Alarm>().set(0);
    }

    /// Has the node visited next, which keeps the visits near the folders that are open.
    fn request(self, node: Ref<Node>, duty: Duty) {
        node.duty.update(|earlier| earlier.max(duty));
        node.queued.unlink();
        self.pending.push_front(node);
    }

    /// Has `name` in `parent` visited, whether or not it is known.
    fn discover(self, parent: Ref<Node>, name: &[u8]) -> Result {
        let add = || {
            let node = Node::make(self, name)?;
            self.index.attach(node, parent).map(|()| node).inspect_err(|_| node.free())
        };
        self.request(self.index.find(parent, name).map_or_else(add, Ok)?, Duty::Check);
        Ok(())
    }

    /// As [`Self::discover`]. Without the memory, the parent's visit tries again and says so.
    fn suspect(self, parent: Ref<Node>, name: &[u8]) {
        if self.discover(parent, name).is_err() {
            self.request(parent, Duty::Search);
        }
    }

    /// Takes a node out of the tree, which silences all below it at once.
    fn drop_node(self, node: Ref<Node>) {
        self.index.detach(node);
        node.queued.unlink();
        self.dropped.push_front(node);
    }

    fn holds(self, node: Ref<Node>) -> bool {
        node.lineage().last() == self.root.get()
    }

    /// Follows a change to the folder `name` in `parent`. `departed` is from the change before.
    fn follow(
        self,
        parent: Ref<Node>,
        name: &[u8],
        action: Action,
        departed: Option<(Ref<Node>, u32)>,
    ) {
        let known = self.index.find(parent, name);
        if let (Some(node), Action::Deleted | Action::Left(_)) = (known, action) {
            self.drop_node(node);
        }
        match (action, known, departed) {
            (Action::Left(number), Some(node), _) if self.is_sure_of(node) => {
                self.departed.set(Some((node, number)));
            }
            (Action::Arrived(number), _, Some((node, awaited))) if number == awaited => {
                self.carry(node, parent, name, known);
            }
            _ => {}
        }
        // Even a name that was left is visited: two that are swapped look like two moves.
        let needs_visit = !matches!(action, Action::Changed | Action::Deleted);
        if needs_visit {
            self.suspect(parent, name);
        }
        if !matches!(action, Action::Created | Action::Deleted) {
            self.pending.append(&self.blocked);
        }
        self.wake();
    }

    /// Puts a folder that moved within the tree in its new place, with all its watches. Without the
    /// memory for that, it is found afresh, as one from outside is.
    fn carry(self, node: Ref<Node>, parent: Ref<Node>, name: &[u8], known: Option<Ref<Node>>) {
        if let Some(replaced) = known {
            self.drop_node(replaced);
            if replaced.subscription.is_active() {
                // If this is half of a swap, what leaves this name next is the other folder.
                node.checked_in.set(u64::MAX);
            }
        }
        if self.index.attach_as(node, parent, name).is_ok() {
            node.queued.unlink();
        }
    }

    /// Tells the user of `entry` in `folder` or, if that is empty, of the folder itself.
    fn report(self, folder: Ref<Node>, entry: &[u8], events: Result<FsEventKind>) {
        let write = |room: &mut [u8]| folder.write_path(entry, room);
        self.session.report(folder.path_length(entry), write, events);
    }

    /// Acts on news of the root itself, or of every watch.
    fn follow_root(self, root: Ref<Node>, notice: Notice) {
        if notice.is_ok_and(|change| change.action == Action::Overflowed) {
            self.request(root, Duty::Search);
        }
        self.is_anchor_in_doubt.set(true);
        self.pending.append(&self.blocked);
        // An error is the queue's. Work asks for the queue again, and would meet it again at once.
        self.part::<Alarm>().set(if notice.is_ok() { 0 } else { survey::REST });
        Session::receive(self.session, notice);
    }
}

impl Receives<Subscription, Notice> for Node {
    fn receive(this: Ref<Self>, notice: Notice) {
        let tree = this.tree;
        let departed = tree.departed.take();
        match notice {
            Ok(Change { name: Some(name), action, is_folder }) if tree.holds(this) => {
                if is_folder {
                    tree.follow(this, name.to_bytes(), action, departed);
                }
                let is_change = action == Action::Changed;
                let kind = if is_change { FsEventKind::CHANGE } else { FsEventKind::RENAME };
                tree.report(this, name.to_bytes(), Ok(kind));
            }
            _ if tree.root.get() == Some(this) => tree.follow_root(this, notice),
            // The parent reports what becomes of a folder, but says nothing of an unmount.
            Ok(Change { action: Action::Moved | Action::Ended, .. }) if tree.holds(this) => {
                tree.request(this, Duty::Check);
                tree.wake();
            }
            _ => {}
        }
    }
}

impl Receives<Subscription, Notice> for Tree {
    fn receive(this: Ref<Self>, notice: Notice) {
        if let Ok(Change {
            action: Action::Deleted | Action::Arrived(_), is_folder: true, ..
        }) = notice
        {
            this.is_anchor_in_doubt.set(true);
            this.wake();
        }
    }
}
