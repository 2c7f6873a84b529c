"""The gradients of reductions and of softmax, for any way of putting values into groups."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor


class Grouped(NamedTuple):
    total: Callable[[Tensor, str], Tensor]
    """Reduces a tensor of the values' shape by group."""
    spread: Callable[[Tensor], Tensor]
    """Gives each value its group's element."""


def wide(x: Tensor) -> Tensor:
    """In a dtype that can count."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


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
        return spread(grad) * _product_of_others(groups, wide(values)).conj()
    winners = ties(values, spread(result))
    return torch.where(winners, spread(grad / total(winners.to(counting), "sum").clamp(min=1)), 0)


def of_softmax(groups: Grouped, is_log: bool, grad: Tensor, result: Tensor) -> Tensor:
    total, spread = groups
    grad, result = wide(grad), wide(result)
    if is_log:
        return grad - result.exp() * spread(total(grad, "sum"))
    pulls = grad * result
    return pulls - result * spread(total(pulls, "sum"))


def _product_of_others(groups: Grouped, values: Tensor) -> Tensor:
    total, spread = groups
    is_zero = values == 0
    factors = torch.where(is_zero, 1, values)
    other_zeros = spread(total(is_zero.to(torch.int64), "sum")) - is_zero.to(torch.int64)
    return torch.where(other_zeros == 0, spread(total(factors, "prod")) / factors, 0)
