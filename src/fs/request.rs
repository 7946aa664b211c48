//! The one path that every file request takes, whether it is done at once or on the pool.

use super::cached::{self, Attempt};
use super::call_type::FsType;
use super::directory::Listing;
use super::operation::Operation;
use crate::base::buffer::{Buffer, Buffers};
use crate::base::memory::Owned;
use crate::base::{Error, OwnedText, Private, Raw, Receives, Ref, Result, Text, Uninit};
use crate::event_loop::Loop;
use crate::event_loop::request::{Request, RequestType};
use crate::pool::job::{Job, Step};
use crate::sys::metadata::{Stat, StatFs};
use crate::trace::{call, job};
use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::mem::{self, MaybeUninit};
use std::ptr;

/// Called once a file request is over.
pub type FsCallback = Option<extern "C-unwind" fn(req: Ref<FsRequest>)>;

/// A request to the file system.
#[repr(C)]
pub struct FsRequest {
    pub request: Request<Job>,
    /// Which call made it.
    pub fs_type: Raw<FsType>,
    /// The loop that gets the result.
    r#loop: Option<Ref<Loop>>,
    /// The callback; NULL for a call that is done at once.
    cb: Cell<FsCallback>,
    /// The call's result, or an error.
    pub result: Cell<isize>,
    /// What the call made, where it makes something.
    pub ptr: Cell<*mut c_void>,
    /// The call's path.
    pub path: Cell<Option<Text>>,
    /// What a stat call found.
    pub statbuf: Cell<MaybeUninit<Stat>>,
    /// The call's second path.
    pub new_path: Cell<Option<Text>>,
    pub(super) copies: Private<[Cell<Option<OwnedText>>; 2], 2>,
    /// The buffers of a read or write that is under way.
    pub bufs: Cell<*mut Buffer>,
    pub(super) state: Private<State, 17>,
}

pub(super) struct State {
    pub operation: Cell<Operation>,
    pub buffers: RefCell<Buffers>,
    pub product: Cell<Product>,
}

/// What `ptr` points at, if the request owns that. Programs clean up requests that are all zeroes,
/// so that must be the first variant.
#[derive(Default)]
#[repr(usize)]
pub(super) enum Product {
    #[default]
    Nothing = 0,
    Text(#[expect(dead_code, reason = "C reads it")] OwnedText),
    FileSystem(#[expect(dead_code, reason = "C reads it")] Owned<StatFs>),
    Listing(Owned<Listing>),
}

/// What a call was given.
pub struct Call<'a> {
    /// What to do.
    pub operation: Operation,
    /// The paths that it takes, each of which must be there.
    pub paths: &'a [Option<Text>],
    /// The buffers that it takes.
    pub buffers: &'a [Buffer],
}

impl FsRequest {
    /// Makes a request that can be read and cleaned up, whatever comes of it. `statbuf` is what was
    /// there, since programs keep one call's metadata while they reuse the request for the next.
    #[inline(always)]
    pub fn init(
        memory: Uninit<Self>,
        event_loop: Option<Ref<Loop>>,
        fs_type: FsType,
        callback: FsCallback,
        statbuf: MaybeUninit<Stat>,
    ) -> Ref<Self> {
        memory.init(Self {
            request: Job::request::<Self>(RequestType::Fs, event_loop),
            fs_type: Raw::new(fs_type),
            r#loop: event_loop,
            cb: callback.into(),
            result: Cell::new(0),
            ptr: Cell::new(ptr::null_mut()),
            path: Cell::new(None),
            statbuf: statbuf.into(),
            new_path: Cell::new(None),
            copies: Private::default(),
            bufs: Cell::new(ptr::null_mut()),
            state: Private::new(State {
                operation: Operation::Nothing.into(),
                buffers: RefCell::default(),
                product: Cell::default(),
            }),
        })
    }

    /// The name that traces use.
    fn label(&self) -> &'static str {
        self.fs_type.get().map_or("fs", FsType::label)
    }

