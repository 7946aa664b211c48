//! Threads. They are plain pthreads, so that `pthread_exit` and `pthread_cancel` may end them.

use super::resources::{self, Limited};
use super::{check, check_number, signal};
use crate::base::{Error, Result};
use std::ffi::{CStr, c_int, c_void};
use std::mem::{self, MaybeUninit};
use std::ptr;

/// The most bytes in a thread's name, with its NUL.
pub const NAME_SIZE: usize = 16;
/// The stack of a thread when the process has no usable limit.
const DEFAULT_STACK: usize = 2 << 20;
/// A signal handler needs this much, which is more than some C libraries insist on.
const SIGNAL_STACK: usize = 8 << 10;

/// What a new thread runs.
pub type ThreadEntry = Option<extern "C-unwind" fn(arg: *mut c_void)>;

// `pthread_cancel` unwinds out of these.
unsafe extern "C-unwind" {
    fn pthread_join(thread: libc::pthread_t, result: *mut *mut c_void) -> c_int;
    fn nanosleep(wanted: *const libc::timespec, left: *mut libc::timespec) -> c_int;
    fn pthread_setcancelstate(state: c_int, before: *mut c_int) -> c_int;
}

/// Names a thread. As in C, it is joined or detached once, and not used after it is gone.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Thread(pub(in crate::sys) libc::pthread_t);

impl Thread {
    /// Runs `entry(argument)` on a new thread. Its stack is as large as asked, or else as the main
    /// thread's.
    pub fn spawn(
        stack_size: Option<usize>,
        entry: extern "C-unwind" fn(usize),
        argument: usize,
    ) -> Result<Self> {
        let mut thread = Self(0);
        let argument = ptr::without_provenance_mut(argument);
        // SAFETY: `thread` is writable, and C passes a word as it does a pointer.
        unsafe { Self::start(&raw mut thread, stack_size, entry as *const (), argument) }?;
        Ok(thread)
    }

    /// As [`Self::spawn`]. The C library stores into `thread` itself, and programs count on glibc
    /// doing that before the new thread runs.
    ///
    /// # Safety
    /// `thread` is writable, and `entry` is a C function that takes `argument`.
    pub unsafe fn start(
        thread: *mut Self,
        stack_size: Option<usize>,
        entry: *const (),
        argument: *mut c_void,
    ) -> Result {
        type Routine = extern "C" fn(*mut c_void) -> *mut c_void;
        let stack_size = stack_size_for(stack_size)?;
        let mut attributes = MaybeUninit::uninit();
        let attributes = attributes.as_mut_ptr();
        // SAFETY: the attributes are used between their init and destroy. Only C calls `entry`,
        // and nothing reads the result that it lacks.
        unsafe {
            check_number(libc::pthread_attr_init(attributes))?;
            let routine = mem::transmute::<*const (), Routine>(entry);
            let errno = match libc::pthread_attr_setstacksize(attributes, stack_size) {
                0 => libc::pthread_create(thread.cast(), attributes, routine, argument),
                errno => errno,
            };
            libc::pthread_attr_destroy(attributes);
            check_number(errno)
        }
    }

    /// The calling thread.
    pub fn current() -> Self {
        // SAFETY: no memory is involved.
        Self(unsafe { libc::pthread_self() })
    }

    /// A number that no other living thread has.
    pub fn number(self) -> usize {
        self.0 as usize
    }

    /// Waits for its end.
    pub fn join(self) -> Result {
        // SAFETY: a `Thread` is not used after it is gone.
        check_number(unsafe { pthread_join(self.0, ptr::null_mut()) })
    }

    /// Joins it if it has ended, and gives `EBUSY` while it runs.
    pub fn try_join(self) -> Result {
        // SAFETY: a `Thread` is not used after it is gone.
        check_number(unsafe { libc::pthread_tryjoin_np(self.0, ptr::null_mut()) })
    }

    /// Lets it go away by itself when it ends.
    pub fn detach(self) -> Result {
        // SAFETY: a `Thread` is not used after it is gone.
        check_number(unsafe { libc::pthread_detach(self.0) })
    }

    /// Its name, read into `room`.
    pub fn name(self, room: &mut [u8; NAME_SIZE]) -> Result<&CStr> {
        let start = room.as_mut_ptr().cast();
        // SAFETY: `room` is as large as we say, and a `Thread` is not used after it is gone.
        check_number(unsafe { libc::pthread_getname_np(self.0, start, NAME_SIZE) })?;
        CStr::from_bytes_until_nul(room).map_err(|_| Error::ERANGE)
    }
}

fn stack_size_for(wanted: Option<usize>) -> Result<usize> {
    let page = resources::page_size();
    let least = libc::PTHREAD_STACK_MIN.max(SIGNAL_STACK);
    match wanted {
        Some(size @ 1..) => size.max(least).checked_next_multiple_of(page).ok_or(Error::EINVAL),
        _ => {
            let limit = resources::limit(Limited::Stack).map(|size| size as usize / page * page);
            Ok(limit.filter(|&size| size >= least).unwrap_or(DEFAULT_STACK))
        }
    }
}

/// Names the calling thread with as much of `name` as the kernel keeps.
pub fn set_name(name: &CStr) -> Result {
    let mut kept = [0; NAME_SIZE];
    for (slot, byte) in kept[..NAME_SIZE - 1].iter_mut().zip(name.to_bytes()) {
        *slot = *byte;
    }
    // SAFETY: the last byte of `kept` is a NUL.
    check_number(unsafe { libc::pthread_setname_np(Thread::current().0, kept.as_ptr().cast()) })
}

/// Runs `body` with `pthread_cancel` put off until a later call.
pub fn uncancellable<T>(body: impl FnOnce() -> T) -> T {
    const DISABLE: c_int = 1;
    let mut state = 0;
    // SAFETY: `state` is writable.
    unsafe { pthread_setcancelstate(DISABLE, &raw mut state) };
    let result = body();
    // SAFETY: as above.
    unsafe { pthread_setcancelstate(state, &raw mut state) };
    result
}

/// Runs `body` with signals and `pthread_cancel` put off. A thread that it starts takes no signals.
pub fn undisturbed<T>(body: impl FnOnce() -> T) -> T {
    let mask = signal::block_every();
    let result = uncancellable(body);
    mask.restore();
    result
}

/// Sleeps for the whole time, whatever signals arrive.
pub fn sleep(milliseconds: u32) {
    let mut left = libc::timespec {
        tv_sec: (milliseconds / 1000).into(),
        tv_nsec: (milliseconds % 1000 * 1_000_000).into(),
    };
    // SAFETY: `left` is readable and writable, and may serve as both.
    while check(unsafe { nanosleep(&raw const left, &raw mut left) }) == Err(Error::EINTR) {}
}
