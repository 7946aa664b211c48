//! State that a higher layer keeps for each loop, made on first use.

use super::Loop;
use crate::base::memory::{Erased, Owned, Vector};
use crate::base::{Ref, Result};
use std::cell::RefCell;

/// At most one of each type exists for a loop. It stays in place until the loop closes.
pub trait Service: Sized + 'static {
    /// Makes it.
    fn new(event_loop: Ref<Loop>) -> Result<Self>;

    /// Gives it kernel objects of its own in a forked child.
    fn after_fork(_this: Ref<Self>) -> Result {
        Ok(())
    }

    /// Unlinks it from everything, just before it is dropped.
    fn close(this: Ref<Self>);
}

struct Entry {
    service: Erased,
    after_fork: fn(&Loop) -> Result,
    close: fn(&Loop),
}

#[derive(Default)]
pub(super) struct Services(RefCell<Vector<Entry>>);

impl Loop {
    /// The service, if it has been made.
    #[inline]
    pub fn existing_service<S: Service>(&self) -> Option<Ref<S>> {
        self.core().services.0.borrow().iter().find_map(|entry| entry.service.get())
    }

    pub(super) fn fork_services(&self) -> Result {
        let step =
            |index: usize| self.core().services.0.borrow().get(index).map(|entry| entry.after_fork);
        // One that fails must not leave the others sharing kernel objects with the parent.
        (0..).map_while(step).map(|after_fork| after_fork(self)).fold(Ok(()), Result::and)
    }

    /// The newest goes first, since it may rely on an older one.
    pub(super) fn close_services(&self) {
        let services = &self.core().services.0;
        while let Some(close) = { services.borrow().last().map(|entry| entry.close) } {
            close(self);
            services.borrow_mut().pop();
        }
    }
}

impl Ref<Loop> {
    /// The service, made now if need be.
    #[inline]
    pub fn service<S: Service>(self) -> Result<Ref<S>> {
        self.existing_service().map_or_else(|| self.add_service(), Ok)
    }

    #[cold]
    fn add_service<S: Service>(self) -> Result<Ref<S>> {
        // Nothing may fail once it is made, as only `close` unlinks it. It may add another first.
        self.core().services.0.borrow_mut().reserve(2)?;
        let service = Owned::make(|| S::new(self))?;
        let added = service.get();
        self.core().services.0.borrow_mut().push(Entry {
            service: Erased::new(service),
            after_fork: |event_loop| event_loop.existing_service().map_or(Ok(()), S::after_fork),
            close: |event_loop| event_loop.existing_service().into_iter().for_each(S::close),
        })?;
        Ok(added)
    }
}
