//! Looking up names and addresses, on the pool or at once.

use super::idna;
use crate::base::{Error, OwnedText, Private, Receives, Ref, Result, Text, Uninit, status};
use crate::event_loop::Loop;
use crate::event_loop::request::{Request, RequestType};
use crate::pool::Kind;
use crate::pool::job::{Job, Step};
use crate::sys::address::Address;
use crate::sys::lookup::{self, HOST_SIZE, Hints, SERVICE_SIZE, addrinfo};
use crate::trace::{call, job};
use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::{mem::MaybeUninit, ptr};

/// Called with the addresses, which `uv_freeaddrinfo` releases, or with an error.
pub type AddressCallback =
    Option<extern "C-unwind" fn(req: Ref<AddressLookup>, status: c_int, res: *mut addrinfo)>;
/// Called with the names, which live as long as the request, or with an error.
pub type NameCallback = Option<
    extern "C-unwind" fn(
        req: Ref<NameLookup>,
        status: c_int,
        hostname: *const c_char,
        service: *const c_char,
    ),
>;

fn outcome(cancellation: Result, result: Result) -> Result {
    cancellation.map_err(|_| Error::EAI_CANCELED).and(result)
}

/// A request for the addresses of a name.
#[repr(C)]
pub struct AddressLookup {
    pub request: Request<Job>,
    /// The loop that gets the result.
    r#loop: Option<Ref<Loop>>,
    query: Private<AddressQuery, 9>,
    /// The addresses that were found.
    pub addrinfo: Cell<*mut addrinfo>,
    result: Private<Cell<Result>, 1>,
}

struct AddressQuery {
    names: Cell<[Option<OwnedText>; 2]>,
    hints: Option<Hints>,
    callback: AddressCallback,
}

impl AddressLookup {
    /// Queues the lookup, or with no callback does it now.
    pub fn start(
        memory: Uninit<Self>,
        event_loop: Option<Ref<Loop>>,
        [host, service]: [Option<Text>; 2],
        hints: Option<Hints>,
        callback: AddressCallback,
    ) -> Result {
        if (host.is_none() && service.is_none()) || (callback.is_some() && event_loop.is_none()) {
            return Err(Error::EINVAL);
        }
        let mut room = [0; _];
        let host = host.map(|host| idna::to_ascii(host.to_bytes(), &mut room)).transpose()?;
        let keep = |name: Option<&CStr>| {
            name.filter(|_| callback.is_some()).map(|name| OwnedText::new(name.to_bytes()))
        };
        let names = [keep(host).transpose()?, keep(service.as_deref()).transpose()?];
        let this = memory.init(Self {
            request: Job::request::<Self>(RequestType::Getaddrinfo, event_loop),
            r#loop: event_loop,
            query: Private::new(AddressQuery { names: names.into(), hints, callback }),
            addrinfo: Cell::new(ptr::null_mut()),
            result: Private::new(Cell::new(Ok(()))),
        });
        match callback {
            Some(_) => this
                .part::<Job>()
                .submit(Kind::Lookup)
                .inspect_err(|_| drop(this.query.names.take())),
            None => this.look_up(host, service.as_deref()),
        }
    }

    fn look_up(&self, host: Option<&CStr>, service: Option<&CStr>) -> Result {
        lookup::addresses(host, service, self.query.hints).map(|answer| self.addrinfo.set(answer))
    }
}

impl Receives<Job, Step> for AddressLookup {
    fn receive(this: Ref<Self>, step: Step) {
        match step {
            Step::Run { waited } => job!("getaddrinfo", waited, || {
                let names = this.query.names.take();
                this.result.set(this.look_up(names[0].as_deref(), names[1].as_deref()));
                this.query.names.set(names);
            }),
            Step::Finish(cancellation) => {
                this.query.names.take();
                if let Some(callback) = this.query.callback {
                    let status = status(outcome(cancellation, this.result.get()));
                    call!("getaddrinfo", callback(this, status, this.addrinfo.get()));
                }
            }
        }
    }
}

/// A request for the names of an address.
#[repr(C)]
pub struct NameLookup {
    pub request: Request<Job>,
    /// The loop that gets the result.
    r#loop: Option<Ref<Loop>>,
    query: Private<NameQuery, 22>,
    /// What `uv_getnameinfo` was given.
    flags: c_int,
    /// The host's name.
    pub host: Cell<MaybeUninit<[c_char; HOST_SIZE]>>,
    /// The service's name.
    pub service: Cell<MaybeUninit<[c_char; SERVICE_SIZE]>>,
    result: Private<Cell<Result>, 1>,
}

struct NameQuery {
    address: Address,
    callback: NameCallback,
}

impl NameLookup {
    /// Queues the lookup, or with no callback does it now.
    pub fn start(
        memory: Uninit<Self>,
        event_loop: Option<Ref<Loop>>,
        address: Address,
        flags: c_int,
        callback: NameCallback,
    ) -> Result {
        address.ip_family()?;
        let this = memory.init(Self {
            request: Job::request::<Self>(RequestType::Getnameinfo, event_loop),
            r#loop: event_loop,
            query: Private::new(NameQuery { address, callback }),
            flags,
            host: MaybeUninit::uninit().into(),
            service: MaybeUninit::uninit().into(),
            result: Private::new(Cell::new(Ok(()))),
        });
        if callback.is_some() { this.part::<Job>().submit(Kind::Lookup) } else { this.look_up() }
    }

    fn look_up(&self) -> Result {
        lookup::names(&self.query.address, self.flags, &self.host, &self.service)
    }
}

impl Receives<Job, Step> for NameLookup {
    fn receive(this: Ref<Self>, step: Step) {
        match (step, this.query.callback) {
            (Step::Run { waited }, _) => {
                job!("getnameinfo", waited, || this.result.set(this.look_up()))
            }
            (Step::Finish(cancellation), Some(callback)) => {
                let result = outcome(cancellation, this.result.get());
                let names = result.map(|()| {
                    (
                        this.host.as_ptr().cast_const().cast(),
                        this.service.as_ptr().cast_const().cast(),
                    )
                });
                let (host, service) = names.unwrap_or((ptr::null(), ptr::null()));
                call!("getnameinfo", callback(this, status(result), host, service));
            }
            (Step::Finish(_), None) => {}
        }
    }
}
