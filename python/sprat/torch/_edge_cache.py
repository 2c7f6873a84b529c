"""The `Edges` of the graphs that were seen last, so that a training loop sorts each graph once.

A layer may make a new `edge_index` on every pass, and a program may write into an old one. So a
graph is known by its contents alone, which are compared in full on every use.
"""

from __future__ import annotations

from torch import Tensor

from sprat.torch._bridge import follow_threads, to_array
from sprat.torch._edges import Edges
from sprat.torch._handles import held_by

MOST_GRAPHS = 16
MOST_EDGES = 1 << 24
"""In all, beside those of the graph that was used last."""


class EdgeCache:
    def __init__(self) -> None:
        # It is only ever replaced whole, so threads and forked children need no lock.
        self._latest_first: tuple[Edges, ...] = ()

    def get(self, source: Tensor, target: Tensor, num_sources: int, num_targets: int) -> Edges:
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
            edges = Edges(source, target, num_sources, num_targets)

        kept, room = [edges], MOST_EDGES
        for other in known:
            if other is not edges and other.size <= room and len(kept) < MOST_GRAPHS:
                kept.append(other)
                room -= other.size
        self._latest_first = tuple(kept)
        return edges
