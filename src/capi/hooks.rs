//! `uv_idle_t`, `uv_prepare_t` and `uv_check_t`.

use super::convert::Code;
use crate::base::{Ref, Uninit};
use crate::event_loop::Loop;
use crate::event_loop::hooks::{
    Check, CheckCallback, Idle, IdleCallback, Prepare, PrepareCallback,
};
use std::ffi::c_int;

/// Makes a stopped idle handle.
///
/// # Safety
/// `loop` is an initialised loop; `idle` is writable and unused, and stays in place until done
/// with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_idle_init(r#loop: Ref<Loop>, idle: Uninit<Idle>) -> c_int {
    Idle::init(idle, r#loop);
    0
}

/// Has `cb` run once a turn, and keeps the loop from sleeping. Does nothing if it is started
/// already.
///
/// # Safety
/// `idle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_idle_start(idle: Ref<Idle>, cb: IdleCallback) -> c_int {
    idle.start(cb).code()
}

/// Stops the idle handle.
///
/// # Safety
/// `idle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_idle_stop(idle: Ref<Idle>) -> c_int {
    idle.stop();
    0
}

/// Makes a stopped prepare handle.
///
/// # Safety
/// `loop` is an initialised loop; `prepare` is writable and unused, and stays in place until done
/// with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_prepare_init(
    r#loop: Ref<Loop>,
    prepare: Uninit<Prepare>,
) -> c_int {
    Prepare::init(prepare, r#loop);
    0
}

/// Has `cb` run just before each poll. Does nothing if it is started already.
///
/// # Safety
/// `prepare` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_prepare_start(
    prepare: Ref<Prepare>,
    cb: PrepareCallback,
) -> c_int {
    prepare.start(cb).code()
}

/// Stops the prepare handle.
///
/// # Safety
/// `prepare` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_prepare_stop(prepare: Ref<Prepare>) -> c_int {
    prepare.stop();
    0
}

/// Makes a stopped check handle.
///
/// # Safety
/// `loop` is an initialised loop; `check` is writable and unused, and stays in place until done
/// with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_check_init(r#loop: Ref<Loop>, check: Uninit<Check>) -> c_int {
    Check::init(check, r#loop);
    0
}

/// Has `cb` run just after each poll. Does nothing if it is started already.
///
/// # Safety
/// `check` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_check_start(check: Ref<Check>, cb: CheckCallback) -> c_int {
    check.start(cb).code()
}

/// Stops the check handle.
///
/// # Safety
/// `check` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_check_stop(check: Ref<Check>) -> c_int {
    check.stop();
    0
}
