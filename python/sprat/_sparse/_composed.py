"""Members that are made of the others. So `sprat.torch` shares them, and has their derivatives."""

from __future__ import annotations

import math
from typing import Any, ClassVar, cast

import numpy as np

from sprat._arguments import Dims, Shape, as_dims, as_int, dim_or_axis
from sprat._sparse._operators import Operators


class Composed(Operators):
    __slots__ = ()
    _arrays: ClassVar[Any] = np
    """The library of the values. Only what NumPy and PyTorch spell alike is used."""

    def count_nonzero(
        self: Any, dim: Dims = None, *, keepdim: bool = False, axis: Dims = None
    ) -> Any:
        """How many elements are not 0, along some dimensions, or all."""
        return (self != 0).sum(_dims("count_nonzero", self, dim, axis), keepdim=keepdim)

    def prod(
        self: Any, dim: Dims = None, *, keepdim: bool = False, dtype: Any = None, axis: Dims = None
    ) -> Any:
        """The dense product along some dimensions, or all. Integers and bool give int64."""
        dims, f = _dims("prod", self, dim, axis), self._functions
        length = math.prod(self.shape[d] for d in dims)
        if length == 0:
            return self.sum(dims, keepdim=keepdim, dtype=dtype) + 1
        is_full = f.ones_like(self, dtype=self._arrays.bool).sum(dims, keepdim=True) == length
        # A zero that is not stored comes first, so that the other factors cannot overflow.
        factors = f.mul(self.coalesce(), is_full)
        products = f.reduce_stored(factors, "prod", dims, keepdim=True, dtype=dtype)
        return products.sum(dims, keepdim=keepdim, dtype=products.dtype)

    def nanmax(self: Any, dim: Dims = None, *, keepdim: bool = False, axis: Dims = None) -> Any:
        """As `max`, but it is NaN only where all the elements are."""
        return _past_nan("max", self, _dims("nanmax", self, dim, axis), keepdim, -math.inf)

    def nanmin(self: Any, dim: Dims = None, *, keepdim: bool = False, axis: Dims = None) -> Any:
        """As `min`, but it is NaN only where all the elements are."""
        return _past_nan("min", self, _dims("nanmin", self, dim, axis), keepdim, math.inf)

    def trace(self: Any, offset: int = 0) -> Any:
        """The sum of the matrix's diagonal, or of the one `offset` above it."""
        rows, f = _rows("trace", self), self._functions
        return f.tril(f.triu(self, offset), offset).sum((rows, rows + 1))

    def with_diagonal(self: Any, values: object, offset: int = 0) -> Any:
        """A copy, without blocks, that stores `values` all along `diagonal(offset)`.

        They broadcast to that, and the dtypes promote.
        """
        name, f = "with_diagonal", self._functions
        if self.dense_dim:
            raise ValueError(f"{name}: the tensor must have no dense dimensions")
        *batch, rows, columns = self.shape[: _rows(name, self) + 2]
        k = max(-rows, min(as_int(offset, f"{name}: offset"), columns))
        shape = *batch, min(rows + min(k, 0), columns - max(k, 0))
        ones = self._arrays.ones(shape, dtype=self.dtype, device=self.values.device)
        given = tuple(np.shape(cast("Any", values)))
        pairs = zip(given[::-1], shape[::-1], strict=False)
        if len(given) > len(shape) or any(size not in (1, wanted) for size, wanted in pairs):
            raise ValueError(f"{name}: values must broadcast to {shape}, but have shape {given}")
        filled = f.mul(f.sparse(ones, "coo"), values)
        diagonal = f.diag(filled.to_dense(), offset=k, layout="coo").resize_(self.shape)
        return f.tril(self, k - 1) + diagonal + f.triu(self, k + 1)


def kron(a: Any, b: Any) -> Any:
    """Of two tensors of one class."""
    rank, xp = max(a.ndim, b.ndim), a._arrays
    outer, inner = (x.reshape(_padded(x.shape, rank)) for x in (a, b))
    shape = [m * n for m, n in zip(outer.shape, inner.shape, strict=True)]
    count = outer.nnz * inner.nnz
    index_dtype = xp.int32 if max(count, *shape, *inner.shape) < 2**31 else xp.int64
    steps = xp.asarray(inner.shape, dtype=index_dtype, device=a.values.device)
    indices = (outer.indices * steps[:, None])[:, :, None] + inner.indices[:, None, :]
    values = outer.values[:, None] * inner.values[None, :]
    listed = a._functions.coo(indices.reshape(rank, count), values.reshape(count), shape)
    return listed.coalesce() if a.layout == "coo" else listed.to(a.layout.replace("b", "c"))


def _padded(shape: Shape, rank: int) -> tuple[Any, ...]:
    return (*[1] * rank, *shape)[len(tuple(shape)) :]


def _rows(name: str, a: Any) -> int:
    """The dimension of the matrix's rows."""
    rows: int = a.ndim - a.dense_dim - 2
    if rows < 0:
        raise ValueError(f"{name}: needs a matrix, but the tensor has {rows + 2} sparse dimensions")
    return rows


def _dims(name: str, a: Any, dim: Dims, axis: Dims) -> tuple[int, ...]:
    dims = as_dims(dim_or_axis(name, dim, axis), f"{name}: dim")
    for d in dims or ():
        if not -a.ndim <= d < a.ndim:
            raise IndexError(f"{name}: dim {d} is out of range for {a.ndim}-d input")
    return tuple(range(a.ndim)) if dims is None else dims


def _past_nan(name: str, a: Any, dims: tuple[int, ...], keepdim: bool, loser: float) -> Any:
    extreme, xp = getattr(type(a), name), a._arrays
    if not a._is_floating():
        return extreme(a, dims, keepdim=keepdim)
    a = a.coalesce()
    is_nan = xp.isnan(a.values)
    numbers = a.with_values(xp.where(is_nan, xp.full_like(a.values, loser), a.values))
    best = extreme(numbers, dims, keepdim=keepdim)
    marks = xp.asarray(is_nan, dtype=a.dtype)  # since only floats can be batched by vmap
    are_all = a.with_values(marks).min(dims, keepdim=keepdim) > 0
    return xp.where(are_all, xp.full_like(best, math.nan), best)[()]
