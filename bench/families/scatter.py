"""Scatter and gather, by the rows of the input's entries, taken in a random order."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Literal

import numpy as np
import scipy.sparse

import sprat
from bench.inputs import WIDTHS, Array, Input, features
from bench.peers import tensor, torch
from bench.race import Call, Case, Family, Reference, fits
from bench.reference import reduced_rows, some_columns

REDUCTIONS: tuple[Literal["sum", "max"], ...] = ("sum", "max")


def selection(index: Array, size: int) -> Any:
    """The CSR array whose product with `src` is its scatter-add by `index`."""
    ones = np.ones(len(index), np.float32)
    return scipy.sparse.csr_array((ones, (index, np.arange(len(index)))), (size, len(index)))


def _ufunc_at(reduce: str, src: Array, index: Array, size: int) -> Array:
    out = np.full(size, 0 if reduce == "sum" else -np.inf, src.dtype)
    (np.add if reduce == "sum" else np.maximum).at(out, index, src)
    return out if reduce == "sum" else np.where(out == -np.inf, 0, out)


def _peers(src: Array, index: Array, size: int, reduce: str) -> dict[str, Call]:
    peers: dict[str, Call] = {}
    if reduce == "sum":
        peers["scipy"] = lambda: selection(index, size) @ src
    if src.ndim == 1:
        peers["numpy at"] = partial(_ufunc_at, reduce, src, index, size)
        if reduce == "sum":
            peers["numpy bincount"] = partial(np.bincount, index, src, size)
    if not torch:
        return peers
    values, rows = tensor(src), tensor(index)
    expanded = rows if src.ndim == 1 else rows[:, None].expand_as(values)
    zeros = partial(torch.zeros, size, *src.shape[1:])
    if reduce == "sum":
        peers["torch scatter_add_"] = lambda: zeros().scatter_add_(0, expanded, values)
        peers["torch index_add_"] = lambda: zeros().index_add_(0, rows, values)
    else:
        peers["torch scatter_reduce_"] = lambda: zeros().scatter_reduce_(
            0, expanded, values, "amax", include_self=False
        )
    return peers


def row_scatter(source: Input, widths: tuple[int, ...], reuse: bool = False) -> Iterator[Case]:
    index, size = source.edges[1], source.matrix.shape[0]
    groups = sprat.Groups(index, size) if reuse else index
    for width in widths:
        if not fits(len(index) * width):
            continue
        src = features(len(index), width) if width > 1 else features(len(index))
        for reduce in REDUCTIONS:
            yield Case(
                label=f"{reduce} x {width}",
                sprat=partial(sprat.aggregate, src, groups, reduce, size=size),
                peers=_peers(src, index, size, reduce),
                reference=reduced_rows(selection(index, size), src, reduce),
                least_bytes=src.nbytes + len(index) * (4 if reuse else 8) + size * width * 4,
            )


def full_index(source: Input) -> Iterator[Case]:
    """An index of its own for each of 16 lanes, along each dimension of a 3-d array."""
    size, entries = source.matrix.shape[0], min(source.matrix.nnz // 2, 500_000)
    for dim in range(3):
        shape = np.insert([4, 4], dim, entries)
        index = np.random.default_rng(dim).choice(source.edges[1], shape)
        src, x = features(*shape), np.zeros(np.insert([4, 4], dim, size), np.float32)
        slots: list[Array] = list(np.indices(index.shape, sparse=True))
        slots[dim] = index
        flat = np.ravel_multi_index(slots, x.shape).ravel()
        for reduce in REDUCTIONS:
            right = reduced_rows(selection(flat, x.size), src.ravel(), reduce)
            yield Case(
                label=f"{reduce}, full, dim {dim}",
                sprat=partial(
                    sprat.scatter_reduce, x, dim, index, src, reduce, include_self=reduce == "sum"
                ),
                peers=_full_index_peers(x, dim, index, src, reduce),
                reference=Reference(
                    right.values.reshape(x.shape), np.reshape(right.tolerance, x.shape)
                ),
                least_bytes=index.nbytes + src.nbytes + 2 * x.nbytes,
            )


def _full_index_peers(x: Array, dim: int, index: Array, src: Array, reduce: str) -> dict[str, Call]:
    if not torch:
        return {}
    operands = (tensor(x), dim, tensor(index), tensor(src))
    if reduce == "sum":
        return {"torch scatter_add": partial(torch.scatter_add, *operands)}
    return {
        "torch scatter_reduce": partial(torch.scatter_reduce, *operands, "amax", include_self=False)
    }


def narrow_and_general(source: Input) -> Iterator[Case]:
    yield from row_scatter(source, (1, 2, 4, 8))
    yield from full_index(source)


def row_gather(source: Input) -> Iterator[Case]:
    index = source.edges[1]
    for width in WIDTHS:
        if not fits(len(index) * width):
            continue
        x = features(source.matrix.shape[0], width)
        peers: dict[str, Call] = {"numpy take": partial(np.take, x, index, axis=0)}
        if torch:
            rows = tensor(index)
            peers["torch index_select"] = partial(torch.index_select, tensor(x), 0, rows)
            peers["torch gather"] = partial(
                torch.gather, tensor(x), 0, rows[:, None].expand(-1, width)
            )
        columns = some_columns(len(index), width)
        yield Case(
            label=f"float32 x {width}",
            sprat=partial(sprat.index_select, x, 0, index),
            peers=peers,
            reference=Reference(x[:, columns].astype(np.float64)[index], 0, columns),
            least_bytes=x.nbytes + index.nbytes + len(index) * width * 4,
        )


FAMILIES = [
    Family("row scatter", partial(row_scatter, widths=WIDTHS), floor=4.6, goal=6),
    Family(
        "row scatter, Groups reused",
        partial(row_scatter, widths=WIDTHS, reuse=True),
        floor=6.6,
        goal=8,
    ),
    Family("narrow and general scatter", narrow_and_general, floor=1.2, goal=4),
    Family("row gather", row_gather, floor=1.3, goal=8),
]
