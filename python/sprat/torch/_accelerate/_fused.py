"""The steps of a graph layer, or a whole small one, each as one node of autograd's graph.

They are only ever eager, and their arguments are known to be ordinary. So they go straight to the
core. What lets an operator be compiled would cost more than a small graph's work.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sprat import _core
from sprat._arguments import Reduce
from sprat.torch import _ops
from sprat.torch._accelerate._edge_cache import KnownEdges
from sprat.torch._bridge import (
    arg_dtype_for,
    needs_gradient,
    on_core,
    to_array,
    to_numpy_dtype,
    to_optional_array,
    to_optional_tensor,
    to_tensor,
    wide,
)
from sprat.torch._compat import applier, is_transformed, only_inlined

_UNREAD = np.zeros(1)
"""The memory of features that only lend the backward pass their shape."""


def propagate(
    x: Tensor, weight: Tensor | None, edges: KnownEdges, reduce: Reduce, share: bool
) -> Tensor:
    """Ties `share` the gradient, or it goes to the first."""
    if needs_gradient(x, weight):
        # Stock PyG lets a program write into `x` before the backward pass, which may read it.
        is_read = reduce in ("max", "min") or needs_gradient(weight)
        return _propagate(x.clone() if is_read else x, weight, edges, reduce, share, is_read)
    return _unrecorded(x, weight, edges, reduce)


@on_core
def _unrecorded(x: Tensor, weight: Tensor | None, edges: KnownEdges, reduce: Reduce) -> Tensor:
    weights = to_optional_array(weight)
    return to_tensor(_core.propagate(to_array(x), edges.native, reduce, weights, None, None))


def _gradients(
    needs: Sequence[bool],
    grad: Tensor,
    x: Tensor | None,
    shape: tuple[int, ...],
    weight: Tensor | None,
    edges: KnownEdges,
    reduce: Reduce,
    arg: Tensor | None,
) -> tuple[Any, ...]:
    """Of `x`, which has that `shape`, and of `weight`. Without an `arg`, ties share them."""
    if not _is_watched(grad):
        return _unrecorded_gradients(needs, grad, x, shape, weight, edges, reduce, arg)
    features = grad.new_empty(()).expand(shape) if x is None else x
    how = 0, reduce, None if arg is None else arg.dtype, arg is None, edges.graph
    found = *_ops.Spmm.vjp(needs, grad, arg, features, weight, *how), None
    return tuple(each if needed else None for each, needed in zip(found, needs, strict=False))


def _is_watched(grad: Tensor) -> bool:
    """Whether its backward pass is for a second derivative or a batch, or is being compiled."""
    return torch.is_grad_enabled() or is_transformed() or not _ops.is_eager(grad)


@on_core
def _unrecorded_gradients(
    needs: Sequence[bool],
    grad: Tensor,
    x: Tensor | None,
    shape: tuple[int, ...],
    weight: Tensor | None,
    edges: KnownEdges,
    reduce: Reduce,
    arg: Tensor | None,
) -> tuple[Any, ...]:
    pulls = to_array(grad)
    if x is None:
        features = np.ndarray(shape, pulls.dtype, _UNREAD, strides=(0,) * len(shape))
    else:
        features = to_array(x)
    weights, winners = to_optional_array(weight), to_optional_array(arg)
    of_x, of_weight = _core.propagate_backward(
        pulls, features, edges.native, reduce, weights, winners, arg is None, *needs
    )
    return to_optional_tensor(of_x), to_optional_tensor(of_weight)


class _Propagate(torch.autograd.Function):
    @staticmethod
    @on_core
    def forward(
        ctx: Any,
        x: Tensor,
        weight: Tensor | None,
        edges: KnownEdges,
        reduce: Reduce,
        share: bool,
        is_read: bool,
    ) -> Tensor:
        arguments = to_array(x), edges.native, reduce, to_optional_array(weight), None, None
        if share or reduce in ("sum", "mean"):
            result, arg = _core.propagate(*arguments), None
        else:
            narrow = to_numpy_dtype(arg_dtype_for(edges.size, is_returned=False))
            result, winners = _core.propagate_with_arg(*arguments, narrow)
            arg = to_tensor(winners)
        ctx.save_for_backward(x if is_read else None, weight, arg)
        ctx.facts = edges, reduce, x.shape
        return to_tensor(result)

    @staticmethod
    @only_inlined
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight, arg), (edges, reduce, shape) = ctx.saved_tensors, ctx.facts
        both = _gradients(ctx.needs_input_grad[:2], grad, x, shape, weight, edges, reduce, arg)
        return *both, None, None, None, None


class _Mapped(torch.autograd.Function):
    """It saves no more than PyG's steps do, so a program may write into what it could before."""

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        of_total: Tensor,
        of_root: Tensor,
        bias: Tensor | None,
        messages: tuple[Tensor | None, KnownEdges, Reduce],
    ) -> Tensor:
        weight, edges, reduce = messages
        total = _unrecorded(x, weight, edges, reduce)
        ctx.save_for_backward(x, total, *((of_total, of_root, weight) if x.requires_grad else ()))
        ctx.facts = edges, reduce
        return functional.linear(total, of_total, bias).addmm_(x, of_root.t())

    @staticmethod
    @only_inlined
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, total, *for_x), (edges, reduce) = ctx.saved_tensors, ctx.facts
        of_x, turned = None, grad.t()
        if for_x:
            of_total, of_root, weight = for_x
            if _is_watched(grad):  # this one depends on `x`
                total, _ = _ops.spmm(x, weight, 0, reduce, None, True, edges.graph)
            pulls = grad.mm(of_total)
            sent, _ = _gradients((True, False), pulls, x, x.shape, weight, edges, reduce, None)
            of_x = sent.addmm(grad, of_root)
        of_bias = grad.sum(0) if ctx.needs_input_grad[3] else None
        return of_x, turned.mm(total), turned.mm(x), of_bias, None


