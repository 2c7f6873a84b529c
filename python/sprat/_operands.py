"""Operands that may be sparse: sprat's own tensors, SciPy's and PyTorch's."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sprat import _core, _scipy, _torch
from sprat._arguments import Array, DType, as_array


class Source(NamedTuple):
    tensor: _core.SparseTensor
    is_view: bool
    """Whether it shares the values of what it was made from."""


def sparse_or_none(x: object, name: str, dtype: DType | None = None) -> Source | None:
    """A sparse `x` as a checked tensor, with any cast made before its duplicates are added up."""
    if (own := _own(x)) is not None:
        given = own.values
        tensor = own if dtype is None else own.with_values(given.astype(dtype, copy=False))
    elif _scipy.is_sparse(x):
        tensor, given = _scipy.from_scipy(x, name, dtype)
    elif _torch.is_sparse(x):
        tensor, given = _torch.from_torch(x, name, dtype)
    else:
        return None
    shares = np.may_share_memory(tensor.values, given)
    return Source(tensor, shares or (given.size == 0 and given.dtype == tensor.dtype))


def as_operand(x: object, name: str) -> _core.SparseTensor | Array:
    """`x`, sparse or dense as it is. Its values are shared where they can be."""
    if (own := _own(x)) is not None:
        return own
    source = None if type(x) is np.ndarray else sparse_or_none(x, name)
    return as_array(x, name) if source is None else source.tensor


def as_sparse(x: object, name: str) -> _core.SparseTensor:
    if (own := _own(x)) is not None:
        return own
    source = sparse_or_none(x, name)
    if source is None:
        raise TypeError(f"{name} must be a sparse tensor, not {type(x).__name__}; see sparse()")
    return source.tensor


def as_sparse_out(out: object, name: str) -> _core.SparseTensor | None:
    own = _own(out)
    if own is None and out is not None:
        raise TypeError(
            f"{name} must be a SparseTensor, as the result is, not {type(out).__name__}"
        )
    return own


def _own(x: object) -> _core.SparseTensor | None:
    native = getattr(x, "_native", None)
    return native if isinstance(native, _core.SparseTensor) else None
