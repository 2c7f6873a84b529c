"""What PyG's layers compute, as single calls of sprat, and the tests for when that holds.

A layer is known by the identity of its `message`, so a subclass that changes only other things is
known too. Each function raises `UnsuitedError` for a call that it cannot answer exactly.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric import nn

import sprat
from sprat.torch._bridge import to_array, to_tensor
from sprat.torch._edge_cache import EdgeCache
from sprat.torch._edges import Edges, propagate
from sprat.torch._groups import group_softmax, groups_at, spread
from sprat.torch._handles import handle_of, held_by
from sprat.torch._library import is_eager, needs_gradient
from sprat.torch._report import UnsuitedError

_WEIGHTS: dict[Any, str | None] = {
    nn.APPNP: "edge_weight",
    nn.GATConv: "alpha",
    nn.GCNConv: "edge_weight",
    nn.GINConv: None,
    nn.GraphConv: "edge_weight",
    nn.LGConv: "edge_weight",
    nn.SAGEConv: None,
    nn.SGConv: "edge_weight",
}
"""Each layer, and the argument of its `propagate` by which its `message` scales `x_j`."""
_BY_MESSAGE = {layer.message: layer for layer in _WEIGHTS}
_REDUCTIONS: dict[type, Any] = {
    nn.SumAggregation: "sum",
    nn.MeanAggregation: "mean",
    nn.MaxAggregation: "max",
    nn.MinAggregation: "min",
}
_STEPS = ("message", "message_and_aggregate", "aggregate", "update", "edge_update")
_HOOKS = [
    f"_{step}_forward{when}_hooks"
    for step in ("propagate", "message", "aggregate", "message_and_aggregate", "edge_update")
    for when in ("_pre", "")
]


class Graph(NamedTuple):
    edges: Edges
    values: Tensor | None
    """Those of a sparse adjacency."""


def is_known(kind: type[nn.MessagePassing]) -> bool:
    return kind.message in _BY_MESSAGE


def fused_propagate(
    cache: EdgeCache, layer: Any, edge_index: Any, size: Any = None, **arguments: Any
) -> Tensor:
    original = recognised(layer)
    reduce = _REDUCTIONS.get(type(layer.aggr_module))
    if reduce is None or layer.aggr_module._forward_hooks or layer.aggr_module._forward_pre_hooks:
        raise UnsuitedError("another aggregation")
    x, x_target = _pair(arguments.pop("x", None))
    weight = arguments.pop(_WEIGHTS[original] or "", None)
    ranks = (3, 2) if original is nn.GATConv else (2, 1)
    if arguments or not is_features(x, ranks[0]) or layer.node_dim % ranks[0]:
        raise UnsuitedError("other arguments")
    edges, values = _graph(cache, layer, edge_index, size, x, x_target)

    ties: Any = "share"  # as `scatter_reduce_` does
    if values is not None and original is not nn.GATConv:
        if not layer.fuse or values.dtype != x.dtype or torch.is_autocast_enabled("cpu"):
            raise UnsuitedError("a sparse adjacency that is not multiplied as it is")
        weight, ties = values, "first"  # as `torch.sparse.mm` does
    if weight is not None and not is_features(weight, ranks[1]):
        raise UnsuitedError("other arguments")
    if needs_gradient(weight) or (reduce in ("max", "min") and needs_gradient(x)):
        x = x.clone()  # the backward pass reads it, and stock PyG lets a program write it meanwhile
    return propagate(x, edges, reduce, weight=weight, ties=ties)


def fused_attention(
    cache: EdgeCache, layer: Any, edge_index: Any, size: Any = None, **arguments: Any
) -> Tensor:
    """`GATConv`'s `edge_updater`."""
    recognised(layer)
    of_source, of_target = _pair(arguments.pop("alpha", None))
    if arguments.pop("edge_attr", None) is not None and layer.lin_edge is not None:
        raise UnsuitedError("edge features")
    if arguments or not all(is_features(x, 2) for x in (of_source, of_target)) or layer.node_dim:
        raise UnsuitedError("other arguments")
    edges = _graph(cache, layer, edge_index, size, of_source, of_target).edges
    native = held_by(edges._handle)
    by_source = groups_at(handle_of(native.reversed().by_target()), len(of_source))
    by_target = groups_at(handle_of(native.by_target()), len(of_target))
    scores = spread(of_source, by_source, 0, edges.size) + spread(
        of_target, by_target, 0, edges.size
    )
    shares = group_softmax(functional.leaky_relu(scores, layer.negative_slope), by_target)
    return functional.dropout(shares, layer.dropout, layer.training)


def recognised(layer: Any) -> Any:
    """PyG's class whose steps the layer has, all unchanged."""
    kind, own = type(layer), vars(layer)
    original = _BY_MESSAGE.get(kind.message)
    if original is None or any(
        step in own or getattr(kind, step) is not getattr(original, step) for step in _STEPS
    ):
        raise UnsuitedError("its own message or aggregation")
    if layer.explain or layer.decomposed_layers != 1 or any(own[hooks] for hooks in _HOOKS):
        raise UnsuitedError("hooks, explanation or decomposition")
    return original


def _pair(x: Any) -> Any:
    return x if isinstance(x, tuple | list) and len(x) == 2 else (x, x)


def is_features(x: Any, rank: int) -> bool:
    is_dense = isinstance(x, Tensor) and x.layout == torch.strided and x.is_cpu and is_eager(x)
    return is_dense and x.dim() == rank and x.is_floating_point()


def _graph(
    cache: EdgeCache, layer: Any, edge_index: Any, size: Any, x: Tensor, x_target: Tensor | None
) -> Graph:
    if type(edge_index) is not Tensor or not edge_index.is_cpu or edge_index.dim() != 2:
        raise UnsuitedError("another kind of graph")
    is_forward, values = layer.flow == "source_to_target", None
    if edge_index.layout != torch.strided:
        if not is_forward:
            raise UnsuitedError("other arguments")
        source, target, values = _entries(edge_index)
        size = edge_index.shape[::-1]
    elif len(edge_index) != 2 or edge_index.dtype != torch.int64:
        raise UnsuitedError("another kind of graph")
    else:
        source, target = edge_index if is_forward else reversed(edge_index.unbind())

    given = (None, None) if size is None else tuple(size)
    found = (len(x), None if x_target is None else len(x_target))
    if any(None not in pair and pair[0] != pair[1] for pair in zip(given, found, strict=True)):
        raise UnsuitedError("other arguments")
    sizes = (found[0], given[1] if found[1] is None else found[1])
    targets = sizes[1 if is_forward else 0]
    return Graph(cache.get(source, target, len(x), len(x) if targets is None else targets), values)


def _entries(adjacency: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The columns, rows and values of a transposed adjacency."""
    if adjacency.layout == torch.sparse_csr:
        rows = to_tensor(sprat.indptr_to_indices(to_array(adjacency.crow_indices())))
        return adjacency.col_indices(), rows, adjacency.values()
    if (
        adjacency.layout == torch.sparse_coo
        and adjacency.is_coalesced()
        and adjacency.sparse_dim() == 2
    ):
        # PyG marks a tensor as coalesced in place, which autograd takes for a change of its values.
        return adjacency.indices()[1], adjacency.indices()[0], adjacency.values().clone()
    raise UnsuitedError("another kind of graph")
