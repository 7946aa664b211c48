//! Conversions between C's conventions and Rust's.

use crate::base::buffer::Buffer;
use crate::base::{Error, Packed, Result, Text, status};
use std::ffi::{CStr, c_char, c_int, c_uint};
use std::{mem::MaybeUninit, ptr::NonNull, slice};

/// A result as C wants it: a negative code, or else 0 or a count.
pub trait Code {
    /// The integer.
    fn code(self) -> c_int;
}

impl Code for Result {
    fn code(self) -> c_int {
        status(self)
    }
}

impl Code for Result<usize> {
    fn code(self) -> c_int {
        self.map_or_else(Error::code, |count| count as c_int)
    }
}

/// Lets an export use `?`.
#[inline(always)]
pub fn attempt<T>(body: impl FnOnce() -> Result<T>) -> c_int
where
    Result<T>: Code,
{
    body().code()
}

/// An argument that must not be NULL.
pub fn required<T>(argument: Option<T>) -> Result<T> {
    argument.ok_or(Error::EINVAL)
}

/// Stores a value through a pointer that must not be NULL.
pub fn store<T>(out: Option<&mut MaybeUninit<T>>, get: impl FnOnce() -> Result<T>) -> c_int {
    attempt(|| {
        required(out)?.write(get()?);
        Ok(())
    })
}

/// The caller's list of buffers; empty for NULL.
///
/// # Safety
/// `list` is NULL or has `count` buffers, which outlive the result.
pub unsafe fn buffers<'a>(list: *const Buffer, count: c_uint) -> &'a [Buffer] {
    // SAFETY: as the caller says.
    if list.is_null() { &[] } else { unsafe { slice::from_raw_parts(list, count as usize) } }
}

/// Stores a list and its length; NULL and 0 if there is none.
pub fn hand_over<T: Copy>(
    list: Result<Option<Packed<T>>>,
    items: &mut MaybeUninit<*mut T>,
    count: &mut MaybeUninit<c_int>,
) -> c_int {
    let (items, count) = (items.write(std::ptr::null_mut()), count.write(0));
    attempt(|| {
        if let Some(list) = list? {
            (*count, *items) = (list.count() as c_int, list.into_raw());
        }
        Ok(())
    })
}

/// Stores as much of `text` as fits in `size` bytes with a NUL.
///
/// # Safety
/// `buffer` has `size` writable bytes.
pub unsafe fn put_cut(text: &CStr, buffer: *mut c_char, size: usize) {
    let Some(room) = size.checked_sub(1) else { return };
    let length = text.count_bytes().min(room);
    // SAFETY: `length` bytes and the NUL fit.
    unsafe {
        buffer.copy_from(text.as_ptr(), length);
        buffer.add(length).write(0);
    }
}

/// The `char* buffer, size_t* size` pair of a getter.
pub struct SizedText<'a> {
    buffer: NonNull<c_char>,
    size: &'a mut usize,
}

impl<'a> SizedText<'a> {
    /// Refuses a NULL and a size of 0.
    ///
    /// # Safety
    /// `buffer` is NULL or has `size` writable bytes.
    pub unsafe fn new(buffer: *mut c_char, size: Option<&'a mut usize>) -> Result<Self> {
        let size = required(size.filter(|size| **size > 0))?;
        Ok(Self { buffer: required(NonNull::new(buffer))?, size })
    }

    /// Stores `text` and a NUL, and the length without the NUL. If they do not fit, stores the size
    /// that is needed and gives `ENOBUFS`.
    pub fn put(self, text: &[u8]) -> Result {
        self.put_with(text, b"\0")
    }

    /// As [`Self::put`], with `ending` in place of the NUL.
    pub fn put_with(self, text: &[u8], ending: &[u8]) -> Result {
        let Self { buffer, size } = self.with_room_for(text.len() + ending.len())?;
        let start = buffer.as_ptr().cast::<u8>();
        // SAFETY: both fit.
        unsafe {
            start.copy_from(text.as_ptr(), text.len());
            start.add(text.len()).copy_from(ending.as_ptr(), ending.len());
        }
        *size = text.len();
        Ok(())
    }

    /// As [`Self::put`] for the path of a handle, which has none while it is stopped.
    pub fn put_if_any(self, path: Option<Text>) -> Result {
        match path {
            Some(path) => self.put(path.to_bytes()),
            None => self.fail(Error::EINVAL),
        }
    }

    /// Gives `ENOBUFS`, and stores `needed`, unless there are so many bytes.
    pub fn with_room_for(self, needed: usize) -> Result<Self> {
        if needed > *self.size {
            *self.size = needed;
            return Err(Error::ENOBUFS);
        }
        Ok(self)
    }

    /// Stores a size of 0, as some getters do when they fail with `error`.
    pub fn fail(self, error: Error) -> Result {
        *self.size = 0;
        Err(error)
    }
}
