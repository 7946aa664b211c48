//! The addresses of the machine's network interfaces, copied out for C.

use crate::base::{Packed, Result};
use crate::sys::interfaces::{Assigned, Assignment, Assignments};
use libc::{in6_addr, sockaddr_in, sockaddr_in6};
use std::ffi::{c_char, c_int};

/// An address of either family.
#[derive(Clone, Copy)]
#[repr(C)]
pub union InterfaceIp {
    /// The address, if its family is `AF_INET`.
    pub address4: sockaddr_in,
    /// The address, if its family is `AF_INET6`.
    pub address6: sockaddr_in6,
}

/// A netmask of either family.
#[derive(Clone, Copy)]
#[repr(C)]
pub union InterfaceNetmask {
    /// The netmask, if its family is `AF_INET`.
    pub netmask4: sockaddr_in,
    /// The netmask, if its family is `AF_INET6`.
    pub netmask6: sockaddr_in6,
}

/// One IP address of a network interface.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct InterfaceAddress {
    /// The interface's name.
    pub name: *mut c_char,
    /// Its hardware address, or zeros.
    pub phys_addr: [c_char; 6],
    /// 1 for a loopback interface, and otherwise 0.
    pub is_internal: c_int,
    /// The address.
    pub address: InterfaceIp,
    /// The netmask that goes with it.
    pub netmask: InterfaceNetmask,
}

/// Every IP address of an interface that is running; none if there is no such address.
pub fn addresses() -> Result<Option<Packed<InterfaceAddress>>> {
    let all = Assignments::read()?;
    let running = all.iter().filter(|each| each.is_running);
    let listed = running.clone().filter_map(|each| Some((ip(&each.address)?, each)));
    let count = listed.clone().count();
    if count == 0 {
        return Ok(None);
    }
    let mut list = Packed::new(count, listed.clone().map(|(_, each)| each.name.len()))?;
    for ((address, netmask), each) in listed {
        let name = list.text(each.name)?;
        let phys_addr = hardware(each.name, running.clone()).map(|byte| byte as c_char);
        let is_internal = each.is_loopback.into();
        list.push(InterfaceAddress { name, phys_addr, is_internal, address, netmask })?;
    }
    Ok(Some(list))
}

fn ip(assigned: &Assigned) -> Option<(InterfaceIp, InterfaceNetmask)> {
    // Programs compare and hash whole entries, so what IPv4 leaves unused is zero.
    const ZEROS: sockaddr_in6 = sockaddr_in6 {
        sin6_family: 0,
        sin6_port: 0,
        sin6_flowinfo: 0,
        sin6_addr: in6_addr { s6_addr: [0; 16] },
        sin6_scope_id: 0,
    };
    let mut both = (InterfaceIp { address6: ZEROS }, InterfaceNetmask { netmask6: ZEROS });
    match *assigned {
        Assigned::V4 { address, netmask } => {
            (both.0.address4, both.1.netmask4) = (address, netmask)
        }
        Assigned::V6 { address, netmask } => {
            (both.0.address6, both.1.netmask6) = (address, netmask)
        }
        Assigned::Hardware(_) => return None,
    }
    Some(both)
}

/// The hardware address of the interface `name`. An alias such as `eth0:1` has that of `eth0`.
fn hardware<'a>(name: &[u8], mut all: impl Iterator<Item = Assignment<'a>>) -> [u8; 6] {
    let device = name.split(|&byte| byte == b':').next();
    let address = all.find_map(|each| match each.address {
        Assigned::Hardware(address) if Some(each.name) == device => Some(address),
        _ => None,
    });
    address.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_alias_has_the_hardware_address_of_its_device() {
        let find = |name| {
            let devices = [(&b"eth10"[..], 10), (b"eth1", 1)].map(|(name, byte)| {
                let address = Assigned::Hardware([byte; 6]);
                Assignment { name, is_running: true, is_loopback: false, address }
            });
            hardware(name, devices.into_iter())
        };
        assert_eq!(
            [b"eth1:0", &b"eth1"[..], b"eth10", b"eth"].map(find),
            [1, 1, 10, 0].map(|byte| [byte; 6])
        );
    }
}
