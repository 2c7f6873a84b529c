"""Elementwise operations and masks. Each is `sprat`'s function of that name, with derivatives.

Integers and bools have none, so their results are the core's. So is the error for a call that has
no meaning.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

import sprat
from sprat._arguments import Number
from sprat._sparse._operators import NO_SPARSE_DIVISOR
from sprat.torch import _ops
from sprat.torch._bridge import is_inexact, wide, wide_dtype
from sprat.torch._functional._arguments import (
    as_operand,
    as_operands,
    as_sparse,
    broadcast,
    deliver,
)
from sprat.torch._functional._convert import astype, stays_finite, to_dense, unique
from sprat.torch._functional._steps import (
    computed,
    is_constant,
    result_dtype,
    structure_of,
    values_at,
    values_of,
)
from sprat.torch._tensor import SparseTensor

__all__ = [
    "add",
    "div",
    "eq",
    "ge",
    "gt",
    "le",
    "lt",
    "mask_projection",
    "maximum",
    "minimum",
    "mul",
    "ne",
    "pow",
    "sparse_mask",
    "sub",
    "threshold_backward",
]

Formula = Callable[[Tensor, Tensor], Tensor]


def _comparison(name: str) -> Callable[..., Any]:
    def function(a: object, b: object, *, out: Any = None) -> Any:
        return deliver(name, computed(getattr(sprat, name), as_operands(name, None, a=a, b=b)), out)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = getattr(sprat, name).__doc__
    return function


eq, ne, lt, le, gt, ge = map(_comparison, ["eq", "ne", "lt", "le", "gt", "ge"])


def add(a: object, b: object, *, alpha: Number = 1, out: Any = None) -> Any:
    """As `sprat.add`."""
    return _union("add", torch.add, a, b, out, alpha=alpha)


def sub(a: object, b: object, *, alpha: Number = 1, out: Any = None) -> Any:
    """As `sprat.sub`."""
    return _union("sub", torch.sub, a, b, out, alpha=alpha)


def maximum(a: object, b: object, *, out: Any = None) -> Any:
    """As `sprat.maximum`. In a tie, even with an unstored zero, each gets half the gradient."""
    return _union("maximum", torch.maximum, a, b, out)


def minimum(a: object, b: object, *, out: Any = None) -> Any:
    """As `sprat.minimum`. In a tie, even with an unstored zero, each gets half the gradient."""
    return _union("minimum", torch.minimum, a, b, out)


def _union(name: str, formula: Formula, a: object, b: object, out: Any, **alpha: Any) -> Any:
    operands = as_operands(name, out, a=a, b=b)
    factor = as_factor(alpha.get("alpha", 1))
    own, dtype = partial(getattr(sprat, name), **alpha), result_dtype(operands)
    dense = [x for x in operands if isinstance(x, Tensor)]
    if alpha:
        is_refused = any(x.dim() == 0 for x in dense) and max(x.ndim for x in operands) > 0
        is_refused |= isinstance(factor, complex) and not dtype.is_complex
    else:
        is_refused = dtype.is_complex
    if is_refused or len(dense) == 2 or _takes_core(operands, dtype):
        return deliver(name, computed(own, operands), out)

    broadcast(name, operands[0].shape, operands[1].shape)
    first, second = (widened(x, dtype) for x in operands)
    second = scaled(second, factor)
    if dense:
        result = formula(*(x if isinstance(x, Tensor) else to_dense(x) for x in (first, second)))
        return deliver(name, result.to(dtype), out)
    return deliver(name, _combined(getattr(sprat, name), formula, first, second, dtype), out)


def _takes_core(operands: list[Any], dtype: torch.dtype) -> bool:
    """It merges two patterns and their values in one pass, with the same bits if they are real."""
    is_merged = not dtype.is_complex and all(isinstance(x, SparseTensor) for x in operands)
    return not is_inexact(dtype) or (is_merged and is_constant(*operands))


def widened(x: Any, dtype: torch.dtype) -> Any:
    """As an operand of a result of that dtype: without duplicates, and in the wide type."""
    if isinstance(x, Tensor):
        return x.to(wide_dtype(dtype))
    return astype(unique(x, dtype), wide_dtype(dtype))


def as_factor(factor: Any) -> Any:
    """`alpha` or `beta`, as a Python number."""
    if isinstance(factor, Tensor) and factor.requires_grad:
        raise TypeError("alpha and beta have no gradient; multiply the operand instead")
    number = factor.item() if isinstance(factor, (Tensor, np.generic, np.ndarray)) else factor
    return number.real if isinstance(number, complex) and number.imag == 0 else number


def scaled(x: Any, factor: Any) -> Any:
    """Only what is stored is multiplied, so an infinite factor meets no zero."""
    if factor == 1:
        return x
    return x * factor if isinstance(x, Tensor) else SparseTensor(x._pattern, x.values * factor)


def _combined(
    function: Callable[..., Any], formula: Formula, a: Any, b: Any, dtype: torch.dtype
) -> SparseTensor:
    """Two sparse tensors without duplicates, on the pattern that `function` gives them."""
    if a._pattern.is_same_as(b._pattern) and a.shape == b.shape:
        return SparseTensor(a._pattern, formula(a.values, b.values).to(dtype))
    result = structure_of(function, [a, b])
    left, right = values_at(a, result), values_at(b, result)
    if function is sprat.mul and result.blocksize:  # a block may reach past what one stores
        ones = (
            x.with_values(torch.ones(x.values.shape, dtype=torch.bool, device=x.device))
            for x in (a, b)
        )
        in_both = torch.logical_and(*(values_at(x, result) for x in ones))
        left, right = left.where(in_both, 0), right.where(in_both, 0)
    return result.with_values(formula(left, right).to(dtype))


def mul(a: object, b: object, *, out: Any = None) -> Any:
    """As `sprat.mul`."""
    operands = as_operands("mul", out, a=a, b=b)
    dtype = result_dtype(operands)
    if all(isinstance(x, Tensor) for x in operands) or _takes_core(operands, dtype):
        return deliver("mul", computed(sprat.mul, operands), out)
    x, y = operands[::-1] if isinstance(operands[0], Tensor) else operands
    if isinstance(y, SparseTensor):
        result = _combined(sprat.mul, torch.mul, widened(x, dtype), widened(y, dtype), dtype)
        return deliver("mul", result, out)
    return deliver("mul", _linearly("mul", x, y, dtype), out)


def _linearly(name: str, a: SparseTensor, x: Tensor, dtype: torch.dtype) -> SparseTensor:
    """On the very pattern of `a`, with its duplicates, where that gives their sum's result."""
    formula = getattr(torch, name)
    if broadcast(name, a.shape, x.shape) != a.shape:
        larger = structure_of(sprat.mul, [a := unique(a, dtype), x])
        a = larger.with_values(values_at(a, larger))

    def apply(tensor: SparseTensor) -> SparseTensor:
        others = (values_at(x, tensor) if x.dim() else x).to(wide_dtype(dtype))
        return SparseTensor(tensor._pattern, formula(wide(tensor.values), others).to(dtype))

    result = apply(astype(a, dtype))
    return (
        result if a._pattern.is_unique or stays_finite(result.values) else apply(unique(a, dtype))
    )


