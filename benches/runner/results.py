"""What a run measures, what follows from it, and its form as JSON."""

import json
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

SETTINGS = {
    "idle": "Idle cores",
    "one-core": "Pinned to one core",
    "busy": "Beside a busy process on every core",
}
LANGUAGES = ("C", "Node.js")

MEAN_TARGET = 3.0
BARE_TARGET = 0.95
CROWDED_TARGET = 0.9
CROWDED_CACHED_READ_TARGET = 5.0
CPU_LIMIT = 1.1
UNHURRIED_CPU_LIMIT = 1.25
P99_LIMIT = 1.0

# "unclear": the median falls short, but at least one pair does not.
Verdict = Literal["met", "unclear", "missed"]


@dataclass(frozen=True)
class Workload:
    """One entry of a program's own list; c/bench.h explains the flags."""

    language: str
    name: str
    about: str
    count: int
    target: float
    steady: bool = False
    unhurried: bool = False
    cached_read: bool = False
    scaling: bool = False
    has_bare: bool = False


@dataclass(frozen=True)
class Run:
    """The measured part of one process."""

    operations: int
    wall_ns: float
    cpu_ns: float
    allocations: int = 0
    p99_ns: float | None = None

    @property
    def wall_each(self) -> float:
        return self.wall_ns / self.operations

    @property
    def cpu_each(self) -> float:
        return self.cpu_ns / self.operations


@dataclass(frozen=True)
class Ratio:
    """One ratio over all pairs."""

    median: float
    low: float
    high: float

    @staticmethod
    def of(values: Iterable[float]) -> "Ratio":
        ordered = sorted(values)
        return Ratio(statistics.median(ordered), ordered[0], ordered[-1])

    def at_least(self, target: float) -> Verdict:
        if self.median >= target:
            return "met"
        return "unclear" if self.high >= target else "missed"

    def at_most(self, limit: float) -> Verdict:
        if self.median <= limit:
            return "met"
        return "unclear" if self.low <= limit else "missed"


def wall_each(runs: Sequence[Run]) -> float:
    return statistics.median(run.wall_each for run in runs)


def cpu_each(runs: Sequence[Run]) -> float:
    return statistics.median(run.cpu_each for run in runs)


def speed_up(runs: Sequence[Run], over: Sequence[Run]) -> Ratio:
    return Ratio.of(other.wall_each / run.wall_each for run, other in zip(runs, over, strict=True))


@dataclass
class Comparison:
    """One workload in one setting. Runs at the same index were made one after the other."""

    workload: Workload
    setting: str
    ruv: list[Run] = field(default_factory=list)
    libuv: list[Run] = field(default_factory=list)
    bare: list[Run] = field(default_factory=list)

    @property
    def speed_up(self) -> Ratio:
        return speed_up(self.ruv, self.libuv)

    @property
    def cpu_ratio(self) -> Ratio:
        pairs = zip(self.ruv, self.libuv, strict=True)
        return Ratio.of(ruv.cpu_each / libuv.cpu_each for ruv, libuv in pairs)

    @property
    def p99_ratio(self) -> Ratio | None:
        pairs = zip(self.ruv, self.libuv, strict=True)
        ratios = [ruv.p99_ns / libuv.p99_ns for ruv, libuv in pairs if ruv.p99_ns and libuv.p99_ns]
        return Ratio.of(ratios) if ratios else None

    @property
    def target(self) -> float:
        if self.setting == "idle":
            return self.workload.target
        return CROWDED_CACHED_READ_TARGET if self.workload.cached_read else CROWDED_TARGET

    @property
    def cpu_limit(self) -> float:
        return UNHURRIED_CPU_LIMIT if self.workload.unhurried else CPU_LIMIT


@dataclass(frozen=True)
class Footprint:
    """A cost that is counted rather than timed."""

    about: str
    ruv: float
    libuv: float
    limit: float | None


@dataclass
class Results:
    """Everything that one invocation measured, and how."""

    method: dict[str, str]
    comparisons: list[Comparison] = field(default_factory=list)
    footprint: list[Footprint] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def settings(self) -> list[str]:
        return [setting for setting in SETTINGS if self.ranked(setting)]

    def ranked(self, setting: str, language: str | None = None) -> list[Comparison]:
        """The comparisons that have a target and count in the means."""
        return [
            each
            for each in self.comparisons
            if each.setting == setting
            and not each.workload.scaling
            and language in (None, each.workload.language)
        ]

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(asdict(self), indent=1) + "\n", encoding="utf-8")

    @staticmethod
    def load(path: Path) -> "Results":
        data = json.loads(path.read_bytes())
        return Results(
            data["method"],
            [_load_comparison(each) for each in data["comparisons"]],
            [Footprint(**each) for each in data["footprint"]],
            data["failures"],
        )


def _load_comparison(data: dict[str, Any]) -> Comparison:
    runs = {side: [Run(**run) for run in data[side]] for side in ("ruv", "libuv", "bare")}
    return Comparison(Workload(**data["workload"]), data["setting"], **runs)


def geometric_mean(comparisons: Iterable[Comparison]) -> float:
    return statistics.geometric_mean(each.speed_up.median for each in comparisons)
