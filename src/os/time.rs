//! The time, in the forms that C asks for.

use crate::base::Result;
use crate::sys::clock;
use num_enum::TryFromPrimitive;

/// The clocks that `uv_clock_gettime` reads.
///
/// cbindgen:prefix=UV_CLOCK_
#[derive(Clone, Copy, TryFromPrimitive)]
#[repr(i32)]
pub enum ClockId {
    /// Counts from some point in the past, and is never set.
    Monotonic,
    /// Counts from 1970, and jumps when the system's time is set.
    Realtime,
}

/// A time in seconds and nanoseconds.
///
/// cbindgen:untagged
#[repr(C)]
pub struct Timespec64 {
    /// Whole seconds.
    pub tv_sec: i64,
    /// Nanoseconds past those.
    pub tv_nsec: i32,
}

/// A time in seconds and microseconds.
///
/// cbindgen:untagged
#[repr(C)]
pub struct Timeval64 {
    /// Whole seconds.
    pub tv_sec: i64,
    /// Microseconds past those.
    pub tv_usec: i32,
}

impl ClockId {
    /// What the clock says.
    pub fn read(self) -> Result<Timespec64> {
        let time = clock::read(match self {
            Self::Monotonic => libc::CLOCK_MONOTONIC,
            Self::Realtime => libc::CLOCK_REALTIME,
        })?;
        Ok(Timespec64 { tv_sec: time.tv_sec, tv_nsec: time.tv_nsec as i32 })
    }
}

/// The time since 1970.
pub fn of_day() -> Result<Timeval64> {
    clock::time_of_day().map(|time| Timeval64 { tv_sec: time.tv_sec, tv_usec: time.tv_usec as i32 })
}
