//! Reads programs and libraries.

use memmap2::Mmap;
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Object, ObjectSymbol, SymbolKind, elf::PT_INTERP};
use std::{fs::File, io, path::Path};

pub type Elf<'a> = ElfFile64<'a>;

/// The bytes of a regular file. Programs are large, and little of them is needed.
pub fn map(path: &Path) -> io::Result<Mmap> {
    if !path.metadata()?.is_file() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    // SAFETY: as for the loader, a program is not rewritten in place while it is being started.
    unsafe { Mmap::map(&File::open(path)?) }
}

pub fn is_static(elf: &Elf) -> bool {
    !elf.elf_program_headers().iter().any(|header| header.p_type(elf.endian()) == PT_INTERP)
}

/// The functions that it has, as their addresses and names.
pub fn functions<'a>(elf: &Elf<'a>) -> impl Iterator<Item = (u64, &'a [u8])> {
    let symbols = elf.dynamic_symbols().chain(elf.symbols());
    symbols
        .filter(|symbol| symbol.is_definition() && symbol.kind() == SymbolKind::Text)
        .filter_map(|symbol| Some((symbol.address(), symbol.name_bytes().ok()?)))
}

/// The names that it leaves to the loader.
pub fn imports<'a>(elf: &Elf<'a>) -> impl Iterator<Item = &'a [u8]> {
    let symbols = elf.dynamic_symbols().filter(|symbol| symbol.is_undefined());
    symbols.filter_map(|symbol| symbol.name_bytes().ok())
}