    /// Frees all that the request holds. What a program has taken, by clearing the pointer to it, is
    /// the program's to free.
    pub fn clean_up(&self) {
        let [path, new_path] = self.copies.each_ref().map(Cell::take);
        let product = self.state.product.take();
        if self.path.take().is_none() {
            mem::forget(path);
        }
        drop((self.new_path.take(), new_path));
        if self.ptr.replace(ptr::null_mut()).is_null() && !matches!(product, Product::Listing(_)) {
            mem::forget(product);
        }
        self.release_buffers();
    }

    fn release_buffers(&self) {
        self.bufs.set(ptr::null_mut());
        self.state.buffers.borrow_mut().clear();
    }

    fn keep_arguments(&self, call: &Call) -> Result {
        let must_copy = self.cb.get().is_some() || call.operation.rewrites_path();
        for ((path, shown), copy) in
            call.paths.iter().zip([&self.path, &self.new_path]).zip(&*self.copies)
        {
            let path = path.ok_or(Error::EINVAL)?;
            let owned = must_copy.then(|| OwnedText::new(path.to_bytes())).transpose()?;
            shown.set(Some(owned.as_ref().map_or(path, OwnedText::text)));
            copy.set(owned);
        }
        if !call.buffers.is_empty() {
            let mut buffers = self.state.buffers.borrow_mut();
            *buffers = Buffers::new(call.buffers)?;
            self.bufs.set(buffers.remaining().as_mut_ptr());
        }
        self.state.operation.set(call.operation);
        Ok(())
    }

    fn settle(&self, result: Result<usize>) {
        self.result.set(result.map_or_else(|error| error.code() as isize, usize::cast_signed));
    }
}

impl Ref<FsRequest> {
    /// Does the call and gives its result, or with a callback starts it and gives 0.
    pub fn start(self, call: Result<Call>) -> Result<usize> {
        let operation = call.and_then(|call| self.keep_arguments(&call).map(|()| call.operation));
        let result = match (operation, self.cb.get(), self.r#loop) {
            (Ok(_), None, _) => {
                let result = self.perform();
                self.settle(result);
                self.release_buffers();
                return result;
            }
            (Ok(operation), Some(_), Some(event_loop)) => self.submit(event_loop, operation),
            (Ok(_), Some(_), None) => Err(Error::EINVAL),
            (Err(error), ..) => Err(error),
        };
        // Programs need not clean up after a call that was refused.
        result.map(|()| 0).inspect_err(|_| self.clean_up())
    }

    fn submit(self, event_loop: Ref<Loop>, operation: Operation) -> Result {
        let job = self.part::<Job>();
        if let Operation::Read { fd, offset, .. } = operation {
            let attempt =
                cached::read(event_loop, job, fd, offset, &mut self.state.buffers.borrow_mut());
            match attempt {
                Attempt::Untouched => {}
                Attempt::Begun(done) => {
                    self.state.operation.set(Operation::Read { fd, offset, done })
                }
                Attempt::Done(result) => return self.skip_pool(result),
            }
        }
        cached::submit(event_loop, operation, || job.submit(operation.kind())).or_else(|error| {
            // Bytes that have been read must reach the caller.
            let done = self.state.operation.get().bytes_done();
            if done > 0 { self.skip_pool(Ok(done)) } else { Err(error) }
        })
    }

    fn skip_pool(self, result: Result<usize>) -> Result {
        self.settle(result);
        self.state.operation.set(Operation::Nothing);
        self.part::<Job>().skip_pool();
        Ok(())
    }

    /// Takes the request out of the queue, unless any of it has been done.
    pub fn cancel(self) -> Result {
        if self.state.operation.get().bytes_done() > 0 {
            Err(Error::EBUSY)
        } else {
            self.part::<Job>().cancel()
        }
    }
}

impl Receives<Job, Step> for FsRequest {
    fn receive(this: Ref<Self>, step: Step) {
        match step {
            Step::Run { waited } => {
                job!(this.label(), waited, || this.settle(this.perform()))
            }
            Step::Finish(cancellation) => {
                if let Err(error) = cancellation {
                    this.settle(Err(error));
                }
                this.release_buffers();
                if let Some(event_loop) = this.r#loop {
                    cached::finish(event_loop, this.state.operation.get());
                }
                if let Some(callback) = this.cb.get() {
                    call!(this.label(), callback(this));
                }
            }
        }
    }
}
