"""Joining sparse tensors, which may differ in layout and dtype, and cutting one along a diagonal.

What is joined is a copy in the first one's layout, and has its blocks if they divide every shape.
"""

from __future__ import annotations

from collections.abc import Iterable

from sprat import _core
from sprat._arguments import as_dim, as_int
from sprat._sparse import _composed
from sprat._sparse._operands import as_sparse, sparse_or_none
from sprat._sparse._tensor import SparseTensor

__all__ = ["block", "block_diag", "cat", "kron", "stack", "tril", "triu"]


def cat(tensors: Iterable[object], dim: int = 0) -> SparseTensor:
    """Join tensors along any of their dimensions."""
    return SparseTensor(_core.cat(_parts(tensors, "cat"), as_dim(dim, "cat: dim")))


def stack(tensors: Iterable[object], dim: int = 0) -> SparseTensor:
    """Join tensors of one shape, and any nnz, along a new dimension: by default, as a batch.

    A new dimension between a matrix's rows and columns gives COO.
    """
    return SparseTensor(_core.stack(_parts(tensors, "stack"), as_dim(dim, "stack: dim")))


def block_diag(tensors: Iterable[object]) -> SparseTensor:
    """Put matrices along a diagonal. Their batch and dense dimensions must agree."""
    return SparseTensor(_core.block_diag(_parts(tensors, "block_diag")))


def block(rows: Iterable[Iterable[object]]) -> SparseTensor:
    """A matrix of matrices, from a list of its rows. None stands for zeros."""
    grid = [
        [None if x is None else as_sparse(x, f"block: rows[{i}][{j}]") for j, x in enumerate(row)]
        for i, row in enumerate(as_grid(rows))
    ]
    given = {(i, j): x for i, row in enumerate(grid) for j, x in enumerate(row) if x is not None}
    if not given or len({len(row) for row in grid}) > 1:
        raise ValueError("block: the rows must have one length, and hold at least one tensor")
    first = next(iter(given.values()))
    dim = len(first.shape) - first.dense_dim - 2
    if dim < 0 or any(len(x.shape) != len(first.shape) for x in given.values()):
        raise ValueError("block: the tensors must be matrices, with as many dimensions each")

    def size(side: int, position: int) -> int:
        sizes = {x.shape[dim + side] for at, x in given.items() if at[side] == position}
        if len(sizes) != 1:
            line = f"{('row', 'column')[side]} {position}"
            raise ValueError(f"block: {line} must have one size, but has {sorted(sizes) or 'none'}")
        return sizes.pop()

    heights = [size(0, i) for i in range(len(grid))]
    widths = [size(1, j) for j in range(len(grid[0]))]

    def part(i: int, j: int) -> _core.SparseTensor:
        shape = *first.shape[:dim], heights[i], widths[j], *first.shape[dim + 2 :]
        layout = first.layout.replace("b", "c")
        form = layout, first.dtype, None, None, first.dense_dim
        return given[i, j] if (i, j) in given else _core.zeros(shape, *form)

    strips = [
        _core.cat([part(i, j) for j in range(len(widths))], dim + 1) for i in range(len(grid))
    ]
    return SparseTensor(_core.cat(strips, dim))


def as_grid(rows: Iterable[Iterable[object]]) -> list[list[object]]:
    if not isinstance(rows, list | tuple) or not all(isinstance(x, list | tuple) for x in rows):
        raise TypeError("block: rows must be a list of lists")
    return [list(row) for row in rows]


def kron(a: object, b: object) -> SparseTensor:
    """The Kronecker product, in the layout of `a`, without blocks or dense dimensions."""
    factors = SparseTensor(as_sparse(a, "kron: a")), SparseTensor(as_sparse(b, "kron: b"))
    product: SparseTensor = _composed.kron(*factors)
    return product


def tril(a: object, offset: int = 0) -> SparseTensor:
    """The matrix on and below its diagonal, or the one `offset` above it, without blocks."""
    return SparseTensor(_core.tril(as_sparse(a, "tril: a"), as_int(offset, "tril: offset")))


def triu(a: object, offset: int = 0) -> SparseTensor:
    """The matrix on and above its diagonal, or the one `offset` above it, without blocks."""
    return SparseTensor(_core.triu(as_sparse(a, "triu: a"), as_int(offset, "triu: offset")))


def _parts(tensors: Iterable[object], name: str) -> list[_core.SparseTensor]:
    if sparse_or_none(tensors, name) is not None or not isinstance(tensors, Iterable):
        raise TypeError(f"{name}: tensors must be a list of them, not {type(tensors).__name__}")
    return [as_sparse(tensor, f"{name}: tensor {i}") for i, tensor in enumerate(tensors)]
