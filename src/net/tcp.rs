//! TCP.

use super::address;
use crate::base::{Error, Ref, Result, Uninit};
use crate::event_loop::Loop;
use crate::event_loop::handle::{Flags, Handle, HandleType};
use crate::stream::connect::{Connect, ConnectCallback};
use crate::stream::listen::ConnectionCallback;
use crate::stream::{self, Stream};
use crate::sys::address::{Address, Family};
use crate::sys::descriptor::{Access, Descriptor};
use crate::sys::socket::{self, SocketOption};
use std::ffi::{c_int, c_uint};

bitflags::bitflags! {
    /// Options of `uv_tcp_bind`.
    ///
    /// cbindgen:prefix=UV_TCP_
    #[derive(Clone, Copy)]
    #[repr(transparent)]
    pub struct TcpFlags: c_uint {
        /// An IPv6 socket does not serve IPv4 as well.
        const IPV6ONLY = 1;
        /// Several sockets may listen on the address, and share its connections.
        const REUSEPORT = 2;
    }
}

/// A TCP connection or listener.
#[repr(C)]
pub struct Tcp {
    pub stream: Stream,
}

impl Tcp {
    /// Makes the handle, with a socket of `family` if there is one.
    pub fn init(memory: Uninit<Self>, event_loop: Ref<Loop>, family: Option<Family>) -> Result {
        let tcp = memory.init(Self { stream: Stream::new(event_loop, HandleType::Tcp) });
        family.map(|family| tcp.socket(family)).transpose()?;
        tcp.part::<Handle>().enrol();
        Ok(())
    }

    /// The socket, made now if there is none.
    fn socket(&self, family: Family) -> Result<Descriptor> {
        if !self.stream.fd().is_some() {
            let fd = self.stream.handle.r#loop.admit(socket::open(family, socket::STREAM)?);
            self.stream.open(*fd, Access::NONE)?;
            fd.release();
        }
        Ok(self.stream.fd())
    }

    /// Takes over a socket.
    pub fn open(&self, fd: Descriptor) -> Result {
        self.stream.handle.r#loop.check_unwatched(fd, None)?;
        fd.set_nonblocking(true)?;
        self.stream.open(fd, Access::BOTH)
    }

    /// Binds the socket. An address that is in use is reported only by the next call.
    pub fn bind(&self, address: &Address, flags: TcpFlags) -> Result {
        self.stream.handle.check_type(HandleType::Tcp)?;
        let family = address.ip_family()?;
        if self.stream.handle.is_closing()
            || (flags.contains(TcpFlags::IPV6ONLY) && family != Family::V6)
        {
            return Err(Error::EINVAL);
        }
        let fd = self.socket(family)?;
        fd.set_option(SocketOption::REUSE_ADDRESS, true)?;
        if flags.contains(TcpFlags::REUSEPORT) {
            fd.set_option(SocketOption::REUSE_PORT, true)?;
        }
        if family == Family::V6 {
            fd.set_option(SocketOption::V6_ONLY, flags.contains(TcpFlags::IPV6ONLY))?;
        }
        match fd.bind(address) {
            result @ (Ok(()) | Err(Error::EADDRINUSE)) => {
                self.stream.delayed_error().set(result.err())
            }
            failure => return failure,
        }
        self.stream.handle.flags.insert(Flags::BOUND);
        self.stream.handle.flags.set(Flags::IPV6, family == Family::V6);
        Ok(())
    }

    /// Fails if binding did.
    pub fn check_bound(&self) -> Result {
        self.stream.delayed_error().get().map_or(Ok(()), Err)
    }

    /// Turns Nagle's algorithm off or on, now or once there is a socket.
    pub fn set_no_delay(&self, on: bool) -> Result {
        self.remember(Flags::NO_DELAY, on, |fd| fd.set_option(SocketOption::NO_DELAY, on))
    }

    /// Turns keep-alive probes on or off, now or once there is a socket.
    pub fn set_keep_alive(&self, settings: Option<[u32; 3]>) -> Result {
        self.remember(Flags::KEEP_ALIVE, settings.is_some(), |fd| {
            stream::set_keep_alive(fd, settings)
        })
    }

    fn remember(&self, flag: Flags, on: bool, apply: impl FnOnce(Descriptor) -> Result) -> Result {
        self.stream.io_watcher.descriptor().map_or(Ok(()), apply)?;
        self.stream.handle.flags.set(flag, on);
        Ok(())
    }
}

impl Ref<Tcp> {
    /// Starts to listen, on any IPv4 address and port if the socket has none.
    pub fn listen(self, backlog: c_int, callback: ConnectionCallback) -> Result {
        self.check_bound()?;
        self.socket(Family::V4)?;
        self.part::<Stream>().listen(backlog, callback)?;
        self.stream.handle.flags.insert(Flags::BOUND);
        Ok(())
    }

    /// Starts to connect.
    pub fn connect(
        self,
        memory: Uninit<Connect>,
        mut address: Address,
        callback: ConnectCallback,
    ) -> Result {
        self.stream.handle.check_type(HandleType::Tcp)?;
        let (stream, family) = (self.part::<Stream>(), address.ip_family()?);
        stream.check_connect()?;
        let mut started = self.check_bound();
        if started.is_ok() {
            let fd = self.socket(family)?;
            stream.allow(Access::BOTH);
            address.complete_scope(address::link_local_scope);
            // A refusal goes to the callback however soon it comes.
            started = fd.connect(&address);
            if started != Err(Error::ECONNREFUSED) {
                started?;
            }
        }
        stream.await_connection(memory, callback, started);
        Ok(())
    }

    /// Makes the coming close reset the connection.
    pub fn prepare_reset(self) -> Result {
        if self.part::<Stream>().is_shutting_down() {
            return Err(Error::EINVAL);
        }
        self.stream.fd().reset_on_close()
    }
}
