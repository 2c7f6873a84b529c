"""Operations that only move values: selection and joining."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

import torch
from torch import Tensor

import sprat
from sprat._arguments import Shape
from sprat._sparse import _composed
from sprat._sparse._join import as_grid
from sprat.torch._bridge import as_dense, as_index_tensor, on_core, promoted
from sprat.torch._functional._arguments import as_operand, as_sparse, deliver, dimension
from sprat.torch._functional._convert import astype
from sprat.torch._functional._scatter import select_dense
from sprat.torch._functional._steps import Function, concrete, lifted, lowered, moved, result_dtype
from sprat.torch._tensor import SparseTensor

__all__ = [
    "block",
    "block_diag",
    "cat",
    "diag",
    "diags",
    "index_select",
    "kron",
    "stack",
    "tril",
    "triu",
]


def index_select(x: object, dim: int, index: object, *, out: Any = None) -> Any:
    """As `sprat.index_select`."""
    operand = as_operand(x, "index_select: x")
    if isinstance(operand, Tensor):
        return select_dense(operand, dim, index, out)
    chosen = as_index_tensor(index, "index_select: index")
    result = moved(lambda a: sprat.index_select(a, dim, concrete(chosen)), [operand])
    return deliver("index_select", result, out)


@on_core
def subscript(a: SparseTensor, key: object) -> Any:
    def lower(item: object) -> object:
        if isinstance(item, SparseTensor):
            return lowered(item)
        return concrete(item) if isinstance(item, Tensor) and item.layout == torch.strided else item

    plain = tuple(map(lower, key)) if isinstance(key, tuple) else lower(key)
    return moved(lambda own: own[plain], [a])


def transpose(a: SparseTensor, dim0: int, dim1: int) -> SparseTensor:
    rank = a.ndim - a.dense_dim
    if sorted(dimension("transpose", dim, a.ndim) for dim in (dim0, dim1)) == [rank - 2, rank - 1]:
        return a.T
    return moved(lambda own: own.transpose(dim0, dim1), [a])


def cat(tensors: Iterable[object], dim: int = 0) -> SparseTensor:
    """As `sprat.cat`."""
    return _joined("cat", lambda *parts: sprat.cat(parts, dim), tensors)


def stack(tensors: Iterable[object], dim: int = 0) -> SparseTensor:
    """As `sprat.stack`."""
    return _joined("stack", lambda *parts: sprat.stack(parts, dim), tensors)


def block_diag(tensors: Iterable[object]) -> SparseTensor:
    """As `sprat.block_diag`."""
    return _joined("block_diag", lambda *parts: sprat.block_diag(parts), tensors)


def diag(v: object, **options: Any) -> SparseTensor:
    """As `sprat.diag`."""
    return moved(partial(sprat.diag, **options), [as_dense(v, "diag: v")])


def diags(
    diagonals: Iterable[object], offsets: Shape, shape: Shape, **options: Any
) -> SparseTensor:
    """As `sprat.diags`. Python's floats have the default dtype, unless a tensor has another."""
    given = [x if isinstance(x, Tensor) else torch.tensor(x) for x in diagonals]

    def build(*parts: Any) -> sprat.SparseTensor:
        return sprat.diags(parts, offsets, shape, **options)

    if not given:
        return lifted(build())
    dtype = result_dtype(given)
    return moved(build, [torch.atleast_1d(x).to(dtype) for x in given])


def block(rows: Iterable[Iterable[object]]) -> SparseTensor:
    """As `sprat.block`."""
    grid = as_grid(rows)

    def function(*parts: object) -> sprat.SparseTensor:
        rest = iter(parts)
        return sprat.block([[None if x is None else next(rest) for x in row] for row in grid])

    return _joined("block", function, [x for row in grid for x in row if x is not None])


def kron(a: object, b: object) -> SparseTensor:
    """As `sprat.kron`."""
    return _composed.kron(as_sparse(a, "kron: a"), as_sparse(b, "kron: b"))


def tril(a: object, offset: int = 0) -> SparseTensor:
    """As `sprat.tril`."""
    return moved(lambda own: sprat.tril(own, offset), [as_sparse(a, "tril: a")])


def triu(a: object, offset: int = 0) -> SparseTensor:
    """As `sprat.triu`."""
    return moved(lambda own: sprat.triu(own, offset), [as_sparse(a, "triu: a")])


def _joined(name: str, function: Function, tensors: Iterable[object]) -> SparseTensor:
    if isinstance(tensors, (Tensor, SparseTensor)):
        raise TypeError(f"{name}: tensors must be a list of them, not {type(tensors).__name__}")
    parts = [as_sparse(tensor, f"{name}: tensor {i}") for i, tensor in enumerate(tensors)]
    if not parts:
        return function()
    dtype = promoted(part.values for part in parts)
    return moved(function, [astype(part, dtype) for part in parts])
