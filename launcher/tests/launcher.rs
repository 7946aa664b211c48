//! Runs the launcher as a user would.

#[path = "../../capi-tests/library.rs"]
mod library;
#[path = "../../tests/support/programs.rs"]
mod programs;

use programs::{LIBRARY, compile, install, link_to};
use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::{env, fs, mem, ptr, sync::LazyLock};
use tempfile::{TempDir, tempdir};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const LAUNCHER: &str = env!("CARGO_BIN_EXE_ruv");
const REPORT_SOURCE: &str = "launcher/tests/report.c";
const IMPOSTOR_SOURCE: &str = "launcher/tests/impostor.c";
const UV_VERSION: &str = "1.53.0";
/// The two ways in which a program is started.
const MODES: [&[&str]; 2] = [&[], &["--trace", "traces"]];

/// Another libuv.so.1.
static IMPOSTOR: LazyLock<PathBuf> = LazyLock::new(|| {
    let flags = ["-shared", "-fPIC", "-Wl,-soname,libuv.so.1"];
    compile(IMPOSTOR_SOURCE, "other/libuv.so.1", &flags)
});
static REPORT: LazyLock<PathBuf> =
    LazyLock::new(|| link_to(&IMPOSTOR, REPORT_SOURCE, "report", &[]));
static BUSY: LazyLock<PathBuf> =
    LazyLock::new(|| link_to(&LIBRARY, "launcher/tests/busy.c", "busy", &[]));
static CARRIER: LazyLock<PathBuf> =
    LazyLock::new(|| compile(REPORT_SOURCE, "carrier", &[IMPOSTOR_SOURCE]));

/// A working folder, which is also first in `PATH`.
struct Place(TempDir);

impl Place {
    fn new() -> Self {
        LazyLock::force(&LIBRARY);
        let place = Self(tempdir().unwrap());
        install(&REPORT, &place.path("report"), &[]);
        place
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, program: impl AsRef<OsStr>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.0).env_remove("LD_PRELOAD");
        command.env("PATH", format!("{}:{}", self.0.path().display(), env::var("PATH").unwrap()));
        command
    }

    fn ruv(&self, arguments: &[&str]) -> Command {
        self.command(LAUNCHER, arguments)
    }

    fn script(&self, name: &str, text: &str, mode: &str) {
        fs::write(self.path("text"), text).unwrap();
        install(&self.path("text"), &self.path(name), &["-m", mode]);
    }
}

#[track_caller]
fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn expect_refusal(command: &mut Command, status: i32, reason: &str) {
    let output = command.output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(status), &[][..]), "{output:?}");
    assert!(complaints(&output).contains(reason), "{output:?}");
}

