//! `uv_signal_t`.

use super::convert::Code;
use crate::base::{Ref, Uninit};
use crate::event_loop::Loop;
use crate::process::signal::{Signal, SignalCallback};
use std::ffi::c_int;

/// Makes a stopped signal handle.
///
/// # Safety
/// `loop` is an initialised loop; `handle` is writable and unused, and stays in place until done
/// with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_signal_init(r#loop: Ref<Loop>, handle: Uninit<Signal>) -> c_int {
    Signal::init(handle, r#loop);
    0
}

/// Catches `signum`, and has the callback run once for each time. It replaces any other handler of
/// the program's, and any other signal of this handle's.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_signal_start(
    handle: Ref<Signal>,
    signal_cb: SignalCallback,
    signum: c_int,
) -> c_int {
    handle.start(signal_cb, signum, false).code()
}

/// As `uv_signal_start`, but the handle stops after one callback.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_signal_start_oneshot(
    handle: Ref<Signal>,
    signal_cb: SignalCallback,
    signum: c_int,
) -> c_int {
    handle.start(signal_cb, signum, true).code()
}

/// Stops the handle. Once no handle wants a signal, it gets its default action.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_signal_stop(handle: Ref<Signal>) -> c_int {
    handle.stop();
    0
}
