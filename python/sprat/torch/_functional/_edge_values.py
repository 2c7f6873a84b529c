"""Edge values, from `Edges`."""

from __future__ import annotations

from typing import TypeGuard

import torch
from torch import Tensor

import sprat
from sprat._arguments import Ties, shares_ties
from sprat._message._ends import End
from sprat._message._evaluator import Observer
from sprat.torch import _ops
from sprat.torch._arrays import arrays_of
from sprat.torch._bridge import as_dense, on_core, wide
from sprat.torch._graph import Graph
from sprat.torch._message import EdgeValue, index_of, why_not_deferred
from sprat.torch._structure import Edges, as_edges

__all__ = ["at_source", "at_target"]

_EXACT_RANKS = 1 << 24
"""float32 can count so many edges into one node."""


def at_source(x: object, edges: Edges | sprat.Edges) -> Tensor:
    """`x[edges.source]`, as an edge value: a tensor that is computed only if it must be."""
    return _rows_at("at_source", x, edges, 0)


def at_target(x: object, edges: Edges | sprat.Edges) -> Tensor:
    """`x[edges.target]`, as an edge value: a tensor that is computed only if it must be."""
    return _rows_at("at_target", x, edges, 1)


def _rows_at(name: str, x: object, edges: Edges | sprat.Edges, side: int) -> Tensor:
    rows, own = as_dense(x, f"{name}: x"), as_edges(edges, name)
    if rows.dim() == 0:
        raise ValueError(f"{name}: x must have at least one dimension")
    own._expect_rows(name, "x", side, rows.shape[0])
    if (
        _ops.is_eager(rows)
        and not why_not_deferred(rows, 0, own.size)
        and own.device == rows.device
    ):
        return rows.index_select(
            0, index_of(own._end(side, rows.shape[0]), torch.int64, Observer())
        )
    return _ops.index_select(rows, 0, False, Graph(None, own._ends[side]))


def is_pending(x: object) -> TypeGuard[Tensor]:
    return type(x) is EdgeValue and x._memory.value is not None and x.is_floating_point()


def reduced_value(x: Tensor, end: End, reduce: str, ties: Ties) -> Tensor | None:
    """Of an edge value, in PyTorch's own operations, which fuse. None if it has no such form."""
    shape, is_first = (end.size, *x.shape[1:]), not shares_ties(ties, "aggregate: ties")
    index = index_of(end, torch.int64, Observer())
    counts = _ops.as_rows(arrays_of(end).tensor(end.counts()), x)

    def total(values: Tensor) -> Tensor:
        return values.new_zeros(shape).index_add_(0, index, values)

    def extreme(values: Tensor, how: str) -> Tensor:
        start = values.new_full(shape, torch.nan)  # PyTorch would let any other number tie
        repeated = _ops.as_rows(index, values).expand(values.shape)
        return start.scatter_reduce(0, repeated, values, f"a{how}", include_self=False)

    if reduce in ("sum", "mean"):
        return total(x) if reduce == "sum" else (total(wide(x)) / counts.clamp(min=1)).to(x.dtype)
    if reduce not in ("max", "min") or (len(x) > _EXACT_RANKS and counts.max() > _EXACT_RANKS):
        return None
    values = wide(x.detach())
    best = extreme(values, reduce)
    if not (x.requires_grad and torch.is_grad_enabled()):
        return best.where(counts > 0, 0).to(x.dtype)
    is_tied = (values == best.index_select(0, index)) | values.isnan()
    if not is_first:
        # The second term is 0, and has the derivative of the mean of those that tie.
        changes = (wide(x) - values).where(values - values == 0, wide(x)).where(is_tied, 0)
        shares = total(changes) / total(is_tied.to(values.dtype)).clamp(min=1)
        return (best.where(counts > 0, 0) + shares).to(x.dtype)
    ranks = _ops.as_rows(_ranks(end).to(values.dtype), x)
    first = extreme(torch.where(is_tied, ranks, torch.inf), "min")
    return total(x.where(first.index_select(0, index) == ranks, 0))


@on_core
def _ranks(end: End) -> Tensor:
    """Each edge's place among those of its node."""
    tensor, (indptr, order) = arrays_of(end).tensor, end.sorted()
    places = torch.arange(len(end.index), device=arrays_of(end).device)
    if order is not None:
        places = torch.empty_like(places).index_put_((tensor(order),), places)
    return places - tensor(indptr).index_select(0, tensor(end.index))
