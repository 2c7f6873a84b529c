"""The `Edges` of the graphs that were seen last, so that a training loop sorts each graph once.

A layer may make a new `edge_index` on every pass, and a program may write into an old one. So a
graph is known by its contents alone, which are compared in full on every use.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

import torch
from torch import Tensor

from sprat.torch._bridge import follow_threads, to_array
from sprat.torch._edges import Edges
from sprat.torch._handles import held_by

MOST_GRAPHS = 16
MOST_EDGES = 1 << 24
"""In all, beside those of the graph that was used last."""


class _Known(Edges):
    derived: tuple[Hashable, Any] | None = None


class EdgeCache:
    def __init__(self) -> None:
        # It is only ever replaced whole, so threads and forked children need no lock.
        self._latest_first: tuple[_Known, ...] = ()

    def derived(
        self, edge_index: Tensor, nodes: int, key: Hashable, make: Callable[[Tensor], Any]
    ) -> Any:
        """What `make` gave, if it was last asked of this graph with the same key."""
        edges = self.get(edge_index[0], edge_index[1], nodes, nodes)
        kept = edges.derived
        if kept is None or kept[0] != key:
            with torch.inference_mode(False):  # so that it can be used in training later
                kept = edges.derived = key, make(edge_index.clone())  # the result may share it
        return kept[1]

    def get(self, source: Tensor, target: Tensor, num_sources: int, num_targets: int) -> _Known:
        follow_threads()
        ends, sizes = (
            (to_array(source), to_array(target)),
            (source.numel(), num_sources, num_targets),
        )
        known = self._latest_first
        for edges in known:
            if (edges.size, edges.num_sources, edges.num_targets) == sizes and held_by(
                edges._handle
            ).equals(*ends):
                break
        else:
            edges = _Known(source, target, num_sources, num_targets)

        kept, room = [edges], MOST_EDGES
        for other in known:
            if other is not edges and other.size <= room and len(kept) < MOST_GRAPHS:
                kept.append(other)
                room -= other.size
        self._latest_first = tuple(kept)
        return edges
