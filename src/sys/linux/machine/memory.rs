//! How much memory there is, in bytes.

use super::cgroup::ControlGroup;
use super::text::{PAGE, first_number, lines, number, read_start, words};
use crate::base::{Error, Result};
use crate::sys::resources::{self, Limited};
use crate::sys::system;

/// The machine's memory; 0 where it is unknown.
#[derive(Debug, Default, PartialEq)]
struct Supply {
    total: u64,
    free: u64,
}

impl Supply {
    fn read() -> Self {
        // Both figures are in the first three lines.
        let text = read_start(c"/proc/meminfo", &mut [0; 256]).ok().and_then(Self::parse);
        text.or_else(Self::ask_kernel).unwrap_or_default()
    }

    fn parse(text: &[u8]) -> Option<Self> {
        let bytes = |key: &[u8]| {
            let kibibytes = first_number(lines(text).find_map(|line| line.strip_prefix(key))?)?;
            kibibytes.checked_mul(1024).filter(|&bytes| bytes > 0)
        };
        Some(Self { total: bytes(b"MemTotal:")?, free: bytes(b"MemAvailable:")? })
    }

    fn ask_kernel() -> Option<Self> {
        let summary = system::summary().ok()?;
        let bytes = |units: u64| units.saturating_mul(summary.mem_unit.into());
        Some(Self { total: bytes(summary.totalram), free: bytes(summary.freeram) })
    }
}

/// All of the machine's memory.
pub fn total_memory() -> u64 {
    Supply::read().total
}

/// What the machine could give without swapping.
pub fn free_memory() -> u64 {
    Supply::read().free
}

/// The lowest limit on this process. A control group that sets none counts as `u64::MAX`.
pub fn memory_limit() -> Option<u64> {
    let group = ControlGroup::own(b"memory", &mut [0; PAGE]).and_then(ControlGroup::memory_limit);
    let own = [Limited::AddressSpace, Limited::Data].map(resources::limit);
    own.into_iter().chain([group]).flatten().filter(|&limit| limit > 0).min()
}

/// What is left under the control group's limit, or else what is free.
pub fn available_memory() -> u64 {
    let supply = Supply::read();
    let left = |group: ControlGroup| {
        let limit = group.memory_limit().filter(|&limit| limit <= supply.total)?;
        Some(limit.saturating_sub(group.memory_in_use().unwrap_or(0)))
    };
    ControlGroup::own(b"memory", &mut [0; PAGE]).and_then(left).unwrap_or(supply.free)
}

/// The part of this process that is in memory.
pub fn resident_memory() -> Result<usize> {
    // `stat` has the same figure, but the kernel walks every thread to write that file.
    let pages = words(read_start(c"/proc/self/statm", &mut [0; 160])?).nth(1).and_then(number);
    pages
        .and_then(|pages| (pages as usize).checked_mul(resources::page_size()))
        .ok_or(Error::EINVAL)
}

#[cfg(test)]
mod tests {
    use super::super::text::fuzz;
    use super::*;

    const SAMPLE: &[u8] = b"MemTotal:     8000 kB\nMemFree:  100 kB\nMemAvailable:   6000 kB\nBuf";

    #[test]
    fn the_supply_is_in_bytes() {
        assert_eq!(Supply::parse(SAMPLE), Some(Supply { total: 8_192_000, free: 6_144_000 }));
        assert_eq!(Supply::parse(b"MemTotal: 8000 kB\nMemAvailable: 60"), None);
        fuzz(SAMPLE, |text| assert!(Supply::parse(text).is_none_or(|supply| supply.total > 0)));
    }
}
