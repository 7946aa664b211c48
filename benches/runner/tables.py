"""Results as tables, for the terminal and for Markdown alike."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .results import (
    BARE_TARGET,
    LANGUAGES,
    MEAN_TARGET,
    P99_LIMIT,
    SETTINGS,
    Comparison,
    Ratio,
    Results,
    Run,
    Verdict,
    cpu_each,
    geometric_mean,
    speed_up,
    wall_each,
)

LEGEND = (
    "Times are for one operation. Each ratio is the median over the pairs, and its spread is the\n"
    "lowest and highest pair. A target is unclear if the median misses it but some pair does not.\n"
    "The CPU and p99 ratios are ruv's over libuv's: ! is over the limit, and ? is unclear.\n"
)
MARKS: dict[Verdict, str] = {"met": "", "unclear": " ?", "missed": " !"}


@dataclass(frozen=True)
class Table:
    """The first column names the row, and the others hold its figures."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def text(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        body = (
            "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip()
            for first, *rest in lines
        )
        return "\n".join([self.title, *body]) + "\n"

    def markdown(self) -> str:
        rule = ["---"] + ["--:"] * (len(self.header) - 1)
        body = (f"| {' | '.join(cells)} |" for cells in [self.header, rule, *self.rows])
        return "\n".join([f"### {self.title}", "", *body]) + "\n"


def figure(value: float) -> str:
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f}"


def duration(nanoseconds: float) -> str:
    for unit, size in (("ms", 1e6), ("µs", 1e3)):
        if nanoseconds >= size:
            return f"{figure(nanoseconds / size)} {unit}"
    return f"{figure(nanoseconds)} ns"


def _judged(ratio: Ratio, target: float) -> list[str]:
    spread = f"{figure(ratio.low)}-{figure(ratio.high)}"
    return [f"{figure(ratio.median)}x", spread, f"{target:g}x", ratio.at_least(target)]


def _limited(ratio: Ratio | None, limit: float) -> str:
    return "" if ratio is None else figure(ratio.median) + MARKS[ratio.at_most(limit)]


def _speed_row(each: Comparison) -> list[str]:
    return [
        each.workload.name,
        duration(wall_each(each.libuv)),
        duration(wall_each(each.ruv)),
        *_judged(each.speed_up, each.target),
        duration(cpu_each(each.libuv)),
        duration(cpu_each(each.ruv)),
        _limited(each.cpu_ratio, each.cpu_limit),
        _limited(each.p99_ratio, P99_LIMIT),
    ]


def speed(results: Results, setting: str) -> Table:
    header = ["Workload", "libuv", "ruv", "Speed-up", "Spread", "Target", "Result"]
    header += ["libuv CPU", "ruv CPU", "CPU ratio", "p99 ratio"]
    return Table(SETTINGS[setting], header, [_speed_row(each) for each in results.ranked(setting)])


def bare(results: Results) -> Table:
    header = ["Workload", "Bare loop", "libuv's pace", "ruv's pace", "Spread", "Target", "Result"]
    rows = [
        [
            each.workload.name,
            duration(wall_each(each.bare)),
            f"{figure(speed_up(each.libuv, each.bare).median)}x",
            *_judged(speed_up(each.ruv, each.bare), BARE_TARGET),
        ]
        for each in results.comparisons
        if each.bare and not each.workload.scaling
    ]
    return Table("Against a bare epoll loop", header, rows)


def _growth(runs: Sequence[Run], base: Sequence[Run]) -> list[str]:
    return [duration(wall_each(runs)), f"{figure(wall_each(runs) / wall_each(base))}x"]


def scaling(results: Results) -> Table:
    header = ["Series", "Count", "libuv", "Growth", "ruv", "Growth", "Bare", "Growth", "Speed-up"]
    smallest: dict[str, Comparison] = {}
    rows = []
    for each in results.comparisons:
        if each.workload.scaling:
            first = smallest.setdefault(each.workload.about, each)
            row = [each.workload.about, f"{each.workload.count:,}"]
            row += _growth(each.libuv, first.libuv) + _growth(each.ruv, first.ruv)
            row += _growth(each.bare, first.bare) if each.bare else ["", ""]
            rows.append([*row, f"{figure(each.speed_up.median)}x"])
    return Table("Scaling", header, rows)


def footprint(results: Results) -> Table:
    rows = []
    for each in results.footprint:
        judgement = ["", ""]
        if each.limit is not None:
            judgement = [f"{each.limit:,g}", "met" if each.ruv <= each.limit else "missed"]
        rows.append([each.about, f"{each.libuv:,g}", f"{each.ruv:,g}", *judgement])
    return Table("Footprint", ["Cost", "libuv", "ruv", "Limit", "Result"], rows)


def _mean_row(label: str, group: list[Comparison], target: float | None) -> list[str]:
    mean = geometric_mean(group)
    judgement = ["", ""]
    if target is not None:
        judgement = [f"{target:g}x", "met" if mean >= target else "missed"]
    lowest = min(each.speed_up.median for each in group)
    return [label, str(len(group)), f"{figure(mean)}x", *judgement, f"{figure(lowest)}x"]


def means(results: Results) -> Table:
    rows = []
    for setting in results.settings():
        for language in LANGUAGES:
            group = results.ranked(setting, language)
            ambitious = [each for each in group if each.target > 1]
            label = f"{language}, {SETTINGS[setting].lower()}"
            if group:
                rows.append(_mean_row(label, group, MEAN_TARGET if setting == "idle" else None))
            if setting == "idle" and ambitious:
                rows.append(_mean_row(f"{label}, only targets above 1x", ambitious, None))
    header = ["Workloads", "Count", "Mean", "Target", "Result", "Lowest"]
    return Table("Geometric means", header, rows)


def _tally(verdicts: Iterable[Verdict]) -> str:
    counts = Counter(verdicts)
    return " / ".join(str(counts[verdict]) for verdict in MARKS)


def tallies(results: Results) -> Table:
    rows = []
    for setting in results.settings():
        group = results.ranked(setting)
        speeds = _tally(each.speed_up.at_least(each.target) for each in group)
        cpus = _tally(each.cpu_ratio.at_most(each.cpu_limit) for each in group)
        tails = _tally(each.p99_ratio.at_most(P99_LIMIT) for each in group if each.p99_ratio)
        rows.append([SETTINGS[setting], speeds, cpus, tails])
    return Table("Targets met / unclear / missed", ["Setting", "Speed", "CPU", "p99"], rows)


def everything(results: Results) -> list[Table]:
    tables = [speed(results, setting) for setting in results.settings()]
    tables += [make(results) for make in (bare, scaling, footprint, means, tallies)]
    return [table for table in tables if table.rows]
