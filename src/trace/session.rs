//! The one trace of a process: its switch, its lock, and its life from first use to exit.

use super::names::Found;
use super::recorder::{Activity, Recorder};
use super::settings::Settings;
use crate::base::{AtomicRef, Error, Result, memory};
use crate::sys::{keeping_errno, thread};
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

/// Milliseconds that exit waits for the lock, which a signal handler that exits may never get.
const EXIT_PATIENCE: u32 = 1000;

static IS_ON: AtomicBool = AtomicBool::new(false);
static SETTINGS: AtomicRef<Settings> = AtomicRef::none();
/// Each process makes its own, since a parent's may be locked for ever.
static SESSION: AtomicRef<Session> = AtomicRef::none();

struct Session {
    process: u32,
    /// None before the first event, and again once the trace is off.
    recorder: Mutex<Option<Recorder>>,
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

/// Completes the file. Threads that go on running add nothing to it.
pub fn finish() {
    IS_ON.store(false, Relaxed);
    let Some(session) = SESSION.get().filter(|session| session.process == std::process::id())
    else {
        return;
    };
    keeping_errno(|| {
        for _ in 0..EXIT_PATIENCE {
            if let Ok(mut recorder) = session.recorder.try_lock() {
                return stop(&mut recorder, Ok(()));
            }
            thread::uncancellable(|| thread::sleep(1));
        }
    });
}

/// Notes what this thread goes on to do, and gives what [`end`] needs.
#[cold]
#[inline(never)]
pub fn begin(activity: Activity) -> Option<NonZeroU64> {
    let mut start = None;
    let frame = (&raw const start).addr();
    let mut is_named = true;
    record(&mut |recorder| {
        if let Activity::Callback { address, .. } = activity {
            is_named = !recorder.names.wants(address);
        }
        if is_named {
            start = recorder.begin(activity, frame)?;
        }
        Ok(())
    });
    if let (Activity::Callback { address, .. }, false) = (activity, is_named) {
        learn(address);
        record(&mut |recorder| recorder.begin(activity, frame).map(|time| start = time));
    }
    NonZeroU64::new(start?)
}

#[cold]
#[inline(never)]
pub fn end(start: NonZeroU64) {
    // A child that was forked inside the span needs no file for this.
    if SESSION.get().is_some() {
        record(&mut |recorder| recorder.end(start.get()));
    }
}

#[cold]
#[inline(never)]
pub fn introduce(address: usize) {
    let mut is_wanted = false;
    record(&mut |recorder| {
        is_wanted = recorder.names.wants(address);
        Ok(())
    });
    if is_wanted {
        learn(address);
    }
}

/// The loader is asked with our lock free, since a thread that has the loader's may want ours.
fn learn(address: usize) {
    keeping_errno(|| {
        let found = Found::look_up(address);
        record(&mut |recorder| recorder.learn(address, &found));
    });
}

/// Runs `change` under the lock, and ends the trace if it fails.
#[inline(never)]
fn record(change: &mut dyn FnMut(&mut Recorder) -> Result) {
    keeping_errno(|| {
        let Some(session) = SESSION.get().or_else(|| {
            let session = Session { process: std::process::id(), recorder: Mutex::new(None) };
            Some(SESSION.get_or_set(memory::leak(session).ok()?.into()))
        }) else {
            return;
        };
        let mut recorder = session.recorder.lock().unwrap_or_else(PoisonError::into_inner);
        if recorder.is_none() && is_on() {
            *recorder = thread::uncancellable(start);
        }
        if let Some(error @ Err(_)) = recorder.as_mut().map(change) {
            stop(&mut recorder, error);
        }
    });
}

#[cold]
fn start() -> Option<Recorder> {
    let settings = SETTINGS.get()?;
    let recorder = Recorder::new(&settings);
    if let Err(error) = recorder {
        settings.complain(error);
        IS_ON.store(false, Relaxed);
        // Forked children would only say the same.
        SETTINGS.set(None);
    }
    recorder.ok()
}

#[cold]
fn stop(recorder: &mut Option<Recorder>, result: Result) {
    IS_ON.store(false, Relaxed);
    let (Some(recorder), Some(settings)) = (recorder.take(), SETTINGS.get()) else { return };
    thread::uncancellable(|| match recorder.finish(result) {
        // The size limit is no fault, and the file tells of it.
        Ok(()) | Err(Error::EFBIG) => {}
        Err(error) => settings.complain(error),
    });
}
