"""conda-forge's Node.js, Neovim, uvloop and CMake do real work on the library."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from preload import Host
from settings import REFERENCE_LIBRARY, REFERENCE_PREFIX

HERE = Path(__file__).parent
BIN = REFERENCE_PREFIX / "bin"

# Each script lists its cases when given no argument, and prints "ok" at the very end of one.
SCRIPTS = {
    "node": [BIN / "node", HERE / "node_cases.js"],
    "neovim": [BIN / "nvim", "--clean", "-l", HERE / "neovim_cases.lua"],
    "uvloop": [BIN / "python", HERE / "uvloop_cases.py"],
}
ORDER = [BIN / "node", HERE / "node_order.js"]


def cases_of(command):
    names = subprocess.check_output(command, text=True).split()
    assert names
    return names


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


def test_identity(host):
    assert host.run(BIN / "node", "-p", "process.versions.uv") == "1.53.0\n"


def test_a_second_libuv_is_noticed(host):
    with pytest.raises(AssertionError, match="another libuv"):
        replace(host, variables={"LD_PRELOAD": ""}).run(BIN / "node", "-e", "0")


@pytest.mark.parametrize(
    ("program", "case"),
    [(program, case) for program, command in SCRIPTS.items() for case in cases_of(command)],
)
def test_case(host, program, case):
    assert host.run(*SCRIPTS[program], case) == "ok\n"


@pytest.mark.parametrize("case", cases_of(ORDER))
def test_node_order(host, case):
    expected = replace(host, library=REFERENCE_LIBRARY).run(*ORDER, case).splitlines()
    assert len(expected) > 5
    assert host.run(*ORDER, case).splitlines() == expected


def test_cmake_runs_processes(host):
    assert "all as expected" in host.run(BIN / "cmake", "-P", HERE / "cmake/processes.cmake")


def test_cmake_builds_and_ctest_runs_four_at_once(host):
    host.run(BIN / "cmake", "-S", HERE / "cmake", "-B", ".")
    host.run(BIN / "cmake", "--build", ".")
    assert "100% tests passed" in host.run(BIN / "ctest", "-j4", "-R", "^good")

    report = host.run(BIN / "ctest", "-j4", "-R", "^bad", status=8)
    verdicts = dict(re.findall(r"\d+ - (bad_\w+) \((.*)\)", report))
    assert verdicts == {
        "bad_status": "Failed",
        "bad_signal": "Subprocess killed",
        "bad_slow": "Timeout",
        "bad_missing": "Not Run",
    }
