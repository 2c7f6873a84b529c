"""Sparse @ dense by the shortest way that serves the call.

An eager product of real tensors is one node of autograd's graph, which goes straight to the core.
What lets an operator be compiled would cost more than a small matrix's work.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from sprat.torch import _sparse_by_dense
from sprat.torch._bridge import arg_dtype_for
from sprat.torch._dynamo import only_inlined
from sprat.torch._library import (
    applier,
    is_captured,
    is_ordinary,
    is_transformed,
    is_watched,
    needs_gradient,
)
from sprat.torch._pattern import Pattern


def multiply(
    pattern: Pattern, values: Tensor, x: Tensor, reduce: str, return_arg: bool, share: bool
) -> Any:
    """The product, and the arg if that is asked for."""
    is_recorded = needs_gradient(values, x)
    with_arg = return_arg or (is_recorded and reduce in ("max", "min") and not share)
    arg_dtype = arg_dtype_for(values.numel(), return_arg) if with_arg else None
    if return_arg or is_captured() or is_transformed() or not (_is_real(values) and _is_real(x)):
        where = pattern.handle, pattern.is_transposed, pattern.shape[:-1]
        return _sparse_by_dense.product(values, x, *where, reduce, arg_dtype, share)
    if is_recorded:
        return _recorded(values, x, (pattern, reduce, arg_dtype)), None
    return _sparse_by_dense.forward(pattern.bare, values, x, reduce, None)


def _is_real(x: Tensor) -> bool:
    return is_ordinary(x) and not x.dtype.is_complex


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, values: Tensor, x: Tensor, how: tuple[Pattern, str, torch.dtype | None]
    ) -> Tensor:
        pattern, reduce, arg_dtype = how
        result, arg = _sparse_by_dense.forward(pattern.bare, values, x, reduce, arg_dtype)
        ctx.save_for_backward(values, _sparse_by_dense.if_read(x, values, reduce), arg)
        ctx.facts = pattern, reduce, x.shape
        return result

    @staticmethod
    @only_inlined
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (values, x, arg), (pattern, reduce, shape) = ctx.saved_tensors, ctx.facts
        needs = ctx.needs_input_grad[:2]
        if _sparse_by_dense.takes_one_pass(needs, reduce) and not is_watched(grad):
            both = _sparse_by_dense.backward(grad, pattern.bare, values, x, reduce, arg, *needs)
        else:
            where = pattern.handle, pattern.is_transposed, pattern.shape[:-1]
            both = _sparse_by_dense.gradients(needs, grad, values, x, shape, *where, reduce, arg)
        return *both, None


_recorded = applier(_Product)
