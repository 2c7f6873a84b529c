"""Sparse tensors from a shape, diagonals, chance or another's form, and the index converters."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, SupportsIndex

import numpy as np

from sprat import _core
from sprat._arguments import (
    Array,
    ArrayLike,
    Blocksize,
    Layout,
    Shape,
    as_array,
    as_blocksize,
    as_dim,
    as_dtype,
    as_index,
    as_int,
    as_layout,
    as_optional_dtype,
    as_shape,
)
from sprat._sparse._operands import as_sparse
from sprat._sparse._tensor import SparseTensor

if TYPE_CHECKING:
    import numpy.typing as npt

__all__ = [
    "diag",
    "diags",
    "empty_like",
    "eye",
    "indices_to_indptr",
    "indptr_to_indices",
    "ones_like",
    "random",
    "zeros",
    "zeros_like",
]


def zeros(
    shape: Shape,
    layout: Layout = "csr",
    *,
    dtype: npt.DTypeLike = "float32",
    index_dtype: npt.DTypeLike | None = None,
    blocksize: Blocksize | None = None,
    dense_dim: int = 0,
) -> SparseTensor:
    """A tensor without entries. Its indices are by default int32, if the shape allows."""
    return SparseTensor(
        _core.zeros(
            as_shape(shape, "zeros: shape"),
            as_layout(layout, "zeros: layout"),
            as_dtype(dtype, "zeros: dtype"),
            as_optional_dtype(index_dtype, "zeros: index_dtype"),
            as_blocksize(blocksize, "zeros: blocksize"),
            as_dim(dense_dim, "zeros: dense_dim"),
        )
    )


def eye(
    n: SupportsIndex,
    *,
    layout: Layout = "csr",
    dtype: npt.DTypeLike = "float32",
    blocksize: Blocksize | None = None,
) -> SparseTensor:
    """The `n` x `n` identity matrix."""
    return SparseTensor(
        _core.eye(
            as_int(n, "eye: n"),
            as_layout(layout, "eye: layout"),
            as_dtype(dtype, "eye: dtype"),
            as_blocksize(blocksize, "eye: blocksize"),
        )
    )


def diag(
    v: ArrayLike, *, offset: int = 0, layout: Layout = "csr", blocksize: Blocksize | None = None
) -> SparseTensor:
    """The square matrix with a copy of `v` on its diagonal, or on the one `offset` above it.

    Leading dimensions of `v` make a batch.
    """
    return SparseTensor(
        _core.diag(
            as_array(v, "diag: v"),
            as_int(offset, "diag: offset"),
            as_layout(layout, "diag: layout"),
            as_blocksize(blocksize, "diag: blocksize"),
        )
    )


def diags(
    diagonals: Sequence[ArrayLike], offsets: Shape, shape: Shape, *, layout: Layout = "csr"
) -> SparseTensor:
    """A matrix with each of `diagonals` that far above the main one. A number fills its own."""
    sizes, above = as_shape(shape, "diags: shape"), as_shape(offsets, "diags: offsets")
    given = [as_array(x, f"diags: diagonal {i}") for i, x in enumerate(diagonals)]
    if len(sizes) != 2 or min(sizes) < 0:
        raise ValueError(f"diags: shape must be that of a matrix, not {sizes}")
    if not 0 < len(given) == len(above) == len(set(above)):
        raise ValueError(
            f"diags: {len(given)} diagonals need as many distinct offsets, not {above}"
        )

    indices, values = [], []
    for k, x in zip(above, given, strict=True):
        first = max(-k, 0), max(k, 0)
        length = max(min(sizes[0] - first[0], sizes[1] - first[1]), 0)
        if x.shape not in ((), (1,), (length,)):
            raise ValueError(f"diags: offset {k} takes {length} values, not shape {x.shape}")
        indices.append(np.add.outer(first, np.arange(length)))
        values.append(np.broadcast_to(x, length))
    return _from_points(
        np.hstack(indices), np.concatenate(values), sizes, as_layout(layout, "diags: layout")
    )


def random(
    shape: Shape,
    density: float,
    *,
    layout: Layout = "csr",
    dtype: npt.DTypeLike = "float32",
    seed: int | None = None,
) -> SparseTensor:
    """A tensor that stores that share of its elements, at positions that are drawn evenly.

    The values, and their imaginary parts, are drawn evenly from (0, 1]. Integers and bools are 1.
    """
    sizes, cast = as_shape(shape, "random: shape"), as_dtype(dtype, "random: dtype")
    if not sizes or min(sizes) < 0 or (volume := math.prod(sizes)) >= 2**63:
        raise ValueError(f"random: shape must have sizes, and under 2^63 elements, but is {sizes}")
    if not 0 <= density <= 1:
        raise ValueError(f"random: density must be from 0 to 1, but is {density}")
    rng = np.random.default_rng(None if seed is None else as_int(seed, "random: seed") % 2**64)
    places = np.sort(rng.choice(volume, round(density * volume), replace=False, shuffle=False))
    indices = np.stack(np.unravel_index(places, [size or 1 for size in sizes]))
    draws = 1 - rng.random((1 + (cast.kind == "c"), len(places)))
    values = draws[0] + 1j * draws[1] if cast.kind == "c" else draws[0]
    values = np.ones(len(places), cast) if cast.kind in "biu" else values.astype(cast)
    return _from_points(indices, values, sizes, as_layout(layout, "random: layout"))


def _from_points(
    indices: Array, values: Array, shape: tuple[int, ...], layout: str
) -> SparseTensor:
    narrow = indices.astype(np.int32) if max(shape) < 2**31 else indices
    listed = _core.coo(narrow, values, shape, None, False)
    return SparseTensor(listed.coalesce("sum") if layout == "coo" else listed.to(layout, None))


def zeros_like(a: object, *, dtype: npt.DTypeLike | None = None) -> SparseTensor:
    """A tensor of the same shape and layout, without entries."""
    cast = as_optional_dtype(dtype, "zeros_like: dtype")
    return SparseTensor(_core.zeros_like(as_sparse(a, "zeros_like: a"), cast))


def ones_like(a: object, *, dtype: npt.DTypeLike | None = None) -> SparseTensor:
    """The same pattern with ones, once any duplicates are coalesced."""
    cast = as_optional_dtype(dtype, "ones_like: dtype")
    return SparseTensor(_core.ones_like(as_sparse(a, "ones_like: a"), cast))


def empty_like(a: object, *, dtype: npt.DTypeLike | None = None) -> SparseTensor:
    """The same pattern, with values that are not set."""
    cast = as_optional_dtype(dtype, "empty_like: dtype")
    return SparseTensor(_core.empty_like(as_sparse(a, "empty_like: a"), cast))


def indptr_to_indices(indptr: ArrayLike, *, dtype: npt.DTypeLike | None = None) -> Array:
    """From row pointers, `(*batch, rows + 1)`, to the row of each entry, `(*batch, nnz)`."""
    cast = as_optional_dtype(dtype, "indptr_to_indices: dtype")
    return _core.indptr_to_indices(as_index(indptr, "indptr_to_indices: indptr"), cast)


def indices_to_indptr(
    indices: ArrayLike, size: SupportsIndex, *, dtype: npt.DTypeLike | None = None
) -> Array:
    """From the sorted row of each entry, `(*batch, nnz)`, to row pointers, `(*batch, size + 1)`."""
    return _core.indices_to_indptr(
        as_index(indices, "indices_to_indptr: indices"),
        as_int(size, "indices_to_indptr: size"),
        as_optional_dtype(dtype, "indices_to_indptr: dtype"),
    )
