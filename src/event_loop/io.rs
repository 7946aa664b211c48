//! Watching descriptors, and the pending phase.
//!
//! Changes are gathered and reach the kernel once a turn, and only if they could matter to it. A
//! watcher that stops stays registered until its descriptor next fires, since most soon restart.

use super::Loop;
use crate::base::memory::Vector;
use crate::base::{Dispatch, Error, Link, List, Private, Receives, Ref, Result};
use crate::sys::descriptor::{Descriptor, OwnedDescriptor};
pub use crate::sys::poller::Interest;
use std::cell::{Cell, RefCell};

/// What a watcher tells its owner.
#[derive(Clone, Copy)]
pub enum Event {
    /// The descriptor is ready in these ways.
    Ready(Interest),
    /// The turn asked for with [`Ref::defer`] has come.
    Deferred,
    /// The descriptor cannot be watched, and the watcher has been stopped.
    Refused(Error),
}

/// The descriptor of a handle.
#[repr(C)]
pub struct Watcher {
    pub state: Private<State, 6>,
    /// The descriptor, or -1.
    pub fd: Cell<Descriptor>,
}

/// A watcher's own state.
pub struct State {
    pub deferred: Link,
    pub changed: Link,
    owner: Dispatch<Watcher, Event>,
    wanted: Cell<Interest>,
    /// What was wanted when changes were last applied.
    applied: Cell<Interest>,
    false_alarms: Cell<u8>,
    pub(super) stalls: Cell<u8>,
    may_be_socket: Cell<bool>,
}

/// The role of a watcher's link among those with deferred work.
pub enum Deferred {}
/// The role of a watcher's link among those that the kernel may not be up to date on.
pub enum Changed {}

impl Watcher {
    /// A watcher with no descriptor, to be placed in an `Owner`.
    pub fn new<Owner: Receives<Self, Event>>() -> Self {
        let state = State {
            deferred: Link::default(),
            changed: Link::default(),
            owner: Dispatch::to::<Owner>(),
            wanted: Cell::default(),
            applied: Cell::default(),
            false_alarms: Cell::new(0),
            stalls: Cell::new(0),
            may_be_socket: Cell::new(true),
        };
        Self { state: Private::new(state), fd: Cell::new(Descriptor::NONE) }
    }

    /// Whether any of `interest` is being watched for.
    pub fn wants(&self, interest: Interest) -> bool {
        self.state.wanted.get().intersects(interest)
    }

    /// Makes the call that is for sockets, unless the descriptor has turned out not to be one.
    #[inline(always)]
    pub fn transfer(
        &self,
        on_socket: impl FnOnce(Descriptor) -> Result<usize>,
        on_file: impl FnOnce(Descriptor) -> Result<usize>,
    ) -> Result<usize> {
        if self.state.may_be_socket.get() {
            match on_socket(self.fd.get()) {
                Err(Error::ENOTSOCK) => self.state.may_be_socket.set(false),
                result => return result,
            }
        }
        on_file(self.fd.get())
    }

    /// The descriptor, which must exist.
    pub fn descriptor(&self) -> Result<Descriptor> {
        Some(self.fd.get()).filter(|fd| fd.is_some()).ok_or(Error::EBADF)
    }
}

/// What is known of one descriptor number.
#[derive(Default)]
struct Slot {
    watcher: Option<Ref<Watcher>>,
    /// Part of the token, so that events for an earlier user of the number are known for stale.
    generation: u32,
    /// What the kernel was last told.
    registered: Interest,
    /// Whether the kernel must be told again even if nothing changes.
    in_doubt: bool,
}

/// Every descriptor number that has been watched.
#[derive(Default)]
pub(super) struct Table {
    slots: RefCell<Vector<Slot>>,
    registered: Cell<usize>,
    /// Whether a token has been retired since the batch was fetched.
    retired_token: Cell<bool>,
    /// Whether the kernel holds an entry that no descriptor names, so that only a new set is rid
    /// of it. That happens when a watched descriptor is closed while a duplicate lives.
    haunted: Cell<bool>,
}

