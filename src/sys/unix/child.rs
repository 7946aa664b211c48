//! Starting children and waiting for them.

use super::descriptor::{Descriptor, OwnedDescriptor};
use super::signal::{self, Action, Mask};
use super::{check, check_number, retry};
use crate::base::{Error, Result, Text};
use std::convert::Infallible;
use std::ffi::{CStr, c_char, c_int};
use std::mem::{self, MaybeUninit};
use std::ptr;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// The signals whose action a child starts with the default of: all but the real-time ones.
const ORDINARY_SIGNALS: std::ops::Range<c_int> = 1..32;

/// Where one of a child's descriptors comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// Whatever the parent has under that number, unless it is close-on-exec.
    Untouched,
    /// `/dev/null`.
    Null,
    /// One of the parent's, which no lower entry overwrites.
    Parent(Descriptor),
}

/// All that is set up in a child before it runs its program.
pub struct Setup<'a> {
    /// Its descriptors, from 0 on.
    pub descriptors: &'a [Source],
    /// Its working folder.
    pub folder: Option<&'a CStr>,
    /// Whether it leads a session of its own.
    pub is_detached: bool,
    /// Its user.
    pub user: Option<libc::uid_t>,
    /// Its group.
    pub group: Option<libc::gid_t>,
}

/// A program to run. Both lists end with `None`.
pub struct Program<'a> {
    /// The file.
    pub path: &'a CStr,
    /// Its `argv`.
    pub arguments: &'a [Option<Text>],
    /// Its environment, if not ours.
    pub environment: Option<&'a [Option<Text>]>,
}

unsafe extern "C" {
    static environ: *const *mut c_char;
}

impl Program<'_> {
    fn lists(&self) -> Result<(*const *mut c_char, *const *mut c_char)> {
        let raw = |list: &[Option<Text>]| match list.last() {
            Some(None) => Ok(list.as_ptr().cast()),
            _ => Err(Error::EINVAL),
        };
        // SAFETY: only the pointer is read, as `execv` would.
        Ok((raw(self.arguments)?, self.environment.map_or(Ok(unsafe { environ }), raw)?))
    }

    /// Replaces this process.
    pub fn execute(&self) -> Result<Infallible> {
        let (arguments, environment) = self.lists()?;
        // SAFETY: the path is NUL-terminated and both lists end with a NULL.
        unsafe { libc::execve(self.path.as_ptr(), arguments.cast(), environment.cast()) };
        Err(Error::last())
    }
}

fn null_mode(target: c_int) -> c_int {
    if target == libc::STDIN_FILENO { libc::O_RDONLY } else { libc::O_RDWR }
}

/// Whether the process hosts CPython, whose `preexec_fn` runs from a fork handler.
pub fn needs_fork_handlers() -> bool {
    // SAFETY: the name is NUL-terminated. `dlerror` takes away the message of a failed lookup.
    unsafe {
        let is_found = !libc::dlsym(libc::RTLD_DEFAULT, c"PyOS_AfterFork_Child".as_ptr()).is_null();
        libc::dlerror();
        is_found
    }
}

/// The attributes and file actions of `posix_spawn`. Neither refers to its own address.
pub struct Spawner(libc::posix_spawnattr_t, libc::posix_spawn_file_actions_t);

