"""Draw where a matrix's entries are, in a picture or in the terminal."""

from __future__ import annotations

import argparse
import importlib.util
import shutil
import sys
from pathlib import Path
from typing import IO

import numpy as np

import sprat
from sprat._io import _npz
from sprat._sparse import _spy
from sprat.cli._files import read_matrix

_DOTS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])
"""The bit of each dot in a Braille character."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE")
    add("-o", "--output", type=Path, metavar="OUT", help=".png; with matplotlib, .svg or .pdf too")
    add("--size", type=int, default=512, metavar="N", help="a picture's most cells along a side")


def run(options: argparse.Namespace) -> None:
    if not 1 <= options.size <= 8192:
        raise ValueError(f"--size must be from 1 to 8192, not {options.size}")
    matrix = read_matrix(options.file, options)
    if 0 in matrix.shape:
        raise ValueError(
            f"{options.file} has the shape {matrix.shape}, so there is nothing to draw"
        )
    if options.output is None:
        columns, lines = shutil.get_terminal_size()
        print(*as_text(matrix, max(min(columns - 2, 2 * (lines - 3)), 8)), sep="\n")
        return
    kind = options.output.suffix.lower().removeprefix(".")
    if importlib.util.find_spec("matplotlib"):
        _npz.write_whole(str(options.output), lambda file: _plot(file, kind, matrix, options))
    elif kind == "png":
        picture = _spy.as_png(matrix._native.spy(options.size, options.size))
        _npz.write_whole(str(options.output), lambda file: file.write(picture))
    else:
        raise ValueError("without matplotlib, the picture must be a .png")


def as_text(matrix: sprat.SparseTensor, width: int) -> list[str]:
    """In a frame, with up to `width` characters along the longer side."""
    rows, columns = (max(2 * width * size // max(matrix.shape), 4) for size in matrix.shape)
    dots = matrix._native.spy(rows, columns) > 0
    dots = np.pad(dots, [(0, -dots.shape[0] % 4), (0, -dots.shape[1] % 2)])
    cells = np.einsum("iajb,ab->ij", dots.reshape(len(dots) // 4, 4, -1, 2), _DOTS).tolist()
    has_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
    corners, across, down = ("┌┐└┘", "─", "│") if has_unicode else ("++++", "-", "|")
    marks = [" ", *(chr(0x2800 + bits) if has_unicode else "#" for bits in range(1, 256))]
    edge = across * len(cells[0])
    body = [down + "".join(marks[bits] for bits in line) + down for line in cells]
    return [edge.join(corners[:2]), *body, edge.join(corners[2:])]


def _plot(file: IO[bytes], kind: str, a: sprat.SparseTensor, options: argparse.Namespace) -> None:
    from matplotlib.figure import Figure  # noqa: PLC0415 (an optional dependency)

    rows, columns = a.shape
    figure = Figure(figsize=(6, 6), dpi=max(options.size // 4, 100))
    axes = figure.subplots()
    axes.imshow(
        _spy.shades(a._native.spy(options.size, options.size)),
        "gray",
        vmin=0,
        vmax=255,
        interpolation="nearest",
        extent=(-0.5, columns - 0.5, rows - 0.5, -0.5),
        aspect="auto",
    )
    axes.set_box_aspect(min(max(rows / columns, 1 / 8), 8))
    axes.locator_params(integer=True)
    title = f"{options.file.name}: {rows:,} x {columns:,}, {a.values.size:,} entries"
    axes.set_title(title.encode(errors="replace").decode(), parse_math=False)
    figure.savefig(file, format=kind or "png", bbox_inches="tight")
