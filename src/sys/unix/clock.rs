//! Clocks.

use super::check;
use crate::base::Result;
use std::mem::MaybeUninit;

/// Nanoseconds since some fixed point in the past.
#[inline]
pub fn monotonic() -> u64 {
    let mut time = MaybeUninit::<libc::timespec>::zeroed();
    // SAFETY: `time` is writable, and valid as it is if the call fails.
    let time = unsafe {
        libc::clock_gettime(libc::CLOCK_MONOTONIC, time.as_mut_ptr());
        time.assume_init()
    };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Seconds and nanoseconds on `clock`, one of the `CLOCK_` constants.
#[inline]
pub fn read(clock: libc::clockid_t) -> Result<libc::timespec> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    check(unsafe { libc::clock_gettime(clock, &raw mut time) }).map(|_| time)
}

/// Seconds and microseconds since 1970.
#[inline]
pub fn time_of_day() -> Result<libc::timeval> {
    let mut time = libc::timeval { tv_sec: 0, tv_usec: 0 };
    // SAFETY: `time` is writable, and the zone may be null.
    check(unsafe { libc::gettimeofday(&raw mut time, std::ptr::null_mut()) }).map(|_| time)
}
