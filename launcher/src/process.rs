//! Starts the program with this process's signal dispositions, mask and descriptors.
//!
//! `std::process::Command` would reset some of those. The launcher has one thread throughout.

use anyhow::{Error, Result};
use libc::{SIG_DFL, SIGCHLD, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, pid_t, sigset_t};
use std::ffi::{CString, OsString, c_int};
use std::os::unix::{ffi::OsStrExt, fs::MetadataExt};
use std::{env, io, mem, path::Path, ptr};

pub struct Launch {
    path: CString,
    arguments: Vec<CString>,
    variables: Vec<(&'static str, OsString)>,
}

/// How a child ended.
pub struct Ending {
    pub process: pid_t,
    status: c_int,
    /// When, in microseconds on the monotonic clock.
    pub time: f64,
}

impl Launch {
    /// `command` starts with the name that the program is to know itself by.
    pub fn new(path: &Path, command: &[OsString]) -> Result<Self> {
        let arguments = command.iter().map(|argument| CString::new(argument.as_bytes()));
        Ok(Self {
            path: CString::new(path.as_os_str().as_bytes())?,
            arguments: arguments.collect::<Result<_, _>>()?,
            variables: Vec::new(),
        })
    }

    pub fn set(&mut self, name: &'static str, value: OsString) {
        self.variables.push((name, value));
    }

    /// Becomes the program, or says why it could not.
    pub fn execute(&self) -> Error {
        let arguments = self.arguments.iter().map(|argument| argument.as_ptr());
        let arguments = Vec::from_iter(arguments.chain([ptr::null()]));
        // SAFETY: no other thread reads the environment, and the list ends with a null. Unlike
        // `execv`, this gives a script with no `#!` line to the shell.
        unsafe {
            self.variables.iter().for_each(|(name, value)| env::set_var(name, value));
            libc::execvp(self.path.as_ptr(), arguments.as_ptr());
        }
        Error::from(io::Error::last_os_error()).context(self.path.to_string_lossy().into_owned())
    }

    /// Runs the program as a child, passes signals on, and waits for its end. Signals are left
    /// blocked, so that none takes the place of its status.
    pub fn supervise(&self, fail: fn(&Error) -> c_int) -> Result<Ending> {
        // SAFETY: the sets are valid as zeros, and a process with one thread may do anything after
        // a fork.
        unsafe {
            let (mut all, mut mask) = mem::zeroed();
            libc::sigfillset(&mut all);
            libc::sigprocmask(libc::SIG_BLOCK, &all, &mut mask);
            // While it is ignored, a child leaves no status.
            let on_child = libc::signal(SIGCHLD, SIG_DFL);
            let launcher = libc::getpid();
            match libc::fork() {
                -1 => Err(Error::from(io::Error::last_os_error()).context("cannot fork")),
                0 => {
                    // SIGKILL cannot be passed on.
                    libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                    if libc::getppid() != launcher {
                        libc::raise(libc::SIGKILL);
                    }
                    libc::signal(SIGCHLD, on_child);
                    libc::sigprocmask(libc::SIG_SETMASK, &mask, ptr::null_mut());
                    libc::_exit(fail(&self.execute()))
                }
                process => {
                    let status = wait_for(process, &all);
                    Ok(Ending { process, status, time: monotonic_microseconds() })
                }
            }
        }
    }
}

fn wait_for(child: pid_t, all: &sigset_t) -> c_int {
    let is_job_control = |signal| matches!(signal, SIGTSTP | SIGTTIN | SIGTTOU);
    let mut is_asked_to_stop = false;
    loop {
        // SAFETY: the results are writable and valid as zeros. The child is signalled only before
        // it is reaped, so its id is still its own.
        unsafe {
            let (mut details, mut status) = mem::zeroed();
            let signal = libc::sigwaitinfo(all, &mut details);
            is_asked_to_stop |= is_job_control(signal);
            if signal > 0 && signal != SIGCHLD {
                // The terminal signals the whole group, except to tell a session's leader of a
                // hang-up.
                let is_hang_up = signal == libc::SIGHUP && libc::getsid(0) == libc::getpid();
                let is_from_terminal = details.si_code == libc::SI_KERNEL
                    && !is_hang_up
                    && !matches!(signal, libc::SIGALRM | libc::SIGXCPU);
                if !is_from_terminal && details.si_pid() != child {
                    libc::kill(child, signal);
                }
            } else if libc::waitpid(child, &mut status, libc::WNOHANG | libc::WUNTRACED) == child {
                if !libc::WIFSTOPPED(status) {
                    return status;
                }
                // The shell is waiting for this process to stop. Whoever sent the child alone a
                // SIGSTOP will continue it alone, too.
                if mem::take(&mut is_asked_to_stop) || is_job_control(libc::WSTOPSIG(status)) {
                    libc::raise(SIGSTOP);
                }
            }
        }
    }
}

impl Ending {
    pub fn is_killed(&self) -> bool {
        libc::WIFSIGNALED(self.status)
    }

    /// Ends this process in the same way.
    pub fn imitate(&self) -> ! {
        if !self.is_killed() {
            std::process::exit(libc::WEXITSTATUS(self.status));
        }
        let signal = libc::WTERMSIG(self.status);
        // SAFETY: the set is valid as zeros.
        unsafe {
            // A core dump of the launcher would replace the program's.
            libc::prctl(libc::PR_SET_DUMPABLE, 0);
            let mut set = mem::zeroed();
            libc::sigaddset(&mut set, signal);
            libc::signal(signal, SIG_DFL);
            libc::raise(signal);
            libc::sigprocmask(libc::SIG_UNBLOCK, &set, ptr::null_mut());
        }
        // A container's first process survives its own signals.
        std::process::exit(128 + signal)
    }
}

fn monotonic_microseconds() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as f64 * 1e6 + time.tv_nsec as f64 / 1e3
}

pub fn may_execute(path: &Path) -> bool {
    let Ok(path) = CString::new(path.as_os_str().as_bytes()) else { return false };
    // SAFETY: the path is NUL-terminated.
    unsafe { libc::access(path.as_ptr(), libc::X_OK) == 0 }
}

/// Whether running the file puts the loader in its secure mode, in which it preloads no path.
pub fn gains_privileges(path: &Path) -> bool {
    let (Ok(file), Ok(path)) = (path.metadata(), CString::new(path.as_os_str().as_bytes())) else {
        return false;
    };
    // SAFETY: both names are NUL-terminated, and a size of 0 only asks whether there is a value.
    let (user, group, capabilities) = unsafe {
        let name = c"security.capability".as_ptr();
        (libc::getuid(), libc::getgid(), libc::getxattr(path.as_ptr(), name, ptr::null_mut(), 0))
    };
    let has = |bits| file.mode() & bits == bits;
    (has(libc::S_ISUID) && file.uid() != user)
        || (has(libc::S_ISGID | libc::S_IXGRP) && file.gid() != group)
        || (capabilities > 0 && user != 0)
}