fn complaints(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

fn signal(child: &Child, signal: i32) {
    // SAFETY: no memory is involved, and the child has not been reaped.
    assert_eq!(unsafe { libc::kill(child.id().cast_signed(), signal) }, 0);
}

#[test]
fn explains_itself() {
    let place = Place::new();
    assert!(printed(&mut place.ruv(&["--help"])).contains("--trace FOLDER"));
    let manifest = fs::read_to_string(Path::new(ROOT).join("Cargo.toml")).unwrap();
    let version = printed(&mut place.ruv(&["--version"]));
    assert!(manifest.contains(&format!("\nversion = \"{}\"", version["ruv ".len()..].trim())));
    for arguments in [&[][..], &["--"], &["--what", "true"], &["--trace"], &["--trace=", "true"]] {
        expect_refusal(&mut place.ruv(arguments), 2, "Usage: ruv");
    }
}

#[test]
fn outranks_an_rpath_in_the_program_and_its_children() {
    let place = Place::new();
    assert_eq!(printed(&mut place.command(&*REPORT, &["version"])), "impostor");
    for mode in MODES {
        assert_eq!(printed(place.ruv(mode).args(["report", "version"])), UV_VERSION);
        assert_eq!(printed(place.ruv(mode).args(["sh", "-c", "report version"])), UV_VERSION);
    }
    assert_eq!(printed(&mut place.ruv(&[LAUNCHER, "report", "version"])), UV_VERSION);
}

#[test]
fn keeps_arguments_as_they_are() {
    let place = Place::new();
    for mode in MODES {
        let mut command = place.ruv(mode);
        command.args(["report", "--help", "", "--", "a b"]).arg(OsStr::from_bytes(b"\xff"));
        assert_eq!(command.output().unwrap().stdout, b"[report][--help][][--][a b][\xff]");
    }
    install(&REPORT, &place.path("--odd"), &[]);
    assert_eq!(printed(&mut place.ruv(&["--", "--odd"])), "[--odd]");
    assert_eq!(printed(place.ruv(&["report"]).env("PATH", "")), "[report]");
}

#[test]
fn keeps_other_preloads_but_goes_ahead_of_libuv() {
    let place = Place::new();
    let (ours, other) = (LIBRARY.canonicalize().unwrap(), IMPOSTOR.display());
    let mut command = place.ruv(&["sh", "-c", "report version; echo \" $LD_PRELOAD\""]);
    assert_eq!(
        printed(command.env("LD_PRELOAD", format!("libm.so.6 {other}"))),
        format!("{UV_VERSION} libm.so.6:{}:{other}\n", ours.display())
    );
}

#[test]
fn keeps_dispositions_the_mask_and_descriptors() {
    let place = Place::new();
    let unusual = || {
        // SAFETY: these calls are allowed after a fork, and the set is valid as zeros.
        unsafe {
            let mut set = mem::zeroed();
            libc::sigaddset(&mut set, libc::SIGUSR1);
            libc::sigprocmask(libc::SIG_SETMASK, &set, ptr::null_mut());
            for signal in [libc::SIGPIPE, libc::SIGCHLD, libc::SIGINT] {
                libc::signal(signal, libc::SIG_IGN);
            }
            libc::close(0);
        }
        Ok(())
    };
    for is_unusual in [false, true] {
        let inheritance = |mut command: Command| {
            if is_unusual {
                // SAFETY: as above.
                unsafe { command.pre_exec(unusual) };
            }
            printed(command.arg(&*REPORT).arg("inheritance"))
        };
        let direct = inheritance(place.command("env", &[]));
        assert_eq!(direct.contains("ignored 13\n"), is_unusual);
        for mode in MODES {
            assert_eq!(inheritance(place.ruv(mode)), direct);
        }
    }
}

#[test]
fn ends_as_the_program_does() {
    let place = Place::new();
    for mode in MODES {
        let status = |script| place.ruv(mode).args(["sh", "-c", script]).output().unwrap().status;
        assert_eq!(status("exit 42").code(), Some(42));
        assert_eq!(status("kill -PIPE $$").signal(), Some(libc::SIGPIPE));
        assert_eq!(status("kill -KILL $$").signal(), Some(libc::SIGKILL));
    }
}

#[test]
fn fails_as_a_shell_does() {
    let place = Place::new();
    place.script("plain", "", "644");
    place.script("orphan", "#!/no/such/interpreter\n", "755");
    place.script("circle", "#!./circle\n", "755");
    place.script("damaged", "\x7fELF", "755");
    place.script("bare", "report version", "755");
    for mode in MODES {
        for (program, status, reason) in [
            ("no-such-program", 127, "ruv: no-such-program: command not found"),
            ("", 127, "command not found"),
            ("./missing", 127, "./missing: No such file"),
            ("orphan", 127, "orphan: No such file"),
            ("plain", 126, "plain: Permission denied"),
            ("./", 126, "Permission denied"),
            ("circle", 126, "Too many levels"),
            ("damaged", 126, "damaged, or built for another"),
        ] {
            expect_refusal(place.ruv(mode).arg(program), status, reason);
        }
        assert_eq!(printed(place.ruv(mode).arg("bare")), UV_VERSION);
    }
}

#[test]
fn refuses_a_program_with_its_own_libuv() {
    let place = Place::new();
    let carrier = install(&CARRIER, &place.path("carrier"), &[]);
    install(&CARRIER, &place.path("stripped"), &["--strip"]);
    let reason = "carries its own libuv";
    for arguments in [&["carrier"][..], &["stripped"], &["env", "-u", "A", "B=c", "carrier"]] {
        expect_refusal(&mut place.ruv(arguments), 126, reason);
    }
    place.script("inner", "#!/usr/bin/env carrier\n", "755");
    let lines = ["/usr/bin/env -S A=b carrier -x", "/usr/bin/env inner", carrier.to_str().unwrap()];
    for line in lines {
        place.script("script", &format!("#! {line}\n"), "755");
        expect_refusal(&mut place.ruv(&["script"]), 126, &format!("carrier: it {reason}"));
    }
    place.script("script", "#!/usr/bin/env -S report version\n", "755");
    assert_eq!(printed(&mut place.ruv(&["script"])), UV_VERSION);
}

#[test]
fn refuses_a_program_that_would_not_load_the_library() {
    let place = Place::new();
    let alone = compile("launcher/tests/alone.c", "alone", &["-static", "-nostdlib"]);
    expect_refusal(place.ruv(&[]).arg(alone), 126, "statically linked");
    expect_refusal(&mut place.ruv(&["env", "-i", "report"]), 126, "clears the environment");
    install(&REPORT, &place.path("own"), &["-m", "4755"]);
    assert_eq!(printed(&mut place.ruv(&["own", "version"])), UV_VERSION);
    if programs::is_root() {
        for options in [["-o", "65534", "-m", "4755"], ["-g", "65534", "-m", "2755"]] {
            install(&REPORT, &place.path("other"), &options);
            expect_refusal(&mut place.ruv(&["other"]), 126, "setuid");
        }
    }
}

#[test]
fn finds_the_library_from_where_it_is_installed() {
    let place = Place::new();
    let installed = |prefix: &str, library: &Path| {
        install(library, &place.path(&format!("{prefix}/lib/libuv.so.1")), &[]);
        install(LAUNCHER.as_ref(), &place.path(&format!("{prefix}/bin/ruv")), &[])
    };
    let run = |launcher| place.command(launcher, &["report", "version"]);
    std::os::unix::fs::symlink(installed("usual", &LIBRARY), place.path("link")).unwrap();
    assert_eq!(printed(&mut run(place.path("link"))), UV_VERSION);
    expect_refusal(&mut run(installed("other", &IMPOSTOR)), 126, "cannot find ruv's libuv.so.1");
    for prefix in ["a b", "a:b", "a$LIB"] {
        expect_refusal(&mut run(installed(prefix, &LIBRARY)), 126, "move ruv to a folder");
    }
}

#[test]
fn passes_signals_on_while_it_traces() {
    let place = Place::new();
    for (last, code) in [(libc::SIGUSR2, Some(9)), (libc::SIGKILL, None)] {
        let mut command = place.ruv(&["--trace=traces", "report", "signals"]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert_eq!(lines.next().unwrap(), "ready");
        for number in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGTSTP, libc::SIGRTMAX()] {
            signal(&child, number);
            assert_eq!(lines.next().unwrap(), number.to_string());
        }
        signal(&child, last);
        assert_eq!(child.wait().unwrap().code(), code);
        assert_eq!(lines.next(), None);
    }
}

#[test]
fn stops_and_continues_with_the_program() {
    let place = Place::new();
    let mut command = place.ruv(&["--trace=traces", "sh", "-c", "kill -TSTP $$; exit 5"]);
    let mut child = command.process_group(0).stderr(Stdio::null()).spawn().unwrap();
    let mut status = 0;
    // SAFETY: `status` is writable.
    unsafe { libc::waitpid(child.id().cast_signed(), &mut status, libc::WUNTRACED) };
    assert!(libc::WIFSTOPPED(status));
    signal(&child, libc::SIGCONT);
    assert_eq!(child.wait().unwrap().code(), Some(5));
}

/// The words of the row that ends with `name`, in the table under `title`.
#[track_caller]
fn row<'a>(summary: &'a str, title: &str, name: &str) -> Vec<&'a str> {
    let table = summary.split("\n\n").find(|table| table.starts_with(title)).expect(summary);
    table.lines().find(|line| line.ends_with(name)).expect(summary).split_whitespace().collect()
}

