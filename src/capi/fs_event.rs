//! `uv_fs_event_t`.

use super::convert::{SizedText, attempt, required};
use crate::base::{Ref, Text, Uninit};
use crate::event_loop::Loop;
use crate::fs::event::{FsEvent, FsEventCallback, FsEventFlags};
use std::ffi::{c_char, c_int, c_uint};

/// Makes a stopped file watcher.
///
/// # Safety
/// `loop` is an initialised loop; `handle` is writable and unused, and stays in place until done
/// with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_event_init(
    r#loop: Ref<Loop>,
    handle: Uninit<FsEvent>,
) -> c_int {
    FsEvent::init(handle, r#loop);
    0
}

/// Watches a file, or a folder and its entries. `flags` is a mask of `uv_fs_event_flags`. Gives
/// `UV_EINVAL` if the handle is active, and `UV_ENOSPC` at the user's limit of watches.
///
/// # Safety
/// `handle` is initialised; `path` is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_event_start(
    handle: Ref<FsEvent>,
    cb: FsEventCallback,
    path: Option<Text>,
    flags: c_uint,
) -> c_int {
    attempt(|| handle.start(cb, &required(path)?, FsEventFlags::from_bits_truncate(flags)))
}

/// Stops the handle, if it is active. Its callback is not called again.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_event_stop(handle: Ref<FsEvent>) -> c_int {
    handle.stop();
    0
}

/// Stores the path that the handle was started with, and its length. Gives `UV_ENOBUFS` and the
/// size that is needed if it does not fit, and `UV_EINVAL` if the handle is stopped.
///
/// # Safety
/// `handle` is initialised; `buffer` has `*size` writable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_event_getpath(
    handle: Ref<FsEvent>,
    buffer: *mut c_char,
    size: Option<&mut usize>,
) -> c_int {
    // SAFETY: as the caller says.
    attempt(|| unsafe { SizedText::new(buffer, size) }?.put_if_any(handle.path.get()))
}
