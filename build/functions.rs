//! Declares the exports, in one section for each file of src/capi.

use super::Result;
use super::print::comment_text;
use super::source::{Source, has};
use cbindgen::ir::{Function, FunctionArgument, PrimitiveType, Type};
use std::fs;

/// The prototypes of the exports whose names are wanted.
pub fn print(source: &Source, wanted: impl Fn(&str) -> bool) -> Result<String> {
    let mut files = Vec::new();
    for entry in fs::read_dir("src/capi")? {
        files.push(fs::read_to_string(entry?.path())?);
    }

    let mut parts = Vec::new();
    let mut section = None;
    // cbindgen keeps the order of the source, so the exports of a file are together.
    for export in source.exports.iter().filter(|export| wanted(export.path.name())) {
        let definition = format!("fn {}(", export.path);
        let file = files.iter().position(|text| text.contains(&definition));
        if file != section {
            parts.extend(file.map(|file| heading(&files[file])));
            section = file;
        }
        parts.push(source.printer.function(lower(source, export)?));
    }
    Ok(parts.join("\n"))
}

/// A file's own doc comment, as a banner.
fn heading(file: &str) -> String {
    let lines = file.lines().map_while(|line| line.strip_prefix("//!"));
    let text: String = lines.map(|line| format!(" *{}\n", comment_text(line))).collect();
    let rule = "-".repeat(94);
    format!("/* {rule}\n{text} * {rule} */\n")
}

fn lower(source: &Source, export: &Function) -> Result<Function> {
    let mut function = export.clone();
    function.ret = source.lower(&export.ret)?;
    for argument in &mut function.args {
        argument.ty = source.lower(&argument.ty)?;
        argument.name = argument.name.take().map(|name| name.trim_start_matches('_').to_owned());
    }
    if has(&export.annotations, "variadic")
        && let Some(last) = function.args.last_mut()
    {
        let ty = Type::Primitive(PrimitiveType::VaList);
        *last = FunctionArgument { name: None, ty, array_length: None };
    }
    Ok(function)
}
