//! Watching files and folders through the kernel.

mod backlog;
mod names;
pub mod tree;
pub mod watches;

use crate::base::memory::Owned;
use crate::base::{Error, OwnedText, Private, Receives, Ref, Result, Text, Uninit, status};
use crate::event_loop::Loop;
use crate::event_loop::handle::{Handle, HandleType};
use crate::event_loop::service::Service;
use crate::sys::folder;
use crate::sys::watcher::Action;
use crate::trace::call;
use std::cell::{Cell, OnceCell};
use std::ffi::{CStr, c_int};
use tree::Tree;
use watches::{Change, Notice, Subscription, Watches};

bitflags::bitflags! {
    /// What a watcher's callback is told of.
    #[derive(Clone, Copy)]
    #[repr(transparent)]
    pub struct FsEventKind: c_int {
        /// The name was made, deleted or moved.
        const RENAME = 1;
        /// The file was written, or its metadata changed.
        const CHANGE = 2;
    }
}

bitflags::bitflags! {
    /// Flags for `uv_fs_event_start`.
    /// cbindgen:prefix=UV_FS_EVENT_
    #[derive(Clone, Copy)]
    #[repr(transparent)]
    pub struct FsEventFlags: u32 {
        /// Accepted and ignored.
        const WATCH_ENTRY = 1;
        /// Accepted and ignored.
        const STAT = 2;
        /// Watches every folder below as well. Symbolic links are not followed.
        const RECURSIVE = 4;
    }
}

/// Called with a name, relative to the watched folder, and a mask of `uv_fs_event`. A NULL name
/// with a status of 0 means that changes were lost, so that anything may have changed.
pub type FsEventCallback = Option<
    extern "C-unwind" fn(
        handle: Ref<FsEvent>,
        filename: Option<Text>,
        events: c_int,
        status: c_int,
    ),
>;

/// Watches a file or folder for changes.
#[repr(C)]
pub struct FsEvent {
    pub handle: Handle,
    /// What `uv_fs_event_start` was given; NULL while stopped.
    pub path: Cell<Option<Text>>,
    /// The callback.
    cb: Cell<FsEventCallback>,
    session: Private<Cell<Option<Owned<Session>>>, 3>,
}

/// What an active handle holds.
pub struct Session {
    /// Unused if there is a tree.
    pub subscription: Subscription,
    tree: OnceCell<Owned<Tree>>,
    owner: Ref<FsEvent>,
    watches: Ref<Watches>,
    path: OwnedText,
}

impl FsEvent {
    /// Makes a stopped handle.
    pub fn init(memory: Uninit<Self>, event_loop: Ref<Loop>) {
        let handle = Handle::new(event_loop, HandleType::FsEvent);
        let this = Self { handle, path: None.into(), cb: None.into(), session: Private::default() };
        memory.init(this).part::<Handle>().enrol();
    }

    /// Stops it. Changes that have yet to be reported are dropped.
    pub fn stop(&self) {
        if let Some(session) = self.session.take() {
            session.get().unsubscribe();
            self.path.set(None);
            self.handle.set_active(false);
        }
    }

    fn session(&self) -> Option<Ref<Session>> {
        let session = self.session.take();
        let found = session.as_ref().map(Owned::get);
        self.session.set(session);
        found
    }

    fn tree(&self) -> Option<Ref<Tree>> {
        self.session()?.tree.get().map(Owned::get)
    }
}

impl Ref<FsEvent> {
    /// Starts to watch `path`.
    pub fn start(self, callback: FsEventCallback, path: &CStr, flags: FsEventFlags) -> Result {
        if self.handle.is_active() || self.handle.is_closing() {
            return Err(Error::EINVAL);
        }
        let session = Owned::new(Session {
            subscription: Subscription::new::<Session>(),
            tree: OnceCell::new(),
            owner: self,
            watches: self.handle.r#loop.service()?,
            path: OwnedText::new(path.to_bytes())?,
        })?;
        if flags.contains(FsEventFlags::RECURSIVE) {
            session.get().add_tree()?;
        }
        session.get().subscribe().inspect_err(|_| session.get().unsubscribe())?;
        self.path.set(Some(session.path.text()));
        self.cb.set(callback);
        self.session.set(Some(session));
        self.handle.set_active(true);
        Ok(())
    }

    /// Watches the same again, on a new queue. A handle that cannot is stopped.
    fn renew(self) -> Result {
        self.session().map_or(Ok(()), Ref::<Session>::subscribe).inspect_err(|_| self.stop())
    }

    fn report(self, name: Option<Text>, events: Result<FsEventKind>) {
        if let Some(callback) = self.cb.get() {
            let mask = events.map_or(0, |events| events.bits());
            call!("fs_event", callback(self, name, mask, status(events.map(drop))));
        }
    }
}

impl FsEventKind {
    fn of(change: Change) -> Self {
        match change.action {
            // libuv counts the kernel's mark on a folder as a rename.
            Action::Changed if change.is_folder => Self::all(),
            Action::Changed => Self::CHANGE,
            _ => Self::RENAME,
        }
    }
}

impl Ref<Session> {
    /// Gives the session a tree, unless its path is that of a single file.
    fn add_tree(self) -> Result {
        match folder::open_root(&self.path) {
            Err(Error::ENOTDIR) => Ok(()),
            root => Tree::new(self, root?).map(|tree| drop(self.tree.set(tree))),
        }
    }

    fn subscribe(self) -> Result {
        match self.tree.get() {
            Some(tree) => tree.get().build(),
            None => self.watches.subscribe(self.part(), |queue| queue.add(&self.path)),
        }
    }

    fn unsubscribe(self) {
        match self.tree.get() {
            Some(tree) => tree.get().clear(),
            None => self.watches.unsubscribe(self.part()),
        }
    }

    /// Calls back with the name that `write` makes, which outlasts the session.
    fn report(self, length: usize, write: impl FnOnce(&mut [u8]), events: Result<FsEventKind>) {
        let (owner, watches) = (self.owner, self.watches);
        watches.names.lend(length, write, |name| owner.report(name.ok(), events));
    }
}

impl Receives<Subscription, Notice> for Session {
    fn receive(this: Ref<Self>, notice: Notice) {
        let events = notice.map(FsEventKind::of);
        match notice {
            Ok(Change { name: None, action, .. }) if action != Action::Overflowed => {
                // The watched file goes by the last part of its path.
                let last =
                    || this.path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or(b"");
                this.report(last().len(), |room| room.copy_from_slice(last()), events);
            }
            _ => this.owner.report(notice.ok().and_then(|change| change.name), events),
        }
    }
}

impl Service for Watches {
    fn new(event_loop: Ref<Loop>) -> Result<Self> {
        Self::empty(event_loop)
    }

    fn after_fork(this: Ref<Self>) -> Result {
        this.close_queue();
        let event_loop = this.event_loop();
        let handles = event_loop.handle_queue.iter().filter_map(Ref::downcast::<FsEvent>);
        handles.map(Ref::<FsEvent>::renew).fold(Ok(()), Result::and)
    }

    fn close(this: Ref<Self>) {
        this.close_queue();
    }
}
