//! The C library's locks, in the caller's memory. libuv's types are these very ones, and programs
//! mix its calls with pthread's.
//!
//! Each method relies on what POSIX asks of the caller: the object is initialised and stays in
//! place. Misuse that the C library reports, where libuv has no result to give, changes nothing.

use super::{check, check_number, clock, retry};
use crate::base::{Error, Result};
use libc::{pthread_cond_t, pthread_mutex_t, pthread_once_t, sem_t, timespec};
use std::cell::UnsafeCell;
use std::ffi::{c_int, c_uint, c_void};
use std::{mem::MaybeUninit, ptr, time::Duration};

// `pthread_cancel`, or an exception from the callback, unwinds out of these.
unsafe extern "C-unwind" {
    fn pthread_cond_wait(condition: *mut pthread_cond_t, mutex: *mut pthread_mutex_t) -> c_int;
    fn pthread_cond_timedwait(
        condition: *mut pthread_cond_t,
        mutex: *mut pthread_mutex_t,
        deadline: *const timespec,
    ) -> c_int;
    fn pthread_once(guard: *mut pthread_once_t, callback: extern "C-unwind" fn()) -> c_int;
    fn sem_wait(semaphore: *mut sem_t) -> c_int;
}

/// Defines methods that pass the object, and nothing else, to the C library.
macro_rules! methods {
    ($($(#[$doc:meta])* $name:ident => $function:ident;)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name(&self) {
            // SAFETY: the object is initialised.
            unsafe { libc::$function(self.0.get()) };
        }
    )*};
}

/// Every way in which a lock cannot be had at once is `EBUSY`.
fn taken(errno: c_int) -> Result {
    if errno == 0 { Ok(()) } else { Err(Error::EBUSY) }
}

/// A lock that one thread holds at a time.
#[repr(transparent)]
pub struct PosixMutex(UnsafeCell<pthread_mutex_t>);

impl PosixMutex {
    /// Sets one up. A recursive one may be locked again by the thread that holds it.
    pub fn init(memory: &mut MaybeUninit<Self>, is_recursive: bool) -> Result {
        let memory = memory.as_mut_ptr().cast();
        if !is_recursive {
            // SAFETY: `memory` is writable.
            return check_number(unsafe { libc::pthread_mutex_init(memory, ptr::null()) });
        }
        let mut attributes = MaybeUninit::uninit();
        let attributes = attributes.as_mut_ptr();
        // SAFETY: `memory` is writable, and the attributes are used between init and destroy.
        unsafe {
            check_number(libc::pthread_mutexattr_init(attributes))?;
            let errno =
                match libc::pthread_mutexattr_settype(attributes, libc::PTHREAD_MUTEX_RECURSIVE) {
                    0 => libc::pthread_mutex_init(memory, attributes),
                    errno => errno,
                };
            libc::pthread_mutexattr_destroy(attributes);
            check_number(errno)
        }
    }

    /// Locks it if that needs no wait.
    pub fn try_lock(&self) -> Result {
        // SAFETY: the object is initialised.
        taken(unsafe { libc::pthread_mutex_trylock(self.0.get()) })
    }

    methods! {
        /// Waits for it, and locks it.
        lock => pthread_mutex_lock;
        /// Unlocks it.
        unlock => pthread_mutex_unlock;
        /// Ends its life.
        destroy => pthread_mutex_destroy;
    }
}

/// A lock that many readers, or one writer, hold at a time.
#[repr(transparent)]
pub struct PosixRwLock(UnsafeCell<libc::pthread_rwlock_t>);

impl PosixRwLock {
    /// Sets one up.
    pub fn init(memory: &mut MaybeUninit<Self>) -> Result {
        // SAFETY: `memory` is writable.
        check_number(unsafe { libc::pthread_rwlock_init(memory.as_mut_ptr().cast(), ptr::null()) })
    }

    /// Locks it for reading if that needs no wait.
    pub fn try_read(&self) -> Result {
        // SAFETY: the object is initialised.
        taken(unsafe { libc::pthread_rwlock_tryrdlock(self.0.get()) })
    }

    /// Locks it for writing if that needs no wait.
    pub fn try_write(&self) -> Result {
        // SAFETY: the object is initialised.
        taken(unsafe { libc::pthread_rwlock_trywrlock(self.0.get()) })
    }

    methods! {
        /// Waits until there is no writer, and locks it for reading.
        read => pthread_rwlock_rdlock;
        /// Waits until it is free, and locks it for writing.
        write => pthread_rwlock_wrlock;
        /// Gives up either kind of hold.
        unlock => pthread_rwlock_unlock;
        /// Ends its life.
        destroy => pthread_rwlock_destroy;
    }
}

/// A count that threads wait on while it is 0.
#[repr(transparent)]
pub struct PosixSemaphore(UnsafeCell<sem_t>);

impl PosixSemaphore {
    /// Sets one up.
    pub fn init(memory: &mut MaybeUninit<Self>, count: c_uint) -> Result {
        // SAFETY: `memory` is writable.
        check(unsafe { libc::sem_init(memory.as_mut_ptr().cast(), 0, count) }).map(drop)
    }

