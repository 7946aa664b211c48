//! Turns the log into events, and writes them.
//!
//! The spans that are open are kept here and not on the stack, so one that an exception, `longjmp`
//! or `pthread_exit` left behind is closed as soon as anything shows that it is over.

use super::json::Json;
use super::log::{Entries, Entry, Log, Step};
use super::names::{Found, file_name};
use super::output::Output;
use super::settings::Settings;
use super::span::{Category, End, MILLISECOND, Printer, Span};
use crate::base::memory::{System, Vector};
use crate::base::{Error, Result};
use crate::sys::thread::Thread;
use crate::sys::{clock, symbols};
use std::mem;
use std::sync::MutexGuard;

const MOST_OPEN_SPANS: usize = 8 << 10;
const SECOND: u64 = 1000 * MILLISECOND;

/// The second that a file's times count from. Readers keep times as doubles, which cannot hold the
/// nanoseconds of a machine that has been up for months, and then drop events that seem to overlap.
/// It is a round number so that files share it, and lies well before the first entry.
fn origin() -> u64 {
    (clock::monotonic() / SECOND).saturating_sub(1000) / 1_000_000 * 1_000_000
}

pub struct Recorder {
    output: Output,
    process: u32,
    /// The memory that the log gets in exchange for its entries.
    spare: Entries,
    /// The events that have yet to be written.
    events: Json,
    printer: Printer,
    /// The spans of all threads, in the order that they began.
    open: Vector<Span, System>,
    /// The highest track that has been given its name.
    last_track: u32,
    last_time: u64,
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
        let origin = origin();
        let event = events.event(process, 0).raw(br#"clock_origin","ph":"M","args":{"seconds":"#);
        event.decimal(origin).raw(b"}}");
        Ok(Self {
            output: Output::create(settings.make_folder()?, process, &mut events)?,
            process,
            spare: Entries::default(),
            events,
            printer: Printer::new(origin * SECOND),
            open: Vector::default(),
            last_track: 0,
            last_time: origin * SECOND + MILLISECOND,
        })
    }

    /// Notes which file has a callback's symbol, if the loader had none.
    pub fn add_module(&mut self, found: &Found) -> Result {
        if let module @ [_, ..] = found.module.bytes()? {
            let event = self.events.event(self.process, 0).metadata(b"callback_module", b"name");
            event.raw(found.name.bytes()?).raw(br#"","path":""#).escaped(module).end_metadata();
        }
        Ok(())
    }

    /// Takes all that is in the log, lets go of it, and catches up with the present.
    pub fn replay(&mut self, mut log: MutexGuard<Log>) -> Result {
        let mut entries = mem::take(&mut self.spare);
        let now = log.take(&mut entries)?;
        drop(log);
        for entry in entries.iter() {
            self.follow(entry)?;
            if self.events.len() >= self.output.batch {
                let lasting = self.events.len();
                self.output.append(&mut self.events, lasting)?;
            }
        }
        self.spare = entries;
        self.last_time = self.last_time.max(now);
        Ok(())
    }

    /// Writes the events so far, and what each thread has been in for `least_age` nanoseconds.
    pub fn write(&mut self, least_age: u64) -> Result {
        let lasting = self.events.len();
        for index in (0..self.open.len()).rev() {
            let span = &self.open[index];
            // A phase with nothing inside is about to end.
            let is_ending = span.is_phase() && self.innermost(span.thread) == Some(index);
            if !is_ending && span.start + least_age <= self.last_time {
                self.print(index, End::Running)?;
            }
        }
        self.output.append(&mut self.events, lasting)
    }

    /// Ends the file, with all that was replayed unless `result` is an error already.
    pub fn finish(mut self, result: Result) -> Result {
        let result = result.and_then(|()| {
            (0..self.open.len()).rev().try_for_each(|index| self.close(index, End::Unfinished))?;
            self.write(0)
        });
        self.output.close(result, self.events);
        result
    }

    /// Lets go of a parent process's file.
    pub fn disown(&self) {
        self.output.disown();
    }

    fn follow(&mut self, &Entry { time, thread, step }: &Entry) -> Result {
        self.last_time = self.last_time.max(time);
        match step {
            Step::Begin { category, name, detail, mut track, frame } => {
                match (category, self.innermost(thread)) {
                    (Category::Phase, _) => self.clear_track(track, b"loop", thread, frame)?,
                    (Category::Request, _) => {
                        self.clear_track(track, b"pool thread", thread, usize::MAX)?
                    }
                    (_, Some(index)) => track = self.open[index].track,
                    (_, None) => return Ok(()),
                }
                if self.open.len() == MOST_OPEN_SPANS {
                    return Err(Error::ENOBUFS);
                }
                let (start, ticket) = (self.step(), time);
                self.open.push(Span { category, name, detail, track, start, ticket, thread, frame })
            }
            Step::Leave { track, frame } => self.clear_track(track, b"loop", thread, frame),
            Step::End { ticket } => {
                // It may be closed already, or be a parent process's.
                let Some(index) = self.find(ticket) else { return Ok(()) };
                while let Some(inner) = self.innermost(thread).filter(|&inner| inner > index) {
                    self.close(inner, End::Unfinished)?;
                }
                self.close(index, End::Returned)
            }
            Step::Resume { ticket } => {
                if let Some(index) = self.find(ticket) {
                    self.open[index].start = self.step();
                }
                Ok(())
            }
        }
    }

    /// A time just after the last. No two are the same, so events nest however coarse the clock is.
    fn step(&mut self) -> u64 {
        self.last_time += 1;
        self.last_time
    }

    fn find(&self, ticket: u64) -> Option<usize> {
        self.open.iter().rposition(|span| span.ticket == ticket)
    }

    fn innermost(&self, thread: Thread) -> Option<usize> {
        self.open.iter().rposition(|span| span.thread == thread)
    }

    /// Closes what cannot be going on if `thread` is between two phases or requests on `track`,
    /// which is given `name` if it is new.
    fn clear_track(&mut self, track: u32, name: &[u8], thread: Thread, frame: usize) -> Result {
        if track > self.last_track {
            self.last_track = track;
            let event = self.events.event(self.process, track);
            event.metadata(b"thread_name", b"name").raw(name).end_metadata();
        }
        let (mut is_inside_callback, mut was_left) = (false, false);
        for index in (0..self.open.len()).rev() {
            let span = &self.open[index];
            let is_over = if span.thread == thread {
                is_inside_callback |= !span.is_phase() && span.frame > frame;
                !is_inside_callback
            } else {
                span.track == track
            };
            if is_over {
                was_left |= !span.is_phase();
                self.close(index, if was_left { End::Unfinished } else { End::Returned })?;
            }
        }
        Ok(())
    }

    fn print(&mut self, index: usize, end: End) -> Result {
        let time = self.step();
        self.printer.print(&self.open[index], end, time, self.process, &mut self.events)
    }

    #[inline(never)]
    fn close(&mut self, index: usize, end: End) -> Result {
        self.print(index, end)?;
        self.open.remove(index..=index);
        Ok(())
    }
}
