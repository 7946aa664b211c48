//! Locks, and the other means by which threads wait for each other.

use super::convert::{Code, store};
use crate::base::Ref;
use crate::sys::locks::{
    PosixBarrier, PosixCondition, PosixKey, PosixMutex, PosixOnce, PosixRwLock, PosixSemaphore,
};
use std::ffi::{c_int, c_uint, c_void};
use std::mem::MaybeUninit;

/// Sets up a mutex.
///
/// # Safety
/// `handle` is writable, and stays in place until it is destroyed.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_mutex_init(handle: &mut MaybeUninit<PosixMutex>) -> c_int {
    PosixMutex::init(handle, false).code()
}

/// Sets up a mutex that the thread which holds it may lock again.
///
/// # Safety
/// `handle` is writable, and stays in place until it is destroyed.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_mutex_init_recursive(
    handle: &mut MaybeUninit<PosixMutex>,
) -> c_int {
    PosixMutex::init(handle, true).code()
}

/// Ends the life of a mutex.
///
/// # Safety
/// `handle` is initialised, and no thread holds it or waits on it.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_mutex_destroy(handle: Ref<PosixMutex>) {
    handle.destroy();
}

/// Waits for the mutex, and locks it.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_mutex_lock(handle: Ref<PosixMutex>) {
    handle.lock();
}

/// Locks the mutex, or returns `UV_EBUSY` at once.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_mutex_trylock(handle: Ref<PosixMutex>) -> c_int {
    handle.try_lock().code()
}

/// Unlocks the mutex.
///
/// # Safety
/// `handle` is held by the calling thread.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_mutex_unlock(handle: Ref<PosixMutex>) {
    handle.unlock();
}

/// Sets up a lock for many readers or one writer.
///
/// # Safety
/// `rwlock` is writable, and stays in place until it is destroyed.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_rwlock_init(rwlock: &mut MaybeUninit<PosixRwLock>) -> c_int {
    PosixRwLock::init(rwlock).code()
}

/// Ends the life of a read-write lock.
///
/// # Safety
/// `rwlock` is initialised, and no thread holds it or waits on it.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_rwlock_destroy(rwlock: Ref<PosixRwLock>) {
    rwlock.destroy();
}

/// Waits until no writer holds the lock, and takes it for reading.
///
/// # Safety
/// `rwlock` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_rwlock_rdlock(rwlock: Ref<PosixRwLock>) {
    rwlock.read();
}

/// Takes the lock for reading, or returns `UV_EBUSY` at once.
///
/// # Safety
/// `rwlock` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_rwlock_tryrdlock(rwlock: Ref<PosixRwLock>) -> c_int {
    rwlock.try_read().code()
}

/// Gives up a hold for reading.
///
/// # Safety
/// `rwlock` is held by the calling thread.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_rwlock_rdunlock(rwlock: Ref<PosixRwLock>) {
    rwlock.unlock();
}

/// Waits until nobody holds the lock, and takes it for writing.
///
/// # Safety
/// `rwlock` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_rwlock_wrlock(rwlock: Ref<PosixRwLock>) {
    rwlock.write();
}

/// Takes the lock for writing, or returns `UV_EBUSY` at once.
///
/// # Safety
/// `rwlock` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_rwlock_trywrlock(rwlock: Ref<PosixRwLock>) -> c_int {
    rwlock.try_write().code()
}

/// Gives up a hold for writing.
///
/// # Safety
/// `rwlock` is held by the calling thread.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_rwlock_wrunlock(rwlock: Ref<PosixRwLock>) {
    rwlock.unlock();
}

/// Sets up a semaphore whose count is `value`.
///
/// # Safety
/// `sem` is writable, and stays in place until it is destroyed.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_sem_init(
    sem: &mut MaybeUninit<PosixSemaphore>,
    value: c_uint,
) -> c_int {
    PosixSemaphore::init(sem, value).code()
}

/// Ends the life of a semaphore.
///
/// # Safety
/// `sem` is initialised, and no thread waits on it.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_sem_destroy(sem: Ref<PosixSemaphore>) {
    sem.destroy();
}

