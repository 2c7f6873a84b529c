"""Shallow copies of PyG's layers, whose own `forward` gives the same result with less work.

Each function takes a layer and the arguments of its `forward`. Those of `TWINS` give a call to make
instead, and those of `IN_ONE_STEP` give the result, or either gives None. A twin's `_sprat_edges`
are those of the graph that it is given.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric import nn, utils
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from sprat._thresholds import MAPPED
from sprat.torch._accelerate._edge_cache import EdgeCache, KnownEdges
from sprat.torch._accelerate._pyg_layers import (
    ends_of,
    fused_layer,
    is_features,
    is_unchanged,
    reduction_of,
)
from sprat.torch._compat import uncompiled

Call: TypeAlias = tuple[Any, tuple[Any, ...], dict[str, Any]]
"""A layer, its arguments and its options."""

_MAPS = {nn.GraphConv: ("lin_rel", "lin_root"), nn.SAGEConv: ("lin_l", "lin_r")}
_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
_hooks_of = attrgetter(*_HOOKS)
_global_hooks_of = attrgetter(*(f"_global{hooks}" for hooks in _HOOKS))


@uncompiled
def _normalised(
    kind: Any, cache: EdgeCache, layer: Any, /, x: Any, edge_index: Any, edge_weight: Any = None
) -> Call | None:
    """The layer normalises its graph on every pass. Its twin is given that done."""
    own = vars(layer)
    if not layer.normalize or own.get("cached") or own.get("_cached_edge_index"):
        return None
    if not _is_unwatched(kind, layer, x, "propagate"):
        return None
    how = own.get("improved", False), own.get("add_self_loops", False), layer.flow, x.dtype
    made = _derived(cache, layer, x.shape[0], edge_index, edge_weight, gcn_norm, how)
    if made is None:
        return None
    return _twin(layer, normalize=False, _sprat_edges=made.edges), (x, made.graph, made.weight), {}


@uncompiled
def _looped(
    cache: EdgeCache, layer: Any, /, x: Any, edge_index: Any, *rest: Any, **options: Any
) -> Call | None:
    """GAT gives its graph self-loops on every pass. Its twin finds them there."""
    if not layer.add_self_loops or any(each is not None for each in (*rest, *options.values())):
        return None
    if not _is_unwatched(nn.GATConv, layer, x, "propagate", "edge_updater"):
        return None
    made = _derived(cache, layer, x.shape[0], edge_index, None, _with_loops, ())
    if made is None:
        return None
    twin = _twin(layer, add_self_loops=False, _sprat_edges=made.edges)
    return twin, (x, made.graph, *rest), options


@uncompiled
def _mapped_in_one_step(
    kind: Any, cache: EdgeCache, layer: Any, /, x: Any, edge_index: Any, *rest: Any, **options: Any
) -> Tensor | None:
    if type(x) is not Tensor or MAPPED.is_reached_by(x.numel()) or rest or options:
        return None
    if type(layer) is not kind or (reduce := reduction_of(layer)) not in ("sum", "mean"):
        return None
    maps = _plain_maps(kind, layer, x)
    return None if maps is None else fused_layer(cache, layer, x, edge_index, reduce, *maps)


@uncompiled
def _mapped(
    kind: Any, cache: EdgeCache, layer: Any, /, x: Any, edge_index: Any, *rest: Any, **options: Any
) -> Call | None:
    """The layer adds a linear map of what a node receives to one of what it has, at its root.

    Its twin has both in place of the first, and is given no features for the second.
    """
    if type(x) is not Tensor or not MAPPED.is_reached_by(x.numel()):
        return None
    if (maps := _plain_maps(kind, layer, x)) is None:
        return None

    linear, of_root = maps
    # A map commutes with a sum or a mean, so one that narrows goes first. Its gradient then reads
    # `x`, which a program may write meanwhile unless the root's gradient reads it too.
    if (
        2 * linear.out_channels <= x.shape[1]
        and reduction_of(layer) in ("sum", "mean")
        and (of_root.weight.requires_grad or not linear.weight.requires_grad)
    ):
        sent, kept = functional.linear(x, torch.cat([linear.weight, of_root.weight])).chunk(2, 1)
        sent, both = sent.contiguous(), partial(_added, kept, linear.bias)
    else:
        sent, both = x, partial(_mapped_and_added, linear, x, of_root.weight)
    return _twin(layer, **{_MAPS[kind][0]: both}), ((sent, None), edge_index, *rest), options


def _plain_maps(kind: Any, layer: Any, x: Tensor) -> tuple[Any, Any] | None:
    """Its two linear maps, if their sum may be worked out in another way."""
    linear, of_root = map(layer._modules.get, _MAPS[kind])
    is_plain = (
        _is_unwatched(kind, layer, x, "propagate")
        and _is_plain(nn.Linear, linear)
        and _is_plain(nn.Linear, of_root)
        and of_root._parameters.get("bias", True) is None
        and (kind is nn.GraphConv or (layer.root_weight and not layer.project))
    )
    would_round = x.dtype.itemsize < 4 or torch.is_autocast_enabled("cpu")
    return (linear, of_root) if is_plain and not would_round else None


def _added(kept: Tensor, bias: Tensor | None, total: Tensor) -> Tensor:
    return total + kept if bias is None else (total + kept).add_(bias)


def _mapped_and_added(linear: Any, x: Tensor, root_weight: Tensor, total: Tensor) -> Tensor:
    return linear(total).addmm_(x, root_weight.T)


IN_ONE_STEP: dict[type, Callable[..., Tensor | None]] = {
    kind: partial(_mapped_in_one_step, kind) for kind in _MAPS
}
TWINS: dict[type, Callable[..., Call | None]] = {
    nn.APPNP: partial(_normalised, nn.APPNP),
    nn.GATConv: _looped,
    nn.GCNConv: partial(_normalised, nn.GCNConv),
    nn.GraphConv: partial(_mapped, nn.GraphConv),
    nn.LGConv: partial(_normalised, nn.LGConv),
    nn.SAGEConv: partial(_mapped, nn.SAGEConv),
}


class _Derived(NamedTuple):
    recipe: Hashable
    given_values: Tensor | None
    graph: Tensor
    weight: Tensor | None
    edges: KnownEdges


def _derived(
    cache: EdgeCache,
    layer: Any,
    nodes: int,
    graph: Any,
    weight: Any,
    make: Callable[..., Any],
    how: tuple[Hashable, ...],
) -> _Derived | None:
    """`make(graph, weight, nodes, *how)`. It is kept with the graph, if that needs no gradient."""
    ends, values = ends_of(layer, graph), weight
    if graph.layout is not torch.strided:
        if weight is not None or graph.requires_grad or graph.shape != (nodes, nodes):
            return None
        values = graph.values()
    if values is not None and (not is_features(values, 1) or values.requires_grad):
        return None

    given = cache.get(*ends, nodes, nodes)
    kept: _Derived | None = given.derived
    recipe = make, how, layer.flow, graph.layout, None if values is None else values.dtype
    if kept and kept.recipe == recipe and (values is None or values.equal(kept.given_values)):
        return kept
    with torch.inference_mode(False):  # so that it can be used in training later
        # They are copies, which the results may share.
        values = None if values is None else values.clone()
        graph, weight = make(graph.clone(), None if weight is None else values, nodes, *how)
    ends = ends_of(layer, graph)
    edges = (
        kept.edges if kept and kept.edges.native.equals(*ends) else KnownEdges(*ends, nodes, nodes)
    )
    kept = given.derived = _Derived(recipe, values, graph, weight, edges)
    return kept


def _with_loops(graph: Tensor, _: None, nodes: int) -> Any:
    return utils.add_self_loops(utils.remove_self_loops(graph)[0], num_nodes=nodes)


def _is_unwatched(kind: Any, layer: Any, x: Any, *steps: str) -> bool:
    """Whether only PyG's code and sprat's would see a twin, and `x` has a row for each node."""
    for step in steps:
        if step in vars(layer) or not hasattr(getattr(type(layer), step), "_sprat_wraps"):
            return False
    if any(_global_hooks_of(torch.nn.modules.module)):
        return False
    is_by_rows = is_features(x, 2) and layer.node_dim % 2 == 0
    return is_by_rows and is_unchanged(layer) and _is_plain(kind, layer)


def _is_plain(kind: Any, module: Any) -> bool:
    """Whether it has that class's `forward`, and is neither hooked nor compiled."""
    return (
        getattr(type(module), "forward", None) is kind.forward
        and "forward" not in vars(module)
        and module._compiled_call_impl is None
        and not any(_hooks_of(module))
    )


def _twin(layer: Any, **changes: object) -> Any:
    twin = object.__new__(type(layer))
    object.__setattr__(twin, "__dict__", vars(layer) | changes)
    return twin
