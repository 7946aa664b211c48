//! Runs the cases of subject.c with `RUV_TRACE`, and reads the files that they leave.

mod document;
#[path = "../../capi-tests/library.rs"]
mod library;
#[path = "../support/programs.rs"]
mod programs;

use document::Document;
use std::ffi::OsStr;
use std::os::unix::{ffi::OsStrExt, process::ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io, sync::LazyLock, thread, time::Duration};
use tempfile::TempDir;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const MILLISECOND: u64 = 1_000_000;
const SIZE_LIMIT: u64 = 256 << 20;

static SUBJECT: LazyLock<PathBuf> = LazyLock::new(|| subject("subject", &["-rdynamic"]));

fn subject(name: &str, flags: &[&str]) -> PathBuf {
    programs::link_to(&programs::LIBRARY, "tests/trace/subject.c", name, flags)
}

/// A run of one case, in a folder of its own, with the relative `RUV_TRACE=a/b`.
struct Run {
    scratch: TempDir,
    command: Command,
}

impl Run {
    fn new(case: &str) -> Self {
        Self::of(case, |_| SUBJECT.clone())
    }

    /// Runs a copy, made with these options of `install`.
    fn of_copy(case: &str, name: &OsStr, options: &[&str]) -> Self {
        Self::of(case, |folder| programs::install(&SUBJECT, &folder.join(name), options))
    }

    fn of(case: &str, program: impl FnOnce(&Path) -> PathBuf) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let mut command = Command::new(program(scratch.path()));
        command.arg(case).current_dir(&scratch).env("TMPDIR", scratch.path());
        command.env("RUV_TRACE", "a/b").env("CHECK_SLOWDOWN", "10");
        Self { scratch, command }
    }

    fn with(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Runs it to a clean exit, and gives what it printed and what it complained of.
    fn output(&mut self) -> [String; 2] {
        let output = self.command.output().unwrap();
        assert!(output.status.success(), "{output:?}");
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap())
    }

    fn complaints(&mut self) -> String {
        let [_, complaints] = self.output();
        complaints
    }

    /// Checks that its files are complete, and have as many turns in all as it printed.
    fn expect_every_turn<const FILES: usize>(mut self) {
        let [printed, complaints] = self.output();
        assert_eq!(complaints, "");
        let traces = self.documents::<FILES>();
        assert!(traces.iter().all(|trace| trace.end == "exit"));
        for path in ["pending", "idle", "idle > idle on_idle", "poll", "timers"] {
            let count: usize = traces.iter().map(|trace| trace.all(path).len()).sum();
            assert_eq!(count.to_string(), printed, "{path}");
        }
    }

    fn files(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.scratch.path().join("a/b")).into_iter().flatten();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    fn documents<const COUNT: usize>(&self) -> [Document; COUNT] {
        let files = <[PathBuf; COUNT]>::try_from(self.files()).unwrap();
        files.map(|path| Document::read(&path))
    }

    /// The one complete trace of a quiet run.
    fn trace(mut self) -> Document {
        assert_eq!(self.complaints(), "");
        let [document] = self.documents();
        assert_eq!(document.end, "exit");
        document
    }

    fn expect_nothing_left(mut self) {
        assert_eq!(self.complaints(), "");
        assert_eq!(fs::read_dir(&self.scratch).unwrap().count(), 0);
    }
}

#[test]
fn nothing_is_left_without_a_folder_or_without_a_loop() {
    Run::new("one_loop").with("RUV_TRACE", "").expect_nothing_left();
    Run::new("no_loop").expect_nothing_left();
}

#[test]
fn phases_come_in_order_with_sleep_and_callbacks_inside() {
    let trace = Run::new("one_loop").trace();
    let phases = Vec::from_iter(trace.spans.iter().filter(|span| span.category == "phase"));
    let names = Vec::from_iter(phases.iter().map(|span| &span.path));
    assert_eq!(names[0], "timers");
    for turn in names[1..].chunks(7) {
        assert_eq!(turn, ["pending", "idle", "prepare", "poll", "check", "close", "timers"]);
    }
    assert!(trace.spans.iter().all(|span| span.track == "loop 1" && span.arguments.is_null()));
    assert!(trace.one("timers > timer on_slow").length >= 30 * MILLISECOND);
    assert!(!trace.all("poll > sleep").is_empty());
    assert_eq!(trace.described("process_name")["name"], "subject");
}

