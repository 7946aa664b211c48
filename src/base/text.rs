//! NUL-terminated bytes. They need not be UTF-8.

use super::{Result, memory};
use std::ffi::{CStr, c_char};
use std::ops::Deref;
use std::ptr::NonNull;

/// A `const char*` from C, good for as long as the API says that the caller keeps it.
///
/// cbindgen:const
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(NonNull<c_char>);

impl Text {
    /// # Safety
    /// `text` is null, or NUL-terminated and unchanged whenever the result is read.
    pub unsafe fn from_ptr(text: *const c_char) -> Option<Self> {
        NonNull::new(text.cast_mut()).map(Self)
    }

    /// Each text of a list that ends with a null, as `environ` does.
    ///
    /// # Safety
    /// `list` is null, or such a list and unchanged whenever the result is used.
    pub unsafe fn list(mut list: *const *mut c_char) -> impl Iterator<Item = Self> + Clone {
        std::iter::from_fn(move || {
            // SAFETY: as the caller says; we never step past the null.
            let text = unsafe { Self::from_ptr(*list.as_ref()?) }?;
            list = list.wrapping_add(1);
            Some(text)
        })
    }

    /// Lets `text` stand in a list for C while `body` runs, which takes it out again.
    pub fn lend<T>(text: &CStr, body: impl FnOnce(Self) -> T) -> T {
        body(Self(NonNull::from(text).cast()))
    }

    /// The raw pointer.
    pub fn as_ptr(self) -> *const c_char {
        self.0.as_ptr()
    }
}

impl From<&'static CStr> for Text {
    fn from(text: &'static CStr) -> Self {
        Self(NonNull::from(text).cast())
    }
}

impl Deref for Text {
    type Target = CStr;

    fn deref(&self) -> &CStr {
        // SAFETY: a `Text` is static, comes from C, or is kept beside its `OwnedText`.
        unsafe { CStr::from_ptr(self.0.as_ptr()) }
    }
}

/// A `char**` from C that ends with a NULL, as `argv` does.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct TextList(NonNull<*mut c_char>);

impl TextList {
    /// The entries, the final NULL included.
    pub fn entries(&self) -> &[Option<Text>] {
        // SAFETY: the list is readable up to its NULL, and `Option<Text>` is a nullable pointer.
        unsafe {
            std::slice::from_raw_parts(
                self.0.as_ptr().cast(),
                Text::list(self.0.as_ptr()).count() + 1,
            )
        }
    }
}

/// A `char*` of our own, from the replaceable allocator.
#[repr(transparent)]
pub struct OwnedText(NonNull<c_char>);

impl OwnedText {
    /// Copies `bytes` and adds a NUL. A NUL among them ends the text early.
    pub fn new(bytes: &[u8]) -> Result<Self> {
        Self::concat(&[bytes])
    }

    /// Copies `pieces` one after another and adds a NUL.
    pub fn concat(pieces: &[&[u8]]) -> Result<Self> {
        let start = memory::allocate(pieces.iter().map(|piece| piece.len()).sum::<usize>() + 1)?;
        let mut end = start;
        // SAFETY: the block is new, and has room for every piece and the NUL.
        unsafe {
            for piece in pieces {
                end.as_ptr().copy_from_nonoverlapping(piece.as_ptr(), piece.len());
                end = end.add(piece.len());
            }
            end.write(0);
        }
        Ok(Self(start.cast()))
    }

    /// A pointer for C to read, good until this is dropped.
    pub fn text(&self) -> Text {
        Text(self.0)
    }
}

impl Deref for OwnedText {
    type Target = CStr;

    fn deref(&self) -> &CStr {
        // SAFETY: `concat` ended it with a NUL.
        unsafe { CStr::from_ptr(self.0.as_ptr()) }
    }
}

impl Drop for OwnedText {
    fn drop(&mut self) {
        // SAFETY: `concat` allocated it.
        unsafe { memory::free(self.0.as_ptr()) }
    }
}
