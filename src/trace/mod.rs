//! Records where a loop's and the pool's time goes, when `RUV_TRACE` names a folder.

/// Runs one phase of the loop at this address.
#[inline(always)]
pub fn phase(_event_loop: usize, _name: &'static str, body: impl FnOnce()) {
    body();
}

/// Runs a loop's wait for events.
#[inline(always)]
pub fn sleep<T>(body: impl FnOnce() -> T) -> T {
    body()
}

/// Runs the user's callback at `address`, for a handle or request of type `kind`.
#[inline(always)]
pub fn callback(_kind: &'static str, _address: usize, body: impl FnOnce()) {
    body();
}

/// Runs a request on a pool thread, after `waited` nanoseconds in the queue.
#[inline(always)]
pub fn job(_kind: &'static str, _waited: u64, body: impl FnOnce()) {
    body();
}

/// Calls the user back: `call!("timer", callback(handle))`.
macro_rules! call {
    ($kind:expr, $callback:ident($($argument:expr),* $(,)?)) => {
        $crate::trace::callback($kind, $callback as usize, || $callback($($argument),*))
    };
}
pub(crate) use call;
