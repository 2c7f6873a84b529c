"""Scatter: one row of values for each entry of the input, sent to that entry's row."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Literal

import numpy as np
import scipy.sparse

import sprat
from bench.inputs import Array, Input, features
from bench.peers import tensor, torch
from bench.race import Call, Case, Family, fits
from bench.reference import reduced_rows


def selection(index: Array, size: int) -> Any:
    """The CSR array whose product with `src` is its scatter-add by `index`."""
    ones = np.ones(len(index), np.float32)
    return scipy.sparse.csr_array((ones, (index, np.arange(len(index)))), (size, len(index)))


def _peers(src: Array, index: Array, size: int, reduce: str) -> dict[str, Call]:
    peers: dict[str, Call] = {}
    if reduce == "sum":
        peers["scipy"] = lambda: selection(index, size) @ src
    if not torch:
        return peers
    values, rows = tensor(src), tensor(index)
    expanded = rows[:, None].expand_as(values)
    zeros = partial(torch.zeros, size, src.shape[1])
    if reduce == "sum":
        peers["torch scatter_add_"] = lambda: zeros().scatter_add_(0, expanded, values)
        peers["torch index_add_"] = lambda: zeros().index_add_(0, rows, values)
    else:
        peers["torch scatter_reduce_"] = lambda: zeros().scatter_reduce_(
            0, expanded, values, "amax", include_self=False
        )
    return peers


def row_scatter(source: Input, reuse: bool) -> Iterator[Case]:
    index, size = source.edges[1], source.matrix.shape[0]
    groups = sprat.Groups(index, size) if reuse else index
    reductions: tuple[Literal["sum", "max"], ...] = ("sum", "max")
    for width in (16, 64, 256):
        if not fits(len(index) * width):
            continue
        src = features(len(index), width)
        for reduce in reductions:
            yield Case(
                label=f"{reduce} x {width}",
                sprat=partial(sprat.aggregate, src, groups, reduce, size=size),
                peers=_peers(src, index, size, reduce),
                reference=reduced_rows(selection(index, size), src, reduce),
                least_bytes=src.nbytes + len(index) * (4 if reuse else 8) + size * width * 4,
            )


FAMILIES = [
    Family("row scatter", floor=3.5, goal=6, cases=partial(row_scatter, reuse=False)),
    Family("row scatter, Groups reused", floor=5, goal=8, cases=partial(row_scatter, reuse=True)),
]
