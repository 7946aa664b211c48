//! The exports, one file for each page of libuv's manual. Each converts, delegates and returns a
//! code. The types of the parameters say what C must pass; the header shows them as plain pointers.

mod address;
mod allocator;
mod convert;
mod dll;
mod dns;
mod environment;
mod errors;
mod event_loop;
mod fs;
mod fs_request;
mod handle;
mod hooks;
mod layout;
mod lifetime;
mod locks;
mod machine;
mod pipe;
mod poll;
mod process;
mod program;
mod request;
mod ruv;
mod signal;
mod socket;
mod stream;
mod tcp;
mod threading;
mod threadpool;
mod timer;
mod tty;
mod udp;
mod unicode;
mod version;
mod wake;