def div(a: object, b: object, *, out: Any = None) -> Any:
    """As `sprat.div`."""
    x, divisor = operands = as_operands("div", out, a=as_sparse(a, "div: a"), b=b)
    if not isinstance(divisor, Tensor):
        raise TypeError(NO_SPARSE_DIVISOR)
    return deliver("div", _linearly("div", x, divisor, result_dtype(operands, divides=True)), out)


def pow(a: object, b: Any, *, out: Any = None) -> Any:
    """As `sprat.pow`. `b` may be a 0-d tensor, with a gradient."""
    x, exponent = operands = as_operands("pow", out, a=as_sparse(a, "pow: a"), b=b)
    dtype = result_dtype(operands)
    if not isinstance(exponent, Tensor) or exponent.dim() or not is_inexact(dtype):
        return deliver("pow", computed(sprat.pow, operands), out)
    power = b if isinstance(b, (int, float, complex)) else exponent
    if (power is not exponent or _ops.is_eager(exponent)) and not power.real > 0:
        return computed(sprat.pow, operands)
    base = widened(x, dtype)
    if power is exponent:  # PyTorch's tangent for a real exponent of a complex base is wrong
        power = exponent.to(base.dtype)
    return deliver("pow", SparseTensor(base._pattern, (base.values**power).to(dtype)), out)


def sparse_mask(x: object, mask: object, *, out: Any = None) -> SparseTensor:
    """As `sprat.sparse_mask`. The mask's values have no gradient."""
    name = "sparse_mask"
    source, places = as_operand(x, f"{name}: x"), as_sparse(mask, f"{name}: mask")
    if broadcast(name, source.shape, places.shape) != places.shape:
        shapes = f"{tuple(source.shape)}, which does not broadcast to {places.shape}"
        raise ValueError(f"{name}: x has shape {shapes}, that of mask")
    values = values_at(source, places)
    if values is values_of(source) or values.shape != places.values.shape:
        values = values.expand(places.values.shape).clone(memory_format=torch.contiguous_format)
    return deliver(name, places.with_values(values), out)


def mask_projection(
    a: object, mask: object, accumulate_matches: bool = False, *, out: Any = None
) -> Any:
    """As `sprat.mask_projection`."""
    name = "mask_projection"
    x, places = as_sparse(a, f"{name}: a"), as_sparse(mask, f"{name}: mask")
    ones = torch.ones((), dtype=torch.int64, device=places.device).expand(places.values.shape)
    matches = sparse_mask(places.with_values(ones), x).values
    values = x.values * matches if accumulate_matches else x.values
    return deliver(name, x.with_values(values.masked_fill(matches == 0, 0).to(x.dtype)), out)


def threshold_backward(grad: object, a: object, threshold: Number, *, out: Any = None) -> Any:
    """As `sprat.threshold_backward`."""
    name = "threshold_backward"
    x, gates = operands = [as_sparse(grad, f"{name}: grad"), as_sparse(a, f"{name}: a")]
    dtype = result_dtype(operands)
    if not dtype.is_floating_point or x.shape != gates.shape or isinstance(threshold, complex):
        own = partial(sprat.threshold_backward, threshold=threshold)
        return deliver(name, computed(own, operands), out)
    x = astype(x, dtype)
    is_shut = wide(values_at(gates.detach(), x).to(dtype)) <= as_factor(threshold)
    return deliver(name, x.with_values(x.values.masked_fill(is_shut, 0)), out)
