"""Which facts of libuv's header ours must share, and where 1.53 may differ from 1.52.1."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from header import Facts, Header
from settings import CC

# Private to libuv, yet read or written by real programs.
_NAMED_PRIVATE_FIELDS = re.compile(
    r"""field\ (
        \w+\.io_watcher\.fd
      | uv_getaddrinfo_s\.addrinfo
      | uv_getnameinfo_s\.(host|service)
      | uv_pipe_s\.pipe_fname
      | uv_fs_s\.(new_path|bufs)
    )$""",
    re.VERBOSE,
)
# The loop's links and its pointer to more state are of no use outside the library.
_INTERNAL_FIELDS = re.compile(r"field uv_loop_s\.(handle_queue|internal_fields)\b")
# What libuv builds its structs from, and the include guards of its parts.
_SCAFFOLDING = re.compile(r"macro (\w+_FIELDS|UV_PRIVATE_REQ_TYPES|UV_PLATFORM_SEM_T|UV_\w+_H_?)$")


def required(reference: Header) -> Facts:
    """The facts of the reference header that programs can depend on."""
    facts = reference.facts()
    public = _without_private_fields(reference)
    handle_flags = facts["field uv_handle_s.flags"]

    def matters(subject: str, fact: str) -> bool:
        if not subject.startswith("field "):
            return not _SCAFFOLDING.match(subject)
        if subject.endswith(".flags") and fact == handle_flags:
            return True
        if _NAMED_PRIVATE_FIELDS.match(subject):
            return True
        return subject in public and not _INTERNAL_FIELDS.match(subject)

    return {subject: fact for subject, fact in facts.items() if matters(subject, fact)}


def changes_in_1_53() -> Facts:
    changes = {
        "function uv_write_nwritten": "long unsigned int (struct uv_write_s const*)",
        "macro UV_VERSION_MINOR": "int 53",
        "macro UV_VERSION_PATCH": "int 0",
        "macro UV_VERSION_HEX": f"int {0x013500}",
    }
    if subprocess.check_output([*CC, "-dumpmachine"], text=True).startswith("aarch64"):
        changes["macro UV_FS_O_DIRECT"] = f"int {0x10000}"
    return changes


def differences(expected: Facts, actual: Facts) -> list[str]:
    """Lists what is missing, changed or added. Ours may add opaque fields, and tags."""
    added = {
        subject
        for subject in actual.keys() - expected.keys()
        if not subject.startswith(("field ", "tag ")) and not _SCAFFOLDING.match(subject)
    }
    return [
        f"{subject}: libuv has {expected.get(subject)!r}, we have {actual.get(subject)!r}"
        for subject in sorted(expected.keys() | added)
        if expected.get(subject) != actual.get(subject)
    ]


def copy(header: Header, folder: Path) -> Header:
    shutil.copy(header.folder / "uv.h", folder)
    shutil.copytree(header.folder / "uv", folder / "uv")
    return Header(folder)


def _without_private_fields(reference: Header) -> Facts:
    """Cuts out what libuv marks as private, by a macro's name or by a comment."""
    with tempfile.TemporaryDirectory() as folder:
        header = copy(reference, Path(folder))
        path = header.folder / "uv.h"
        text = re.sub(r"^  UV_\w+_PRIVATE_FIELDS", "", path.read_text(), flags=re.MULTILINE)
        marked_to_end_of_block = r"/\* private\b.*?(?=\n};|\n\n)"
        path.write_text(re.sub(marked_to_end_of_block, "", text, flags=re.DOTALL | re.IGNORECASE))
        return header.facts()
