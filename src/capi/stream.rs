//! `uv_stream_t`.

use super::convert::{self, Code, attempt, required};
use super::handle;
use crate::base::buffer::Buffer;
use crate::base::{Error, Ref, Result, Uninit};
use crate::event_loop::handle::{Flags, Handle, HandleType};
use crate::net::tcp::Tcp;
use crate::net::udp::{Udp, UdpFlags};
use crate::stream::connect::{Shutdown, ShutdownCallback};
use crate::stream::ipc::Pipe;
use crate::stream::listen::ConnectionCallback;
use crate::stream::write::{Passing, Write, WriteCallback};
use crate::stream::{AllocCallback, ReadCallback, Stream};
use crate::sys::descriptor::{Access, Descriptor};
use std::ffi::{c_char, c_int, c_uint};

/// A buffer for these bytes.
///
/// # Safety
/// The bytes stay valid for whatever the buffer is passed to.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_buf_init(base: *mut c_char, len: c_uint) -> Buffer {
    // SAFETY: as the caller says.
    unsafe { Buffer::new(base, len as usize) }
}

/// Starts to listen. `cb` runs for each connection, and the next waits until `uv_accept` is called.
///
/// # Safety
/// `stream` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_listen(
    stream: Ref<Stream>,
    backlog: c_int,
    cb: ConnectionCallback,
) -> c_int {
    let handle = stream.part::<Handle>();
    match (handle.downcast::<Tcp>(), handle.downcast::<Pipe>()) {
        _ if handle.is_closing() => Err(Error::EINVAL),
        (Some(tcp), _) => tcp.listen(backlog, cb),
        (_, Some(pipe)) => pipe.listen(backlog, cb),
        _ => Err(Error::EINVAL),
    }
    .code()
}

/// Gives `client` the connection that waits, or the next handle that came over an IPC pipe. Gives
/// `UV_EAGAIN` if there is none.
///
/// # Safety
/// `server` and `client` are initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_accept(server: Ref<Stream>, client: Ref<Stream>) -> c_int {
    // A UDP handle is passed as a stream too, so only its start may be read as one.
    let handle = client.part::<Handle>();
    attempt(|| {
        server.offered().ok_or(Error::EAGAIN)?;
        match (handle.kind(), handle.downcast::<Udp>()) {
            (HandleType::Tcp | HandleType::NamedPipe, _) => {
                server.accept(|fd| client.open(fd, Access::BOTH))
            }
            (_, Some(udp)) => server.accept(|fd| udp.open(fd, UdpFlags::REUSEADDR.bits())),
            _ => Err(Error::EINVAL),
        }
        .map(|()| handle.flags.insert(Flags::BOUND))
    })
}

/// Starts reading. Each call of `alloc_cb` is followed by one of `read_cb` with that buffer.
///
/// # Safety
/// `stream` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_read_start(
    stream: Option<Ref<Stream>>,
    alloc_cb: AllocCallback,
    read_cb: ReadCallback,
) -> c_int {
    attempt(|| required(stream)?.start_reading(alloc_cb, read_cb))
}

/// Stops reading. What has not been delivered stays with the kernel.
///
/// # Safety
/// `stream` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_read_stop(stream: Ref<Stream>) -> c_int {
    stream.stop_reading();
    0
}

fn passing(handle: Option<Ref<Stream>>) -> Passing {
    fn passenger(handle: Ref<Handle>) -> Result<Descriptor> {
        handle::socket(handle).filter(|fd| fd.is_some()).ok_or(Error::EBADF)
    }
    Passing { handle, passenger }
}

/// Writes all of `bufs`, after every earlier write. The list is copied; the bytes must stay until
/// `cb` runs, which is never from this call.
///
/// # Safety
/// `req` is writable and unused, and stays in place until done with; `handle` is initialised;
/// `bufs` is valid for its type and length.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_write(
    req: Uninit<Write>,
    handle: Ref<Stream>,
    bufs: *const Buffer,
    nbufs: c_uint,
    cb: WriteCallback,
) -> c_int {
    // SAFETY: as the caller says.
    unsafe { uv_write2(req, handle, bufs, nbufs, None, cb) }
}

/// As `uv_write`, and sends a TCP, pipe or UDP handle along over an IPC pipe.
///
/// # Safety
/// `req` is writable and unused, and stays in place until done with; `handle` and `send_handle` are
/// initialised; `bufs` is valid for its type and length.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_write2(
    req: Uninit<Write>,
    handle: Ref<Stream>,
    bufs: *const Buffer,
    nbufs: c_uint,
    send_handle: Option<Ref<Stream>>,
    cb: WriteCallback,
) -> c_int {
    // SAFETY: as the caller says.
    handle.write(req, unsafe { convert::buffers(bufs, nbufs) }, passing(send_handle), cb).code()
}

/// Writes what the kernel takes now, and returns the number of bytes. Gives `UV_EAGAIN` if that is
/// none, or a write is queued.
///
/// # Safety
/// `handle` is initialised; `bufs` is valid for its type and length.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_try_write(
    handle: Ref<Stream>,
    bufs: *const Buffer,
    nbufs: c_uint,
) -> c_int {
    // SAFETY: as the caller says.
    unsafe { uv_try_write2(handle, bufs, nbufs, None) }
}

/// As `uv_try_write`, and sends a handle along as `uv_write2` does.
///
/// # Safety
/// `handle` and `send_handle` are initialised; `bufs` is valid for its type and length.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_try_write2(
    handle: Ref<Stream>,
    bufs: *const Buffer,
    nbufs: c_uint,
    send_handle: Option<Ref<Stream>>,
) -> c_int {
    // SAFETY: as the caller says.
    handle.try_write(unsafe { convert::buffers(bufs, nbufs) }, passing(send_handle)).code()
}

/// In a write's callback, the number of its bytes that were written, even if it then failed or was
/// cancelled.
///
/// # Safety
/// `req` is an initialised request.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_write_nwritten(req: &Write) -> usize {
    req.written()
}

/// Tells the peer that nothing more will come, once the queued writes have gone.
///
/// # Safety
/// `req` is writable and unused, and stays in place until done with; `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_shutdown(
    req: Uninit<Shutdown>,
    handle: Ref<Stream>,
    cb: ShutdownCallback,
) -> c_int {
    handle.shut_down(req, cb).code()
}

/// Whether the stream can be read.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_is_readable(handle: &Stream) -> c_int {
    handle.handle.flags.any(Flags::READABLE).into()
}

/// Whether the stream can be written.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_is_writable(handle: &Stream) -> c_int {
    handle.handle.flags.any(Flags::WRITABLE).into()
}

/// Makes the descriptor blocking, so that each write is done when its call returns, or not.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_stream_set_blocking(
    handle: Ref<Stream>,
    blocking: c_int,
) -> c_int {
    handle.fd().set_nonblocking(blocking == 0).code()
}

/// The stream's `write_queue_size`.
///
/// # Safety
/// `stream` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_stream_get_write_queue_size(stream: &Stream) -> usize {
    stream.write_queue_size.get()
}
