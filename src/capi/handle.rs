//! `uv_handle_t`, and what depends on a handle's type.

use super::convert::{attempt, required, store};
use super::event_loop::uv_default_loop;
use super::layout::handle_size;
use crate::base::{ConstRef, Error, Raw, Ref, Result, Text, Uninit};
use crate::event_loop::Loop;
use crate::event_loop::handle::{CloseCallback, Flags, Handle, HandleType};
use crate::event_loop::hooks::{Check, Idle, Prepare};
use crate::event_loop::{poll::Poll, timer::Timer, wake::Async};
use crate::fs::{event::FsEvent, poll::FsPoll};
use crate::net::udp::Udp;
use crate::process::{reap::Process, signal::Signal};
use crate::stream::{Stream, ipc::Pipe, tty::Tty};
use crate::sys::descriptor::Descriptor;
use crate::sys::socket::SocketOption;
use libc::FILE;
use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::NonNull;

/// Stops a handle and lets go of all that it holds but its requests.
fn release(handle: Ref<Handle>) -> Option<()> {
    match handle.kind() {
        HandleType::Async => handle.downcast::<Async>()?.close(),
        HandleType::Check => handle.downcast::<Check>()?.stop(),
        HandleType::FsEvent => handle.downcast::<FsEvent>()?.stop(),
        HandleType::FsPoll => handle.downcast::<FsPoll>()?.stop(),
        HandleType::Idle => handle.downcast::<Idle>()?.stop(),
        HandleType::NamedPipe => handle.downcast::<Pipe>()?.unlink(),
        HandleType::Poll => handle.downcast::<Poll>()?.stop(),
        HandleType::Prepare => handle.downcast::<Prepare>()?.stop(),
        HandleType::Process => handle.downcast::<Process>()?.close(),
        HandleType::Signal => handle.downcast::<Signal>()?.stop(),
        HandleType::Timer => handle.downcast::<Timer>()?.stop(),
        HandleType::Tty => handle.downcast::<Tty>()?.restore(),
        HandleType::Udp => handle.downcast::<Udp>()?.close(),
        _ => {}
    }
    handle.downcast::<Stream>().map(Ref::<Stream>::close)
}

/// Ends one request of a closed handle, and says whether there was one.
pub(super) fn cancel_request(handle: Ref<Handle>) -> bool {
    match handle.downcast::<Stream>() {
        Some(stream) => stream.cancel_request(),
        None => handle.downcast::<Udp>().is_some_and(Ref::<Udp>::cancel_request),
    }
}

fn raw_descriptor(handle: Ref<Handle>) -> Option<Descriptor> {
    let stream = handle.downcast::<Stream>().map(|stream| stream.fd());
    let udp = || handle.downcast::<Udp>().map(|udp| udp.fd());
    stream.or_else(udp).or_else(|| handle.downcast::<Poll>().map(|poll| poll.io_watcher.fd.get()))
}

/// The descriptor of a handle that has an open one.
pub(super) fn descriptor(handle: Ref<Handle>) -> Result<Descriptor> {
    let fd = raw_descriptor(handle).ok_or(Error::EINVAL)?;
    if fd.is_some() && !handle.is_closing() { Ok(fd) } else { Err(Error::EBADF) }
}

/// The descriptor, or -1, of a handle of a type that is or may be a socket.
pub(super) fn socket(handle: Ref<Handle>) -> Option<Descriptor> {
    raw_descriptor(handle).filter(|_| {
        matches!(handle.kind(), HandleType::Tcp | HandleType::NamedPipe | HandleType::Udp)
    })
}

/// Stops a handle and closes its descriptor at once. Its requests are cancelled and `close_cb` runs
/// in the next close phase; only then may its memory be freed. A second call does nothing.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_close(handle: Ref<Handle>, close_cb: CloseCallback) {
    if !handle.is_closing() {
        handle.flags.insert(Flags::CLOSING);
        handle.close_cb.set(close_cb);
        release(handle);
        if !handle.downcast::<FsPoll>().is_some_and(|poll| poll.is_winding_down()) {
            handle.queue_close();
        }
    }
}

/// Whether the handle has been started and not stopped.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_is_active(handle: &Handle) -> c_int {
    handle.is_active().into()
}

/// Whether `uv_close` has been called.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_is_closing(handle: &Handle) -> c_int {
    handle.is_closing().into()
}

/// Makes the handle keep its loop alive while it is active, as a new one does.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_ref(handle: Ref<Handle>) {
    handle.set_referenced(true);
}

/// Lets the loop end even though the handle is active.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_unref(handle: Ref<Handle>) {
    handle.set_referenced(false);
}

/// Whether the handle keeps its loop alive while it is active.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_has_ref(handle: &Handle) -> c_int {
    handle.flags.any(Flags::REFERENCED).into()
}