impl Table {
    fn with<T>(&self, fd: Descriptor, act: impl FnOnce(&mut Slot) -> T) -> Option<T> {
        self.slots.borrow_mut().get_mut(usize::try_from(fd.0).ok()?).map(act)
    }

    fn watcher(&self, fd: Descriptor) -> Option<Ref<Watcher>> {
        self.with(fd, |slot| slot.watcher).flatten()
    }

    fn set_registered(&self, slot: &mut Slot, interest: Interest) {
        let (before, after) = (!slot.registered.is_empty(), !interest.is_empty());
        self.registered.update(|count| count + usize::from(after) - usize::from(before));
        slot.registered = interest;
        slot.in_doubt = false;
    }

    fn retire_token(&self, slot: &mut Slot) {
        slot.generation = slot.generation.wrapping_add(1);
        slot.in_doubt = true;
        self.retired_token.set(true);
    }

    /// Whether the kernel watches any descriptor for us.
    pub fn is_empty(&self) -> bool {
        self.registered.get() == 0
    }
}

/// The watchers that wait for the loop's attention.
#[derive(Default)]
pub(super) struct Queues {
    deferred: List<Watcher, Deferred>,
    deferred_due: List<Watcher, Deferred>,
    changed: List<Watcher, Changed>,
    changed_due: List<Watcher, Changed>,
    interrupted: Cell<Option<Ref<Watcher>>>,
    has_polled: Cell<bool>,
}

impl Queues {
    pub fn is_running(&self) -> bool {
        !self.deferred_due.is_empty()
    }

    /// Whether the backend descriptor cannot be relied on until the loop has run.
    pub fn has_changes(&self) -> bool {
        !self.changed.is_empty() || !self.has_polled.get()
    }
}

impl Loop {
    pub(super) fn has_deferred(&self) -> bool {
        !self.state.io.deferred.is_empty()
    }

    /// Fails with `EEXIST` if a watcher other than `except` is at work on `fd`.
    pub fn check_unwatched(&self, fd: Descriptor, except: Option<Ref<Watcher>>) -> Result {
        let other = self.core().descriptors.watcher(fd).filter(|&other| Some(other) != except);
        if other.is_some_and(|other| other.wants(Interest::all())) {
            Err(Error::EEXIST)
        } else {
            Ok(())
        }
    }

    /// Fails unless `fd` is free to be watched, and of a kind that can be.
    pub fn check_watchable(&self, fd: Descriptor) -> Result {
        self.check_unwatched(fd, None)?;
        let table = &self.core().descriptors;
        table.with(fd, |slot| table.set_registered(slot, Interest::empty()));
        self.core().poller.deregister(fd)
    }
}

impl Ref<Loop> {
    /// Watches for `interest` as well. A failure comes later, as [`Event::Refused`].
    #[inline]
    pub fn watch(self, watcher: Ref<Watcher>, interest: Interest) {
        let state = &watcher.state;
        state.wanted.update(|wanted| wanted | interest);
        if state.wanted.get() != state.applied.get() {
            self.note_change(watcher);
            // `apply` tries again, and reports a failure.
            let _ = self.occupy_slot(watcher);
        }
    }

    /// Stops watching for `interest`.
    #[inline]
    pub fn unwatch(self, watcher: Ref<Watcher>, interest: Interest) {
        let state = &watcher.state;
        state.wanted.update(|wanted| wanted - interest);
        if state.wanted.get().is_empty() {
            state.changed.unlink();
            state.applied.take();
        } else {
            self.note_change(watcher);
        }
    }

    #[inline]
    fn note_change(self, watcher: Ref<Watcher>) {
        if !watcher.state.changed.is_linked() {
            self.state.io.changed.push_back(watcher);
        }
    }

    /// Drops the events already fetched for the watcher, and has the kernel told afresh: the number
    /// may have been closed and opened again behind our back.
    pub fn doubt(self, watcher: Ref<Watcher>) {
        let table = &self.core().descriptors;
        if table.watcher(watcher.fd.get()) == Some(watcher) {
            table.with(watcher.fd.get(), |slot| table.retire_token(slot));
            if watcher.wants(Interest::all()) {
                self.note_change(watcher);
            }
        }
    }

