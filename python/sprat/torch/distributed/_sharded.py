"""The sharded matrix."""

from __future__ import annotations

import copy
import hashlib
import itertools
from collections.abc import Sequence

import torch
import torch.distributed as dist
from torch import Tensor

import sprat.torch as st
from sprat._arguments import Reduce, as_int, as_shape
from sprat.torch._bridge import as_dense, as_index_tensor
from sprat.torch._compat import uncompiled
from sprat.torch._functional import as_sparse, lowered
from sprat.torch.distributed._collectives import (
    Group,
    Transfer,
    agreement,
    counts_received,
    gathered,
)
from sprat.torch.distributed._matmul import sharded_product
from sprat.torch.distributed._shard import ROW_COST, Shard, even_cuts

BUCKETS_PER_RANK = 1024
"""The edges are counted by runs of rows, so that no rank holds a number for every row."""


class ShardedSparse:
    """A matrix of which each rank holds a block of rows, in the order of the ranks.

    Making one is a collective call, which works out once which rows each rank needs of the others.

    Args:
        rows: This rank's, with all the columns: any sparse matrix, perhaps without a row.
        own_columns: How many rows of a dense operand this rank holds. By default, as many as it has
            of the matrix, which must then be square.
        group: By default, all the ranks.
    """

    local: st.SparseTensor
    """This rank's rows, as CSR."""
    row_bounds: list[int]
    """Rank `r` has the rows `row_bounds[r]:row_bounds[r + 1]`, and those of a product."""
    column_bounds: list[int]
    """The same, for the rows of a dense operand."""

    @uncompiled
    def __init__(
        self, rows: object, own_columns: int | None = None, *, group: Group = None
    ) -> None:
        name, self.group, rank = "ShardedSparse", group, dist.get_rank(group)
        with agreement(name, group) as facts:
            local = as_sparse(rows, f"{name}: rows")
            if local.ndim != 2 or local.dense_dim:
                raise ValueError(f"{name}: rows must be one matrix, but has shape {local.shape}")
            self.local, facts["columns"] = local.to("csr"), local.shape[1]
            own = (
                local.shape[0]
                if own_columns is None
                else as_int(own_columns, f"{name}: own_columns")
            )
            if own < 0:
                raise ValueError(f"{name}: own_columns must not be negative, but is {own}")
        sizes = gathered(torch.tensor([local.shape[0], own, self.local.nnz]), group).T.tolist()
        self.row_bounds, self.column_bounds, entries = (
            [0, *itertools.accumulate(each)] for each in sizes
        )
        self.shape, self.nnz = (self.row_bounds[-1], local.shape[1]), entries[-1]

        with agreement(name, group):
            if self.column_bounds[-1] != self.shape[1]:
                raise ValueError(
                    f"{name}: the matrix has {self.shape[1]} columns, but the ranks own "
                    f"{self.column_bounds[-1]} rows of a dense operand; see own_columns"
                )
            self._shard = Shard(lowered(self.local), self.column_bounds, rank)
        self._sent = counts_received(self._shard.received, group)
        wanted = Transfer(self._shard.needed, self._shard.received, self._sent, group).wait()
        self._wanted = wanted - self.column_bounds[rank]
        self._by_wanted = st.Groups(self._wanted, own)
        # Two matrices with the same mark exchange the same numbers of rows.
        plan = sizes, gathered(torch.tensor(self._sent), group).tolist()
        self._mark = hashlib.blake2b(repr(plan).encode(), digest_size=4).hexdigest()

    @classmethod
    @uncompiled
    def from_edges(
        cls,
        source: object,
        target: object,
        num_nodes: int,
        *,
        weight: object = None,
        bounds: Sequence[int] | None = None,
        group: Group = None,
    ) -> ShardedSparse:
        """The square matrix `A[target, source] = weight`, in which duplicates add up.

        Each rank gives any share of the edges, and they are sent to the ranks of their targets. By
        default `bounds` gives each rank equal work, and the weights are float32 ones.
        """
        name, ranks = "ShardedSparse.from_edges", dist.get_world_size(group)
        with agreement(name, group) as facts:
            nodes = as_int(num_nodes, f"{name}: num_nodes")
            ends, weights = _checked_edges(name, source, target, weight, nodes)
            cuts = None if bounds is None else list(as_shape(bounds, f"{name}: bounds"))
            if cuts is not None and (
                len(cuts) != ranks + 1 or cuts != sorted(cuts) or cuts[::ranks] != [0, nodes]
            ):
                raise ValueError(
                    f"{name}: bounds must be {ranks + 1} numbers that rise from 0 to {nodes}"
                )
            facts |= {"num_nodes": nodes, "dtype": weights.dtype, "bounds": cuts}
        cuts = cuts or _balanced(ends[:, 0], nodes, group)

        owners = torch.searchsorted(torch.tensor(cuts), ends[:, 0].contiguous(), right=True) - 1
        order, sent = owners.argsort(stable=True), owners.bincount(minlength=ranks).tolist()
        received = counts_received(sent, group)
        ends, weights = (Transfer(x[order], sent, received, group).wait() for x in (ends, weights))
        first, end = cuts[dist.get_rank(group) :][:2]
        ends[:, 0] -= first
        return cls(st.coo(ends.T, weights, (end - first, nodes)), group=group)

    @property
    def rows(self) -> slice:
        """Which rows this rank has."""
        return slice(*self.row_bounds[dist.get_rank(self.group) :][:2])

    @property
    def columns(self) -> slice:
        """Which rows of a dense operand this rank has."""
        return slice(*self.column_bounds[dist.get_rank(self.group) :][:2])

    @property
    def values(self) -> Tensor:
        """This rank's, in the order of `local`."""
        return self.local.values

    def with_values(self, values: Tensor) -> ShardedSparse:
        """The same pattern with other values on this rank. It does not communicate."""
        other = copy.copy(self)
        other.local = self.local.with_values(values)
        return other

    @property
    def rows_exchanged(self) -> tuple[int, int]:
        """The rows of the dense operand that this rank sends and receives in a product."""
        return sum(self._sent), sum(self._shard.received)

    def __matmul__(self, x: Tensor) -> Tensor:
        return matmul(self, x)

    def __repr__(self) -> str:
        own = f"rows {self.rows.start}:{self.rows.stop} here"
        return f"<sprat.torch.distributed.ShardedSparse {self.shape}: {self.nnz} entries, {own}>"


