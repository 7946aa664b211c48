//! Socket addresses in the kernel's form.

use crate::base::{Error, Result};
use num_enum::TryFromPrimitive;
use std::mem::{self, offset_of};
use std::net::Ipv6Addr;
use std::{ffi::c_int, ptr, slice};

/// What C calls a socket address of any family.
pub use libc::sockaddr;

/// The families that handles use.
#[derive(Clone, Copy, PartialEq, TryFromPrimitive)]
#[repr(i32)]
pub enum Family {
    /// None yet.
    Unspecified = libc::AF_UNSPEC,
    /// Local sockets.
    Local = libc::AF_UNIX,
    /// IPv4.
    V4 = libc::AF_INET,
    /// IPv6.
    V6 = libc::AF_INET6,
}

impl Family {
    fn length(self) -> usize {
        match self {
            Self::Unspecified => size_of::<sockaddr>(),
            Self::Local => size_of::<libc::sockaddr_un>(),
            Self::V4 => size_of::<libc::sockaddr_in>(),
            Self::V6 => size_of::<libc::sockaddr_in6>(),
        }
    }
}

const NAME: usize = offset_of!(libc::sockaddr_un, sun_path);
const V6_HOST: usize = offset_of!(libc::sockaddr_in6, sin6_addr);
const V6_SCOPE: usize = offset_of!(libc::sockaddr_in6, sin6_scope_id);
/// The most bytes in the name of a local socket.
pub const MAX_NAME: usize = size_of::<libc::sockaddr_un>() - NAME;

/// An address of any family.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub struct Address {
    storage: [u8; size_of::<libc::sockaddr_storage>()],
    length: libc::socklen_t,
}

impl PartialEq for Address {
    fn eq(&self, other: &Self) -> bool {
        self.bytes() == other.bytes()
    }
}

impl Address {
    /// The address of all zeroes: for IP, any host and any port.
    pub fn any(family: Family) -> Self {
        let mut storage = [0; _];
        storage[..size_of::<libc::sa_family_t>()]
            .copy_from_slice(&(family as libc::sa_family_t).to_ne_bytes());
        Self { storage, length: family.length() as libc::socklen_t }
    }

    /// Copies an address from C. An unknown family is `EINVAL`.
    ///
    /// # Safety
    /// `address` is as long as its family's addresses are.
    pub unsafe fn read(address: *const sockaddr) -> Result<Self> {
        // SAFETY: every address starts with its family.
        let family = unsafe { address.cast::<libc::sa_family_t>().read_unaligned() };
        let family = Family::try_from(c_int::from(family)).map_err(|_| Error::EINVAL)?;
        let mut copy = Self::any(family);
        if family != Family::Unspecified {
            // SAFETY: as the caller says.
            copy.storage[..family.length()]
                .copy_from_slice(unsafe { slice::from_raw_parts(address.cast(), family.length()) });
        }
        Ok(copy)
    }

    /// An address that the kernel has written to `bytes`.
    pub(in crate::sys) fn from_bytes(bytes: &[u8]) -> Self {
        let mut address = Self::any(Family::Unspecified);
        let length = bytes.len().min(address.storage.len());
        address.storage[..length].copy_from_slice(&bytes[..length]);
        Self { length: length as libc::socklen_t, ..address }
    }

    /// Lets `fill` write an address, given room and its size.
    pub(in crate::sys) fn filled_by<T>(
        fill: impl FnOnce(*mut sockaddr, *mut libc::socklen_t) -> Result<T>,
    ) -> Result<(Self, T)> {
        let mut address = Self::any(Family::Unspecified);
        address.length = address.storage.len() as libc::socklen_t;
        let result = fill(address.storage.as_mut_ptr().cast(), &raw mut address.length)?;
        Ok((address, result))
    }

    /// A local socket's address, cut to [`MAX_NAME`]. One that is empty or starts with a NUL is
    /// abstract.
    pub fn local(name: &[u8]) -> Self {
        let mut address = Self::any(Family::Local);
        let name = &name[..name.len().min(MAX_NAME)];
        address.storage[NAME..][..name.len()].copy_from_slice(name);
        if address.storage[NAME] == 0 {
            address.length = (NAME + name.len()) as libc::socklen_t;
        }
        address
    }

    /// An IPv6 host, with no port.
    pub(in crate::sys) fn v6(host: Ipv6Addr) -> Self {
        let mut address = Self::any(Family::V6);
        address.storage[V6_HOST..V6_SCOPE].copy_from_slice(&host.octets());
        address
    }

    /// The family, if it is one that handles use.
    pub fn family(&self) -> Option<Family> {
        c_int::from(libc::sa_family_t::from_ne_bytes([self.storage[0], self.storage[1]]))
            .try_into()
            .ok()
    }

    /// The address, unless it is of no family.
    pub fn specified(&self) -> Option<&Self> {
        (self.family() != Some(Family::Unspecified)).then_some(self)
    }

    /// The family, which must be IPv4 or IPv6.
    pub fn ip_family(&self) -> Result<Family> {
        self.family()
            .filter(|family| matches!(family, Family::V4 | Family::V6))
            .ok_or(Error::EINVAL)
    }

    /// A local socket's name: a path with no NUL, or an abstract name with all of its own.
    pub fn name(&self) -> &[u8] {
        let name = self.bytes().get(NAME..).unwrap_or_default();
        if name.first() == Some(&0) {
            name
        } else {
            name.split(|&byte| byte == 0).next().unwrap_or(name)
        }
    }

    /// Gives a link-local IPv6 address that has no scope the one from `scope`.
    pub fn complete_scope(&mut self, scope: impl FnOnce() -> u32) {
        let is_link_local =
            self.family() == Some(Family::V6) && self.storage[V6_HOST..].starts_with(&[0xfe, 0x80]);
        let field = &mut self.storage[V6_SCOPE..][..size_of::<u32>()];
        if is_link_local && field == [0; 4] {
            field.copy_from_slice(&scope().to_ne_bytes());
        }
    }

    /// The address as the kernel sees it.
    pub fn bytes(&self) -> &[u8] {
        &self.storage[..self.storage.len().min(self.length as usize)]
    }

    /// The address for C. A whole `sockaddr_storage` can be read there.
    pub fn as_ptr(&self) -> *const sockaddr {
        ptr::from_ref(self).cast()
    }

    pub(in crate::sys) fn length(&self) -> libc::socklen_t {
        self.bytes().len() as libc::socklen_t
    }

    pub(in crate::sys) fn storage(&self) -> libc::sockaddr_storage {
        // SAFETY: the sizes match, and any bytes will do.
        unsafe { mem::transmute(self.storage) }
    }
}