#[test]
fn times_fit_a_double_on_a_machine_that_has_long_been_up() {
    let mut run = Run::new("long_uptime");
    let [printed, _] = run.output();
    let clock = Vec::from_iter(printed.split(' ').map(|time| time.parse::<u64>().unwrap()));
    let [trace] = run.documents();
    assert_eq!(trace.all("idle > idle on_errno").len(), 2000);
    let origin = trace.described("clock_origin")["seconds"].as_u64().unwrap() * 1000 * MILLISECOND;
    for span in trace.spans {
        assert!(span.start < 1 << 50);
        assert!((clock[0]..clock[1] + MILLISECOND).contains(&(origin + span.start)));
    }
}

#[test]
fn a_callback_with_no_dynamic_symbol_goes_by_its_offset() {
    for (name, flag) in [("movable", "-pie"), ("fixed", "-no-pie")] {
        let program = subject(name, &["-fPIE", flag]);
        let symbols = Command::new("nm").arg("-P").arg(&program).output().unwrap().stdout;
        let symbols = String::from_utf8(symbols).unwrap();
        let line = symbols.lines().find(|line| line.starts_with("on_hidden ")).unwrap();
        let place = format!("{name}+0x{}", line.split(' ').nth(2).unwrap().trim_start_matches('0'));

        let trace = Run::of("one_loop", |_| program.clone()).trace();
        trace.one(&format!("timers > timer {place}"));
        let module = trace.described("callback_module");
        assert_eq!(module["name"], place);
        assert_eq!(Path::new(module["path"].as_str().unwrap()), program.canonicalize().unwrap());
    }
}

#[test]
fn names_may_hold_any_bytes() {
    let name = OsStr::from_bytes(b"a\"\\\n\x01\xff \xc3\xa9");
    let trace = Run::of_copy("one_loop", name, &[]).with("RUV_TRACE_LABEL", name).trace();
    let text = "a\"\\\n\x01\\xff é";
    assert_eq!(trace.described("process_name")["name"], text);
    assert_eq!(trace.described("process_labels")["labels"], text);
    assert!(trace.spans.iter().any(|span| span.name.starts_with(&format!("timer {text}+0x"))));
}

#[test]
fn pool_threads_show_each_request_and_its_wait() {
    let trace = Run::new("pool").trace();
    let (work, stat) = (trace.one("work > work on_work"), trace.one("fs_stat"));
    assert!(work.track.starts_with("pool thread ") && stat.track == work.track);
    assert!(work.length >= 20 * MILLISECOND);
    assert!(stat.arguments["wait_us"].as_f64().unwrap() >= 20_000.0);
    assert!(trace.one("poll > work after_work").track.starts_with("loop "));
    trace.one("poll > fs_stat on_stat");
}

#[test]
fn each_loop_has_its_own_track_and_loses_nothing() {
    let trace = Run::new("four_loops").trace();
    let calls = trace.all("idle > idle on_idle");
    for track in (1..=4).map(|number| format!("loop {number}")) {
        assert_eq!(calls.iter().filter(|span| span.track == track).count(), 500);
    }
}

#[test]
fn a_nested_run_is_inside_its_callback() {
    let trace = Run::new("nested").trace();
    assert_eq!(trace.one("timers > timer on_quick").track, "loop 2");
    assert_eq!(trace.one("timers > timer on_nest > idle > idle on_idle").track, "loop 1");
    assert!(trace.spans.iter().all(|span| span.arguments.is_null()));
}

#[test]
fn callbacks_that_jump_out_do_not_pile_up() {
    let trace = Run::new("jumps").trace();
    let jumps = trace.all("idle > idle on_jump");
    assert_eq!(jumps.len(), 10_000);
    assert!(jumps.iter().all(|span| span.arguments["unfinished"] == true));
    let inner = trace.one("timers > timer on_catch > idle > idle on_jump");
    assert_eq!(inner.arguments["unfinished"], true);
    assert!(trace.one("timers > timer on_catch").arguments.is_null());
}

