"""Reductions over the stored entries. Those that count the zeros are methods of the tensor."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sprat import _core
from sprat._arguments import Dims, Reduce, as_dim, as_dims, as_optional_dtype, as_reduce
from sprat._sparse._operands import as_sparse, as_sparse_out
from sprat._sparse._tensor import SparseTensor, delivered

if TYPE_CHECKING:
    import numpy.typing as npt

__all__ = ["log_softmax", "reduce_stored", "softmax"]


def reduce_stored(
    a: object,
    reduce: Reduce,
    dim: Dims = None,
    *,
    keepdim: bool = False,
    dtype: npt.DTypeLike | None = None,
) -> Any:
    """Reduce the stored entries only, and store nothing where there are none.

    The result keeps the layout with `keepdim`, or if both of the matrix's dimensions are left. It
    is dense if no sparse dimension is, with 0 (1 for "prod") for no entries. Otherwise it is COO.

    Args:
        a: A sparse tensor.
        reduce: "sum", "mean", "prod", "max" or "min".
        dim: One dimension, several, or None for all.
        keepdim: Keeps those dimensions, with size 1.
        dtype: Casts the values first. By default integers and bool give int64 in a sum or a
            product, and float64 in a mean.
    """
    name = "reduce_stored"
    return delivered(
        _core.reduce_stored(
            as_sparse(a, f"{name}: a"),
            as_reduce(reduce, f"{name}: reduce"),
            as_dims(dim, f"{name}: dim"),
            bool(keepdim),
            as_optional_dtype(dtype, f"{name}: dtype"),
        )
    )


def softmax(a: object, dim: int = -1, *, out: SparseTensor | None = None) -> SparseTensor:
    """The softmax of the stored entries along `dim`, as if the others were minus infinity."""
    return delivered(_core.softmax(*_arguments("softmax", a, dim, out)), out)


def log_softmax(a: object, dim: int = -1, *, out: SparseTensor | None = None) -> SparseTensor:
    """The logarithm of `softmax`, at the stored entries."""
    return delivered(_core.log_softmax(*_arguments("log_softmax", a, dim, out)), out)


def _arguments(
    name: str, a: object, dim: int, out: object
) -> tuple[_core.SparseTensor, int, _core.SparseTensor | None]:
    return (
        as_sparse(a, f"{name}: a"),
        as_dim(dim, f"{name}: dim"),
        as_sparse_out(out, f"{name}: out"),
    )
