//! libuv, written anew in Rust.
//!
//! The crate's whole interface is the C one in `include/uv.h` and `include/ruv.h`. The modules are
//! listed from the top layer down, and each imports only from those below it.
//! `docs/architecture.md` explains the layers and the safety model.

mod capi;

#[forbid(unsafe_code)]
mod net;

#[forbid(unsafe_code)]
mod fs;

#[forbid(unsafe_code)]
mod process;

#[forbid(unsafe_code)]
mod stream;

#[forbid(unsafe_code)]
mod pool;

#[forbid(unsafe_code)]
mod event_loop;

#[forbid(unsafe_code)]
mod trace;

#[forbid(unsafe_code)]
mod os;

mod sys;

mod base;