fn milliseconds(row: &[&str]) -> f64 {
    let unit = [("us", 1e-3), ("ms", 1.0), ("s", 1e3)].into_iter().find(|unit| unit.0 == row[1]);
    row[0].parse::<f64>().unwrap() * unit.unwrap().1
}

#[test]
fn sums_up_this_run_alone() {
    let place = Place::new();
    let script = "cd /; \"$0\"; \"$0\"";
    for _ in 0..2 {
        let mut command = place.ruv(&["--trace", "new/a b", "sh", "-c", script]);
        let output = command.arg(&*BUSY).env("UV_THREADPOOL_SIZE", "1").output().unwrap();
        assert_eq!((output.status.code(), output.stdout.len()), (Some(3), 0));
        let summary = complaints(&output);
        assert!(summary.starts_with("ruv: the traces of 2 processes are in /"), "{summary}");
        assert!(milliseconds(&row(&summary, "Time by phase", " timers")) >= 100.0);
        let slow = row(&summary, "Slowest callbacks", " timer server::slow");
        assert!(milliseconds(&slow) >= 50.0 && slow[4] == "2", "{summary}");
        row(&summary, "Slowest callbacks", " check quick");
        assert_eq!(row(&summary, "Slowest work", " work server::work")[4], "4");
        let waits = row(&summary, "Pool waits", " work");
        assert!(milliseconds(&waits[4..]) >= 100.0 && waits[6] == "4", "{summary}");
        fs::write(place.path("new/a b/stray.json"), "{").unwrap();
    }
    assert_eq!(fs::read_dir(place.path("new/a b")).unwrap().count(), 5);
}

