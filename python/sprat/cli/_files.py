"""Reading and writing the files that a command names."""

from __future__ import annotations

import argparse
import contextlib
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, get_args

import numpy as np

import sprat
from sprat._arguments import Array
from sprat._io import _npz
from sprat._io._files import EdgeListOptions, Format

Contents = sprat.SparseTensor | Array

_OPTIONS = {*EdgeListOptions.__optional_keys__, "member", "encoding", "max_bytes"}


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading", argument_default=argparse.SUPPRESS).add_argument
    add("--format", choices=get_args(Format), help="by default, the contents decide")
    add("--dtype", help="of the values, such as float32")
    add(
        "--member",
        metavar="NAME",
        help="one of several files in an archive, or matrices in an .npz",
    )
    add("--encoding", metavar="NAME", help="of text that is not UTF-8, such as cp1252")
    add("--max-bytes", type=int, metavar="N", help="the most that a file may unpack to")
    either = argparse.BooleanOptionalAction
    add = parser.add_argument_group("edge lists", argument_default=argparse.SUPPRESS).add_argument
    add("--one-based", action=either, help="whether ids start at 1")
    add("--undirected", action=either, help="whether to store both directions")
    add("--num-nodes", type=int, metavar="N", help="by default, up to the largest id")
    add("--shape", type=int, nargs=2, metavar=("ROWS", "COLUMNS"), help="in place of --num-nodes")
    add("--bipartite", action=either, help="whether sources and targets are two sets")
    add("--adjacency", action=either, help="whether a row is a node and then its neighbours")
    add("--renumber", action="store_true", help="number large or named ids from 0")
    add("--ids", type=Path, metavar="FILE", help="renumber, and write each node's id to FILE")
    add("--column-ids", type=Path, metavar="FILE", help="the same for a bipartite list's targets")
    add("--columns", type=_columns, metavar="S,T[,W]", help="by name, or by position from 0")
    add("--header", action=either, help="whether the first row names the columns")
    add("--skip-rows", type=int, metavar="N", help="lines to ignore at the top")
    add("--delimiter", type=lambda text: text.replace(r"\t", "\t"), metavar="C", help="such as ';'")
    add("--decimal", metavar="C", help="the weights' decimal mark")
    add("--comments", metavar="MARKS", help="what starts a comment; by default #%%")


def in_flags(message: str) -> str:
    """One of the library's messages, with its keywords as the command line spells them."""
    words = "|".join([*_OPTIONS, "renumber", "layout"])
    cue = r"(?:(?<=[Ss]et )|(?<=see )|(?<=takes no )|(?<=, )|(?<= or ))"
    message = message.removeprefix("load: ").removeprefix("save: ")
    message = re.sub(
        rf"{cue}({words})(?=[ ,;.]|$)", lambda m: "--" + m[1].replace("_", "-"), message
    )
    return re.sub(r"--([\w-]+) to false", r"--no-\1", message)


def read(path: Path, options: argparse.Namespace, layout: Any = None, **more: Any) -> Contents:
    """The command's matrix, to which the options for reading apply."""
    names = {*_OPTIONS, "format", "dtype"} & vars(options).keys()
    given = {name: getattr(options, name) for name in names} | more
    with progress(f"Reading {path.name}") as report:
        if not {"renumber", "ids", "column_ids"} & vars(options).keys():
            return sprat.load(path, layout=layout, progress=report, **given)  # type: ignore[no-any-return]
        matrix, ids = sprat.load(path, layout=layout, progress=report, renumber=True, **given)
    if isinstance(ids, tuple) and "ids" in options and "column_ids" not in options:
        raise ValueError(f"{path} has two sides, so --ids needs --column-ids for the targets")
    sides = ids if isinstance(ids, tuple) else (ids, ids)
    for flag, side in zip(("ids", "column_ids"), sides, strict=True):
        if flag in options:
            _write_ids(getattr(options, flag), side)
    return matrix


def _write_ids(path: Path, ids: Array) -> None:
    lines = "".join(f"{each}\n" for each in ids.tolist()).encode()
    _npz.write_whole(str(path), lambda file: file.write(lines))


def read_matrix(path: Path, options: argparse.Namespace, layout: Any = None) -> sprat.SparseTensor:
    """The same, where only a sparse matrix will do. Of a dense one, it is what is not zero."""
    contents = read(path, options, layout)
    if contents.ndim != 2 or (isinstance(contents, sprat.SparseTensor) and contents.dense_dim):
        raise ValueError(f"{path} is not one matrix: its shape is {contents.shape}")
    return sprat.sparse(contents, layout or "coo") if isinstance(contents, np.ndarray) else contents


def write(path: Path, contents: Contents, **options: Any) -> None:
    """As dense or sparse, if the format holds only one of them."""
    suffixes = path.name.lower().split(".")[-2:]
    if suffixes[-1] == "npy" and isinstance(contents, sprat.SparseTensor):
        contents = contents.to_dense()
    elif isinstance(contents, np.ndarray) and not {"npy", "mtx", "mm"} & set(suffixes):
        contents = sprat.sparse(contents, "csr" if contents.ndim == 2 else "coo")
    with progress(f"Writing {path.name}") as report:
        sprat.save(path, contents, progress=report, **options)


@contextlib.contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """A bar that goes away again, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console  # noqa: PLC0415 (it takes longer to import than sprat)
    from rich.markup import escape  # noqa: PLC0415
    from rich.progress import Progress  # noqa: PLC0415

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(label), total=None)
        yield lambda done: bar.update(task, total=1, completed=done)


def _columns(text: str) -> list[int | str]:
    return [int(word) if word.strip().isdecimal() else word.strip() for word in text.split(",")]
