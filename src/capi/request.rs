//! `uv_req_t`.

use super::convert::Code;
use super::layout::request_size;
use crate::base::{Error, Extends, Holds, Raw, Ref, Result, Text, Uninit};
use crate::event_loop::request::{Request, RequestType};
use crate::fs::request::FsRequest;
use crate::net::dns::{AddressLookup, NameLookup};
use crate::pool::job::Job;
use crate::pool::work::{Random, Work};
use crate::stream::write::Write;
use std::ffi::{c_int, c_void};

fn cancel_job<Owner: Extends<Request> + Holds<Job>>(request: Ref<Request>) -> Option<Result> {
    Some(request.downcast::<Owner>()?.part().cancel())
}

fn cancel(request: Ref<Request>) -> Option<Result> {
    match request.r#type.get()? {
        RequestType::Fs => Some(request.downcast::<FsRequest>()?.cancel()),
        RequestType::Getaddrinfo => cancel_job::<AddressLookup>(request),
        RequestType::Getnameinfo => cancel_job::<NameLookup>(request),
        RequestType::Random => cancel_job::<Random>(request),
        RequestType::Work => cancel_job::<Work>(request),
        RequestType::Write => Some(request.downcast::<Write>()?.cancel()),
        _ => None,
    }
}

/// Cancels a write, or a request that still waits for the pool. Its callback comes as usual, with
/// `UV_ECANCELED` (`UV_EAI_CANCELED` for a lookup). Gives `UV_EBUSY` if a thread has started on the
/// request or the write's stream is closing, and `UV_EINVAL` for any other type. A write that is
/// over gives 0, and keeps its result.
///
/// # Safety
/// `req` is an initialised request.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_cancel(req: Ref<Request>) -> c_int {
    cancel(req).unwrap_or(Err(Error::EINVAL)).code()
}

/// The size of a type of request; `(size_t) -1` for an unknown one.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_req_size(r#type: Raw<RequestType>) -> usize {
    r#type.get().and_then(request_size).unwrap_or(usize::MAX)
}

/// The name of a type of request, such as "write"; NULL for an unknown one.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_req_type_name(r#type: Raw<RequestType>) -> Option<Text> {
    r#type.get()?.name().map(Text::from)
}

/// The request's `type`.
///
/// # Safety
/// `req` is an initialised request.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_req_get_type(req: &Request) -> Raw<RequestType> {
    req.r#type
}

/// The request's `data`.
///
/// # Safety
/// `req` is readable, and its `data` has been set.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_req_get_data(req: *const Request) -> *mut c_void {
    // SAFETY: `data` comes first.
    unsafe { req.cast::<*mut c_void>().read() }
}

/// Sets the request's `data`, before or after it is submitted.
///
/// # Safety
/// `req` is writable.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_req_set_data(req: Uninit<Request>, data: *mut c_void) {
    req.set_data(data);
}