/// Adds one to the count. A signal handler may call this.
///
/// # Safety
/// `sem` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_sem_post(sem: Ref<PosixSemaphore>) {
    sem.post();
}

/// Waits until the count is above 0, and takes one from it.
///
/// # Safety
/// `sem` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_sem_wait(sem: Ref<PosixSemaphore>) {
    sem.wait();
}

/// Takes one from the count, or returns `UV_EAGAIN` at once.
///
/// # Safety
/// `sem` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_sem_trywait(sem: Ref<PosixSemaphore>) -> c_int {
    sem.try_wait().code()
}

/// Sets up a condition variable.
///
/// # Safety
/// `cond` is writable, and stays in place until it is destroyed.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_cond_init(cond: &mut MaybeUninit<PosixCondition>) -> c_int {
    PosixCondition::init(cond).code()
}

/// Ends the life of a condition variable.
///
/// # Safety
/// `cond` is initialised, and no thread waits on it.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_cond_destroy(cond: Ref<PosixCondition>) {
    cond.destroy();
}

/// Wakes at least one thread that waits on the condition, if any does.
///
/// # Safety
/// `cond` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_cond_signal(cond: Ref<PosixCondition>) {
    cond.signal();
}

/// Wakes every thread that waits on the condition.
///
/// # Safety
/// `cond` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_cond_broadcast(cond: Ref<PosixCondition>) {
    cond.broadcast();
}

/// Unlocks `mutex`, waits to be woken, and locks it again. It may also wake for no reason.
///
/// # Safety
/// `cond` is initialised, and `mutex` is held by the calling thread.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_cond_wait(cond: Ref<PosixCondition>, mutex: Ref<PosixMutex>) {
    cond.wait(&mutex);
}

/// As `uv_cond_wait`, but returns `UV_ETIMEDOUT` once `timeout` nanoseconds have passed.
///
/// # Safety
/// `cond` is initialised, and `mutex` is held by the calling thread.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_cond_timedwait(
    cond: Ref<PosixCondition>,
    mutex: Ref<PosixMutex>,
    timeout: u64,
) -> c_int {
    cond.wait_for(&mutex, timeout).code()
}

/// Sets up a barrier for `count` threads, which is at least 1.
///
/// # Safety
/// `barrier` is writable, and stays in place until it is destroyed.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_barrier_init(
    barrier: &mut MaybeUninit<PosixBarrier>,
    count: c_uint,
) -> c_int {
    PosixBarrier::init(barrier, count).code()
}

/// Ends the life of a barrier.
///
/// # Safety
/// `barrier` is initialised, and no thread waits on it.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_barrier_destroy(barrier: Ref<PosixBarrier>) {
    barrier.destroy();
}

/// Waits until all the threads have arrived. Returns 1 on one of them, which may then destroy the
/// barrier, and 0 on the others.
///
/// # Safety
/// `barrier` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_barrier_wait(barrier: Ref<PosixBarrier>) -> c_int {
    barrier.wait().map(usize::from).code()
}

/// Calls `callback` if this is the first use of `guard`. Any other caller waits until that call has
/// finished.
///
/// # Safety
/// `guard` started as `UV_ONCE_INIT`.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_once(
    guard: Ref<PosixOnce>,
    callback: Option<extern "C-unwind" fn()>,
) {
    if let Some(callback) = callback {
        guard.call(callback);
    }
}

/// Makes a key under which each thread keeps a pointer of its own, at first NULL.
///
/// # Safety
/// `key` is writable.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_key_create(key: Option<&mut MaybeUninit<PosixKey>>) -> c_int {
    store(key, PosixKey::new)
}

/// Gives the key back. What the pointers point to is left alone.
///
/// # Safety
/// `key` was created and has not been deleted.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_key_delete(key: Ref<PosixKey>) {
    key.delete();
}

/// Returns the calling thread's pointer.
///
/// # Safety
/// `key` was created and has not been deleted.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_key_get(key: Ref<PosixKey>) -> *mut c_void {
    key.get()
}

/// Sets the calling thread's pointer.
///
/// # Safety
/// `key` was created and has not been deleted.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_key_set(key: Ref<PosixKey>, value: *mut c_void) {
    key.set(value);
}
