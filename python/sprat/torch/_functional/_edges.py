"""Message passing."""

from __future__ import annotations

from typing import Any

from torch import Tensor

import sprat
from sprat._arguments import Reduce, Ties
from sprat.torch import _ops
from sprat.torch._bridge import as_dense, plain_name
from sprat.torch._functional._groups import may_differentiate, reduced
from sprat.torch._graph import Graph
from sprat.torch._structure import Edges, as_edges

__all__ = ["edge_dot", "propagate"]


def propagate(
    x: object,
    edges: Edges | sprat.Edges,
    reduce: Reduce = "sum",
    *,
    weight: object = None,
    return_arg: bool = False,
    ties: Ties = "first",
    out: Tensor | None = None,
) -> Any:
    """As `sprat.propagate`. A tie's gradient goes to the "first" winner, or they "share" it."""
    name = "propagate"
    features, own = as_dense(x, f"{name}: x"), as_edges(edges, name)
    if features.dim() == 0:
        raise ValueError(f"{name}: x must have at least one dimension")
    sources = features.shape[0]
    own._expect_rows(name, "x", 0, sources)
    weights = None if weight is None else as_dense(weight, f"{name}: weight")
    heads = (own.size, *features.shape[1:2])
    if weights is not None and tuple(weights.shape) != heads[: max(weights.dim(), 1)]:
        shapes = f"{heads[:1]}" + (f", or {heads} with heads" if heads[1:] else "")
        raise ValueError(
            f"{name}: weight has shape {tuple(weights.shape)}, but must have shape {shapes}"
        )
    targets = sources if own.num_targets is None else own.num_targets
    own._expect_rows(name, "x", 1, targets)
    graph = own._sorted.sorted(targets, sources if may_differentiate(features, weights) else None)
    return reduced(name, features, weights, graph, 0, plain_name(reduce), return_arg, ties, out)


def edge_dot(a: object, b: object, edges: Edges | sprat.Edges) -> Tensor:
    """As `sprat.edge_dot`."""
    name = "edge_dot"
    left, right, own = as_dense(a, f"{name}: a"), as_dense(b, f"{name}: b"), as_edges(edges, name)
    if left.dim() < 2 or left.shape[1:] != right.shape[1:]:
        raise ValueError(
            f"{name}: a and b must have shapes (nodes, ..., features) that differ only in their "
            f"nodes, but have {tuple(left.shape)} and {tuple(right.shape)}"
        )
    sources, targets = left.shape[0], right.shape[0]
    own._expect_rows(name, "a", 0, sources)
    own._expect_rows(name, "b", 1, targets)
    graph = (
        own._sorted.sorted(targets, sources)
        if may_differentiate(left, right)
        else Graph(*own._ends)
    )
    heads = left.shape[1:-1]
    left, right = (x.reshape(x.shape[0], heads.numel(), x.shape[-1]) for x in (left, right))
    dots = _ops.sddmm(left, right, graph)
    return dots if len(heads) == 1 else dots.view(own.size, *heads).clone()
