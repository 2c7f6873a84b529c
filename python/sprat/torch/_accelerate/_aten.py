"""PyTorch's gathers and scatters on the CPU, on sprat where that is faster.

These stand beneath autograd, so PyTorch's formulas give the gradients, and call these in turn. A
kernel raises `UnsuitedError` before it writes anything. So does any call that sprat finds fault
with, and then PyTorch's kernel gives its own answer or its own error.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

import sprat
from sprat import _core
from sprat._accelerate import Report, UnsuitedError
from sprat._thresholds import GATHERED, ROW_WIDTH, SCATTERED, SELECTED, Threshold
from sprat.torch._accelerate._kernels import replaced_kernels
from sprat.torch._bridge import FLOATS, on_core, to_array
from sprat.torch._ops import along


class _Override(NamedTuple):
    kernel: Callable[..., Any]
    work: Callable[..., int]
    """Of a call, in elements."""
    least: Threshold


def overridden(report: Report) -> contextlib.AbstractContextManager[None]:
    return replaced_kernels(
        (name, "CPU", partial(_or_as_before, name, override, report))
        for name, override in _OVERRIDES.items()
    )


def _or_as_before(
    name: str, override: _Override, report: Report, before: Callable[..., Any]
) -> Callable[..., Any]:
    kernel, work, least = on_core(override.kernel), override.work, override.least

    def run(keys: object, *arguments: Any, **options: Any) -> Any:
        reason = "small"
        try:
            if least.is_reached_by(work(*arguments)):
                result = kernel(*arguments, **options)
                report.taken[name] += 1
                return result
        except UnsuitedError as error:
            reason = str(error)
        except (IndexError, TypeError, ValueError):
            reason = "arguments that sprat does not take"
        report.fell_back[name, reason] += 1
        return before(keys, *arguments, **options)

    return run


def _expect_floats(*values: Tensor) -> None:
    if values[0].dtype not in FLOATS or any(x.dtype != values[0].dtype for x in values):
        raise UnsuitedError("not one floating-point dtype")


def _expect_rows(x: Tensor, dim: int, index: Tensor) -> None:
    """The index names whole rows, which is where sprat gains."""
    if (
        index.dtype not in (torch.int32, torch.int64)
        or index.dim() != x.dim()
        or not -x.dim() <= dim < x.dim()
    ):
        raise UnsuitedError("arguments that sprat does not take")
    dim %= x.dim()
    varies = any(
        step and size > 1
        for d, (step, size) in enumerate(zip(index.stride(), index.shape, strict=True))
        if d != dim
    )
    if varies or not ROW_WIDTH.is_reached_by(x.shape[dim + 1 :].numel()) or not x.is_contiguous():
        raise UnsuitedError("not whole, contiguous rows")


def _fresh(like: Tensor, shape: Sequence[int]) -> Tensor:
    """PyTorch's own memory, which a program may go on to resize, unlike sprat's."""
    result = torch.empty(shape, dtype=like.dtype)
    _core.advise_huge_pages(to_array(result))
    return result


def _gather(x: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor:
    _expect_floats(x)
    _expect_rows(x, dim, index)
    result = _fresh(x, index.shape)
    sprat.gather(to_array(x), dim, to_array(index), out=to_array(result))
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
    _expect_floats(x, src)
    _expect_rows(x, dim, index)
    if reduce not in ("sum", "mean", "prod", "amax", "amin") or src.dim() == 0:
        raise UnsuitedError("arguments that sprat does not take")
    if in_place and np.may_share_memory(to_array(x), to_array(src)):
        raise UnsuitedError("arguments that sprat does not take")
    result = x if in_place else _fresh(x, x.shape)
    how: Any = reduce
    sprat.scatter_reduce(
        to_array(x),
        dim,
        to_array(index),
        to_array(src),
        how,
        include_self=include_self,
        out=to_array(result),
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


def _indexed(x: Tensor, dim: int, index: Tensor, *_: object) -> int:
    return index.numel()


def _selected(x: Tensor, dim: int, index: Tensor) -> int:
    return index.numel() * x.numel() // (x.shape[dim] or 1)


def _added(x: Tensor, dim: int, index: Tensor, src: Tensor) -> int:
    return src.numel()


_OVERRIDES = {
    "gather": _Override(_gather, _indexed, GATHERED),
    "index_select": _Override(_index_select, _selected, SELECTED),
    "index_add": _Override(partial(_index_add, False), _added, SCATTERED),
    "index_add_": _Override(partial(_index_add, True), _added, SCATTERED),
    "scatter_add": _Override(partial(_scatter_reduce, False), _indexed, SCATTERED),
    "scatter_add_": _Override(partial(_scatter_reduce, True), _indexed, SCATTERED),
    "scatter_reduce.two": _Override(partial(_scatter_reduce, False), _indexed, SCATTERED),
    "scatter_reduce_.two": _Override(partial(_scatter_reduce, True), _indexed, SCATTERED),
}
