"""Seeded random calls leave the same trace on the library as on libuv."""

import difflib
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest

import pytest
from preload import Host
from settings import BUILD_DIR, FIRST_SEED, LIBRARY, REFERENCE_LIBRARY, SEEDS

PROGRAM = BUILD_DIR / "differential"
OURS = {"LD_PRELOAD": str(LIBRARY)}
REFERENCE = {"LD_PRELOAD": str(REFERENCE_LIBRARY)}

# For each subject, a function whose behaviour altered.c changes.
ALTERATIONS = {
    "timers": "uv_timer_start",
    "nested": "uv_run",
    "async": "uv_async_send",
    "poll": "uv_poll_start",
    "pipes": "uv_write",
    "tcp": "uv_tcp_close_reset",
    "udp": "uv_udp_init_ex",
    "pool": "uv_fs_read",
    "everything": "uv_check_start",
    "addresses": "uv_inet_ntop",
    "idna": "uv_getaddrinfo",
    "wtf8": "uv_utf16_length_as_wtf8",
    "errors": "uv_strerror",
    "getters": "uv_cwd",
}


def run(variables, *arguments):
    command = [PROGRAM, *map(str, arguments)]
    return subprocess.check_output(command, env=os.environ | variables, text=True).splitlines()


def differing_seeds(candidate, subject, first, count):
    with ThreadPoolExecutor() as threads:
        expected, actual = threads.map(
            lambda variables: run(variables, subject, first, count), [REFERENCE, candidate]
        )
    broken = [line.split()[0] for line in expected if line.split()[1] != "0"]
    assert not broken, f"libuv itself does not get through these seeds: {broken[:10]}"
    assert len(expected) == count
    return [left.split()[0] for left, right in zip_longest(expected, actual) if left != right]


def first_difference(candidate, subject, seed):
    expected, actual = (run(variables, subject, seed) for variables in (REFERENCE, candidate))
    if expected == actual:
        return f"Seed {seed} differed once, but not when repeated.\n"
    line = len(os.path.commonprefix([expected, actual]))
    excerpts = (trace[: line + 6] for trace in (expected, actual))
    changes = difflib.unified_diff(*excerpts, "libuv", "ours", n=12, lineterm="")
    command = f"LD_PRELOAD={candidate['LD_PRELOAD']} {PROGRAM} {subject} {seed}"
    return "\n".join([f"Seed {seed}, line {line + 1}. To see it all: {command}", *changes, ""])


SUBJECTS = run(REFERENCE)


def test_each_side_has_its_own_library(tmp_path):
    for library in (LIBRARY, REFERENCE_LIBRARY):
        assert "on timer" in Host(tmp_path, library=library).run(PROGRAM, "timers", "0")


@pytest.mark.parametrize("subject", SUBJECTS)
def test_same_as_libuv(subject):
    seeds = differing_seeds(OURS, subject, FIRST_SEED, SEEDS)
    if seeds:
        reports = [first_difference(OURS, subject, seed) for seed in seeds[:2]]
        summary = f"{len(seeds)} of {SEEDS} seeds differ: {' '.join(seeds[:20])}\n"
        pytest.fail("\n".join([summary, *reports]), pytrace=False)


@pytest.mark.parametrize("subject", SUBJECTS)
def test_libuv_repeats_itself(subject):
    assert differing_seeds(REFERENCE, subject, FIRST_SEED, 100) == []


@pytest.mark.parametrize("subject", SUBJECTS)
def test_a_change_is_noticed(subject):
    preload = f"{BUILD_DIR / 'altered.so'}:{REFERENCE_LIBRARY}"
    altered = {"LD_PRELOAD": preload, "ALTER": ALTERATIONS[subject]}
    seeds = differing_seeds(altered, subject, 0, 100)
    assert seeds
    assert "+++ ours" in first_difference(altered, subject, seeds[0])
