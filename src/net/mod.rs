//! Sockets, addresses and name lookup.

pub mod address;
pub mod dns;
pub mod idna;
pub mod pipe;
pub mod tcp;
pub mod udp;
