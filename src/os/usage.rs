//! What a process or a thread has used, copied out for C.

use crate::base::Result;
use crate::sys::resources;
use std::ffi::{c_int, c_long};

/// A length of time in seconds and microseconds.
///
/// cbindgen:untagged
#[repr(C)]
pub struct Timeval {
    /// Whole seconds.
    pub tv_sec: c_long,
    /// Microseconds past those.
    pub tv_usec: c_long,
}

/// The resources that a process or a thread has used.
///
/// cbindgen:untagged
#[repr(C)]
pub struct Rusage {
    /// Processor time spent in the program.
    pub ru_utime: Timeval,
    /// Processor time spent in the kernel.
    pub ru_stime: Timeval,
    /// The most memory that was resident at once, in KiB.
    pub ru_maxrss: u64,
    /// Shared memory, summed over time. Linux leaves it 0.
    pub ru_ixrss: u64,
    /// Private data, summed over time. Linux leaves it 0.
    pub ru_idrss: u64,
    /// Stack, summed over time. Linux leaves it 0.
    pub ru_isrss: u64,
    /// Page faults that needed no I/O.
    pub ru_minflt: u64,
    /// Page faults that needed I/O.
    pub ru_majflt: u64,
    /// Times swapped out. Linux leaves it 0.
    pub ru_nswap: u64,
    /// Blocks read from storage.
    pub ru_inblock: u64,
    /// Blocks written to storage.
    pub ru_oublock: u64,
    /// Messages sent to other processes. Linux leaves it 0.
    pub ru_msgsnd: u64,
    /// Messages received from other processes. Linux leaves it 0.
    pub ru_msgrcv: u64,
    /// Signals delivered. Linux leaves it 0.
    pub ru_nsignals: u64,
    /// Times it gave up the processor to wait.
    pub ru_nvcsw: u64,
    /// Times the processor was taken from it.
    pub ru_nivcsw: u64,
}

impl Rusage {
    /// What `who`, one of the `RUSAGE_` constants, has used.
    pub fn of(who: c_int) -> Result<Self> {
        let used = resources::usage(who)?;
        let time = |time: libc::timeval| Timeval { tv_sec: time.tv_sec, tv_usec: time.tv_usec };
        Ok(Self {
            ru_utime: time(used.ru_utime),
            ru_stime: time(used.ru_stime),
            ru_maxrss: used.ru_maxrss.cast_unsigned(),
            ru_ixrss: used.ru_ixrss.cast_unsigned(),
            ru_idrss: used.ru_idrss.cast_unsigned(),
            ru_isrss: used.ru_isrss.cast_unsigned(),
            ru_minflt: used.ru_minflt.cast_unsigned(),
            ru_majflt: used.ru_majflt.cast_unsigned(),
            ru_nswap: used.ru_nswap.cast_unsigned(),
            ru_inblock: used.ru_inblock.cast_unsigned(),
            ru_oublock: used.ru_oublock.cast_unsigned(),
            ru_msgsnd: used.ru_msgsnd.cast_unsigned(),
            ru_msgrcv: used.ru_msgrcv.cast_unsigned(),
            ru_nsignals: used.ru_nsignals.cast_unsigned(),
            ru_nvcsw: used.ru_nvcsw.cast_unsigned(),
            ru_nivcsw: used.ru_nivcsw.cast_unsigned(),
        })
    }
}
