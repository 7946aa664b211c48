//! `uv_udp_t`.

use super::convert::{self, Code, attempt, required};
use super::socket::{address, family, optional_address, store_address};
use crate::base::buffer::Buffer;
use crate::base::{Error, Raw, Ref, Text, Uninit};
use crate::event_loop::Loop;
use crate::event_loop::handle::{Flags, HandleType};
use crate::net::udp::receive::UdpReceiveCallback;
use crate::net::udp::send::{UdpSend, UdpSendCallback};
use crate::net::udp::{Membership, Udp, UdpFlags};
use crate::stream::AllocCallback;
use crate::sys::address::sockaddr;
use crate::sys::descriptor::Descriptor;
use crate::sys::socket::SocketOption;
use std::ffi::{c_int, c_uint};

/// Makes a UDP handle. Its socket is made when it is first needed.
///
/// # Safety
/// `loop` is an initialised loop; `handle` is writable and unused, and stays in place until done
/// with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_udp_init(r#loop: Ref<Loop>, handle: Uninit<Udp>) -> c_int {
    Udp::init(handle, r#loop, None, false).code()
}

/// As `uv_udp_init`, with a socket made now if `flags` has `AF_INET` or `AF_INET6`. It may also
/// have `UV_UDP_RECVMMSG`.
///
/// # Safety
/// `loop` is an initialised loop; `handle` is writable and unused, and stays in place until done
/// with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_udp_init_ex(
    r#loop: Ref<Loop>,
    handle: Uninit<Udp>,
    flags: c_uint,
) -> c_int {
    let batched = UdpFlags::RECVMMSG.bits();
    attempt(|| Udp::init(handle, r#loop, family(flags, batched)?, flags & batched != 0))
}

/// Gives the handle an existing datagram socket, which becomes non-blocking and gets
/// `SO_REUSEADDR`.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_udp_open(handle: Ref<Udp>, sock: Descriptor) -> c_int {
    handle.open(sock, UdpFlags::REUSEADDR.bits()).code()
}

/// As `uv_udp_open`, with any of `UV_UDP_REUSEADDR` and `UV_UDP_REUSEPORT`, or neither.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_udp_open_ex(
    handle: Ref<Udp>,
    sock: Descriptor,
    flags: c_uint,
) -> c_int {
    handle.open(sock, flags).code()
}

/// Binds the handle, with any of the `uv_udp_flags` that are for binding.
///
/// # Safety
/// `handle` is initialised; `addr` is valid for its type and length.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_udp_bind(
    handle: Ref<Udp>,
    addr: *const sockaddr,
    flags: c_uint,
) -> c_int {
    // SAFETY: as the caller says.
    attempt(|| handle.bind(&unsafe { address(addr) }?, flags))
}

/// Gives the socket one peer, or with NULL takes it away.
///
/// # Safety
/// `handle` is initialised; `addr` is valid for its type and length.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_udp_connect(handle: Ref<Udp>, addr: *const sockaddr) -> c_int {
    attempt(|| {
        // SAFETY: as the caller says.
        unsafe { optional_address(addr) }?
            .map_or_else(|| handle.disconnect(), |peer| handle.connect(&peer))
    })
}

/// The socket's own address. `*namelen` is the room in `name`, and becomes the length.
///
/// # Safety
/// `handle` is initialised; `name` is valid for its type and length; `namelen` is writable.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_udp_getsockname(
    handle: &Udp,
    name: *mut sockaddr,
    namelen: Option<&mut c_int>,
) -> c_int {
    // SAFETY: as the caller says.
    unsafe { store_address(handle.fd().local_address(), name, namelen) }
}

/// As `uv_udp_getsockname`, for the peer's address.
///
/// # Safety
/// `handle` is initialised; `name` is valid for its type and length; `namelen` is writable.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_udp_getpeername(
    handle: &Udp,
    name: *mut sockaddr,
    namelen: Option<&mut c_int>,
) -> c_int {
    // SAFETY: as the caller says.
    unsafe { store_address(handle.fd().peer_address(), name, namelen) }
}

/// Joins or leaves a multicast group, on the interface with that address or, for NULL, the default.
///
/// # Safety
/// `handle` is initialised; `multicast_addr` and `interface_addr` are NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_udp_set_membership(
    handle: Ref<Udp>,
    multicast_addr: Option<Text>,
    interface_addr: Option<Text>,
    membership: Raw<Membership>,
) -> c_int {
    attempt(|| {
        handle.set_membership(
            &required(multicast_addr)?,
            interface_addr.as_deref(),
            None,
            required(membership.get())?,
        )
    })
}

/// As `uv_udp_set_membership`, for what one source sends to the group.
///
/// # Safety
/// `handle` is initialised; `multicast_addr`, `interface_addr` and `source_addr` are NUL-
/// terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_udp_set_source_membership(
    handle: Ref<Udp>,
    multicast_addr: Option<Text>,
    interface_addr: Option<Text>,
    source_addr: Option<Text>,
    membership: Raw<Membership>,
) -> c_int {
    attempt(|| {
        let (group, source) = (required(multicast_addr)?, required(source_addr)?);
        handle.set_membership(
            &group,
            interface_addr.as_deref(),
            Some(&source),
            required(membership.get())?,
        )
    })
}

