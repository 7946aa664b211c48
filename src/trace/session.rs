//! The one trace of a process: its switch, its locks, who writes it, and its end.
//!
//! Hooks add to the log, under a lock that is held for nanoseconds. The log is written out by
//! whoever needs that: the hook's own thread while the process is quiet, and a writer thread while
//! it is busy. If there can be no writer, or it falls behind, the hooks' threads write again.

use super::log::{Log, Step};
use super::names::Found;
use super::recorder::Recorder;
use super::settings::Settings;
use super::span::MILLISECOND;
use crate::base::{AtomicRef, Error, Ref, Result, memory};
use crate::sys::thread::{self, Thread};
use crate::sys::{keeping_errno, signal};
use crossbeam_utils::CachePadded;
use std::mem;
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Milliseconds that exit waits for a lock, which a signal handler that exits may never get.
const EXIT_PATIENCE: u32 = 1000;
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
        thread::uncancellable(|| {
            drop(lock_unless_stuck(&session.log)?);
            let mut recorder = lock_unless_stuck(&session.recorder)?;
            let result = recorder.as_mut().map_or(Ok(()), |it| it.replay(lock(&session.log)));
            stop(&mut recorder, result);
            drop(recorder);
            let writer = lock(&session.log).writer.take();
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
        let mut log = lock(&session.log);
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
        let Err(address) = lock(&session.log).names.find(kind, address) else { return };
        // The loader is asked with our locks free, since a thread that has its lock may want them.
        let found = Found::look_up(address);
        session.record(&mut |recorder| {
            recorder.add_module(&found)?;
            lock(&session.log).names.insert(kind, address, &found.name)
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
        let log = Mutex::new(Log::new()).into();
        let session = Self { process: std::process::id(), recorder: Mutex::new(None), log };
        let session = memory::leak(session).inspect_err(|&error| give_up(error)).ok()?;
        Some(SESSION.get_or_set(session.into()))
    }

    /// A child made without `fork` runs no fork handler, and must not touch its parent's file.
    fn is_ours(&self) -> bool {
        self.process == std::process::id()
    }

    /// Runs `work` once there is a file, and ends the trace if it fails.
    #[inline(never)]
    fn record(&self, work: &mut dyn FnMut(&mut Recorder) -> Result) {
        if !self.is_ours() {
            return IS_ON.store(false, Relaxed);
        }
        thread::uncancellable(|| {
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
            let mut log = lock(&self.log);
            let is_busy = log.has_writer || !log.can_afford();
            let needs_writer = is_busy && !mem::replace(&mut log.has_writer, true);
            recorder.replay(log)?;
            // If the next write has to wait, a span that is about to end must not show as running.
            recorder.write(if is_busy { u64::from(PERIOD) * MILLISECOND } else { 0 })?;
            if needs_writer {
                self.start_writer();
            }
            Ok(())
        });
    }

    fn start_writer(&self) {
        let mask = signal::block_every();
        let writer = Thread::spawn(None, keep_writing, 0).ok();
        mask.restore();
        let mut log = lock(&self.log);
        log.has_writer &= writer.is_some();
        let _ = mem::replace(&mut log.writer, writer).map(Thread::detach);
    }

    #[cold]
    #[inline(never)]
    fn write_in_line(&self, ticket: u64) {
        self.write();
        let mut log = lock(&self.log);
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
        let mut log = lock(&session.log);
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
    let (Some(recorder), Some(settings)) = (recorder.take(), SETTINGS.get()) else { return };
    match recorder.finish(result) {
        // The size limit is no fault, and the file tells of it.
        Ok(()) | Err(Error::EFBIG) => {}
        Err(error) => settings.complain(error),
    }
}

/// Says why there can be no file.
#[cold]
fn give_up(error: Error) {
    if let (true, Some(settings)) = (IS_ON.swap(false, Relaxed), SETTINGS.get()) {
        thread::uncancellable(|| settings.complain(error));
    }
    // Forked children would only say the same.
    SETTINGS.set(None);
}

#[inline(always)]
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn lock_unless_stuck<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    (0..EXIT_PATIENCE).find_map(|_| mutex.try_lock().inspect_err(|_| thread::sleep(1)).ok())
}
