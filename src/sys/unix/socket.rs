//! Sockets, and passing descriptors over them.

use super::address::{Address, Family};
use super::descriptor::{Descriptor, MAX_VECTOR, OwnedDescriptor};
use super::{check, retry};
use crate::base::buffer::{Buffer, MAX_TRANSFER};
use crate::base::{Error, Result};
use std::ffi::{c_char, c_int};
use std::{iter, mem, ptr};

/// A socket of connected bytes.
pub const STREAM: c_int = libc::SOCK_STREAM;
/// A socket of datagrams.
pub const DATAGRAM: c_int = libc::SOCK_DGRAM;

const OUR_FLAGS: c_int = libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC;
/// For every receive, since whoever shares a socket can make it blocking.
pub(in crate::sys) const NO_WAIT: c_int = libc::MSG_DONTWAIT;

// `pthread_cancel` unwinds out of these, which the libc crate's declarations rule out.
unsafe extern "C-unwind" {
    fn recv(fd: c_int, base: *mut c_char, len: usize, flags: c_int) -> isize;
    fn send(fd: c_int, base: *const c_char, len: usize, flags: c_int) -> isize;
}

/// A socket option: its level and its name.
#[derive(Clone, Copy)]
pub struct SocketOption(pub(in crate::sys) c_int, pub(in crate::sys) c_int);

macro_rules! options {
    ($($name:ident = $level:ident, $option:ident;)*) => {
        impl SocketOption {
            $(
                #[doc = concat!("`", stringify!($option), "`.")]
                pub const $name: Self = Self(libc::$level, libc::$option);
            )*
        }
    };
}

options! {
    BROADCAST = SOL_SOCKET, SO_BROADCAST;
    ERROR = SOL_SOCKET, SO_ERROR;
    KEEP_ALIVE = SOL_SOCKET, SO_KEEPALIVE;
    RECEIVE_BUFFER = SOL_SOCKET, SO_RCVBUF;
    REUSE_ADDRESS = SOL_SOCKET, SO_REUSEADDR;
    REUSE_PORT = SOL_SOCKET, SO_REUSEPORT;
    SEND_BUFFER = SOL_SOCKET, SO_SNDBUF;
    TYPE = SOL_SOCKET, SO_TYPE;
    NO_DELAY = IPPROTO_TCP, TCP_NODELAY;
    KEEP_ALIVE_IDLE = IPPROTO_TCP, TCP_KEEPIDLE;
    KEEP_ALIVE_INTERVAL = IPPROTO_TCP, TCP_KEEPINTVL;
    KEEP_ALIVE_COUNT = IPPROTO_TCP, TCP_KEEPCNT;
    V4_HOPS = IPPROTO_IP, IP_TTL;
    V4_MULTICAST_HOPS = IPPROTO_IP, IP_MULTICAST_TTL;
    V4_MULTICAST_INTERFACE = IPPROTO_IP, IP_MULTICAST_IF;
    V4_MULTICAST_LOOP = IPPROTO_IP, IP_MULTICAST_LOOP;
    V4_QUEUE_ERRORS = IPPROTO_IP, IP_RECVERR;
    V6_HOPS = IPPROTO_IPV6, IPV6_UNICAST_HOPS;
    V6_MULTICAST_HOPS = IPPROTO_IPV6, IPV6_MULTICAST_HOPS;
    V6_MULTICAST_INTERFACE = IPPROTO_IPV6, IPV6_MULTICAST_IF;
    V6_MULTICAST_LOOP = IPPROTO_IPV6, IPV6_MULTICAST_LOOP;
    V6_ONLY = IPPROTO_IPV6, IPV6_V6ONLY;
    V6_QUEUE_ERRORS = IPPROTO_IPV6, IPV6_RECVERR;
}

/// A new socket, non-blocking and close-on-exec.
pub fn open(family: Family, kind: c_int) -> Result<OwnedDescriptor> {
    // SAFETY: no memory is involved.
    OwnedDescriptor::from_call(|| unsafe { libc::socket(family as c_int, kind | OUR_FLAGS, 0) })
}

/// Two connected local sockets, close-on-exec.
pub fn pair(kind: c_int, protocol: c_int) -> Result<[OwnedDescriptor; 2]> {
    let mut ends = [0; 2];
    // SAFETY: there is room for two descriptors.
    check(unsafe {
        libc::socketpair(libc::AF_UNIX, kind | libc::SOCK_CLOEXEC, protocol, ends.as_mut_ptr())
    })?;
    Ok(ends.map(|end| OwnedDescriptor::new(Descriptor(end))))
}

/// Room for control messages, aligned as their headers are.
pub(in crate::sys) struct Control<const WORDS: usize>([usize; WORDS]);

impl<const WORDS: usize> Control<WORDS> {
    pub fn new() -> Self {
        Self([0; WORDS])
    }

    /// Lets the kernel fill it, if `header` is received with while this stays in place.
    pub fn attach(&mut self, header: &mut libc::msghdr) {
        header.msg_control = self.0.as_mut_ptr().cast();
        header.msg_controllen = size_of::<Self>();
    }

