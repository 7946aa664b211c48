//! The one trace of a process: its switch, its locks, who writes it, and its end.
//!
//! Hooks add to the log, under a lock that is held for nanoseconds. The log is written out by
//! whoever needs that: the hook's own thread while the process is quiet, and a writer thread while
//! it is busy. If there can be no writer, or it falls behind, the hooks' threads write again.
//!
//! A signal handler may call `exit`, and so never return to a lock that its thread holds. Writing is
//! done with signals blocked, and may be waited for however long it takes. A hook cannot afford
//! that, so nothing waits for the log for ever.

use super::log::{Log, Step};
use super::names::Found;
use super::recorder::Recorder;
use super::settings::{INTERRUPTED, Settings};
use super::span::MILLISECOND;
use crate::base::{AtomicRef, Error, Ref, Result, memory};
use crate::sys::keeping_errno;
use crate::sys::thread::{self, Thread};
use crossbeam_utils::{Backoff, CachePadded};
use std::mem;
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// A wait for the log sleeps so many times, each a microsecond longer: over a second in all. It
/// goes by no clock, since the whole process may be stopped.
const MOST_NAPS: u64 = 1500;
/// Milliseconds between the writer's writes.
const PERIOD: u32 = 5;
/// The writer ends after so many periods in a row with no entry.
const MOST_EMPTY_PERIODS: u32 = 20;

static IS_ON: AtomicBool = AtomicBool::new(false);
static SETTINGS: AtomicRef<Settings> = AtomicRef::none();
/// Each process makes its own, since a parent's may be locked for ever.
static SESSION: AtomicRef<Session> = AtomicRef::none();

struct Session {
    process: u32,
    /// None before the first event, and again once the trace is off. Whoever needs both locks takes
    /// this one first.
    recorder: Mutex<Option<Recorder>>,
    /// On cache lines of its own, which the writer seldom touches.
    log: CachePadded<Mutex<Log>>,
    /// The last thread of our own, which may have ended.
    writer: Mutex<Option<Thread>>,
    /// Whether a thread has given up waiting for the log.
    is_stuck: AtomicBool,
}

#[inline(always)]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// Switches the trace on if the environment asks for it. No file is made until there is an event.
pub fn read_settings() {
    let settings = keeping_errno(|| memory::leak(Settings::from_environment()?).ok());
    SETTINGS.set(settings.map(Into::into));
    IS_ON.store(settings.is_some(), Relaxed);
}

/// In a forked child, leaves the parent's file behind.
pub fn after_fork() {
    if let Some(session) = SESSION.get()
        && let Ok(recorder) = session.recorder.try_lock()
        && let Some(recorder) = &*recorder
    {
        keeping_errno(|| recorder.disown());
    }
    SESSION.set(None);
    IS_ON.store(SETTINGS.get().is_some(), Relaxed);
}

/// Completes the file, and ends the writer. Threads that go on running add nothing.
pub fn finish() {
    IS_ON.store(false, Relaxed);
    let Some(session) = SESSION.get().filter(|session| session.is_ours()) else { return };
    keeping_errno(|| {
        thread::undisturbed(|| {
            let mut recorder = lock(&session.recorder);
            let result = recorder.as_mut().map_or(Ok(()), |it| it.replay(session.log()?));
            stop(
                &mut recorder,
                if session.is_stuck.load(Relaxed) { Err(INTERRUPTED) } else { result },
            );
            drop(recorder);
            let writer = lock(&session.writer).take();
            // It fails if the writer was the last thread, and so is the one that exits.
            writer?.join().ok()
        })
    });
}

/// Logs the step that `describe` gives, and returns its ticket.
#[inline(always)]
pub fn note(describe: impl FnOnce(&mut Log) -> Option<Step>) -> Option<NonZeroU64> {
    keeping_errno(|| {
        let session = Session::current()?;
        let mut log = session.log().ok()?;
        let step = describe(&mut log)?;
        let ticket = log.push(step);
        if log.is_due(step) {
            drop(log);
            session.write_in_line(ticket);
        }
        NonZeroU64::new(ticket)
    })
}

/// Whether this process has logged anything.
pub fn has_begun() -> bool {
    SESSION.get().is_some()
}

/// Sees to it that the log has a name for `kind` and `address`, or else that the trace is off.
#[cold]
#[inline(never)]
pub fn introduce(kind: &'static str, address: usize) {
    keeping_errno(|| {
        let Some(session) = Session::current() else { return };
        let Ok(Err(address)) = session.log().map(|log| log.names.find(kind, address)) else {
            return;
        };
        // The loader is asked with our locks free, since a thread that has its lock may want them.
        let found = Found::look_up(address);
        session.record(&mut |recorder| {
            recorder.add_module(&found)?;
            session.log()?.names.insert(kind, address, &found.name)
        });
    });
}

impl Session {
    #[inline(always)]
    fn current() -> Option<Ref<Self>> {
        if is_on() { SESSION.get().or_else(Self::make) } else { None }
    }

