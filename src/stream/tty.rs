//! Terminals, and telling what kind of thing a descriptor is.

use super::Stream;
use crate::base::{Error, Private, Ref, Result, Uninit};
use crate::event_loop::Loop;
use crate::event_loop::handle::{Flags, Handle, HandleType};
use crate::sys::address::Family;
use crate::sys::descriptor::Descriptor;
use crate::sys::file::Target;
use crate::sys::metadata::{self, FileType};
use crate::sys::socket::{self, SocketOption};
use crate::sys::{keeping_errno, terminal::Settings};
use num_enum::TryFromPrimitive;
use std::cell::Cell;
use std::sync::{Mutex, PoisonError};

/// How a terminal treats input and output.
///
/// cbindgen:prefix=UV_TTY_MODE_
#[derive(Clone, Copy, Default, PartialEq, TryFromPrimitive)]
#[repr(i32)]
pub enum TtyMode {
    /// As it was found.
    #[default]
    Normal,
    /// Each key arrives at once, with no echo.
    Raw,
    /// Bytes pass unchanged both ways.
    Io,
    /// The same as raw mode, except on Windows.
    RawVt,
}

/// Whether a Windows console understands escape sequences.
///
/// cbindgen:prefix=UV_TTY_
#[derive(Clone, Copy)]
#[repr(i32)]
#[expect(dead_code, reason = "only the header needs the variants")]
pub enum VirtualTerminalState {
    /// It does.
    Supported,
    /// It does not.
    Unsupported,
}

/// A terminal.
#[repr(C)]
pub struct Tty {
    pub stream: Stream,
    terminal: Private<State, 8>,
}

#[derive(Default)]
struct State {
    normal: Cell<Settings>,
    mode: Cell<TtyMode>,
}

/// The first terminal whose mode was changed, and how it was before.
static ORIGINAL: Mutex<Option<(Descriptor, Settings)>> = Mutex::new(None);

/// Puts that terminal back as it was. It may be called from a signal handler, so it never waits.
pub fn reset_mode() -> Result {
    keeping_errno(|| {
        let original = ORIGINAL.try_lock().map_err(|_| Error::EBUSY)?;
        original.map_or(Ok(()), |(fd, settings)| fd.set_terminal_settings(&settings))
    })
}

/// The type of handle that suits a descriptor.
pub fn guess_type(fd: Descriptor) -> HandleType {
    let socket = || Some((fd.option(SocketOption::TYPE).ok()?, fd.local_address().ok()?.family()?));
    match metadata::stat(Target::Open(fd)).map(|stat| stat.file_type()) {
        Ok(FileType::Char) if fd.is_terminal() => HandleType::Tty,
        Ok(FileType::File | FileType::Char) => HandleType::File,
        Ok(FileType::Fifo) => HandleType::NamedPipe,
        Ok(FileType::Socket) => match socket() {
            Some((socket::STREAM, Family::Local)) => HandleType::NamedPipe,
            Some((socket::STREAM, Family::V4 | Family::V6)) => HandleType::Tcp,
            Some((socket::DATAGRAM, Family::V4 | Family::V6)) => HandleType::Udp,
            _ => HandleType::UnknownHandle,
        },
        _ => HandleType::UnknownHandle,
    }
}

impl Tty {
    /// Makes a stream of `fd`.
    ///
    /// Other processes share a terminal's open file and expect it to block. So it is opened afresh,
    /// and only that copy is made non-blocking; where that fails, writes block.
    pub fn init(memory: Uninit<Self>, event_loop: Ref<Loop>, mut fd: Descriptor) -> Result {
        let kind = guess_type(fd);
        if matches!(kind, HandleType::File | HandleType::UnknownHandle) {
            return Err(Error::EINVAL);
        }
        let (access, mut blocks) = (fd.access()?, false);
        match (kind == HandleType::Tty).then(|| fd.reopen_terminal(access)) {
            Some(Ok(copy)) => {
                copy.set_nonblocking(true)?;
                copy.duplicate_onto(fd, true)?;
                fd = event_loop.admit(copy).release();
            }
            Some(Err(_)) if access.write => blocks = true,
            _ => fd.set_nonblocking(true)?,
        }
        let tty = memory.init(Self {
            stream: Stream::new(event_loop, HandleType::Tty),
            terminal: Private::default(),
        });
        tty.stream.handle.flags.set(Flags::BLOCKING_WRITES, blocks);
        tty.part::<Handle>().enrol();
        tty.stream.open(fd, access)
    }

    /// Changes the mode at once.
    pub fn set_mode(&self, mode: TtyMode) -> Result {
        let (state, fd) = (&self.terminal, self.stream.fd());
        let mode = if mode == TtyMode::RawVt { TtyMode::Raw } else { mode };
        if mode == state.mode.get() {
            return Ok(());
        }
        if state.mode.get() == TtyMode::Normal {
            state.normal.set(fd.terminal_settings()?);
            ORIGINAL
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .get_or_insert((fd, state.normal.get()));
        }
        fd.set_terminal_settings(&match mode {
            TtyMode::Normal => state.normal.get(),
            TtyMode::Raw | TtyMode::RawVt => state.normal.get().raw(),
            TtyMode::Io => state.normal.get().binary(),
        })?;
        state.mode.set(mode);
        Ok(())
    }

    /// Puts the terminal back now if [`reset_mode`] would have, since its descriptor is to close.
    pub fn restore(&self) {
        let mut original = ORIGINAL.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((fd, settings)) = original.take_if(|(fd, _)| *fd == self.stream.fd()) {
            // A terminal that has hung up needs no restoring.
            let _ = fd.set_terminal_settings(&settings);
        }
    }
}
