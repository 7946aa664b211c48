//! Signal dispositions and masks.

use super::check;
use crate::base::Result;
use std::ffi::c_int;
use std::{mem::MaybeUninit, ptr};

/// One more than the highest signal number.
pub const LIMIT: usize = 65;
/// A child has ended.
pub const CHILD: c_int = libc::SIGCHLD;
/// A profiler's tick.
pub const PROFILE: c_int = libc::SIGPROF;

pub(super) fn set_of(signals: impl IntoIterator<Item = c_int>) -> libc::sigset_t {
    let bits = signals.into_iter().fold(0u64, |bits, signal| bits | 1 << (signal - 1));
    let mut set = MaybeUninit::<libc::sigset_t>::zeroed();
    // SAFETY: a set is an array of words with a bit for each signal. `sigaddset` is no use here,
    // since it refuses the two signals that libc keeps for itself.
    unsafe {
        set.as_mut_ptr().cast::<u64>().write(bits);
        set.assume_init()
    }
}

/// The signals that a thread had blocked.
pub struct Mask(libc::sigset_t);

impl Mask {
    /// No signal.
    pub fn empty() -> Self {
        Self(set_of([]))
    }

    /// Makes it the calling thread's mask.
    pub fn restore(self) {
        // SAFETY: the set is readable, and the call fails only for an unknown operation.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &raw const self.0, ptr::null_mut()) };
    }
}

pub(super) fn block_all(signals: impl IntoIterator<Item = c_int>) -> Mask {
    let mut before = Mask::empty();
    // SAFETY: both sets are valid, and the call fails only for an unknown operation.
    unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, &set_of(signals), &raw mut before.0) };
    before
}

/// Blocks a signal on this thread, and returns the mask from before.
pub fn block(signal: c_int) -> Mask {
    block_all([signal])
}

/// Whether this thread has a signal blocked.
pub fn is_blocked(signal: c_int) -> bool {
    // SAFETY: the set is valid.
    unsafe { libc::sigismember(&block_all([]).0, signal) == 1 }
}

/// Whether a signal would run `handler`.
pub fn is_handled_by(signal: c_int, handler: extern "C" fn(c_int)) -> bool {
    // SAFETY: all zeroes is the default action, and the struct is writable.
    unsafe {
        let mut raw: libc::sigaction = MaybeUninit::zeroed().assume_init();
        libc::sigaction(signal, ptr::null(), &raw mut raw);
        raw.sa_sigaction == handler as usize
    }
}

/// Blocks all signals on this thread, and returns the mask from before.
pub fn block_every() -> Mask {
    block_all(1..LIMIT as c_int)
}

/// What a signal does.
#[derive(Clone, Copy)]
pub enum Action {
    /// Whatever the system does.
    Default,
    /// Runs a handler.
    Handle(extern "C" fn(c_int)),
    /// Runs a handler, and goes back to `Default`.
    HandleOnce(extern "C" fn(c_int)),
}

/// Sets what a signal does. Handlers run with all signals blocked, and calls are restarted.
pub fn set_action(signal: c_int, action: Action) -> Result {
    // SAFETY: all zeroes is the default action.
    let mut raw: libc::sigaction = unsafe { MaybeUninit::zeroed().assume_init() };
    (raw.sa_sigaction, raw.sa_flags) = match action {
        Action::Default => (libc::SIG_DFL, 0),
        Action::Handle(handler) => (handler as usize, libc::SA_RESTART),
        Action::HandleOnce(handler) => (handler as usize, libc::SA_RESTART | libc::SA_RESETHAND),
    };
    // SAFETY: both structs are valid.
    check(unsafe {
        libc::sigfillset(&raw mut raw.sa_mask);
        libc::sigaction(signal, &raw const raw, ptr::null_mut())
    })
    .map(drop)
}

/// Sends a signal, as `kill` does.
pub fn send(process: c_int, signal: c_int) -> Result {
    // SAFETY: no memory is involved.
    check(unsafe { libc::kill(process, signal) }).map(drop)
}
