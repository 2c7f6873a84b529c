"""What PyG's layers compute, as single calls of sprat, and the tests for when that holds.

A layer is known by the identity of its `message`, so a subclass that changes only other things is
known too. Each function raises `UnsuitedError` for a call that it cannot answer exactly. On a small
graph the tests take longer than the work, so they are written to be quick.
"""

from __future__ import annotations

from operator import attrgetter, itemgetter
from typing import Any

import torch
from torch import Tensor, sparse_coo, sparse_csr, strided
from torch.nn import Parameter, functional
from torch_geometric import nn

from sprat import _core
from sprat._arguments import Array, Reduce
from sprat.torch._accelerate import _fused
from sprat.torch._accelerate._edge_cache import EdgeCache, KnownEdges
from sprat.torch._accelerate._report import UnsuitedError
from sprat.torch._bridge import needs_gradient, to_array
from sprat.torch._compat import is_ordinary, uncompiled

_WEIGHTS: dict[Any, str] = {
    nn.APPNP: "edge_weight",
    nn.GATConv: "alpha",
    nn.GCNConv: "edge_weight",
    nn.GINConv: "",
    nn.GraphConv: "edge_weight",
    nn.LGConv: "edge_weight",
    nn.SAGEConv: "",
    nn.SGConv: "edge_weight",
}
"""Each layer, and any argument of its `propagate` by which its `message` scales `x_j`."""
_BY_MESSAGE = {layer.message: layer for layer in _WEIGHTS}
_REDUCTIONS: dict[type, Reduce] = {
    nn.SumAggregation: "sum",
    nn.MeanAggregation: "mean",
    nn.MaxAggregation: "max",
    nn.MinAggregation: "min",
}
_STEPS = ("message", "message_and_aggregate", "aggregate", "update", "edge_update")
_steps_of = attrgetter(*_STEPS)
_hooks_in = itemgetter(
    *(
        f"_{step}_forward{when}_hooks"
        for step in ("propagate", "message", "aggregate", "message_and_aggregate", "edge_update")
        for when in ("_pre", "")
    )
)


def is_known(kind: type[nn.MessagePassing]) -> bool:
    return kind.message in _BY_MESSAGE


@uncompiled
def fused_propagate(
    cache: EdgeCache, layer: Any, edge_index: Any, size: Any = None, x: Any = None, **others: Any
) -> Tensor:
    original, reduce = _recognised(layer), reduction_of(layer)
    if reduce is None:
        raise UnsuitedError("another aggregation")
    x, x_target = _pair(x)
    weight = others.pop(_WEIGHTS[original], None)
    rank = 3 if original is nn.GATConv else 2
    if others or not is_features(x, rank) or layer.node_dim % rank:
        raise UnsuitedError("other arguments")
    edges = _edges_of(cache, layer, edge_index, size, x, x_target)

    share = True  # as `scatter_reduce_` does with ties
    if edge_index.layout is not strided and original is not nn.GATConv:
        weight, share = _values_of(layer, edge_index, x), False  # as `torch.sparse.mm` does
    if weight is not None and not is_features(weight, rank - 1):
        raise UnsuitedError("other arguments")
    # Stock PyG lets a program write into the weights of constant features before the backward
    # pass. In the twins of these two layers, such features have come to need a gradient.
    may_be_written = not x.requires_grad or original in (nn.GraphConv, nn.SAGEConv)
    if weight is not None and may_be_written and needs_gradient(x, weight):
        weight = weight.clone()
    return _fused.propagate(x, weight, edges, reduce, share)


@uncompiled
def fused_attention(
    cache: EdgeCache, layer: Any, edge_index: Any, size: Any = None, **arguments: Any
) -> Tensor:
    """`GATConv`'s `edge_updater`."""
    _recognised(layer)
    of_source, of_target = _pair(arguments.pop("alpha", None))
    if arguments.pop("edge_attr", None) is not None and layer.lin_edge is not None:
        raise UnsuitedError("edge features")
    if arguments or not (is_features(of_source, 2) and is_features(of_target, 2)) or layer.node_dim:
        raise UnsuitedError("other arguments")
    edges = _edges_of(cache, layer, edge_index, size, of_source, of_target)
    if edges.nodes[1] != of_target.shape[0]:
        raise UnsuitedError("other arguments")
    shares = _fused.attention(of_source, of_target, edges, layer.negative_slope)
    return functional.dropout(shares, layer.dropout, layer.training)


