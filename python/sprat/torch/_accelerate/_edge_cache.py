"""The `Edges` of the graphs that were seen last, so that a training loop sorts each graph once.

A layer may make a new `edge_index` on every pass, and a program may write into an old one. So a
graph is known by its contents alone, which are compared in full on every use.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from sprat import _core
from sprat._arguments import Array
from sprat._thresholds import CACHED_EDGES, CACHED_GRAPHS
from sprat.torch._bridge import on_core
from sprat.torch._compat import uncompiled
from sprat.torch._graph import Graph
from sprat.torch._structure import SortedGraph, view_of_index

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

    @on_core
    def __init__(self, source: Array, target: Array, num_sources: int, num_targets: int) -> None:
        self.native = _core.edges(source, target, num_sources, num_targets)
        self.size, self.nodes = source.size, (num_sources, num_targets)

    @_Kept
    @uncompiled
    def graph(self) -> Graph:
        """The first to ask may be a backward pass that is being compiled."""
        ends = view_of_index(self.native.source), view_of_index(self.native.target)
        return SortedGraph(Graph(*ends)).sorted(self.nodes[1], self.nodes[0])

    @_Kept
    def native_groups(self) -> tuple[_core.Groups, _core.Groups]:
        """The edges by source, and by target."""
        return self.native.reversed().by_target(), self.native.by_target()


class EdgeCache:
    def __init__(self) -> None:
        # It is only ever replaced whole, so threads and forked children need no lock.
        self._latest_first: tuple[KnownEdges, ...] = ()

    @on_core
    def get(self, source: Array, target: Array, num_sources: int, num_targets: int) -> KnownEdges:
        known, size, nodes = self._latest_first, source.size, (num_sources, num_targets)
        for place, edges in enumerate(known):
            if edges.size == size and edges.nodes == nodes and edges.native.equals(source, target):
                if place:
                    self._latest_first = (edges, *known[:place], *known[place + 1 :])
                return edges

        kept, held = [KnownEdges(source, target, *nodes)], 0
        for other in known:
            if CACHED_GRAPHS.is_reached_by(len(kept)):
                break
            if not CACHED_EDGES.is_reached_by(held + other.size):
                kept.append(other)
                held += other.size
        self._latest_first = tuple(kept)
        return kept[0]
