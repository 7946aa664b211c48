//! Runs every program in `examples/` on the library, and checks what it does.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::Duration;
use std::{env, fs};

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use tempfile::TempDir;

#[path = "../capi-tests/library.rs"]
mod library;

type Result<T> = std::result::Result<T, Failed>;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const SONAME: &str = "libuv.so.1";
const WATCHDOG: Duration = Duration::from_secs(60);

enum Language {
    Compiled { variable: &'static str, default: &'static str, standard: &'static str },
    Interpreted(&'static str),
}

impl Language {
    fn of(source: &Path) -> Option<Self> {
        let compiled = |variable, default, standard| Self::Compiled { variable, default, standard };
        match source.extension()?.to_str()? {
            "c" => Some(compiled("CC", "cc", "-std=gnu11")),
            "cpp" => Some(compiled("CXX", "c++", "-std=gnu++17")),
            "py" => Some(Self::Interpreted("python3")),
            "lua" => Some(Self::Interpreted("luajit")),
            _ => None,
        }
    }
}

fn main() -> std::io::Result<ExitCode> {
    let library = library::build()?;
    let mut trials = Vec::new();
    for entry in fs::read_dir(Path::new(ROOT).join("examples"))? {
        let entry = entry?;
        let (source, library) = (entry.path(), library.clone());
        if let Some(language) = Language::of(&source) {
            let name = format!("examples::{}", entry.file_name().display());
            trials.push(Trial::ignorable_test(name, move || check(&source, &language, &library)));
        }
    }
    trials.sort_by(|left, right| left.name().cmp(right.name()));
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

fn check(source: &Path, language: &Language, library: &Path) -> Result<Completion> {
    let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?;
    symlink(library, folder.path().join(SONAME))?;

    let mut command = Command::new("timeout");
    command.arg(WATCHDOG.as_secs().to_string());
    command.current_dir(ROOT).env("LD_LIBRARY_PATH", folder.path());
    match *language {
        Language::Compiled { variable, default, standard } => {
            let compiler = env::var(variable).unwrap_or(default.to_owned());
            command.arg(compile(&compiler, standard, source, folder.path())?)
        }
        Language::Interpreted(interpreter) if is_missing(interpreter) => {
            return Ok(Completion::ignored_with(format!("{interpreter} is not installed")));
        }
        Language::Interpreted(interpreter) => command.arg(interpreter).arg(source),
    };

    match source.ends_with("echo.c") {
        true => check_echo_server(&mut command)?,
        false => check_output(&mut command, source)?,
    }
    Ok(Completion::Completed)
}

fn is_missing(interpreter: &str) -> bool {
    let run = Command::new(interpreter).stdin(Stdio::null()).output();
    run.is_err_and(|error| error.kind() == ErrorKind::NotFound)
}

fn compile(compiler: &str, standard: &str, source: &Path, folder: &Path) -> Result<PathBuf> {
    let program = folder.join("example");
    let mut words = compiler.split_whitespace();
    let mut command = Command::new(words.next().ok_or("the compiler's name is blank")?);
    command.args(words).args([standard, "-Wall", "-Wextra", "-Werror", "-Iinclude"]);
    command.arg(source).arg(folder.join(SONAME)).arg("-o").arg(&program);
    output_of(command.current_dir(ROOT))?;
    Ok(program)
}

fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    match output.status.success() {
        true => Ok(String::from_utf8(output.stdout)?),
        false => Err(format!("{command:?}\n{complaint}{}", output.status).into()),
    }
}

fn check_output(command: &mut Command, source: &Path) -> Result<()> {
    let name = source.file_stem().unwrap_or_default();
    let expected = source.with_file_name("expected").join(name).with_extension("txt");
    assert_eq!(output_of(command)?, fs::read_to_string(expected)?);
    Ok(())
}

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        // SAFETY: no memory is involved, and the child is not reaped yet. `timeout` passes this
        // signal on to the server, which it could not do with the one that `Child::kill` sends.
        unsafe { libc::kill(self.0.id() as libc::pid_t, libc::SIGTERM) };
        let _ = self.0.wait();
    }
}

/// A client that does not read is soon made to wait, and still gets every byte back.
fn check_echo_server(command: &mut Command) -> Result<()> {
    const MORE_THAN_THE_KERNEL_HOLDS: usize = 256 << 20;

    let mut server = Server(command.stdout(Stdio::piped()).spawn()?);
    let mut line = String::new();
    BufReader::new(server.0.stdout.take().ok_or("no output")?).read_line(&mut line)?;
    let address = line.trim_end().strip_prefix("listening on ").ok_or("no address")?;
    let mut client = TcpStream::connect(address)?;
    client.set_write_timeout(Some(Duration::from_millis(200)))?;
    client.set_read_timeout(Some(WATCHDOG))?;

    let mut random = fastrand::Rng::with_seed(1);
    let mut chunk = [0; 1 << 16];
    let mut sent = Vec::new();
    loop {
        random.fill(&mut chunk);
        match client.write(&chunk) {
            Ok(count) => sent.extend_from_slice(&chunk[..count]),
            Err(error) if error.kind() == ErrorKind::WouldBlock => break,
            Err(error) => return Err(error.into()),
        }
        assert!(sent.len() < MORE_THAN_THE_KERNEL_HOLDS, "the server never stopped reading");
    }

    client.shutdown(Shutdown::Write)?;
    let mut received = Vec::new();
    client.read_to_end(&mut received)?;
    assert!(received == sent, "{} bytes came back for {}", received.len(), sent.len());
    Ok(())
}