#[test]
fn another_thread_takes_over_from_one_that_exited() {
    let trace = Run::new("thread_exit").trace();
    assert_eq!(trace.one("timers > timer on_thread_exit").arguments["unfinished"], true);
    assert_eq!(trace.one("timers > timer on_quick").track, "loop 1");
}

#[test]
fn tracing_is_no_cancellation_point() {
    Run::new("cancelled").trace().one("timers > timer on_reached");
}

#[test]
fn exit_completes_the_file_while_threads_run_and_block() {
    let trace = Run::new("busy_exit").trace();
    let last = trace.one("timers > timer on_exit_call");
    assert!(last.length >= 20 * MILLISECOND && last.arguments["unfinished"] == true);
    assert_eq!(trace.one("fs_open").arguments["unfinished"], true);
    assert!(trace.all("idle > idle on_count").len() > 100);
}

#[test]
fn a_signal_handler_may_exit_in_the_middle_of_tracing() {
    let trace = Run::new("exit_in_write").trace();
    assert!(trace.one("timers > timer on_write").arguments.is_null());
    assert!(trace.one("work > work until_exit").arguments.is_null());

    let mut run = Run::new("exit_in_entry");
    assert_eq!(run.complaints(), "");
    assert_eq!(run.documents::<1>()[0].end, "cut: a signal handler did not return");
}

#[test]
fn exit_waits_for_a_slow_write() {
    Run::new("slow_disk_at_exit").expect_every_turn::<1>();
}

#[test]
fn a_killed_process_shows_the_callback_that_it_was_in() {
    let mut run = Run::new("killed");
    assert_eq!(run.command.status().unwrap().signal(), Some(libc::SIGKILL));
    let [trace] = run.documents();
    assert_eq!(trace.end, "running");
    assert!(trace.one("timers > timer on_quick").arguments.is_null());
    assert_eq!(trace.one("timers > timer on_kill").arguments["running"], true);
}

#[test]
fn a_forked_child_has_its_own_file() {
    let mut run = Run::new("forks");
    assert_eq!(run.complaints(), "");
    let mut callbacks = run.documents::<2>().map(|trace| {
        assert_eq!(trace.end, "exit");
        let callbacks = trace.spans.into_iter().filter(|span| span.category == "callback");
        Vec::from_iter(callbacks.map(|span| span.name)).join(", ")
    });
    callbacks.sort();
    assert_eq!(callbacks, ["timer in_child", "timer on_fork, timer on_quick"]);
}

#[test]
fn the_writer_leaves_when_idle_and_at_shutdown() {
    Run::new("writer_comes_and_goes").expect_every_turn::<1>();
    Run::new("writer_is_last").expect_every_turn::<1>();
}

#[test]
fn the_writer_takes_no_signal() {
    Run::new("writer_takes_no_signal").trace();
}

#[test]
fn nothing_is_lost_with_no_writer_or_a_slow_one() {
    Run::new("no_writer").expect_every_turn::<1>();
    Run::new("slow_disk").expect_every_turn::<1>();
}

#[test]
fn a_busy_process_forks_with_no_event_lost_or_repeated() {
    Run::new("busy_forks").expect_every_turn::<6>();
}

