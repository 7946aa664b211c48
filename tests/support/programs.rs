//! Builds the C programs that the tests of the trace and of the launcher run.

use crate::{ROOT, library};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io, process::Command, sync::LazyLock};

/// The library, under the name that the loader looks for, in a folder of its own.
pub static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let link = folder().join("libuv.so.1");
    if let Err(error) = symlink(library::build().unwrap(), &link) {
        assert_eq!(error.kind(), io::ErrorKind::AlreadyExists);
    }
    link
});

fn folder() -> PathBuf {
    let profile = if cfg!(debug_assertions) { "debug" } else { "release" };
    let name = format!("{}-{profile}", env!("CARGO_CRATE_NAME"));
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// Compiles `source`, whose path starts at the repository's root.
pub fn compile(source: &str, name: &str, flags: &[&str]) -> PathBuf {
    // Made aside, since a test in another process may be running the last one.
    let scratch = tempfile::tempdir_in(folder()).unwrap();
    let (aside, program) = (scratch.path().join("output"), folder().join(name));
    fs::create_dir_all(program.parent().unwrap()).unwrap();
    let mut command = Command::new("cc");
    command.args(["-std=gnu11", "-Wall", "-Wextra", "-Werror", "-pthread", "-Iinclude", source]);
    assert!(
        command.args(flags).arg("-o").arg(&aside).current_dir(ROOT).status().unwrap().success()
    );
    if fs::read(&program).ok() != fs::read(&aside).ok() {
        fs::rename(aside, &program).unwrap();
    }
    program
}

/// Compiles a program that finds `library` by an RPATH, which outranks `LD_LIBRARY_PATH`.
pub fn link_to(library: &Path, source: &str, name: &str, flags: &[&str]) -> PathBuf {
    let [library, folder] = [library, library.parent().unwrap()].map(|path| path.to_str().unwrap());
    let linking = [library, "-ldl", "-Wl,--disable-new-dtags,-rpath", "-Xlinker", folder];
    compile(source, name, &[flags, &linking].concat())
}

/// Copies a program. Were it open for writing here, another test's fork could keep it from running.
pub fn install(from: &Path, to: &Path, options: &[&str]) -> PathBuf {
    let status = Command::new("install").arg("-D").args(options).args([from, to]).status();
    assert!(status.unwrap().success());
    to.to_owned()
}

pub fn is_root() -> bool {
    // SAFETY: no memory is involved.
    unsafe { libc::geteuid() == 0 }
}
