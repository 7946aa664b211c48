//! `uv_tty_t`.

use super::convert::{Code, attempt, required};
use crate::base::{Error, Raw, Ref, Uninit};
use crate::event_loop::Loop;
use crate::event_loop::handle::HandleType;
use crate::stream::tty::{self, Tty, TtyMode, VirtualTerminalState};
use crate::sys::descriptor::Descriptor;
use std::{ffi::c_int, mem::MaybeUninit};

/// Makes a stream of a terminal, or of a pipe or socket. `readable` is unused.
///
/// # Safety
/// `loop` is an initialised loop; `handle` is writable and unused, and stays in place until done
/// with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_tty_init(
    r#loop: Ref<Loop>,
    handle: Uninit<Tty>,
    fd: Descriptor,
    _readable: c_int,
) -> c_int {
    Tty::init(handle, r#loop, fd).code()
}

/// Sets the terminal's mode, without waiting for its output to drain.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_tty_set_mode(handle: Ref<Tty>, mode: Raw<TtyMode>) -> c_int {
    attempt(|| handle.set_mode(required(mode.get())?))
}

/// Restores the first terminal whose mode was changed. A signal handler may call it; it then gives
/// `UV_EBUSY` if it cut into `uv_tty_set_mode`.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_tty_reset_mode() -> c_int {
    tty::reset_mode().code()
}

/// The terminal's size, in characters.
///
/// # Safety
/// `handle` is initialised; `width` and `height` are writable and unused, and stay in place until
/// done with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_tty_get_winsize(
    handle: Ref<Tty>,
    width: &mut MaybeUninit<c_int>,
    height: &mut MaybeUninit<c_int>,
) -> c_int {
    attempt(|| {
        let (columns, rows) = handle.stream.fd().terminal_size()?;
        width.write(columns.into());
        height.write(rows.into());
        Ok(())
    })
}

/// Does nothing, except on Windows.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_tty_set_vterm_state(_state: Raw<VirtualTerminalState>) {}

/// Gives `UV_ENOTSUP`, except on Windows.
///
/// # Safety
/// `_state` is valid for its type and length.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_tty_get_vterm_state(
    _state: *mut Raw<VirtualTerminalState>,
) -> c_int {
    Error::ENOTSUP.code()
}

/// The type of handle that suits a descriptor, or `UV_FILE`.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_guess_handle(file: Descriptor) -> Raw<HandleType> {
    Raw::new(tty::guess_type(file))
}
