//! Work on the thread pool.

use super::convert::{Code, attempt, required};
use crate::base::buffer::Buffer;
use crate::base::{Error, Ref, Uninit};
use crate::event_loop::Loop;
use crate::os::random;
use crate::pool::work::{AfterWorkCallback, Random, RandomCallback, Work, WorkCallback};
use std::ffi::{c_int, c_uint, c_void};

/// Runs `work_cb` on a pool thread, and then `after_work_cb`, which may be NULL, on the loop's.
///
/// # Safety
/// `loop` is an initialised loop; `req` is writable and unused, and stays in place until done with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_queue_work(
    r#loop: Ref<Loop>,
    req: Uninit<Work>,
    work_cb: WorkCallback,
    after_work_cb: AfterWorkCallback,
) -> c_int {
    Work::queue(req, r#loop, work_cb, after_work_cb).code()
}

/// Fills `buf` with random bytes fit for keys, on the pool. With no callback it works at once, and
/// needs no loop or request. `flags` must be 0.
///
/// # Safety
/// `loop` is an initialised loop; `req` is writable and unused, and stays in place until done with;
/// `buf` is valid for its type and length.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_random(
    r#loop: Option<Ref<Loop>>,
    req: Option<Uninit<Random>>,
    buf: *mut c_void,
    buflen: usize,
    flags: c_uint,
    cb: RandomCallback,
) -> c_int {
    // SAFETY: as the caller says.
    let buffer = unsafe { Buffer::new(buf.cast(), buflen) };
    attempt(|| match cb {
        _ if i32::try_from(buflen).is_err() => Err(Error::E2BIG),
        _ if flags != 0 => Err(Error::EINVAL),
        None => random::fill(buffer),
        Some(_) => Random::queue(required(req)?, required(r#loop)?, buffer, cb),
    })
}
