//! UDP.

mod options;
pub mod receive;
pub mod send;

pub use options::Membership;

use crate::base::{Error, List, Private, Receives, Ref, Result, Uninit};
use crate::event_loop::Loop;
use crate::event_loop::handle::{Flags, Handle, HandleType};
use crate::event_loop::io::{Event, Interest, Watcher};
use crate::sys::address::{Address, Family};
use crate::sys::descriptor::Descriptor;
use crate::sys::socket::{self, SocketOption};
use send::UdpSend;
use std::{cell::Cell, ffi::c_uint};

bitflags::bitflags! {
    /// Options of a UDP handle, and facts about a datagram that it received.
    ///
    /// cbindgen:prefix=UV_UDP_
    #[derive(Clone, Copy)]
    #[repr(transparent)]
    pub struct UdpFlags: c_uint {
        /// For binding: an IPv6 socket does not serve IPv4 as well.
        const IPV6ONLY = 1;
        /// For the receive callback: the datagram was longer than the buffer.
        const PARTIAL = 2;
        /// For binding: other sockets may have the address too, and the latest gets the traffic.
        const REUSEADDR = 4;
        /// For the receive callback: the buffer is part of a larger one, and must not be freed.
        const MMSG_CHUNK = 8;
        /// For the receive callback: the larger buffer is done with, and may be freed.
        const MMSG_FREE = 16;
        /// For binding: report every ICMP error. For the receive callback: this is one.
        const LINUX_RECVERR = 32;
        /// For binding: other sockets may have the address too, and share the traffic.
        const REUSEPORT = 64;
        /// For `uv_udp_init_ex`: receive many datagrams at once, each into 64 KiB of the buffer.
        const RECVMMSG = 256;
    }
}

/// A UDP socket.
#[repr(C)]
pub struct Udp {
    pub handle: Handle,
    /// The bytes of the sends whose callbacks have yet to run.
    pub send_queue_size: Cell<usize>,
    /// How many such sends there are.
    pub send_queue_count: Cell<usize>,
    receiver: Private<receive::Receiver, 2>,
    /// The descriptor.
    pub io_watcher: Watcher,
    state: Private<State, 4>,
}

#[derive(Default)]
struct State {
    /// The sends whose callbacks have yet to run.
    sends: List<UdpSend>,
    /// The first of them that is not over.
    unsent: Cell<Option<Ref<UdpSend>>>,
    held: receive::Held,
}

impl Udp {
    /// Makes the handle, with a socket of `family` if there is one.
    pub fn init(
        memory: Uninit<Self>,
        event_loop: Ref<Loop>,
        family: Option<Family>,
        is_batched: bool,
    ) -> Result {
        let udp = memory.init(Self {
            handle: Handle::new(event_loop, HandleType::Udp),
            send_queue_size: Cell::new(0),
            send_queue_count: Cell::new(0),
            receiver: Private::default(),
            io_watcher: Watcher::new::<Self>(),
            state: Private::default(),
        });
        udp.handle.flags.set(Flags::BATCHED, is_batched);
        family.map(|family| udp.socket(family)).transpose()?;
        udp.part::<Handle>().enrol();
        Ok(())
    }

    /// The descriptor, or -1.
    pub fn fd(&self) -> Descriptor {
        self.io_watcher.fd.get()
    }

