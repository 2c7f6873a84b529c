"""PyTorch's gathers and scatters on the CPU, on sprat where that is faster.

These stand beneath autograd, so PyTorch's formulas give the gradients, and call these in turn. A
kernel raises `UnsuitedError` before it writes anything. So does any call that sprat finds fault
with, and then PyTorch's kernel gives its own answer or its own error.
"""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

import sprat
from sprat._accelerate import Report, UnsuitedError
from sprat._thresholds import GATHERED, SCATTERED, SELECTED, SUBSCRIPTED
from sprat.torch import _compat
from sprat.torch._accelerate._kernels import INDEX_DTYPES, Override, expect_floats, overriding
from sprat.torch._bridge import to_array, to_fresh_array
from sprat.torch._shapes import along, is_repeated

_Subscripts = Sequence[Tensor | None]


def overridden(report: Report) -> contextlib.AbstractContextManager[None]:
    return overriding(_OVERRIDES, "CPU", report)


def _expect_rows(x: Tensor, dim: int, index: Tensor) -> None:
    """The index names whole rows, which is where sprat gains."""
    if index.dtype not in INDEX_DTYPES or index.dim() != x.dim() or not -x.dim() <= dim < x.dim():
        raise UnsuitedError("arguments that sprat does not take")
    dim %= x.dim()
    if dim == x.dim() - 1 or not (is_repeated(index, dim) and x.numel() and x.is_contiguous()):
        raise UnsuitedError("not whole, contiguous rows")


def _empty(like: Tensor, shape: Sequence[int]) -> Tensor:
    """A plain tensor in PyTorch's own memory, which a program may resize, unlike sprat's."""
    return torch.empty(shape, dtype=like.dtype, device="cpu")


def _gather(x: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor:
    expect_floats(x)
    _expect_rows(x, dim, index)
    result = _empty(x, index.shape)
    sprat.gather(to_array(x), dim, to_array(index), out=to_fresh_array(result))
    return result


def _index_select(x: Tensor, dim: int, index: Tensor) -> Tensor:
    shape = list(x.shape)
    shape[dim] = index.numel()
    if index.dim() != 1:
        raise UnsuitedError("arguments that sprat does not take")
    return _gather(x, dim, along(index, dim % x.dim(), x).expand(shape))


def _scatter_reduce(
    in_place: bool,
    x: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str = "sum",
    *,
    include_self: bool = True,
) -> Tensor:
    expect_floats(x, src)
    _expect_rows(x, dim, index)
    if reduce not in ("sum", "mean", "prod", "amax", "amin") or src.dim() == 0:
        raise UnsuitedError("arguments that sprat does not take")
    if in_place and np.may_share_memory(to_array(x), to_array(src)):
        raise UnsuitedError("arguments that sprat does not take")
    result = x if in_place else _empty(x, x.shape)
    how: Any = reduce
    sprat.scatter_reduce(
        to_array(x),
        dim,
        to_array(index),
        to_array(src),
        how,
        include_self=include_self,
        out=to_array(x) if in_place else to_fresh_array(result),
    )
    return result


def _index_add(
    in_place: bool, x: Tensor, dim: int, index: Tensor, src: Tensor, *, alpha: Any = 1
) -> Tensor:
    shape = list(x.shape)
    shape[dim] = index.numel()
    if alpha != 1 or index.dim() != 1 or list(src.shape) != shape:
        raise UnsuitedError("arguments that sprat does not take")
    return _scatter_reduce(in_place, x, dim, along(index, dim % x.dim(), x).expand(shape), src)


def _only_subscript(x: Tensor, subscripts: _Subscripts) -> tuple[int, Tensor]:
    """The dimension that is subscripted, and by what."""
    *before, index = subscripts
    if (
        any(each is not None for each in before)
        or index is None
        or index.dim() != 1
        or len(before) >= x.dim()
        or not x.is_contiguous()
    ):
        raise UnsuitedError("not one list of contiguous slices")
    return len(before), index


def _index(x: Tensor, subscripts: _Subscripts) -> Tensor:
    dim, index = _only_subscript(x, subscripts)
    if index.dtype is torch.bool and len(index) == x.shape[dim]:
        positions = np.flatnonzero(to_array(index))
    elif index.dtype in INDEX_DTYPES:
        positions = to_array(index)
    else:
        raise UnsuitedError("arguments that sprat does not take")
    if x.dtype not in INDEX_DTYPES:
        expect_floats(x)
    result = _empty(x, (*x.shape[:dim], len(positions), *x.shape[dim + 1 :]))
    sprat.index_select(to_array(x), dim, positions, out=to_fresh_array(result))
    return result


def _index_put(
    x: Tensor, subscripts: _Subscripts, src: Tensor, accumulate: bool = False, unsafe: bool = False
) -> Tensor:
    if not accumulate:
        raise UnsuitedError("an assignment")
    return _index_add(True, x, *_only_subscript(x, subscripts), src)


def _indexed(x: Tensor, dim: int, index: Tensor, *_: object) -> int:
    return index.numel()


def _slice_size(x: Tensor, dim: int) -> int:
    return x.numel() // (x.shape[dim] or 1)


def _selected(x: Tensor, dim: int, index: Tensor) -> int:
    """PyTorch copies a narrow row no faster than one of 64."""
    return index.numel() * max(_slice_size(x, dim), 64)


def _subscripted(x: Tensor, subscripts: _Subscripts) -> int:
    index = subscripts[-1]
    if index is None or index.dtype is torch.bool:
        return x.numel()
    return index.numel() * _slice_size(x, len(subscripts) - 1)


def _put(x: Tensor, subscripts: _Subscripts, src: Tensor, *_: object) -> int:
    return src.numel()


def _added(x: Tensor, dim: int, index: Tensor, src: Tensor) -> int:
    return src.numel()


_OVERRIDES = {
    "gather": Override(_gather, _indexed, GATHERED),
    "index_select": Override(_index_select, _selected, SELECTED),
    "index.Tensor": Override(_index, _subscripted, SUBSCRIPTED),
    _compat.INDEX_PUT: Override(_index_put, _put, SCATTERED),
    "index_add": Override(partial(_index_add, False), _added, SCATTERED),
    "index_add_": Override(partial(_index_add, True), _added, SCATTERED),
    "scatter_add": Override(partial(_scatter_reduce, False), _indexed, SCATTERED),
    "scatter_add_": Override(partial(_scatter_reduce, True), _indexed, SCATTERED),
    "scatter_reduce.two": Override(partial(_scatter_reduce, False), _indexed, SCATTERED),
    "scatter_reduce_.two": Override(partial(_scatter_reduce, True), _indexed, SCATTERED),
}
