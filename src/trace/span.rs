//! A stretch of time on a track, and the event that it becomes.

use super::json::{Json, three_digits};
use super::names::Name;
use crate::base::Result;
use crate::sys::thread::Thread;
use std::cell::Cell;

/// In nanoseconds. No span starts sooner after the origin, so that a time has no leading zeros.
pub const MILLISECOND: u64 = 1_000_000;

/// The row that a loop or a pool thread has in the trace. It gets its number on first use.
#[derive(Default)]
pub struct Track {
    pub(super) number: Cell<u32>,
    /// Whether time may have passed on it since the clock was last read.
    pub(super) has_worked: Cell<bool>,
}

impl Track {
    pub(super) const fn new() -> Self {
        Self { number: Cell::new(0), has_worked: Cell::new(false) }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Category {
    Phase,
    Sleep,
    Callback,
    Request,
}

#[derive(Clone, Copy)]
pub struct Span {
    pub category: Category,
    pub name: Name,
    /// A request's wait in nanoseconds, or the address of a callback whose name lacks a symbol.
    pub detail: u64,
    pub track: u32,
    /// In nanoseconds.
    pub start: u64,
    pub ticket: u64,
    pub thread: Thread,
    /// Where that thread's stack had got to. Whatever is inside the span has a lower address.
    pub frame: usize,
}

/// How things stand with a span when its event ends.
#[derive(Clone, Copy)]
pub enum End {
    Returned,
    /// It never returned, and has just been found to be over.
    Unfinished,
    /// It is still going on, so the event will be written over.
    Running,
}

impl Span {
    pub fn is_phase(&self) -> bool {
        self.category == Category::Phase
    }
}

/// Text that many events in a row have in common, which is so made only once.
#[derive(Default)]
struct Memo {
    key: Option<u64>,
    text: Json,
}

impl Memo {
    #[inline(always)]
    fn get(&mut self, key: u64, make: impl FnOnce(&mut Json) -> &mut Json) -> Result<&[u8]> {
        if self.key.replace(key) != Some(key) {
            self.text.clear();
            make(&mut self.text);
        }
        self.text.bytes()
    }
}

/// Turns spans into events.
pub struct Printer {
    /// What is taken off each time: whole milliseconds, in nanoseconds.
    origin: u64,
    head: Memo,
    milliseconds: Memo,
}

impl Printer {
    pub fn new(origin: u64) -> Self {
        Self { origin, head: Memo::default(), milliseconds: Memo::default() }
    }

    #[inline(never)]
    pub fn print(
        &mut self,
        span: &Span,
        end: End,
        time: u64,
        process: u32,
        json: &mut Json,
    ) -> Result {
        json.raw(self.head.get(span.track.into(), |head| head.event(process, span.track))?);
        json.raw(span.name.as_bytes());
        if span.category == Category::Callback && span.detail != 0 {
            json.raw(b" ").hexadecimal(span.detail as usize);
        }
        json.raw(match span.category {
            Category::Phase => br#"","cat":"phase","ph":"X","ts":"#,
            Category::Sleep => br#"","cat":"sleep","ph":"X","ts":"#,
            Category::Callback => br#"","cat":"callback","ph":"X","ts":"#,
            Category::Request => br#"","cat":"pool","ph":"X","ts":"#,
        });
        let start = span.start - self.origin;
        let (whole, rest) = (start / MILLISECOND, start % MILLISECOND);
        json.raw(self.milliseconds.get(whole, |text| text.decimal(whole))?);
        json.fixed(&three_digits(rest / 1000)).fraction(rest);
        json.fixed(br#","dur":"#).microseconds(time.saturating_sub(span.start));
        let flag: &[u8] = match end {
            End::Returned => b"",
            End::Unfinished => br#""unfinished":true"#,
            End::Running => br#""running":true"#,
        };
        if span.category == Category::Request {
            json.raw(br#","args":{"wait_us":"#).microseconds(span.detail);
            json.raw(if flag.is_empty() { b"" } else { b"," }).raw(flag).raw(b"}");
        } else if !flag.is_empty() {
            json.raw(br#","args":{"#).raw(flag).raw(b"}");
        }
        json.fixed(b"}");
        Ok(())
    }
}
