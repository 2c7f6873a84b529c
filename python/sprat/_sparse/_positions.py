"""What is worked out from the positions of a tensor's elements."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np

import sprat  # whose functions are looked up when they are called, since they need the tensor
from sprat import _core
from sprat._arguments import Array, as_dim, as_shape


def listed(a: _core.SparseTensor) -> _core.SparseTensor:
    """A copy as coalesced COO, with every dimension sparse."""
    return _core.sparse(a, "coo", None, 0, None)


def nonzero(a: _core.SparseTensor) -> tuple[Array, ...]:
    return tuple(listed(a).drop_zeros().indices.astype(np.int64))


def picked_by(mask: _core.SparseTensor, shape: tuple[int, ...]) -> tuple[Array, ...]:
    """The index arrays that a sparse mask stands for, in a subscript of that shape."""
    if mask.dtype != bool:
        raise TypeError(
            f"subscript: a sparse mask must hold bools, as A != 0 does, not {mask.dtype}"
        )
    if not mask.shape or mask.shape != shape[: len(mask.shape)]:
        raise IndexError(f"subscript: the mask has shape {mask.shape}, but the tensor has {shape}")
    return nonzero(mask)


def reshaped(a: _core.SparseTensor, sizes: Sequence[Any]) -> _core.SparseTensor:
    """`sizes` are those of the shape, or the shape itself."""
    is_nested = len(sizes) == 1 and isinstance(sizes[0], Iterable)
    given, volume = as_shape(sizes[0] if is_nested else sizes, "reshape: shape"), math.prod(a.shape)
    known = math.prod(size for size in given if size != -1)
    is_open = given.count(-1) == 1 and known > 0
    shape = tuple(volume // known if size == -1 and is_open else size for size in given)
    if min(shape, default=0) < 0 or math.prod(shape) != volume:
        raise ValueError(f"reshape: shape {a.shape} cannot become {given}")
    source = listed(a)
    if shape == a.shape:
        return source
    if volume >= 2**63:
        raise ValueError(f"reshape: shape {a.shape} has 2^63 elements or more")
    if source.nnz and shape and a.shape:
        indices = np.stack(
            np.unravel_index(np.ravel_multi_index(tuple(source.indices), a.shape), shape)
        )
    else:
        indices = np.zeros((len(shape), source.nnz), np.int64)
    index_dtype = source.index_dtype if max(shape, default=0) < 2**31 else np.dtype(np.int64)
    return _core.coo(indices.astype(index_dtype, copy=False), source.values, shape, None, False)


def arg_extreme(how: Literal["max", "min"], a: Any, dim: Any, keepdim: bool) -> Any:
    name = f"arg{how}"
    if dim is None:
        return arg_extreme(how, a.reshape(-1), 0, False).reshape([1] * a.ndim * keepdim)[()]
    if not -a.ndim <= (dim := as_dim(dim, f"{name}: dim")) < a.ndim:
        raise IndexError(f"{name}: dim {dim} is out of range for {a.ndim}-d input")
    if a.dtype.kind == "c":
        raise TypeError(f"{name}: has no meaning for {a.dtype} values")
    if (length := a.shape[dim]) == 0:
        raise ValueError(f"{name}: there are no values along a dimension of size 0")

    turned = a.transpose(dim, -1)
    rows = turned if (a.ndim, a.dense_dim) == (2, 0) else turned.reshape(-1, length)
    rows = rows.to("csr").drop_zeros()
    row = sprat.indptr_to_indices(rows.indptr)
    groups = sprat.Groups(row, rows.shape[0])
    best, winner = sprat.aggregate(rows.values, groups, how, return_arg=True)
    # The entries before a row's first zero are those whose column is their place in the row.
    is_leading = rows.indices == np.arange(rows.nnz) - rows.indptr[row]
    first_zero = sprat.aggregate(is_leading.astype(np.int64), groups)
    with np.errstate(invalid="ignore"):
        zero_wins = (first_zero < length) & (best <= 0 if how == "max" else best >= 0)
    found = np.where(zero_wins, first_zero, np.append(rows.indices, 0)[winner])
    found = found.reshape(*turned.shape[:-1], 1).swapaxes(dim, -1)
    return np.ascontiguousarray(found) if keepdim else found.squeeze(dim).copy()[()]
