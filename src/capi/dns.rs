//! Looking up names and addresses.

use super::convert::{attempt, required};
use super::socket::address;
use crate::base::{Ref, Text, Uninit};
use crate::event_loop::Loop;
use crate::net::dns::{AddressCallback, AddressLookup, NameCallback, NameLookup};
use crate::sys::address::sockaddr;
use crate::sys::lookup::{Hints, addrinfo};
use std::ffi::c_int;

/// Finds the addresses of a host, a service or both, on the pool. A name outside ASCII is converted
/// as IDNA says. With no callback it works at once, and the answer is in the request's `addrinfo`.
///
/// # Safety
/// `loop` is an initialised loop; `req` is writable and unused, and stays in place until done with;
/// `node` and `service` are NUL-terminated; `hints` is valid for its type and length.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_getaddrinfo(
    r#loop: Option<Ref<Loop>>,
    req: Option<Uninit<AddressLookup>>,
    getaddrinfo_cb: AddressCallback,
    node: Option<Text>,
    service: Option<Text>,
    hints: Option<&addrinfo>,
) -> c_int {
    attempt(|| {
        AddressLookup::start(
            required(req)?,
            r#loop,
            [node, service],
            hints.map(Hints::from),
            getaddrinfo_cb,
        )
    })
}

/// Frees the answer of `uv_getaddrinfo`.
///
/// # Safety
/// `ai` is NULL, or such an answer that is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_freeaddrinfo(ai: *mut addrinfo) {
    if !ai.is_null() {
        // SAFETY: as the caller says.
        unsafe { libc::freeaddrinfo(ai) }
    }
}

/// Finds the host and service names of an address, on the pool. With no callback it works at once,
/// and the names are in the request's `host` and `service`.
///
/// # Safety
/// `loop` is an initialised loop; `req` is writable and unused, and stays in place until done with;
/// `addr` is valid for its type and length.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_getnameinfo(
    r#loop: Option<Ref<Loop>>,
    req: Option<Uninit<NameLookup>>,
    getnameinfo_cb: NameCallback,
    addr: *const sockaddr,
    flags: c_int,
) -> c_int {
    attempt(|| {
        // SAFETY: as the caller says.
        NameLookup::start(required(req)?, r#loop, unsafe { address(addr) }?, flags, getnameinfo_cb)
    })
}
