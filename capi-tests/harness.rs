//! Builds the C and C++ programs of this folder and runs each of their cases as a test.
//!
//! README.md describes the settings.

use std::collections::{BTreeSet, HashMap};
use std::error::Error;
use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Seek};
use std::os::unix::fs::symlink;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, SystemTime};
use std::{env, mem, thread};

use libtest_mimic::{Arguments, Completion, Trial};

mod library;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/capi-tests");
const HEADERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/include");
const SONAME: &str = "libuv.so.1";
const EXIT_SKIPPED: i32 = 77;
/// Ends a case that has blocked, or taken over, the alarm that check.h sets.
const WATCHDOG: Duration = Duration::from_secs(30);
/// How often libuv may try a case that it should pass, since it has races of its own. ruv gets one.
const REFERENCE_TRIES: u32 = 3;

fn main() -> ExitCode {
    let arguments = Arguments::from_args();
    match Suite::build().and_then(Suite::into_trials) {
        Ok(trials) => libtest_mimic::run(&arguments, trials).exit_code(),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// What the environment asks for.
struct Settings {
    library: PathBuf,
    headers: PathBuf,
    c_compiler: Vec<String>,
    cpp_compiler: Vec<String>,
    flags: Vec<String>,
    runner: Vec<String>,
    watchdog: Duration,
    /// Whether the library is libuv itself, which may fail the cases of libuv-fails.txt.
    is_reference: bool,
    reference_failures: HashMap<String, String>,
    skipped: HashMap<String, String>,
}

impl Settings {
    fn from_environment() -> Result<Self> {
        let prefix = setting("CAPI_LIBUV_PREFIX").map(PathBuf::from);
        let folder = setting("CAPI_LIBRARY_DIR").map(PathBuf::from);
        let library = match folder.or_else(|| prefix.as_ref().map(|path| path.join("lib"))) {
            Some(folder) => folder.join("libuv.so"),
            None => library::build()?,
        };
        let slowdown: u32 = words("CHECK_SLOWDOWN", "1")
            .concat()
            .parse()
            .map_err(|_| "CHECK_SLOWDOWN must be a whole number")?;
        Ok(Self {
            library: fs::canonicalize(&library).map_err(about(&library))?,
            is_reference: prefix.is_some(),
            headers: prefix.map_or_else(|| HEADERS.into(), |path| path.join("include")),
            c_compiler: words("CC", "cc"),
            cpp_compiler: words("CXX", "c++"),
            flags: words("CAPI_FLAGS", ""),
            runner: words("CAPI_RUNNER", ""),
            watchdog: WATCHDOG * slowdown.max(1),
            reference_failures: read_reasons(&Path::new(TESTS).join("libuv-fails.txt"))?,
            skipped: match setting("CAPI_SKIP") {
                Some(path) => read_reasons(Path::new(&path))?,
                None => HashMap::new(),
            },
        })
    }

    /// Makes a folder for this library and compiler alone, with a link for the loader to find.
    fn build_folder(&self) -> Result<PathBuf> {
        let mut hasher = DefaultHasher::new();
        (&self.library, &self.headers).hash(&mut hasher);
        (&self.c_compiler, &self.cpp_compiler, &self.flags).hash(&mut hasher);
        let name = format!("capi-{:016x}", hasher.finish());
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        fs::create_dir_all(&folder)?;
        match symlink(&self.library, folder.join(SONAME)) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error.into()),
            _ => Ok(folder),
        }
    }

    fn compile(&self, source: &Path, folder: &Path, program: &Path) -> Result<()> {
        let (compiler, standard) = match has_extension(source, "cpp") {
            true => (&self.cpp_compiler, "-std=gnu++17"),
            false => (&self.c_compiler, "-std=gnu11"),
        };
        let started = SystemTime::now();
        // Built aside and then renamed, since another run may be using the old program.
        let scratch = tempfile::tempdir_in(folder)?;
        let output = scratch.path().join("program");
        let mut command = Command::new(&compiler[0]);
        command.args(&compiler[1..]).arg(standard);
        command.args(["-g", "-Wall", "-Wextra", "-Werror", "-pthread", "-rdynamic"]);
        command.args(&self.flags).arg("-I").arg(&self.headers);
        command.arg(source).arg("-o").arg(&output);
        command.arg(folder.join(SONAME));
        command.args(["-ldl", "-lm", "-lutil"]);
        // The older RPATH tag, unlike RUNPATH, outranks LD_LIBRARY_PATH.
        command.args(["-Wl,--disable-new-dtags", "-Xlinker", "-rpath", "-Xlinker"]);
        output_of(command.arg(folder))?;
        // A source that was saved while the compiler ran must still count as newer.
        File::open(&output)?.set_modified(started)?;
        Ok(fs::rename(&output, program)?)
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = match self.runner.split_first() {
            Some((runner, options)) => {
                let mut command = Command::new(runner);
                command.args(options).arg(program);
                command
            }
            None => Command::new(program),
        };
        command.env("CHECK_LIBRARY", &self.library);
        command.stdin(Stdio::null());
        command
    }

    fn run_case(&self, name: &str, program: &Path, case: &str) -> Result<Completion> {
        if self.is_reference && !self.reference_failures.contains_key(name) {
            for _ in 1..REFERENCE_TRIES {
                match self.run_once(program, case) {
                    Err(error) => eprintln!("\n{name} failed on libuv, and runs again:\n{error}"),
                    completed => return completed,
                }
            }
        }
        self.run_once(program, case)
    }

    fn run_once(&self, program: &Path, case: &str) -> Result<Completion> {
        let scratch = tempfile::tempdir()?;
        // A file, because a stray grandchild could hold a pipe open for ever.
        let mut log = tempfile::tempfile()?;
        let mut command = self.command(program);
        command.arg(case).env("TMPDIR", scratch.path());
        command.stdout(log.try_clone()?).stderr(log.try_clone()?);
        let status = supervise(command.process_group(0).spawn()?, self.watchdog)?;

        let mut output = Vec::new();
        log.rewind()?;
        log.read_to_end(&mut output)?;
        let output = String::from_utf8_lossy(&output);
        let verdict = match status {
            Some(status) if status.success() => return Ok(Completion::Completed),
            Some(status) if status.code() == Some(EXIT_SKIPPED) => {
                let reason = output.lines().find_map(|line| line.strip_prefix("skipped: "));
                return Ok(Completion::ignored_with(reason.unwrap_or(output.trim())));
            }
            Some(status) if status.signal() != Some(libc::SIGALRM) => status.to_string(),
            _ => "hung".to_owned(),
        };
        Err(format!("{output}{verdict}: {} {case}", program.display()).into())
    }
}

