"""Turns a uv.h into facts that can be compared. Every list comes from the header itself."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dwarf import ObjectFile, attribute, keyword_of, name_of, type_of
from settings import CC

# Each maps a subject such as "function uv_run" or "field uv_fs_s.result" to what is true of it.
Facts = dict[str, str]

_INCLUDE = "#include <uv.h>\n"
_LINE_MARKER = re.compile(r'^# \d+ "(.*)".*\n', re.MULTILINE)
_PUBLIC_NAME = re.compile(r"(uv|UV)_(?!_)")


@dataclass(frozen=True)
class Header:
    """The uv.h in `folder`, with the files that it includes."""

    folder: Path

    def facts(self) -> Facts:
        return {
            **dict(self._functions()),
            **dict(self._types()),
            **dict(self._macros()),
        }

    def files(self) -> set[str]:
        """The names by which programs can include its parts."""
        return {"uv.h", *(f"uv/{path.name}" for path in self.folder.glob("uv/*.h"))}

    def system_headers(self, *flags: str) -> set[Path]:
        """Every system header that it brings in, directly or not."""
        text = self._compile("", "-E", *flags).decode()
        paths = {Path(path) for path in _LINE_MARKER.findall(text) if path.startswith("/")}
        return {path for path in paths if not path.is_relative_to(self.folder) and path.is_file()}

    def _compile(self, source: str, *flags: str) -> bytes:
        with tempfile.NamedTemporaryFile() as output:
            command = [*CC, f"-I{self.folder}", *flags, "-o", output.name, "-xc", "-"]
            subprocess.run(command, input=_INCLUDE + source, text=True, check=True)
            return Path(output.name).read_bytes()

    def _preprocess(self, source: str, *flags: str) -> str:
        return self._compile(source, "-D_GNU_SOURCE", "-E", *flags).decode()

    def _object(self, lines: list[str]) -> ObjectFile:
        flags = ["-D_GNU_SOURCE", "-c", "-g", "-fno-eliminate-unused-debug-types"]
        return ObjectFile(self._compile("\n".join(lines), *flags))

    @cached_property
    def _own_text(self) -> str:
        """The preprocessed text with its macro definitions, less that of system headers."""
        pieces = _LINE_MARKER.split(self._preprocess("", "-dD"))
        parts = zip(pieces[1::2], pieces[2::2], strict=True)
        return "".join(text for path, text in parts if Path(path).is_relative_to(self.folder))

    def _functions(self) -> Iterator[tuple[str, str]]:
        code = re.sub(r"^#.*", "", self._own_text, flags=re.MULTILINE)
        names = set(re.findall(r"\b(r?uv_\w+)\s*\((?!\s*\*)", code))
        probe = self._object([f"__typeof__({name})* type_{name};" for name in names])
        types = probe.variables()
        for name in names:
            yield f"function {name}", probe.spell(type_of(types[f"type_{name}"]))

    def _types(self) -> Iterator[tuple[str, str]]:
        probe = self._object([])
        records = {}
        for entry in probe.entries:
            keyword, name = keyword_of(entry), probe.linkage_name(entry)
            if keyword == "enum":
                for member in entry.iter_children():
                    if _PUBLIC_NAME.match(name_of(member)):
                        value = attribute(member, "const_value")
                        yield f"enumerator {name_of(member)}", f"{value} in {probe.spell(entry)}"
            if not _PUBLIC_NAME.match(name):
                continue
            if entry.tag == "DW_TAG_typedef":
                yield f"typedef {name}", probe.spell(entry)
            elif keyword and attribute(entry, "byte_size"):
                records[name] = f"{keyword} {name}" if name_of(entry) else name
                if name_of(entry):
                    yield f"tag {name}", keyword
                if keyword != "enum":
                    for path, offset, kind in probe.fields(entry):
                        yield f"field {name}.{path}", f"{probe.spell(kind)} at {offset}"
        yield from self._layouts(records)

    def _layouts(self, records: dict[str, str]) -> Iterator[tuple[str, str]]:
        probe = self._object(
            [
                f"char size_{name}[sizeof({spelling})], align_{name}[_Alignof({spelling})];"
                for name, spelling in records.items()
            ]
        )
        for name in records:
            size, alignment = (len(probe.content(f"{what}_{name}")) for what in ("size", "align"))
            yield f"layout {name}", f"{size} bytes, aligned to {alignment}"

    def _macros(self) -> Iterator[tuple[str, str]]:
        definition = re.compile(r"^#define (\w+)(\(.*?\))?", re.MULTILINE)
        remaining = dict(definition.findall(self._preprocess("", "-dM")))
        own = {name for name, _ in definition.findall(self._own_text)}
        names = [name for name in remaining if name in own and not name.startswith("UV__")]
        # An X-macro is handed a macro that shows the arguments that it gets.
        uses = [name + re.sub(r"\w+", "SHOW", remaining[name]) for name in names]
        source = "#define SHOW(a, b) {#a #b}\n" + "".join(f"@@ {use}\n" for use in uses)
        expansions = self._preprocess(source, "-P").split("@@")[1:]

        constants = {}
        for name, expansion in zip(names, expansions, strict=True):
            tokens = " ".join(re.findall(r'"(?:\\.|[^"])*"|\w+|\S', expansion))
            if remaining[name] or not tokens or re.search(r"__attribute__|;|_t$", tokens):
                yield f"macro {name}", tokens
            else:
                constants[name] = tokens
        yield from self._constants(constants)

    def _constants(self, expansions: dict[str, str]) -> Iterator[tuple[str, str]]:
        probe = self._object([f"__typeof__({name}) value_{name} = {name};" for name in expansions])
        types = probe.variables()
        for name, tokens in expansions.items():
            kind, content = probe.spell(types[f"value_{name}"]), probe.content(f"value_{name}")
            value = int.from_bytes(content, "little", signed=True)
            # A cast or an enumerator in place of a number would break `#if`.
            form = ", not for #if" if re.search(r"\b[A-Za-z_]", tokens) else ""
            yield f"macro {name}", f"{kind} {value}{form}"
