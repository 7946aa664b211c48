//! Threads.

use super::convert::{Code, attempt, put_cut, required, store};
use crate::base::{Error, Ref, Result, Text};
use crate::os::priority::{self, ThreadPriority};
use crate::sys::scheduling::{self, ProcessorSet, SET_SIZE};
use crate::sys::thread::{self, NAME_SIZE, Thread, ThreadEntry};
use bitflags::bitflags;
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::{mem::MaybeUninit, ptr::NonNull};

bitflags! {
    /// Says which fields of `uv_thread_options_t` are set.
    ///
    /// cbindgen:prefix=UV_THREAD_
    #[repr(transparent)]
    pub struct ThreadCreateFlags: c_uint {
        /// None of them.
        const NO_FLAGS = 0;
        /// `stack_size` is set.
        const HAS_STACK_SIZE = 1;
    }
}

/// How `uv_thread_create_ex` sets up a thread.
#[repr(C)]
pub struct ThreadOptions {
    /// Some of `uv_thread_create_flags`.
    flags: c_uint,
    /// The size of the stack in bytes, or 0 for the default.
    stack_size: usize,
}

/// Starts a thread that calls `entry` with `arg`. Its stack is as large as the main thread's.
///
/// # Safety
/// `tid` is writable, and `entry` may use `arg` from another thread.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_thread_create(
    tid: *mut Thread,
    entry: ThreadEntry,
    arg: *mut c_void,
) -> c_int {
    // SAFETY: as the caller says.
    unsafe { uv_thread_create_ex(tid, std::ptr::null(), entry, arg) }
}

/// As `uv_thread_create`, with options. A stack size is rounded up to whole pages, and to the least
/// that the system allows.
///
/// # Safety
/// `tid` is writable, `params` is readable, and `entry` may use `arg` from another thread.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_thread_create_ex(
    tid: *mut Thread,
    params: *const ThreadOptions,
    entry: ThreadEntry,
    arg: *mut c_void,
) -> c_int {
    attempt(|| {
        let (tid, entry) = (required(NonNull::new(tid))?, required(entry)?);
        let has_size = |flags| flags & ThreadCreateFlags::HAS_STACK_SIZE.bits() != 0;
        // SAFETY: as the caller says. The size need not be set, so it is read only after its flag.
        unsafe {
            let size =
                (!params.is_null() && has_size((*params).flags)).then(|| (*params).stack_size);
            Thread::start(tid.as_ptr(), size, entry as *const (), arg)
        }
    })
}

/// Waits until the thread has ended, and frees what it used.
///
/// # Safety
/// `tid` is a thread that has been neither joined nor detached.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_thread_join(tid: Ref<Thread>) -> c_int {
    tid.join().code()
}

/// Makes the thread free what it used when it ends. It can no longer be joined.
///
/// # Safety
/// `tid` is a thread that has been neither joined nor detached.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_thread_detach(tid: Ref<Thread>) -> c_int {
    tid.detach().code()
}

/// Returns the calling thread.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_thread_self() -> Thread {
    Thread::current()
}

/// Returns non-zero if both are the same thread.
///
/// # Safety
/// `t1` and `t2` are valid for its type and length.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_thread_equal(t1: &Thread, t2: &Thread) -> c_int {
    (t1 == t2).into()
}

/// Names the calling thread. Linux keeps the first 15 bytes.
///
/// # Safety
/// `name` is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_thread_setname(name: Option<Text>) -> c_int {
    attempt(|| thread::set_name(&required(name)?))
}

/// Stores as much of the thread's name as fits in `size` bytes with a NUL.
///
/// # Safety
/// `tid` is a live thread, and `name` has `size` writable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_thread_getname(
    tid: *mut Thread,
    name: *mut c_char,
    size: usize,
) -> c_int {
    if tid.is_null() || name.is_null() || size == 0 {
        return Error::EINVAL.code();
    }
    // SAFETY: as the caller says.
    unsafe { (*tid).name(&mut [0; NAME_SIZE]).map(|text| put_cut(text, name, size)) }.code()
}

/// Stores the thread's priority. For the calling thread under the usual scheduling policy, that is
/// its nice value.
///
/// # Safety
/// `tid` is a live thread, and `priority` is writable.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_thread_getpriority(
    tid: Thread,
    priority: Option<&mut MaybeUninit<c_int>>,
) -> c_int {
    store(priority, || priority::of_thread(tid))
}

/// Sets the thread's priority to one of the `UV_THREAD_PRIORITY_` values. Under the usual
/// scheduling policy only the calling thread's can change, and raising it needs privilege.
///
/// # Safety
/// `tid` is a live thread.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_thread_setpriority(tid: Thread, priority: c_int) -> c_int {
    attempt(|| priority::set_for_thread(tid, required(ThreadPriority::try_from(priority).ok())?))
}

/// Returns how many bytes a processor mask has: one for each processor that can be named.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_cpumask_size() -> c_int {
    SET_SIZE as c_int
}

/// A caller's mask, if it is large enough.
fn mask(bytes: *mut c_char, size: usize) -> Result<NonNull<[u8; SET_SIZE]>> {
    required(NonNull::new(bytes.cast()).filter(|_| size >= SET_SIZE))
}

/// Stores 1 in `cpumask` for each processor that the thread may run on, and 0 for each other.
/// `mask_size` is at least `uv_cpumask_size()`.
///
/// # Safety
/// `tid` is a live thread, and `cpumask` has `mask_size` writable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_thread_getaffinity(
    tid: Ref<Thread>,
    cpumask: *mut c_char,
    mask_size: usize,
) -> c_int {
    attempt(|| {
        let out = mask(cpumask, mask_size)?;
        // SAFETY: as the caller says.
        tid.affinity().map(|set| unsafe { out.write(set.to_bytes()) })
    })
}

/// Keeps the thread to the processors whose byte in `cpumask` is not 0. Unless `oldmask` is NULL,
/// it gets the mask from before. `mask_size` is at least `uv_cpumask_size()`.
///
/// # Safety
/// `tid` is a live thread, and each mask has `mask_size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_thread_setaffinity(
    tid: Ref<Thread>,
    cpumask: *mut c_char,
    oldmask: *mut c_char,
    mask_size: usize,
) -> c_int {
    attempt(|| {
        // SAFETY: as the caller says.
        let wanted = ProcessorSet::from_bytes(unsafe { mask(cpumask, mask_size)?.as_ref() });
        if let Ok(out) = mask(oldmask, mask_size) {
            // SAFETY: as the caller says.
            unsafe { out.write(tid.affinity()?.to_bytes()) };
        }
        tid.set_affinity(&wanted)
    })
}

/// Returns the number of the processor that the calling thread is on, or an error.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_thread_getcpu() -> c_int {
    scheduling::current_processor().code()
}

/// Blocks the calling thread for `msec` milliseconds, whatever signals arrive.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_sleep(msec: c_uint) {
    thread::sleep(msec);
}
