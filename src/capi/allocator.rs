//! The replaceable allocator.

use super::convert::{attempt, required};
use crate::base::memory::{self, Calloc, Free, Malloc, Realloc};
use std::ffi::c_int;

/// Makes the library take its memory from these functions. Returns `UV_EINVAL` if any is NULL.
///
/// # Safety
/// The functions work as the C library's do, from any thread. No other call into the library is
/// running, and `free_func` accepts any block that the library still holds.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_replace_allocator(
    malloc_func: Malloc,
    realloc_func: Realloc,
    calloc_func: Calloc,
    free_func: Free,
) -> c_int {
    attempt(|| {
        required(realloc_func.and(calloc_func))?;
        // SAFETY: as the caller says.
        unsafe { memory::replace(required(malloc_func)?, required(free_func)?) };
        Ok(())
    })
}
