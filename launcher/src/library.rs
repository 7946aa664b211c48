//! Finds the library that belongs with this launcher.

use crate::elf::{self, Elf};
use anyhow::{Result, anyhow, bail};
use object::{Architecture, Object};
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::{env, path::PathBuf};

/// Where it may be, from the launcher's folder: as installed, in a build tree, or by default.
const FOLDERS: [Option<&str>; 3] = [option_env!("RUV_LIBDIR_FROM_BIN"), Some("."), Some("../lib")];
const NAMES: [&str; 2] = ["libuv.so.1", "libuv.so"];
/// What the loader splits `LD_PRELOAD` at. It has no way to quote them.
const SEPARATORS: &[u8] = b" :";
/// What the loader replaces after a `$`.
const VARIABLES: [&str; 3] = ["ORIGIN", "LIB", "PLATFORM"];

pub struct Library {
    path: PathBuf,
    pub architecture: Architecture,
}

pub fn find() -> Result<Library> {
    let launcher = env::current_exe().map_err(|error| anyhow!("cannot find itself: {error}"))?;
    let folders = FOLDERS.into_iter().flatten().map(|folder| launcher.with_file_name(folder));
    let folders = Vec::from_iter(folders);
    let mut paths = folders.iter().flat_map(|folder| NAMES.map(|name| folder.join(name)));
    paths.find_map(Library::open).ok_or_else(|| {
        let folders = Vec::from_iter(folders.iter().map(|folder| folder.to_string_lossy()));
        anyhow!("cannot find ruv's libuv.so.1 in {}", folders.join(" or "))
    })
}

impl Library {
    /// None unless it is ruv: libuv itself has the same name.
    fn open(path: PathBuf) -> Option<Self> {
        let bytes = elf::map(&path).ok()?;
        let elf = Elf::parse(&*bytes).ok()?;
        elf::functions(&elf).find(|(_, name)| name == b"ruv_version")?;
        Some(Self { path: path.canonicalize().ok()?, architecture: elf.architecture() })
    }

    /// `LD_PRELOAD` with this library added. What is there stays ahead, since a sanitizer must be
    /// first and a wrapper must precede what it wraps; but another libuv goes behind.
    pub fn preload_list(&self) -> Result<OsString> {
        let ours = self.path.as_os_str().as_bytes();
        let text = self.path.to_string_lossy();
        let is_variable = |rest: &str| {
            VARIABLES.iter().any(|name| rest.trim_start_matches('{').starts_with(name))
        };
        if ours.iter().any(|byte| SEPARATORS.contains(byte))
            || text.split('$').skip(1).any(is_variable)
        {
            bail!(
                "cannot preload {text}: the loader takes no space, colon or $ variable in a path; \
                 move ruv to a folder that has none"
            );
        }
        let existing = env::var_os("LD_PRELOAD").unwrap_or_default();
        let entries = existing.as_bytes().split(|byte| SEPARATORS.contains(byte));
        let mut entries =
            Vec::from_iter(entries.filter(|&entry| !entry.is_empty() && entry != ours));
        let is_libuv = |entry: &&[u8]| {
            entry
                .rsplit(|&byte| byte == b'/')
                .next()
                .is_some_and(|name| name.starts_with(b"libuv.so"))
        };
        entries.insert(entries.iter().position(is_libuv).unwrap_or(entries.len()), ours);
        Ok(OsString::from_vec(entries.join(&b':')))
    }
}
