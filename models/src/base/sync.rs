//! Stands in for the library's `base/sync.rs`. loom's own timed wait never times out, and the
//! lookout depends on that, so the mutex and the condition variable are wrapped.

pub use loom::sync::atomic::{
    AtomicPtr, AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering, fence,
};
use std::ops::{Deref, DerefMut};
use std::{sync::LockResult, time::Duration};

#[derive(Default)]
pub struct Mutex<T>(loom::sync::Mutex<T>);

pub struct Guard<'a, T>(loom::sync::MutexGuard<'a, T>, &'a Mutex<T>);

impl<T> Mutex<T> {
    pub fn lock(&self) -> LockResult<Guard<'_, T>> {
        Ok(Guard(self.0.lock().unwrap(), self))
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

#[derive(Default)]
pub struct Condvar(loom::sync::Condvar);

impl Condvar {
    pub fn wait<'a, T>(&self, guard: Guard<'a, T>) -> LockResult<Guard<'a, T>> {
        Ok(Guard(self.0.wait(guard.0).unwrap(), guard.1))
    }

    /// Times out once the other threads have had a turn.
    pub fn wait_timeout<'a, T>(
        &self,
        guard: Guard<'a, T>,
        _: Duration,
    ) -> LockResult<(Guard<'a, T>, ())> {
        let Guard(held, mutex) = guard;
        drop(held);
        loom::thread::yield_now();
        Ok((Guard(mutex.0.lock().unwrap(), mutex), ()))
    }

    pub fn notify_one(&self) {
        self.0.notify_one();
    }

    pub fn notify_all(&self) {
        self.0.notify_all();
    }
}

/// A count that one thread can wait on, as on an eventfd.
#[derive(Default)]
pub struct Event(Mutex<u32>, Condvar);

impl Event {
    pub fn signal(&self) {
        *self.0.lock().unwrap() += 1;
        self.1.notify_all();
    }

    /// Waits until it has been signalled so many times, and starts the count again.
    pub fn wait(&self, times: u32) {
        let mut count = self.0.lock().unwrap();
        while *count < times {
            count = self.1.wait(count).unwrap();
        }
        *count = 0;
    }
}
