"""Writes a run's figures into the docs: between a pair of comments that name each part."""

import argparse
import json
import re
from pathlib import Path
from statistics import geometric_mean

from bench import chart, report
from bench.families import FAMILIES
from bench.race import Result

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/performance.md"
HEADLINES = (
    "sparse @ dense, sum",
    "sparse @ dense, max",
    "row scatter",
    "sparse @ vector",
    "sparse @ sparse",
)


def write(part: str, text: str, page: Path = PAGE) -> None:
    marks = f"<!-- {part} -->\n", f"<!-- end of {part} -->"
    written, count = re.subn(
        ".*".join(marks), lambda _: f"{text}\n".join(marks), page.read_text(), flags=re.DOTALL
    )
    if count != 1:
        raise ValueError(f"{page} has no place for {part}")
    page.write_text(written)


def headlines(results: list[Result]) -> str:
    rows = [["", "geometric mean", "worst case"]]
    for family in HEADLINES:
        if ratios := report.rated_ratios(family, results):
            rows.append([family, f"{geometric_mean(ratios):.1f}", f"{min(ratios):.1f}"])
    return report.markdown(rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.page", description=__doc__)
    parser.add_argument("json", type=Path, help="from python -m bench")
    options = parser.parse_args()
    run = json.loads(options.json.read_text())
    machine = run["machine"]
    results = [Result(**{k: v for k, v in each.items() if k != "ratio"}) for each in run["results"]]

    summary = report.summary(FAMILIES, results, machine["streaming_read"])
    write("whole", f"{report.machine_line(machine)}\n\n{summary}")
    write("losses", report.losses(results))
    write("headlines", headlines(results), ROOT / "README.md")
    chart.draw(FAMILIES, results, PAGE.with_name("speed.png"))


if __name__ == "__main__":
    main()