def fused_layer(
    cache: EdgeCache, layer: Any, x: Tensor, edge_index: Any, reduce: Any, linear: Any, root: Any
) -> Tensor:
    """All of a `SAGEConv` or `GraphConv` that takes a sum or a mean, and has those two maps."""
    own = linear._parameters
    matrices = own.get("weight"), root._parameters.get("weight")
    for matrix in matrices:
        if type(matrix) is not Parameter or not matrix.requires_grad or "bias" not in own:
            raise UnsuitedError("a map that is frozen or derived")
    edges = _edges_of(cache, layer, edge_index, None, x, x)
    weight = None if edge_index.layout is strided else _values_of(layer, edge_index, x)
    if weight is not None and (weight.requires_grad or weight.dim() != 1):
        raise UnsuitedError("other arguments")
    result = _fused.mapped(x, *matrices, own["bias"], (weight, edges, reduce))
    is_normalised = type(layer) is nn.SAGEConv and layer.normalize
    return functional.normalize(result, dim=-1) if is_normalised else result


def is_unchanged(layer: Any) -> bool:
    """Whether it has the steps of the class that it is known by, and nothing acts between them."""
    kind, own = type(layer), vars(layer)
    original = _BY_MESSAGE.get(kind.message)
    return (
        original is not None
        and (kind is original or _steps_of(kind) == _steps_of(original))
        and own.keys().isdisjoint(_STEPS)
        and not (layer.explain or layer.decomposed_layers != 1 or any(_hooks_in(own)))
    )


def reduction_of(layer: Any) -> Reduce | None:
    module = layer._modules.get("aggr_module")
    reduce = _REDUCTIONS.get(type(module))
    return None if reduce is None or module._forward_hooks or module._forward_pre_hooks else reduce


def is_features(x: Any, rank: int) -> bool:
    is_dense = is_ordinary(x) and x.is_cpu and x.layout is strided
    return is_dense and x.ndim == rank and x.dtype.is_floating_point


def ends_of(layer: Any, edge_index: Any) -> tuple[Array, Array]:
    """The source and the target of each edge in a list, or each entry of a transposed adjacency."""
    if type(edge_index) is not Tensor or not edge_index.is_cpu or edge_index.ndim != 2:
        raise UnsuitedError("another kind of graph")
    layout, is_forward = edge_index.layout, layer.flow == "source_to_target"
    if layout is strided and edge_index.dtype is torch.int64 and edge_index.shape[0] == 2:
        ends = to_array(edge_index)
        return (ends[0], ends[1]) if is_forward else (ends[1], ends[0])
    if layout is sparse_csr and is_forward:
        rows = _core.indptr_to_indices(to_array(edge_index.crow_indices()), None)
        return to_array(edge_index.col_indices()), rows
    if layout is sparse_coo and is_forward and edge_index.is_coalesced():
        rows, columns = to_array(edge_index.indices())
        return columns, rows
    raise UnsuitedError("another kind of graph")


def _recognised(layer: Any) -> Any:
    """PyG's class whose steps the layer has, all unchanged. A twin has been checked already."""
    if "_sprat_edges" not in vars(layer) and not is_unchanged(layer):
        raise UnsuitedError("its own steps, hooks, explanation or decomposition")
    return _BY_MESSAGE[type(layer).message]


def _pair(x: Any) -> Any:
    return x if isinstance(x, (tuple, list)) and len(x) == 2 else (x, x)


def _edges_of(
    cache: EdgeCache, layer: Any, edge_index: Any, size: Any, x: Tensor, x_target: Tensor | None
) -> KnownEdges:
    if (prepared := vars(layer).get("_sprat_edges")) is not None:
        return prepared
    source, target = ends_of(layer, edge_index)
    if edge_index.layout is not strided:
        size = edge_index.shape[::-1]
    sources, targets = x.shape[0], None if x_target is None else x_target.shape[0]
    if size is not None:
        given_sources, given_targets = size
        targets = given_targets if targets is None else targets
        if given_sources not in (None, sources) or given_targets not in (None, targets):
            raise UnsuitedError("other arguments")
    if targets is None or layer.flow != "source_to_target":
        targets = sources
    return cache.get(source, target, sources, targets)


def _values_of(layer: Any, adjacency: Tensor, x: Tensor) -> Tensor:
    values = adjacency.values()
    if not layer.fuse or values.dtype != x.dtype or torch.is_autocast_enabled("cpu"):
        raise UnsuitedError("a sparse adjacency that is not multiplied as it is")
    # PyG marks a COO tensor as coalesced in place, which autograd takes for a change of its values.
    return values.clone() if adjacency.layout is sparse_coo else values
