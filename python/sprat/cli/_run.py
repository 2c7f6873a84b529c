"""Run an unchanged Python script, with PyTorch, PyG and SciPy accelerated."""

from __future__ import annotations

import argparse
import atexit
import importlib.util
import os
import sys
from pathlib import Path
from types import ModuleType

# The idle threads of NumPy's and SciPy's OpenBLAS spin for 2^28 cycles, on the cores that a sparse
# product wants next. It reads this power of two once, when it is loaded.
_BLAS_SPIN = "OPENBLAS_THREAD_TIMEOUT"


def _libraries() -> list[str]:
    return [name for name in ("torch", "scipy") if importlib.util.find_spec(name)]


def _print_reports(layers: list[ModuleType]) -> None:
    for layer in layers:
        print(f"{layer.__name__}:\n{layer.report()}", file=sys.stderr)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", action="store_true", help="say at the end what was taken over")
    parser.add_argument(
        "--extensions",
        action="store_true",
        help="give PyG torch_scatter and torch_sparse even if the script does not import them",
    )
    parser.add_argument("script", type=Path)
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="the script's own")


def problem_with(options: argparse.Namespace) -> str | None:
    if not options.script.is_file():
        return f"{options.script}: no such script"
    return None if _libraries() else "there is nothing to accelerate: install PyTorch or SciPy"


def restart_with_quiet_blas() -> None:
    """Replaces the process, unless the environment already says how long OpenBLAS spins.

    Windows cannot: it would start another process, for which the shell does not wait.
    """
    if _BLAS_SPIN not in os.environ and os.name == "posix":
        command = [sys.executable, *sys.orig_argv[1:]]
        os.execve(sys.executable, command, {**os.environ, _BLAS_SPIN: "16"})


def run(options: argparse.Namespace) -> None:
    """The script's errors and exit status are its own."""
    sys.argv = [str(options.script), *options.arguments]
    if not sys.flags.safe_path:
        sys.path[0] = str(options.script.resolve().parent)
    layers = [importlib.import_module(f"sprat.{name}") for name in _libraries()]
    for layer in layers:
        layer.accelerate()
    if "torch" in _libraries():
        importlib.import_module("sprat.torch._accelerate._extensions").offer(options.extensions)
    if options.report:
        atexit.register(_print_reports, layers)
    # What a spawned worker sends back names its classes by the second of these, which runpy omits.
    main = sys.modules["__main__"] = sys.modules["__mp_main__"] = ModuleType("__main__")
    main.__file__ = str(options.script.absolute())
    exec(compile(options.script.read_bytes(), main.__file__, "exec", dont_inherit=True), vars(main))
