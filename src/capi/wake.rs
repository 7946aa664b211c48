//! `uv_async_t`.

use super::convert::Code;
use crate::base::{Ref, Uninit};
use crate::event_loop::Loop;
use crate::event_loop::wake::{Async, AsyncCallback};
use std::ffi::c_int;

/// Makes an async handle, which is active until it is closed. The callback may be NULL.
///
/// # Safety
/// `loop` is an initialised loop; `async` is writable and unused, and stays in place until done
/// with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_async_init(
    r#loop: Ref<Loop>,
    r#async: Uninit<Async>,
    async_cb: AsyncCallback,
) -> c_int {
    Async::init(r#async, r#loop, async_cb).code()
}

/// Has the callback run on the loop's thread, where it sees all that was written before this call.
/// Calls made before it starts count as one. Any thread or signal handler may call it.
///
/// # Safety
/// `async` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_async_send(r#async: Ref<Async>) -> c_int {
    r#async.send();
    0
}
