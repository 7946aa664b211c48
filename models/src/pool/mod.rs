//! The pool's protocols.

mod cancel;
#[path = "../../../src/pool/idle.rs"]
#[rustfmt::skip]
mod idle;
mod parking;
#[path = "../../../src/pool/ticket.rs"]
#[rustfmt::skip]
mod ticket;