    /// Takes one from the count, waiting for it whatever signals arrive.
    pub fn wait(&self) {
        // SAFETY: the object is initialised.
        let _ = retry(|| unsafe { sem_wait(self.0.get()) });
    }

    /// Takes one from the count, or gives `EAGAIN`.
    pub fn try_wait(&self) -> Result {
        // SAFETY: the object is initialised.
        retry(|| unsafe { libc::sem_trywait(self.0.get()) }).map(drop)
    }

    methods! {
        /// Adds one to the count.
        post => sem_post;
        /// Ends its life.
        destroy => sem_destroy;
    }
}

/// A place where threads wait to be told that something has changed.
#[repr(transparent)]
pub struct PosixCondition(UnsafeCell<pthread_cond_t>);

impl PosixCondition {
    /// Sets one up, with timeouts that setting the clock does not move.
    pub fn init(memory: &mut MaybeUninit<Self>) -> Result {
        let mut attributes = MaybeUninit::uninit();
        let attributes = attributes.as_mut_ptr();
        // SAFETY: `memory` is writable, and the attributes are used between init and destroy.
        unsafe {
            check_number(libc::pthread_condattr_init(attributes))?;
            let errno = match libc::pthread_condattr_setclock(attributes, libc::CLOCK_MONOTONIC) {
                0 => libc::pthread_cond_init(memory.as_mut_ptr().cast(), attributes),
                errno => errno,
            };
            libc::pthread_condattr_destroy(attributes);
            check_number(errno)
        }
    }

    /// Lets go of `mutex` until woken.
    pub fn wait(&self, mutex: &PosixMutex) {
        // SAFETY: both objects are initialised.
        unsafe { pthread_cond_wait(self.0.get(), mutex.0.get()) };
    }

    /// As [`Self::wait`], but gives `ETIMEDOUT` after `nanoseconds`.
    pub fn wait_for(&self, mutex: &PosixMutex, nanoseconds: u64) -> Result {
        let end = Duration::from_nanos(clock::monotonic().saturating_add(nanoseconds));
        let end = timespec { tv_sec: end.as_secs() as i64, tv_nsec: end.subsec_nanos().into() };
        // SAFETY: both objects are initialised.
        check_number(unsafe { pthread_cond_timedwait(self.0.get(), mutex.0.get(), &raw const end) })
    }

    methods! {
        /// Wakes one waiter.
        signal => pthread_cond_signal;
        /// Wakes every waiter.
        broadcast => pthread_cond_broadcast;
        /// Ends its life.
        destroy => pthread_cond_destroy;
    }
}

/// A place where a fixed number of threads wait for each other.
///
/// cbindgen:no-export
#[repr(transparent)]
pub struct PosixBarrier(UnsafeCell<libc::pthread_barrier_t>);

impl PosixBarrier {
    /// Sets one up for `count` threads.
    pub fn init(memory: &mut MaybeUninit<Self>, count: c_uint) -> Result {
        let memory = memory.as_mut_ptr().cast();
        // SAFETY: `memory` is writable.
        check_number(unsafe { libc::pthread_barrier_init(memory, ptr::null(), count) })
    }

    /// Waits for the others. One thread of each round is told that it leads.
    pub fn wait(&self) -> Result<bool> {
        // SAFETY: the object is initialised.
        match unsafe { libc::pthread_barrier_wait(self.0.get()) } {
            libc::PTHREAD_BARRIER_SERIAL_THREAD => Ok(true),
            errno => check_number(errno).map(|()| false),
        }
    }

    methods! {
        /// Ends its life.
        destroy => pthread_barrier_destroy;
    }
}

/// Remembers whether a function has run. It starts as `UV_ONCE_INIT`.
#[repr(transparent)]
pub struct PosixOnce(UnsafeCell<pthread_once_t>);

impl PosixOnce {
    /// Runs `callback` if none has run yet, and otherwise waits until that one has finished.
    pub fn call(&self, callback: extern "C-unwind" fn()) {
        // SAFETY: the object is initialised.
        unsafe { pthread_once(self.0.get(), callback) };
    }
}

/// Names a pointer of which each thread has its own.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct PosixKey(libc::pthread_key_t);

impl PosixKey {
    /// A new key, whose pointer is null on every thread.
    pub fn new() -> Result<Self> {
        let mut key = 0;
        // SAFETY: `key` is writable.
        check_number(unsafe { libc::pthread_key_create(&raw mut key, None) }).map(|()| Self(key))
    }

    /// The calling thread's pointer.
    pub fn get(self) -> *mut c_void {
        // SAFETY: the key is live.
        unsafe { libc::pthread_getspecific(self.0) }
    }

    /// Sets the calling thread's pointer.
    pub fn set(self, value: *mut c_void) {
        // SAFETY: the key is live, and the pointer is only stored.
        unsafe { libc::pthread_setspecific(self.0, value) };
    }

    /// Gives the key back.
    pub fn delete(self) {
        // SAFETY: the key is live.
        unsafe { libc::pthread_key_delete(self.0) };
    }
}
