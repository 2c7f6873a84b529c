"""Run an unchanged Python script, with PyTorch and PyG accelerated."""

from __future__ import annotations

import argparse
import atexit
import importlib.util
import runpy
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", action="store_true", help="say at the end what was taken over")
    parser.add_argument("script", type=Path)
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="the script's own")


def problem_with(options: argparse.Namespace) -> str | None:
    if not options.script.is_file():
        return f"{options.script}: no such script"
    has_torch = importlib.util.find_spec("torch")
    return None if has_torch else "there is nothing to accelerate: PyTorch is not installed"


def run(options: argparse.Namespace) -> None:
    """The script's errors and exit status are its own."""
    import sprat.torch as st  # noqa: PLC0415 (an optional dependency)

    st.accelerate()
    if options.report:
        atexit.register(lambda: print(st.report(), file=sys.stderr))
    sys.argv = [str(options.script), *options.arguments]
    if not sys.flags.safe_path:
        sys.path[0] = str(options.script.resolve().parent)
    runpy.run_path(str(options.script), run_name="__main__")