    /// The socket, made now if there is none.
    fn socket(&self, family: Family) -> Result<Descriptor> {
        if self.handle.is_closing() {
            return Err(Error::EINVAL);
        }
        if !self.fd().is_some() {
            self.io_watcher
                .fd
                .set(self.handle.r#loop.admit(socket::open(family, socket::DATAGRAM)?).release());
        }
        Ok(self.fd())
    }

    /// The socket; if there is none, a new one on any address and port.
    fn bound_socket(&self, family: Family, flags: UdpFlags) -> Result<Descriptor> {
        if !self.fd().is_some() {
            self.bind(&Address::any(family), flags.bits())?;
        }
        Ok(self.fd())
    }

    /// Takes over a socket.
    pub fn open(&self, fd: Descriptor, flags: c_uint) -> Result {
        let flags = only(flags, UdpFlags::REUSEADDR | UdpFlags::REUSEPORT)?;
        if self.handle.is_closing() {
            return Err(Error::EINVAL);
        }
        if self.fd().is_some() {
            return Err(Error::EBUSY);
        }
        self.handle.r#loop.check_unwatched(fd, None)?;
        fd.set_nonblocking(true)?;
        set_options(fd, Family::Unspecified, flags)?;
        self.io_watcher.fd.set(fd);
        self.handle.flags.set(Flags::CONNECTED, fd.peer_address().is_ok());
        Ok(())
    }

    /// Binds the socket.
    pub fn bind(&self, address: &Address, flags: c_uint) -> Result {
        self.handle.check_type(HandleType::Udp)?;
        let family = address.ip_family()?;
        let for_family = if family == Family::V6 { UdpFlags::IPV6ONLY } else { UdpFlags::empty() };
        let flags = only(
            flags,
            for_family | UdpFlags::REUSEADDR | UdpFlags::REUSEPORT | UdpFlags::LINUX_RECVERR,
        )?;
        let fd = self.socket(family)?;
        set_options(fd, family, flags)?;
        fd.bind(address)?;
        self.handle.flags.insert(Flags::BOUND);
        self.handle.flags.set(Flags::IPV6, family == Family::V6);
        Ok(())
    }

    /// Gives the socket its one peer.
    pub fn connect(&self, address: &Address) -> Result {
        self.handle.check_type(HandleType::Udp)?;
        let family = address.ip_family()?;
        if self.handle.flags.any(Flags::CONNECTED) {
            return Err(Error::EISCONN);
        }
        self.bound_socket(family, UdpFlags::empty())?.connect(address)?;
        self.handle.flags.insert(Flags::CONNECTED);
        Ok(())
    }

    /// Takes the peer away.
    pub fn disconnect(&self) -> Result {
        self.handle.check_type(HandleType::Udp)?;
        if !self.handle.flags.any(Flags::CONNECTED) {
            return Err(Error::ENOTCONN);
        }
        self.fd().connect(&Address::any(Family::Unspecified))?;
        self.handle.flags.remove(Flags::CONNECTED);
        Ok(())
    }
}

fn only(flags: c_uint, allowed: UdpFlags) -> Result<UdpFlags> {
    Some(UdpFlags::from_bits_retain(flags))
        .filter(|&flags| allowed.contains(flags))
        .ok_or(Error::EINVAL)
}

fn set_options(fd: Descriptor, family: Family, flags: UdpFlags) -> Result {
    let queue_errors = if family == Family::V6 {
        SocketOption::V6_QUEUE_ERRORS
    } else {
        SocketOption::V4_QUEUE_ERRORS
    };
    let options = [
        (UdpFlags::LINUX_RECVERR, queue_errors),
        (UdpFlags::REUSEADDR, SocketOption::REUSE_ADDRESS),
        (UdpFlags::REUSEPORT, SocketOption::REUSE_PORT),
        (UdpFlags::IPV6ONLY, SocketOption::V6_ONLY),
    ];
    let mut wanted = options.into_iter().filter(|&(flag, _)| flags.contains(flag));
    wanted.try_for_each(|(_, option)| fd.set_option(option, true))
}

impl Ref<Udp> {
    /// Stops watching for `interest`. The handle is active for as long as it waits for anything.
    fn unwatch(self, interest: Interest) {
        self.handle.r#loop.unwatch(self.part(), interest);
        if !self.io_watcher.wants(Interest::all()) && self.state.unsent.get().is_none() {
            self.handle.set_active(false);
        }
    }

    /// Closes the socket. Sends are cancelled later, in the close phase.
    pub fn close(self) {
        self.handle.r#loop.close_descriptor(self.part());
        self.stop_receiving();
        self.handle.set_active(false);
        self.state.held.clear();
    }
}

impl Receives<Watcher, Event> for Udp {
    fn receive(this: Ref<Self>, event: Event) {
        let (is_open, may_send) = match event {
            Event::Ready(ready) => {
                (this.on_input(ready), ready.intersects(Interest::WRITE | Interest::ERROR))
            }
            Event::Deferred => (this.deliver_held(), true),
            Event::Refused(error) => {
                this.fail_unsent(error);
                this.handle.r#loop.defer(this.part());
                return this.end_receiving(error);
            }
        };
        if is_open && may_send {
            this.continue_sending(matches!(event, Event::Ready(_)));
        }
    }
}
