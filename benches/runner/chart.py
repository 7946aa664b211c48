"""Draws the speed-ups as an SVG: a row for each workload, and a panel for each setting."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from .results import LANGUAGES, SETTINGS, Comparison, Results, geometric_mean
from .tables import figure

ROW = 15
MARGIN = 14
LABEL_WIDTH = 150
VALUE_WIDTH = 44
PLOT_WIDTH = 200
PANEL_WIDTH = VALUE_WIDTH + PLOT_WIDTH + 14
TOP = 104
# Within this factor of libuv, either way, is a tie.
TIE = 1.05

# The chart brings its own background, so it reads on any page whichever scheme applies.
STYLE = """
text { font: 11px 'DejaVu Sans', Verdana, sans-serif; fill: #1f2328 }
.title { font-weight: bold }
.page { fill: #fff }
.stripe { fill: #8b949e; opacity: 0.12 }
.grid { stroke: #8b949e; opacity: 0.35 }
.ink { stroke: #1f2328; fill: none }
.faster { fill: #4593e0 }
.tie { fill: #8b949e }
.slower { fill: #e8680f }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 }
  .page { fill: #0d1117 }
  .ink { stroke: #e6edf3 }
}
"""


@dataclass(frozen=True)
class Axis:
    """A logarithmic scale across one panel."""

    left: float
    low: float
    high: float

    def place(self, ratio: float) -> float:
        return self.left + PLOT_WIDTH * math.log(ratio / self.low, self.high / self.low)

    def ticks(self) -> list[float]:
        steps = (1, 3) if self.high / self.low < 3000 else (1,)
        candidates = (step * 10.0**power for power in range(-4, 6) for step in steps)
        return [tick for tick in candidates if self.low <= tick <= self.high]


def _text(x: float, y: float, words: str, anchor: str = "start", style: str = "") -> str:
    position = f'x="{x:.1f}" y="{y + 4:.1f}" text-anchor="{anchor}"'
    return f'<text class="{style}" {position}>{escape(words)}</text>'


def _box(style: str, x: float, y: float, width: float, height: float) -> str:
    size = f'width="{width:.1f}" height="{height:.1f}"'
    return f'<rect class="{style}" x="{x:.1f}" y="{y - height / 2:.1f}" {size}/>'


def _path(style: str, x: float, y: float, steps: str) -> str:
    return f'<path class="{style}" d="M{x:.1f} {y:.1f}{steps}"/>'


def _target(x: float, y: float) -> str:
    return _path("ink", x, y - 4, "l4 4l-4 4l-4 -4z")


def _bar(axis: Axis, y: float, ratio: float) -> Iterator[str]:
    outcome = "faster" if ratio > TIE else "slower" if ratio < 1 / TIE else "tie"
    left, right = sorted((axis.place(1), axis.place(ratio)))
    # A bar too short to see still shows its colour.
    width = max(right - left, 6)
    yield _box(outcome, (left + right - width) / 2, y, width, ROW - 4)
    yield _text(axis.left - 6, y, figure(ratio), "end", "slower" if outcome == "slower" else "")


def _comparison(axis: Axis, y: float, comparison: Comparison) -> Iterator[str]:
    ratio = comparison.speed_up
    yield from _bar(axis, y, ratio.median)
    yield _path("ink", axis.place(ratio.low), y, f"H{axis.place(ratio.high):.1f}")
    if comparison.target > 1:
        yield _target(axis.place(comparison.target), y)


def _legend(y: float) -> Iterator[str]:
    x = MARGIN
    for outcome, words in (("faster", "faster"), ("tie", "within 5%"), ("slower", "slower")):
        yield _box(outcome, x, y, 14, ROW - 4)
        yield _text(x + 19, y, words)
        x += 34 + 6 * len(words)
    yield _path("ink", x, y, "h14")
    yield _text(x + 19, y, "spread")
    yield _target(x + 80, y)
    yield _text(x + 90, y, "target above 1")


def _rows(results: Results, axes: dict[str, Axis], width: int) -> list[list[str]]:
    rows: list[list[str]] = []
    for language in LANGUAGES:
        groups = {setting: results.ranked(setting, language) for setting in axes}
        everyone = [each for group in groups.values() for each in group]
        if not everyone:
            continue
        rows += [[]] if rows else []
        for name in dict.fromkeys(each.workload.name for each in everyone):
            y = TOP + ROW * len(rows)
            row = [_box("stripe", MARGIN, y, width - 2 * MARGIN, ROW)] if len(rows) % 2 else []
            row.append(_text(MARGIN + 2, y, name))
            for each in everyone:
                if each.workload.name == name:
                    row += _comparison(axes[each.setting], y, each)
            rows.append(row)
        y = TOP + ROW * len(rows)
        row = [_text(MARGIN + 2, y, f"Mean of {language}", style="title")]
        for setting, group in groups.items():
            if group:
                row += _bar(axes[setting], y, geometric_mean(group))
        rows.append(row)
    return rows


def _frame(setting: str, axis: Axis, bottom: float) -> Iterator[str]:
    yield _text(axis.left + PLOT_WIDTH, TOP - 36, SETTINGS[setting], "end", "title")
    for tick in axis.ticks():
        x = axis.place(tick)
        yield _path("ink" if tick == 1 else "grid", x, TOP - ROW / 2, f"V{bottom - ROW / 2}")
        yield _text(x, TOP - 17, f"{tick:g}", "middle")
        yield _text(x, bottom + 2, f"{tick:g}", "middle")


def draw(results: Results) -> str:
    ranked = [each for setting in results.settings() for each in results.ranked(setting)]
    low = min(0.3, *(each.speed_up.low / 1.1 for each in ranked))
    high = 1.2 * max(3, *(max(each.speed_up.high, each.target) for each in ranked))
    axes = {
        setting: Axis(MARGIN + LABEL_WIDTH + VALUE_WIDTH + index * PANEL_WIDTH, low, high)
        for index, setting in enumerate(results.settings())
    }
    width = 2 * MARGIN + LABEL_WIDTH + len(axes) * PANEL_WIDTH
    rows = _rows(results, axes, width)
    bottom = TOP + ROW * len(rows)
    height = bottom + ROW + MARGIN
    title = "Speed-up of ruv over libuv (log scale; means are geometric)"
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" {size}>',
        f"<title>{title}</title>",
        f"<style>{STYLE}</style>",
        _box("page", 0, height / 2, width, height),
        _text(MARGIN, 20, title, style="title"),
        *_legend(41),
        *(part for setting, axis in axes.items() for part in _frame(setting, axis, bottom)),
        *("".join(row) for row in rows),
        "</svg>\n",
    ]
    return "\n".join(parts)
