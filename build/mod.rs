//! Generates the headers from the library's source.
//!
//! cbindgen parses the Rust and prints the C. In between, `source` turns each Rust type into the
//! one that C sees, and `declare` gives it the form that libuv has. The results fill the `@SLOTS@`
//! of the files in `templates/`, which hold what has no counterpart in Rust.
//!
//! cbindgen.toml names what C sees, and lists the annotations that doc comments may carry.

mod declare;
mod errors;
mod functions;
mod print;
mod source;

use declare::{Declarations, TypeList};
use print::Printer;
use source::Source;
use std::fs;
use std::path::Path;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const NOTICE: &str = "Generated from ruv's Rust source by `make header`. Do not edit.";

const TEMPLATES: [(&str, &str); 4] = [
    ("uv.h", include_str!("templates/uv.h")),
    ("ruv.h", include_str!("templates/ruv.h")),
    ("uv/errno.h", include_str!("templates/errno.h")),
    ("uv/version.h", include_str!("templates/version.h")),
];

/// Writes every generated header into `folder`.
pub fn generate(folder: &Path) -> Result<()> {
    let slots = slots()?;
    fs::create_dir_all(folder.join("uv"))?;
    for (name, template) in TEMPLATES {
        let text = slots.iter().fold(template.to_owned(), |text, (slot, content)| {
            text.replace(&format!("@{slot}@"), content.trim_end())
        });
        fs::write(folder.join(name), text)?;
    }
    Ok(())
}

fn slots() -> Result<Vec<(&'static str, String)>> {
    let source = Source::parse()?;
    let errors = errors::read()?;
    let declarations = Declarations::new(&source)?;
    let handles = TypeList::new(&source, "HandleType")?;
    let requests = TypeList::new(&source, "RequestType")?;

    let is_ours = |name: &str| name.starts_with("ruv_");
    let is_version = |name: &str| name.starts_with("UV_VERSION_");
    let is_libuvs = |name: &str| !is_ours(name) && !is_version(name);
    Ok(vec![
        ("NOTICE", NOTICE.to_owned()),
        ("VERSION", declarations.print(is_version)),
        ("ERROR_CODES", errors::codes(&errors)),
        ("ERROR_ENUMERATORS", errors::enumerators(&errors)),
        ("ERROR_MAP", errors::map(&errors)),
        ("HANDLE_MAP", handles.map()),
        ("HANDLE_MEMBERS", handles.members()),
        ("REQUEST_MAP", requests.map()),
        ("REQUEST_MEMBERS", requests.members()),
        ("TYPES", declarations.print(is_libuvs)),
        ("FUNCTIONS", functions::print(&source, |name| name.starts_with("uv_"))?),
        ("RUV_TYPES", declarations.print(is_ours)),
        ("RUV_FUNCTIONS", functions::print(&source, is_ours)?),
    ])
}
