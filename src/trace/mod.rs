//! Records where a loop's and the pool's time goes, when `RUV_TRACE` names a folder.
//!
//! These are the hooks. While the trace is off, each tests one flag and does nothing else. None
//! holds a lock or a destructor across a callback, which may never return.

mod json;
mod log;
mod names;
mod output;
mod recorder;
mod session;
mod settings;
mod span;
mod stopwatch;

use log::Step;
pub use names::Name;
use session::is_on;
pub use session::{after_fork, finish, read_settings};
use span::Category;
pub use span::Track;
use std::num::NonZeroU64;

thread_local! {
    static POOL_TRACK: Track = const { Track::new() };
}

/// Marks the phases of one run. It has its own copy of the flag, which can stay in a register.
#[derive(Clone, Copy)]
pub struct Phases {
    is_on: bool,
}

impl Phases {
    #[inline(always)]
    pub fn of_run(track: &Track) -> Self {
        let is_on = is_on();
        if is_on {
            track.has_worked.set(true);
        }
        Self { is_on }
    }

    /// Ends the phase that the loop is in, and begins the next. The clock is read at the end of that
    /// one only if it `works`: if it may take time in any way but in its callbacks.
    #[inline(always)]
    pub fn begin(self, track: &Track, name: Name, works: impl FnOnce() -> bool) {
        if self.is_on {
            cross(track, Some(name), works(), frame());
        }
    }

    /// Ends the last phase.
    #[inline(always)]
    pub fn end(self, track: &Track) {
        if self.is_on {
            // A run that this one was inside may have been at work.
            cross(track, None, true, frame());
        }
    }
}

/// Runs a loop's wait for events.
#[inline(always)]
pub fn sleep(body: impl FnOnce()) {
    span(|| begin(Category::Sleep, "sleep", 0, 0, 0), body);
}

/// Runs the user's callback at `address`, for a handle or request of type `kind`.
#[inline(always)]
pub fn callback(kind: impl FnOnce() -> &'static str, address: usize, body: impl FnOnce()) {
    #[cold]
    #[inline(never)]
    fn traced(kind: &'static str, address: usize, body: impl FnOnce()) {
        span(|| begin(Category::Callback, kind, address, 0, frame()), body);
    }
    // Callbacks are so many that it pays to test only once for each.
    if is_on() { traced(kind(), address, body) } else { body() }
}

/// Runs a request on a pool thread, after `waited` nanoseconds in the queue.
#[inline(always)]
pub fn request(kind: impl FnOnce() -> &'static str, waited: u64, body: impl FnOnce()) {
    span(|| begin(Category::Request, kind(), 0, waited, frame()), body);
}

/// Names a `work` callback before another thread runs it. That thread then has no need of the
/// loader's lock, which this one holds if it is in a library's constructor.
#[inline(always)]
pub fn introduce(address: usize) {
    if is_on() {
        session::introduce("work", address);
    }
}

#[inline(always)]
fn span(begin: impl FnOnce() -> Option<NonZeroU64>, body: impl FnOnce()) {
    let ticket = if is_on() { begin() } else { None };
    body();
    if let Some(ticket) = ticket {
        end(ticket.get());
    }
}

/// An address in the caller's stack frame.
#[inline(always)]
fn frame() -> usize {
    let local = 0u8;
    (&raw const local).addr()
}

/// Logs the boundary before the phase `next`, or the end of a run.
#[cold]
#[inline(never)]
fn cross(track: &Track, next: Option<Name>, works: bool, frame: usize) {
    session::note(|log| {
        if track.has_worked.replace(works) {
            log.tick();
        }
        let track = log.number(track);
        Some(next.map_or(Step::Leave { track, frame }, |name| Step::Begin {
            category: Category::Phase,
            name,
            detail: 0,
            track,
            frame,
        }))
    });
}

/// Logs the start of anything but a phase, and gives what [`end`] needs.
#[cold]
#[inline(never)]
fn begin(
    category: Category,
    kind: &'static str,
    address: usize,
    waited: u64,
    frame: usize,
) -> Option<NonZeroU64> {
    loop {
        let ticket = session::note(|log| {
            let (name, unnamed) = log.names.find(kind, address).ok()?;
            let (detail, track) = match category {
                Category::Request => (waited, POOL_TRACK.with(|track| log.number(track))),
                _ => (unnamed as u64, 0),
            };
            log.tick();
            Some(Step::Begin { category, name, detail, track, frame })
        });
        if ticket.is_some() || !is_on() {
            return ticket;
        }
        session::introduce(kind, address);
    }
}

#[cold]
#[inline(never)]
fn end(ticket: u64) {
    // A child that was forked inside the span needs no file for this.
    if session::has_begun() {
        session::note(|log| {
            log.tick();
            Some(Step::End { ticket })
        });
    }
}

/// Calls the user back: `call!("timer", callback(handle))`. Only a trace evaluates the type.
///
/// The arguments are passed on by value. That keeps them in registers, and allows a tail call, which
/// saves a return that is mispredicted whenever the callback has been in the kernel.
macro_rules! call {
    ($kind:expr, $callback:ident($($argument:expr),* $(,)?)) => {
        call!($kind, $callback, [] $($argument,)*)
    };
    ($kind:expr, $callback:ident, [$($value:ident)*] $argument:expr, $($rest:expr,)*) => {{
        let value = $argument;
        call!($kind, $callback, [$($value)* value] $($rest,)*)
    }};
    ($kind:expr, $callback:ident, [$($value:ident)*]) => {
        $crate::trace::callback(|| $kind, $callback as usize, move || $callback($($value),*))
    };
}

/// Runs a request on a pool thread: `job!("random", waited, || fill())`.
macro_rules! job {
    ($kind:expr, $waited:expr, $body:expr $(,)?) => {
        $crate::trace::request(|| $kind, $waited, $body)
    };
}
pub(crate) use {call, job};
