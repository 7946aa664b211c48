//! IP addresses as text.

use crate::base::{Error, Result, Writer};
use crate::sys::interfaces::{self, Assigned, Assignments};
use std::ffi::CStr;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::{self, FromStr};

/// The most bytes in an address's text, with its NUL.
pub const TEXT_SIZE: usize = 46;

fn parse<Address: FromStr>(text: &[u8]) -> Result<Address> {
    str::from_utf8(text).ok().and_then(|text| text.parse().ok()).ok_or(Error::EINVAL)
}

/// Four decimal numbers, with no leading zeros.
pub fn parse_v4(text: &CStr) -> Result<Ipv4Addr> {
    parse(text.to_bytes())
}

/// The address, and the zone if a `%` and one follow it.
pub fn parse_v6_and_zone(text: &CStr) -> Result<(Ipv6Addr, Option<&CStr>)> {
    let bytes = text.to_bytes();
    match bytes.iter().position(|&byte| byte == b'%') {
        Some(end) => Ok((parse(&bytes[..end])?, Some(&text[end + 1..]))),
        None => Ok((parse(bytes)?, None)),
    }
}

/// The address and its scope id, which is 0 unless the zone names an interface.
pub fn parse_v6(text: &CStr) -> Result<(Ipv6Addr, u32)> {
    let (address, zone) = parse_v6_and_zone(text)?;
    Ok((address, zone.map_or(0, interfaces::index_of)))
}

/// The usual text of `address`, written into `room`.
pub fn format(address: IpAddr, room: &mut [u8; TEXT_SIZE]) -> &CStr {
    let mut text = Writer::new(room);
    match address {
        // `inet_ntop` still spells out the retired "IPv4-compatible" form; `core::net` does not.
        IpAddr::V6(address) if matches!(address.segments(), [0, 0, 0, 0, 0, 0, 1..=0xffff, _]) => {
            text.push(b"::");
            text.display(IpAddr::from(Ipv4Addr::from_bits(address.to_bits() as u32)));
        }
        _ => text.display(address),
    }
    text.finish().unwrap_or_default()
}

/// The scope id of the machine's first `fe80::` address, or 0 if it has none.
pub fn link_local_scope() -> u32 {
    let scope = |assigned| match assigned {
        Assigned::V6 { address, .. } if address.sin6_addr.s6_addr.starts_with(&[0xfe, 0x80]) => {
            Some(address.sin6_scope_id)
        }
        _ => None,
    };
    let first = |all: Assignments| all.iter().find_map(|each| scope(each.address));
    Assignments::read().ok().and_then(first).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::ffi::CString;

    fn text(address: impl Into<IpAddr>) -> CString {
        format(address.into(), &mut [0; TEXT_SIZE]).to_owned()
    }

    #[test]
    fn loose_forms_are_refused() {
        for bad in [c"", c"1.2.3", c"1.2.3.4.", c"01.2.3.4", c"256.0.0.1", c" 1.2.3.4", c"+1.2.3.4"]
        {
            assert_eq!(parse_v4(bad), Err(Error::EINVAL), "{bad:?}");
        }
        for bad in [c"", c":1", c"1:", c":::", c"1::2::3", c"00001::", c"1:2:3:4::5:6:7:8", c"%lo"]
        {
            assert_eq!(parse_v6(bad), Err(Error::EINVAL), "{bad:?}");
        }
    }

    #[test]
    fn a_long_address_before_a_zone_is_not_cut() {
        let (address, zone) =
            parse_v6_and_zone(c"0000:0000:0000:0000:0000:ffff:192.168.100.200%a%b").unwrap();
        assert_eq!(address.to_ipv4_mapped(), Some(Ipv4Addr::new(192, 168, 100, 200)));
        assert_eq!(zone, Some(c"a%b"));
        assert!(parse_v6(c"1111:2222:3333:4444:5555:6666:7777:88889%lo").is_err());
    }

    #[test]
    fn an_unknown_zone_is_no_scope() {
        assert_eq!(parse_v6(c"::1%no such"), Ok((Ipv6Addr::LOCALHOST, 0)));
        assert_eq!(parse_v6(c"::1%"), Ok((Ipv6Addr::LOCALHOST, 0)));
    }

    #[test]
    fn embedded_v4_addresses_are_dotted() {
        assert_eq!(text([0, 0, 0, 0, 0, 0, 0x102, 0x304]), c"::1.2.3.4");
        assert_eq!(text([0, 0, 0, 0, 0, 0xffff, 0, 0]), c"::ffff:0.0.0.0");
        assert_eq!(text([0, 0, 0, 0, 0, 0, 0, 0x304]), c"::304");
        assert_eq!(text([1, 0, 0, 2, 0, 0, 3, 0]), c"1::2:0:0:3:0");
    }

    #[test]
    fn every_address_survives_its_text() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let v4 = Ipv4Addr::from_bits(random.u32(..));
            assert_eq!(parse_v4(&text(v4)), Ok(v4));
            let groups = [(); 8].map(|()| [0, 0, 0xffff, random.u16(..)][random.usize(..4)]);
            assert_eq!(parse_v6(&text(groups)), Ok((groups.into(), 0)));
        }
    }
}
