//! How long and how hard the machine has worked. `/proc` comes first, since containers adjust it.

use super::text::{decimal, read_start, words};
use crate::base::Result;
use crate::sys::{clock, system};
use std::ffi::CStr;

/// The first few numbers of a file.
fn read_decimals<const COUNT: usize>(path: &CStr) -> Option<[f64; COUNT]> {
    let mut room = [0; 128];
    let mut words = words(read_start(path, &mut room).ok()?);
    let mut numbers = [0.0; COUNT];
    for number in &mut numbers {
        *number = decimal(words.next()?)?;
    }
    Some(numbers)
}

/// Seconds since the machine started.
pub fn uptime() -> Result<f64> {
    match read_decimals(c"/proc/uptime") {
        Some([seconds]) => Ok(seconds),
        None => Ok(clock::read(libc::CLOCK_BOOTTIME)?.tv_sec as f64),
    }
}

/// The load over the last 1, 5 and 15 minutes; zeros if it is unknown.
pub fn load_averages() -> [f64; 3] {
    let unscale = |load| load as f64 / f64::from(1 << libc::SI_LOAD_SHIFT);
    read_decimals(c"/proc/loadavg")
        .or_else(|| Some(system::summary().ok()?.loads.map(unscale)))
        .unwrap_or_default()
}