impl Spawner {
    /// Records `setup`, except for the user and group, which only a fork can change.
    pub fn new(setup: &Setup) -> Result<Self> {
        // glibc would leave its own two signals ignored in the child, unless they are named too.
        let defaults = signal::set_of(ORDINARY_SIGNALS.chain([32, 33]));
        let session = if setup.is_detached { libc::POSIX_SPAWN_SETSID } else { 0 };
        let flags = (libc::POSIX_SPAWN_SETSIGDEF | libc::POSIX_SPAWN_SETSIGMASK) as i16 | session;
        // SAFETY: both objects are zeroed and then initialised, and every path is NUL-terminated.
        unsafe {
            let mut this = Self(mem::zeroed(), mem::zeroed());
            let (attributes, actions) = (&raw mut this.0, &raw mut this.1);
            check_number(libc::posix_spawnattr_init(attributes))?;
            check_number(libc::posix_spawn_file_actions_init(actions))?;
            check_number(libc::posix_spawnattr_setflags(attributes, flags))?;
            check_number(libc::posix_spawnattr_setsigdefault(attributes, &defaults))?;
            check_number(libc::posix_spawnattr_setsigmask(attributes, &signal::set_of([])))?;
            for (target, source) in (0..).zip(setup.descriptors) {
                check_number(match source {
                    Source::Untouched => 0,
                    Source::Null => libc::posix_spawn_file_actions_addopen(
                        actions,
                        target,
                        c"/dev/null".as_ptr(),
                        null_mode(target),
                        0,
                    ),
                    // Onto itself, this clears close-on-exec.
                    Source::Parent(fd) => {
                        libc::posix_spawn_file_actions_adddup2(actions, fd.0, target)
                    }
                })?;
            }
            if let Some(folder) = setup.folder {
                check_number(libc::posix_spawn_file_actions_addchdir_np(actions, folder.as_ptr()))?;
            }
            Ok(this)
        }
    }

    /// Whether `spawn` waits for the program to start and says why it did not. glibc learns that
    /// through memory shared with the child, which under qemu-user and Valgrind is only a copy.
    pub fn reports_failures() -> bool {
        const UNKNOWN: u8 = 2;
        static ANSWER: AtomicU8 = AtomicU8::new(UNKNOWN);
        if ANSWER.load(Relaxed) == UNKNOWN {
            let setup = Setup {
                descriptors: &[],
                folder: None,
                is_detached: false,
                user: None,
                group: None,
            };
            // valgrind counts an empty list of arguments as an error.
            let arguments = &[Some(c"".into()), None];
            let nothing = Program { path: c"", arguments, environment: Some(&[None]) };
            match Self::new(&setup).and_then(|spawner| spawner.spawn(&nothing)) {
                Err(Error::ENOENT) => ANSWER.store(true.into(), Relaxed),
                Ok(child) => {
                    reap_failed(child);
                    ANSWER.store(false.into(), Relaxed);
                }
                // Short of memory or processes, which tells nothing.
                Err(_) => {}
            }
        }
        ANSWER.load(Relaxed) != u8::from(false)
    }

    /// Starts a child without copying this process's memory.
    pub fn spawn(&self, program: &Program) -> Result<c_int> {
        let ((arguments, environment), mut child) = (program.lists()?, 0);
        // SAFETY: as in `execute`; `new` initialised both objects.
        check_number(unsafe {
            libc::posix_spawn(
                &raw mut child,
                program.path.as_ptr(),
                &self.1,
                &self.0,
                arguments,
                environment,
            )
        })?;
        Ok(child)
    }
}

impl Drop for Spawner {
    fn drop(&mut self) {
        // SAFETY: each is initialised, or zeroed, which is the same.
        unsafe {
            libc::posix_spawnattr_destroy(&raw mut self.0);
            libc::posix_spawn_file_actions_destroy(&raw mut self.1);
        }
    }
}