    #[cold]
    fn make() -> Option<Ref<Self>> {
        let session = Self {
            process: std::process::id(),
            recorder: Mutex::new(None),
            log: Mutex::new(Log::new()).into(),
            writer: Mutex::new(None),
            is_stuck: false.into(),
        };
        let session = memory::leak(session).inspect_err(|&error| give_up(error)).ok()?;
        Some(SESSION.get_or_set(session.into()))
    }

    /// A child made without `fork` runs no fork handler, and must not touch its parent's file.
    fn is_ours(&self) -> bool {
        self.process == std::process::id()
    }

    /// Locks the log, or else switches the trace off.
    #[inline(always)]
    fn log(&self) -> Result<MutexGuard<'_, Log>> {
        self.log.try_lock().ok().or_else(|| self.wait_for_log()).ok_or_else(|| {
            self.is_stuck.store(true, Relaxed);
            IS_ON.store(false, Relaxed);
            INTERRUPTED
        })
    }

    #[cold]
    #[inline(never)]
    fn wait_for_log(&self) -> Option<MutexGuard<'_, Log>> {
        (1..=MOST_NAPS).take_while(|_| !self.is_stuck.load(Relaxed)).find_map(|nap| {
            let backoff = Backoff::new();
            (0..10).find_map(|_| self.log.try_lock().inspect_err(|_| backoff.spin()).ok()).or_else(
                || {
                    thread::uncancellable(|| std::thread::sleep(Duration::from_micros(nap)));
                    None
                },
            )
        })
    }

    /// Runs `work` once there is a file, and ends the trace if it fails.
    #[inline(never)]
    fn record(&self, work: &mut dyn FnMut(&mut Recorder) -> Result) {
        if !self.is_ours() {
            return IS_ON.store(false, Relaxed);
        }
        thread::undisturbed(|| {
            let mut recorder = lock(&self.recorder);
            if let (None, true, Some(settings)) = (&*recorder, is_on(), SETTINGS.get()) {
                *recorder = Recorder::new(&settings).map_err(give_up).ok();
            }
            if let Some(error @ Err(_)) = recorder.as_mut().map(work) {
                stop(&mut recorder, error);
            }
        });
    }

    /// Brings the file up to date, and starts a writer if the process has become busy.
    fn write(&self) {
        self.record(&mut |recorder| {
            let mut log = self.log()?;
            let is_busy = log.has_writer || !log.can_afford();
            let needs_writer = is_busy && !mem::replace(&mut log.has_writer, true);
            recorder.replay(log)?;
            // If the next write has to wait, a span that is about to end must not show as running.
            recorder.write(if is_busy { u64::from(PERIOD) * MILLISECOND } else { 0 })?;
            if needs_writer { self.start_writer() } else { Ok(()) }
        });
    }

    /// It keeps this thread's mask, in which all signals are blocked.
    fn start_writer(&self) -> Result {
        match Thread::spawn(None, keep_writing, 0) {
            Ok(writer) => _ = lock(&self.writer).replace(writer).map(Thread::detach),
            Err(_) => self.log()?.has_writer = false,
        }
        Ok(())
    }

    #[cold]
    #[inline(never)]
    fn write_in_line(&self, ticket: u64) {
        self.write();
        let Ok(mut log) = self.log() else { return };
        log.tick();
        log.push(Step::Resume { ticket });
    }
}

/// The writer thread. It ends when things are quiet, so it keeps no process alive.
extern "C-unwind" fn keep_writing(_: usize) {
    let Some(session) = SESSION.get() else { return };
    let _ = thread::set_name(c"ruv-trace");
    let mut empty_periods = 0;
    while is_on() {
        thread::sleep(PERIOD);
        // This holds nobody up, so it may as well outwait a slow signal handler.
        let Some(mut log) = session.wait_for_log() else { continue };
        empty_periods = if log.is_empty() { empty_periods + 1 } else { 0 };
        if empty_periods == MOST_EMPTY_PERIODS {
            log.has_writer = false;
            return;
        }
        drop(log);
        session.write();
    }
}

#[cold]
fn stop(recorder: &mut Option<Recorder>, result: Result) {
    IS_ON.store(false, Relaxed);
    let Some(recorder) = recorder.take() else { return };
    match recorder.finish(result) {
        // These are no fault, and the file tells of them.
        Ok(()) | Err(Error::EFBIG | INTERRUPTED) => {}
        Err(error) => complain(error),
    }
}

/// Says why there can be no file.
#[cold]
fn give_up(error: Error) {
    if IS_ON.swap(false, Relaxed) {
        thread::undisturbed(|| complain(error));
        // Forked children would only say the same.
        SETTINGS.set(None);
    }
}

/// Called with signals blocked. The message may raise `SIGPIPE` or `SIGXFSZ`, so it is left to a
/// thread that takes those with it when it ends.
fn complain(error: Error) {
    extern "C-unwind" fn say(errno: usize) {
        SETTINGS.get().inspect(|settings| settings.complain(Error::from_errno(errno as i32)));
    }
    let errno = error.code().unsigned_abs() as usize;
    match Thread::spawn(None, say, errno) {
        Ok(thread) => _ = thread.join(),
        Err(_) => say(errno),
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
