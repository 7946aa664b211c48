//! Keeps Rust's own allocations from aborting the process.
//!
//! mio's event buffer and crossbeam's queue allocate with no way to fail. So the global allocator,
//! which is otherwise the system's, falls back on a few static blocks, and every call that may
//! allocate from it first asks [`headroom`], which refuses while half of them are out.
//!
//! The queue also frees a block and wants another every few dozen requests. It gets some of the
//! static ones first, so that a steady pool never calls `malloc`.

use super::{Error, Result};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering::*};

const BLOCKS: usize = u32::BITS as usize;
/// The sizes that the queue asks for, and how many blocks they may take before the system is asked.
const QUEUE_SIZES: Range<usize> = 2 << 10..4 << 10;
const QUEUE_BLOCKS: u32 = 12;

/// Large enough for the biggest event buffer. Untouched blocks cost no memory.
#[repr(align(128))]
struct Block(UnsafeCell<MaybeUninit<[u8; 16 << 10]>>);

// SAFETY: a block belongs to whoever set its bit in `TAKEN`.
unsafe impl Sync for Block {}

static RESERVE: [Block; BLOCKS] = [const { Block(UnsafeCell::new(MaybeUninit::uninit())) }; BLOCKS];
static TAKEN: AtomicU32 = AtomicU32::new(0);

/// Whether a call that allocates one small block infallibly is sure to get it.
pub fn headroom() -> Result {
    let taken = TAKEN.load(Relaxed);
    let is_ample = taken >> QUEUE_BLOCKS == 0 || taken.count_ones() < u32::BITS / 2;
    if is_ample { Ok(()) } else { Err(Error::ENOMEM) }
}

/// One of the first `most` blocks, or null.
fn borrow(layout: Layout, most: u32) -> *mut u8 {
    let fits = layout.size() <= size_of::<Block>() && layout.align() <= align_of::<Block>();
    let take_lowest =
        |taken: u32| (fits && taken.trailing_ones() < most).then(|| taken | (taken + 1));
    match TAKEN.fetch_update(Acquire, Relaxed, take_lowest) {
        Ok(before) => RESERVE[before.trailing_ones() as usize].0.get().cast(),
        Err(_) => ptr::null_mut(),
    }
}

struct SystemThenReserve;

#[global_allocator]
static ALLOCATOR: SystemThenReserve = SystemThenReserve;

// SAFETY: every block comes from the system or is a free reserve block that fits, and returns there.
unsafe impl GlobalAlloc for SystemThenReserve {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let is_for_queue = QUEUE_SIZES.contains(&layout.size());
        let mut block = if is_for_queue { borrow(layout, QUEUE_BLOCKS) } else { ptr::null_mut() };
        if block.is_null() {
            // SAFETY: the caller's promises are the same.
            block = unsafe { System.alloc(layout) };
        }
        if block.is_null() { borrow(layout, u32::BITS) } else { block }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let index = block.addr().wrapping_sub(RESERVE.as_ptr().addr()) / size_of::<Block>();
        if index < BLOCKS {
            TAKEN.fetch_and(!(1 << index), Release);
        } else {
            // SAFETY: any other block is the system's.
            unsafe { System.dealloc(block, layout) }
        }
    }
}
