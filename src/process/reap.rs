//! Process handles, and noticing that a child has ended.
//!
//! Only our own children are waited for, by id, so that the program's others stay its own. They are
//! watched through `SIGCHLD`, which costs no descriptor. If the program keeps that signal from us, by
//! ignoring, handling or blocking it, they are looked at by the clock.

use super::catch;
use super::signal::{Signal, Signals};
use crate::base::{Error, Link, List, Private, Receives, Ref, Result};
use crate::event_loop::Loop;
use crate::event_loop::alarm::{Alarm, Ring};
use crate::event_loop::handle::{Handle, HandleType};
use crate::event_loop::service::Service;
use crate::sys::child::{self, Ending};
use crate::sys::signal;
use crate::trace::call;
use std::{cell::Cell, ffi::c_int};

/// Called when the child has ended, with its exit status or the signal that killed it. If someone
/// else reaped the child, the status is a negative error code.
pub type ExitCallback =
    Option<extern "C-unwind" fn(process: Ref<Process>, exit_status: i64, term_signal: c_int)>;

/// A child process.
#[repr(C)]
pub struct Process {
    pub handle: Handle,
    /// What the options gave.
    exit_cb: Cell<ExitCallback>,
    /// The child's id; 0 if it was never started.
    pub pid: Cell<c_int>,
    pub state: Private<State, 3>,
}

/// A process handle's own state.
#[derive(Default)]
pub struct State {
    pub link: Link,
    ending: Cell<Option<Ending>>,
    is_reaped: Cell<bool>,
}

impl Process {
    /// A handle with no child.
    pub(super) fn new(event_loop: Ref<Loop>, callback: ExitCallback) -> Self {
        let handle = Handle::new(event_loop, HandleType::Process);
        Self { handle, exit_cb: callback.into(), pid: 0.into(), state: Private::default() }
    }

    /// Signals the child, and never a process that has its id by now.
    pub fn kill(&self, signum: c_int) -> Result {
        if self.pid.get() <= 0 || self.state.is_reaped.get() || child::is_gone(self.pid.get()) {
            return Err(Error::ESRCH);
        }
        signal::send(self.pid.get(), signum)
    }

    /// Stops waiting for the child, which goes on.
    pub fn close(&self) {
        self.state.link.unlink();
        self.handle.set_active(false);
        let children = self.handle.r#loop.existing_service::<Children>();
        if let Some(children) = children.filter(|children| children.is_empty()) {
            Children::close(children);
        }
    }
}

/// Milliseconds between two looks at children whose signal does not reach us.
const LOOK: u64 = 50;

/// A loop's children.
pub struct Children {
    pub watcher: Signal,
    pub alarm: Alarm,
    is_blocked: Cell<bool>,
    running: List<Process>,
    ended: List<Process>,
}

impl Service for Children {
    fn new(event_loop: Ref<Loop>) -> Result<Self> {
        event_loop.service::<Signals>()?;
        let watcher = Signal::new(event_loop);
        watcher.handle.set_referenced(false);
        Ok(Self {
            watcher,
            alarm: Alarm::new::<Self>(event_loop),
            is_blocked: Cell::new(false),
            running: List::default(),
            ended: List::default(),
        })
    }

    fn close(this: Ref<Self>) {
        this.part::<Signal>().stop();
        this.part::<Alarm>().stop();
        this.watcher.handle.r#loop.set_vigil(None);
    }
}

impl Receives<Alarm, Ring> for Children {
    fn receive(this: Ref<Self>, _: Ring) {
        Self::on_signal(this.part(), signal::CHILD);
    }
}

impl Children {
    /// Starts `process`'s child with `start`, which gives its id, and waits for it.
    pub(super) fn adopt(process: Ref<Process>, start: impl FnOnce() -> Result<c_int>) -> Result {
        let children = process.handle.r#loop.service::<Self>()?;
        children.part::<Signal>().start(Some(Self::on_signal), signal::CHILD, false)?;
        process.pid.set(start()?);
        children.running.push_back(process);
        process.handle.set_active(true);
        children.is_blocked.set(signal::is_blocked(signal::CHILD));
        process.handle.r#loop.set_vigil(Some(Self::check_signal));
        // A host may sleep on the backend descriptor before the loop next runs.
        Self::check_signal(process.handle.r#loop);
        Ok(())
    }

    fn is_empty(&self) -> bool {
        self.running.is_empty() && self.ended.is_empty()
    }

    fn check_signal(event_loop: Ref<Loop>) {
        if let Some(children) = event_loop.existing_service::<Self>()
            && !(children.is_empty() || children.alarm.is_set())
            && (children.is_blocked.get() || !catch::is_caught(signal::CHILD))
        {
            children.part::<Alarm>().set(LOOK);
        }
    }

    extern "C-unwind" fn on_signal(watcher: Ref<Signal>, _: c_int) {
        let Some(children) = watcher.handle.r#loop.existing_service::<Self>() else { return };
        for process in children.running.iter() {
            let ending = child::try_reap(process.pid.get());
            if !matches!(ending, Ok(None)) {
                process.state.ending.set(ending.ok().flatten());
                process.state.is_reaped.set(true);
                process.state.link.unlink();
                children.ended.push_back(process);
            }
        }
        while let Some(process) = children.ended.pop_front() {
            process.handle.set_active(false);
            let (status, killer) = match process.state.ending.get() {
                Some(Ending::Exited(status)) => (status.into(), 0),
                Some(Ending::Killed(killer)) => (0, killer.into()),
                None => (Error::ESRCH.code().into(), 0),
            };
            if let Some(callback) = process.exit_cb.get() {
                watcher.resumable(!children.ended.is_empty(), || {
                    call!("process", callback(process, status, killer))
                });
            }
        }
    }
}
