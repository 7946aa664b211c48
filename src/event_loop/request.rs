//! What all requests share.

use super::Loop;
use crate::base::{Private, Raw, UserData};
use num_enum::{IntoPrimitive, TryFromPrimitive};
use std::ffi::CStr;

/// The types of request.
#[derive(Clone, Copy, PartialEq, IntoPrimitive, TryFromPrimitive)]
#[repr(i32)]
pub enum RequestType {
    /// None of the others.
    UnknownReq,
    /// `uv_req_t`.
    Req,
    /// `uv_connect_t`.
    Connect,
    /// `uv_write_t`.
    Write,
    /// `uv_shutdown_t`.
    Shutdown,
    /// `uv_udp_send_t`.
    UdpSend,
    /// `uv_fs_t`.
    Fs,
    /// `uv_work_t`.
    Work,
    /// `uv_getaddrinfo_t`.
    Getaddrinfo,
    /// `uv_getnameinfo_t`.
    Getnameinfo,
    /// `uv_random_t`.
    Random,
    /// One more than the last type.
    ReqTypeMax,
}

impl RequestType {
    /// The name that `uv_req_type_name` gives.
    pub const fn name(self) -> Option<&'static CStr> {
        Some(match self {
            Self::Req => c"req",
            Self::Connect => c"connect",
            Self::Write => c"write",
            Self::Shutdown => c"shutdown",
            Self::UdpSend => c"udp_send",
            Self::Fs => c"fs",
            Self::Work => c"work",
            Self::Getaddrinfo => c"getaddrinfo",
            Self::Getnameinfo => c"getnameinfo",
            Self::Random => c"random",
            Self::UnknownReq | Self::ReqTypeMax => return None,
        })
    }
}

/// What every request starts with.
///
/// cbindgen:fields-macro=UV_REQ_FIELDS
#[repr(C)]
pub struct Request<Extra = ()> {
    /// The user's own pointer. The library never changes it.
    pub data: UserData,
    /// Which type of request this is.
    pub r#type: Raw<RequestType>,
    pub reserved: Private<Extra, 6>,
}

impl<Extra> Request<Extra> {
    /// A request that keeps `extra` in the space that libuv reserves.
    pub fn new(r#type: RequestType, extra: Extra) -> Self {
        Self { data: UserData::default(), r#type: Raw::new(r#type), reserved: Private::new(extra) }
    }
}

impl Loop {
    /// Keeps the loop alive for one more request.
    pub fn add_request(&self) {
        self.active_reqs.count.update(|count| count.wrapping_add(1));
    }

    /// Undoes [`Self::add_request`], just before the request's callback.
    pub fn remove_request(&self) {
        self.active_reqs.count.update(|count| count.wrapping_sub(1));
    }
}
