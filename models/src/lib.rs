//! Runs the library's own protocol files under loom, which tries the ways that their threads can
//! interleave and the stale values that their loads can see.
//!
//! A lost wake-up shows as a deadlock, and a missing ordering as a race on a [`Plain`].

#![cfg(test)]

mod base;
mod mail;
mod pool;

use loom::cell::UnsafeCell;

/// Explores every run of `model` in which threads are preempted at most so many times.
fn explore(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.check(model);
}

/// Ordinary memory. loom fails the model if a write is not ordered with every other use.
#[derive(Default)]
struct Plain<T>(UnsafeCell<T>);

impl<T: Copy> Plain<T> {
    fn get(&self) -> T {
        // SAFETY: loom runs one thread at a time.
        self.0.with(|value| unsafe { *value })
    }

    fn set(&self, new: T) {
        // SAFETY: as above.
        self.0.with_mut(|value| unsafe { *value = new });
    }
}

/// Starts a thread with a share of `shared`.
fn spawn<T: 'static>(
    shared: &std::rc::Rc<T>,
    body: impl FnOnce(&T) + 'static,
) -> loom::thread::JoinHandle<()> {
    // loom's threads share one real thread, and unlike an `Arc` this orders nothing between them.
    let shared = shared.clone();
    loom::thread::spawn(move || body(&shared))
}

fn join(threads: impl IntoIterator<Item = loom::thread::JoinHandle<()>>) {
    threads.into_iter().for_each(|thread| thread.join().unwrap());
}
