//! Clocks.

use super::check;
use crate::base::Result;

/// Nanoseconds since some fixed point in the past.
#[inline]
pub fn monotonic() -> u64 {
    nanoseconds(libc::CLOCK_MONOTONIC)
}

/// Nanoseconds of processor time that this thread has used.
pub fn thread_time() -> u64 {
    nanoseconds(libc::CLOCK_THREAD_CPUTIME_ID)
}

#[inline]
fn nanoseconds(clock: libc::clockid_t) -> u64 {
    read(clock).map_or(0, |time| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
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

/// The processor's own count of time, in no known unit, where that is cheaper than [`monotonic`].
#[inline(always)]
pub fn ticks() -> Option<u64> {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every such processor has the instruction.
    return Some(unsafe { std::arch::x86_64::_rdtsc() });
    #[cfg(not(target_arch = "x86_64"))]
    None
}
