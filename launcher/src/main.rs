//! `ruv PROGRAM`: runs a program on ruv in place of libuv.

// Rust's own start-up ignores SIGPIPE and opens closed standard descriptors, and the program would
// inherit both.
#![no_main]

mod elf;
mod library;
mod process;
mod program;
mod summary;
mod tally;

use anyhow::{Context, Result, bail};
use lexopt::prelude::*;
use process::Launch;
use program::NotFound;
use std::ffi::{OsString, c_int};
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::{fs, time::SystemTime};

const HELP: &str = "\
Usage: ruv [--trace FOLDER] [--] PROGRAM [ARGUMENT...]

Runs PROGRAM, and the programs that it starts, on ruv in place of libuv.

Options:
  --trace FOLDER  Write a trace of each process to FOLDER, for Perfetto to open,
                  and print where the time went when PROGRAM ends
  -h, --help      Print this text
  -V, --version   Print the version

The exit status is PROGRAM's own, or else:
  2    the command line is wrong
  126  PROGRAM cannot be run, or not on ruv, as when it carries its own libuv
  127  PROGRAM was not found
";

const BAD_USAGE: c_int = 2;
const CANNOT_RUN: c_int = 126;
const NOT_FOUND: c_int = 127;

enum Request {
    Print(&'static str),
    Run { command: Vec<OsString>, trace: Option<PathBuf> },
}

#[unsafe(no_mangle)]
extern "C" fn main() -> c_int {
    let result = match parse_arguments() {
        Ok(Request::Print(text)) => io::stdout().write_all(text.as_bytes()).map_err(Into::into),
        Ok(Request::Run { command, trace }) => run(&command, trace.as_deref()),
        Err(error) => {
            say(&format!("{error}\n{}", HELP.lines().next().unwrap_or_default()));
            return BAD_USAGE;
        }
    };
    result.map_or_else(|error| fail(&error), |()| 0)
}

fn parse_arguments() -> Result<Request> {
    let mut parser = lexopt::Parser::from_env();
    let mut trace = None;
    while let Some(argument) = parser.next()? {
        match argument {
            Short('h') | Long("help") => return Ok(Request::Print(HELP)),
            Short('V') | Long("version") => {
                return Ok(Request::Print(concat!("ruv ", env!("CARGO_PKG_VERSION"), "\n")));
            }
            Long("trace") => match parser.value()? {
                folder if folder.is_empty() || folder == "--" => bail!("--trace needs a folder"),
                folder => trace = Some(folder.into()),
            },
            Value(program) => {
                let command = [program].into_iter().chain(parser.raw_args()?).collect();
                return Ok(Request::Run { command, trace });
            }
            _ => bail!(argument.unexpected()),
        }
    }
    bail!("no program to run")
}

/// Returns only with an error.
fn run(command: &[OsString], trace: Option<&Path>) -> Result<()> {
    let path = program::find(&command[0])?;
    let library = library::find()?;
    program::check(&path, &command[1..], &library)?;
    let mut launch = Launch::new(&path, command)?;
    launch.set("LD_PRELOAD", library.preload_list()?);
    let Some(folder) = trace else { return Err(launch.execute()) };

    // A trace that cannot be written is no reason not to run, and the library says what is wrong.
    let folder = path::absolute(folder).with_context(|| folder.display().to_string())?;
    let _ = fs::create_dir_all(&folder);
    let label =
        format!("run {}-{}", std::process::id(), SystemTime::UNIX_EPOCH.elapsed()?.as_nanos());
    launch.set("RUV_TRACE", folder.clone().into());
    launch.set("RUV_TRACE_LABEL", label.clone().into());
    let ending = launch.supervise(fail)?;
    match tally::Tally::of_run(&folder, &label, &ending) {
        Ok(tally) => say(&summary::describe(&tally, &folder, ending.time)),
        Err(error) => say(&format!("no summary: {error:#}")),
    }
    ending.imitate()
}

/// Says what went wrong, and gives the status that a shell would.
fn fail(error: &anyhow::Error) -> c_int {
    say(&format!("{error:#}"));
    let is_missing = |error: &io::Error| error.kind() == io::ErrorKind::NotFound;
    if error.is::<NotFound>() || error.downcast_ref().is_some_and(is_missing) {
        NOT_FOUND
    } else {
        CANNOT_RUN
    }
}

fn say(message: &str) {
    // There is nowhere else to say it.
    let _ = io::stderr().write_all(format!("ruv: {}\n", message.trim_end()).as_bytes());
}
