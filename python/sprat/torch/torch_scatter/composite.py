"""Statistics and softmax within the slots that an index names."""

from __future__ import annotations

import torch
from torch import Tensor

from sprat.torch._bridge import is_inexact, needs_gradient, wide
from sprat.torch._script import scriptable
from sprat.torch.torch_scatter._index import slots_of


@scriptable
def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
) -> Tensor:
    """Their standard deviation, or 0 for fewer than two. `out` joins the sum of squares."""
    src = src if is_inexact(src.dtype) else src.to(torch.get_default_dtype())
    slots, values = slots_of(src, index, dim, out, dim_size), wide(src)
    squares = slots.reduce((values - slots.spread(slots.reduce(values, "mean"))).square(), "sum")
    variance = (squares if out is None else squares + out) / (slots.counts() - int(unbiased)).clamp(
        min=1
    )
    # The slope of the root is infinite at 0.
    result = torch.where(variance == 0, 0, variance.masked_fill(variance == 0, 1).sqrt())
    return result.to(src.dtype) if out is None else out.copy_(result)


@scriptable
def scatter_logsumexp(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    eps: float = 1e-12,
) -> Tensor:
    """The logarithm of the sum of their exponentials. It needs no `eps`, and ignores it."""
    slots = slots_of(_floating(src), index, dim, out, dim_size)
    result, is_empty = slots.reduce(src, "logsumexp"), slots.counts() == 0
    if out is None:
        return result.masked_fill(is_empty, 0)
    before = out.clone()
    return out.copy_(
        torch.where(is_empty, before, torch.logaddexp(before, result.masked_fill(is_empty, 0)))
    )


@scriptable
def scatter_softmax(
    src: Tensor, index: Tensor, dim: int = -1, dim_size: int | None = None
) -> Tensor:
    """The softmax among the values that share a slot."""
    return _writable(slots_of(_floating(src), index, dim, None, dim_size).softmax(src, False))


@scriptable
def scatter_log_softmax(
    src: Tensor, index: Tensor, dim: int = -1, eps: float = 1e-12, dim_size: int | None = None
) -> Tensor:
    """Its logarithm. It needs no `eps`, and ignores it."""
    return _writable(slots_of(_floating(src), index, dim, None, dim_size).softmax(src, True))


def _floating(src: Tensor) -> Tensor:
    if not src.is_floating_point():
        raise ValueError(f"src must be floating-point, not {src.dtype}")
    return src


def _writable(result: Tensor) -> Tensor:
    """A softmax's backward pass reads its result, which programs scale in place."""
    return result.clone() if needs_gradient(result) else result
