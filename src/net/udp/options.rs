//! Hop limits, broadcast and multicast.

use super::{Udp, UdpFlags};
use crate::base::{Error, Result};
use crate::event_loop::handle::Flags;
use crate::net::address::{parse_v4, parse_v6};
use crate::sys::address::Family;
use crate::sys::multicast::Group;
use crate::sys::socket::SocketOption;
use num_enum::TryFromPrimitive;
use std::ffi::{CStr, c_int};
use std::net::Ipv4Addr;

/// What to do about a multicast group.
#[derive(Clone, Copy, PartialEq, TryFromPrimitive)]
#[repr(i32)]
pub enum Membership {
    /// Leave it.
    LeaveGroup,
    /// Join it.
    JoinGroup,
}

impl Udp {
    fn is_v6(&self) -> bool {
        self.handle.flags.any(Flags::IPV6)
    }

    fn set_byte(&self, [v4, v6]: [SocketOption; 2], value: c_int) -> Result {
        let value = u8::try_from(value).map_err(|_| Error::EINVAL)?;
        self.fd().set_option(if self.is_v6() { v6 } else { v4 }, value)
    }

    /// Sets how many routers a datagram may pass.
    pub fn set_hops(&self, hops: c_int) -> Result {
        if hops == 0 {
            return Err(Error::EINVAL);
        }
        self.set_byte([SocketOption::V4_HOPS, SocketOption::V6_HOPS], hops)
    }

    /// Sets how many routers a multicast datagram may pass.
    pub fn set_multicast_hops(&self, hops: c_int) -> Result {
        self.set_byte([SocketOption::V4_MULTICAST_HOPS, SocketOption::V6_MULTICAST_HOPS], hops)
    }

    /// Sets whether this machine hears its own multicast datagrams.
    pub fn set_multicast_loop(&self, on: c_int) -> Result {
        self.set_byte([SocketOption::V4_MULTICAST_LOOP, SocketOption::V6_MULTICAST_LOOP], on)
    }

    /// Picks the interface that multicast datagrams leave by; with none, the system does.
    pub fn set_multicast_interface(&self, interface: Option<&CStr>) -> Result {
        let (is_v6, value) = match interface.map(|text| parse_v4(text).map_err(|_| parse_v6(text)))
        {
            None => (self.is_v6(), 0),
            Some(Ok(address)) => (false, c_int::from_ne_bytes(address.octets())),
            Some(Err(v6)) => (true, v6?.1.cast_signed()),
        };
        let option = if is_v6 {
            SocketOption::V6_MULTICAST_INTERFACE
        } else {
            SocketOption::V4_MULTICAST_INTERFACE
        };
        self.fd().set_option(option, value)
    }

    /// Joins or leaves a group, for all sources or for one.
    pub fn set_membership(
        &self,
        group: &CStr,
        interface: Option<&CStr>,
        source: Option<&CStr>,
        membership: Membership,
    ) -> Result {
        let (family, group) = if let Ok(group) = parse_v4(group) {
            let interface = interface.map_or(Ok(Ipv4Addr::UNSPECIFIED), parse_v4)?;
            (Family::V4, Group::V4 { group, interface, source: source.map(parse_v4).transpose()? })
        } else {
            let interface = interface.map(parse_v6).transpose()?.map_or(0, |(_, scope)| scope);
            let source = source.map(parse_v6).transpose()?.map(|(source, _)| source);
            (Family::V6, Group::V6 { group: parse_v6(group)?.0, interface, source })
        };
        self.bound_socket(family, UdpFlags::REUSEADDR)?
            .set_membership(group, membership == Membership::JoinGroup)
    }
}
