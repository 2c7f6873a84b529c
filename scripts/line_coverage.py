"""Prints the lines of src/ that no test ran, and fails if too few did run. See `make coverage`."""

import argparse
import itertools
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def exported(build: Path) -> str:
    """The counts of the C++ tests and the extension together, in lcov's format."""
    merged = build / "merged.profdata"
    profiles = (build / "profiles").glob("*.profraw")
    subprocess.run(["llvm-profdata-19", "merge", "--sparse", "-o", merged, *profiles], check=True)
    (extension,) = (build / "python/bindings").glob("_core*.so")
    programs = [extension, "--object", build / "tests/cpp/sprat_tests"]
    options = ["--format=lcov", "--skip-functions", "--skip-branches", f"--instr-profile={merged}"]
    command = ["llvm-cov-19", "export", *options, *programs, "--sources", ROOT / "src"]
    return subprocess.check_output(list(map(str, command)), text=True)


def counts_of(lcov: str) -> dict[str, dict[int, int]]:
    """For each file, how often each of its lines of code ran."""
    files: dict[str, dict[int, int]] = {}
    for record in lcov.splitlines():
        kind, _, rest = record.partition(":")
        if kind == "SF":
            lines = files[rest.removeprefix(f"{ROOT}/")] = {}
        elif kind == "DA":
            line, count = map(int, rest.split(","))
            lines[line] = count
    return files


def as_ranges(lines: Iterable[int]) -> str:
    runs = itertools.groupby(enumerate(sorted(lines)), lambda pair: pair[1] - pair[0])
    spans = ([line for _, line in run] for _, run in runs)
    return ", ".join(f"{span[0]}-{span[-1]}" if span[1:] else f"{span[0]}" for span in spans)


def report(files: dict[str, dict[int, int]], least: float) -> bool:
    """Returns whether at least that percentage of the lines ran."""
    for name, lines in sorted(files.items()):
        if missed := [line for line, count in lines.items() if count == 0]:
            print(f"{name}: {as_ranges(missed)}")
    ran = [count > 0 for lines in files.values() for count in lines.values()]
    percentage = 100 * sum(ran) / len(ran)
    print(f"{sum(ran)} of {len(ran)} lines ran: {percentage:.2f}%, where {least:g}% must")
    return percentage >= least


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--least", type=float, required=True, help="the percentage that must run")
    arguments = parser.parse_args()
    sys.exit(0 if report(counts_of(exported(arguments.build)), arguments.least) else 1)
