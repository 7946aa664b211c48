//! `uv_timer_t`.

use super::convert::Code;
use crate::base::{Ref, Uninit};
use crate::event_loop::Loop;
use crate::event_loop::timer::{Timer, TimerCallback};
use std::ffi::c_int;

/// Makes a stopped timer.
///
/// # Safety
/// `loop` is an initialised loop; `handle` is writable and unused, and stays in place until done
/// with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_timer_init(r#loop: Ref<Loop>, handle: Uninit<Timer>) -> c_int {
    Timer::init(handle, r#loop);
    0
}

/// Starts or restarts the timer: `cb` runs `timeout` milliseconds after `uv_now`, and then every
/// `repeat` milliseconds unless that is 0. Timers with one deadline run in the order started.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_timer_start(
    handle: Ref<Timer>,
    cb: TimerCallback,
    timeout: u64,
    repeat: u64,
) -> c_int {
    handle.start(cb, timeout, repeat).code()
}

/// Stops the timer.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_timer_stop(handle: Ref<Timer>) -> c_int {
    handle.stop();
    0
}

/// Restarts a repeating timer with its interval. Gives `UV_EINVAL` if it was never started.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_timer_again(handle: Ref<Timer>) -> c_int {
    handle.again().code()
}

/// Sets the interval in milliseconds. It takes effect after the deadline that is already set.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_timer_set_repeat(handle: Ref<Timer>, repeat: u64) {
    handle.repeat().set(repeat);
}

/// The interval in milliseconds.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_timer_get_repeat(handle: &Timer) -> u64 {
    handle.repeat().get()
}

/// The milliseconds from `uv_now` to the timer's deadline; 0 once that has passed.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_timer_get_due_in(handle: &Timer) -> u64 {
    handle.due_in()
}
