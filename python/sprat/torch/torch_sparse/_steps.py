"""The steps on plain tensors that reach the operators, in a form that TorchScript can call."""

from __future__ import annotations

import torch
from torch import Tensor

from sprat._thresholds import TABLE_PLACES
from sprat.torch import _compat, _ops
from sprat.torch._bridge import is_inexact, plain_name
from sprat.torch._functional._groups import reduced
from sprat.torch._graph import Graph
from sprat.torch._script import scriptable


@scriptable
def checked_size(name: str, index: Tensor, size: int | None, is_trusted: bool) -> int:
    """The size that an index is into, which is by default the least that fits."""
    if index.dim() != 1 or index.dtype != torch.int64:
        raise ValueError(f"{name} must be 1-d int64, not {index.dim()}-d {index.dtype}")
    if index.numel() == 0 or (is_trusted and size is not None):
        return size or 0
    least, greatest = map(int, index.aminmax())
    size = greatest + 1 if size is None else size
    if least < 0 or greatest >= size:
        raise IndexError(f"{name} {min(least, 0) or greatest} is out of range for size {size}")
    return size


@scriptable
def check_indptr(indptr: Tensor, entries: int) -> None:
    if indptr[0] != 0 or indptr[-1] != entries or (indptr.diff() < 0).any():
        raise ValueError(f"rowptr must rise from 0 to the {entries} entries of col")


# What is derived from an index is kept, so it must outlast a transform or inference mode.


@scriptable
def sorted_by(index: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """The offsets and the permutation of a stable sort."""
    with _compat.lasting():
        return _ops.sort_index(index, size)


@scriptable
def indptr_of(index: Tensor, size: int) -> Tensor:
    with _compat.lasting():
        indptr, order = _ops.sorted_index(index, size)
        if order is not None and (index.diff() < 0).any():
            raise ValueError("the rows were said to be sorted, but they are not")
        return indptr.long()


@scriptable
def index_of(indptr: Tensor, entries: int) -> Tensor:
    with _compat.lasting():
        return _ops.expand_indptr(indptr, entries)


@scriptable
def inverse_of(order: Tensor) -> Tensor:
    with _compat.lasting():
        places = torch.arange(len(order), device=order.device)
        return torch.empty_like(order).scatter_(0, order, places)


@scriptable
def row_major_order(row: Tensor, col: Tensor, rows: int, columns: int) -> Tensor:
    """Duplicates keep their order."""
    by_column = _order(col, columns)
    return by_column.index_select(0, _order(row.index_select(0, by_column), rows))


def _order(index: Tensor, size: int) -> Tensor:
    if TABLE_PLACES.is_reached_by(size // max(len(index), 1)):
        return index.argsort(stable=True)
    return _ops.sort_index(index, size)[1]


@scriptable
def product(
    rowptr: Tensor,
    col: Tensor,
    value: Tensor | None,
    other: Tensor,
    reduce: str,
    row: Tensor | None = None,
    colptr: Tensor | None = None,
    csr2csc: Tensor | None = None,
) -> Tensor:
    """SpMM. The last three spare the backward pass a sort."""
    graph = Graph(col, row, rowptr, col)
    if row is not None and colptr is not None and csr2csc is not None:
        graph = Graph(*graph[:5], colptr, row.index_select(0, csr2csc), csr2csc)
    return _spmm(graph, value, other, reduce, False)[0]


def product_with_arg(
    rowptr: Tensor, col: Tensor, value: Tensor | None, other: Tensor, reduce: str
) -> tuple[Tensor, ...]:
    """With each winning entry, or their number for an empty row."""
    return _spmm(Graph(col, None, rowptr, col), value, other, reduce, True)


def _spmm(
    graph: Graph, value: Tensor | None, other: Tensor, reduce: str, with_arg: bool
) -> tuple[Tensor, ...]:
    if value is not None:
        if value.dim() != 1:
            raise ValueError(f"matmul: value must be 1-d, but has shape {tuple(value.shape)}")
        value = value.to(other.dtype) if is_inexact(other.dtype) else value
    dim = max(other.dim() - 2, 0)  # a batch is more features
    rows = other.movedim(dim, 0) if dim else other
    found = reduced("matmul", rows, value, graph, 0, plain_name(reduce), with_arg, "first", None)
    results = found if with_arg else (found,)
    return tuple(x.movedim(0, dim).contiguous() for x in results) if dim else results
