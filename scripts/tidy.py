"""Runs clang-tidy on C++ files, and fails if it finds anything.

Most of its time goes on the standard headers, which it reads again for each file. So the files of a
layer are first checked as one text. If that is not clean, which a private name in two of them also
causes, they are checked one at a time, and only that is reported.
"""

import argparse
import json
import platform
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

# One SIMD target. On x86-64 that is AVX2, so that the vector code is seen.
FLAGS = ["-DSPRAT_ONE_TARGET", "-UNDEBUG", "-Wno-ignored-gch"]
if platform.machine() == "x86_64":
    FLAGS.append("-march=x86-64-v3")


def batches(build: Path, files: list[Path]) -> list[list[Path]]:
    """Those of one layer and one command, but for programs. Files of SIMD code keep together."""
    commands = {
        Path(entry["file"]).resolve(): entry["command"].split(" -o ")[0]
        for entry in json.loads((build / "compile_commands.json").read_text())
    }
    groups: dict[object, list[Path]] = defaultdict(list)
    for file in sorted(file.resolve() for file in files):
        text = file.read_text()
        layer = file.relative_to(Path.cwd()).parts[:2]
        is_simd = "foreach_target.h" in text
        # A file that the build joins with others has no command, and clang-tidy lends it one.
        groups[file if "int main(" in text else (layer, commands.get(file), is_simd)].append(file)
    return sorted(groups.values(), key=len, reverse=True)


def findings(build: Path, file: Path, *options: str) -> str:
    flags = [f"--extra-arg={flag}" for flag in FLAGS]
    command = ["clang-tidy-19", "--quiet", f"-p={build}", *flags, *options, str(file)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    return f"{result.stdout}{result.stderr}{file}: failed\n" if result.returncode else ""


def is_clean_as_one(build: Path, files: list[Path]) -> bool:
    """The text stands in for the first file, and so has its command and its configuration."""
    with tempfile.TemporaryDirectory() as folder:
        text, overlay = Path(folder, "joined.cpp"), Path(folder, "overlay.json")
        text.write_text("\n".join(file.read_text() for file in files))
        stand_in = {"type": "file", "name": str(files[0]), "external-contents": str(text)}
        overlay.write_text(
            json.dumps({"version": 0, "use-external-names": False, "roots": [stand_in]})
        )
        return not findings(build, files[0], f"--vfsoverlay={overlay}")


def check(build: Path, files: list[Path]) -> str:
    if len(files) > 1:
        if is_clean_as_one(build, files):
            return ""
        print(f"{files[0]} and {len(files) - 1} more: one file at a time", flush=True)
    return "".join(findings(build, file) for file in files)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("build", type=Path, help="the folder of compile_commands.json")
    parser.add_argument("files", type=Path, nargs="+")
    options = parser.parse_args()
    with ThreadPoolExecutor(options.jobs) as pool:
        work = batches(options.build, options.files)
        report = "".join(pool.map(partial(check, options.build), work))
    print(report, end="")
    return 1 if report else 0


if __name__ == "__main__":
    sys.exit(main())