#[test]
fn tells_what_a_killed_program_was_doing() {
    let place = Place::new();
    let output = place.ruv(MODES[1]).arg(&*BUSY).arg("die").output().unwrap();
    assert_eq!(output.status.signal(), Some(libc::SIGTERM));
    let summary = complaints(&output);
    let slow = row(&summary, "Slowest callbacks", " timer server::slow (1 did not return)");
    assert!(milliseconds(&slow) >= 50.0, "{summary}");
    assert!(summary.contains("Last seen in timer server::slow,"), "{summary}");
}

#[test]
fn counts_times_from_a_files_origin() {
    let place = Place::new();
    // An origin in the far future makes any callback begin after the end.
    let script = r#""$0" die; sed -i 's/"seconds":[0-9]*/"seconds":9000000000/' traces/*"#;
    let output = place.ruv(MODES[1]).args(["sh", "-c", script]).arg(&*BUSY).output().unwrap();
    assert!(complaints(&output).contains("which began 0.0 us before the end"), "{output:?}");
}

#[test]
fn reads_a_file_that_breaks_off_and_tells_of_one_that_was_cut() {
    let place = Place::new();
    for (script, note) in [
        ("\"$0\"; truncate -s -40 broken/*", "did not exit normally"),
        ("ulimit -f 2; \"$0\"", "was cut short: the size limit was reached"),
    ] {
        let output = place.ruv(&["--trace", "broken", "sh", "-c", script]).arg(&*BUSY).output();
        let summary = complaints(&output.unwrap());
        assert!(summary.starts_with("ruv: the trace is") && summary.contains(note), "{summary}");
    }
}

#[test]
fn runs_on_when_there_can_be_no_trace() {
    let place = Place::new();
    let mut command = place.ruv(&["--trace", "/dev/null/a"]);
    expect_refusal(command.arg(&*BUSY), 3, "cannot write a trace in /dev/null/a: not a directory");
    expect_refusal(place.ruv(MODES[1]).arg("true"), 0, "no process ran a loop");
}
