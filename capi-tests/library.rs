//! Builds the shared library for a test. Cargo builds only libraries that Rust can link.

use std::io::{Error, Result};
use std::path::PathBuf;
use std::{env, process::Command};

/// The path of an up-to-date `libuv.so`, built with the running test's profile.
pub fn build() -> Result<PathBuf> {
    let test = env::current_exe()?;
    let folder = test.ancestors().nth(2).ok_or(Error::other("the test is outside target/"))?;
    let profile = if cfg!(debug_assertions) { "dev" } else { "release" };
    let status = Command::new(env!("CARGO"))
        .args(["build", "--quiet", "--lib", "--workspace", "--profile", profile])
        .args(["--manifest-path", concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml")])
        .arg("--target-dir")
        .args(folder.parent())
        .status()?;
    status.success().then(|| folder.join("libuv.so")).ok_or(Error::other("cargo build failed"))
}
