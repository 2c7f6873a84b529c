"""Joining sparse tensors, which may differ in layout and dtype.

The result is a copy in the first one's layout, and has its blocks if they divide every shape.
"""

from __future__ import annotations

from collections.abc import Iterable

from sprat import _core
from sprat._arguments import as_dim
from sprat._sparse._operands import as_sparse, sparse_or_none
from sprat._sparse._tensor import SparseTensor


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


def _parts(tensors: Iterable[object], name: str) -> list[_core.SparseTensor]:
    if sparse_or_none(tensors, name) is not None or not isinstance(tensors, Iterable):
        raise TypeError(f"{name}: tensors must be a list of them, not {type(tensors).__name__}")
    return [as_sparse(tensor, f"{name}: tensor {i}") for i, tensor in enumerate(tensors)]
