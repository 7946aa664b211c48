//! The kernel's barrier, for bells that are rung in floods. A program without such floods never
//! asks for it.

use crate::base::latch::Barrier;
use crate::sys::barrier;
use crate::sys::thread::{self, Thread};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::*, compiler_fence};

/// After so many floods, more are expected.
const HABIT: u64 = 4;

static MISSES: AtomicU64 = AtomicU64::new(0);
static IS_READY: AtomicBool = AtomicBool::new(false);

/// The barrier of the whole process.
pub struct Kernel;

/// Has a thread of its own, since the kernel takes too long over it for a loop to wait.
extern "C-unwind" fn enable(_: usize) {
    IS_READY.store(barrier::enable().is_ok(), Release);
}

impl Barrier for Kernel {
    /// A fence takes about 5 ns, and interrupting another core about 5 µs on a virtual machine.
    const WORTH: u16 = 1024;

    #[cold]
    fn miss(&self) {
        if MISSES.fetch_add(1, Relaxed) + 1 == HABIT {
            // Senders that get no barrier keep their fences.
            let _ = thread::undisturbed(|| Thread::spawn(None, enable, 0)).and_then(Thread::detach);
        }
    }

    #[inline]
    fn is_ready(&self) -> bool {
        IS_READY.load(Acquire)
    }

    #[inline]
    fn light(&self) {
        compiler_fence(SeqCst);
    }

    #[cold]
    fn heavy(&self) {
        if barrier::fence_all_threads().is_err() {
            // A sandbox has closed since. No processor keeps a write to itself for this long.
            IS_READY.store(false, Relaxed);
            thread::sleep(1);
        }
    }
}
