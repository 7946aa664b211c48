"""Runs the workloads on ruv and on libuv in alternating pairs, and compares them."""

import argparse
import math
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from . import machine, tables
from .launch import NODE_WARM_UP_FACTOR, Launcher, Side, WorkloadError
from .results import SETTINGS, Comparison, Footprint, Results, Workload

# What c/footprint.c reports, and the limit on each.
IDLE_COSTS = {
    "descriptors": ("Descriptors of an idle loop", 2),
    "heap_bytes": ("Heap bytes of an idle loop", 16 * 1024),
    "resident_bytes": ("Resident bytes of an idle loop", 16 * 1024),
    "first_descriptors": ("Descriptors of a process's first loop", None),
    "first_heap_bytes": ("Heap bytes of a process's first loop", None),
    "quiet_cpu_percent": ("CPU per cent for 200 ms, from 1 ms after a burst of jobs", 1),
}


def existing(text: str) -> Path:
    path = Path(text).resolve()
    if not path.exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return path


def library(text: str) -> Path:
    path = existing(text)
    if re.search("[ :]", str(path)):
        raise argparse.ArgumentTypeError(f"LD_PRELOAD cannot hold the space or colon in {path}")
    return path


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text}: {error}") from None


def settings(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    if not set(names) <= set(SETTINGS):
        raise argparse.ArgumentTypeError(f"choose among {', '.join(SETTINGS)}")
    return [name for name in SETTINGS if name in names]


def variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"{text} is not NAME=VALUE")
    return name, value


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("filters", nargs="*", type=pattern, help="names or regular expressions, or 'footprint'")
    add("--list", action="store_true", help="list the chosen workloads, and stop")
    add("--settings", type=settings, default=list(SETTINGS), help=f"of {','.join(SETTINGS)}")
    add("--pairs", type=int, default=3, help="for each workload and setting (%(default)s)")
    add("--duration", type=float, default=0.15, help="seconds measured in a run (%(default)s)")
    add(
        "--warm-up",
        type=float,
        default=0.03,
        help=f"seconds before that (%(default)s), times {NODE_WARM_UP_FACTOR} for Node.js",
    )
    add("--folder", type=existing, default=tempfile.gettempdir(), help="for files (%(default)s)")
    add("--json", type=Path, help="save the results here")
    add("--program", type=existing, required=True, help="the C workloads, built")
    add("--node", type=existing, required=True, help="a Node.js that links libuv dynamically")
    for side in ("ruv", "libuv"):
        add(f"--{side}", type=library, required=True, help=f"the library to run as {side}")
        add(
            f"--{side}-env",
            type=variable,
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help=f"set this on {side}'s side; a path must be absolute",
        )
    arguments = parser.parse_args()
    if arguments.pairs < 1:
        parser.error("--pairs must be at least 1")
    if not (0 < arguments.duration < math.inf and 0 <= arguments.warm_up < math.inf):
        parser.error("--duration must be above 0, and --warm-up at least 0")
    return arguments


