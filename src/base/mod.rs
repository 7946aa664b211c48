//! The vocabulary of the library: pointers to caller-owned objects, intrusive containers, errors,
//! fallible memory and C text. The unsafe code behind the safe layers lives here.

pub mod buffer;
mod error;
pub mod inbox;
mod interned;
pub mod latch;
mod list;
pub mod memory;
mod packed;
mod pointer;
mod reserve;
pub mod sync;
mod text;
mod value;
mod writer;

pub use error::{Error, Result, status};
pub use interned::Interned;
pub use list::{Link, List};
pub use packed::Packed;
pub use pointer::{AtomicRef, ConstRef, Dispatch, Extends, Holds, Lent, Receives, Ref, Uninit};
pub use reserve::headroom;
pub use text::{OwnedText, Text, TextList};
pub use value::{FlagCell, Private, Raw, UserData};
pub use writer::Writer;
