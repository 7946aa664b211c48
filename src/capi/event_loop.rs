//! `uv_loop_t`.

use super::convert::{Code, attempt};
use super::handle::cancel_request;
use crate::base::memory;
use crate::base::{AtomicRef, Error, Raw, Ref, Uninit};
use crate::event_loop::handle::WalkCallback;
use crate::event_loop::metrics::Metrics;
use crate::event_loop::run::RunMode;
use crate::event_loop::{Loop, LoopOption};
use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::NonNull;

static DEFAULT: AtomicRef<Loop> = AtomicRef::none();
static mut DEFAULT_MEMORY: MaybeUninit<Loop> = MaybeUninit::zeroed();

/// Makes a loop. Its `data` is left as it is.
///
/// # Safety
/// `loop` is writable and unused, and stays in place until done with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_loop_init(r#loop: Uninit<Loop>) -> c_int {
    Loop::init(r#loop, cancel_request).map(drop).code()
}

/// The process's own loop, made on first use; NULL if that fails. Not thread-safe.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_default_loop() -> Option<Ref<Loop>> {
    DEFAULT.get().or_else(|| {
        // SAFETY: the memory is static, and holds no loop while `DEFAULT` is empty.
        let memory = unsafe { Uninit::new(NonNull::new(&raw mut DEFAULT_MEMORY)?.cast()) };
        DEFAULT.set(Loop::init(memory, cancel_request).ok());
        DEFAULT.get()
    })
}

/// Releases a loop's resources. Gives `UV_EBUSY` while any handle or request is left.
///
/// # Safety
/// `loop` is an initialised loop.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_loop_close(r#loop: Ref<Loop>) -> c_int {
    attempt(|| {
        r#loop.close()?;
        if DEFAULT.get() == Some(r#loop) {
            DEFAULT.set(None);
        }
        Ok(())
    })
}

/// Allocates and makes a loop; NULL on failure. New code should use `uv_loop_init`.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_loop_new() -> Option<Ref<Loop>> {
    let block = memory::allocate(size_of::<Loop>()).ok()?.cast();
    // SAFETY: the block is new and large enough, and is freed only if no loop is made in it.
    unsafe {
        Loop::init(Uninit::new(block), cancel_request)
            .inspect_err(|_| memory::free(block.as_ptr()))
            .ok()
    }
}

/// Closes and frees a loop. One that is still in use is left alone.
///
/// # Safety
/// `loop` is the default loop, or came from `uv_loop_new`.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_loop_delete(r#loop: Ref<Loop>) {
    let is_default = DEFAULT.get() == Some(r#loop);
    // SAFETY: as the caller says.
    unsafe {
        if uv_loop_close(r#loop) == 0 && !is_default {
            memory::free(r#loop.as_ptr());
        }
    }
}

/// The size of a `uv_loop_t`.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_loop_size() -> usize {
    size_of::<Loop>()
}

/// Sets an option. An unknown one gives `UV_ENOSYS`.
///
/// # Safety
/// `loop` is an initialised loop.
///
/// cbindgen:variadic
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_loop_configure(
    r#loop: Ref<Loop>,
    option: Raw<LoopOption>,
    argument: c_int,
) -> c_int {
    // C declares this variadic. On our platforms such an integer is passed as a fixed one is.
    attempt(|| r#loop.configure(option.get().ok_or(Error::ENOSYS)?, || argument))
}

/// Gives a loop kernel objects of its own. A forked child must call it before it uses the loop.
///
/// # Safety
/// `loop` is an initialised loop.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_loop_fork(r#loop: Ref<Loop>) -> c_int {
    r#loop.after_fork().code()
}

/// Runs the loop, and returns non-zero if it is still alive. A callback may call it again.
///
/// # Safety
/// `loop` is an initialised loop.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_run(r#loop: Ref<Loop>, mode: Raw<RunMode>) -> c_int {
    mode.get().map_or(Error::EINVAL.code(), |mode| r#loop.run(mode).into())
}

/// Makes the current or the next `uv_run` return after its turn, without sleeping.
///
/// # Safety
/// `loop` is an initialised loop.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_stop(r#loop: Ref<Loop>) {
    r#loop.stop_flag.set(1);
}

/// Whether any referenced active handle, request or closing handle is left.
///
/// # Safety
/// `loop` is an initialised loop.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_loop_alive(r#loop: &Loop) -> c_int {
    r#loop.is_alive().into()
}

/// The loop's time in milliseconds, as of its last look at the clock.
///
/// # Safety
/// `loop` is an initialised loop.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_now(r#loop: &Loop) -> u64 {
    r#loop.now()
}

/// Has the loop look at the clock now.
///
/// # Safety
/// `loop` is an initialised loop.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_update_time(r#loop: Ref<Loop>) {
    r#loop.update_time();
}

/// A descriptor that is readable whenever the loop has events, for a host loop to poll.
///
/// # Safety
/// `loop` is an initialised loop.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_backend_fd(r#loop: &Loop) -> c_int {
    r#loop.backend_descriptor()
}

/// How many milliseconds a host loop may wait before it runs this one; -1 for no limit.
///
/// # Safety
/// `loop` is an initialised loop.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_backend_timeout(r#loop: &Loop) -> c_int {
    r#loop.backend_timeout().map_or(-1, |timeout| timeout.try_into().unwrap_or(c_int::MAX))
}

/// Calls `walk_cb` with each of the loop's handles and `arg`, oldest first.
///
/// # Safety
/// `loop` is an initialised loop; `arg` is valid for its type and length.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_walk(
    r#loop: Ref<Loop>,
    walk_cb: WalkCallback,
    arg: *mut c_void,
) {
    if let Some(visit) = walk_cb {
        r#loop.walk(|handle| visit(handle, arg));
    }
}

/// The loop's `data`.
///
/// # Safety
/// `loop` is readable, and its `data` has been set.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_loop_get_data(r#loop: *const Loop) -> *mut c_void {
    // SAFETY: `data` comes first.
    unsafe { r#loop.cast::<*mut c_void>().read() }
}

/// Sets the loop's `data`, before or after `uv_loop_init`.
///
/// # Safety
/// `loop` is writable.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_loop_set_data(r#loop: Uninit<Loop>, data: *mut c_void) {
    r#loop.set_data(data);
}

/// Copies the loop's counters.
///
/// # Safety
/// `loop` is an initialised loop; `metrics` is writable and unused, and stays in place until done
/// with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_metrics_info(
    r#loop: Ref<Loop>,
    metrics: &mut MaybeUninit<Metrics>,
) -> c_int {
    metrics.write(r#loop.metrics());
    0
}

/// The nanoseconds that the loop has spent waiting since `UV_METRICS_IDLE_TIME` was set. Any thread
/// may call it.
///
/// # Safety
/// `loop` is an initialised loop.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_metrics_idle_time(r#loop: Ref<Loop>) -> u64 {
    r#loop.idle_time()
}
