//! Reading the names in a folder.

use crate::base::{Error, Result};
use crate::sys::metadata::FileType;
use std::{ffi::CStr, ptr::NonNull};

/// Room for any name, with its NUL.
pub const NAME_SIZE: usize = 256;

/// An open folder.
pub struct Folder(NonNull<libc::DIR>);

impl Folder {
    /// Opens it.
    pub fn open(path: &CStr) -> Result<Self> {
        loop {
            // SAFETY: the path is NUL-terminated.
            match NonNull::new(unsafe { libc::opendir(path.as_ptr()) }).ok_or_else(Error::last) {
                Err(Error::EINTR) => {}
                result => return result.map(Self),
            }
        }
    }

    /// The next name other than `.` and `..`.
    pub fn next(&mut self) -> Result<Option<(&CStr, FileType)>> {
        loop {
            // SAFETY: the stream is open, and the entry is good until the next call. It may be
            // shorter than its type, so no reference to the whole is made.
            unsafe {
                libc::__errno_location().write(0);
                let entry = libc::readdir(self.0.as_ptr());
                if entry.is_null() {
                    match super::check_number(libc::__errno_location().read()) {
                        Err(Error::EINTR) => continue,
                        result => return result.map(|()| None),
                    }
                }
                let name = CStr::from_ptr((&raw const (*entry).d_name).cast());
                if !matches!(name.to_bytes(), b"." | b"..") {
                    return Ok(Some((name, FileType::from_entry((*entry).d_type))));
                }
            }
        }
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // SAFETY: the stream is open, and is not used again.
        unsafe { libc::closedir(self.0.as_ptr()) };
    }
}
