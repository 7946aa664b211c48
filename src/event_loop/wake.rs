//! Async handles: waking a loop from another thread.

use super::Loop;
use super::handle::{Handle, HandleType};
use super::mail::{Delivered, Note, Rank};
use crate::base::{Private, Receives, Ref, Result, Uninit};
use crate::trace::call;
use std::cell::Cell;

/// Called on the loop's thread after one or more calls of `uv_async_send`.
pub type AsyncCallback = Option<extern "C-unwind" fn(handle: Ref<Async>)>;

/// Lets any thread have a callback run on the loop's.
#[repr(C)]
pub struct Async {
    pub handle: Handle,
    /// What `uv_async_init` was given.
    async_cb: Cell<AsyncCallback>,
    pub note: Private<Note, 3>,
}

impl Async {
    /// Makes the handle, which is active until it is closed.
    pub fn init(memory: Uninit<Self>, event_loop: Ref<Loop>, callback: AsyncCallback) -> Result {
        event_loop.add_bell()?;
        let handle = Handle::new(event_loop, HandleType::Async);
        let note = Private::new(Note::new::<Self>(Rank::of_handle(handle.serial())));
        let handle = memory.init(Self { handle, async_cb: callback.into(), note }).part::<Handle>();
        handle.enrol();
        handle.set_active(true);
        Ok(())
    }
}

impl Ref<Async> {
    /// Has the callback run. Any thread or signal handler may call it.
    #[inline]
    pub fn send(self) {
        let event_loop = self.handle.r#loop;
        event_loop.ring(self.part());
    }

    /// Lets go of the loop.
    pub fn close(self) {
        self.handle.r#loop.withdraw_bell(self.part());
        self.handle.set_active(false);
    }
}

impl Receives<Note, Delivered> for Async {
    fn receive(this: Ref<Self>, _: Delivered) {
        if let Some(callback) = this.async_cb.get() {
            call!("async", callback(this));
        }
    }
}
