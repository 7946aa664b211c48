//! `uv_pipe_t`, and pairs of descriptors.

use super::convert::{Code, SizedText, attempt, required};
use super::process::StdioFlags;
use crate::base::{Error, Raw, Ref, Result, Text, Uninit};
use crate::event_loop::Loop;
use crate::event_loop::handle::HandleType;
use crate::net::pipe;
use crate::stream::connect::{Connect, ConnectCallback};
use crate::stream::{ipc::Pipe, tty};
use crate::sys::address::Address;
use crate::sys::descriptor::{Descriptor, OwnedDescriptor};
use crate::sys::socket;
use std::ffi::{c_char, c_int, c_uint};
use std::slice;

/// Makes a pipe handle. With `ipc` set, handles can be sent over it.
///
/// # Safety
/// `loop` is an initialised loop; `handle` is writable and unused, and stays in place until done
/// with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_pipe_init(
    r#loop: Ref<Loop>,
    handle: Uninit<Pipe>,
    ipc: c_int,
) -> c_int {
    Pipe::init(handle, r#loop, ipc);
    0
}

/// Gives the handle an existing descriptor, which becomes non-blocking.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_pipe_open(handle: Ref<Pipe>, file: Descriptor) -> c_int {
    handle.open(file).code()
}

/// # Safety
/// `name` is NULL or has `length` bytes, which outlive the result.
unsafe fn bytes<'a>(name: *const c_char, length: usize) -> Result<&'a [u8]> {
    // SAFETY: as the caller says.
    required((!name.is_null()).then(|| unsafe { slice::from_raw_parts(name.cast(), length) }))
}

/// Only a socket that is being bound may have no name, and then the kernel picks one.
fn peer(name: &[u8], flags: c_uint) -> Result<Address> {
    if name.is_empty() { Err(Error::EINVAL) } else { pipe::address(name, flags) }
}

/// Binds the handle to a path, cut to 108 bytes. Closing the handle removes the path.
///
/// # Safety
/// `handle` is initialised; `name` is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_pipe_bind(handle: Ref<Pipe>, name: Option<Text>) -> c_int {
    attempt(|| handle.bind(&pipe::address(required(name)?.to_bytes(), 0)?))
}

/// As `uv_pipe_bind`, with a length, so that the name can be an abstract one that starts with a
/// NUL. With `UV_PIPE_NO_TRUNCATE`, a name that is too long gives `UV_EINVAL`.
///
/// # Safety
/// `handle` is initialised; `name` is valid for its type and length.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_pipe_bind2(
    handle: Ref<Pipe>,
    name: *const c_char,
    namelen: usize,
    flags: c_uint,
) -> c_int {
    // SAFETY: as the caller says.
    attempt(|| handle.bind(&pipe::address(unsafe { bytes(name, namelen) }?, flags)?))
}

/// Starts to connect to a path, cut to 108 bytes. Any error goes to the callback.
///
/// # Safety
/// `req` is writable and unused, and stays in place until done with; `handle` is initialised;
/// `name` is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_pipe_connect(
    req: Uninit<Connect>,
    handle: Ref<Pipe>,
    name: Option<Text>,
    cb: ConnectCallback,
) {
    handle.connect_or_report(req, required(name).and_then(|name| peer(name.to_bytes(), 0)), cb);
}

/// As `uv_pipe_connect`, with a name as for `uv_pipe_bind2`. A name that is not allowed is reported
/// at once.
///
/// # Safety
/// `req` is writable and unused, and stays in place until done with; `handle` is initialised;
/// `name` is valid for its type and length.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_pipe_connect2(
    req: Uninit<Connect>,
    handle: Ref<Pipe>,
    name: *const c_char,
    namelen: usize,
    flags: c_uint,
    cb: ConnectCallback,
) -> c_int {
    // SAFETY: as the caller says.
    attempt(|| handle.connect(req, peer(unsafe { bytes(name, namelen) }?, flags)?, cb))
}

fn store_name(address: Result<Address>, out: Result<SizedText>) -> c_int {
    attempt(|| match address {
        Ok(address) => out?
            .put_with(address.name(), if address.name().starts_with(b"\0") { b"" } else { b"\0" }),
        Err(error) => out?.fail(error),
    })
}

