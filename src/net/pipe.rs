//! Pipes and local sockets, and their names.

use crate::base::{Error, OwnedText, Ref, Result, Uninit};
use crate::event_loop::Loop;
use crate::event_loop::handle::{Flags, Handle, HandleType};
use crate::event_loop::poll::PollEvents;
use crate::stream::Stream;
use crate::stream::connect::{Connect, ConnectCallback};
use crate::stream::ipc::Pipe;
use crate::stream::listen::ConnectionCallback;
use crate::sys::address::{Address, Family, MAX_NAME};
use crate::sys::descriptor::{Access, Descriptor, OwnedDescriptor};
use crate::sys::file::{self, Target};
use crate::sys::socket;
use std::ffi::{CStr, c_int, c_uint};

bitflags::bitflags! {
    /// Options of `uv_pipe_bind2` and `uv_pipe_connect2`.
    ///
    /// cbindgen:prefix=UV_PIPE_
    #[derive(Clone, Copy)]
    #[repr(transparent)]
    pub struct PipeFlags: c_uint {
        /// A name that is too long is refused with `UV_EINVAL`, not cut short.
        const NO_TRUNCATE = 1;
    }
}

/// The address of a path, or of an abstract name, which starts with a NUL.
pub fn address(name: &[u8], flags: c_uint) -> Result<Address> {
    let flags = PipeFlags::from_bits(flags).ok_or(Error::EINVAL)?;
    let is_bad_path = name.first() != Some(&0) && name.contains(&0);
    if is_bad_path || (flags.contains(PipeFlags::NO_TRUNCATE) && name.len() > MAX_NAME) {
        return Err(Error::EINVAL);
    }
    Ok(Address::local(name))
}

impl Pipe {
    /// Makes the handle, with no descriptor.
    pub fn init(memory: Uninit<Self>, event_loop: Ref<Loop>, ipc: c_int) {
        let stream = Stream::new(event_loop, HandleType::NamedPipe);
        memory
            .init(Self { stream, ipc: ipc.into(), pipe_fname: None.into() })
            .part::<Handle>()
            .enrol();
    }

    /// Takes over a descriptor.
    pub fn open(&self, fd: Descriptor) -> Result {
        self.stream.handle.r#loop.check_unwatched(fd, None)?;
        let access = fd.access()?;
        fd.set_nonblocking(true)?;
        self.stream.open(fd, access)
    }

    fn new_socket(&self) -> Result<OwnedDescriptor> {
        Ok(self.stream.handle.r#loop.admit(socket::open(Family::Local, socket::STREAM)?))
    }

    /// Makes a socket with this address.
    pub fn bind(&self, address: &Address) -> Result {
        if self.stream.fd().is_some() || self.stream.handle.is_closing() {
            return Err(Error::EINVAL);
        }
        let is_path = address.name().first().is_some_and(|&first| first != 0);
        let path = is_path.then(|| OwnedText::new(address.name())).transpose()?;
        let fd = self.new_socket()?;
        // Windows has no other way to say that the folder is missing, and libuv follows it.
        fd.bind(address)
            .map_err(|error| if error == Error::ENOENT { Error::EACCES } else { error })?;
        self.pipe_fname.set(path);
        self.stream.handle.flags.insert(Flags::BOUND);
        self.stream.open(fd.release(), Access::NONE)
    }

    /// Lets every user read or write the socket's file.
    pub fn set_access(&self, events: c_int) -> Result {
        let fd = self.stream.io_watcher.descriptor()?;
        let mode = match PollEvents::from_bits_retain(events) {
            PollEvents::READABLE => 0o444,
            PollEvents::WRITABLE => 0o222,
            events if events == PollEvents::READABLE | PollEvents::WRITABLE => 0o666,
            _ => return Err(Error::EINVAL),
        };
        file::set_mode(Target::Open(fd), mode)?;
        let (address, mut path) = (fd.local_address()?, [0; MAX_NAME + 1]);
        path.iter_mut().zip(address.name()).for_each(|(slot, byte)| *slot = *byte);
        file::set_mode(Target::Path(CStr::from_bytes_until_nul(&path).unwrap_or_default()), mode)
    }

    /// Removes the socket's file. That comes before closing the socket, after which the name could
    /// be someone else's.
    pub fn unlink(&self) {
        if let Some(path) = self.pipe_fname.take() {
            // The program may have removed it itself.
            let _ = file::unlink(&path);
        }
    }
}

impl Ref<Pipe> {
    /// Starts to listen.
    pub fn listen(self, backlog: c_int, callback: ConnectionCallback) -> Result {
        if !self.stream.fd().is_some() || self.ipc.get() != 0 {
            return Err(Error::EINVAL);
        }
        self.part::<Stream>().listen(backlog, callback)
    }

    /// As [`Self::connect`], for a call that cannot return an error. With one attempt under way
    /// there is no room for another request, which is then refused from this call.
    pub fn connect_or_report(
        self,
        memory: Uninit<Connect>,
        address: Result<Address>,
        callback: ConnectCallback,
    ) {
        let stream = self.part::<Stream>();
        match stream.check_connect() {
            Ok(()) => stream.await_connection(
                memory,
                callback,
                address.and_then(|address| self.dial(&address)),
            ),
            Err(error) => stream.refuse_connect(memory, callback, error),
        }
    }

    /// Starts to connect. Any failure to reach the peer goes to the callback.
    pub fn connect(
        self,
        memory: Uninit<Connect>,
        address: Address,
        callback: ConnectCallback,
    ) -> Result {
        self.part::<Stream>().check_connect()?;
        self.connect_or_report(memory, Ok(address), callback);
        Ok(())
    }

    fn dial(self, address: &Address) -> Result {
        if !self.stream.fd().is_some() {
            self.stream.open(self.new_socket()?.release(), Access::NONE)?;
        }
        self.stream.fd().connect(address).map(|()| self.stream.allow(Access::BOTH))
    }
}