/// One compiled source file.
struct Program {
    area: String,
    path: PathBuf,
    cases: Vec<String>,
}

impl Program {
    fn build(
        settings: &Settings,
        source: &Path,
        folder: &Path,
        headers_changed: SystemTime,
    ) -> Result<Self> {
        let area = source.file_stem().unwrap_or_default();
        let path = folder.join(area);
        let changed = modified(source)?.max(headers_changed);
        if !modified(&path).is_ok_and(|built| built > changed) {
            settings.compile(source, folder, &path)?;
        }
        let listing = output_of(&mut settings.command(&path))?;
        if listing.is_empty() {
            return Err(format!("{} has no cases", source.display()).into());
        }
        Ok(Self {
            area: area.to_string_lossy().into_owned(),
            cases: listing.lines().map(str::to_owned).collect(),
            path,
        })
    }
}

struct Suite {
    settings: Settings,
    programs: Vec<Program>,
}

impl Suite {
    fn build() -> Result<Self> {
        let settings = Settings::from_environment()?;
        let folder = settings.build_folder()?;
        let headers_changed =
            newest_header(Path::new(TESTS))?.max(newest_header(&settings.headers)?);
        let mut sources = entries(Path::new(TESTS))?;
        sources.retain(|path| has_extension(path, "c") || has_extension(path, "cpp"));
        // libuv has none of our additions.
        sources.retain(|path| !settings.is_reference || !uses_additions(path));
        let areas = words("CAPI_AREAS", "");
        if !areas.is_empty() {
            let source_of = |area: &String| {
                let is_named = |path: &&PathBuf| path.file_stem() == Some(area.as_ref());
                sources.iter().find(is_named).cloned().ok_or(format!("no such area: {area}"))
            };
            sources = areas.iter().map(source_of).collect::<std::result::Result<_, _>>()?;
        }

        let mut programs = Vec::new();
        let mut errors = Vec::new();
        for result in in_parallel(&sources, |source| {
            Program::build(&settings, source, &folder, headers_changed)
        }) {
            match result {
                Ok(program) => programs.push(program),
                Err(error) => errors.push(error.to_string()),
            }
        }
        expect_none("the C tests did not build", errors)?;
        programs.sort_by(|left, right| left.area.cmp(&right.area));
        Ok(Self { settings, programs })
    }

