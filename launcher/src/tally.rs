//! Adds up the traces of one run.
//!
//! A trace has one event on each line, so it is read in little memory, and also when its process
//! was killed in the middle of a write.

use crate::process::Ending;
use anyhow::{Context, Result};
use serde::Deserialize;
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

/// More than a label's line and those before it take.
const OPENING_SIZE: u64 = 4096;

#[derive(Deserialize)]
struct Event<'a> {
    tid: u32,
    #[serde(borrow)]
    name: Cow<'a, str>,
    #[serde(default)]
    cat: &'a str,
    #[serde(default)]
    ts: f64,
    #[serde(default)]
    dur: f64,
    #[serde(default)]
    args: Arguments,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    name: String,
    path: PathBuf,
    seconds: f64,
    wait_us: f64,
    unfinished: bool,
    running: bool,
}

/// Some lengths of time, in microseconds.
#[derive(Clone, Copy, Default)]
pub struct Times {
    pub count: u64,
    pub total: f64,
    pub longest: f64,
}

impl Times {
    fn add(&mut self, time: f64) {
        self.count += 1;
        self.total += time;
        self.longest = self.longest.max(time);
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Callback {
    /// Its handle's type, a space and its symbol.
    pub name: String,
    /// The file to find its symbol in, if it goes by an offset.
    pub module: Option<PathBuf>,
    pub is_on_pool: bool,
}

#[derive(Default)]
pub struct Calls {
    pub times: Times,
    /// How many did not return.
    pub unfinished: u64,
}

#[derive(Default)]
pub struct Requests {
    pub waits: Times,
    pub runs: Times,
}

/// One process's file.
#[derive(Default)]
pub struct Trace {
    pub path: PathBuf,
    pub program: String,
    /// `exit`, `running` or `cut: REASON`; empty if the file breaks off.
    pub end: String,
    /// The callbacks that were running at the last write, with their starts.
    pub last_seen: Vec<(Callback, f64)>,
}

#[derive(Default)]
pub struct Tally {
    pub traces: Vec<Trace>,
    /// Also `sleep`, which is part of `poll`.
    pub phases: BTreeMap<String, Times>,
    pub callbacks: BTreeMap<Callback, Calls>,
    pub requests: BTreeMap<String, Requests>,
}

impl Tally {
    /// Reads the traces in `folder` that have this label.
    pub fn of_run(folder: &Path, label: &str, ending: &Ending) -> Result<Self> {
        let about = |path: &Path| format!("cannot read {}", path.display());
        let entries = fs::read_dir(folder).with_context(|| about(folder))?;
        let mut paths = Vec::from_iter(entries.flatten().map(|entry| entry.path()));
        paths.retain(|path| has_label(path, label).unwrap_or(false));
        paths.sort_by_key(|path| (path.as_os_str().len(), path.clone()));
        // Any earlier file of the same process is from before an `exec`.
        let prefixes = ['.', '-'].map(|next| format!("ruv-{}{next}", ending.process));
        let killed = paths.iter().rfind(|path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            ending.is_killed() && prefixes.iter().any(|prefix| name.starts_with(prefix))
        });
        let mut tally = Self::default();
        for path in &paths {
            let killed_at = (Some(path) == killed).then_some(ending.time);
            tally.read(path, killed_at).with_context(|| about(path))?;
        }
        Ok(tally)
    }

    /// What was running at the last write went on until `killed_at`, if that is known.
    fn read(&mut self, path: &Path, killed_at: Option<f64>) -> io::Result<()> {
        let mut trace = Trace { path: path.into(), ..Trace::default() };
        let (mut pool_tracks, mut modules) = (HashSet::new(), HashMap::new());
        let mut origin = 0.0;
        for line in BufReader::new(File::open(path)?).split(b'\n') {
            let line = line?;
            if let Some(rest) = line.strip_prefix(br#"],"end":"#) {
                let rest = rest.strip_suffix(b"}").unwrap_or_default();
                trace.end = serde_json::from_slice(rest).unwrap_or_default();
                break;
            }
            let line = line.strip_suffix(b",").unwrap_or(&line);
            let Ok(mut event) = serde_json::from_slice::<Event>(line) else { continue };
            event.ts += origin;
            if let Some(time) = killed_at.filter(|_| event.args.running) {
                event.dur = event.dur.max(time - event.ts);
            }
            match (event.cat, &*event.name) {
                ("phase" | "sleep", name) => {
                    self.phases.entry(name.into()).or_default().add(event.dur)
                }
                ("pool", name) => {
                    let requests = self.requests.entry(name.into()).or_default();
                    requests.waits.add(event.args.wait_us);
                    requests.runs.add(event.dur);
                }
                ("callback", name) => {
                    let symbol = name.split_once(' ').unwrap_or_default().1;
                    let callback = Callback {
                        name: name.into(),
                        module: modules.get(symbol).cloned(),
                        is_on_pool: pool_tracks.contains(&event.tid),
                    };
                    if event.args.running {
                        trace.last_seen.push((callback.clone(), event.ts));
                    }
                    let calls = self.callbacks.entry(callback).or_default();
                    calls.times.add(event.dur);
                    calls.unfinished += u64::from(event.args.unfinished || event.args.running);
                }
                (_, "clock_origin") => origin = event.args.seconds * 1e6,
                (_, "process_name") => trace.program = event.args.name,
                (_, "thread_name") if event.args.name == "pool thread" => {
                    pool_tracks.insert(event.tid);
                }
                (_, "callback_module") => {
                    modules.insert(event.args.name, event.args.path);
                }
                _ => {}
            }
        }
        self.traces.push(trace);
        Ok(())
    }
}

fn has_label(path: &Path, label: &str) -> io::Result<bool> {
    if path.extension().is_none_or(|extension| extension != "json") || !path.is_file() {
        return Ok(false);
    }
    let mut opening = Vec::new();
    File::open(path)?.take(OPENING_SIZE).read_to_end(&mut opening)?;
    Ok(memchr::memmem::find(&opening, format!(r#""labels":"{label}""#).as_bytes()).is_some())
}
