"""A sparse tensor's indices, as tensors, with what is derived from them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from sprat import _core
from sprat._arguments import Layout
from sprat.torch import _ops
from sprat.torch._bridge import on_core, to_array
from sprat.torch._graph import Graph
from sprat.torch._structure import SortedGraph, derive, recall, view_of_index

_T = TypeVar("_T")
_TRANSPOSED: dict[Layout, Layout] = {
    "csr": "csc",
    "csc": "csr",
    "bsr": "bsc",
    "bsc": "bsr",
    "coo": "coo",
}


class Merged(NamedTuple):
    """A COO matrix whose duplicates are added up in the place of the first of them."""

    firsts: Graph | None
    """Groups the entries by that place. None if it is known that there are no duplicates."""
    graph: Graph
    """Leaves the others out."""


class Pattern(NamedTuple):
    """It never changes. Its *elements* are its entries, or each part of each block, in order."""

    layout: Layout
    shape: tuple[int, ...]
    """The batch and sparse dimensions."""
    block: tuple[int, ...]
    """Empty without blocks."""
    is_unique: bool
    """Whether it is known to have no duplicates, and its elements rise along each dimension."""
    is_flipped: bool
    """Whether it is the transpose of the pattern that the last three fields are those of."""
    indices: Tensor
    indptr: Tensor | None
    kept: dict[str, Any]

    @classmethod
    def of(cls, tensor: _core.SparseTensor) -> Pattern:
        block = tuple(tensor.blocksize or ())
        shape = tensor.shape[: tensor.batch_dim + tensor.sparse_dim]
        indptr = None if tensor.layout == "coo" else view_of_index(tensor.indptr)
        kept = {"native": tensor.with_values(np.empty((tensor.nnz, *block, 0), bool))}
        indices = view_of_index(tensor.indices)
        layout: Any = tensor.layout
        return cls(layout, shape, block, tensor.is_coalesced(), False, indices, indptr, kept)

    def nnz(self) -> int:
        return self.indices.shape[-1]

    def leading(self) -> tuple[int, ...]:
        """The shape with which its values start."""
        return (self.nnz(), *self.block)

    def is_same_as(self, other: Pattern) -> bool:
        return self.kept is other.kept and self.is_flipped == other.is_flipped

    def transposed(self) -> Pattern:
        if len(self.shape) < 2:
            return self
        shape = (*self.shape[:-2], self.shape[-1], self.shape[-2])
        form = (
            _TRANSPOSED[self.layout],
            shape,
            self.block[::-1],
            self.is_unique,
            not self.is_flipped,
        )
        return Pattern(*form, self.indices, self.indptr, self.kept)

    def on(self, device: torch.device, non_blocking: bool = False) -> Pattern:
        if self.indices.device == device:
            return self
        indices = self.indices.to(device, non_blocking=non_blocking)
        indptr = None if self.indptr is None else self.indptr.to(device, non_blocking=non_blocking)
        kept = {"native": self.kept["native"]} if "native" in self.kept else {}
        return Pattern(*self[:5], indices, indptr, kept)

    @on_core
    def native(self) -> _core.SparseTensor:
        """The core's tensor on this pattern, with values that take no memory."""
        if self.is_flipped:
            return self.transposed().native().transposed()
        if "native" not in self.kept:
            values, shape = np.empty((*self.leading(), 0), bool), (*self.shape, 0)
            indices = to_array(self.indices.cpu())
            if self.indptr is None:
                self.kept["native"] = _core.coo(indices, values, shape, None, True)
            else:
                parts = to_array(self.indptr.cpu()), indices, values, shape, None
                self.kept["native"] = _core.compressed(self.layout, *parts, True, False, False)
        return self.kept["native"]

    def keep(self, key: str, make: Callable[[], _T]) -> _T:
        """`make()`, which is derived from this pattern alone, on the first call."""
        key = f"{key}, flipped" if self.is_flipped else key
        found: _T | None = recall(self.kept, key)
        return derive(self.kept, key, self.indices, make) if found is None else found

    # Where its elements are

    def coordinates(self) -> list[Tensor]:
        """Of each element, in each batch and sparse dimension."""
        if self.is_flipped and not self.block:
            *batch, columns, rows = self.transposed().coordinates()
            return [*batch, rows, columns]
        return (
            list(self.indices)
            if self.indptr is None
            else list(self.keep("coordinates", self._expand))
        )

    def _expand(self) -> list[Tensor]:
        by_rows, (height, width) = self.layout in ("csr", "bsr"), self.block or (1, 1)
        lines = self.shape[-2] // height if by_rows else self.shape[-1] // width
        assert self.indptr is not None
        found = [_ops.expand_indptr(self.indptr, self.nnz())]
        for size in (lines, *self.shape[-3:0:-1])[: len(self.shape) - 2]:
            found[:1] = found[0] // max(size, 1), found[0] % max(size, 1)
        found.insert(len(found) if by_rows else len(found) - 1, self.indices)
        if not self.block:
            return found
        found = [each.long()[:, None, None] for each in found]
        found[-2] = found[-2] * height + torch.arange(height, device=self.indices.device)[:, None]
        found[-1] = found[-1] * width + torch.arange(width, device=self.indices.device)
        return [each.expand(self.leading()).flatten() for each in found]

    def positions(self, dims: Sequence[int]) -> Tensor:
        """Of each element, in a row-major array that has only those dimensions."""
        coordinates = self.coordinates()
        if not dims:
            return self.indices.new_zeros(math.prod(self.leading()))
        total = coordinates[dims[0]]
        for d in dims[1:]:
            total = total.long() * self.shape[d] + coordinates[d]
        return total

    def grouping(self, dims: Sequence[int]) -> Graph:
        """The elements, grouped by those positions."""
        size = math.prod([self.shape[d] for d in dims])
        return self.keep(
            f"by {list(dims)}", lambda: _ops.by_target(Graph(None, self.positions(dims)), size)
        )

    # As a graph, from the columns of each member of its batch to the rows of the same

    def graph(self, both_ways: bool, by_blocks: bool) -> Graph:
        """Of a pattern without duplicates. One matrix may have an edge for each whole block."""
        rows, columns = self._stacked_shape()
        if by_blocks:
            rows, columns = rows // self.block[0], columns // self.block[1]
        reverse = self.is_flipped and (by_blocks or not self.block)
        own = self.transposed() if reverse else self
        edges = own.keep(f"edges, {by_blocks}", lambda: SortedGraph(own._edges(by_blocks)))
        return edges.sorted(rows, columns if both_ways else None, reverse)

    def _edges(self, by_blocks: bool) -> Graph:
        ndim = len(self.shape)
        if self.indptr is not None and ndim == 2 and (by_blocks or not self.block):
            lines = Graph(self.indices, None, self.indptr, self.indices)
            return lines if self.layout in ("csr", "bsr") else lines.reversed()
        batch = list(range(ndim - 2))
        return Graph(self.positions([*batch, ndim - 1]), self.positions([*batch, ndim - 2]))

    def _stacked_shape(self) -> tuple[int, int]:
        members = math.prod(self.shape[:-2])
        return members * self.shape[-2], members * self.shape[-1]

    def merged(self) -> Merged:
        """Its sizes do not depend on how many duplicates there are, so it can be compiled."""
        return self.keep("merged", self._merge)

    def _merge(self) -> Merged:
        source, target, *_ = self._edges(False)
        assert source is not None and target is not None  # noqa: PT018
        rows, columns = self._stacked_shape()
        order = _ops.sort_index(source, columns)[1]
        order = order[_ops.sort_index(target[order], rows)[1]]
        places = torch.arange(self.nnz(), device=order.device)
        is_first = (places == 0) | (source[order] != source[order].roll(1))
        is_first |= target[order] != target[order].roll(1)

        def sorted_by(end: Tensor, other: Tensor, size: int) -> tuple[Tensor, Tensor, Tensor]:
            indptr, permutation = _ops.sort_index(end[order].where(is_first, size), size + 1)
            return indptr[:-1], other[order[permutation]], order[permutation]

        graph = Graph(
            source, target, *sorted_by(target, source, rows), *sorted_by(source, target, columns)
        )
        if _ops.is_eager(order) and is_first.all():
            return Merged(None, graph)
        firsts = torch.empty_like(order).index_put(
            (order,), order[(places * is_first).cummax(0)[0]]
        )
        return Merged(_ops.by_target(Graph(None, firsts), self.nnz()), graph)