/// Sets whether this machine hears the socket's multicast datagrams.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_udp_set_multicast_loop(handle: Ref<Udp>, on: c_int) -> c_int {
    handle.set_multicast_loop(on).code()
}

/// Sets how many routers a multicast datagram may pass, up to 255.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_udp_set_multicast_ttl(handle: Ref<Udp>, ttl: c_int) -> c_int {
    handle.set_multicast_hops(ttl).code()
}

/// Picks the interface that multicast datagrams leave by; with NULL, the system does.
///
/// # Safety
/// `handle` is initialised; `interface_addr` is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_udp_set_multicast_interface(
    handle: Ref<Udp>,
    interface_addr: Option<Text>,
) -> c_int {
    handle.set_multicast_interface(interface_addr.as_deref()).code()
}

/// Sets whether the socket may send to a broadcast address.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_udp_set_broadcast(handle: Ref<Udp>, on: c_int) -> c_int {
    handle.fd().set_option(SocketOption::BROADCAST, on).code()
}

/// Sets how many routers a datagram may pass, from 1 to 255.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_udp_set_ttl(handle: Ref<Udp>, ttl: c_int) -> c_int {
    handle.set_hops(ttl).code()
}

/// Sends `bufs` as one datagram, after every earlier one. `addr` is NULL if, and only if, the
/// socket is connected. The bytes must stay until the callback runs, which is never from this call.
///
/// # Safety
/// `req` is writable and unused, and stays in place until done with; `handle` is initialised;
/// `bufs` and `addr` are valid for its type and length.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_udp_send(
    req: Uninit<UdpSend>,
    handle: Ref<Udp>,
    bufs: *const Buffer,
    nbufs: c_uint,
    addr: *const sockaddr,
    send_cb: UdpSendCallback,
) -> c_int {
    // SAFETY: as the caller says.
    let (buffers, target) = unsafe { (convert::buffers(bufs, nbufs), optional_address(addr)) };
    attempt(|| handle.send(req, buffers, target?.as_ref(), send_cb))
}

/// Sends one datagram now, and returns its size. Gives `UV_EAGAIN` if it cannot go, or a send is
/// queued.
///
/// # Safety
/// `handle` is initialised; `bufs` and `addr` are valid for its type and length.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_udp_try_send(
    handle: Ref<Udp>,
    bufs: *const Buffer,
    nbufs: c_uint,
    addr: *const sockaddr,
) -> c_int {
    // SAFETY: as the caller says.
    let (buffers, target) = unsafe { (convert::buffers(bufs, nbufs), optional_address(addr)) };
    attempt(|| handle.try_send(buffers, target?.as_ref()))
}

/// Sends up to `count` datagrams now, in order, and returns how many went. Gives an error only if
/// one is not allowed or the first did not go. `flags` must be 0.
///
/// # Safety
/// `handle` is initialised; `bufs`, `nbufs` and `addrs` are valid for its type and length.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_udp_try_send2(
    handle: Ref<Udp>,
    count: c_uint,
    bufs: *mut *mut Buffer,
    nbufs: *mut c_uint,
    addrs: *mut *mut sockaddr,
    flags: c_uint,
) -> c_int {
    if count == 0 || flags != 0 {
        return Error::EINVAL.code();
    }
    let datagram = |index| {
        // SAFETY: each array has `count` entries, as the caller says.
        let (buffers, target) = unsafe {
            (
                convert::buffers(*bufs.add(index), *nbufs.add(index)),
                optional_address(*addrs.add(index))?,
            )
        };
        Ok((buffers, target))
    };
    handle.try_send_many(count as usize, datagram).code()
}

/// Starts to receive. An unbound handle is bound to any IPv4 address and port.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_udp_recv_start(
    handle: Ref<Udp>,
    alloc_cb: AllocCallback,
    recv_cb: UdpReceiveCallback,
) -> c_int {
    handle.start_receiving(alloc_cb, recv_cb).code()
}

/// Stops receiving. In the middle of a batch, its buffer is still handed back, and the rest of its
/// datagrams are kept for the next start.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_udp_recv_stop(handle: Ref<Udp>) -> c_int {
    handle.handle.check_type(HandleType::Udp).map(|()| handle.stop_receiving()).code()
}

/// Whether the handle was made with `UV_UDP_RECVMMSG`.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_udp_using_recvmmsg(handle: &Udp) -> c_int {
    handle.handle.flags.any(Flags::BATCHED).into()
}

/// The handle's `send_queue_size`.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_udp_get_send_queue_size(handle: &Udp) -> usize {
    handle.send_queue_size.get()
}

/// The handle's `send_queue_count`.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_udp_get_send_queue_count(handle: &Udp) -> usize {
    handle.send_queue_count.get()
}
