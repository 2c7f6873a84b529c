"""Neighbour sampling and random walks on tensors. They follow `torch.manual_seed`."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from torch import Tensor

import sprat
from sprat import _core
from sprat._graph import _sampling
from sprat._graph._sampling import EdgeType, Nodes, Sample
from sprat.torch._bridge import on_core, seed_or_drawn, to_array, to_tensor
from sprat.torch._structure import Edges


class Sampler(sprat.Sampler):
    """As `sprat.Sampler`, on the CPU. Without a `seed`, PyTorch's generator draws one."""

    __module__ = "sprat.torch"  # the name by which pickles know it

    @on_core
    def __init__(self, edges: Any, **options: Any) -> None:
        super().__init__(_each(Edges, _on_core, edges), **_arrays(options))

    @on_core
    def sample(
        self, seeds: Any, fanouts: Any, *, seed: int | None = None, **options: Any
    ) -> Sample:
        given = _arrays(seeds), _arrays(fanouts)
        return _of_tensors(super().sample(*given, seed=seed_or_drawn(seed), **_arrays(options)))


@on_core
def random_walk(
    edges: Edges | sprat.Edges,
    starts: object,
    steps: int,
    *,
    p: float = 1,
    q: float = 1,
    seed: int | None = None,
) -> Tensor:
    """As `sprat.random_walk`, on the CPU. Without a `seed`, PyTorch's generator draws one."""
    given = _each(Edges, _on_core, edges), _arrays(starts)
    return to_tensor(sprat.random_walk(*given, steps, p=p, q=q, seed=seed_or_drawn(seed)))


# Other libraries keep their own compressed lists, which are read where they lie.


@on_core
def sample_lists(
    nodes: Mapping[Hashable, Nodes],
    lists: Mapping[EdgeType, Sequence[Tensor | None]],
    fanouts: Mapping[EdgeType, Sequence[int]],
    **flags: bool,
) -> Sample:
    own_nodes = {key: Nodes(*map(_arrays, each)) for key, each in nodes.items()}
    own_lists = {key: tuple(map(_arrays, each)) for key, each in lists.items()}
    return _of_tensors(
        _sampling.sample_lists(own_nodes, own_lists, fanouts, seed_or_drawn(), **flags)
    )


@on_core
def walk_lists(
    indptr: Tensor, indices: Tensor, starts: Tensor, steps: int, p: float = 1, q: float = 1
) -> Tensor:
    """On the device of `starts`. Unless `q` is 1, each list is sorted."""
    lists = to_array(indptr.cpu()), to_array(indices.cpu())
    walks = _core.random_walk(*lists, to_array(starts.cpu()), steps, p, q, None, seed_or_drawn())
    return to_tensor(walks).to(starts.device)


def _each(kind: type, convert: Callable[[Any], Any], x: Any) -> Any:
    """Converts what is of that kind, in dicts too."""
    if isinstance(x, Mapping):
        return {key: _each(kind, convert, each) for key, each in x.items()}
    return convert(x) if isinstance(x, kind) else x


def _arrays(x: Any) -> Any:
    return _each(Tensor, to_array, x)


def _of_tensors(sample: Sample) -> Sample:
    return Sample(**_each(np.ndarray, to_tensor, vars(sample)))


_ON_CORE: weakref.WeakKeyDictionary[Edges, sprat.Edges] = weakref.WeakKeyDictionary()


def _on_core(edges: Edges) -> sprat.Edges:
    if edges not in _ON_CORE:
        source, target = map(to_array, edges._ends)
        _ON_CORE[edges] = sprat.Edges(source, target, edges.num_sources, edges.num_targets)
    return _ON_CORE[edges]
