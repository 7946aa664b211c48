//! Poll handles: readiness of a descriptor that the user reads and writes.

use super::Loop;
use super::handle::{Handle, HandleType};
use super::io::{Event, Interest, Watcher};
use crate::base::{Error, Receives, Ref, Result, Uninit};
use crate::sys::descriptor::Descriptor;
use crate::trace::call;
use std::{cell::Cell, ffi::c_int};

bitflags::bitflags! {
    /// What a poll handle watches for.
    #[derive(Clone, Copy, PartialEq, Eq)]
    #[repr(transparent)]
    pub struct PollEvents: c_int {
        /// A read would not block.
        const READABLE = 1;
        /// A write would not block.
        const WRITABLE = 2;
        /// The peer will send no more.
        const DISCONNECT = 4;
        /// Urgent data has arrived, or a sysfs file has changed.
        const PRIORITIZED = 8;
    }
}

const MEANINGS: [(PollEvents, Interest); 4] = [
    (PollEvents::READABLE, Interest::READ),
    (PollEvents::WRITABLE, Interest::WRITE),
    (PollEvents::DISCONNECT, Interest::DISCONNECT),
    (PollEvents::PRIORITIZED, Interest::PRIORITY),
];

/// Called with the `uv_poll_event`s that are ready, or with an error, which stops the handle.
pub type PollCallback =
    Option<extern "C-unwind" fn(handle: Ref<Poll>, status: c_int, events: c_int)>;

/// Watches a descriptor that the user owns.
#[repr(C)]
pub struct Poll {
    pub handle: Handle,
    /// What `uv_poll_start` was given.
    poll_cb: Cell<PollCallback>,
    /// The descriptor.
    pub io_watcher: Watcher,
}

impl Poll {
    /// Makes a stopped handle, and makes `fd` non-blocking.
    pub fn init(memory: Uninit<Self>, event_loop: Ref<Loop>, fd: Descriptor) -> Result {
        event_loop.check_watchable(fd)?;
        fd.set_nonblocking(true)?;
        let handle = Handle::new(event_loop, HandleType::Poll);
        let poll =
            memory.init(Self { handle, poll_cb: None.into(), io_watcher: Watcher::new::<Self>() });
        poll.io_watcher.fd.set(fd);
        poll.part::<Handle>().enrol();
        Ok(())
    }
}

impl Ref<Poll> {
    /// Watches for `events` in place of whatever it watched for.
    pub fn start(self, events: c_int, callback: PollCallback) -> Result {
        let events = PollEvents::from_bits(events).ok_or(Error::EINVAL)?;
        if self.handle.is_closing() {
            return Err(Error::EINVAL);
        }
        let (event_loop, watcher) = (self.handle.r#loop, self.part());
        event_loop.check_unwatched(self.io_watcher.fd.get(), Some(watcher))?;
        if events.is_empty() {
            self.stop();
            return Ok(());
        }
        let wanted = MEANINGS.iter().filter(|(event, _)| events.contains(*event));
        event_loop.unwatch(watcher, Interest::all());
        event_loop.doubt(watcher);
        event_loop.watch(watcher, wanted.map(|&(_, interest)| interest).collect());
        self.poll_cb.set(callback);
        self.handle.set_active(true);
        Ok(())
    }

    /// Stops it. The descriptor may then be closed.
    pub fn stop(self) {
        self.handle.r#loop.forget(self.part());
        self.handle.set_active(false);
    }
}

impl Receives<Watcher, Event> for Poll {
    fn receive(this: Ref<Self>, event: Event) {
        let result = match event {
            // sysfs reports a change as an error together with urgent data.
            Event::Ready(ready)
                if ready & (Interest::ERROR | Interest::PRIORITY) == Interest::ERROR =>
            {
                Err(Error::EBADF)
            }
            Event::Ready(ready) => Ok(ready),
            Event::Refused(error) => Err(error),
            Event::Deferred => return,
        };
        if result.is_err() {
            this.handle.r#loop.unwatch(this.part(), Interest::all());
            this.handle.set_active(false);
        }
        let (ready, mut events) = (result.unwrap_or_default(), PollEvents::empty());
        for (event, interest) in MEANINGS {
            events.set(event, ready.contains(interest));
        }
        if let Some(callback) = this.poll_cb.get() {
            call!("poll", callback(this, result.map_or_else(Error::code, |_| 0), events.bits()));
        }
    }
}
