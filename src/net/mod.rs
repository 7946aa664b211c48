//! Sockets, addresses and name lookup.
