"""Write a file again, in the format of another extension."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import get_args

from sprat._arguments import Layout
from sprat._io._files import Symmetry
from sprat.cli._files import read, write


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="IN")
    add("output", type=Path, metavar="OUT", help=".mtx, .csv, .tsv or .txt (and .gz); .npz; .npy")
    add("--layout", choices=get_args(Layout), help="for .npz; by default its own, or csr from text")
    add("--blocksize", type=int, nargs=2, metavar=("ROWS", "COLUMNS"), help="for bsr and bsc")
    add("--symmetry", choices=get_args(Symmetry), default="general", help="for .mtx")
    add("--pattern", action="store_true", help="leave out the values")
    add("--compress", action="store_true", help="for .npz")


def run(options: argparse.Namespace) -> None:
    is_npz = [path.suffix.lower() == ".npz" for path in (options.input, options.output)]
    layout = options.layout or ("csr" if is_npz == [False, True] else None)
    contents = read(options.input, options, layout, blocksize=options.blocksize)
    how = {name: getattr(options, name) for name in ("symmetry", "pattern", "compress")}
    write(options.output, contents, **how)
