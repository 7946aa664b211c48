"""Describes the machine, and crowds it as each setting asks."""

import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path

from .launch import WorkloadError

# It ends by itself at its time limit, or as soon as the runner has gone.
BUSY_PROCESS = """
import os, signal, sys
signal.alarm(int(sys.argv[1]))
print(flush=True)
while os.getppid() == int(sys.argv[2]):
    sum(range(1_000_000))
"""


def describe(folder: Path) -> dict[str, str]:
    processors = Path("/proc/cpuinfo").read_text(encoding="utf-8")
    model = re.search(r"^model name\s*: (.*)", processors, re.MULTILINE)
    hardware = f"{len(os.sched_getaffinity(0))} cores, {model[1] if model else platform.machine()}"
    if " hypervisor" in processors:
        hardware += ", in a virtual machine"
    mounts = subprocess.check_output(["findmnt", "-no", "FSTYPE", "--target", folder], text=True)
    return {
        "Hardware": hardware,
        "Kernel": f"Linux {platform.release().partition('-')[0]}",
        "File system": mounts.split()[-1],
    }


def arrange(setting: str, seconds: float) -> AbstractContextManager[None]:
    """Puts the processes started inside the context in `setting`, for at most `seconds`."""
    if setting == "one-core":
        return _pinned(max(os.sched_getaffinity(0)))
    if setting == "busy":
        return _beside_busy_processes(seconds)
    return nullcontext()


@contextmanager
def _pinned(core: int) -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


@contextmanager
def _beside_busy_processes(seconds: float) -> Iterator[None]:
    command = [sys.executable, "-S", "-c", BUSY_PROCESS, str(round(seconds)), str(os.getpid())]
    with ExitStack() as stack:
        processes = []
        for core in os.sched_getaffinity(0):
            with _pinned(core):
                process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            stack.callback(process.kill)
            processes.append(process)
            assert process.stdout is not None
            process.stdout.readline()
        yield
        if any(process.poll() is not None for process in processes):
            raise WorkloadError("a busy process ended early")