    /// Makes `value` the one control message of `header`, while this stays in place.
    pub fn attach_one<T: Copy>(&mut self, header: &mut libc::msghdr, kind: SocketOption, value: T) {
        const { assert!(size_of::<libc::cmsghdr>() + size_of::<T>() <= size_of::<Self>()) };
        self.attach(header);
        // SAFETY: the room is large and aligned enough for a header and the value.
        unsafe {
            header.msg_controllen = libc::CMSG_SPACE(size_of::<T>() as u32) as usize;
            let first = libc::CMSG_FIRSTHDR(header);
            let cmsg_len = libc::CMSG_LEN(size_of::<T>() as u32) as usize;
            first.write(libc::cmsghdr { cmsg_len, cmsg_level: kind.0, cmsg_type: kind.1 });
            libc::CMSG_DATA(first).cast::<T>().write_unaligned(value);
        }
    }

    /// The messages in the first `length` bytes: the level, type and data of each.
    pub fn messages(&self, length: usize) -> impl Iterator<Item = ((c_int, c_int), &[u8])> {
        // SAFETY: any words can be read as bytes.
        let bytes = unsafe { self.0.align_to::<u8>().1 };
        control_messages(&bytes[..length.min(bytes.len())])
    }
}

fn control_messages(mut bytes: &[u8]) -> impl Iterator<Item = ((c_int, c_int), &[u8])> {
    iter::from_fn(move || {
        let (length, rest) = bytes.split_first_chunk()?;
        let (level, rest) = rest.split_first_chunk()?;
        let kind = (c_int::from_ne_bytes(*level), c_int::from_ne_bytes(*rest.first_chunk()?));
        let length = usize::from_ne_bytes(*length);
        let data = bytes.get(size_of::<libc::cmsghdr>()..length)?;
        bytes = bytes.get(length.next_multiple_of(size_of::<usize>())..).unwrap_or_default();
        Some((kind, data))
    })
}

/// A header that points at `buffers`.
pub(in crate::sys) fn message(buffers: &[Buffer]) -> libc::msghdr {
    // SAFETY: all zeroes is an empty header.
    let empty: libc::msghdr = unsafe { mem::zeroed() };
    libc::msghdr { msg_iov: buffers.as_ptr().cast_mut().cast(), msg_iovlen: buffers.len(), ..empty }
}

/// What one read of a socket that carries descriptors found.
pub struct Passed {
    /// How many bytes were read.
    pub count: usize,
    /// Whether the kernel dropped a descriptor, for want of a free number.
    pub lost_descriptor: bool,
}

impl Descriptor {
    /// Reads an option whose value is an int.
    pub fn option(self, option: SocketOption) -> Result<c_int> {
        let (mut value, mut size) = (0, size_of::<c_int>() as libc::socklen_t);
        // SAFETY: `value` has `size` writable bytes.
        check(unsafe {
            libc::getsockopt(self.0, option.0, option.1, (&raw mut value).cast(), &raw mut size)
        })?;
        Ok(value)
    }

    /// Sets an option whose value is an int.
    pub fn set_option(self, option: SocketOption, value: impl Into<c_int>) -> Result {
        self.set_option_to(option, &value.into())
    }

    pub(in crate::sys) fn set_option_to<T>(self, option: SocketOption, value: &T) -> Result {
        let (value, size) = (ptr::from_ref(value).cast(), size_of::<T>() as libc::socklen_t);
        // SAFETY: `value` has `size` readable bytes.
        check(unsafe { libc::setsockopt(self.0, option.0, option.1, value, size) }).map(drop)
    }

    /// Takes the error that the socket holds, if any.
    pub fn take_error(self) -> Result {
        super::check_number(self.option(SocketOption::ERROR)?)
    }

    /// Makes closing the socket reset the connection.
    pub fn reset_on_close(self) -> Result {
        let linger = libc::linger { l_onoff: 1, l_linger: 0 };
        self.set_option_to(SocketOption(libc::SOL_SOCKET, libc::SO_LINGER), &linger)
    }

    /// Gives the socket its address.
    pub fn bind(self, address: &Address) -> Result {
        // SAFETY: the address has that many bytes.
        match check(unsafe { libc::bind(self.0, address.as_ptr(), address.length()) }) {
            // The socket is of the other family, which makes the argument the wrong one.
            Err(Error::EAFNOSUPPORT) => Err(Error::EINVAL),
            result => result.map(drop),
        }
    }

    /// Connects, or starts to.
    pub fn connect(self, address: &Address) -> Result {
        // SAFETY: the address has that many bytes.
        match retry(|| unsafe { libc::connect(self.0, address.as_ptr(), address.length()) }) {
            Err(error) if error.code() != -libc::EINPROGRESS => Err(error),
            _ => Ok(()),
        }
    }

