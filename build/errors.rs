//! Declares the error codes. Their table is inside a macro call, where cbindgen does not look.

use super::Result;
use std::fs;

const TABLE: &str = "src/base/error.rs";

/// One row of the table, each part as C spells it.
pub struct Row {
    name: String,
    code: String,
    message: String,
}

pub fn read() -> Result<Vec<Row>> {
    let text = fs::read_to_string(TABLE)?;
    let (_, table) = text.split_once("\nerrors! {\n").ok_or(format!("{TABLE} has no table"))?;
    let lines = table.lines().take_while(|line| *line != "}");
    let row = |line| parse(line).ok_or_else(|| format!("{TABLE} has an odd row: {line}").into());
    lines.map(row).collect()
}

/// Reads `NAME = code, "message";`.
fn parse(line: &str) -> Option<Row> {
    let (name, rest) = line.trim().strip_suffix(';')?.split_once(" = ")?;
    let (code, message) = rest.split_once(", ")?;
    Some(Row { name: name.into(), code: code.replace("libc::", ""), message: message.into() })
}

/// The macros of uv/errno.h.
pub fn codes(rows: &[Row]) -> String {
    rows.iter().map(|Row { name, code, .. }| format!("#define UV__{name} ({code})\n")).collect()
}

/// The body of `uv_errno_t`.
pub fn enumerators(rows: &[Row]) -> String {
    rows.iter().map(|Row { name, .. }| format!("  UV_{name} = UV__{name},\n")).collect()
}

/// The body of `UV_ERRNO_MAP`.
pub fn map(rows: &[Row]) -> String {
    let entries = rows.iter().map(|Row { name, message, .. }| format!("  XX({name}, {message})"));
    Vec::from_iter(entries).join(" \\\n")
}
