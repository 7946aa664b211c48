//! Records where a loop's and the pool's time goes, when `RUV_TRACE` names a folder.
//!
//! These are the hooks. While the trace is off, each tests one flag and does nothing else. None
//! holds a lock or a destructor across a callback, which may never return.

mod json;
mod names;
mod output;
mod recorder;
mod session;
mod settings;
mod span;

use recorder::Activity;
use session::is_on;
pub use session::{after_fork, finish, read_settings};
pub use span::Track;

/// Marks the phases of one run. It has its own copy of the flag, which can stay in a register.
#[derive(Clone, Copy)]
pub struct Phases {
    is_on: bool,
}

impl Phases {
    #[inline(always)]
    pub fn of_run() -> Self {
        Self { is_on: is_on() }
    }

    /// Ends the phase that the loop is in, and begins the next.
    #[inline(always)]
    pub fn begin(self, track: &Track, name: &'static str) {
        if self.is_on {
            session::begin(Activity::Phase(track, name));
        }
    }

    /// Ends the last phase.
    #[inline(always)]
    pub fn end(self, track: &Track) {
        if self.is_on {
            session::begin(Activity::Outside(track));
        }
    }
}

/// Runs a loop's wait for events.
#[inline(always)]
pub fn sleep(body: impl FnOnce()) {
    span(|| Activity::Sleep, body);
}

/// Runs the user's callback at `address`, for a handle or request of type `kind`.
#[inline(always)]
pub fn callback(kind: impl FnOnce() -> &'static str, address: usize, body: impl FnOnce()) {
    #[cold]
    #[inline(never)]
    fn traced(kind: &'static str, address: usize, body: impl FnOnce()) {
        span(|| Activity::Callback { kind, address }, body);
    }
    // Callbacks are so many that it pays to test only once for each.
    if is_on() { traced(kind(), address, body) } else { body() }
}

/// Runs a request on a pool thread, after `waited` nanoseconds in the queue.
#[inline(always)]
pub fn request(kind: impl FnOnce() -> &'static str, waited: u64, body: impl FnOnce()) {
    span(|| Activity::Request { kind: kind(), waited }, body);
}

/// Names a callback before another thread runs it. That thread then has no need of the loader's
/// lock, which this one holds if it is in a library's constructor.
#[inline(always)]
pub fn introduce(address: usize) {
    if is_on() {
        session::introduce(address);
    }
}

#[inline(always)]
fn span(activity: impl FnOnce() -> Activity<'static>, body: impl FnOnce()) {
    let start = if is_on() { session::begin(activity()) } else { None };
    body();
    if let Some(start) = start {
        session::end(start);
    }
}

/// Calls the user back: `call!("timer", callback(handle))`. Only a trace evaluates the type.
macro_rules! call {
    ($kind:expr, $callback:ident($($argument:expr),* $(,)?)) => {
        $crate::trace::callback(|| $kind, $callback as usize, || $callback($($argument),*))
    };
}

/// Runs a request on a pool thread: `job!("random", waited, || fill())`.
macro_rules! job {
    ($kind:expr, $waited:expr, $body:expr $(,)?) => {
        $crate::trace::request(|| $kind, $waited, $body)
    };
}
pub(crate) use {call, job};
