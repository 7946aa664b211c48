//! `uv_fs_poll_t`.

use super::convert::{SizedText, attempt, required};
use crate::base::{Ref, Text, Uninit};
use crate::event_loop::Loop;
use crate::fs::poll::{FsPoll, FsPollCallback};
use std::ffi::{c_char, c_int, c_uint};

/// Makes a stopped file poller.
///
/// # Safety
/// `loop` is an initialised loop; `handle` is writable and unused, and stays in place until done
/// with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_poll_init(
    r#loop: Ref<Loop>,
    handle: Uninit<FsPoll>,
) -> c_int {
    FsPoll::init(handle, r#loop);
    0
}

/// Reads the metadata of `path` on the thread pool every `interval` milliseconds, and calls back
/// when it has changed. An error is reported once, and polling goes on. Does nothing if the handle
/// is active.
///
/// # Safety
/// `handle` is initialised; `path` is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_poll_start(
    handle: Ref<FsPoll>,
    poll_cb: FsPollCallback,
    path: Option<Text>,
    interval: c_uint,
) -> c_int {
    attempt(|| handle.start(poll_cb, &required(path)?, interval))
}

/// Stops the handle, if it is active. Its callback is not called again.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_poll_stop(handle: Ref<FsPoll>) -> c_int {
    handle.stop();
    0
}

/// Stores the path that the handle was started with, and its length. Gives `UV_ENOBUFS` and the
/// size that is needed if it does not fit, and `UV_EINVAL` if the handle is stopped.
///
/// # Safety
/// `handle` is initialised; `buffer` has `*size` writable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_poll_getpath(
    handle: Ref<FsPoll>,
    buffer: *mut c_char,
    size: Option<&mut usize>,
) -> c_int {
    // SAFETY: as the caller says.
    attempt(|| unsafe { SizedText::new(buffer, size) }?.put_if_any(handle.path()))
}
