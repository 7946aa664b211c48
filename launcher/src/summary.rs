//! Tells where the time went.

use crate::elf::{self, Elf};
use crate::tally::{Callback, Tally, Trace};
use std::path::Path;

const PHASES: [&str; 7] = ["timers", "pending", "idle", "prepare", "poll", "check", "close"];
const MOST_CALLBACKS: usize = 10;
const MOST_NOTES: usize = 10;

/// `ended_at` is when the program ended, in microseconds on the monotonic clock.
pub fn describe(tally: &Tally, folder: &Path, ended_at: f64) -> String {
    let heading = match &tally.traces[..] {
        [] => {
            return format!(
                "no trace in {}: no process ran a loop on ruv and could write there",
                folder.display()
            );
        }
        [one] => format!("the trace is {}", one.path.display()),
        many => format!("the traces of {} processes are in {}", many.len(), folder.display()),
    };
    let mut notes = Vec::from_iter(tally.traces.iter().filter_map(|trace| note(trace, ended_at)));
    if notes.len() > MOST_NOTES {
        let more = notes.drain(MOST_NOTES..).count();
        notes.push(format!("{more} more traces are incomplete."));
    }
    let parts = [
        heading,
        phases(tally),
        callbacks(tally, "Slowest callbacks", false),
        callbacks(tally, "Slowest work on the pool", true),
        requests(tally),
        notes.join("\n"),
    ];
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n\n")
}

fn phases(tally: &Tally) -> String {
    let total = |name| tally.phases.get(name).map_or(0.0, |times| times.total);
    let awake =
        |name| if name == "poll" { (total(name) - total("sleep")).max(0.0) } else { total(name) };
    let busy: f64 = PHASES.into_iter().map(awake).sum();
    if busy == 0.0 {
        return String::new();
    }
    let row = |name: &str, time: f64, share| [duration(time), share, name.into()];
    let share = |name| format!("{:.1}%", 100.0 * awake(name) / busy);
    let rows = PHASES.into_iter().map(|name| row(name, awake(name), share(name)));
    let sleep = row("sleep", total("sleep"), String::new());
    table("Time by phase", ["total", "of awake", "phase"], rows.chain([sleep]))
}

fn callbacks(tally: &Tally, title: &str, is_on_pool: bool) -> String {
    let mut slowest = Vec::from_iter(&tally.callbacks);
    slowest.retain(|(callback, _)| callback.is_on_pool == is_on_pool);
    slowest.sort_by(|(_, left), (_, right)| right.times.longest.total_cmp(&left.times.longest));
    let rows = slowest.into_iter().take(MOST_CALLBACKS).map(|(callback, calls)| {
        let name = match calls.unfinished {
            0 => readable(callback),
            count => format!("{} ({count} did not return)", readable(callback)),
        };
        let times = calls.times;
        [duration(times.longest), duration(times.total), times.count.to_string(), name]
    });
    table(title, ["longest", "total", "calls", "callback"], rows)
}

fn requests(tally: &Tally) -> String {
    let mut kinds = Vec::from_iter(&tally.requests);
    kinds.sort_by(|(_, left), (_, right)| right.waits.longest.total_cmp(&left.waits.longest));
    let rows = kinds.into_iter().map(|(kind, requests)| {
        let waits = requests.waits;
        let [longest, mean, run] =
            [waits.longest, waits.total / waits.count as f64, requests.runs.total].map(duration);
        [longest, mean, run, waits.count.to_string(), kind.clone()]
    });
    table("Pool waits", ["longest", "mean", "time run", "requests", "kind"], rows)
}

/// Why a trace does not reach to its process's exit.
fn note(trace: &Trace, ended_at: f64) -> Option<String> {
    let file = trace.path.file_name().unwrap_or_default().display();
    let process = format!("{} ({file})", printable(&trace.program));
    if trace.end == "exit" {
        return None;
    }
    if let Some(reason) = trace.end.strip_prefix("cut: ") {
        return Some(format!("The trace of {process} was cut short: {reason}."));
    }
    let mut note = format!("{process} did not exit normally, or is still running.");
    for (callback, start) in &trace.last_seen {
        let age = duration((ended_at - start).max(0.0));
        note +=
            &format!("\n  Last seen in {}, which began {age} before the end.", readable(callback));
    }
    Some(note)
}

/// Numbers to the right, and a name in the last column. A table with no rows is left out.
fn table<const COLUMNS: usize>(
    title: &str,
    headings: [&str; COLUMNS],
    rows: impl Iterator<Item = [String; COLUMNS]>,
) -> String {
    let mut rows = rows.peekable();
    if rows.peek().is_none() {
        return String::new();
    }
    let mut text = title.to_owned();
    for row in [headings.map(String::from)].into_iter().chain(rows) {
        text.push('\n');
        text.extend(row[..COLUMNS - 1].iter().map(|cell| format!("{cell:>10}")));
        text += &format!("  {}", row[COLUMNS - 1]);
    }
    text
}

fn duration(microseconds: f64) -> String {
    match microseconds {
        ..1e3 => format!("{microseconds:.1} us"),
        ..1e6 => format!("{:.1} ms", microseconds / 1e3),
        _ => format!("{:.2} s", microseconds / 1e6),
    }
}

fn readable(callback: &Callback) -> String {
    let (kind, symbol) = callback.name.split_once(' ').unwrap_or_default();
    let found = callback.module.as_deref().and_then(|module| symbol_in(module, symbol));
    printable(&format!("{kind} {}", demangle(found.as_deref().unwrap_or(symbol))))
}

/// Looks `module+0xoffset` up in that module's symbol table.
fn symbol_in(module: &Path, place: &str) -> Option<String> {
    let offset = u64::from_str_radix(place.rsplit_once("+0x")?.1, 16).ok()?;
    let bytes = elf::map(module).ok()?;
    let elf = Elf::parse(&*bytes).ok()?;
    let (_, name) = elf::functions(&elf).find(|&(address, _)| address == offset)?;
    Some(String::from_utf8_lossy(name).into_owned())
}

fn demangle(symbol: &str) -> String {
    // Rust's older form is also a C++ name, with a hash at its end.
    if let Ok(name) = rustc_demangle::try_demangle(symbol) {
        return format!("{name:#}");
    }
    let name = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"));
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    name.and_then(|name| name.demangle_with_options(&options).ok()).unwrap_or(symbol.into())
}

/// A name must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}
