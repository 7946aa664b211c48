//! The user's I/O buffers, and a request's copy of a list of them.

use super::{Error, Result, memory};
use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};
use std::slice;

/// The most bytes that Linux moves in one call.
pub const MAX_TRANSFER: usize = 0x7fff_f000;
/// The most buffers that one write or send takes.
const MAX_BUFFERS: usize = 1 << 20;

/// A run of the caller's bytes, laid out as `struct iovec` is.
///
/// cbindgen:tag=uv_buf_t
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Buffer {
    /// The first byte.
    base: *mut c_char,
    /// How many bytes there are.
    len: usize,
}

impl Buffer {
    /// No bytes at all.
    pub const NONE: Self = Self { base: ptr::null_mut(), len: 0 };

    /// # Safety
    /// The bytes stay valid for whatever the buffer is passed to.
    pub unsafe fn new(base: *mut c_char, len: usize) -> Self {
        Self { base, len }
    }

    /// The first byte.
    pub fn base(self) -> *mut c_char {
        self.base
    }

    /// How many bytes there are.
    pub fn len(self) -> usize {
        self.len
    }

    /// Whether nothing can be read into it.
    pub fn is_unusable(self) -> bool {
        self.base.is_null() || self.len == 0
    }

    /// At most `limit` bytes, from `start` on.
    pub fn slice(self, start: usize, limit: usize) -> Self {
        let start = start.min(self.len);
        Self { base: self.base.wrapping_add(start), len: limit.min(self.len - start) }
    }

    /// Copies in as many of `bytes` as fit, and says how many.
    pub fn fill(self, bytes: &[u8]) -> usize {
        let count = bytes.len().min(self.len);
        // SAFETY: whoever lent the buffer vouches for `len` writable bytes.
        unsafe { self.base.copy_from(bytes.as_ptr().cast(), count) };
        count
    }

    /// Adds the bytes, which the kernel has written, to `copy`.
    pub fn copy_to(self, copy: &mut memory::Vector<u8>) -> Result {
        // SAFETY: whoever lent the buffer vouches for `len` bytes.
        copy.extend(unsafe { slice::from_raw_parts(self.base.cast(), self.len) })
    }
}

/// The bytes in all of `buffers`, or `usize::MAX` if there are more.
pub fn total(buffers: &[Buffer]) -> usize {
    buffers.iter().fold(0, |sum, buffer| sum.saturating_add(buffer.len))
}

/// The bytes in all of `buffers`, if one write may carry them.
pub fn checked_total(buffers: &[Buffer]) -> Result<usize> {
    Some(total(buffers)).filter(|&bytes| bytes <= MAX_TRANSFER).ok_or(Error::EINVAL)
}

/// The same for a stream or a datagram, which also limit the number of buffers.
pub fn checked_write(buffers: &[Buffer]) -> Result<usize> {
    if (1..=MAX_BUFFERS).contains(&buffers.len()) {
        checked_total(buffers)
    } else {
        Err(Error::EINVAL)
    }
}

const INLINE: usize = 4;

/// The buffers that a request has yet to transfer. A few need no allocation.
pub struct Buffers {
    inline: [MaybeUninit<Buffer>; INLINE],
    spilled: Option<NonNull<MaybeUninit<Buffer>>>,
    start: u32,
    end: u32,
}

impl Default for Buffers {
    fn default() -> Self {
        Self { inline: [MaybeUninit::uninit(); INLINE], spilled: None, start: 0, end: 0 }
    }
}

impl Buffers {
    /// Copies the list, not the bytes.
    #[inline(always)]
    pub fn new(buffers: &[Buffer]) -> Result<Self> {
        let mut copy = Self::default();
        if let [only] = buffers {
            copy.inline[0].write(*only);
        } else {
            if buffers.len() > INLINE {
                copy.spilled = Some(memory::allocate(size_of_val(buffers))?.cast());
            }
            // SAFETY: there is room for all of `buffers`.
            unsafe { copy.slots().copy_from_nonoverlapping(buffers.as_ptr(), buffers.len()) };
        }
        copy.end = buffers.len() as u32;
        Ok(copy)
    }

    fn slots(&mut self) -> *mut Buffer {
        self.spilled.map_or(self.inline.as_mut_ptr(), NonNull::as_ptr).cast()
    }

    /// What is left.
    pub fn remaining(&mut self) -> &mut [Buffer] {
        let (start, end) = (self.start as usize, self.end as usize);
        // SAFETY: `new` filled the first `end` slots.
        unsafe { slice::from_raw_parts_mut(self.slots().add(start), end - start) }
    }

    /// Lets go of the list.
    #[inline]
    pub fn clear(&mut self) {
        (self.start, self.end) = (0, 0);
        if let Some(spilled) = self.spilled.take() {
            // SAFETY: `new` allocated it.
            unsafe { memory::free(spilled.as_ptr()) }
        }
    }

    /// Steps over `count` bytes, and over any empty buffers that follow them.
    pub fn advance(&mut self, mut count: usize) {
        while let Some(first) = self.remaining().first_mut() {
            if first.len > count {
                *first = first.slice(count, usize::MAX);
                return;
            }
            count -= first.len;
            self.start += 1;
        }
    }
}

impl Drop for Buffers {
    fn drop(&mut self) {
        self.clear();
    }
}
