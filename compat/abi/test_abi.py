"""Our headers and exports are libuv's. Nothing is run, so CC and CXX may be cross compilers."""

import subprocess

import contract
import pytest
from elftools.elf.elffile import ELFFile
from header import Header
from settings import CC, CXX, HEADERS, LIBRARY, REFERENCE_HEADERS

OURS = Header(HEADERS)
REFERENCE = Header(REFERENCE_HEADERS)

STANDARDS = [
    f"{dialect}{version}"
    for dialect in ("c", "gnu")
    for version in ("89", "99", "11", "17", "++98", "++11", "++14", "++17", "++20")
]
STRICT = ["-Wall", "-Wextra", "-Werror"]

PROGRAM = """
#define ERROR(code, message) case UV_##code: return message;
#define TYPE(upper, lower) case UV_##upper: return sizeof(uv_##lower##_t);
const char* describe(uv_errno_t code) { switch (code) { UV_ERRNO_MAP(ERROR) default: return 0; } }
size_t handle_size(int type) { switch (type) { UV_HANDLE_TYPE_MAP(TYPE) default: return 0; } }
size_t request_size(int type) { switch (type) { UV_REQ_TYPE_MAP(TYPE) default: return 0; } }
uv_once_t once = UV_ONCE_INIT;
/* C++ needs an overload for this one. */
int set_mode(uv_tty_t* tty, int mode) { return uv_tty_set_mode(tty, mode); }
#ifdef __cplusplus
extern "C" int uv_run(uv_loop_t*, uv_run_mode);
#endif
"""


@pytest.fixture(scope="module")
def ours():
    return OURS.facts()


@pytest.fixture(scope="module")
def required():
    return contract.required(REFERENCE)


def complaints(header, standard, flags, source):
    compiler, language = (CXX, "c++") if "++" in standard else (CC, "c")
    command = [*compiler, f"-std={standard}", *flags, f"-I{header.folder}", "-fsyntax-only"]
    command += ["-x", language, "-"]
    return subprocess.run(command, input=source, text=True, capture_output=True, check=False).stderr


def test_identity(ours):
    changes = contract.changes_in_1_53()
    assert {subject: ours.get(subject) for subject in changes} == changes


@pytest.mark.parametrize(
    "kind", ["function", "typedef", "tag", "layout", "field", "enumerator", "macro"]
)
def test_same_as_libuv(required, ours, kind):
    assert sum(subject.startswith(kind) for subject in required) > 40
    changed = {subject: ours[subject] for subject in contract.changes_in_1_53().keys() & ours}
    differences = contract.differences(required | changed, ours)
    differences = [line for line in differences if line.startswith(kind)]
    assert not differences, "\n".join(differences)


@pytest.mark.parametrize(
    ("before", "after", "subject"),
    [
        ("uv_now(const uv_loop_t*)", "uv_now(uv_loop_t*)", "function uv_now"),
        ("int uv_cpumask_size(void)", "int uv_cpumask_size()", "function uv_cpumask_size"),
        ("uv_process_t*, int64_t exit", "uv_process_t*, int exit", "typedef uv_exit_cb"),
        ("enum uv_poll_event", "enum", "tag uv_poll_event"),
        ("uint64_t* reserved[13]", "uint64_t* reserved[14]", "layout uv_metrics_s"),
        ("size_t nentries", "size_t entries", "field uv_dir_s.nentries"),
        ("UV_FS_PRIVATE_FIELDS", "int pad; UV_FS_PRIVATE_FIELDS", "field uv_fs_s.new_path"),
        ("UV_UDP_PRIVATE_FIELDS", "int pad; UV_UDP_PRIVATE_FIELDS", "field uv_udp_s.io_watcher.fd"),
        ("UV_CHANGE = 2", "UV_CHANGE = 3", "enumerator UV_CHANGE"),
        ("UV_CHANGE = 2", "UV_CHANGE = 2, UV_EXTRA", "enumerator UV_EXTRA"),
        ("OMIT (NAN)", "OMIT (INFINITY)", "macro UV_FS_UTIME_OMIT"),
        ("SYMLINK_DIR          0x0001", "SYMLINK_DIR ((int) 1)", "macro UV_FS_SYMLINK_DIR"),
        ('"end of file"', '"end of  file"', "macro UV_ERRNO_MAP"),
    ],
)
def test_a_change_is_noticed(required, tmp_path, before, after, subject):
    altered = contract.copy(REFERENCE, tmp_path)
    path = tmp_path / "uv.h"
    path.write_text(path.read_text().replace(before, after))
    differences = contract.differences(required, altered.facts())
    assert subject in [line.split(":")[0] for line in differences]


def test_library_exports_what_the_header_declares(ours):
    with LIBRARY.open("rb") as file:
        library = ELFFile(file)
        (name,) = library.get_section_by_name(".dynamic").iter_tags("DT_SONAME")
        symbols = library.get_section_by_name(".dynsym").iter_symbols()
        exported = {
            symbol.name
            for symbol in symbols
            if symbol["st_shndx"] != "SHN_UNDEF" and symbol["st_info"]["bind"] != "STB_LOCAL"
        }
    declared = {subject.split()[1] for subject in ours if subject.startswith("function ")}
    assert name.soname == "libuv.so.1"
    assert {
        name for name in exported if not name.startswith(("ruv_", "_init", "_fini"))
    } == declared


@pytest.mark.parametrize("standard", STANDARDS)
def test_compiles_wherever_libuv_does(standard):
    source = "#include <uv.h>\n#include <uv.h>\n" + PROGRAM
    variants = [
        [*STRICT, *pedantic, *features]
        for pedantic in ([], ["-pedantic"])
        for features in ([], ["-D_GNU_SOURCE"], ["-D_POSIX_C_SOURCE=200112L"])
    ]
    accepted = [flags for flags in variants if not complaints(REFERENCE, standard, flags, source)]
    assert accepted
    for flags in accepted:
        assert complaints(OURS, standard, flags, source) == "", flags


@pytest.mark.parametrize("name", sorted(REFERENCE.files()))
def test_part_can_be_included(name):
    alone = f"#include <{name}>\n"
    stands_alone = not complaints(REFERENCE, "gnu11", STRICT, alone)
    source = alone + "#include <uv.h>\n" if stands_alone else "#include <uv.h>\n" + alone
    assert name in OURS.files()
    assert complaints(OURS, "gnu11", STRICT, source) == ""


@pytest.mark.parametrize("flags", ["-std=gnu11", "-std=c89", "-D_GNU_SOURCE"])
def test_same_system_headers(flags):
    assert OURS.system_headers(flags) == REFERENCE.system_headers(flags)
