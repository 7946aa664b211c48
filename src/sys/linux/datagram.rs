//! Sending and receiving datagrams, many to a call where that is possible.

use crate::base::buffer::{self, Buffer, MAX_TRANSFER};
use crate::base::{Error, Result};
use crate::sys::address::{Address, Family};
use crate::sys::descriptor::Descriptor;
use crate::sys::socket::{Control, NO_WAIT, SocketOption, message};
use crate::sys::{check, retry};
use arrayvec::ArrayVec;
use std::{ffi::c_int, ops::Range, ptr, slice};

/// Room that any datagram fits in.
pub const MAX_SIZE: usize = 64 << 10;
/// The most datagrams that one call receives.
pub const MAX_RECEIVED: usize = 20;

const SEGMENT: SocketOption = SocketOption(libc::SOL_UDP, libc::UDP_SEGMENT);
/// The limits of one segmented send, as of Linux 4.18.
const MAX_SEGMENTS: usize = 64;
const MAX_SEGMENTED_BYTES: usize = 65_000;
const MAX_RUNS: usize = 24;
const MAX_BATCH_BUFFERS: usize = 256;

fn header(buffers: &[Buffer], target: Option<&Address>) -> libc::msghdr {
    libc::msghdr {
        msg_name: target.map_or(ptr::null(), Address::as_ptr).cast_mut().cast(),
        msg_namelen: target.map_or(0, Address::length),
        ..message(buffers)
    }
}

/// A full queue further down is waited for as a full socket is.
fn full_queue_is_busy(error: Error) -> Error {
    if error == Error::ENOBUFS { Error::EAGAIN } else { error }
}

/// Whether a call failed because it is filtered out. A socket also gives `EACCES`, and only once,
/// after a firewall has turned a datagram down. So `on_no_socket` makes the call again, to tell.
fn is_filtered(error: Error, on_no_socket: impl FnOnce(c_int) -> c_int) -> bool {
    error.may_be_filtered()
        && (error != Error::EACCES || check(on_no_socket(Descriptor::NONE.0)) == Err(error))
}

/// Sends one datagram.
pub fn send(fd: Descriptor, buffers: &[Buffer], target: Option<&Address>) -> Result {
    let header = header(buffers, target);
    // SAFETY: all that the header points at outlives the call.
    let result = retry(|| unsafe {
        match buffers {
            [one] => libc::sendto(
                fd.0,
                one.base().cast(),
                one.len(),
                0,
                header.msg_name.cast(),
                header.msg_namelen,
            ),
            _ => libc::sendmsg(fd.0, &raw const header, 0),
        }
    });
    result.map(drop).map_err(full_queue_is_busy)
}

/// Datagrams of one size and target, which the kernel takes as one and cuts apart.
struct Run {
    target: Option<Address>,
    buffers: Range<usize>,
    size: usize,
    datagrams: usize,
}

/// Datagrams to send in one call.
pub struct Batch {
    fd: Descriptor,
    can_segment: Option<bool>,
    is_refused: bool,
    runs: ArrayVec<Run, MAX_RUNS>,
    buffers: ArrayVec<Buffer, MAX_BATCH_BUFFERS>,
}

impl Batch {
    /// An empty batch for this socket.
    #[inline]
    pub fn new(fd: Descriptor) -> Self {
        Self {
            fd,
            can_segment: None,
            is_refused: false,
            runs: ArrayVec::new(),
            buffers: ArrayVec::new(),
        }
    }

    /// Adds a datagram, if there is room. One with very many buffers never fits: [`send`] it.
    pub fn add(&mut self, buffers: &[Buffer], target: Option<&Address>) -> bool {
        let (start, size) = (self.buffers.len(), buffer::total(buffers));
        if self.is_refused || self.buffers.try_extend_from_slice(buffers).is_err() {
            return false;
        }
        let end = self.buffers.len();
        // Other sockets ignore the request to segment, and would send one long datagram.
        let mut can_segment =
            || *self.can_segment.get_or_insert_with(|| self.fd.option(SEGMENT) == Ok(0));
        match self.runs.last_mut() {
            Some(run)
                if run.size == size
                    && run.datagrams < MAX_SEGMENTS
                    && (1..=MAX_SEGMENTED_BYTES / (run.datagrams + 1)).contains(&size)
                    && run.target.as_ref() == target
                    && can_segment() =>
            {
                (run.buffers.end, run.datagrams) = (end, run.datagrams + 1);
                true
            }
            _ => self
                .runs
                .try_push(Run { target: target.copied(), buffers: start..end, size, datagrams: 1 })
                .is_ok(),
        }
    }

