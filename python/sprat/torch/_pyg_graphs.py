"""What GCN and GAT make of their graph on every pass, made once for each graph."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch_geometric import nn, utils
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from sprat.torch._edge_cache import EdgeCache
from sprat.torch._pyg_layers import is_features, recognised
from sprat.torch._report import UnsuitedError

PREPARED = {nn.GCNConv: ["propagate"], nn.GATConv: ["propagate", "edge_updater"]}
"""Each layer, and the steps that its `forward` gives the graph to."""

_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")


def prepared(
    cache: EdgeCache, kind: Any, layer: Any, x: Any, edge_index: Any
) -> tuple[Any, Tensor]:
    """A shallow copy of the layer that leaves that work out, and the graph to call it with."""
    _expect_unwatched(kind, layer)
    is_list = (
        type(edge_index) is Tensor and edge_index.layout == torch.strided and edge_index.is_cpu
    )
    if not (
        is_features(x, 2)
        and is_list
        and edge_index.dtype == torch.int64
        and edge_index.shape[:-1] == (2,)
    ):
        raise UnsuitedError("other arguments")

    if kind is nn.GATConv and layer.add_self_loops:
        looped = cache.derived(edge_index, len(x), "loops", lambda graph: _looped(graph, len(x)))
        return _with(layer, add_self_loops=False), looped
    if kind is nn.GCNConv and layer.normalize and not layer.cached and not layer._cached_edge_index:
        how = x.size(layer.node_dim), layer.improved, layer.add_self_loops, layer.flow, x.dtype
        normalised = cache.derived(
            edge_index, how[0], how, lambda graph: gcn_norm(graph, None, *how)
        )
        return _with(layer, _cached_edge_index=normalised), edge_index
    raise UnsuitedError("nothing to prepare")


def _expect_unwatched(kind: Any, layer: Any) -> None:
    """No code but PyG's and sprat's may see the copy, or the tensors that are kept."""
    recognised(layer)
    steps, own = PREPARED[kind], vars(layer)
    if (
        type(layer).forward is not kind.forward
        or not own.keys().isdisjoint(["forward", "_compiled_call_impl", *steps])
        or not all(hasattr(getattr(layer, step), "_sprat_wraps") for step in steps)
        or any(
            own[hooks] or getattr(torch.nn.modules.module, f"_global{hooks}") for hooks in _HOOKS
        )
    ):
        raise UnsuitedError("hooks, or steps of its own")


def _looped(graph: Tensor, nodes: int) -> Tensor:
    return utils.add_self_loops(utils.remove_self_loops(graph)[0], num_nodes=nodes)[0]


def _with(layer: Any, **changes: object) -> Any:
    twin = object.__new__(type(layer))
    vars(twin).update(vars(layer), **changes)
    return twin
