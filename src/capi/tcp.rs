//! `uv_tcp_t`.

use super::convert::{Code, attempt};
use super::handle::uv_close;
use super::socket::{address, family, store_address};
use crate::base::{Ref, Uninit};
use crate::event_loop::Loop;
use crate::event_loop::handle::CloseCallback;
use crate::net::tcp::{Tcp, TcpFlags};
use crate::stream::DEFAULT_KEEP_ALIVE;
use crate::stream::connect::{Connect, ConnectCallback};
use crate::sys::address::sockaddr;
use crate::sys::descriptor::Descriptor;
use std::ffi::{c_int, c_uint};

/// Makes a TCP handle. Its socket is made when it is first needed.
///
/// # Safety
/// `loop` is an initialised loop; `handle` is writable and unused, and stays in place until done
/// with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_tcp_init(r#loop: Ref<Loop>, handle: Uninit<Tcp>) -> c_int {
    Tcp::init(handle, r#loop, None).code()
}

/// As `uv_tcp_init`, with a socket made now if `flags` is `AF_INET` or `AF_INET6`.
///
/// # Safety
/// `loop` is an initialised loop; `handle` is writable and unused, and stays in place until done
/// with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_tcp_init_ex(
    r#loop: Ref<Loop>,
    handle: Uninit<Tcp>,
    flags: c_uint,
) -> c_int {
    attempt(|| Tcp::init(handle, r#loop, family(flags, 0)?))
}

/// Gives the handle an existing socket, which becomes non-blocking.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_tcp_open(handle: Ref<Tcp>, sock: Descriptor) -> c_int {
    handle.open(sock).code()
}

/// Turns Nagle's algorithm off, or on again.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_tcp_nodelay(handle: Ref<Tcp>, enable: c_int) -> c_int {
    handle.set_no_delay(enable != 0).code()
}

/// Turns keep-alive on, with the first probe after `delay` seconds and ten more a second apart, or
/// off.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_tcp_keepalive(
    handle: Ref<Tcp>,
    enable: c_int,
    delay: c_uint,
) -> c_int {
    let [_, interval, count] = DEFAULT_KEEP_ALIVE;
    handle.set_keep_alive((enable != 0).then_some([delay, interval, count])).code()
}

/// Turns keep-alive on, with `cnt` probes `intvl` seconds apart after `idle` seconds, or off.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_tcp_keepalive_ex(
    handle: Ref<Tcp>,
    on: c_int,
    idle: c_uint,
    intvl: c_uint,
    cnt: c_uint,
) -> c_int {
    handle.set_keep_alive((on != 0).then_some([idle, intvl, cnt])).code()
}

/// Does nothing, except on Windows.
///
/// # Safety
/// `_handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_tcp_simultaneous_accepts(
    _handle: Ref<Tcp>,
    _enable: c_int,
) -> c_int {
    0
}

/// Binds the handle, with any `uv_tcp_flags`. `UV_EADDRINUSE` is reported only by the next
/// `uv_listen`, `uv_tcp_connect` or `uv_tcp_getsockname`.
///
/// # Safety
/// `handle` is initialised; `addr` is valid for its type and length.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_tcp_bind(
    handle: Ref<Tcp>,
    addr: *const sockaddr,
    flags: c_uint,
) -> c_int {
    // SAFETY: as the caller says.
    attempt(|| handle.bind(&unsafe { address(addr) }?, TcpFlags::from_bits_retain(flags)))
}

/// Starts to connect. Writes may be queued meanwhile.
///
/// # Safety
/// `req` is writable and unused, and stays in place until done with; `handle` is initialised;
/// `addr` is valid for its type and length.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_tcp_connect(
    req: Uninit<Connect>,
    handle: Ref<Tcp>,
    addr: *const sockaddr,
    cb: ConnectCallback,
) -> c_int {
    // SAFETY: as the caller says.
    attempt(|| handle.connect(req, unsafe { address(addr) }?, cb))
}

/// The socket's own address. `*namelen` is the room in `name`, and becomes the length.
///
/// # Safety
/// `handle` is initialised; `name` is valid for its type and length; `namelen` is writable.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_tcp_getsockname(
    handle: &Tcp,
    name: *mut sockaddr,
    namelen: Option<&mut c_int>,
) -> c_int {
    // SAFETY: as the caller says.
    unsafe {
        store_address(
            handle.check_bound().and_then(|()| handle.stream.fd().local_address()),
            name,
            namelen,
        )
    }
}

/// As `uv_tcp_getsockname`, for the peer's address.
///
/// # Safety
/// `handle` is initialised; `name` is valid for its type and length; `namelen` is writable.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_tcp_getpeername(
    handle: &Tcp,
    name: *mut sockaddr,
    namelen: Option<&mut c_int>,
) -> c_int {
    // SAFETY: as the caller says.
    unsafe {
        store_address(
            handle.check_bound().and_then(|()| handle.stream.fd().peer_address()),
            name,
            namelen,
        )
    }
}

/// As `uv_close`, but resets the connection. Gives `UV_EINVAL` while a shutdown is under way.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_tcp_close_reset(
    handle: Ref<Tcp>,
    close_cb: CloseCallback,
) -> c_int {
    // SAFETY: as the caller says.
    handle.prepare_reset().map(|()| unsafe { uv_close(handle.part(), close_cb) }).code()
}
