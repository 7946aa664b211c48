//! The dynamic loader.

use crate::base::{OwnedText, Text};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;

// These run the library's constructors and destructors, which may throw or end the thread.
unsafe extern "C-unwind" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlclose(handle: *mut c_void) -> c_int;
}

/// The loader refused. The library keeps its reason.
pub struct Refused;

/// A shared library.
///
/// cbindgen:untagged
#[repr(C)]
pub struct SharedLibrary {
    /// What `dlopen` gave, or NULL.
    handle: *mut c_void,
    /// Why the last call failed, or NULL.
    errmsg: Option<OwnedText>,
}

impl SharedLibrary {
    /// Nothing loaded, and nothing wrong.
    pub const CLOSED: Self = Self { handle: ptr::null_mut(), errmsg: None };

    /// Loads the library at `path`, or else refers to the program itself.
    ///
    /// # Safety
    /// The library's own code runs.
    pub unsafe fn open(&mut self, path: Option<Text>) -> Result<(), Refused> {
        // SAFETY: the path is null or NUL-terminated, and the caller trusts the library.
        self.handle = unsafe { dlopen(path.map_or(ptr::null(), Text::as_ptr), libc::RTLD_LAZY) };
        if self.handle.is_null() { self.take_error() } else { Ok(()) }
    }

    /// The address of a symbol, which may rightly be null.
    pub fn symbol(&mut self, name: &CStr) -> Result<*mut c_void, Refused> {
        // SAFETY: the handle is null or open, and `name` is NUL-terminated.
        let address = unsafe {
            libc::dlerror();
            libc::dlsym(self.handle, name.as_ptr())
        };
        if address.is_null() { self.take_error().map(|()| address) } else { Ok(address) }
    }

    /// Why the last call failed.
    pub fn error(&self) -> Option<Text> {
        self.errmsg.as_ref().map(OwnedText::text)
    }

    /// Unloads it, and forgets any error.
    ///
    /// # Safety
    /// Nothing of the library is used again.
    pub unsafe fn close(&mut self) {
        let handle = self.handle;
        *self = Self::CLOSED;
        if !handle.is_null() {
            // SAFETY: `open` made the handle.
            unsafe { dlclose(handle) };
        }
    }

    fn take_error(&mut self) -> Result<(), Refused> {
        // SAFETY: the text is null or NUL-terminated, and is copied before the loader runs again.
        let reason = unsafe { Text::from_ptr(libc::dlerror()) };
        self.errmsg = reason.and_then(|reason| OwnedText::new(reason.to_bytes()).ok());
        if reason.is_some() { Err(Refused) } else { Ok(()) }
    }
}
