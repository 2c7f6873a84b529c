"""Time products with your own matrix, beside whichever of SciPy, PyTorch and MKL are installed."""

from __future__ import annotations

import argparse
import importlib
import json
import os
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import sprat
from sprat._arguments import Array
from sprat.cli._files import progress, read_matrix

ROUNDS = 5
TURN_SECONDS = 0.02
PEERS = {"SciPy": "scipy.sparse", "PyTorch": "torch", "MKL": "sparse_dot_mkl"}

Call = Callable[[], Any]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="it is taken as float32, unless --dtype says")
    add("--widths", type=int, nargs="+", default=[1, 16, 64, 256], metavar="N", help="of X")
    add("--json", action="store_true", help="for programs")


def run(options: argparse.Namespace) -> None:
    if min(options.widths) < 1:
        raise ValueError("--widths must be 1 or more")
    a = read_matrix(options.file, options, "csr")
    is_complex = a.dtype.kind == "c"
    a = a.astype(getattr(options, "dtype", "complex64" if is_complex else "float32"))
    if a.dtype.name not in ("float32", "float64", "complex64", "complex128"):
        raise TypeError(f"the peers do not all have {a.dtype}; use float32, float64 or complex")

    reductions = ["sum"] if is_complex else ["sum", "max"]
    cases = [(reduce, width) for reduce in reductions for width in options.widths]
    results = []
    with progress("Timing") as report, warnings.catch_warnings(action="ignore"):
        peers = _installed()
        for reduce, width in cases:
            x = np.random.default_rng(0).uniform(-1, 1, (a.shape[1], width)).astype(a.dtype)
            calls = _contenders(peers, a, x[:, 0] if (reduce, width) == ("sum", 1) else x, reduce)
            results.append({"reduce": reduce, "width": width} | _race(calls))
            report(len(results) / len(cases))

    missing = [name for name in PEERS if name not in peers]
    if options.json:
        print(json.dumps({**sprat.config(), "missing": missing, "results": results}, indent=2))
        return
    print(
        "{:,} x {:,}, {:,} entries, {}; {isa}, {threads} threads".format(
            *a.shape, a.nnz, a.dtype, **sprat.config()
        )
    )
    _print_table(results, ["sprat", *peers])
    if missing:
        print("Not installed:", ", ".join(missing))


def prepare_for_mkl() -> None:
    """Before it loads. Its own OpenMP runtime would fight the one that the others share."""
    if sys.platform == "linux":
        os.environ.setdefault("MKL_THREADING_LAYER", "GNU")
    for library in Path(sys.prefix, "lib").glob("libmkl_rt.so*"):
        os.environ.setdefault("MKL_RT", str(library))


def _installed() -> dict[str, Any]:
    prepare_for_mkl()
    peers = {}
    for name, module in PEERS.items():
        try:
            peers[name] = importlib.import_module(module)
        except ImportError:
            continue
    if "PyTorch" in peers:
        peers["PyTorch"].set_num_threads(sprat.get_num_threads())
    if "MKL" in peers:
        peers["MKL"].mkl_set_num_threads(sprat.get_num_threads())
    return peers


def _contenders(peers: dict[str, Any], a: Any, x: Array, reduce: Any) -> dict[str, Call]:
    calls: dict[str, Call] = {"sprat": partial(sprat.matmul, a, x, reduce)}
    if torch := peers.get("PyTorch"):
        operands = a.to_torch(), torch.from_numpy(x)
        calls["PyTorch"] = (
            partial(torch.matmul, *operands)
            if reduce == "sum"
            else partial(torch.sparse.mm, *operands, "amax")
        )
    if reduce == "sum" and "SciPy" in peers:
        calls["SciPy"] = partial(a.to_scipy().__matmul__, x)
    if reduce == "sum" and "MKL" in peers and a.index_dtype == np.int32:
        calls["MKL"] = partial(peers["MKL"].dot_product_mkl, a.to_scipy(), x)
    return calls


def _race(calls: dict[str, Call]) -> dict[str, Any]:
    """They take turns. The ratio is the fastest peer's time over sprat's."""
    own = calls["sprat"]()
    slack = 1e-3 * np.abs(own[np.isfinite(own)]).max(initial=0)
    differ = [
        name
        for name, call in calls.items()
        if not np.allclose(np.asarray(call()), own, 0, slack, equal_nan=True)
    ]
    turns = [[_turn(call) for call in calls.values()] for _ in range(ROUNDS)]
    seconds = dict(zip(calls, np.median(turns, 0).tolist(), strict=True))
    others = [each for name, each in seconds.items() if name != "sprat"]
    ratio = min(others) / seconds["sprat"] if others else None
    return {"seconds": seconds, "ratio": ratio, "other_results": differ}


def _turn(call: Call) -> float:
    marks = [time.perf_counter()]
    while marks[-1] - marks[0] < TURN_SECONDS:
        call()
        marks.append(time.perf_counter())
    return float(statistics.median(np.diff(marks)))


def _print_table(results: list[dict[str, Any]], names: list[str]) -> None:
    print(f"{'A @ X, in ms':<18}" + "".join(f"{name:>11}" for name in [*names, "speed-up"]))
    for result in results:
        seconds, ratio = result["seconds"], result["ratio"]
        cells = [f"{seconds[name] * 1e3:.3f}" if name in seconds else "-" for name in names]
        label = "{reduce}, width {width}".format(**result)
        print(
            f"{label:<18}"
            + "".join(f"{cell:>11}" for cell in [*cells, f"{ratio:.2f}x" if ratio else "-"]),
            *(f" ({name} gives another result)" for name in result["other_results"]),
        )
