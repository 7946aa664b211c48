//! The priorities of processes and threads.

#![allow(dead_code, reason = "some of the constants are only for the header")]

use crate::base::{Error, Result};
use crate::sys::thread::Thread;
use crate::sys::{resources, scheduling};
use num_enum::TryFromPrimitive;
use std::ffi::c_int;

/// The lowest priority of a process.
pub const PRIORITY_LOW: c_int = 19;
/// A priority below the usual one.
pub const PRIORITY_BELOW_NORMAL: c_int = 10;
/// The usual priority of a process.
pub const PRIORITY_NORMAL: c_int = 0;
/// A priority above the usual one.
pub const PRIORITY_ABOVE_NORMAL: c_int = -7;
/// A high priority.
pub const PRIORITY_HIGH: c_int = -14;
/// The highest priority of a process.
pub const PRIORITY_HIGHEST: c_int = -20;

/// The priorities that `uv_thread_setpriority` takes.
///
/// cbindgen:prefix=UV_THREAD_PRIORITY_
#[derive(Clone, Copy, TryFromPrimitive)]
#[repr(i32)]
pub enum ThreadPriority {
    /// The top of the range.
    Highest = 2,
    /// Three quarters of the way up.
    AboveNormal = 1,
    /// The middle of the range.
    Normal = 0,
    /// A quarter of the way up.
    BelowNormal = -1,
    /// The bottom of the range.
    Lowest = -2,
}

/// Sets the nice value of a process. One out of range is refused, where the kernel would clamp it.
pub fn set_for_process(id: libc::pid_t, nice: c_int) -> Result {
    if !(PRIORITY_HIGHEST..=PRIORITY_LOW).contains(&nice) {
        return Err(Error::EINVAL);
    }
    resources::set_nice(id, nice)
}

/// The calling thread's nice value where that is what counts, and otherwise the policy's priority.
pub fn of_thread(thread: Thread) -> Result<c_int> {
    let schedule = thread.schedule()?;
    if schedule.goes_by_nice() && thread == Thread::current() {
        return scheduling::own_nice();
    }
    Ok(schedule.priority)
}

/// Sets what [`of_thread`] reads.
pub fn set_for_thread(thread: Thread, priority: ThreadPriority) -> Result {
    let mut schedule = thread.schedule()?;
    if schedule.goes_by_nice() && thread == Thread::current() {
        return scheduling::set_own_nice(-2 * priority as c_int);
    }
    let (least, most) = schedule.priorities()?.into_inner();
    let quarters = priority as c_int - ThreadPriority::Lowest as c_int;
    let wanted = least + (most - least) * quarters / 4;
    if wanted == schedule.priority {
        return Ok(());
    }
    schedule.priority = wanted;
    thread.set_schedule(&schedule)
}
