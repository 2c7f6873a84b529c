"""Gather and scatter by an index of any shape, which are each other's derivatives."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from sprat.torch._bridge import wide, wide_dtype
from sprat.torch._graph import Graph
from sprat.torch._ops._declare import Rules, operator
from sprat.torch._ops._sort import by_target
from sprat.torch._ops._spmm import Needs, Tangents, other_products
from sprat.torch._shapes import along, batch_first, scattered_part

_LINEAR = ("assign", "sum", "mean")


class Gather(Rules):
    @staticmethod
    def shape(x: Tensor, index: Tensor, dim: int) -> Tensor:
        return x.new_empty(index.shape)

    @staticmethod
    def unread(needs: Needs, *arguments: Any) -> Sequence[int]:
        return [0]

    @staticmethod
    def vjp(_: Needs, grad: Tensor, __: None, x: Any, index: Tensor, dim: int) -> Tangents:
        return [scatter(grad.new_zeros(()).expand(x.shape), grad, index, dim, "sum", True)]

    @staticmethod
    def jvp(tangents: Tangents, _: None, x: Tensor, index: Tensor, dim: int) -> Tensor:
        return gather(tangents[0], index, dim)

    @staticmethod
    def batch(call: Callable[..., Any], dims: Sequence[int | None], *arguments: Any) -> Any:
        x, index = batch_first(dims[:2], arguments[:2])
        return call(x, index, arguments[2] + 1) if x.dim() > 1 else None


class Scatter(Rules):
    """`reduce` may also be "assign", in which the last duplicate wins. `src` may be a number, or
    larger than the index. Values that tie for a maximum or a minimum share its derivative."""

    @staticmethod
    def shape(
        x: Tensor, src: Tensor, index: Tensor, dim: int, reduce: str, include_self: bool
    ) -> Tensor:
        return x.new_empty(x.shape)

    @staticmethod
    def unread(needs: Needs, *arguments: Any) -> Sequence[int]:
        return [0, 1] if arguments[4] in _LINEAR else []

    @staticmethod
    def vjp(needs: Needs, grad: Tensor, _: None, x: Any, src: Any, *how: Any) -> Tangents:
        index, dim, reduce, include_self = how
        if reduce == "mean":
            counts = torch.full(grad.shape, int(include_self), device=grad.device)
            counts = scatter(counts, counts.new_ones(()), index, dim, "sum", True)
            grad = wide(grad) / counts.clamp(min=1)
        of_x, of_src = grad, gather(grad, index, dim) if needs[1] or reduce not in _LINEAR else None
        if reduce not in _LINEAR:
            of_x, of_src = _linearised(x, src, *how)(of_x, of_src, True)
        if reduce == "assign" and of_src is not None and index.dim():
            places = along(torch.arange(index.shape[dim], device=index.device), dim, index)
            winners = scatter(places.new_zeros(grad.shape), places.expand(index.shape), *how)
            of_src = of_src.where(gather(winners, index, dim) == places, 0)
        if needs[0] and not include_self:
            of_x = scatter(grad, grad.new_zeros(()), index, dim, "assign", False)
        return of_x, None if of_src is None else _padded(of_src, src.shape)

    @staticmethod
    def jvp(tangents: Tangents, _: None, x: Tensor, src: Tensor, *how: Any) -> Tensor:
        index, dim, reduce, include_self = how
        pairs = zip(tangents, (x, src), strict=False)
        of_x, of_src = (torch.zeros_like(own) if t is None else t for t, own in pairs)
        if reduce in _LINEAR:
            return scatter(of_x, scattered_part(of_src, index).to(x.dtype), *how)
        scaled_x, scaled_src = _linearised(x, src, *how)(of_x, scattered_part(of_src, index), False)
        start = scaled_x if include_self else of_x.to(scaled_src.dtype)
        return scatter(start, scaled_src, index, dim, "sum", include_self).to(x.dtype)

    @staticmethod
    def batch(call: Callable[..., Any], dims: Sequence[int | None], *arguments: Any) -> Any:
        x, src, index = batch_first(dims[:3], arguments[:3])
        is_plain = 1 < x.dim() == src.dim() == index.dim()
        return call(x, src, index, arguments[3] + 1, *arguments[4:]) if is_plain else None


gather, scatter = operator(Gather), operator(Scatter)


def _padded(gradient: Tensor, shape: Sequence[int]) -> Tensor:
    """The transpose of `_used`."""
    if len(shape) == 0:
        return gradient.sum()
    if gradient.shape == shape:
        return gradient
    if gradient.numel() == 0:
        return gradient.new_zeros(shape)
    gradient = torch.atleast_1d(gradient)
    sizes = zip(shape[::-1], gradient.shape[::-1], strict=True)
    return torch.nn.functional.pad(gradient, [side for n, m in sizes for side in (0, n - m)])


def _linearised(
    x: Tensor, src: Tensor, index: Tensor, dim: int, reduce: str, include_self: bool
) -> Callable[[Any, Any, bool], tuple[Tensor, Tensor]]:
    """Scales a tensor like `x`, and one like `index`, by the slopes of the values there."""
    used = scattered_part(src, index).to(x.dtype)
    if reduce == "prod":
        slots = torch.arange(x.numel(), device=x.device)
        named = torch.cat([slots, gather(slots.view(x.shape), index, dim).flatten()])
        values = torch.cat([(x if include_self else torch.ones_like(x)).flatten(), used.flatten()])
        others = other_products(wide(values), 0, by_target(Graph(None, named), x.numel()))
        slopes = others[: x.numel()].view(x.shape), others[x.numel() :].view(index.shape)
        return lambda a, b, is_vjp: (
            a * (slopes[0].conj() if is_vjp else slopes[0]),
            b * (slopes[1].conj() if is_vjp else slopes[1]),
        )

    x, used, counting = x.detach(), used.detach(), wide_dtype(x.dtype)
    best = scatter(x, used, index, dim, reduce, include_self)
    tied = (x == best) | x.isnan(), (used == gather(best, index, dim)) | used.isnan()
    counts = scatter(tied[0].to(counting), tied[1].to(counting), index, dim, "sum", include_self)
    counts = counts.clamp(min=1)
    return lambda a, b, _: (
        (a / counts).where(tied[0], 0),
        (b / gather(counts, index, dim)).where(tied[1], 0),
    )
