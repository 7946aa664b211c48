//! Turns beginnings and ends into events, and decides when to write them.
//!
//! The spans that are open are kept here and not on the stack, so one that an exception, `longjmp`
//! or `pthread_exit` left behind is closed as soon as anything shows that it is over.

use super::json::Json;
use super::names::{Found, Names, file_name};
use super::output::Output;
use super::settings::Settings;
use super::span::{Category, End, Span, Track};
use crate::base::memory::{System, Vector};
use crate::base::{Error, Result};
use crate::sys::thread::{self, Thread};
use crate::sys::{clock, symbols};
use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// So many bytes of events are always worth a write.
const BATCH: usize = 64 << 10;
const MOST_OPEN_SPANS: usize = 8 << 10;

/// Smaller writes keep the file current in case the process is killed. One is earned in so many
/// nanoseconds, and up to `SAVINGS` nanoseconds' worth can be saved up.
const WRITE_PRICE: u64 = 2_000_000;
const SAVINGS: u64 = 256 * WRITE_PRICE;
/// The price rises by so much for each byte that will only be written over.
const BYTE_PRICE: u64 = 250;

/// It goes on counting in a forked child, which so knows the tracks of its parent's file.
static NEXT_TRACK: AtomicU32 = AtomicU32::new(1);

thread_local! {
    static POOL_TRACK: Track = const { Track(Cell::new(0)) };
}

/// What a thread goes on to do.
#[derive(Clone, Copy)]
pub enum Activity<'a> {
    Phase(&'a Track, &'static str),
    /// It returns from running this loop.
    Outside(&'a Track),
    Sleep,
    Callback {
        kind: &'static str,
        address: usize,
    },
    Request {
        kind: &'static str,
        waited: u64,
    },
}

pub struct Recorder {
    output: Output,
    process: u32,
    /// The events that have yet to be written.
    events: Json,
    pub names: Names,
    /// The spans of all threads, in the order that they began.
    open: Vector<Span, System>,
    first_track: u32,
    last_time: u64,
    /// When the writes so far will have been earned.
    paid_at: u64,
    /// Whether the file's tail shows open spans, which must be taken back as soon as one ends.
    shows_open_spans: bool,
    /// Whether anything but phases has begun or ended since the last chance to write.
    has_news: bool,
}

