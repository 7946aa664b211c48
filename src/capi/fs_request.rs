//! `uv_fs_t`: reading its results, and cleaning it up.

use super::convert::store;
use crate::base::{Raw, Ref, Text};
use crate::fs::call_type::FsType;
use crate::fs::directory::Dirent;
use crate::fs::request::FsRequest;
use crate::sys::metadata::Stat;
use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

/// Frees what a request that is over holds. It may be called again, and on NULL.
///
/// # Safety
/// `req` is an initialised request.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_req_cleanup(req: Option<Ref<FsRequest>>) {
    if let Some(request) = req {
        request.clean_up();
    }
}

/// The next name that `uv_fs_scandir` found, or `UV_EOF`.
///
/// # Safety
/// `req` is an initialised request; `ent` is writable and unused, and stays in place until done
/// with.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_scandir_next(
    req: Ref<FsRequest>,
    ent: Option<&mut MaybeUninit<Dirent>>,
) -> c_int {
    store(ent, || req.next_entry())
}

/// The request's `fs_type`.
///
/// # Safety
/// `req` is an initialised request.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_get_type(req: &FsRequest) -> Raw<FsType> {
    req.fs_type
}

/// The request's `result`.
///
/// # Safety
/// `req` is an initialised request.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_get_result(req: &FsRequest) -> isize {
    req.result.get()
}

/// The `errno` of a request that failed.
///
/// # Safety
/// `req` is an initialised request.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_get_system_error(req: &FsRequest) -> c_int {
    req.result.get().wrapping_neg() as c_int
}

/// The request's `ptr`.
///
/// # Safety
/// `req` is an initialised request.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_get_ptr(req: &FsRequest) -> *mut c_void {
    req.ptr.get()
}

/// The request's `path`.
///
/// # Safety
/// `req` is an initialised request.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_get_path(req: &FsRequest) -> Option<Text> {
    req.path.get()
}

/// The request's `statbuf`.
///
/// # Safety
/// `req` is an initialised request.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_fs_get_statbuf(req: Ref<FsRequest>) -> *mut Stat {
    req.statbuf.as_ptr().cast()
}