    fn into_trials(self) -> Result<Vec<Trial>> {
        let suite = Arc::new(self);
        let mut trials = vec![
            suite.trial("exports::are_all_tested", Self::exports_are_all_tested),
            suite.trial("exports::are_only_the_api", Self::exports_are_only_the_api),
        ];
        for program in &suite.programs {
            for case in &program.cases {
                let name = format!("{}::{case}", program.area);
                let (path, case) = (program.path.clone(), case.clone());
                trials.push(suite.trial(&name.clone(), move |suite| {
                    suite.settings.run_case(&name, &path, &case)
                }));
            }
        }

        let settings = &suite.settings;
        let known: BTreeSet<&str> = trials.iter().map(Trial::name).collect();
        let listed = settings.reference_failures.keys();
        let unknown: Vec<String> = listed
            .chain(settings.skipped.keys())
            .filter(|name| !known.contains(name.as_str()))
            .cloned()
            .collect();
        trials.push(suite.trial("lists::name_only_real_cases", |_| {
            expect_none("listed, but no such case", unknown)
        }));
        Ok(trials)
    }

    /// Applies the list of skipped cases, and of those that libuv fails, to one test.
    fn trial(
        self: &Arc<Self>,
        name: &str,
        test: impl FnOnce(&Self) -> Result<Completion> + Send + 'static,
    ) -> Trial {
        let suite = Arc::clone(self);
        let name = name.to_owned();
        Trial::ignorable_test(name.clone(), move || {
            let settings = &suite.settings;
            if let Some(reason) = settings.skipped.get(&name) {
                return Ok(Completion::ignored_with(reason));
            }
            test(&suite).or_else(|error| match settings.reference_failures.get(&name) {
                Some(reason) if settings.is_reference => {
                    Ok(Completion::ignored_with(format!("libuv fails: {reason}")))
                }
                _ => Err(error.into()),
            })
        })
    }

    fn exports(&self) -> Result<BTreeSet<String>> {
        let exports = symbols(&self.settings.library, "--defined-only")?;
        match exports.contains("uv_run") {
            true => Ok(exports),
            false => Err("the library does not export uv_run".into()),
        }
    }

    fn exports_are_all_tested(&self) -> Result<Completion> {
        let mut untested = self.exports()?;
        untested.retain(|name| is_api(name));
        for program in &self.programs {
            untested = &untested - &symbols(&program.path, "--undefined-only")?;
        }
        expect_none("exported, but used by no test program", untested)
    }

    fn exports_are_only_the_api(&self) -> Result<Completion> {
        let strays = self.exports()?.into_iter().filter(|name| !is_api(name));
        expect_none("exported, but not part of the API", strays)
    }
}

