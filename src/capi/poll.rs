//! `uv_poll_t`.

use super::convert::Code;
use crate::base::{Ref, Uninit};
use crate::event_loop::Loop;
use crate::event_loop::poll::{Poll, PollCallback};
use crate::sys::descriptor::Descriptor;
use std::ffi::c_int;

/// Makes a stopped handle for `fd`, which becomes non-blocking and stays the caller's to close.
///
/// # Safety
/// `loop` is an initialised loop; `handle` is writable and unused, and stays in place until done
/// with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_poll_init(
    r#loop: Ref<Loop>,
    handle: Uninit<Poll>,
    fd: Descriptor,
) -> c_int {
    Poll::init(handle, r#loop, fd).code()
}

/// The same as `uv_poll_init`, except on Windows.
///
/// # Safety
/// `loop` is an initialised loop; `handle` is writable and unused, and stays in place until done
/// with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_poll_init_socket(
    r#loop: Ref<Loop>,
    handle: Uninit<Poll>,
    socket: Descriptor,
) -> c_int {
    Poll::init(handle, r#loop, socket).code()
}

/// Has `cb` run on each turn while any of the `uv_poll_event`s in `events` holds.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_poll_start(
    handle: Ref<Poll>,
    events: c_int,
    cb: PollCallback,
) -> c_int {
    handle.start(events, cb).code()
}

/// Stops the handle. The descriptor may then be closed.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_poll_stop(handle: Ref<Poll>) -> c_int {
    handle.stop();
    0
}
