"""Reductions and softmax of a sparse tensor. Values that tie for an extreme share its gradient."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import torch
from torch import Tensor

import sprat
from sprat._arguments import Dims, Reduce
from sprat._thresholds import TABLE_PLACES
from sprat.torch import _ops
from sprat.torch._bridge import (
    is_inexact,
    on_core,
    plain_name,
    to_numpy_dtype,
    to_torch_dtype,
    wide,
)
from sprat.torch._functional._arguments import as_sparse, deliver, dimension
from sprat.torch._functional._convert import unique
from sprat.torch._functional._steps import (
    computed,
    elements_of,
    from_elements,
    grouping_into,
    pattern_of,
    stand_in,
)
from sprat.torch._graph import Graph
from sprat.torch._pattern import Pattern
from sprat.torch._tensor import SparseTensor

__all__ = ["log_softmax", "reduce_stored", "softmax"]


@on_core
def reduce_stored(
    a: object, reduce: Reduce, dim: Dims = None, *, keepdim: bool = False, dtype: Any = None
) -> Any:
    """As `sprat.reduce_stored`."""
    name = "reduce_stored"
    x = as_sparse(a, f"{name}: a")
    wanted = x.dtype if dtype is None else to_torch_dtype(dtype, f"{name}: dtype")
    function = partial(sprat.reduce_stored, reduce=reduce, dim=dim, keepdim=keepdim)
    if not is_inexact(wanted):
        return computed(partial(function, dtype=to_numpy_dtype(dtype)), [x])

    x, dims = unique(x, wanted), _dims(name, dim, x.ndim)
    found = function(stand_in(x))
    is_sparse = isinstance(found, sprat.SparseTensor)
    like = x.values.new_empty(()).expand(found.values.shape if is_sparse else found.shape)
    result: Any = SparseTensor(pattern_of(found, [x]), like) if is_sparse else like
    key = tuple(None if d in dims and not keepdim else slice(None) for d in range(x.ndim))
    grouping = grouping_into(result, x, lambda numbers: numbers if keepdim else numbers[key])
    values = (
        _ops.total(x.values.flatten(), grouping, 0, plain_name(reduce)).view(like.shape).clone()
    )
    return result.with_values(values) if is_sparse else values


def reduce_with_zeros(
    name: str, a: SparseTensor, dim: Dims, keepdim: bool, dtype: Any, out: Any
) -> Tensor:
    """The methods `sum`, `mean`, `max` and `min`."""
    wanted = a.dtype if dtype is None else to_torch_dtype(dtype, f"{name}: dtype")
    dims, compares = _dims(name, dim, a.ndim), name in ("max", "min")
    count = math.prod([a.shape[d] for d in dims])
    if not is_inexact(wanted) or (compares and (wanted.is_complex or count == 0)):
        own = getattr(sprat.SparseTensor, name)
        function = partial(own, dim=dim, keepdim=keepdim, dtype=to_numpy_dtype(dtype))
        return deliver(name, computed(function, [a]), out)

    is_linear = not compares and wanted is a.dtype
    x = a if is_linear else unique(a, wanted)
    rank = len(a._pattern.shape)
    grouping = x._pattern.grouping([d for d in range(rank) if d not in dims])
    # Each element is a row, with the dense dimensions that are to go at its end, as one.
    inner = [d - rank + 1 for d in dims if d >= rank]
    rows = wide(elements_of(x)).movedim(inner, list(range(-len(inner), 0)))
    outer = rows.shape[: rows.dim() - len(inner)]
    rows = rows.reshape(*outer, rows.shape[len(outer) :].numel())
    if compares:
        totals = _extreme(name, rows, grouping, count)
    else:
        totals = _ops.total(rows, grouping).sum(-1) / (float(count) if name == "mean" else 1)
    shape = [1 if d in dims else n for d, n in enumerate(a.shape) if keepdim or d not in dims]
    return deliver(name, totals.view(shape).to(wanted, copy=True), out)


def _extreme(name: str, rows: Tensor, grouping: Graph, count: int) -> Tensor:
    """Of each group's rows and their last dimension, with as many zeros as make up the `count`."""
    values = rows.detach()
    stored = _ops.as_rows(grouping.counts().to(rows.device), values) * values.shape[-1]
    best = getattr(_ops.total(values, grouping, 0, name), f"a{name}")(-1, keepdim=True)
    best = best.where(stored == count, best.clamp(**{"min" if name == "max" else "max": 0}))
    at_best = _ops.spread(best, grouping, rows.shape[0])
    is_tied = (values == at_best) | values.isnan()
    tied = _ops.total(is_tied.to(values.dtype), grouping).sum(-1, keepdim=True)
    tied = tied + (float(count) - stored.to(values.dtype)).where(best == 0, 0)
    # The second term is 0, and has the derivative of the mean of those that tie.
    changes = (rows - values).where(is_tied & values.isfinite(), 0) + _of_infinities(rows, is_tied)
    return (best + _ops.total(changes, grouping).sum(-1, keepdim=True) / tied.clamp(min=1))[..., 0]


def _of_infinities(rows: Tensor, is_tied: Tensor) -> Tensor:
    """Where the extreme is not finite, adding it to itself changes nothing."""
    return rows.where(is_tied & ~rows.isfinite(), 0)


def softmax(a: object, dim: int = -1, *, out: Any = None) -> Any:
    """As `sprat.softmax`."""
    return _any_softmax("softmax", a, dim, out)


def log_softmax(a: object, dim: int = -1, *, out: Any = None) -> Any:
    """As `sprat.log_softmax`."""
    return _any_softmax("log_softmax", a, dim, out)


def _any_softmax(name: str, a: object, dim: int, out: Any) -> Any:
    x = as_sparse(a, f"{name}: a")
    if not x.dtype.is_floating_point:
        return computed(partial(getattr(sprat, name), dim=dim), [x])
    x, dim = unique(x, x.dtype), dimension(name, dim, x.ndim)
    pattern, elements = x._pattern, elements_of(x)
    rank = len(pattern.shape)
    if dim >= rank:
        values = getattr(torch, name)(wide(elements), dim - rank + 1).to(x.dtype)
    else:
        fibers = _fibers(pattern, [d for d in range(rank) if d != dim])
        values = _ops.segment_softmax(elements, 0, name == "log_softmax", fibers)
    return deliver(name, from_elements(pattern, values), out)


def _fibers(pattern: Pattern, dims: list[int]) -> Graph:
    """The elements, grouped by their position in those dimensions, which may be huge."""
    if not _ops.is_eager(pattern.indices):
        return pattern.grouping(dims)
    if not TABLE_PLACES.is_reached_by(
        math.prod([pattern.shape[d] for d in dims]) // (1 + pattern.nnz())
    ):
        return pattern.grouping(dims)

    def make() -> Graph:
        coordinates = [each for d, each in enumerate(pattern.coordinates()) if d in dims]
        places, index = torch.stack([pattern.positions([]), *coordinates]).unique(
            dim=1, return_inverse=True
        )
        return _ops.by_target(Graph(target=index), places.shape[1])

    return pattern.keep(f"fibers {dims}", make)


def _dims(name: str, dim: Any, ndim: int) -> list[int]:
    given = range(ndim) if dim is None else dim if isinstance(dim, (tuple, list)) else [dim]
    dims = sorted(dimension(name, each, ndim) for each in given)
    for d in dims:
        if dims.count(d) > 1:
            raise ValueError(f"{name}: dim names dimension {d} twice")
    return dims