class _Attention(torch.autograd.Function):
    @staticmethod
    @on_core
    def forward(
        ctx: Any, of_source: Tensor, of_target: Tensor, edges: KnownEdges, slope: float
    ) -> Tensor:
        by_source, by_target = edges.native_groups
        scores = _spread(of_source, by_source, edges) + _spread(of_target, by_target, edges)
        rectified = to_array(functional.leaky_relu(scores, slope))
        shares = to_tensor(_core.group_softmax(rectified, by_target, None, 0))
        ctx.save_for_backward(scores, shares)
        ctx.facts = edges, slope
        return shares

    @staticmethod
    @only_inlined
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (scores, shares), (edges, slope) = ctx.saved_tensors, ctx.facts
        by_source: Any
        by_target: Any
        total: Callable[..., Tensor]
        if _is_watched(grad):
            by_source, by_target = edges.graph.reversed().grouping(), edges.graph.grouping()
            total, spread = _ops.total, partial(_ops.spread, entries=edges.size)
        else:
            by_source, by_target = edges.native_groups
            total, spread = _total, partial(_spread, edges=edges)
        pulls = wide(grad) * shares
        pulls = pulls - shares * spread(total(pulls, by_target), by_target)
        pulls = torch.ops.aten.leaky_relu_backward.default(pulls, scores, slope, False)
        return total(pulls, by_source), total(pulls, by_target), None, None


@on_core
def _total(x: Tensor, groups: _core.Groups) -> Tensor:
    return to_tensor(_core.aggregate(to_array(x), groups, "sum", None, 0, 0, None))


@on_core
def _spread(x: Tensor, groups: _core.Groups, edges: KnownEdges) -> Tensor:
    return to_tensor(_core.spread(to_array(x), groups, 0, edges.size))


_propagate = applier(_Propagate)
mapped = applier(_Mapped)
"""The linear maps of the sum or mean that each node receives, and of what it has, added up."""
attention = applier(_Attention)
"""For each edge, the softmax by target of the leaky ReLU of the sum of its two ends' scores."""