    /// Notes that the descriptor was reported ready and was not. That is normal now and then, but
    /// endless if the program has put another file under its number.
    pub fn false_alarm(self, watcher: Ref<Watcher>) {
        watcher.state.false_alarms.update(|count| count.wrapping_add(1));
        if watcher.state.false_alarms.get() == 0 {
            self.doubt(watcher);
        }
    }

    /// Stops the watcher and tells the kernel at once, so that the descriptor may be closed.
    pub fn forget(self, watcher: Ref<Watcher>) {
        self.unwatch(watcher, Interest::all());
        watcher.state.deferred.unlink();
        if self.state.io.interrupted.get() == Some(watcher) {
            self.state.io.interrupted.take();
        }
        let (table, fd) = (&self.core().descriptors, watcher.fd.get());
        if table.watcher(fd) == Some(watcher) {
            self.vacate_slot(fd);
        }
    }

    fn vacate_slot(self, fd: Descriptor) {
        let table = &self.core().descriptors;
        table.with(fd, |slot| {
            if !slot.registered.is_empty() {
                // If this fails and leaves an entry, its token will give it away.
                let _ = self.core().poller.deregister(fd);
            }
            table.retire_token(slot);
            table.set_registered(slot, Interest::empty());
            slot.watcher = None;
        });
    }

    /// Stops the watcher and closes its descriptor, unless that is one of 0 to 2.
    pub fn close_descriptor(self, watcher: Ref<Watcher>) {
        self.forget(watcher);
        let fd = watcher.fd.replace(Descriptor::NONE);
        self.talk().forget(fd);
        if fd.is_some() && !fd.is_standard() {
            drop(OwnedDescriptor::new(fd));
        }
    }

    /// Readies a descriptor that the kernel has just given us for a handle. A watcher that still has
    /// that number had its descriptor closed behind its back, and must not touch the new one.
    pub fn admit(self, fresh: OwnedDescriptor) -> OwnedDescriptor {
        let fresh = fresh.above_standard();
        if let Some(stale) = self.core().descriptors.watcher(*fresh) {
            self.doubt(stale);
            self.vacate_slot(*fresh);
            stale.fd.set(Descriptor::NONE);
        }
        fresh
    }

    fn occupy_slot(self, watcher: Ref<Watcher>) -> Result<Descriptor> {
        let (table, fd) = (&self.core().descriptors, watcher.descriptor()?);
        if table.watcher(fd) != Some(watcher) {
            self.check_unwatched(fd, None)?;
            table.slots.borrow_mut().grow_to(fd.0 as usize + 1)?;
            table.with(fd, |slot| {
                if slot.watcher.replace(watcher).is_some() {
                    table.retire_token(slot);
                }
            });
        }
        Ok(fd)
    }

    fn apply(self, watcher: Ref<Watcher>) -> Result {
        let (table, fd) = (&self.core().descriptors, self.occupy_slot(watcher)?);
        let wanted = watcher.state.wanted.get();
        let tell_kernel = |slot: &mut Slot| {
            // While the watcher was stopped, the program may have put another file under its number.
            if slot.registered != wanted || slot.in_doubt || watcher.state.applied.get().is_empty()
            {
                let token = u64::from(slot.generation) << 32 | fd.0 as u64;
                self.core().poller.register(fd, token, wanted, !slot.registered.is_empty())?;
                table.set_registered(slot, wanted);
            }
            watcher.state.applied.set(wanted);
            Ok(())
        };
        table.with(fd, tell_kernel).unwrap_or(Err(Error::EBADF))
    }

