"""PyTorch's own CPU operators, on sprat where that is faster.

These stand beneath autograd, so PyTorch's formulas give the gradients, and call these in turn. A
kernel raises `UnsuitedError` before it writes anything. So does any call that sprat finds fault
with, and then PyTorch's kernel gives its own answer or its own error.
"""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

import sprat
from sprat import _core
from sprat._thresholds import GATHERED, MULTIPLIED, ROW_WIDTH, SCATTERED, SELECTED, Threshold
from sprat.torch._accelerate._report import Report, UnsuitedError
from sprat.torch._bridge import on_core, to_array, to_tensor
from sprat.torch._compat import remove_kernels, stored_entries, uncompiled
from sprat.torch._ops import along

_WORK_OF_A_TERM = {torch.sparse_csr: 1, torch.sparse_csc: 32}
"""PyTorch converts a CSC matrix before it multiplies."""
_FLOATS = (torch.float32, torch.float64, torch.float16, torch.bfloat16)


class _Override(NamedTuple):
    kernel: Callable[..., Any]
    work: Callable[..., int]
    """Of a call, in elements."""
    least: Threshold


@contextlib.contextmanager
def overridden(report: Report) -> Iterator[None]:
    library = torch.library.Library("aten", "IMPL")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            for key, overrides in _OVERRIDES.items():
                for name, override in overrides.items():
                    before = torch.library.get_kernel(f"aten::{name}", key).call_boxed
                    own = _or_as_before(name, override, before, report)
                    library.impl(name, own, key, with_keyset=True)
        yield
    finally:
        remove_kernels(library)


def _or_as_before(
    name: str, override: _Override, before: Callable[..., Any], report: Report
) -> Callable[..., Any]:
    kernel, work, least = override

    kernel = on_core(kernel)

    @uncompiled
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
    if values[0].dtype not in _FLOATS or any(x.dtype != values[0].dtype for x in values):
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


def _matrix(a: Tensor, x: Tensor) -> sprat.SparseTensor:
    """`a` as a checked view, if it is one CSR or CSC matrix and `x` is a dense one."""
    if x.layout != torch.strided or (a.dim(), x.dim()) != (2, 2):
        raise UnsuitedError("not a CSR or CSC matrix by a dense one")
    _expect_floats(a, x)
    by_rows = a.layout == torch.sparse_csr
    indptr = to_array(a.crow_indices() if by_rows else a.ccol_indices())
    indices = to_array(a.col_indices() if by_rows else a.row_indices())
    make = sprat.csr if by_rows else sprat.csc
    return make(indptr, indices, to_array(a.values()), a.shape, borrow=True)


def _mm(a: Tensor, x: Tensor) -> Tensor:
    matrix, result = _matrix(a, x), _fresh(x, (a.shape[0], x.shape[1]))
    sprat.matmul(matrix, to_array(x), out=to_array(result))
    return result


def _addmm(c: Tensor, a: Tensor, x: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Tensor:
    matrix = _matrix(a, x)
    if c.layout != torch.strided or c.dtype != x.dtype:
        raise UnsuitedError("arguments that sprat does not take")
    result = _fresh(x, (a.shape[0], x.shape[1]))
    sprat.addmm(to_array(c), matrix, to_array(x), beta=beta, alpha=alpha, out=to_array(result))
    return result


def _mm_reduce(a: Tensor, x: Tensor, reduce: Any) -> tuple[Tensor, Tensor]:
    matrix = _matrix(a, x)
    if a.layout != torch.sparse_csr or reduce not in ("sum", "mean", "max", "min", "amax", "amin"):
        raise UnsuitedError("arguments that sprat does not take")
    result, index = _fresh(x, (a.shape[0], x.shape[1])), a.col_indices()
    if reduce in ("sum", "mean") or not (
        torch.is_grad_enabled() and (a.requires_grad or x.requires_grad)
    ):
        sprat.matmul(matrix, to_array(x), reduce, out=to_array(result))
        return result, index.new_empty(0)
    _, arg = sprat.matmul(matrix, to_array(x), reduce, return_arg=True, out=to_array(result))
    return result, to_tensor(arg).to(index.dtype)


def _indexed(x: Tensor, dim: int, index: Tensor, *_: object) -> int:
    return index.numel()


def _selected(x: Tensor, dim: int, index: Tensor) -> int:
    return index.numel() * x.numel() // (x.shape[dim] or 1)


def _added(x: Tensor, dim: int, index: Tensor, src: Tensor) -> int:
    return src.numel()


def _multiplied(a: Tensor, x: Tensor, *_: object) -> int:
    return (
        stored_entries(a) * x.shape[-1] * _WORK_OF_A_TERM[a.layout]
        if a.layout in _WORK_OF_A_TERM
        else 0
    )


_OVERRIDES = {
    "CPU": {
        "gather": _Override(_gather, _indexed, GATHERED),
        "index_select": _Override(_index_select, _selected, SELECTED),
        "index_add": _Override(partial(_index_add, False), _added, SCATTERED),
        "index_add_": _Override(partial(_index_add, True), _added, SCATTERED),
        "scatter_add": _Override(partial(_scatter_reduce, False), _indexed, SCATTERED),
        "scatter_add_": _Override(partial(_scatter_reduce, True), _indexed, SCATTERED),
        "scatter_reduce.two": _Override(partial(_scatter_reduce, False), _indexed, SCATTERED),
        "scatter_reduce_.two": _Override(partial(_scatter_reduce, True), _indexed, SCATTERED),
    },
    "SparseCsrCPU": {
        "addmm": _Override(_addmm, lambda c, a, x: _multiplied(a, x), MULTIPLIED),
        "mm": _Override(_mm, _multiplied, MULTIPLIED),
        "_sparse_mm_reduce_impl": _Override(_mm_reduce, _multiplied, MULTIPLIED),
    },
}
