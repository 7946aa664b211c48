//! Sockets, addresses and name lookup.

pub mod address;
pub mod idna;
