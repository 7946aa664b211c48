//! What the pool counts.

use super::size::Size;
use super::{Kind, POOL, lock};
use crate::sys::clock;
use crossbeam_utils::CachePadded;
use std::sync::atomic::{AtomicU64, Ordering::*};

#[derive(Default)]
struct ByKind([AtomicU64; Kind::ALL.len()]);

impl ByKind {
    fn add(&self, kind: Kind) {
        self.0[kind as usize].fetch_add(1, SeqCst);
    }

    fn sum(&self, kinds: &[Kind]) -> u64 {
        kinds.iter().map(|&kind| self.0[kind as usize].load(SeqCst)).sum()
    }
}

/// Totals that only grow. A difference reads the later stage first, so it is never negative.
#[derive(Default)]
pub(super) struct Counters {
    submitted: CachePadded<ByKind>,
    started: ByKind,
    finished: ByKind,
    longest_wait: AtomicU64,
}

impl Counters {
    pub fn submit(&self, kind: Kind) {
        self.submitted.add(kind);
    }

    pub fn start(&self, kind: Kind, waited: u64) {
        self.started.add(kind);
        if waited > self.longest_wait.load(Relaxed) {
            self.longest_wait.fetch_max(waited, Relaxed);
        }
    }

    pub fn finish(&self, kind: Kind) {
        self.finished.add(kind);
    }

    pub fn submitted(&self, kinds: &[Kind]) -> u64 {
        self.submitted.sum(kinds)
    }

    pub fn started(&self, kinds: &[Kind]) -> u64 {
        self.started.sum(kinds)
    }

    pub fn finished(&self, kinds: &[Kind]) -> u64 {
        self.finished.sum(kinds)
    }

    fn between(earlier: &ByKind, later: &ByKind, kinds: &[Kind]) -> u64 {
        let left = later.sum(kinds);
        earlier.sum(kinds).saturating_sub(left)
    }

    pub fn queued(&self, kinds: &[Kind]) -> u64 {
        Self::between(&self.submitted, &self.started, kinds)
    }

    pub fn running(&self, kinds: &[Kind]) -> u64 {
        Self::between(&self.started, &self.finished, kinds)
    }

    pub fn unfinished(&self, kinds: &[Kind]) -> u64 {
        Self::between(&self.submitted, &self.finished, kinds)
    }
}

/// Numbers of requests, by kind.
#[derive(Default)]
#[repr(C)]
pub struct PoolCounts {
    /// From `uv_queue_work`.
    work: u64,
    /// From the `uv_fs_` calls.
    fs: u64,
    /// From `uv_getaddrinfo` and `uv_getnameinfo`.
    dns: u64,
    /// From `uv_random`.
    random: u64,
}

impl PoolCounts {
    fn new(count: impl Fn(&[Kind]) -> u64) -> Self {
        Self {
            work: count(&[Kind::Work]),
            fs: count(&[Kind::Change, Kind::Create, Kind::Inspect]),
            dns: count(&[Kind::Lookup]),
            random: count(&[Kind::Random]),
        }
    }
}

/// The state of the thread pool, which all loops share.
#[derive(Default)]
#[repr(C)]
pub struct PoolStats {
    /// How many workers the pool is meant to have. Before its first use, how many it would get.
    size: u64,
    /// How many it has: none before its first use, and fewer if the system refused some.
    threads: u64,
    /// The extra threads that watch over, or run, file and name requests while all are busy.
    relief_threads: u64,
    /// The requests that wait for a thread.
    queued: PoolCounts,
    /// The requests that a thread is running.
    running: PoolCounts,
    /// Nanoseconds that the oldest queued request has waited so far; 0 with none queued.
    oldest_wait: u64,
    /// The most nanoseconds that any request has ever waited, those still queued included.
    longest_wait: u64,
    /// Zero. Later releases may give these a meaning.
    reserved: [u64; 8],
}

/// Reads the counters, without starting the pool.
pub fn stats() -> PoolStats {
    let Some(pool) = POOL.get() else {
        return PoolStats { size: Size::from_environment().threads.into(), ..Default::default() };
    };
    let oldest = lock(&pool.tickets).oldest_waiting();
    let oldest_wait = oldest.map_or(0, |since| clock::monotonic().saturating_sub(since));
    PoolStats {
        size: pool.size.threads.into(),
        threads: pool.thread_count.load(Relaxed).into(),
        relief_threads: pool.relief.threads.load(Relaxed).into(),
        queued: PoolCounts::new(|kinds| pool.counters.queued(kinds)),
        running: PoolCounts::new(|kinds| pool.counters.running(kinds)),
        oldest_wait,
        longest_wait: oldest_wait.max(pool.counters.longest_wait.load(Relaxed)),
        reserved: [0; 8],
    }
}
