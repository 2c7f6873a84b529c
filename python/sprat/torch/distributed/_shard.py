"""Cutting a matrix into shards, and what one shard needs of the others. None of it communicates."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

import sprat
import sprat.torch as st
from sprat._arguments import as_index, as_int

ROW_COST = 3
"""In entries: what a product spends on a row beside them."""


def balanced_bounds(row_lengths: object, shards: int) -> list[int]:
    """Cuts rows into shares of equal work. Share `r` is the rows `bounds[r]:bounds[r + 1]`."""
    lengths = as_index(row_lengths, "balanced_bounds: row_lengths")
    if lengths.ndim != 1 or lengths.dtype.kind not in "iu" or lengths.min(initial=0) < 0:
        raise ValueError("balanced_bounds: row_lengths must be a vector of counts")
    if as_int(shards, "balanced_bounds: shards") < 1:
        raise ValueError(f"balanced_bounds: shards must be 1 or more, not {shards}")
    return even_cuts(torch.from_numpy(lengths.astype(np.int64) + ROW_COST), shards)


def even_cuts(work: Tensor, shares: int) -> list[int]:
    """Each item goes to the share that holds its middle."""
    middles = work.cumsum(0) - work.double() / 2
    ends = torch.linspace(0, int(work.sum()), shares + 1, dtype=torch.float64)
    return torch.searchsorted(middles, ends).tolist()


class Part(NamedTuple):
    """Some columns of a rank's rows."""

    places: st.SparseTensor
    """Its values say where each entry is among all of the rank's."""
    lengths: Tensor
    """Of its rows, as a column."""

    def with_values_from(self, values: Tensor) -> st.SparseTensor:
        return self.places.with_values(st.gather(values, 0, self.places.values))


class Shard:
    """A rank's rows, split by whether the rows of the dense operand that they read are its own."""

    def __init__(self, rows: sprat.SparseTensor, column_bounds: Sequence[int], rank: int) -> None:
        first, end = column_bounds[rank : rank + 2]
        columns = rows.indices
        needed = np.unique(columns[(columns < first) | (columns >= end)]).astype(np.int64)
        self.needed = torch.from_numpy(needed)
        """The other ranks' rows that it reads, in order."""
        self.received: list[int] = np.diff(np.searchsorted(needed, column_bounds)).tolist()
        """How many of them each rank has."""
        places = rows.with_values(np.arange(rows.nnz, dtype=rows.index_dtype))
        self.own, self.remote = (
            Part(st.sparse(part), torch.from_numpy(np.diff(part.indptr))[:, None])
            for part in (places[:, first:end], sprat.index_select(places, 1, needed))
        )
        before = np.diff(rows[:, :first].indptr)
        self.later_from = (self.remote.places.indptr[:-1] + torch.from_numpy(before))[:, None]
        """For each row, the first of the remote entries that come after its own ones."""

    @property
    def nbytes(self) -> int:
        parts = (part.places.nbytes + part.lengths.nbytes for part in (self.own, self.remote))
        return sum(parts) + self.later_from.nbytes
