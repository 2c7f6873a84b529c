"""Reductions into the slots that an index names."""

from __future__ import annotations

import torch
from torch import Tensor

from sprat.torch._bridge import is_inexact, wide
from sprat.torch._script import scriptable
from sprat.torch.torch_scatter._index import ScatterIndex, slots_of


@scriptable
def scatter_sum(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """The sum of the values that each slot along `dim` is sent."""
    slots = slots_of(src, index, dim, out, dim_size)
    if out is None:
        return slots.reduce(src, "sum")
    return out.copy_(out + slots.reduce(wide(src) if src.is_floating_point() else src, "sum"))


@scriptable
def scatter_mul(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """Their product, or 1 if there are none."""
    result = slots_of(src, index, dim, out, dim_size).reduce(src, "prod")
    return result if out is None else out.mul_(result)


@scriptable
def scatter_mean(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """Their mean, rounded down for integers. `out` joins the sum, but is not counted."""
    slots = slots_of(src, index, dim, out, dim_size)
    if out is None:
        return slots.reduce(src, "mean")
    is_whole = not is_inexact(src.dtype)
    total = out + slots.reduce(src.long() if is_whole else wide(src), "sum")
    return out.copy_(
        total.div(slots.counts().clamp(min=1), rounding_mode="floor" if is_whole else None)
    )


@scriptable
def scatter_min(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Their minimum, and its position in `src`, or `src.size(dim)` if it is not from there."""
    return _extreme("min", slots_of(src, index, dim, out, dim_size), src, dim, out)


@scriptable
def scatter_max(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Their maximum, and its position in `src`, or `src.size(dim)` if it is not from there."""
    return _extreme("max", slots_of(src, index, dim, out, dim_size), src, dim, out)


@scriptable
def scatter(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """Any of "sum", "add", "mul", "mean", "min" and "max"."""
    if reduce in ("min", "max") and out is None:
        return slots_of(src, index, dim, out, dim_size).reduce(src, reduce)
    if reduce in ("min", "max"):
        return (scatter_min if reduce == "min" else scatter_max)(src, index, dim, out, dim_size)[0]
    functions = {"sum": scatter_sum, "add": scatter_sum, "mul": scatter_mul, "mean": scatter_mean}
    if reduce not in functions:
        raise ValueError(
            f"reduce must be 'sum', 'add', 'mul', 'mean', 'min' or 'max', not {reduce!r}"
        )
    return functions[reduce](src, index, dim, out, dim_size)


def _extreme(
    how: str, slots: ScatterIndex, src: Tensor, dim: int, out: Tensor | None
) -> tuple[Tensor, Tensor]:
    result, arg = slots.extreme(src, how)
    if out is None:
        return result, arg
    beats = (result > out) if how == "max" else (result < out)
    wins = (arg < src.shape[dim]) & (beats | (result.isnan() & ~out.isnan()))
    return out.copy_(torch.where(wins, result, out)), arg.masked_fill(~wins, src.shape[dim])