impl Recorder {
    pub fn new(settings: &Settings) -> Result<Self> {
        let process = std::process::id();
        let mut events = Json::default();
        events.raw(b"{\"traceEvents\":[\n{\"pid\":").decimal(process);
        events.raw(br#","tid":0,"name":""#).metadata(b"process_name", b"name");
        symbols::with_program(&mut |path| {
            events.escaped(file_name(path));
        });
        events.end_metadata();
        if let label @ [_, ..] = settings.label.bytes()? {
            let event = events.event(process, 0).metadata(b"process_labels", b"labels");
            event.raw(label).end_metadata();
        }
        Ok(Self {
            output: Output::create(settings.make_folder()?, process, &mut events)?,
            process,
            events,
            names: Names::default(),
            open: Vector::default(),
            first_track: NEXT_TRACK.load(Relaxed),
            last_time: 0,
            paid_at: 0,
            shows_open_spans: false,
            has_news: false,
        })
    }

    /// Keeps the name of a callback, and notes which file has its symbol if the loader had none.
    pub fn learn(&mut self, address: usize, found: &Found) -> Result {
        let name = found.name.bytes()?;
        if let module @ [_, ..] = found.module.bytes()? {
            let event = self.events.event(self.process, 0).metadata(b"callback_module", b"name");
            event.raw(name).raw(br#"","path":""#).escaped(module).end_metadata();
        }
        self.names.insert(address, name)
    }

    /// Opens a span, and gives its start. `frame` is an address on the caller's stack.
    pub fn begin(&mut self, activity: Activity, frame: usize) -> Result<Option<u64>> {
        let (thread, now) = (Thread::current(), self.tick());
        let innermost = self.innermost(thread).map(|index| self.open[index].track);
        let (category, name, track) = match activity {
            Activity::Phase(track, name) => {
                (Category::Phase, name, Some(self.clear_track(track, b"loop", frame)))
            }
            Activity::Outside(track) => {
                self.clear_track(track, b"loop", frame);
                self.has_news = true;
                (Category::Phase, "", None)
            }
            Activity::Sleep => (Category::Sleep, "sleep", innermost),
            Activity::Callback { kind, address } => {
                (Category::Callback { address }, kind, innermost)
            }
            Activity::Request { kind, waited } => {
                let track =
                    POOL_TRACK.with(|track| self.clear_track(track, b"pool thread", usize::MAX));
                (Category::Request { waited }, kind, Some(track))
            }
        };
        let Some(track) = track else { return self.write_if_due(now).map(|_| None) };
        if self.open.len() == MOST_OPEN_SPANS {
            return Err(Error::ENOBUFS);
        }
        let mut span = Span { category, name, track, start: self.step(), thread, frame };
        self.open.push(span)?;
        self.has_news |= !span.is_phase();
        if self.write_if_due(now)? {
            // The write is not this span's doing.
            span.start = self.tick();
            self.open.pop();
            self.open.push(span)?;
        }
        Ok(Some(span.start))
    }

    /// Closes the span that began at `start`, unless it is closed already or is a parent process's.
    pub fn end(&mut self, start: u64) -> Result {
        let Some(index) = self.open.iter().rposition(|span| span.start == start) else {
            return Ok(());
        };
        let (thread, now) = (self.open[index].thread, self.tick());
        while let Some(inner) = self.innermost(thread).filter(|&inner| inner > index) {
            self.close(inner, End::Unfinished);
        }
        self.close(index, End::Returned);
        self.write_if_due(now).map(drop)
    }

    /// Ends the file, with everything up to now unless `result` is an error already.
    pub fn finish(mut self, result: Result) -> Result {
        let result = result.and_then(|()| {
            self.tick();
            for index in (0..self.open.len()).rev() {
                self.close(index, End::Unfinished);
            }
            self.write(self.events.len())
        });
        self.output.close(result);
        result
    }

    /// Lets go of a parent process's file.
    pub fn disown(&self) {
        self.output.disown();
    }

    /// Reads the clock.
    fn tick(&mut self) -> u64 {
        self.last_time = clock::monotonic().max(self.step());
        self.last_time
    }

    /// A time just after the last. No two are the same, so events nest however coarse the clock is.
    fn step(&mut self) -> u64 {
        self.last_time += 1;
        self.last_time
    }

    fn innermost(&self, thread: Thread) -> Option<usize> {
        self.open.iter().rposition(|span| span.thread == thread)
    }

    /// Closes what cannot be going on if this thread is between two phases or requests on `track`,
    /// and gives the track's number.
    fn clear_track(&mut self, track: &Track, name: &[u8], frame: usize) -> u32 {
        let (thread, track) = (Thread::current(), self.number(track, name));
        let (mut is_inside_callback, mut was_left) = (false, false);
        for index in (0..self.open.len()).rev() {
            let span = self.open[index];
            let is_over = if span.thread == thread {
                is_inside_callback |= !span.is_phase() && span.frame > frame;
                !is_inside_callback
            } else {
                span.track == track
            };
            if is_over {
                was_left |= !span.is_phase();
                self.close(index, if was_left { End::Unfinished } else { End::Returned });
            }
        }
        track
    }

    fn number(&mut self, track: &Track, name: &[u8]) -> u32 {
        if track.0.get() < self.first_track {
            track.0.set(NEXT_TRACK.fetch_add(1, Relaxed));
            let event = self.events.event(self.process, track.0.get());
            event.metadata(b"thread_name", b"name").raw(name).end_metadata();
        }
        track.0.get()
    }

    #[inline(never)]
    fn close(&mut self, index: usize, end: End) {
        let (span, time) = (self.open[index], self.step());
        span.write(end, time, self.process, &self.names, &mut self.events);
        self.has_news |= !span.is_phase();
        self.open.remove(index..=index);
    }

    /// Says whether it wrote.
    fn write_if_due(&mut self, now: u64) -> Result<bool> {
        let lasting = self.events.bytes()?.len();
        let has_news = std::mem::take(&mut self.has_news);
        let can_afford = self.paid_at <= now + SAVINGS;
        if lasting < BATCH && !(has_news && (can_afford || self.shows_open_spans)) {
            return Ok(false);
        }
        if can_afford {
            self.add_open_spans();
        }
        let passing = (self.events.len() - lasting) as u64;
        if can_afford || self.shows_open_spans {
            self.paid_at = self.paid_at.max(now) + WRITE_PRICE + passing * BYTE_PRICE;
        }
        self.shows_open_spans = passing > 0;
        self.write(lasting).map(|()| true)
    }

    /// Adds what each thread is in the middle of. A phase with nothing inside is about to end.
    fn add_open_spans(&mut self) {
        for index in (0..self.open.len()).rev() {
            let (span, time) = (self.open[index], self.step());
            if !span.is_phase() || self.innermost(span.thread) != Some(index) {
                span.write(End::Running, time, self.process, &self.names, &mut self.events);
            }
        }
    }

    fn write(&mut self, lasting: usize) -> Result {
        // A child made without `fork` runs no fork handler, and must not touch its parent's file.
        if self.process != std::process::id() {
            self.events.clear();
            return Ok(());
        }
        thread::uncancellable(|| self.output.append(&mut self.events, lasting))
    }
}