def _checked_edges(
    name: str, source: object, target: object, weight: object, nodes: int
) -> tuple[Tensor, Tensor]:
    """Each edge's row and column, as int64, and its weight."""
    rows, columns = (
        as_index_tensor(target, f"{name}: target"),
        as_index_tensor(source, f"{name}: source"),
    )
    st.Edges(columns, rows, nodes, nodes)  # which checks them
    weights = (
        torch.ones(len(rows), dtype=torch.float32)
        if weight is None
        else as_dense(weight, f"{name}: weight")
    )
    if weights.shape != rows.shape or not weights.is_cpu:
        raise ValueError(
            f"{name}: weight must have one number on the CPU for each of {len(rows)} edges"
        )
    if weights.requires_grad:
        raise ValueError(
            f"{name}: weight requires a gradient; make the result's values require one instead"
        )
    return torch.stack([rows.long(), columns.long()], 1), weights


def _balanced(rows: Tensor, nodes: int, group: Group) -> list[int]:
    ranks = dist.get_world_size(group)
    run = max(-(-nodes // (BUCKETS_PER_RANK * ranks)), 1)
    entries = (rows // run).bincount(minlength=-(-nodes // run))
    dist.all_reduce(entries, group=group)
    return [min(cut * run, nodes) for cut in even_cuts(entries + ROW_COST * run, ranks)]


def matmul(a: ShardedSparse, x: Tensor, reduce: Reduce = "sum") -> Tensor:
    """This rank's rows of the product, from its rows of `x`. It is a collective call.

    `reduce` is "sum", "mean", "max" or "min". Both `x` and `a.values` get gradients, and that of a
    tie goes to the first winner, as in one process.
    """
    if not isinstance(a, ShardedSparse):
        raise TypeError(f"matmul: a must be a ShardedSparse, not {type(a).__name__}")
    return sharded_product(a, x, reduce)
