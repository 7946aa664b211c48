//! The process title, which is written over the original arguments.

use crate::base::{Error, Packed, Result, Text};
use crate::sys::arguments::ArgumentArea;
use crate::sys::thread;
use std::ffi::{CStr, c_char};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{mem, ptr};

struct Title {
    area: ArgumentArea,
    /// What the program reads its arguments from instead.
    _copy: Packed<*mut c_char>,
}

static TITLE: Mutex<Option<Title>> = Mutex::new(None);

fn lock() -> MutexGuard<'static, Option<Title>> {
    TITLE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes over the `area` that `arguments` are in, and gives a copy of them that ends with a null.
pub fn adopt(arguments: &[Text], area: ArgumentArea) -> Result<*mut *mut c_char> {
    let lengths = arguments.iter().map(|argument| argument.count_bytes());
    let mut copy = Packed::new(arguments.len() + 1, lengths)?;
    for argument in arguments {
        let text = copy.text(argument.to_bytes())?;
        copy.push(text)?;
    }
    copy.push(ptr::null_mut())?;
    let list = copy.as_ptr();
    // The program may still read a copy that it got before.
    mem::forget(lock().replace(Title { area, _copy: copy }));
    Ok(list)
}

/// Shows the title to `read`.
pub fn with<T>(read: impl FnOnce(&CStr) -> Result<T>) -> Result<T> {
    let mut title = lock();
    let area = title.as_mut().ok_or(Error::ENOBUFS)?.area.bytes();
    read(CStr::from_bytes_until_nul(area).unwrap_or_default())
}

/// Sets the title, and the calling thread's name, to as much of `text` as fits.
pub fn set(text: &CStr) -> Result {
    let mut title = lock();
    let area = title.as_mut().ok_or(Error::ENOBUFS)?.area.bytes();
    let length = text.count_bytes().min(area.len().saturating_sub(1));
    let (kept, rest) = area.split_at_mut(length);
    kept.copy_from_slice(&text.to_bytes()[..length]);
    rest.fill(0);
    // The title stands even where a sandbox refuses the name.
    let _ = thread::set_name(CStr::from_bytes_until_nul(area).unwrap_or_default());
    Ok(())
}

/// Frees the copy of the arguments.
pub fn release() {
    // After a fork, the lock may be held by a thread that no longer exists.
    if let Ok(mut title) = TITLE.try_lock() {
        *title = None;
    }
}
