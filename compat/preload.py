"""Runs programs on a chosen libuv, and has the dynamic loader confirm that they used no other."""

import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from settings import LIBRARY

PATIENCE_SECONDS = 120

Command = Sequence[str | Path]

_LOADED = re.compile(r"calling init: (.*/libuv[.-][^/\n]*)$", re.MULTILINE)
_BOUND = re.compile(r"binding file .* to (.*) \[\d+\]: normal symbol `uv_\w+'")


@dataclass(frozen=True)
class Host:
    """A scratch folder and an environment in which programs run on `library`."""

    folder: Path
    variables: Mapping[str, str] = field(default_factory=dict)
    library: Path = LIBRARY

    @contextmanager
    def start(self, command: Command) -> Iterator[subprocess.Popen[str]]:
        """Starts a program. On leaving, ends what is left of it and checks what it loaded."""
        with tempfile.TemporaryDirectory() as logs:
            with subprocess.Popen(
                command,
                cwd=self.folder,
                env=self._environment(Path(logs)),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                errors="backslashreplace",
                start_new_session=True,
            ) as process:
                try:
                    yield process
                finally:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
            self._check_loader(Path(logs))

    def run(self, *command: str | Path, status: int = 0) -> str:
        """Runs a program to its end, and returns what it printed."""
        with self.start(command) as process:
            output, errors = process.communicate(timeout=PATIENCE_SECONDS)
            assert process.returncode == status, output + errors
        return output

    def _environment(self, logs: Path) -> dict[str, str]:
        # Not inherited, so that no proxy or personal configuration reaches the programs.
        return {
            "PATH": os.defpath,
            "HOME": str(self.folder),
            "TMPDIR": str(self.folder),
            "LANG": "C.UTF-8",
            "LD_PRELOAD": str(self.library),
            "LD_DEBUG": "files,bindings",
            "LD_DEBUG_OUTPUT": str(logs / "loader"),
            **self.variables,
        }

    def _check_loader(self, logs: Path) -> None:
        log = "".join(path.read_text(errors="replace") for path in logs.iterdir())
        expected = {self.library.resolve()}
        loaded = {Path(path).resolve() for path in set(_LOADED.findall(log))}
        assert loaded == expected, "another libuv was loaded"
        called = {Path(path).resolve() for path in set(_BOUND.findall(log))}
        assert called == expected, "the program's calls did not all go to the library"
