//! The running program: its title, path, ids, priority, use of resources and descriptors.

use super::convert::{Code, SizedText, attempt, required, store};
use crate::base::buffer::Buffer;
use crate::base::{Error, Text};
use crate::os::usage::Rusage;
use crate::os::{priority, title};
use crate::sys::arguments::ArgumentArea;
use crate::sys::descriptor::Descriptor;
use crate::sys::{identity, machine, resources, system};
use std::ffi::{c_char, c_int};
use std::{mem::MaybeUninit, slice};

/// Takes over the memory of `main`'s arguments for the process title, and returns a copy of them to
/// use instead. With no memory for a copy, returns `argv`, and the title cannot be used.
///
/// # Safety
/// `argc` and `argv` are as `main` got them.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_setup_args(
    argc: c_int,
    argv: *mut *mut c_char,
) -> *mut *mut c_char {
    if argc <= 0 || argv.is_null() {
        return argv;
    }
    // SAFETY: as the caller says, there are `argc` strings, which are writable and live for ever.
    let (arguments, area) = unsafe {
        let arguments = slice::from_raw_parts(argv.cast::<Text>(), argc as usize);
        (arguments, ArgumentArea::new(arguments))
    };
    area.and_then(|area| title::adopt(arguments, area).ok()).unwrap_or(argv)
}

/// Stores the process title. Returns `UV_ENOBUFS` if it does not fit with a NUL, or if
/// `uv_setup_args` has not been called.
///
/// # Safety
/// `buffer` has `size` writable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_get_process_title(
    buffer: *mut c_char,
    mut size: usize,
) -> c_int {
    // SAFETY: as the caller says.
    let out = unsafe { SizedText::new(buffer, Some(&mut size)) };
    out.and_then(|out| title::with(|title| out.put(title.to_bytes()))).code()
}

/// Sets the title that `ps` shows, cut to the room that the arguments took. Returns `UV_ENOBUFS` if
/// `uv_setup_args` has not been called.
///
/// # Safety
/// `title` is NUL-terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_set_process_title(title: Option<Text>) -> c_int {
    attempt(|| title::set(&required(title)?))
}

/// Stores as much of the program's path as fits with a NUL, and that length in `size`.
///
/// # Safety
/// `buffer` has `*size` writable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_exepath(buffer: *mut c_char, size: Option<&mut usize>) -> c_int {
    attempt(|| {
        let size = required(size)?;
        // SAFETY: as the caller says.
        let buffer = unsafe { Buffer::new(buffer, *size) };
        if buffer.is_unusable() {
            return Err(Error::EINVAL);
        }
        *size = system::program_path(buffer.slice(0, *size - 1))?;
        buffer.slice(*size, 1).fill(b"\0");
        Ok(())
    })
}

/// Returns the id of this process.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_os_getpid() -> libc::pid_t {
    identity::process_id()
}

/// Returns the id of this process's parent.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_os_getppid() -> libc::pid_t {
    identity::parent_id()
}

/// Stores the priority of a process, or of this one if `pid` is 0: from -20, the highest, to 19.
///
/// # Safety
/// `priority` is writable and unused, and stays in place until done with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_os_getpriority(
    pid: libc::pid_t,
    priority: Option<&mut MaybeUninit<c_int>>,
) -> c_int {
    store(priority, || resources::nice(pid))
}

/// Sets the priority of a process, or of this one if `pid` is 0: from `UV_PRIORITY_HIGHEST` to
/// `UV_PRIORITY_LOW`. Raising it needs privilege.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_os_setpriority(pid: libc::pid_t, priority: c_int) -> c_int {
    priority::set_for_process(pid, priority).code()
}

/// Stores the resources that this process has used.
///
/// # Safety
/// `rusage` is writable and unused, and stays in place until done with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_getrusage(rusage: Option<&mut MaybeUninit<Rusage>>) -> c_int {
    store(rusage, || Rusage::of(libc::RUSAGE_SELF))
}

/// Stores the resources that the calling thread has used.
///
/// # Safety
/// `rusage` is writable and unused, and stays in place until done with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_getrusage_thread(
    rusage: Option<&mut MaybeUninit<Rusage>>,
) -> c_int {
    store(rusage, || Rusage::of(libc::RUSAGE_THREAD))
}

/// Stores how many bytes of this process are in memory.
///
/// # Safety
/// `rss` is writable and unused, and stays in place until done with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_resident_set_memory(
    rss: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    store(rss, machine::resident_memory)
}

/// Returns the system's handle for a descriptor, which on Unix is the same number.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_get_osfhandle(fd: c_int) -> c_int {
    fd
}

/// Returns a descriptor for the system's handle, which on Unix is the same number.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_open_osfhandle(os_fd: c_int) -> c_int {
    os_fd
}

/// Keeps children from inheriting this process's descriptors: 0 to 15, and those that follow on
/// with no gap. Call it early.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_disable_stdio_inheritance() {
    // Shells pass descriptors at high numbers, such as 63, and those still reach children on libuv.
    const ALWAYS_TRIED: c_int = 16;
    for number in 0..c_int::MAX {
        if Descriptor(number).set_close_on_exec(true).is_err() && number >= ALWAYS_TRIED {
            break;
        }
    }
}
