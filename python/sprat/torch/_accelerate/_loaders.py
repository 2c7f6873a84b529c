"""PyG's neighbour loaders and Node2Vec, on sprat's samplers."""

from __future__ import annotations

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch_geometric.typing
from torch import Tensor
from torch_geometric import Index
from torch_geometric.nn.models import node2vec
from torch_geometric.sampler import HeteroSamplerOutput, NeighborSampler, SamplerOutput

from sprat._accelerate import Report, assigned, replaced
from sprat._graph._sampling import UNTYPED, Nodes
from sprat.torch import _compat
from sprat.torch._sampling import sample_lists, walk_lists


@contextlib.contextmanager
def sampled(report: Report, accelerate: Callable[[], object]) -> Iterator[None]:
    """A worker that is not forked calls `accelerate` when it is handed a sampler."""
    if not hasattr(NeighborSampler, _compat.PYG_SAMPLE):
        report.fell_back["PyG", f"this version has no {_compat.PYG_SAMPLE}"] += 1
        yield
        return

    def sample(sampler: Any, seed: Any, seed_time: Any = None, **_: Any) -> Any:
        report.taken[type(sampler).__name__] += 1
        return (_with_types if isinstance(seed, dict) else _without_types)(sampler, seed, seed_time)

    with (
        assigned(torch_geometric.typing, **dict.fromkeys(_compat.PYG_SAMPLER_FLAGS, True)),
        replaced(NeighborSampler, _compat.PYG_SAMPLE, lambda _: sample),
        replaced(NeighborSampler, "__init__", _without_advice),
        replaced(NeighborSampler, "__getstate__", functools.partial(_for_worker, accelerate)),
        replaced(node2vec.Node2Vec, "__init__", _walking),
    ):
        yield


def _without_types(sampler: Any, seeds: Tensor, seed_time: Tensor | None) -> Any:
    found = sample_lists(
        {None: Nodes(_plain(seeds), sampler.num_nodes, sampler.node_time, seed_time)},
        {UNTYPED: _lists(sampler.colptr, sampler.row, sampler.edge_weight, sampler.edge_time)},
        {UNTYPED: sampler.num_neighbors.get_mapped_values()},
        **_flags(sampler),
    )
    return _output(SamplerOutput, sampler, found, lambda of_edges: of_edges)


def _with_types(sampler: Any, seeds: dict[str, Tensor], seed_time: Any) -> Any:
    names = sampler.to_rel_type
    of_edges = sampler.colptr_dict, sampler.row_dict, sampler.edge_weight, sampler.edge_time
    of_nodes = seeds, sampler.num_nodes, sampler.node_time, seed_time
    kinds = [*seeds, *sampler.node_types, *(kind for key in names for kind in key[::2])]
    fanouts = sampler.num_neighbors.get_mapped_values(sampler.edge_types)
    found = sample_lists(
        {kind: Nodes(*(_plain((x or {}).get(kind)) for x in of_nodes)) for kind in kinds},
        {key: _lists(*((x or {}).get(name) for x in of_edges)) for key, name in names.items()},
        {key: fanouts[name] for key, name in names.items()},
        **_flags(sampler),
    )
    step = -1 if _is_backward(sampler) else 1
    return _output(
        HeteroSamplerOutput, sampler, found, lambda x: {key[::step]: x[key] for key in x}
    )


def _plain(x: Any) -> Any:
    return x.as_tensor() if isinstance(x, Index) else x


def _lists(indptr: Any, indices: Any, weight: Any, time: Any) -> tuple[Tensor | None, ...]:
    return _plain(indptr), _plain(indices), None, weight, time


def _flags(sampler: Any) -> dict[str, bool]:
    if sampler.temporal_strategy not in ("uniform", "last"):
        raise ValueError(
            f"temporal_strategy must be 'uniform' or 'last', not {sampler.temporal_strategy!r}"
        )
    return {
        "replace": bool(sampler.replace),
        "disjoint": bool(sampler.disjoint),
        "induced": sampler.subgraph_type.value == "induced",
        "latest": sampler.is_temporal and sampler.temporal_strategy == "last",
    }


def _is_backward(sampler: Any) -> bool:
    """Then it holds the graph with each edge, and each type of edge, turned round."""
    return getattr(sampler, "sample_direction", "forward") == "backward"


def _output(kind: Any, sampler: Any, found: Any, restored: Callable[[Any], Any]) -> Any:
    ends = (found.target, found.source) if _is_backward(sampler) else (found.source, found.target)
    # Layers are trimmed by these counts, which would cut edges of an induced graph that they need.
    has_hops = not _flags(sampler)["induced"]
    return kind(
        found.nodes,
        *map(restored, (*ends, found.edges)),
        batch=found.batch,
        num_sampled_nodes=found.nodes_per_hop if has_hops else None,
        num_sampled_edges=restored(found.edges_per_hop) if has_hops else None,
    )


def _without_advice(stock: Any) -> Any:
    @functools.wraps(stock)
    def make(*arguments: Any, **options: Any) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".* without a 'pyg-lib' installation")
            stock(*arguments, **options)

    return make


class _Called:
    """It is unpickled as the result of a function."""

    def __init__(self, function: Callable[[], object]) -> None:
        self._function = function

    def __reduce__(self) -> tuple[Any, ...]:
        return self._function, ()


def _for_worker(accelerate: Callable[[], object], stock: Any) -> Any:
    def state(sampler: Any) -> Any:
        own = stock(sampler)
        return own | {"_acceleration": _Called(accelerate)} if _compat.is_spawning() else own

    return state


def _walking(stock: Any) -> Any:
    """The constructor takes its walk from one of two extensions, by PyG's version and its bias."""

    @functools.wraps(stock)
    def make(*arguments: Any, **options: Any) -> None:
        with (
            assigned(node2vec, WITH_PYG_LIB=True, WITH_TORCH_CLUSTER=True),
            assigned(torch.ops.pyg, random_walk=_walk),
            assigned(torch.ops.torch_cluster, random_walk=_walk),
        ):
            stock(*arguments, **options)

    return make


def _walk(indptr: Tensor, indices: Tensor, *how: Any) -> Tensor:
    return walk_lists(_plain(indptr), _plain(indices), *how)
