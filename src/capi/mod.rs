//! The exports, one file for each page of libuv's manual. Each converts, delegates and returns a
//! code. The types of the parameters say what C must pass; the header shows them as plain pointers.

mod address;
mod allocator;
mod convert;
mod dll;
mod environment;
mod errors;
mod locks;
mod machine;
mod program;
mod ruv;
mod threading;
mod unicode;
mod version;
