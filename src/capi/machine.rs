//! The machine: its names, clocks, memory, processors and network interfaces.

use super::convert::{SizedText, attempt, hand_over, required, store};
use crate::base::{Error, Raw, memory};
use crate::os::interface::{self, InterfaceAddress};
use crate::os::machine::{CpuInfo, Utsname, processors};
use crate::os::time::{self, ClockId, Timespec64, Timeval64};
use crate::sys::{clock, identity, interfaces, machine};
use std::ffi::{c_char, c_int, c_uint};
use std::mem::MaybeUninit;

/// Stores the machine's name, for which `UV_MAXHOSTNAMESIZE` bytes are enough. `size` works as in
/// `uv_os_getenv`.
///
/// # Safety
/// `buffer` has `*size` writable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_os_gethostname(
    buffer: *mut c_char,
    size: Option<&mut usize>,
) -> c_int {
    // SAFETY: as the caller says.
    let out = unsafe { SizedText::new(buffer, size) };
    attempt(|| out?.put(identity::host_name(&mut [0; 256])?.to_bytes()))
}

/// Stores the names of the operating system. After an error they are empty.
///
/// # Safety
/// `buffer` is writable and unused, and stays in place until done with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_os_uname(buffer: Option<&mut MaybeUninit<Utsname>>) -> c_int {
    attempt(|| required(buffer)?.write(Utsname::EMPTY).fill())
}

/// Returns nanoseconds since some point in the past, on a clock that is never set.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_hrtime() -> u64 {
    clock::monotonic()
}

/// Stores the time on a clock. Returns `UV_EFAULT` if `ts` is NULL.
///
/// # Safety
/// `ts` is writable and unused, and stays in place until done with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_clock_gettime(
    clock_id: Raw<ClockId>,
    ts: Option<&mut MaybeUninit<Timespec64>>,
) -> c_int {
    if ts.is_none() {
        return Error::EFAULT.code();
    }
    store(ts, || required(clock_id.get())?.read())
}

/// Stores the time since 1970.
///
/// # Safety
/// `tv` is writable and unused, and stays in place until done with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_gettimeofday(tv: Option<&mut MaybeUninit<Timeval64>>) -> c_int {
    store(tv, time::of_day)
}

/// Stores the seconds since the machine started.
///
/// # Safety
/// `uptime` is writable and unused, and stays in place until done with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_uptime(uptime: Option<&mut MaybeUninit<f64>>) -> c_int {
    store(uptime, machine::uptime)
}

/// Stores the load over the last 1, 5 and 15 minutes.
///
/// # Safety
/// `avg` has room for three numbers.
/// cbindgen:ptrs-as-arrays=[[avg;3]]
///
/// cbindgen:ptrs-as-arrays=[[avg; 3]]
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_loadavg(avg: *mut f64) {
    // SAFETY: as the caller says.
    unsafe { avg.cast::<[f64; 3]>().write(machine::load_averages()) }
}

/// Returns the bytes of memory that the machine has, or 0 if that is unknown.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_get_total_memory() -> u64 {
    machine::total_memory()
}

/// Returns the bytes of memory that the machine could give without swapping, or 0 if that is
/// unknown.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_get_free_memory() -> u64 {
    machine::free_memory()
}

/// Returns the lowest limit, in bytes, that its control group, `RLIMIT_AS` or `RLIMIT_DATA` puts on
/// this process: `UINT64_MAX` if the group could set one and nothing does, and 0 if none is known.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_get_constrained_memory() -> u64 {
    machine::memory_limit().unwrap_or(0)
}

/// Returns the bytes that are left under the limit of this process's control group. With no such
/// limit, returns what `uv_get_free_memory` does.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_get_available_memory() -> u64 {
    machine::available_memory()
}

/// Returns how many processors the calling thread can keep busy, given its affinity and the quota
/// of its control group. That is at least 1.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_available_parallelism() -> c_uint {
    machine::parallelism()
}

/// Stores a list of the processors that are online, and their number. Free the list with
/// `uv_free_cpu_info`.
///
/// # Safety
/// `cpu_infos` and `count` are writable and unused, and stay in place until done with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_cpu_info(
    cpu_infos: &mut MaybeUninit<*mut CpuInfo>,
    count: &mut MaybeUninit<c_int>,
) -> c_int {
    hand_over(processors().map(Some), cpu_infos, count)
}

/// Frees what `uv_cpu_info` gave.
///
/// # Safety
/// `cpu_infos` came from `uv_cpu_info`, and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_free_cpu_info(cpu_infos: *mut CpuInfo, count: c_int) {
    let _ = count;
    // SAFETY: the items and their strings are one block.
    unsafe { memory::free(cpu_infos) }
}

/// Stores a list of the IP addresses of the interfaces that are running, and their number. Free the
/// list with `uv_free_interface_addresses`.
///
/// # Safety
/// `addresses` and `count` are writable and unused, and stay in place until done with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_interface_addresses(
    addresses: &mut MaybeUninit<*mut InterfaceAddress>,
    count: &mut MaybeUninit<c_int>,
) -> c_int {
    hand_over(interface::addresses(), addresses, count)
}

/// Frees what `uv_interface_addresses` gave.
///
/// # Safety
/// `addresses` came from `uv_interface_addresses`, and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_free_interface_addresses(
    addresses: *mut InterfaceAddress,
    count: c_int,
) {
    let _ = count;
    // SAFETY: the items and their strings are one block.
    unsafe { memory::free(addresses) }
}

/// Stores the name of a network interface, for which `UV_IF_NAMESIZE` bytes are enough. `size`
/// works as in `uv_os_getenv`.
///
/// # Safety
/// `buffer` has `*size` writable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_if_indextoname(
    ifindex: c_uint,
    buffer: *mut c_char,
    size: Option<&mut usize>,
) -> c_int {
    // SAFETY: as the caller says.
    let out = unsafe { SizedText::new(buffer, size) };
    attempt(|| out?.put(interfaces::name_of(ifindex, &mut [0; _])?.to_bytes()))
}

/// Stores what stands for a network interface after the `%` of an IPv6 address. On Unix that is its
/// name, as from `uv_if_indextoname`.
///
/// # Safety
/// `buffer` has `*size` writable bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_if_indextoiid(
    ifindex: c_uint,
    buffer: *mut c_char,
    size: Option<&mut usize>,
) -> c_int {
    // SAFETY: as the caller says.
    unsafe { uv_if_indextoname(ifindex, buffer, size) }
}
