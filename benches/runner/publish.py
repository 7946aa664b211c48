"""Draws the chart of saved results, and writes their tables between the markers of a page."""

import argparse
import sys
from pathlib import Path

from . import chart, tables
from .results import Results

BEGIN = "<!-- results: begin -->"
END = "<!-- results: end -->"


def markdown(results: Results) -> str:
    method = "".join(f"- {name}: {value}\n" for name, value in results.method.items())
    workloads = dict.fromkeys(each.workload for each in results.comparisons)
    key = "".join(f"| {each.name} | {each.about} |\n" for each in workloads if not each.scaling)
    return "\n".join(
        [
            method,
            tables.LEGEND,
            *(table.markdown() for table in tables.everything(results)),
            f"### Workloads\n\n| Name | One operation |\n| --- | --- |\n{key}",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the JSON that a run saved")
    parser.add_argument("--chart", type=Path, help="the SVG file to write")
    parser.add_argument("--page", type=Path, help=f"a Markdown file with {BEGIN} and {END}")
    arguments = parser.parse_args()

    results = Results.load(arguments.results)
    if results.failures or not results.settings():
        sys.exit(f"{arguments.results} holds a failed or empty run")
    if arguments.page:
        before, _, rest = arguments.page.read_text(encoding="utf-8").partition(BEGIN)
        _, end, after = rest.partition(END)
        if not end:
            sys.exit(f"{arguments.page} needs the line {BEGIN} and, after it, {END}")
        page = f"{before}{BEGIN}\n\n{markdown(results)}\n{END}{after}"
        arguments.page.write_text(page, encoding="utf-8")
    if arguments.chart:
        arguments.chart.write_text(chart.draw(results), encoding="utf-8")


if __name__ == "__main__":
    main()