    /// Whether nothing has been added.
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// Sends from the front, says how many went, and empties the batch. An error is the first
    /// datagram's own. After 0, add the same ones again: they will go another way.
    pub fn send(&mut self) -> Result<usize> {
        let mut controls: [_; MAX_RUNS] = std::array::from_fn(|_| Control::<3>::new());
        let mut headers = ArrayVec::<_, MAX_RUNS>::new();
        for (run, control) in self.runs.iter().zip(&mut controls) {
            let mut msg_hdr = header(&self.buffers[run.buffers.clone()], run.target.as_ref());
            if run.datagrams > 1 {
                control.attach_one(&mut msg_hdr, SEGMENT, run.size as u16);
            }
            headers.push(libc::mmsghdr { msg_hdr, msg_len: 0 });
        }
        // SAFETY: all that the headers point at outlives the call.
        let mut call =
            |fd| unsafe { libc::sendmmsg(fd, headers.as_mut_ptr(), headers.len() as u32, 0) };
        let result = retry(|| call(self.fd.0));
        let is_segmented = self.runs.first().is_some_and(|run| run.datagrams > 1);
        let result = match result {
            Ok(runs) => Ok(self.runs.iter().take(runs as usize).map(|run| run.datagrams).sum()),
            // A segment is larger than the route allows, the device cannot do it, or the fault lies
            // with one datagram that is not the first.
            Err(
                Error::EINVAL
                | Error::EMSGSIZE
                | Error::EIO
                | Error::ENOTSUP
                | Error::EFAULT
                | Error::ENOMEM,
            ) if is_segmented => {
                self.can_segment = Some(false);
                Ok(0)
            }
            // If it was the datagram that was refused, sending it alone says so too.
            Err(error) if is_filtered(error, call) => {
                self.is_refused = true;
                Ok(0)
            }
            Err(error) => Err(full_queue_is_busy(error)),
        };
        self.runs.clear();
        self.buffers.clear();
        result
    }
}

/// A datagram that has been written to a buffer.
#[derive(Clone, Copy)]
pub struct Received {
    /// How many of its bytes are there.
    pub size: usize,
    /// Whether it had more.
    pub is_cut: bool,
    /// Who sent it.
    pub peer: Address,
}

/// Receives one datagram.
pub fn receive(fd: Descriptor, buffer: Buffer) -> Result<Received> {
    let (room, flags) = (buffer.len().min(MAX_TRANSFER), libc::MSG_TRUNC | NO_WAIT);
    let (peer, size) = Address::filled_by(|peer, length| {
        // SAFETY: whoever lent the buffer vouches for it. `MSG_TRUNC` asks for the whole size.
        retry(|| unsafe { libc::recvfrom(fd.0, buffer.base().cast(), room, flags, peer, length) })
    })?;
    let size = size.cast_unsigned();
    Ok(Received { size: size.min(room), is_cut: size > room, peer })
}

/// Receives a datagram into each whole [`MAX_SIZE`] of `buffer`, as far as there are any.
pub fn receive_many(
    fd: Descriptor,
    buffer: Buffer,
    received: &mut ArrayVec<Received, MAX_RECEIVED>,
) -> Result {
    let count = (buffer.len() / MAX_SIZE).min(MAX_RECEIVED);
    let chunks: ArrayVec<_, MAX_RECEIVED> =
        (0..count).map(|index| buffer.slice(index * MAX_SIZE, MAX_SIZE)).collect();
    let mut names = [[0u8; size_of::<libc::sockaddr_un>()]; MAX_RECEIVED];
    let mut headers = ArrayVec::<_, MAX_RECEIVED>::new();
    for (chunk, name) in chunks.iter().zip(&mut names) {
        let (msg_name, msg_namelen) = (name.as_mut_ptr().cast(), name.len() as libc::socklen_t);
        let msg_hdr = libc::msghdr { msg_name, msg_namelen, ..message(slice::from_ref(chunk)) };
        headers.push(libc::mmsghdr { msg_hdr, msg_len: 0 });
    }
    // SAFETY: all that the headers point at outlives the call.
    let mut call = |fd| unsafe {
        libc::recvmmsg(fd, headers.as_mut_ptr(), count as u32, NO_WAIT, ptr::null_mut())
    };
    let filled = retry(|| call(fd.0));
    if filled.is_err_and(|error| is_filtered(error, call)) {
        return receive(fd, buffer.slice(0, MAX_SIZE)).map(|datagram| received.push(datagram));
    }
    let filled = filled?;
    received.extend(headers.iter().zip(&names).take(filled as usize).map(|(header, name)| {
        Received {
            size: header.msg_len as usize,
            is_cut: header.msg_hdr.msg_flags & libc::MSG_TRUNC != 0,
            peer: Address::from_bytes(&name[..name.len().min(header.msg_hdr.msg_namelen as usize)]),
        }
    }));
    Ok(())
}

/// Takes one report from the socket's error queue: the error, and the start of the datagram that
/// caused it with the host that complained as its peer.
pub fn receive_error(fd: Descriptor, buffer: Buffer) -> Result<(Error, Received)> {
    let mut header = message(slice::from_ref(&buffer));
    let mut control = Control::<32>::new();
    control.attach(&mut header);
    // SAFETY: all that the header points at outlives the call.
    let size = retry(|| unsafe { libc::recvmsg(fd.0, &raw mut header, libc::MSG_ERRQUEUE) })?;
    let is_report = |kind| {
        [(libc::IPPROTO_IP, libc::IP_RECVERR), (libc::IPPROTO_IPV6, libc::IPV6_RECVERR)]
            .contains(&kind)
    };
    let report = control
        .messages(header.msg_controllen)
        .find(|&(kind, _)| is_report(kind))
        .map(|(_, data)| data);
    let errno =
        report.and_then(<[u8]>::first_chunk).map_or(0, |&errno| c_int::from_ne_bytes(errno));
    let offender = report.and_then(|data| data.get(size_of::<libc::sock_extended_err>()..));
    let received = Received {
        size: size.cast_unsigned(),
        is_cut: header.msg_flags & libc::MSG_TRUNC != 0,
        peer: offender.map_or(Address::any(Family::Unspecified), Address::from_bytes),
    };
    Ok((Error::from_errno(errno), received))
}