/// The size of a type of handle; `(size_t) -1` for an unknown one.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_handle_size(r#type: Raw<HandleType>) -> usize {
    r#type.get().and_then(handle_size).unwrap_or(usize::MAX)
}

/// The name of a type of handle, such as "tcp"; NULL for an unknown one.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_handle_type_name(r#type: Raw<HandleType>) -> Option<Text> {
    r#type.get()?.name().map(Text::from)
}

/// The handle's `type`.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_handle_get_type(handle: &Handle) -> Raw<HandleType> {
    handle.r#type
}

/// The handle's `loop`.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_handle_get_loop(handle: &Handle) -> Ref<Loop> {
    handle.r#loop
}

/// The handle's `data`.
///
/// # Safety
/// `handle` is readable, and its `data` has been set.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_handle_get_data(handle: *const Handle) -> *mut c_void {
    // SAFETY: `data` comes first.
    unsafe { handle.cast::<*mut c_void>().read() }
}

/// Sets the handle's `data`, before or after its init call.
///
/// # Safety
/// `handle` is writable.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_handle_set_data(handle: Uninit<Handle>, data: *mut c_void) {
    handle.set_data(data);
}

/// The descriptor of a stream, UDP or poll handle. Gives `UV_EBADF` if it has none or is closing.
///
/// # Safety
/// `handle` is initialised; `fd` is writable and unused, and stays in place until done with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fileno(
    handle: ConstRef<Handle>,
    fd: Option<&mut MaybeUninit<Descriptor>>,
) -> c_int {
    store(fd, || descriptor(handle.0))
}

fn buffer_size(
    handle: Option<Ref<Handle>>,
    option: SocketOption,
    value: Option<&mut c_int>,
) -> c_int {
    attempt(|| {
        let (handle, value) = (required(handle)?, required(value)?);
        let fd = socket(handle).ok_or(Error::ENOTSUP)?;
        if *value == 0 {
            fd.option(option).map(|size| *value = size)
        } else {
            fd.set_option(option, *value)
        }
    })
}

/// Sets the size of a socket's send buffer, or reads it if `*value` is 0.
///
/// # Safety
/// `handle` is initialised; `value` is writable.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_send_buffer_size(
    handle: Option<Ref<Handle>>,
    value: Option<&mut c_int>,
) -> c_int {
    buffer_size(handle, SocketOption::SEND_BUFFER, value)
}

/// Sets the size of a socket's receive buffer, or reads it if `*value` is 0.
///
/// # Safety
/// `handle` is initialised; `value` is writable.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_recv_buffer_size(
    handle: Option<Ref<Handle>>,
    value: Option<&mut c_int>,
) -> c_int {
    buffer_size(handle, SocketOption::RECEIVE_BUFFER, value)
}

/// # Safety
/// `stream` is NULL or open for writing.
unsafe fn print_handles(
    event_loop: Option<Ref<Loop>>,
    stream: *mut FILE,
    is_shown: fn(&Handle) -> bool,
) {
    unsafe extern "C" {
        static stderr: *mut FILE;
    }
    // SAFETY: libc sets it before `main`.
    let stream = NonNull::new(stream).map_or(unsafe { stderr }, NonNull::as_ptr);
    let Some(event_loop) = event_loop.or_else(|| uv_default_loop()) else {
        // SAFETY: the stream is open.
        unsafe { libc::fputs(c"uv_default_loop() failed\n".as_ptr(), stream) };
        return;
    };
    for handle in event_loop.handle_queue.iter().filter(|handle| is_shown(handle)) {
        let mark = |flag, letter| c_int::from(if handle.flags.any(flag) { letter } else { b'-' });
        let (referenced, active) = (mark(Flags::REFERENCED, b'R'), mark(Flags::ACTIVE, b'A'));
        let name = handle.kind().name().unwrap_or(c"<unknown>").as_ptr();
        // SAFETY: the stream is open, and the arguments match the format.
        unsafe {
            libc::fprintf(
                stream,
                c"[%c%c-] %-8s %p\n".as_ptr(),
                referenced,
                active,
                name,
                handle.as_ptr(),
            )
        };
    }
}

/// Prints a line for each handle: whether it is referenced and active, its type and its address.
/// NULL stands for the default loop, and for `stderr`.
///
/// # Safety
/// `loop` is an initialised loop; `stream` is valid for its type and length.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_print_all_handles(r#loop: Option<Ref<Loop>>, stream: *mut FILE) {
    // SAFETY: as the caller says.
    unsafe { print_handles(r#loop, stream, |_| true) }
}

/// As `uv_print_all_handles`, for the active handles only.
///
/// # Safety
/// `loop` is an initialised loop; `stream` is valid for its type and length.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_print_active_handles(
    r#loop: Option<Ref<Loop>>,
    stream: *mut FILE,
) {
    // SAFETY: as the caller says.
    unsafe { print_handles(r#loop, stream, Handle::is_active) }
}
