"""The gradients of reductions and of softmax, for any way of putting values into groups."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from sprat.torch._bridge import wide
from sprat.torch._edges import Edges, product_gradient


class Grouped(NamedTuple):
    total: Callable[[Tensor, str], Tensor]
    """Reduces a tensor of the values' shape by group."""
    spread: Callable[[Tensor], Tensor]
    """Gives each value its group's element."""


def ties(values: Tensor, best: Tensor) -> Tensor:
    """A NaN wins, and ties with every other."""
    return (values == best) | values.isnan()


def of_reduction(
    groups: Grouped, reduce: str, grad: Tensor, values: Tensor, result: Tensor
) -> Tensor:
    """The gradient of the values. Those that tie for a `max` or a `min` share it."""
    total, spread = groups
    if reduce == "sum":
        return spread(grad)
    grad = wide(grad)
    counting = grad.real.dtype
    if reduce == "mean":
        return spread(grad / total(torch.ones_like(values, dtype=counting), "sum").clamp(min=1))
    if reduce == "prod":
        return _of_product(groups, grad, values)
    winners = ties(values, spread(result))
    return torch.where(winners, spread(grad / total(winners.to(counting), "sum").clamp(min=1)), 0)


def of_softmax(groups: Grouped, is_log: bool, grad: Tensor, result: Tensor) -> Tensor:
    total, spread = groups
    grad, result = wide(grad), wide(result)
    if is_log:
        return grad - result.exp() * spread(total(grad, "sum"))
    pulls = grad * result
    return pulls - result * spread(total(pulls, "sum"))


def _of_product(groups: Grouped, grad: Tensor, values: Tensor) -> Tensor:
    """Each value is a message to its group's number, or to 0 if it is in none."""
    count, size = values.numel(), grad.numel() + 1
    numbers = groups.spread(torch.arange(1, size, device=grad.device).view(grad.shape))
    edges = Edges(torch.arange(count, device=grad.device), numbers.flatten(), count, size)
    pulls = torch.cat([grad.new_zeros(1), grad.flatten()])
    return product_gradient(pulls, values.flatten(), edges).view(values.shape)
