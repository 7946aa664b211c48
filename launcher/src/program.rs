//! Finds a program, and refuses one that would run without the library.

use crate::elf::{self, Elf};
use crate::library::Library;
use crate::process;
use anyhow::{Context, Result, bail};
use object::{Object, ObjectSection};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fmt};

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
/// How much of a `#!` line the kernel reads.
const LINE_SIZE: usize = 256;
/// How far one interpreter may lead to another, which may be round in a circle.
const MOST_STEPS: u32 = 8;

/// A program that has any of these calls its own copy, whatever is preloaded.
const LOOP_FUNCTIONS: [&[u8]; 3] = [b"uv_run", b"uv_loop_init", b"uv_default_loop"];
/// Strings of libuv's, for programs with no symbols. One alone could be anybody's.
const LIBUV_STRINGS: [&str; 4] =
    ["UV_THREADPOOL_SIZE", "UV_USE_IO_URING", "Unknown system error %d", "resource busy or locked"];

#[derive(Debug)]
pub struct NotFound;

impl fmt::Display for NotFound {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("command not found")
    }
}

impl std::error::Error for NotFound {}

/// Finds a program as a shell would.
pub fn find(name: &OsStr) -> Result<PathBuf> {
    search(name, env::var_os("PATH")).ok_or(NotFound).with_context(|| name.display().to_string())
}

fn search(name: &OsStr, folders: Option<OsString>) -> Option<PathBuf> {
    if name.as_bytes().contains(&b'/') {
        return Some(name.into());
    }
    let folders = folders.unwrap_or(DEFAULT_PATH.into());
    // The dot keeps an empty entry from making a bare name, which would be searched for again.
    let files = env::split_paths(&folders).map(|folder| Path::new(".").join(folder).join(name));
    // The first that can be run; failing that, the first, so that the error is the right one.
    files.filter(|file| file.is_file()).min_by_key(|file| !process::may_execute(file))
}

/// Fails if the program at `path`, or what it leads to, cannot be put on the library.
pub fn check(path: &Path, arguments: &[OsString], library: &Library) -> Result<()> {
    let mut step = Some((path.to_owned(), arguments.to_vec()));
    for depth in 0..MOST_STEPS {
        let Some((current, arguments)) = step else { break };
        step = follow(&current, &arguments, library).with_context(|| match depth {
            0 => format!("cannot run {} on ruv", path.display()),
            _ => format!("cannot run {} on ruv: it runs {}", path.display(), current.display()),
        })?;
    }
    Ok(())
}

type Step = Option<(PathBuf, Vec<OsString>)>;

/// Checks one file, and gives the program that it hands over to.
fn follow(path: &Path, arguments: &[OsString], library: &Library) -> Result<Step> {
    // What is wrong with a file that cannot be run is for the kernel to say.
    if !process::may_execute(path) {
        return Ok(None);
    }
    let bytes = elf::map(path);
    if let Some(line) = bytes.as_deref().ok().and_then(|bytes| bytes.strip_prefix(b"#!")) {
        let line = line[..line.len().min(LINE_SIZE)].split(|&byte| byte == b'\n').next();
        let mut words = words(line.unwrap_or_default());
        return Ok(words.next().map(|interpreter| (interpreter.into(), words.collect())));
    }
    if path.is_file() && process::gains_privileges(path) {
        bail!("it is setuid, setgid or has capabilities, so the loader would ignore the library");
    }
    if let Some(bytes) = bytes.ok().filter(|bytes| bytes.starts_with(&object::elf::ELFMAG)) {
        check_binary(&bytes, library)?;
    }
    if path.ends_with("env") { follow_env(arguments) } else { Ok(None) }
}

fn words(line: &[u8]) -> impl Iterator<Item = OsString> {
    let words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    words.map(|word| OsStr::from_bytes(word).to_owned())
}

/// The program that `env` would run.
fn follow_env(arguments: &[OsString]) -> Result<Step> {
    let mut folders = env::var_os("PATH");
    let mut rest = Vec::from_iter(arguments.iter().rev().cloned());
    while let Some(argument) = rest.pop() {
        let argument = argument.as_bytes();
        let line = argument.strip_prefix(b"-S").or(argument.strip_prefix(b"--split-string="));
        if let Some(line) = line {
            let line =
                if line.is_empty() { rest.pop() } else { Some(OsStr::from_bytes(line).into()) };
            rest.extend(
                Vec::from_iter(words(line.unwrap_or_default().as_bytes())).into_iter().rev(),
            );
        } else if matches!(argument, b"-" | b"-i" | b"--ignore-environment") {
            bail!("it clears the environment, and LD_PRELOAD with it");
        } else if matches!(argument, b"-u" | b"--unset" | b"-C" | b"--chdir" | b"-a" | b"--argv0") {
            rest.pop();
        } else if let Some(list) = argument.strip_prefix(b"PATH=") {
            folders = Some(OsStr::from_bytes(list).into());
        } else if !argument.starts_with(b"-") && !argument.contains(&b'=') {
            rest.reverse();
            return Ok(search(OsStr::from_bytes(argument), folders).map(|path| (path, rest)));
        }
    }
    Ok(None)
}

fn check_binary(bytes: &[u8], library: &Library) -> Result<()> {
    let elf = Elf::parse(bytes).ok().filter(|elf| elf.architecture() == library.architecture);
    let elf = elf.context("it is damaged, or built for another kind of processor")?;
    if carries_libuv(&elf) {
        bail!(
            "it carries its own libuv, which cannot be swapped; use a build that links to \
             libuv.so.1, as those of Debian and conda-forge do"
        );
    }
    if elf::is_static(&elf) {
        bail!("it is statically linked, so it loads no library");
    }
    Ok(())
}

fn carries_libuv(elf: &Elf) -> bool {
    let is_loop_function = |name| LOOP_FUNCTIONS.contains(&name);
    if elf::imports(elf).any(is_loop_function) {
        return false;
    }
    if elf::functions(elf).any(|(_, name)| is_loop_function(name)) {
        return true;
    }
    let constants = elf.section_by_name(".rodata").and_then(|section| section.data().ok());
    let is_there = |text: &&&str| {
        // With its NUL, which this launcher's own copy lacks.
        memchr::memmem::find(constants.unwrap_or_default(), format!("{text}\0").as_bytes())
            .is_some()
    };
    LIBUV_STRINGS.iter().filter(is_there).count() >= 2
}