/// The socket's own name. `*size` is the room in `buffer` and becomes the length, or with
/// `UV_ENOBUFS` the room that is needed. An abstract name starts with a NUL, and does not end with
/// one.
///
/// # Safety
/// `handle` is initialised; `buffer` is valid for its type and length; `size` is writable.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_pipe_getsockname(
    handle: &Pipe,
    buffer: *mut c_char,
    size: Option<&mut usize>,
) -> c_int {
    // SAFETY: as the caller says.
    store_name(handle.stream.fd().local_address(), unsafe { SizedText::new(buffer, size) })
}

/// As `uv_pipe_getsockname`, for the peer's name.
///
/// # Safety
/// `handle` is initialised; `buffer` is valid for its type and length; `size` is writable.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_pipe_getpeername(
    handle: &Pipe,
    buffer: *mut c_char,
    size: Option<&mut usize>,
) -> c_int {
    // SAFETY: as the caller says.
    store_name(handle.stream.fd().peer_address(), unsafe { SizedText::new(buffer, size) })
}

/// Does nothing, except on Windows.
///
/// # Safety
/// `_handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_pipe_pending_instances(_handle: Ref<Pipe>, _count: c_int) {}

/// How many handles have come over an IPC pipe and wait for `uv_accept`.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_pipe_pending_count(handle: Ref<Pipe>) -> c_int {
    if handle.ipc.get() == 0 { 0 } else { handle.stream.offer_count() as c_int }
}

/// The type of the next of those handles.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_pipe_pending_type(handle: Ref<Pipe>) -> Raw<HandleType> {
    let next = handle.stream.offered().filter(|_| handle.ipc.get() != 0);
    Raw::new(next.map_or(HandleType::UnknownHandle, tty::guess_type))
}

/// Lets every user read the socket's path, write it or both: `UV_READABLE`, `UV_WRITABLE`.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_pipe_chmod(handle: Option<Ref<Pipe>>, flags: c_int) -> c_int {
    attempt(|| handle.ok_or(Error::EBADF)?.set_access(flags))
}

/// # Safety
/// `out` has room for two descriptors.
unsafe fn store_pair(
    ends: Result<[OwnedDescriptor; 2]>,
    flags: [c_int; 2],
    out: *mut Descriptor,
) -> c_int {
    attempt(|| {
        let ends = ends?;
        let mut nonblocking = ends
            .iter()
            .zip(flags)
            .filter(|(_, flags)| flags & StdioFlags::NONBLOCK_PIPE.bits() != 0);
        nonblocking.try_for_each(|(end, _)| end.set_nonblocking(true))?;
        // SAFETY: as the caller says.
        unsafe { out.cast::<[Descriptor; 2]>().write(ends.map(OwnedDescriptor::release)) };
        Ok(())
    })
}

/// Makes a close-on-exec pipe: `fds[0]` to read and `fds[1]` to write. Either set of flags may be
/// `UV_NONBLOCK_PIPE`.
///
/// # Safety
/// `fds` is valid for its type and length.
///
/// cbindgen:ptrs-as-arrays=[[fds; 2]]
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_pipe(
    fds: *mut Descriptor,
    read_flags: c_int,
    write_flags: c_int,
) -> c_int {
    // SAFETY: as the caller says.
    unsafe { store_pair(OwnedDescriptor::pipe(), [read_flags, write_flags], fds) }
}

/// Makes two connected local sockets, close-on-exec. Either set of flags may be `UV_NONBLOCK_PIPE`.
///
/// # Safety
/// `socket_vector` is valid for its type and length.
///
/// cbindgen:ptrs-as-arrays=[[socket_vector; 2]]
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_socketpair(
    r#type: c_int,
    protocol: c_int,
    socket_vector: *mut Descriptor,
    flags0: c_int,
    flags1: c_int,
) -> c_int {
    // SAFETY: as the caller says.
    unsafe { store_pair(socket::pair(r#type, protocol), [flags0, flags1], socket_vector) }
}
