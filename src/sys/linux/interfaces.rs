//! Network interfaces and their addresses.

use crate::base::{Error, Result};
use crate::sys::retry;
use libc::{sockaddr_in, sockaddr_in6, sockaddr_ll};
use std::ffi::{CStr, c_int};
use std::{iter, mem, ptr};

/// The most bytes in an interface's name, with its NUL.
pub const NAME_SIZE: usize = libc::IF_NAMESIZE;

/// One address of one interface.
pub struct Assignment<'a> {
    /// The interface, or an alias of it such as `eth0:1`.
    pub name: &'a [u8],
    /// Whether it is up and has a carrier.
    pub is_running: bool,
    /// Whether it reaches this machine only.
    pub is_loopback: bool,
    /// The address.
    pub address: Assigned,
}

/// The kinds of address that an interface has.
pub enum Assigned {
    /// IPv4.
    V4 { address: sockaddr_in, netmask: sockaddr_in },
    /// IPv6.
    V6 { address: sockaddr_in6, netmask: sockaddr_in6 },
    /// The start of the link-layer address.
    Hardware([u8; 6]),
}

/// Every address of the machine at one moment.
pub struct Assignments(*mut libc::ifaddrs);

impl Assignments {
    /// Asks the kernel.
    pub fn read() -> Result<Self> {
        let mut list = ptr::null_mut();
        // SAFETY: `list` is writable.
        retry(|| unsafe { libc::getifaddrs(&raw mut list) })?;
        Ok(Self(list))
    }

    /// The addresses, in the kernel's order.
    pub fn iter(&self) -> impl Iterator<Item = Assignment<'_>> + Clone {
        // SAFETY: each link is null or a record, and all live as long as `self`.
        let follow = |link: *mut libc::ifaddrs| unsafe { link.as_ref() };
        iter::successors(follow(self.0), move |record| follow(record.ifa_next))
            // SAFETY: `getifaddrs` made the record.
            .filter_map(|record| unsafe { decode(record) })
    }
}

impl Drop for Assignments {
    fn drop(&mut self) {
        // SAFETY: `getifaddrs` made the list.
        unsafe { libc::freeifaddrs(self.0) }
    }
}

/// # Safety
/// `record` is from `getifaddrs`.
unsafe fn decode(record: &libc::ifaddrs) -> Option<Assignment<'_>> {
    let has = |flags: c_int| record.ifa_flags.cast_signed() & flags == flags;
    let (address, netmask) = (record.ifa_addr, record.ifa_netmask);
    // SAFETY: the name is NUL-terminated, and the address and netmask are null or of the type that
    // the address's family names.
    unsafe {
        let address = match c_int::from(address.as_ref()?.sa_family) {
            libc::AF_INET => Assigned::V4 { address: copy(address), netmask: copy(netmask) },
            libc::AF_INET6 => Assigned::V6 { address: copy(address), netmask: copy(netmask) },
            libc::AF_PACKET => {
                Assigned::Hardware(*copy::<sockaddr_ll>(address).sll_addr.first_chunk()?)
            }
            _ => return None,
        };
        Some(Assignment {
            name: CStr::from_ptr(record.ifa_name).to_bytes(),
            is_running: has(libc::IFF_UP | libc::IFF_RUNNING),
            is_loopback: has(libc::IFF_LOOPBACK),
            address,
        })
    }
}

/// # Safety
/// `T` is a socket address, and `address` is one of those or null, which gives zeros.
unsafe fn copy<T>(address: *const libc::sockaddr) -> T {
    // SAFETY: as the caller says.
    unsafe { if address.is_null() { mem::zeroed() } else { address.cast::<T>().read_unaligned() } }
}

/// The index of an interface; 0 if there is none of that name.
pub fn index_of(name: &CStr) -> u32 {
    // Older C libraries cut a long name down, and may then find another interface.
    if name.count_bytes() >= NAME_SIZE {
        return 0;
    }
    // SAFETY: `name` is NUL-terminated.
    unsafe { libc::if_nametoindex(name.as_ptr()) }
}

/// The name of an interface, read into `room`.
pub fn name_of(index: u32, room: &mut [u8; NAME_SIZE]) -> Result<&CStr> {
    // SAFETY: `room` is as large as the call requires.
    if unsafe { libc::if_indextoname(index, room.as_mut_ptr().cast()) }.is_null() {
        return Err(Error::last());
    }
    CStr::from_bytes_until_nul(room).map_err(|_| Error::ENAMETOOLONG)
}
