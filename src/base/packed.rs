//! An array and the strings that it points to, in one block that C gives back with one call.

use super::{Error, Result, memory};
use std::ffi::c_char;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::ptr::NonNull;

/// A block that starts with its items. With no room for items, it starts with its first string.
pub struct Packed<T: Copy> {
    block: NonNull<T>,
    free_items: Range<usize>,
    free_bytes: Range<usize>,
}

// SAFETY: the block belongs to this value alone, and the items are never read through it.
unsafe impl<T: Copy> Send for Packed<T> {}

impl<T: Copy> Packed<T> {
    /// Makes room for `items` items, and for strings of the given lengths.
    pub fn new(items: usize, lengths: impl IntoIterator<Item = usize>) -> Result<Self> {
        const { assert!(align_of::<T>() <= align_of::<usize>()) };
        let start = items.checked_mul(size_of::<T>()).ok_or(Error::ENOMEM)?;
        let add = |end: usize, length| end.checked_add(length)?.checked_add(1);
        let end = lengths.into_iter().try_fold(start, add).ok_or(Error::ENOMEM)?;
        let block = memory::allocate(end)?.cast();
        Ok(Self { block, free_items: 0..items, free_bytes: start..end })
    }

    /// Copies in `bytes` and a NUL, and says where they are.
    pub fn text(&mut self, bytes: &[u8]) -> Result<*mut c_char> {
        if bytes.len() >= self.free_bytes.len() {
            return Err(Error::ENOBUFS);
        }
        // SAFETY: the bytes and the NUL fit in the free part of the block.
        unsafe {
            let target = self.block.cast::<u8>().add(self.free_bytes.start).as_ptr();
            target.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            target.add(bytes.len()).write(0);
            self.free_bytes.start += bytes.len() + 1;
            Ok(target.cast())
        }
    }

    /// Adds the next item.
    pub fn push(&mut self, item: T) -> Result {
        let index = self.free_items.next().ok_or(Error::ENOBUFS)?;
        // SAFETY: the block has room for an item at `index`.
        unsafe { self.block.add(index).write(item) };
        Ok(())
    }

    /// How many items were added.
    pub fn count(&self) -> usize {
        self.free_items.start
    }

    /// The first item.
    pub fn as_ptr(&self) -> *mut T {
        self.block.as_ptr()
    }

    /// Hands the block to C; [`memory::free`] releases it.
    pub fn into_raw(self) -> *mut T {
        ManuallyDrop::new(self).as_ptr()
    }
}

impl<T: Copy> Drop for Packed<T> {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it.
        unsafe { memory::free(self.as_ptr()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::ffi::CStr;

    #[test]
    fn holds_what_was_announced_and_no_more() {
        let mut packed = Packed::new(2, [3, 0]).unwrap();
        for word in [&b"one"[..], b""] {
            let text = packed.text(word).unwrap();
            packed.push(text).unwrap();
        }
        assert_eq!(packed.text(b""), Err(Error::ENOBUFS));
        assert_eq!(packed.push(std::ptr::null_mut()), Err(Error::ENOBUFS));
        assert_eq!(packed.count(), 2);
        // SAFETY: both items were set to strings in the block.
        let words = [0, 1].map(|index| unsafe { CStr::from_ptr(*packed.as_ptr().add(index)) });
        assert_eq!(words, [c"one", c""]);
    }

    #[test]
    fn sizes_that_overflow_are_refused() {
        assert!(Packed::<usize>::new(usize::MAX / 2, []).is_err());
        assert!(Packed::<usize>::new(1, [usize::MAX - 8]).is_err());
    }
}
