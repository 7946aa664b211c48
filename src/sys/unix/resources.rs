//! What the process may use, and has used.

use super::check;
use crate::base::Result;
use std::ffi::c_int;
use std::mem::MaybeUninit;

/// A resource that has a limit.
#[derive(Clone, Copy)]
pub enum Limited {
    /// The main thread's stack.
    Stack,
    /// All mappings.
    AddressSpace,
    /// The heap and other private mappings.
    Data,
    /// How far into a file a write may go.
    FileSize,
}

/// The soft limit in bytes, if there is one.
pub fn limit(resource: Limited) -> Option<u64> {
    let resource = match resource {
        Limited::Stack => libc::RLIMIT_STACK,
        Limited::AddressSpace => libc::RLIMIT_AS,
        Limited::Data => libc::RLIMIT_DATA,
        Limited::FileSize => libc::RLIMIT_FSIZE,
    };
    let mut limits = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limits` is writable.
    check(unsafe { libc::getrlimit(resource, &raw mut limits) }).ok()?;
    Some(limits.rlim_cur).filter(|&limit| limit != libc::RLIM_INFINITY)
}

/// The bytes in a page of memory.
pub fn page_size() -> usize {
    // SAFETY: no memory is involved.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// What `who`, one of the `RUSAGE_` constants, has used.
pub fn usage(who: c_int) -> Result<libc::rusage> {
    let mut usage = MaybeUninit::zeroed();
    // SAFETY: `usage` is writable, and valid as zeros.
    unsafe { check(libc::getrusage(who, usage.as_mut_ptr())).map(|_| usage.assume_init()) }
}

/// The nice value of a process. Linux takes a thread's id too.
pub fn nice(id: libc::pid_t) -> Result<c_int> {
    // -1 is a nice value as well, so only `errno` tells of a failure.
    // SAFETY: the location is this thread's own.
    let nice = unsafe {
        libc::__errno_location().write(0);
        libc::getpriority(libc::PRIO_PROCESS, id.cast_unsigned())
    };
    // SAFETY: as above.
    if unsafe { libc::__errno_location().read() } == 0 { Ok(nice) } else { check(nice) }
}

/// Sets what [`nice`] reads.
pub fn set_nice(id: libc::pid_t, nice: c_int) -> Result {
    // SAFETY: no memory is involved.
    check(unsafe { libc::setpriority(libc::PRIO_PROCESS, id.cast_unsigned(), nice) }).map(drop)
}
