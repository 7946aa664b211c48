"""Starts one workload on one library, and makes sure that it was that library."""

import json
import os
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .results import LANGUAGES, Run, Workload

NODE_SCRIPT = Path(__file__).resolve().parent.parent / "node.mjs"
# Node.js has to compile its hot code first.
NODE_WARM_UP_FACTOR = 35
SET_UP_SECONDS = 60


class WorkloadError(Exception):
    """A workload failed its own checks, hung, or ran on the wrong library."""


@dataclass(frozen=True)
class Side:
    """A library, by its real path, and the extra environment that it runs in."""

    name: str
    library: Path
    environment: dict[str, str]

    def expect_mapped(self, maps: list[bytes]) -> None:
        rows = (line.split(maxsplit=5) for line in maps)
        files = {Path(os.fsdecode(row[5])) for row in rows if len(row) == 6}
        loaded = {file for file in files if file == self.library or file.name.startswith("libuv.")}
        if loaded != {self.library}:
            found = ", ".join(sorted(map(str, loaded))) or "no libuv"
            raise WorkloadError(f"{self.name}: wanted {self.library} alone, but found {found}")


@dataclass(frozen=True)
class Launcher:
    """The two programs, and how long and where they run."""

    program: Path
    node: Path
    folder: Path
    warm_up: float
    duration: float

    @property
    def time_limit(self) -> float:
        return SET_UP_SECONDS + NODE_WARM_UP_FACTOR * self.warm_up + self.duration

    def workloads(self) -> list[Workload]:
        return [
            Workload(language, **json.loads(line))
            for language in LANGUAGES
            for line in subprocess.check_output([*self._command(language), "list"]).splitlines()
        ]

    def run(self, side: Side, workload: Workload, mode: str = "run") -> Run:
        warm_up = self.warm_up * (1 if workload.language == "C" else NODE_WARM_UP_FACTOR)
        arguments = [mode, workload.name, str(warm_up), str(self.duration)]
        return Run(**self._execute(side, self._command(workload.language) + arguments))

    def footprint(self, side: Side) -> dict[str, float]:
        return self._execute(side, [str(self.program), "footprint"])

    def _command(self, language: str) -> list[str]:
        return [str(self.program)] if language == "C" else [str(self.node), str(NODE_SCRIPT)]

    def _execute(self, side: Side, command: list[str]) -> dict[str, Any]:
        # Nothing is inherited, so that both libraries run with their default settings.
        environment = {"PATH": os.defpath, "LD_PRELOAD": str(side.library), **side.environment}
        with tempfile.TemporaryDirectory(prefix="ruv-bench-", dir=self.folder) as folder:
            try:
                process = subprocess.run(
                    command,
                    cwd=folder,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=self.time_limit,
                    check=False,
                )
            except subprocess.TimeoutExpired:
                raise WorkloadError(f"{side.name}: hung for {self.time_limit:.0f} s") from None
        if process.returncode != 0:
            status = process.returncode
            ending = f"exit status {status}" if status > 0 else signal.strsignal(-status)
            message = process.stderr.decode(errors="replace").strip()
            raise WorkloadError(f"{side.name}: {ending}: {message}")
        report, *maps = process.stdout.split(b"\n")
        side.expect_mapped(maps)
        figures: dict[str, Any] = json.loads(report)
        return figures
