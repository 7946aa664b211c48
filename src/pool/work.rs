//! The user's own work, and random bytes.

use super::Kind;
use super::job::{Job, Step};
use crate::base::buffer::Buffer;
use crate::base::{Error, Private, Receives, Ref, Result, Uninit, status};
use crate::event_loop::Loop;
use crate::event_loop::request::{Request, RequestType};
use crate::os::random;
use crate::trace::{self, call, job};
use std::cell::Cell;
use std::ffi::{c_int, c_void};

/// Does the work, on a pool thread.
pub type WorkCallback = Option<extern "C-unwind" fn(req: Ref<Work>)>;
/// Called on the loop's thread once the work is done or cancelled.
pub type AfterWorkCallback = Option<extern "C-unwind" fn(req: Ref<Work>, status: c_int)>;

/// A function to run on the thread pool.
#[repr(C)]
pub struct Work {
    pub request: Request<Job>,
    /// The loop that gets the result.
    r#loop: Ref<Loop>,
    /// What runs on the pool.
    work_cb: Cell<WorkCallback>,
    /// What runs afterwards.
    after_work_cb: Cell<AfterWorkCallback>,
    unused: Private<(), 5>,
}

impl Work {
    /// Queues the work.
    pub fn queue(
        memory: Uninit<Self>,
        event_loop: Ref<Loop>,
        work: WorkCallback,
        after: AfterWorkCallback,
    ) -> Result {
        trace::introduce(work.ok_or(Error::EINVAL)? as usize);
        let this = memory.init(Self {
            request: Job::request::<Self>(RequestType::Work, Some(event_loop)),
            r#loop: event_loop,
            work_cb: work.into(),
            after_work_cb: after.into(),
            unused: Private::default(),
        });
        this.part::<Job>().submit(Kind::Work)
    }
}

impl Receives<Job, Step> for Work {
    fn receive(this: Ref<Self>, step: Step) {
        match (step, this.work_cb.get(), this.after_work_cb.get()) {
            (Step::Run { waited }, Some(work), _) => {
                job!("work", waited, || call!("work", work(this)))
            }
            (Step::Finish(result), _, Some(after)) => call!("work", after(this, status(result))),
            _ => {}
        }
    }
}

/// Called once the buffer is full of random bytes, or with an error.
pub type RandomCallback =
    Option<extern "C-unwind" fn(req: Ref<Random>, status: c_int, buf: *mut c_void, buflen: usize)>;

/// A request for random bytes.
#[repr(C)]
pub struct Random {
    pub request: Request<Job>,
    /// The loop that gets the result.
    r#loop: Ref<Loop>,
    state: Private<RandomState, 9>,
}

struct RandomState {
    buffer: Buffer,
    callback: RandomCallback,
    result: Cell<Result>,
}

impl Random {
    /// Queues the request.
    pub fn queue(
        memory: Uninit<Self>,
        event_loop: Ref<Loop>,
        buffer: Buffer,
        callback: RandomCallback,
    ) -> Result {
        let this = memory.init(Self {
            request: Job::request::<Self>(RequestType::Random, Some(event_loop)),
            r#loop: event_loop,
            state: Private::new(RandomState { buffer, callback, result: Ok(()).into() }),
        });
        this.part::<Job>().submit(Kind::Random)
    }
}

impl Receives<Job, Step> for Random {
    fn receive(this: Ref<Self>, step: Step) {
        let buffer = this.state.buffer;
        match (step, this.state.callback) {
            (Step::Run { waited }, _) => {
                job!("random", waited, || this.state.result.set(random::fill(buffer)))
            }
            (Step::Finish(result), Some(callback)) => {
                let status = status(result.and(this.state.result.get()));
                call!("random", callback(this, status, buffer.base().cast(), buffer.len()));
            }
            (Step::Finish(_), None) => {}
        }
    }
}
