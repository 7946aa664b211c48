//! Terminals.

use super::descriptor::{Access, Descriptor, OwnedDescriptor};
use super::{check_number, retry};
use crate::base::{Error, Result};
use std::ffi::{CStr, c_uint};
use std::mem::MaybeUninit;

/// How a terminal treats what is typed and written.
#[derive(Clone, Copy)]
pub struct Settings(libc::termios);

impl Default for Settings {
    fn default() -> Self {
        // SAFETY: the struct is only integers.
        Self(unsafe { MaybeUninit::zeroed().assume_init() })
    }
}

impl Settings {
    /// Each key arrives at once and unechoed, and output still gets its line endings.
    pub fn raw(mut self) -> Self {
        self.0.c_lflag &= !(libc::ICANON | libc::ECHO | libc::ISIG | libc::IEXTEN);
        self.0.c_iflag &= !(libc::IXON | libc::ICRNL | libc::ISTRIP | libc::INPCK | libc::BRKINT);
        self.0.c_cflag |= libc::CS8;
        self.0.c_oflag |= libc::ONLCR;
        (self.0.c_cc[libc::VMIN], self.0.c_cc[libc::VTIME]) = (1, 0);
        self
    }

    /// Bytes pass unchanged both ways.
    pub fn binary(mut self) -> Self {
        // SAFETY: the struct is writable.
        unsafe { libc::cfmakeraw(&raw mut self.0) };
        self
    }
}

impl Descriptor {
    /// Whether it is a terminal.
    pub fn is_terminal(self) -> bool {
        self.terminal_settings().is_ok()
    }

    /// The settings in force.
    pub fn terminal_settings(self) -> Result<Settings> {
        let mut settings = Settings::default();
        // SAFETY: the struct is writable.
        retry(|| unsafe { libc::tcgetattr(self.0, &raw mut settings.0) })?;
        Ok(settings)
    }

    /// Changes the settings, without waiting for output that may never drain.
    pub fn set_terminal_settings(self, settings: &Settings) -> Result {
        // SAFETY: the struct is readable.
        retry(|| unsafe { libc::tcsetattr(self.0, libc::TCSANOW, &raw const settings.0) }).map(drop)
    }

    /// Columns, then rows.
    pub fn terminal_size(self) -> Result<(u16, u16)> {
        let mut size = libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: the request writes one `winsize`.
        retry(|| unsafe { libc::ioctl(self.0, libc::TIOCGWINSZ, &raw mut size) })?;
        Ok((size.ws_col, size.ws_row))
    }

    /// Opens the same terminal afresh. A pty's master cannot be: its name makes a new pty.
    pub fn reopen_terminal(self, access: Access) -> Result<OwnedDescriptor> {
        let (mut number, mut name): (c_uint, _) = (0, [0u8; 256]);
        // SAFETY: the request writes one integer, and only a master answers it.
        if unsafe { libc::ioctl(self.0, libc::TIOCGPTN, &raw mut number) } == 0 {
            return Err(Error::ENOTSUP);
        }
        // SAFETY: `name` has that many writable bytes.
        check_number(unsafe { libc::ttyname_r(self.0, name.as_mut_ptr().cast(), name.len()) })?;
        let mode = match access {
            Access { write: false, .. } => libc::O_RDONLY,
            Access { read: false, .. } => libc::O_WRONLY,
            _ => libc::O_RDWR,
        };
        let name = CStr::from_bytes_until_nul(&name).map_err(|_| Error::ENAMETOOLONG)?;
        OwnedDescriptor::open(name, mode | libc::O_NOCTTY, 0)
    }
}
