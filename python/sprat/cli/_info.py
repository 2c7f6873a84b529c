"""Describe a file: its shape, entries, row lengths, symmetry and pattern."""

from __future__ import annotations

import argparse
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import sprat
from sprat.cli._files import Contents, progress, read
from sprat.cli._spy import as_text

PLOT_WIDTH = 32
BAR_WIDTH = 24


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--json", action="store_true", help="for programs")


def run(options: argparse.Namespace) -> None:
    contents = read(options.file, options)
    with progress("Counting"):
        listed = _as_elements(contents)
        facts = _facts(contents, listed)
    if options.json:
        print(json.dumps(facts, indent=2))
        return
    for label, text in _lines(facts):
        print(f"{label:<13}{text}")
    if listed.ndim == 2 and 0 not in listed.shape:
        print(*as_text(listed, PLOT_WIDTH), sep="\n")


def _as_elements(contents: Contents) -> sprat.SparseTensor:
    """As coalesced COO, whose cost follows the entries however large the shape."""
    if isinstance(contents, np.ndarray):
        return sprat.sparse(contents, "coo")
    return sprat.SparseTensor(sprat._core.sparse(contents._native, "coo", None, 0, None))


def _facts(contents: Contents, listed: sprat.SparseTensor) -> dict[str, Any]:
    size, is_matrix = math.prod(listed.shape), listed.ndim == 2
    return {
        "shape": listed.shape,
        "dtype": listed.dtype.name,
        "layout": getattr(contents, "layout", "dense"),
        "entries": listed.nnz,
        "stored_zeros": listed.nnz - int(np.count_nonzero(listed.values)),
        "density": listed.nnz / size if size else 0.0,
        "symmetry": _symmetry(listed) if is_matrix else None,
        "row_lengths": _row_lengths(listed) if is_matrix and listed.shape[0] else None,
    }


def _symmetry(a: sprat.SparseTensor) -> str:
    if a.shape[0] != a.shape[1]:
        return "general"
    own = a.drop_zeros()
    other = own.T.coalesce()
    if np.array_equal(own.indices, other.indices):
        values, mirrored = (t.values.astype(np.promote_types(a.dtype, "i2")) for t in (own, other))
        mirrors = {"symmetric": mirrored, "skew-symmetric": -mirrored, "hermitian": mirrored.conj()}
        for name, mirror in mirrors.items():
            if np.array_equal(values, mirror, equal_nan=True):
                return name
    return "structural" if np.array_equal(a.indices, a.T.coalesce().indices) else "general"


def _row_lengths(a: sprat.SparseTensor) -> dict[str, Any]:
    """The histogram's bins are 0, 1, 2 to 3, 4 to 7, and so on."""
    lengths = sprat.reduce_stored(sprat.ones_like(a, dtype=np.int64), "sum", 1).values
    counts = np.bincount(np.frexp(lengths)[1], minlength=1).tolist()
    counts[0] = a.shape[0] - len(lengths)
    least = 0 if counts[0] else int(lengths.min())
    bins = [{"from": 2**k // 2, "to": 2**k - 1, "rows": rows} for k, rows in enumerate(counts)]
    return {
        "min": least,
        "mean": a.nnz / a.shape[0],
        "max": int(lengths.max(initial=0)),
        "histogram": bins[least.bit_length() :],
    }


def _lines(facts: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "shape", " x ".join(f"{size:,}" for size in facts["shape"]) or "()"
    yield "dtype", facts["dtype"]
    zeros = f", of which {facts['stored_zeros']:,} are zero" if facts["stored_zeros"] else ""
    yield "entries", f"{facts['entries']:,}{zeros}"
    yield "density", f"{100 * facts['density']:.3g}%"
    if symmetry := facts["symmetry"]:
        words = {"general": "none", "structural": "in its pattern, but not in its values"}
        yield "symmetry", words.get(symmetry, symmetry)
    if lengths := facts["row_lengths"]:
        yield "row lengths", "from {min:,} to {max:,}, with a mean of {mean:,.1f}".format(**lengths)
        most = max(each["rows"] for each in lengths["histogram"])
        for each in lengths["histogram"]:
            span = ("{from}-{to}" if each["to"] > 1 else "{to}").format(**each)
            bar = "#" * math.ceil(BAR_WIDTH * each["rows"] / most)
            yield f"  {span}", f"{bar:<{BAR_WIDTH}} {each['rows']:,}"
