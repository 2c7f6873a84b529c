"""Operands that may be sparse: sprat's own tensors, SciPy's and PyTorch's."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

import numpy as np

from sprat import _core
from sprat._arguments import Array, DType, as_array, as_out, is_python_number
from sprat._exchange import _scipy, _torch

Operand: TypeAlias = _core.SparseTensor | Array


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


def as_operand(x: object, name: str) -> Operand:
    """`x`, sparse or dense as it is. Its values are shared where they can be."""
    if type(x) is np.ndarray:
        return as_array(x, name)
    if (own := _own(x)) is not None:
        return own
    source = sparse_or_none(x, name)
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


def as_out_for(out: object, name: str, *operands: object) -> Operand | None:
    """The `out` of a result that is sparse only if all these operands are."""
    if all(isinstance(operand, _core.SparseTensor) for operand in operands):
        return as_sparse_out(out, name)
    if _own(out) is not None:
        raise TypeError(f"{name} is sparse, but the result is dense")
    return as_out(out, name)


def as_operands(name: str, a: object, b: object) -> tuple[Operand, Operand]:
    """Two, of which at least one is sparse."""
    first, second = as_operand(a, f"{name}: a"), as_operand(b, f"{name}: b")
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        raise TypeError(f"{name}: a or b must be a sparse tensor; see sparse(), or use NumPy")
    return first, second


def promoted_with(tensor: _core.SparseTensor, number: object) -> _core.SparseTensor:
    """The tensor, cast as a NumPy scalar or a 0-d array asks. The core's numbers have no dtype."""
    if is_python_number(number):
        return tensor
    return tensor.astype(_core.promote(tensor.dtype, as_array(number, "a number").dtype), None)


def _own(x: object) -> _core.SparseTensor | None:
    native = getattr(x, "_native", None)
    return native if isinstance(native, _core.SparseTensor) else None
