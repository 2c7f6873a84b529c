"""Gather and scatter, with PyTorch's meaning, for any rank, dimension and strides.

An index may not be negative. One that is broadcast along the other dimensions moves whole rows.
"""

from __future__ import annotations

from typing import overload

import numpy as np

from sprat import _core
from sprat._arguments import (
    Array,
    ArrayLike,
    Reduce,
    as_array,
    as_dim,
    as_index,
    as_out,
    as_reduce,
)
from sprat._sparse._operands import as_operand, as_sparse_out
from sprat._sparse._tensor import SparseTensor, delivered

__all__ = ["gather", "index_select", "scatter", "scatter_add", "scatter_reduce"]


def gather(x: ArrayLike, dim: int, index: ArrayLike, *, out: ArrayLike | None = None) -> Array:
    """`out[i, j] = x[index[i, j], j]` for `dim=0`, and likewise along any other dimension.

    `index` has the rank of `x`, and is no larger than it outside `dim`. The result has its shape.
    """
    return _core.gather(*_operands("gather", x, dim, index), as_out(out, "gather: out"))


@overload
def index_select(
    x: SparseTensor, dim: int, index: ArrayLike, *, out: SparseTensor | None = ...
) -> SparseTensor: ...
@overload
def index_select(
    x: ArrayLike, dim: int, index: ArrayLike, *, out: ArrayLike | None = ...
) -> Array: ...
def index_select(
    x: SparseTensor | ArrayLike,
    dim: int,
    index: ArrayLike,
    *,
    out: SparseTensor | ArrayLike | None = None,
) -> SparseTensor | Array:
    """A copy of the slices of `x` along `dim` that the 1-d `index` names.

    A sparse `x` gives a tensor in its layout, and takes a sparse `out`. Along a sparse dimension,
    BSR and BSC give CSR and CSC, and COO is coalesced.
    """
    name = "index_select"
    a = as_operand(x, f"{name}: x")
    if isinstance(a, np.ndarray):
        return _core.index_select(*_operands(name, a, dim, index), as_out(out, f"{name}: out"))
    dim, index = as_dim(dim, f"{name}: dim"), as_index(index, f"{name}: index")
    return delivered(_core.select_slices(a, dim, index, as_sparse_out(out, f"{name}: out")), out)


def scatter(
    x: ArrayLike, dim: int, index: ArrayLike, src: ArrayLike, *, out: ArrayLike | None = None
) -> Array:
    """`x`, with `x[index[i, j], j] = src[i, j]` for `dim=0`. The last duplicate wins.

    The arguments are those of `scatter_reduce`.
    """
    return _core.scatter(*_scatter_operands("scatter", x, dim, index, src, out))


def scatter_add(
    x: ArrayLike, dim: int, index: ArrayLike, src: ArrayLike, *, out: ArrayLike | None = None
) -> Array:
    """`x`, with `x[index[i, j], j] += src[i, j]` for `dim=0`.

    The arguments are those of `scatter_reduce`.
    """
    return _core.scatter_add(*_scatter_operands("scatter_add", x, dim, index, src, out))


def scatter_reduce(
    x: ArrayLike,
    dim: int,
    index: ArrayLike,
    src: ArrayLike,
    reduce: Reduce,
    *,
    include_self: bool = True,
    out: ArrayLike | None = None,
) -> Array:
    """`x`, with each `src[i, j]` reduced into `x[index[i, j], j]` for `dim=0`.

    Args:
        x: The starting values, which are not changed unless `out` is `x`.
        dim: The dimension along which `index` names positions.
        index: Of the rank of `x`, and no larger than it outside `dim`.
        src: An array at least as large as `index`, whose dtype promotes with that of `x`; or one
            number, which takes the dtype of `x` and is an error if that cannot hold it.
        reduce: "sum", "mean", "prod", "max" or "min".
        include_self: Whether `x` joins the reduction. If not, it stays only where no index points.
        out: Receives the result, and is untouched after an error. `out=x` works in place.
    """
    operands = _scatter_operands("scatter_reduce", x, dim, index, src, out)
    return _core.scatter_reduce(
        *operands, as_reduce(reduce, "scatter_reduce: reduce"), bool(include_self)
    )


def _operands(name: str, x: ArrayLike, dim: int, index: ArrayLike) -> tuple[Array, int, Array]:
    return as_array(x, f"{name}: x"), as_dim(dim, f"{name}: dim"), as_index(index, f"{name}: index")


def _scatter_operands(
    name: str, x: ArrayLike, dim: int, index: ArrayLike, src: ArrayLike, out: ArrayLike | None
) -> tuple[Array, int, Array, Array, Array | None]:
    values = as_array(src, f"{name}: src")
    return *_operands(name, x, dim, index), values, as_out(out, f"{name}: out")
