//! `uv_process_t`.

use super::convert::{Code, required};
use crate::base::{Error, Raw, Ref, Result, Text, TextList, Uninit};
use crate::event_loop::Loop;
use crate::process::reap::{ExitCallback, Process};
use crate::process::spawn::{self, Options};
use crate::process::stdio::Stdio;
use crate::stream::Stream;
use crate::sys::child::Setup;
use crate::sys::descriptor::{Access, Descriptor};
use crate::sys::signal;
use libc::{gid_t, pid_t, uid_t};
use std::ffi::{c_int, c_uint};
use std::mem::MaybeUninit;

bitflags::bitflags! {
    /// Options of `uv_spawn`.
    ///
    /// cbindgen:prefix=UV_PROCESS_
    #[derive(Clone, Copy)]
    #[repr(transparent)]
    pub struct ProcessFlags: c_uint {
        /// The child runs as `uid`, with no supplementary groups.
        const SETUID = 1;
        /// The child runs as `gid`, with no supplementary groups.
        const SETGID = 2;
        /// Ignored, except on Windows.
        const WINDOWS_VERBATIM_ARGUMENTS = 4;
        /// The child leads a session of its own.
        const DETACHED = 8;
        /// Ignored, except on Windows.
        const WINDOWS_HIDE = 16;
        /// Ignored, except on Windows.
        const WINDOWS_HIDE_CONSOLE = 32;
        /// Ignored, except on Windows.
        const WINDOWS_HIDE_GUI = 64;
        /// Ignored, except on Windows.
        const WINDOWS_FILE_PATH_EXACT_NAME = 128;
    }
}

bitflags::bitflags! {
    /// What one of a child's descriptors is to be.
    #[derive(Clone, Copy, PartialEq, Eq)]
    #[repr(transparent)]
    pub struct StdioFlags: c_int {
        /// `/dev/null` for 0 to 2, and otherwise nothing.
        const IGNORE = 0;
        /// One end of a new connection. The pipe handle in `data.stream` gets the other.
        const CREATE_PIPE = 1;
        /// The descriptor in `data.fd`.
        const INHERIT_FD = 2;
        /// The descriptor of `data.stream`.
        const INHERIT_STREAM = 4;
        /// The child reads from the new connection.
        const READABLE_PIPE = 16;
        /// The child writes to the new connection.
        const WRITABLE_PIPE = 32;
        /// For `uv_pipe` and `uv_socketpair`: that end is non-blocking.
        const NONBLOCK_PIPE = 64;
        /// Another name for the same.
        const OVERLAPPED_PIPE = 64;
    }
}

/// What a child's descriptor comes from.
#[derive(Clone, Copy)]
#[repr(C)]
pub union StdioData {
    /// A stream.
    stream: Option<Ref<Stream>>,
    /// A descriptor.
    fd: Descriptor,
}

/// One of a child's descriptors.
#[repr(C)]
pub struct StdioContainer {
    /// What it is to be.
    flags: Raw<StdioFlags>,
    /// What it comes from.
    data: StdioData,
}

/// What `uv_spawn` is to run, and how.
#[repr(C)]
pub struct ProcessOptions {
    /// Called when the child has ended. May be NULL.
    exit_cb: ExitCallback,
    /// A path, or a name to look for in the child's `PATH`.
    file: Option<Text>,
    /// The child's `argv`, which ends with NULL.
    args: Option<TextList>,
    /// Its environment, which ends with NULL; NULL for ours.
    env: Option<TextList>,
    /// Its working folder; NULL for ours.
    cwd: Option<Text>,
    /// Any `uv_process_flags`.
    flags: c_uint,
    /// How many entries `stdio` has.
    stdio_count: c_int,
    /// Its descriptors, from 0 on.
    stdio: MaybeUninit<*mut StdioContainer>,
    /// Its user, with `UV_PROCESS_SETUID`.
    uid: MaybeUninit<uid_t>,
    /// Its group, with `UV_PROCESS_SETGID`.
    gid: MaybeUninit<gid_t>,
}

impl StdioContainer {
    fn wish(&self) -> Result<Stdio> {
        let flags = StdioFlags::from_bits_retain(self.flags.bits());
        // SAFETY: it is called only where the flags say that the stream is set.
        let stream = || required(unsafe { self.data.stream });
        Ok(
            match flags
                & (StdioFlags::CREATE_PIPE | StdioFlags::INHERIT_FD | StdioFlags::INHERIT_STREAM)
            {
                StdioFlags::IGNORE => Stdio::Ignore,
                // SAFETY: the flags say that the descriptor is set.
                StdioFlags::INHERIT_FD => Stdio::Inherit(unsafe { self.data.fd }),
                StdioFlags::INHERIT_STREAM => Stdio::Inherit(stream()?.fd()),
                StdioFlags::CREATE_PIPE => {
                    let (read, write) = (
                        flags.contains(StdioFlags::WRITABLE_PIPE),
                        flags.contains(StdioFlags::READABLE_PIPE),
                    );
                    Stdio::Pipe(stream()?, Access { read, write })
                }
                _ => return Err(Error::EINVAL),
            },
        )
    }
}

impl ProcessOptions {
    fn convert(&self) -> Result<Options<'_>> {
        let flags = required(ProcessFlags::from_bits(self.flags))?;
        let id = |flag, id: &MaybeUninit<u32>| {
            // SAFETY: a flag says that its id is set.
            flags.contains(flag).then(|| unsafe { id.assume_init_read() })
        };
        Ok(Options {
            file: required(self.file.as_deref())?,
            arguments: self.args.as_ref().map_or(&[None], TextList::entries),
            environment: self.env.as_ref().map(TextList::entries),
            setup: Setup {
                descriptors: &[],
                folder: self.cwd.as_deref(),
                is_detached: flags.contains(ProcessFlags::DETACHED),
                user: id(ProcessFlags::SETUID, &self.uid),
                group: id(ProcessFlags::SETGID, &self.gid),
            },
        })
    }
}

/// Starts a child. The handle must be closed afterwards, whether or not that works.
///
/// # Safety
/// `loop` is an initialised loop; `handle` is writable and unused, and stays in place until done
/// with; `options` is valid for its type and length.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_spawn(
    r#loop: Ref<Loop>,
    handle: Uninit<Process>,
    options: &ProcessOptions,
) -> c_int {
    // SAFETY: `stdio` has `stdio_count` entries.
    let wish = |index| unsafe { (*options.stdio.assume_init().offset(index as isize)).wish() };
    spawn::spawn(
        handle,
        r#loop,
        options.exit_cb,
        options.convert(),
        (0..options.stdio_count).map(wish),
    )
    .code()
}

/// Sends the child a signal. Gives `UV_ESRCH` if it never started or has been reaped.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_process_kill(handle: Ref<Process>, signum: c_int) -> c_int {
    handle.kill(signum).code()
}

/// Sends a signal, as `kill` does.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn uv_kill(pid: c_int, signum: c_int) -> c_int {
    signal::send(pid, signum).code()
}

/// The handle's `pid`.
///
/// # Safety
/// `handle` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn uv_process_get_pid(handle: &Process) -> pid_t {
    handle.pid.get()
}
