//! The memory that `main` got its arguments in, which is what `ps` shows.

use crate::base::Text;
use std::ptr::NonNull;
use std::slice;

/// The bytes of the original arguments, ours to overwrite.
pub struct ArgumentArea(NonNull<[u8]>);

// SAFETY: the area belongs to the process, not to a thread.
unsafe impl Send for ArgumentArea {}

impl ArgumentArea {
    /// The area of the first argument, and of each that follows on with no gap.
    ///
    /// # Safety
    /// The arguments are writable and live for ever, and the program gives them up.
    pub unsafe fn new(arguments: &[Text]) -> Option<Self> {
        let start = arguments.first()?.as_ptr();
        let mut size = 0;
        for argument in arguments {
            if argument.as_ptr() != start.wrapping_add(size) {
                break;
            }
            size += argument.count_bytes() + 1;
        }
        Some(Self(NonNull::slice_from_raw_parts(NonNull::new(start.cast_mut().cast())?, size)))
    }

    /// All of it.
    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: as the caller of `new` said.
        unsafe { slice::from_raw_parts_mut(self.0.cast().as_ptr(), self.0.len()) }
    }
}
