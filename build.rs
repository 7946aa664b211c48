//! Gives the shared library libuv's name, and generates its headers into `OUT_DIR/include`.

#[path = "build/mod.rs"]
mod header;

use std::path::PathBuf;
use std::{env, fs};

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libuv.so.1");
    // Pool threads and signal handlers outlive a `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");

    println!("cargo::rerun-if-changed=src");
    println!("cargo::rerun-if-changed=cbindgen.toml");
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it")).join("include");
    // A failure here would hide the compiler's better account of a mistake in the source. With no
    // headers left in the folder, tests/headers.rs fails instead.
    if let Err(error) = header::generate(&folder) {
        println!("cargo::warning=no headers were generated: {error}");
        fs::remove_dir_all(&folder).ok();
    }
}
