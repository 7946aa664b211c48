//! IP addresses to and from text.

use super::convert::{attempt, put_cut, required};
use crate::base::{Error, Text};
use crate::net::address;
use libc::{in_addr, in6_addr, sockaddr, sockaddr_in, sockaddr_in6};
use std::ffi::{c_char, c_int, c_void};
use std::net::IpAddr;
use std::{mem::MaybeUninit, ptr::NonNull};

/// Makes a socket address from a port and an IPv4 address such as "127.0.0.1".
///
/// # Safety
/// `ip` is NUL-terminated; `addr` is writable and unused, and stays in place until done with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_ip4_addr(
    ip: Option<Text>,
    port: c_int,
    addr: &mut MaybeUninit<sockaddr_in>,
) -> c_int {
    let out = addr.write(sockaddr_in {
        sin_family: libc::AF_INET as libc::sa_family_t,
        sin_port: (port as u16).to_be(),
        sin_addr: in_addr { s_addr: 0 },
        sin_zero: [0; 8],
    });
    attempt(|| {
        out.sin_addr.s_addr = address::parse_v4(&required(ip)?)?.to_bits().to_be();
        Ok(())
    })
}

/// Makes a socket address from a port and an IPv6 address such as "fe80::1%eth0". A zone that names
/// no interface is ignored.
///
/// # Safety
/// `ip` is NUL-terminated; `addr` is writable and unused, and stays in place until done with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_ip6_addr(
    ip: Option<Text>,
    port: c_int,
    addr: &mut MaybeUninit<sockaddr_in6>,
) -> c_int {
    let out = addr.write(sockaddr_in6 {
        sin6_family: libc::AF_INET6 as libc::sa_family_t,
        sin6_port: (port as u16).to_be(),
        sin6_flowinfo: 0,
        sin6_addr: in6_addr { s6_addr: [0; 16] },
        sin6_scope_id: 0,
    });
    attempt(|| {
        let (address, scope) = address::parse_v6(&required(ip)?)?;
        (out.sin6_addr.s6_addr, out.sin6_scope_id) = (address.octets(), scope);
        Ok(())
    })
}

/// Stores the text of an IPv4 socket address, without its port. Returns `UV_ENOSPC` if that and a
/// NUL do not fit.
///
/// # Safety
/// `src` is readable, and `dst` has `size` writable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_ip4_name(
    src: *const sockaddr_in,
    dst: *mut c_char,
    size: usize,
) -> c_int {
    // SAFETY: as the caller says.
    unsafe { uv_inet_ntop(libc::AF_INET, (&raw const (*src).sin_addr).cast(), dst, size) }
}

/// Stores the text of an IPv6 socket address, without its port or zone. Returns `UV_ENOSPC` if that
/// and a NUL do not fit.
///
/// # Safety
/// `src` is readable, and `dst` has `size` writable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_ip6_name(
    src: *const sockaddr_in6,
    dst: *mut c_char,
    size: usize,
) -> c_int {
    // SAFETY: as the caller says.
    unsafe { uv_inet_ntop(libc::AF_INET6, (&raw const (*src).sin6_addr).cast(), dst, size) }
}

/// As `uv_ip4_name` or `uv_ip6_name`, by the family of `src`. Any other gives `UV_EAFNOSUPPORT`.
///
/// # Safety
/// `src` is a socket address of its family, and `dst` has `size` writable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_ip_name(
    src: *const sockaddr,
    dst: *mut c_char,
    size: usize,
) -> c_int {
    // SAFETY: as the caller says.
    unsafe {
        match (&raw const (*src).sa_family).read_unaligned().into() {
            libc::AF_INET => uv_ip4_name(src.cast(), dst, size),
            libc::AF_INET6 => uv_ip6_name(src.cast(), dst, size),
            _ => Error::EAFNOSUPPORT.code(),
        }
    }
}

/// Stores the text of the 4 bytes of an `AF_INET` address, or the 16 of an `AF_INET6` one. Returns
/// `UV_ENOSPC` if that and a NUL do not fit.
///
/// # Safety
/// `src` has that many bytes, and `dst` has `size` writable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_inet_ntop(
    af: c_int,
    src: *const c_void,
    dst: *mut c_char,
    size: usize,
) -> c_int {
    attempt(|| {
        let address = match af {
            // SAFETY: as the caller says.
            libc::AF_INET => IpAddr::from(unsafe { src.cast::<[u8; 4]>().read() }),
            // SAFETY: as the caller says.
            libc::AF_INET6 => IpAddr::from(unsafe { src.cast::<[u8; 16]>().read() }),
            _ => return Err(Error::EAFNOSUPPORT),
        };
        let mut room = [0; _];
        let text = address::format(address, &mut room);
        if text.count_bytes() >= size {
            return Err(Error::ENOSPC);
        }
        // SAFETY: as the caller says.
        unsafe { put_cut(text, dst, size) };
        Ok(())
    })
}

/// Stores the 4 bytes of an `AF_INET` address, or the 16 of an `AF_INET6` one, given as text. The
/// zone of an IPv6 address is ignored.
///
/// # Safety
/// `src` is NUL-terminated, and `dst` has that many writable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_inet_pton(
    af: c_int,
    src: Option<Text>,
    dst: *mut c_void,
) -> c_int {
    attempt(|| {
        let (text, out) = (required(src)?, required(NonNull::new(dst))?);
        // SAFETY: as the caller says.
        unsafe {
            match af {
                libc::AF_INET => out.cast().write(address::parse_v4(&text)?.octets()),
                libc::AF_INET6 => out.cast().write(address::parse_v6_and_zone(&text)?.0.octets()),
                _ => return Err(Error::EAFNOSUPPORT),
            }
        }
        Ok(())
    })
}
