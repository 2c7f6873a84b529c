"""Sparse tensors from a shape, a diagonal or another's form, and the index converters."""

from __future__ import annotations

from typing import TYPE_CHECKING, SupportsIndex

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
