"""Gather and scatter."""

from __future__ import annotations

from functools import partial
from typing import Any

from torch import Tensor

import sprat
from sprat._arguments import Reduce
from sprat.torch import _ops
from sprat.torch._bridge import as_dense, as_index_tensor, in_one_dtype, plain_name
from sprat.torch._functional._arguments import can_write, deliver, dimension, write
from sprat.torch._graph import Graph

__all__ = ["gather", "scatter", "scatter_add", "scatter_reduce"]


def gather(x: object, dim: int, index: object, *, out: Tensor | None = None) -> Tensor:
    """As `sprat.gather`."""
    values, places = as_dense(x, "gather: x"), as_index_tensor(index, "gather: index")
    if can_write(out, values, places):
        return write(out, sprat.gather, values, dim, places)
    dim = dimension("gather", dim, max(values.dim(), 1))
    return deliver("gather", _ops.gather(values, places, dim), out)


def select_dense(x: Tensor, dim: int, index: object, out: Tensor | None) -> Tensor:
    places = as_index_tensor(index, "index_select: index")
    if can_write(out, x, places):
        return write(out, sprat.index_select, x, dim, places)
    if x.dim() == 0:
        return deliver("index_select", select_dense(x[None], dim, places, None).view(()), out)
    places = places[None] if places.dim() == 0 else places
    result = _ops.index_select(
        x, dimension("index_select", dim, x.dim()), False, Graph(None, places)
    )
    return deliver("index_select", result, out)


def scatter(
    x: object, dim: int, index: object, src: object, *, out: Tensor | None = None
) -> Tensor:
    """As `sprat.scatter`. Of duplicates, only the last, which wins, gets a gradient."""
    return _any_scatter("scatter", x, dim, index, src, "assign", False, out)


def scatter_add(
    x: object, dim: int, index: object, src: object, *, out: Tensor | None = None
) -> Tensor:
    """As `sprat.scatter_add`."""
    return _any_scatter("scatter_add", x, dim, index, src, "sum", True, out)


def scatter_reduce(
    x: object,
    dim: int,
    index: object,
    src: object,
    reduce: Reduce,
    *,
    include_self: bool = True,
    out: Tensor | None = None,
) -> Tensor:
    """As `sprat.scatter_reduce`. Values that tie for a "max" or "min" share its gradient."""
    how = plain_name(reduce), bool(include_self)
    return _any_scatter("scatter_reduce", x, dim, index, src, *how, out)


def _any_scatter(
    name: str,
    x: object,
    dim: int,
    index: object,
    src: object,
    reduce: Any,
    include_self: bool,
    out: Tensor | None,
) -> Tensor:
    initial, values = as_dense(x, f"{name}: x"), as_dense(src, f"{name}: src")
    places = as_index_tensor(index, f"{name}: index")
    if values.dim():
        initial, values = in_one_dtype(initial, values)
    if can_write(out, initial, values, places):
        how = {"reduce": reduce, "include_self": include_self} if name == "scatter_reduce" else {}
        return write(out, partial(getattr(sprat, name), **how), initial, dim, places, values)
    if initial is out and reduce in ("max", "min", "prod"):
        initial = initial.clone()  # the backward pass reads it as it was
    dim = dimension(name, dim, max(initial.dim(), 1))
    return deliver(name, _ops.scatter(initial, values, places, dim, reduce, include_self), out)