#[test]
fn a_busy_process_that_hangs_shows_where() {
    let mut run = Run::new("busy_hang");
    let mut child = run.command.spawn().unwrap();
    let is_hang = |line: &str| line.contains("timer on_hang") && line.contains(r#""running":true"#);
    let shows = |path: &PathBuf| fs::read_to_string(path).unwrap().lines().any(is_hang);
    while !run.files().iter().any(shows) {
        assert_eq!(child.try_wait().unwrap(), None);
        thread::sleep(Duration::from_millis(10));
    }
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn any_allocation_may_fail() {
    for allocations in 0.. {
        let mut run = Run::new("short_of_memory").with("ALLOCATIONS", allocations.to_string());
        let [has_failed, complaints] = run.output();
        let traces = Vec::from_iter(run.files().iter().map(|path| Document::read(path)));
        if complaints.is_empty() {
            assert_eq!(traces[0].end, "exit", "{allocations}");
            assert_eq!(traces[0].all("idle > idle on_idle").len(), 1000, "{allocations}");
        } else {
            assert!(complaints.ends_with("a/b: not enough memory\n"), "{complaints}");
            assert_eq!(complaints.lines().count(), 1);
            assert!(traces.iter().all(|trace| trace.end == "cut: not enough memory"));
        }
        if has_failed == "0" {
            return assert!(allocations > 10 && complaints.is_empty());
        }
    }
}

#[test]
fn exec_starts_a_second_file() {
    let run = Run::new("execs");
    let folder = run.scratch.path().join("a/b");
    let mut run = run.with("RUV_TRACE", folder);
    assert_eq!(run.complaints(), "");
    let mut traces = run.documents::<2>();
    traces.sort_by_key(|trace| trace.end == "exit");
    traces[0].one("timers > timer on_quick");
    traces[1].one("timers > timer on_slow");
}

#[test]
fn the_programs_descriptors_are_left_alone() {
    for case in ["reused_descriptors", "closed_after_check", "no_spare_descriptor"] {
        assert_eq!(Run::new(case).trace().all("idle > idle on_idle").len(), 2001);
    }
    assert_eq!(Run::new("reused_standard_error").with("RUV_TRACE", "/dev/null/a").complaints(), "");
}

#[test]
fn a_folder_that_cannot_be_written_gets_one_message() {
    for case in ["many_turns", "four_loops", "forks"] {
        assert_eq!(
            Run::new(case).with("RUV_TRACE", "/dev/null/a/b").complaints(),
            "ruv: RUV_TRACE: cannot write a trace in /dev/null/a/b: not a directory\n"
        );
    }
}

#[test]
fn a_message_that_cannot_be_written_raises_no_signal() {
    let (_, broken_pipe) = io::pipe().unwrap();
    for standard_error in [Stdio::from(broken_pipe), tempfile::tempfile().unwrap().into()] {
        let mut run = Run::new("no_room_to_complain");
        run.command.stderr(standard_error);
        run.output();
        run.documents::<0>();
    }
}

#[test]
fn a_full_disk_leaves_a_valid_file_or_none() {
    for size in [0, 50, 400, 1000, 100_000, 1_000_000] {
        let mut run = Run::new("many_turns").with("DISK_SIZE", size.to_string());
        let complaints = run.complaints();
        assert!(complaints.ends_with("a/b: no space left on device\n"), "{complaints}");
        assert_eq!(complaints.lines().count(), 1);
        if size <= 50 {
            run.documents::<0>();
        } else {
            assert_eq!(run.documents::<1>()[0].end, "cut: no space left on device");
        }
    }
}

#[test]
fn a_lower_limit_on_file_size_is_kept() {
    let mut run = Run::new("small_limit");
    assert_eq!(run.complaints(), "");
    let [trace] = run.documents();
    assert_eq!(trace.end, "cut: the size limit was reached");
    assert!(trace.spans.len() > 1000);
}

#[test]
fn the_file_stops_at_the_stated_size() {
    let mut run = Run::new("huge");
    assert_eq!(run.complaints(), "");
    let size = run.files()[0].metadata().unwrap().len();
    assert!((SIZE_LIMIT - (1 << 20)..=SIZE_LIMIT).contains(&size), "{size}");
    assert_eq!(run.documents::<1>()[0].end, "cut: the size limit was reached");
}

#[test]
fn a_constructor_may_wait_for_the_pool() {
    let plugin = programs::compile("tests/trace/plugin.c", "plugin.so", &["-shared", "-fPIC"]);
    Run::new("loading").with("PLUGIN", plugin).trace().one("poll > work after_work");
}

#[test]
fn a_setgid_program_ignores_the_variable() {
    if !programs::is_root() {
        return eprintln!("skipped: only root can give a file to another group");
    }
    let mut run = Run::of_copy("privileged", "setgid".as_ref(), &["-g", "65534", "-m", "2755"]);
    let output = run.command.output().unwrap();
    if output.status.code() == Some(77) {
        return eprintln!("{}", String::from_utf8_lossy(&output.stderr));
    }
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    run.documents::<0>();
}