    /// Brings the kernel up to date, and says whether that ran any callback.
    #[inline]
    pub(super) fn apply_changes(self) -> bool {
        let (queues, mut called) = (&self.state.io, false);
        queues.has_polled.set(true);
        queues.changed_due.append(&queues.changed);
        while let Some(watcher) = queues.changed_due.pop_front() {
            let Err(error) = self.apply(watcher) else { continue };
            // The last turn may have left that to the poll.
            self.update_time();
            called = true;
            let event = if error == Error::EPERM {
                // A regular file is always ready, as it is for `poll`.
                self.note_change(watcher);
                Event::Ready(watcher.state.wanted.get() & (Interest::READ | Interest::WRITE))
            } else {
                self.unwatch(watcher, Interest::all());
                Event::Refused(error)
            };
            watcher.state.owner.send(watcher, event);
        }
        called
    }

    /// Starts on a batch that has just been fetched.
    pub(super) fn begin_batch(self) {
        self.core().descriptors.retired_token.set(false);
    }

    /// Passes one of the poller's events on, and says whether anyone wanted it.
    #[inline(always)]
    pub(super) fn dispatch(self, token: u64, ready: Interest) -> bool {
        let (table, fd) = (&self.core().descriptors, Descriptor(token as i32));
        let find_watcher = |slot: &mut Slot| {
            // The kernel may still have the old token of one that stopped before it could be told.
            let is_current = slot.generation == (token >> 32) as u32;
            slot.watcher
                .filter(|watcher| is_current || !watcher.wants(Interest::all()))
                .zip(Some(slot.registered))
        };
        let Some((watcher, registered)) = table.with(fd, find_watcher).flatten() else {
            table.haunted.update(|haunted| haunted || !table.retired_token.get());
            return false;
        };
        let wanted = watcher.state.wanted.get();
        if wanted.is_empty() {
            self.vacate_slot(fd);
            return false;
        }
        let mut ready = ready & (wanted | Interest::ERROR | Interest::HANG_UP);
        // The owner learns what went wrong by trying what it wanted to do.
        if ready == Interest::ERROR || ready == Interest::HANG_UP {
            ready |= wanted;
        } else if ready.contains(Interest::HANG_UP) {
            // The kernel was not asked about these, and there may be input ahead of the end.
            ready |= wanted - registered;
        }
        if !ready.is_empty() {
            watcher.state.owner.send(watcher, Event::Ready(ready));
        }
        !ready.is_empty()
    }

    /// Whether the last batch showed that the poller must be renewed.
    pub(super) fn take_haunted(self) -> bool {
        self.core().descriptors.haunted.take()
    }

    /// Swaps in an empty kernel set, and has every watcher registered again.
    pub(super) fn renew_poller(self) -> Result {
        self.wait_for_senders();
        self.core().poller.renew()?;
        let table = &self.core().descriptors;
        for slot in table.slots.borrow_mut().iter_mut() {
            table.set_registered(slot, Interest::empty());
            if let Some(watcher) = slot.watcher.filter(|watcher| watcher.wants(Interest::all())) {
                self.note_change(watcher);
            }
        }
        Ok(())
    }

    /// Asks for an [`Event::Deferred`] in the next pending phase.
    #[inline]
    pub fn defer(self, watcher: Ref<Watcher>) {
        if !watcher.state.deferred.is_linked() {
            self.state.io.deferred.push_back(watcher);
        }
    }

    /// Runs a callback that has others queued behind it. If it never returns, or runs the loop
    /// itself, the next run gives the watcher an [`Event::Deferred`] to go on with.
    #[inline(always)]
    pub fn resumable(self, watcher: Ref<Watcher>, more: bool, callback: impl FnOnce()) {
        self.state.io.interrupted.set(more.then_some(watcher));
        callback();
        self.state.io.interrupted.take();
    }

    pub(super) fn resume_watcher(self) {
        if let Some(watcher) = self.state.io.interrupted.take() {
            self.defer(watcher);
        }
    }

    #[inline]
    pub(super) fn run_deferred(self) {
        let queues = &self.state.io;
        queues.deferred_due.append(&queues.deferred);
        while let Some(watcher) = queues.deferred_due.pop_front() {
            watcher.state.owner.send(watcher, Event::Deferred);
        }
    }
}
