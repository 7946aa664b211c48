"""Reads C types and constants out of an object file, for any target, without running it."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any, cast

from elftools.elf.elffile import ELFFile

# pyelftools has no type annotations.
Entry = Any

_KEYWORDS = {
    "DW_TAG_structure_type": "struct",
    "DW_TAG_union_type": "union",
    "DW_TAG_enumeration_type": "enum",
}
_QUALIFIERS = {"DW_TAG_const_type": "const", "DW_TAG_volatile_type": "volatile"}


def attribute(entry: Entry, name: str, default: Any = None) -> Any:
    found = entry.attributes.get(f"DW_AT_{name}")
    return default if found is None else found.value


def name_of(entry: Entry) -> str:
    return str(attribute(entry, "name", b"").decode())


def type_of(entry: Entry) -> Entry:
    """The type that an entry has or refers to; None for void."""
    return entry.get_DIE_from_attribute("DW_AT_type") if attribute(entry, "type") else None


def without_typedefs(entry: Entry) -> Entry:
    while entry is not None and entry.tag == "DW_TAG_typedef":
        entry = type_of(entry)
    return entry


def keyword_of(entry: Entry) -> str | None:
    return None if entry is None else _KEYWORDS.get(entry.tag)


class ObjectFile:
    """An object file compiled from one C source with debugging information."""

    def __init__(self, content: bytes) -> None:
        self._elf: Any = cast(Any, ELFFile)(BytesIO(content))
        unit = next(self._elf.get_dwarf_info().iter_CUs())
        self.entries: list[Entry] = list(unit.get_top_DIE().iter_children())
        self._typedef_names = {
            type_of(entry).offset: name_of(entry)
            for entry in reversed(self.entries)
            if entry.tag == "DW_TAG_typedef" and keyword_of(type_of(entry))
        }

    def variables(self) -> dict[str, Entry]:
        """The type of each variable."""
        found = (entry for entry in self.entries if entry.tag == "DW_TAG_variable")
        return {name_of(entry): type_of(entry) for entry in found}

    def content(self, variable: str) -> bytes:
        (symbol,) = self._elf.get_section_by_name(".symtab").get_symbol_by_name(variable)
        section = self._elf.get_section(symbol["st_shndx"]).data()
        return bytes(section[symbol["st_value"] :][: symbol["st_size"]])

    def linkage_name(self, entry: Entry) -> str:
        """What C++ puts in symbols for a type: its tag, or failing that its first typedef."""
        return name_of(entry) or self._typedef_names.get(entry.offset, "")

    def spell(self, entry: Entry) -> str:
        """Writes out a type, so that two types are the same when their spellings are."""
        entry = without_typedefs(entry)
        if entry is None:
            return "void"
        if keyword := keyword_of(entry):
            return f"{keyword} {self.linkage_name(entry)}".strip()
        if entry.tag == "DW_TAG_base_type":
            return name_of(entry)
        inner = self.spell(type_of(entry))
        if entry.tag == "DW_TAG_pointer_type":
            return f"{inner}*"
        if entry.tag == "DW_TAG_array_type":
            bounds = (attribute(child, "upper_bound", -1) for child in entry.iter_children())
            return inner + "".join(f"[{bound + 1}]" for bound in bounds)
        if entry.tag == "DW_TAG_subroutine_type":
            parameters = (
                self.spell(type_of(child)) if type_of(child) else "..."
                for child in entry.iter_children()
            )
            return f"{inner} ({', '.join(parameters)})"
        return f"{inner} {_QUALIFIERS[entry.tag]}"

    def fields(self, record: Entry, base: int = 0) -> Iterator[tuple[str, int, Entry]]:
        """The path, offset and type of each field, and of the fields inside those."""
        for member in record.iter_children():
            name = name_of(member)
            offset = base + attribute(member, "data_member_location", 0)
            kind = without_typedefs(type_of(member))
            if name:
                yield name, offset, kind
            if keyword_of(kind) in ("struct", "union") and not self._stands_alone(kind):
                for path, inner_offset, inner_kind in self.fields(kind, offset):
                    yield f"{name}.{path}".lstrip("."), inner_offset, inner_kind

    def _stands_alone(self, record: Entry) -> bool:
        name = self.linkage_name(record)
        return name != "" and not name.startswith("uv__")
