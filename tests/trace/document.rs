//! Reads a trace strictly, and checks what holds for every one.

use serde_json::Value;
use std::{collections::HashMap, fs, path::Path};

/// A complete event, in nanoseconds.
#[derive(Debug)]
pub struct Span {
    /// Its name and number, as Perfetto shows it.
    pub track: String,
    pub category: String,
    pub name: String,
    /// The names of the spans around it, then its own, with ` > ` between them.
    pub path: String,
    pub start: u64,
    pub length: u64,
    pub arguments: Value,
}

pub struct Document {
    pub end: String,
    pub metadata: Vec<Value>,
    /// By track, then by start.
    pub spans: Vec<Span>,
}

fn nanoseconds(microseconds: &Value) -> u64 {
    (microseconds.as_f64().unwrap() * 1000.0).round() as u64
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

impl Document {
    pub fn read(path: &Path) -> Self {
        let document: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        let events = document["traceEvents"].as_array().unwrap();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let process: u64 = name.split('-').nth(1).unwrap().parse().unwrap();
        assert!(events.iter().all(|event| event["pid"] == process));

        let (metadata, mut complete): (Vec<_>, Vec<_>) =
            events.iter().cloned().partition(|event| event["ph"] == "M");
        let tracks: HashMap<_, _> = metadata
            .iter()
            .filter(|event| event["name"] == "thread_name")
            .map(|event| {
                (
                    event["tid"].as_u64(),
                    format!("{} {}", text(&event["args"]["name"]), event["tid"]),
                )
            })
            .collect();
        complete.sort_by_cached_key(|event| (event["tid"].as_u64(), nanoseconds(&event["ts"])));

        let mut around: Vec<(Option<u64>, u64, String)> = Vec::new();
        let spans = complete.iter().map(|event| {
            assert_eq!(event["ph"], "X");
            let (track, name) = (event["tid"].as_u64(), text(&event["name"]));
            let (start, length) = (nanoseconds(&event["ts"]), nanoseconds(&event["dur"]));
            around.retain(|&(other, end, _)| other == track && end > start);
            let path = around.last().map_or(name.clone(), |(_, end, outer)| {
                assert!(start + length <= *end, "{event} sticks out of {outer}");
                format!("{outer} > {name}")
            });
            around.push((track, start + length, path.clone()));
            let (track, category) = (tracks[&track].clone(), text(&event["cat"]));
            Span { track, category, name, path, start, length, arguments: event["args"].clone() }
        });
        Self { end: text(&document["end"]), spans: spans.collect(), metadata }
    }

    /// The spans with this path.
    pub fn all(&self, path: &str) -> Vec<&Span> {
        self.spans.iter().filter(|span| span.path == path).collect()
    }

    /// The only one.
    #[track_caller]
    pub fn one(&self, path: &str) -> &Span {
        let found = self.all(path);
        assert_eq!(found.len(), 1, "{path} in {:#?}", &self.spans[..self.spans.len().min(40)]);
        found[0]
    }

    /// The arguments of the first metadata event with this name.
    pub fn described(&self, name: &str) -> &Value {
        &self.metadata.iter().find(|event| event["name"] == name).unwrap()["args"]
    }
}