/// Waits for `child`, then kills what is left of its process group. `None` means out of time.
fn supervise(mut child: Child, limit: Duration) -> io::Result<Option<ExitStatus>> {
    let id = child.id();
    let (exited, exit) = mpsc::channel();
    let in_time = thread::scope(|scope| {
        scope.spawn(move || {
            // SAFETY: all zeroes is a valid `siginfo_t`, and `waitid` only writes to it.
            unsafe {
                let mut information = mem::zeroed();
                let options = libc::WEXITED | libc::WNOWAIT;
                libc::waitid(libc::P_PID, id, &mut information, options);
            }
            exited.send(())
        });
        let in_time = exit.recv_timeout(limit).is_ok();
        // SAFETY: no memory is involved. The child is not reaped yet, so the id is still its own.
        unsafe {
            libc::killpg(id as libc::pid_t, libc::SIGKILL);
            // It may have moved to another group.
            libc::kill(id as libc::pid_t, libc::SIGKILL);
        }
        in_time
    });
    Ok(in_time.then_some(child.wait()?))
}

/// Maps `items` on every core; the results come in no particular order.
fn in_parallel<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    let queue = Mutex::new(items.iter());
    let next = || queue.lock().expect("taking an item cannot panic").next();
    let (done, results) = mpsc::channel();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| std::iter::from_fn(next).try_for_each(|item| done.send(work(item))));
        }
    });
    results.try_iter().collect()
}

fn expect_none(problem: &str, found: impl IntoIterator<Item = String>) -> Result<Completion> {
    let found = Vec::from_iter(found);
    match found.is_empty() {
        true => Ok(Completion::Completed),
        false => Err(format!("{problem}:\n{}", found.join("\n")).into()),
    }
}

fn uses_additions(source: &Path) -> bool {
    fs::read_to_string(source).is_ok_and(|text| text.contains("#include <ruv.h>"))
}

fn is_api(symbol: &str) -> bool {
    (symbol.starts_with("uv_") || symbol.starts_with("ruv_")) && !symbol.contains("__")
}

/// The dynamic symbols of `file`, without their versions.
fn symbols(file: &Path, which: &str) -> Result<BTreeSet<String>> {
    let listing = output_of(Command::new("nm").args(["-D", "-P", which]).arg(file))?;
    let names = listing.lines().filter_map(|line| line.split([' ', '@']).next());
    Ok(names.map(str::to_owned).collect())
}

fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(about(Path::new(command.get_program())))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{command:?}\n{complaint}{}", output.status).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// Reads lines of the form `AREA::NAME  reason`; `#` starts a comment line.
fn read_reasons(path: &Path) -> Result<HashMap<String, String>> {
    let text = fs::read_to_string(path).map_err(about(path))?;
    text.lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(|line| match line.split_once(char::is_whitespace) {
            Some((name, reason)) => Ok((name.to_owned(), reason.trim().to_owned())),
            None => Err(format!("{}: {line} has no reason", path.display()).into()),
        })
        .collect()
}

fn newest_header(folder: &Path) -> Result<SystemTime> {
    let mut newest = SystemTime::UNIX_EPOCH;
    for path in entries(folder)? {
        if path.is_dir() {
            newest = newest.max(newest_header(&path)?);
        } else if has_extension(&path, "h") {
            newest = newest.max(modified(&path)?);
        }
    }
    Ok(newest)
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listing = fs::read_dir(folder).map_err(about(folder))?;
    listing.map(|entry| Ok(entry?.path())).collect()
}

fn modified(path: &Path) -> Result<SystemTime> {
    Ok(fs::metadata(path).map_err(about(path))?.modified()?)
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found == extension)
}

fn about(path: &Path) -> impl Fn(io::Error) -> String {
    move |error| format!("{}: {error}", path.display())
}

/// A blank variable counts as unset.
fn setting(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.as_encoded_bytes().trim_ascii().is_empty())
}

fn words(name: &str, default: &str) -> Vec<String> {
    let value = setting(name).unwrap_or_else(|| default.into());
    let value = value.to_string_lossy();
    value.split_whitespace().map(str::to_owned).collect()
}
