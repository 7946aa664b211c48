//! The operating system, behind safe functions. This is the only place that knows the platform.
//!
//! `unix` holds what POSIX gives. A back end adds, under the names that `linux` uses:
//!
//! - `poller`: level-triggered readiness, and a wake-up that is safe in a signal handler;
//! - `watcher`: changes to files and folders;
//! - `machine`: memory, processors and interfaces;
//! - `metadata`, `transfer` and `datagram`: the best calls for `stat`, copies and batches;
//! - `barrier`: a fence on every thread at once, or a refusal;
//! - `symbols`: the module and symbol at an address, for traces;
//! - `layout`: the size of each of libuv's structs on that platform.
//!
//! Children are watched through `SIGCHLD`, which every Unix has.

#[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
compile_error!("ruv has a back end only for 64-bit Linux");

mod linux;
mod unix;

pub use linux::*;
pub use unix::*;
