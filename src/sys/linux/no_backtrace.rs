//! Keeps the standard library's backtrace printer, a third of the library's size, out of it.
//!
//! Our panic hook never prints a backtrace, but the default hook is linked all the same. The whole
//! printer hangs on one callback that is passed to `_Unwind_Backtrace`. Given this empty definition,
//! link-time optimisation sees that the callback is never called. The symbol is hidden, so the rest
//! of the process keeps the real function.

use std::ffi::{c_int, c_void};

std::arch::global_asm!(".hidden _Unwind_Backtrace");

#[unsafe(export_name = "_Unwind_Backtrace")]
extern "C" fn walk_no_frames(_visit: *mut c_void, _argument: *mut c_void) -> c_int {
    const END_OF_STACK: c_int = 5;
    END_OF_STACK
}
