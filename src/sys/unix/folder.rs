//! Reading the names in a folder.

use super::descriptor::{Descriptor, OwnedDescriptor};
use super::file::PATH_SIZE;
use crate::base::{Error, Result, Writer};
use crate::sys::metadata::FileType;
use std::{ffi::CStr, ptr::NonNull};

/// Room for any name, with its NUL.
pub const NAME_SIZE: usize = 256;

/// Opens the folder that `path` leads to.
pub fn open_root(path: &CStr) -> Result<OwnedDescriptor> {
    OwnedDescriptor::open(path, libc::O_RDONLY | libc::O_DIRECTORY, 0)
}

/// Opens the folder at a relative path of any length, unless its last name is a symbolic link.
pub fn open_below(start: Descriptor, mut path: &[u8]) -> Result<OwnedDescriptor> {
    let flags = libc::O_RDONLY | libc::O_DIRECTORY | libc::O_NOFOLLOW | libc::O_CLOEXEC;
    let (mut room, mut reached) = ([0; PATH_SIZE], None::<OwnedDescriptor>);
    loop {
        let last_slash = |most: &[u8]| most.iter().rposition(|&byte| byte == b'/');
        let length = path.get(..PATH_SIZE).and_then(last_slash).unwrap_or(path.len());
        let mut stretch = Writer::new(&mut room);
        stretch.push(&path[..length]);
        let stretch = stretch.finish().ok_or(Error::ENAMETOOLONG)?.as_ptr();
        let from = reached.as_deref().unwrap_or(&start).0;
        // SAFETY: the stretch is NUL-terminated.
        let folder = OwnedDescriptor::from_call(|| unsafe { libc::openat(from, stretch, flags) })?;
        let Some(rest) = path.get(length + 1..) else { return Ok(folder) };
        (path, reached) = (rest, Some(folder));
    }
}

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

    /// Reads the folder that is open as `fd`.
    pub fn adopt(fd: OwnedDescriptor) -> Result<Self> {
        // SAFETY: the descriptor is ours to give, and is given only if this succeeds.
        let stream = NonNull::new(unsafe { libc::fdopendir((*fd).0) }).ok_or_else(Error::last)?;
        fd.release();
        Ok(Self(stream))
    }

    /// Its descriptor, good until this is dropped.
    pub fn descriptor(&self) -> Descriptor {
        // SAFETY: the stream is open.
        Descriptor(unsafe { libc::dirfd(self.0.as_ptr()) })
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
