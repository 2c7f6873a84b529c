"""Multiply a matrix by a dense or a sparse one."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np

import sprat
from sprat.cli._files import progress, read, write


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("a", type=Path, metavar="A", help="the options for reading apply to this")
    add("x", type=Path, metavar="X", help="dense, as .npy or a Matrix Market array; or sparse")
    add("--reduce", choices=["sum", "mean", "prod", "max", "min"], default="sum", help="over a row")
    add("-o", "--output", type=Path, required=True, metavar="OUT", help="such as y.npy or y.mtx")


def run(options: argparse.Namespace) -> None:
    a = read(options.a, options)
    x = read(options.x, argparse.Namespace(), dtype=getattr(options, "dtype", None))
    if isinstance(a, np.ndarray):
        a = sprat.sparse(a, "coo")
    if options.reduce != "sum" and isinstance(x, sprat.SparseTensor):
        x = x.to_dense()
    with progress("Multiplying"):
        product = sprat.matmul(a, x, options.reduce)
    write(options.output, product)
