//! Idle, prepare and check handles: one callback a turn, each kind in a phase of its own.

use super::Loop;
use super::handle::{Handle, HandleType};
use crate::base::{Error, Holds, Link, List, Private, Ref, Result, Uninit};
use crate::trace::call;
use std::cell::Cell;

/// Runs its callback once a turn, and keeps the loop from sleeping.
pub type Idle = Hook<IdlePhase>;
/// Runs its callback once a turn, just before the loop polls.
pub type Prepare = Hook<PreparePhase>;
/// Runs its callback once a turn, just after the loop polls.
pub type Check = Hook<CheckPhase>;

/// Called on each turn while an idle handle is active.
pub type IdleCallback = Option<extern "C-unwind" fn(handle: Ref<Idle>)>;
/// Called on each turn while a prepare handle is active.
pub type PrepareCallback = Option<extern "C-unwind" fn(handle: Ref<Prepare>)>;
/// Called on each turn while a check handle is active.
pub type CheckCallback = Option<extern "C-unwind" fn(handle: Ref<Check>)>;

type Callback<P> = Option<extern "C-unwind" fn(Ref<Hook<P>>)>;

/// When in a turn a hook runs.
pub trait Phase: Sized {
    /// The type of its handles.
    const TYPE: HandleType;

    /// The hooks of this phase.
    fn hooks(event_loop: &Loop) -> &Hooks<Self>;
}

macro_rules! phase {
    ($name:ident, $type:ident, $field:ident) => {
        #[doc = concat!("The ", stringify!($field), " phase.")]
        pub enum $name {}

        impl Phase for $name {
            const TYPE: HandleType = HandleType::$type;

            fn hooks(event_loop: &Loop) -> &Hooks<Self> {
                &event_loop.state.$field
            }
        }
    };
}
phase!(IdlePhase, Idle, idle);
phase!(PreparePhase, Prepare, prepare);
phase!(CheckPhase, Check, check);

/// A handle that runs in phase `P`.
#[repr(C)]
pub struct Hook<P> {
    pub handle: Handle,
    pub state: Private<State<P>, 3>,
}

/// A hook's own state.
pub struct State<P> {
    pub link: Link,
    callback: Cell<Callback<P>>,
}

impl<P: Phase> Hook<P>
where
    Self: Holds<Handle>,
{
    /// Makes a stopped hook.
    pub fn init(memory: Uninit<Self>, event_loop: Ref<Loop>) {
        let state = Private::new(State { link: Link::default(), callback: Cell::new(None) });
        memory.init(Self { handle: Handle::new(event_loop, P::TYPE), state }).part().enrol();
    }
}

impl<P: Phase> Ref<Hook<P>>
where
    Hook<P>: Holds<Link>,
{
    /// Starts it, ahead of those already running. An active hook keeps the callback it has.
    pub fn start(self, callback: Callback<P>) -> Result {
        if self.handle.is_active() {
            return Ok(());
        }
        if callback.is_none() || self.handle.is_closing() {
            return Err(Error::EINVAL);
        }
        self.state.callback.set(callback);
        P::hooks(&self.handle.r#loop).started.push_front(self);
        self.handle.set_active(true);
        Ok(())
    }

    /// Stops it.
    pub fn stop(self) {
        if self.state.link.is_linked() {
            let hooks = P::hooks(&self.handle.r#loop);
            if hooks.next.get() == Some(self) {
                hooks.move_to(hooks.started.after(self));
            }
            self.state.link.unlink();
            self.handle.set_active(false);
        }
    }
}

/// The active hooks of one phase.
pub struct Hooks<P> {
    started: List<Hook<P>>,
    /// The first of those that the phase now running has yet to call.
    next: Cell<Option<Ref<Hook<P>>>>,
    /// How often `next` has moved other than by a step. While it does not, the phase need not wait
    /// to read it back after each callback.
    moves: Cell<u64>,
}

impl<P> Default for Hooks<P> {
    fn default() -> Self {
        Self { started: List::default(), next: Cell::new(None), moves: Cell::new(0) }
    }
}

impl<P: Phase> Hooks<P>
where
    Hook<P>: Holds<Link>,
{
    /// As in libuv, those that the running phase has yet to call do not count.
    pub(super) fn is_empty(&self) -> bool {
        self.started.front() == self.next.get()
    }

    fn move_to(&self, next: Option<Ref<Hook<P>>>) {
        self.next.set(next);
        self.moves.update(|moves| moves + 1);
    }

    /// Calls each hook that is active on entry once, unless an earlier callback stops it.
    #[inline]
    pub(super) fn run(&self) {
        self.move_to(self.started.front());
        while self.next.get().is_some() {
            let (mut next, moves) = (self.next.get(), self.moves.get());
            while let Some(hook) = next.filter(|_| self.moves.get() == moves) {
                next = self.started.after(hook);
                self.next.set(next);
                if let Some(callback) = hook.state.callback.get() {
                    call!(P::TYPE.label(), callback(hook));
                }
            }
        }
    }
}