impl Setup<'_> {
    /// Starts a child by `fork`, sets it up, and has it call `execute`, which must not allocate.
    pub fn fork(&self, execute: impl FnOnce() -> Result<Infallible>) -> Result<c_int> {
        // The child reports a failure here; a successful `execve` closes it.
        let [listen, mut report] = OwnedDescriptor::pipe()?;
        if (report.0 as usize) < self.descriptors.len() {
            report = report.duplicate(self.descriptors.len() as c_int)?;
        }
        // The parent's handlers must not run in the child. Faults cannot be put off.
        let faults =
            [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGTRAP, libc::SIGSYS, libc::SIGABRT];
        let mask = signal::block_all(
            (1..signal::LIMIT as c_int).filter(|signal| !faults.contains(signal)),
        );
        // SAFETY: the child makes only async-signal-safe calls, and never returns.
        let child = check(unsafe { libc::fork() });
        if child == Ok(0) {
            let Err(error) = self.apply().and_then(|()| execute());
            let _ = report.write_all(&error.code().to_ne_bytes());
            // SAFETY: it ends the child without running anything of the parent's.
            unsafe { libc::_exit(127) }
        }
        mask.restore();
        drop(report);
        let (child, mut code) = (child?, [0; size_of::<c_int>()]);
        // If this fails, the child is taken to run, and its exit status tells otherwise.
        let _ = listen.read_bytes(&mut code);
        let Some(error) = Error::from_code(c_int::from_ne_bytes(code)) else { return Ok(child) };
        reap_failed(child);
        Err(error)
    }

    fn apply(&self) -> Result {
        for number in
            ORDINARY_SIGNALS.filter(|number| ![libc::SIGKILL, libc::SIGSTOP].contains(number))
        {
            signal::set_action(number, Action::Default)?;
        }
        for (target, source) in (0..).map(Descriptor).zip(self.descriptors) {
            let source = match *source {
                Source::Untouched => continue,
                Source::Null => {
                    OwnedDescriptor::open(c"/dev/null", null_mode(target.0), 0)?.release()
                }
                Source::Parent(fd) => fd,
            };
            if source == target {
                target.set_close_on_exec(false)?
            } else {
                source.duplicate_onto(target, false)?
            }
        }
        // SAFETY: the folder is NUL-terminated; the rest involves no memory.
        unsafe {
            if self.is_detached {
                // It fails only if a fork handler has done it already.
                libc::setsid();
            }
            self.folder.map(|folder| check(libc::chdir(folder.as_ptr()))).transpose()?;
            if self.user.is_some() || self.group.is_some() {
                // Without the privilege, the only change that succeeds below gains or sheds nothing.
                match check(libc::setgroups(0, ptr::null())) {
                    Ok(_) | Err(Error::EPERM) => {}
                    Err(error) => return Err(error),
                }
            }
            self.group.map(|group| check(libc::setgid(group))).transpose()?;
            self.user.map(|user| check(libc::setuid(user))).transpose()?;
        }
        Mask::empty().restore();
        Ok(())
    }
}

/// Waits for a child that could not start its program, and so is about to exit.
fn reap_failed(child: c_int) {
    // SAFETY: no status is asked for.
    let _ = retry(|| unsafe { libc::waitpid(child, ptr::null_mut(), 0) });
}

/// How a child ended.
#[derive(Clone, Copy)]
pub enum Ending {
    /// It exited with this status.
    Exited(u8),
    /// This signal killed it.
    Killed(u8),
}

/// Reaps a child if it has ended. Fails if someone else has reaped it.
pub fn try_reap(child: c_int) -> Result<Option<Ending>> {
    let mut status = 0;
    // SAFETY: `status` is writable.
    let reaped = retry(|| unsafe { libc::waitpid(child, &raw mut status, libc::WNOHANG) })?;
    Ok(match reaped {
        0 => None,
        _ if libc::WIFEXITED(status) => Some(Ending::Exited(libc::WEXITSTATUS(status) as u8)),
        _ if libc::WIFSIGNALED(status) => Some(Ending::Killed(libc::WTERMSIG(status) as u8)),
        // A child that we trace has only stopped.
        _ => None,
    })
}

/// Whether someone else has reaped the child, so that its id may be another process's by now.
pub fn is_gone(child: c_int) -> bool {
    let (mut details, flags) =
        (MaybeUninit::uninit(), libc::WEXITED | libc::WNOHANG | libc::WNOWAIT);
    // SAFETY: `details` is writable.
    retry(|| unsafe { libc::waitid(libc::P_PID, child as libc::id_t, details.as_mut_ptr(), flags) })
        == Err(Error::NO_CHILD)
}

/// Has `handler` run in the child of every `fork`.
pub fn on_fork(handler: extern "C" fn()) -> Result {
    // SAFETY: the library is never unloaded, so the handler stays.
    check_number(unsafe { libc::pthread_atfork(None, None, Some(handler)) })
}
