"""The `Edges` of the graphs that were seen last, so that a training loop sorts each graph once.

A layer may make a new `edge_index` on every pass, and a program may write into an old one. So a
graph is known by its contents alone, which are compared in full on every use.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import torch

from sprat import _core
from sprat._arguments import Array
from sprat.torch._bridge import follow_threads
from sprat.torch._dynamo import uncompiled
from sprat.torch._groups import Groups, groups_at
from sprat.torch._handles import handle_of

MOST_GRAPHS = 16
MOST_EDGES = 1 << 24
"""In all, beside those of the newest graph, and not counting what is derived from each."""


_T = TypeVar("_T")


class _Kept(Generic[_T]):
    """A `cached_property` without the lock of Python 3.11's, which a forked child may find held."""

    def __init__(self, make: Callable[[Any], _T]) -> None:
        self._make = make

    def __get__(self, owner: object, _: type) -> _T:
        kept: _T = vars(owner).setdefault(self._make.__name__, self._make(owner))
        return kept


class KnownEdges:
    derived: Any = None
    """What a layer last made of this graph."""

    def __init__(self, source: Array, target: Array, num_sources: int, num_targets: int) -> None:
        self.native = _core.edges(source, target, num_sources, num_targets)
        self.size, self.nodes = source.size, (num_sources, num_targets)

    @_Kept
    @uncompiled
    def handle(self) -> torch.Tensor:
        """The first to ask may be a backward pass that is being compiled."""
        return handle_of(self.native)

    @_Kept
    def native_groups(self) -> tuple[_core.Groups, _core.Groups]:
        """The edges by source, and by target."""
        return self.native.reversed().by_target(), self.native.by_target()

    @_Kept
    @uncompiled
    def groups(self) -> tuple[Groups, ...]:
        return tuple(map(groups_at, map(handle_of, self.native_groups), self.nodes))


class EdgeCache:
    def __init__(self) -> None:
        # It is only ever replaced whole, so threads and forked children need no lock.
        self._latest_first: tuple[KnownEdges, ...] = ()

    def get(self, source: Array, target: Array, num_sources: int, num_targets: int) -> KnownEdges:
        follow_threads()
        known, size, nodes = self._latest_first, source.size, (num_sources, num_targets)
        for place, edges in enumerate(known):
            if edges.size == size and edges.nodes == nodes and edges.native.equals(source, target):
                if place:
                    self._latest_first = (edges, *known[:place], *known[place + 1 :])
                return edges

        kept, room = [KnownEdges(source, target, *nodes)], MOST_EDGES
        for other in known[: MOST_GRAPHS - 1]:
            if other.size <= room:
                kept.append(other)
                room -= other.size
        self._latest_first = tuple(kept)
        return kept[0]
