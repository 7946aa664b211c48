//! A stretch of time on a track, and the event that it becomes.

use super::json::Json;
use super::names::Names;
use crate::sys::thread::Thread;
use std::cell::Cell;

/// The row that a loop or a pool thread has in the trace. It gets its number on first use.
#[derive(Default)]
pub struct Track(pub(super) Cell<u32>);

#[derive(Clone, Copy)]
pub enum Category {
    Phase,
    Sleep,
    Callback { address: usize },
    Request { waited: u64 },
}

#[derive(Clone, Copy)]
pub struct Span {
    pub category: Category,
    pub name: &'static str,
    pub track: u32,
    /// In nanoseconds. No two spans have the same, so this also identifies it.
    pub start: u64,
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
        matches!(self.category, Category::Phase)
    }

    pub fn write(&self, end: End, time: u64, process: u32, names: &Names, json: &mut Json) {
        json.event(process, self.track).raw(self.name.as_bytes());
        let category: &[u8] = match self.category {
            Category::Phase => b"phase",
            Category::Sleep => b"sleep",
            Category::Callback { address } => {
                names.write(address, json.raw(b" "));
                b"callback"
            }
            Category::Request { .. } => b"pool",
        };
        json.fixed(br#"","cat":""#).raw(category);
        json.fixed(br#"","ph":"X","ts":"#).microseconds(self.start);
        json.fixed(br#","dur":"#).microseconds(time.saturating_sub(self.start));
        let flag: &[u8] = match end {
            End::Returned => b"",
            End::Unfinished => br#""unfinished":true"#,
            End::Running => br#""running":true"#,
        };
        if let Category::Request { waited } = self.category {
            json.raw(br#","args":{"wait_us":"#).microseconds(waited);
            json.raw(if flag.is_empty() { b"" } else { b"," }).raw(flag).raw(b"}");
        } else if !flag.is_empty() {
            json.raw(br#","args":{"#).raw(flag).raw(b"}");
        }
        json.fixed(b"}");
    }
}