class Session:
    """Measures into `results`. A workload that fails is noted there, and the rest go on."""

    def __init__(self, launcher: Launcher, ruv: Side, libuv: Side, pairs: int) -> None:
        self.launcher = launcher
        self.ruv = ruv
        self.libuv = libuv
        self.pairs = pairs
        self.results = Results(self._describe_method())

    def compare_all(self, workloads: list[Workload], chosen_settings: list[str]) -> None:
        plan = [
            Comparison(workload, setting)
            for setting in chosen_settings
            for workload in workloads
            if setting == chosen_settings[0] or not workload.scaling
        ]
        start = time.monotonic()
        for number, comparison in enumerate(plan, 1):
            label = f"{comparison.setting} {comparison.workload.name}"
            progress = f"[{number:3}/{len(plan)} {time.monotonic() - start:3.0f} s] {label:30}"
            print(progress, end="", file=sys.stderr, flush=True)
            try:
                self._compare(comparison)
            except WorkloadError as error:
                self._note_failure(label, error)
            else:
                self.results.comparisons.append(comparison)
                print(f"{tables.figure(comparison.speed_up.median):>6}x", file=sys.stderr)

    def take_footprint(self, workloads: list[Workload]) -> None:
        rows = self.results.footprint
        try:
            ruv, libuv = (self.launcher.footprint(side) for side in (self.ruv, self.libuv))
            for key, (about, limit) in IDLE_COSTS.items():
                rows.append(Footprint(about, ruv[key], libuv[key], limit))
            rows.extend(self._count_allocations(each) for each in workloads if each.steady)
        except WorkloadError as error:
            self._note_failure("footprint", error)

    def _compare(self, comparison: Comparison) -> None:
        turns = [(comparison.ruv, self.ruv, "run"), (comparison.libuv, self.libuv, "run")]
        if comparison.workload.has_bare and comparison.setting == "idle":
            turns.insert(0, (comparison.bare, self.libuv, "bare"))
        time_limit = self.pairs * len(turns) * self.launcher.time_limit
        with machine.arrange(comparison.setting, time_limit):
            for _ in range(self.pairs):
                for runs, side, mode in turns:
                    runs.append(self.launcher.run(side, comparison.workload, mode))
                # Neither side always goes first.
                turns.reverse()

    def _count_allocations(self, workload: Workload) -> Footprint:
        runs = (self.launcher.run(side, workload, "allocations") for side in (self.ruv, self.libuv))
        ruv, libuv = (float(f"{run.allocations / run.operations:.2g}") for run in runs)
        return Footprint(f"Allocations per operation in {workload.name}", ruv, libuv, 0)

    def _note_failure(self, label: str, error: WorkloadError) -> None:
        self.results.failures.append(f"{label}: {error}")
        print(f"failed: {error}", file=sys.stderr)

    def _describe_method(self) -> dict[str, str]:
        launcher = self.launcher
        query = [str(launcher.node), "-p", "process.versions.node"]
        method = machine.describe(launcher.folder)
        method["Node.js"] = subprocess.check_output(query, text=True).strip()
        method["Pairs"] = str(self.pairs)
        method["Each run"] = (
            f"{launcher.duration:g} s, after a warm-up of {launcher.warm_up:g} s"
            f" ({launcher.warm_up * NODE_WARM_UP_FACTOR:g} s for Node.js)"
        )
        for side in (self.ruv, self.libuv):
            if side.environment:
                variables = (f"{name}={value}" for name, value in side.environment.items())
                method[f"Environment of {side.name}"] = " ".join(variables)
        return method


def report(results: Results) -> None:
    for name, value in results.method.items():
        print(f"{name}: {value}")
    print(f"\n{tables.LEGEND}")
    for table in tables.everything(results):
        print(table.text())
    for failure in results.failures:
        print(f"FAILED, and left out of the means: {failure}")


def main() -> int:
    arguments = parse_arguments()
    launcher = Launcher(
        arguments.program, arguments.node, arguments.folder, arguments.warm_up, arguments.duration
    )
    everything = launcher.workloads()
    names = ["footprint", *(workload.name for workload in everything)]
    chosen = set() if arguments.filters else set(names)
    for wanted in arguments.filters:
        # A whole name means that workload alone, even if it begins another name.
        matches = {wanted.pattern} if wanted.pattern in names else set(filter(wanted.search, names))
        if not matches:
            sys.exit(f"no workload matches {wanted.pattern}; see --list")
        chosen |= matches
    workloads = [workload for workload in everything if workload.name in chosen]
    if arguments.list:
        for workload in workloads:
            print(f"{workload.name:22}{workload.about}")
        return 0

    ruv = Side("ruv", arguments.ruv, dict(arguments.ruv_env))
    libuv = Side("libuv", arguments.libuv, dict(arguments.libuv_env))
    session = Session(launcher, ruv, libuv, arguments.pairs)
    try:
        session.compare_all(workloads, arguments.settings)
        if "footprint" in chosen:
            session.take_footprint(everything)
    except KeyboardInterrupt:
        session.results.failures.append("the rest, which were interrupted")
        print(file=sys.stderr)
    report(session.results)
    if arguments.json:
        session.results.save(arguments.json)
    return 1 if session.results.failures else 0


if __name__ == "__main__":
    sys.exit(main())
