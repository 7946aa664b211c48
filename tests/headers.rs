//! The headers in include/ are those that build.rs generates. `make header` makes them so.

use std::path::{Path, PathBuf};
use std::{env, fs};

const GENERATED: &str = concat!(env!("OUT_DIR"), "/include");
const COMMITTED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/include");

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).expect("build.rs made no headers, and its warning says why");
    let paths = entries.map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[test]
fn committed_headers_are_current() {
    let generated = files(Path::new(GENERATED));
    assert!(generated.iter().any(|path| path.ends_with("uv.h")));
    for path in generated {
        let committed = Path::new(COMMITTED).join(path.strip_prefix(GENERATED).unwrap());
        let text = fs::read_to_string(&path).unwrap();
        if fs::read_to_string(&committed).is_ok_and(|old| old == text) {
            continue;
        }
        let may_write = env::var_os("RUV_WRITE_HEADERS").is_some();
        assert!(may_write, "{} is out of date: run `make header`", committed.display());
        fs::write(committed, text).unwrap();
    }
}