    /// Starts to take connections.
    pub fn listen(self, backlog: c_int) -> Result {
        // SAFETY: no memory is involved.
        check(unsafe { libc::listen(self.0, backlog) }).map(drop)
    }

    /// The next connection, non-blocking and close-on-exec.
    pub fn accept(self) -> Result<OwnedDescriptor> {
        // SAFETY: no address is asked for.
        OwnedDescriptor::from_call(|| unsafe {
            libc::accept4(self.0, ptr::null_mut(), ptr::null_mut(), OUR_FLAGS)
        })
    }

    /// Tells the peer that nothing more will be written.
    pub fn shut_down_writing(self) -> Result {
        // SAFETY: no memory is involved.
        check(unsafe { libc::shutdown(self.0, libc::SHUT_WR) }).map(drop)
    }

    /// The socket's own address.
    pub fn local_address(self) -> Result<Address> {
        // SAFETY: `filled_by` passes room and its size.
        Address::filled_by(|room, size| check(unsafe { libc::getsockname(self.0, room, size) }))
            .map(|(address, _)| address)
    }

    /// The address of the socket's peer.
    pub fn peer_address(self) -> Result<Address> {
        // SAFETY: `filled_by` passes room and its size.
        Address::filled_by(|room, size| check(unsafe { libc::getpeername(self.0, room, size) }))
            .map(|(address, _)| address)
    }

    /// As [`Self::read`], for a socket, which the kernel gets to sooner this way.
    #[inline]
    pub fn receive(self, buffer: Buffer) -> Result<usize> {
        // SAFETY: whoever lent the buffer vouches for it.
        retry(|| unsafe { recv(self.0, buffer.base(), buffer.len().min(MAX_TRANSFER), NO_WAIT) })
            .map(isize::cast_unsigned)
    }

    /// As [`Self::write`], in the same way.
    #[inline]
    pub fn send(self, buffer: Buffer) -> Result<usize> {
        // SAFETY: whoever lent the buffer vouches for it.
        retry(|| unsafe { send(self.0, buffer.base(), buffer.len(), 0) }).map(isize::cast_unsigned)
    }

    /// One write that carries `passenger` along.
    pub fn write_passing(self, buffers: &[Buffer], passenger: Self) -> Result<usize> {
        let mut header = message(&buffers[..buffers.len().min(MAX_VECTOR)]);
        let mut control = Control::<3>::new();
        control.attach_one(
            &mut header,
            SocketOption(libc::SOL_SOCKET, libc::SCM_RIGHTS),
            passenger.0,
        );
        // SAFETY: all that the header points at outlives the call.
        retry(|| unsafe { libc::sendmsg(self.0, &raw const header, 0) }).map(isize::cast_unsigned)
    }

    /// One read, which gives `keep` each descriptor that came along.
    pub fn read_passed(self, buffer: Buffer, keep: impl FnMut(OwnedDescriptor)) -> Result<Passed> {
        let buffers = [buffer.slice(0, MAX_TRANSFER)];
        let mut header = message(&buffers);
        // Linux passes at most 253 descriptors at once; the rest is for credentials and labels.
        let mut control = Control::<192>::new();
        control.attach(&mut header);
        let flags = libc::MSG_CMSG_CLOEXEC | NO_WAIT;
        // SAFETY: all that the header points at outlives the call.
        let count = retry(|| unsafe { libc::recvmsg(self.0, &raw mut header, flags) })?;
        control
            .messages(header.msg_controllen)
            .filter(|&(kind, _)| kind == (libc::SOL_SOCKET, libc::SCM_RIGHTS))
            .flat_map(|(_, data)| data.as_chunks().0)
            .map(|&number| OwnedDescriptor::new(Descriptor(c_int::from_ne_bytes(number))))
            .for_each(keep);
        Ok(Passed {
            count: count.cast_unsigned(),
            lost_descriptor: header.msg_flags & libc::MSG_CTRUNC != 0,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::control_messages;

    #[test]
    fn reads_back_control_messages_and_survives_damage() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let (mut bytes, mut written) = (Vec::new(), Vec::new());
            for _ in 0..random.usize(..4) {
                let kind = (random.i32(..), random.i32(..));
                let data: Vec<u8> = (0..random.usize(..40)).map(|_| random.u8(..)).collect();
                bytes.resize(bytes.len().next_multiple_of(8), 0);
                bytes.extend((16 + data.len()).to_ne_bytes());
                bytes.extend([kind.0.to_ne_bytes(), kind.1.to_ne_bytes()].concat());
                bytes.extend(&data);
                written.push((kind, data));
            }
            let read: Vec<_> =
                control_messages(&bytes).map(|(kind, data)| (kind, data.to_vec())).collect();
            assert_eq!(read, written);

            bytes.truncate(random.usize(..=bytes.len()));
            if !bytes.is_empty() {
                let index = random.usize(..bytes.len());
                bytes[index] = random.u8(..);
            }
            let total: usize = control_messages(&bytes).map(|(_, data)| 16 + data.len()).sum();
            assert!(total <= bytes.len());
        }
    }
}
