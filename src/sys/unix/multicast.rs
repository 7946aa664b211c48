//! Joining and leaving multicast groups.

use super::address::Address;
use super::descriptor::Descriptor;
use super::socket::SocketOption;
use crate::base::Result;
use std::net::{Ipv4Addr, Ipv6Addr};

/// A group, the interface that it is on, and perhaps the only source to hear.
#[derive(Clone, Copy)]
pub enum Group {
    /// In IPv4 an interface is named by its address.
    V4 { group: Ipv4Addr, interface: Ipv4Addr, source: Option<Ipv4Addr> },
    /// In IPv6 it is named by its index.
    V6 { group: Ipv6Addr, interface: u32, source: Option<Ipv6Addr> },
}

fn raw(address: Ipv4Addr) -> libc::in_addr {
    libc::in_addr { s_addr: u32::from_ne_bytes(address.octets()) }
}

impl Descriptor {
    /// Joins or leaves a group.
    pub fn set_membership(self, group: Group, join: bool) -> Result {
        let option = |level, add, remove| SocketOption(level, if join { add } else { remove });
        match group {
            Group::V4 { group, interface, source: None } => self.set_option_to(
                option(libc::IPPROTO_IP, libc::IP_ADD_MEMBERSHIP, libc::IP_DROP_MEMBERSHIP),
                &libc::ip_mreq { imr_multiaddr: raw(group), imr_interface: raw(interface) },
            ),
            Group::V4 { group, interface, source: Some(source) } => self.set_option_to(
                option(
                    libc::IPPROTO_IP,
                    libc::IP_ADD_SOURCE_MEMBERSHIP,
                    libc::IP_DROP_SOURCE_MEMBERSHIP,
                ),
                &libc::ip_mreq_source {
                    imr_multiaddr: raw(group),
                    imr_interface: raw(interface),
                    imr_sourceaddr: raw(source),
                },
            ),
            Group::V6 { group, interface, source: None } => self.set_option_to(
                option(libc::IPPROTO_IPV6, libc::IPV6_ADD_MEMBERSHIP, libc::IPV6_DROP_MEMBERSHIP),
                &libc::ipv6_mreq {
                    ipv6mr_multiaddr: libc::in6_addr { s6_addr: group.octets() },
                    ipv6mr_interface: interface,
                },
            ),
            Group::V6 { group, interface, source: Some(source) } => self.set_option_to(
                option(
                    libc::IPPROTO_IPV6,
                    libc::MCAST_JOIN_SOURCE_GROUP,
                    libc::MCAST_LEAVE_SOURCE_GROUP,
                ),
                &libc::group_source_req {
                    gsr_interface: interface,
                    gsr_group: Address::v6(group).storage(),
                    gsr_source: Address::v6(source).storage(),
                },
            ),
        }
    }
}
