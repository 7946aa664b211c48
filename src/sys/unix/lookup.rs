//! The system's resolver.

use super::address::Address;
use crate::base::{Error, Result};
use std::ffi::{CStr, c_char, c_int};
use std::mem::{self, MaybeUninit};
use std::{cell::Cell, ptr};

/// One answer of a lookup, and a link to the next.
pub use libc::addrinfo;

/// Room for any host's name.
pub const HOST_SIZE: usize = libc::NI_MAXHOST as usize;
/// Room for any service's name.
pub const SERVICE_SIZE: usize = 32;

/// What kind of answers are wanted.
#[derive(Clone, Copy)]
pub struct Hints {
    flags: c_int,
    family: c_int,
    socket_type: c_int,
    protocol: c_int,
}

impl From<&addrinfo> for Hints {
    fn from(hints: &addrinfo) -> Self {
        Self {
            flags: hints.ai_flags,
            family: hints.ai_family,
            socket_type: hints.ai_socktype,
            protocol: hints.ai_protocol,
        }
    }
}

fn check_lookup(code: c_int) -> Result {
    // glibc's own codes, which the libc crate does not have.
    const ADDRESS_FAMILY: c_int = -9;
    const CANCELLED: c_int = -101;
    Err(match code {
        0 => return Ok(()),
        ADDRESS_FAMILY => Error::EAI_ADDRFAMILY,
        CANCELLED => Error::EAI_CANCELED,
        libc::EAI_AGAIN => Error::EAI_AGAIN,
        libc::EAI_BADFLAGS => Error::EAI_BADFLAGS,
        libc::EAI_FAMILY => Error::EAI_FAMILY,
        libc::EAI_MEMORY => Error::EAI_MEMORY,
        libc::EAI_NODATA => Error::EAI_NODATA,
        libc::EAI_NONAME => Error::EAI_NONAME,
        libc::EAI_OVERFLOW => Error::EAI_OVERFLOW,
        libc::EAI_SERVICE => Error::EAI_SERVICE,
        libc::EAI_SOCKTYPE => Error::EAI_SOCKTYPE,
        libc::EAI_SYSTEM => Error::last(),
        _ => Error::EAI_FAIL,
    })
}

/// Finds addresses. The answer is the caller's, to pass to `freeaddrinfo`.
pub fn addresses(
    host: Option<&CStr>,
    service: Option<&CStr>,
    hints: Option<Hints>,
) -> Result<*mut addrinfo> {
    let raw = |text: Option<&CStr>| text.map_or(ptr::null(), CStr::as_ptr);
    let hints = hints.map(|hints| addrinfo {
        ai_flags: hints.flags,
        ai_family: hints.family,
        ai_socktype: hints.socket_type,
        ai_protocol: hints.protocol,
        // SAFETY: the other fields are to be zero.
        ..unsafe { mem::zeroed() }
    });
    let (hints, mut answer) = (hints.as_ref().map_or(ptr::null(), ptr::from_ref), ptr::null_mut());
    // SAFETY: each pointer is null or valid.
    check_lookup(unsafe { libc::getaddrinfo(raw(host), raw(service), hints, &raw mut answer) })?;
    Ok(answer)
}

/// Finds the names of an address.
pub fn names(
    address: &Address,
    flags: c_int,
    host: &Cell<MaybeUninit<[c_char; HOST_SIZE]>>,
    service: &Cell<MaybeUninit<[c_char; SERVICE_SIZE]>>,
) -> Result {
    let (host, service) = (host.as_ptr().cast(), service.as_ptr().cast());
    // SAFETY: each pointer comes with its true size.
    check_lookup(unsafe {
        libc::getnameinfo(
            address.as_ptr(),
            address.length(),
            host,
            HOST_SIZE as u32,
            service,
            SERVICE_SIZE as u32,
            flags,
        )
    })
}
