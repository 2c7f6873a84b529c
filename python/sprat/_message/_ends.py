"""One end of a list of edges, with its sort."""

from __future__ import annotations

import functools
import itertools
import weakref
from typing import NamedTuple

import numpy as np

from sprat import _core
from sprat._arguments import Array
from sprat._known import KNOWN

_PAIRED_BYTES = 64
"""For each edge, at most: two ends of int64 with their sorts."""


class Pairs(NamedTuple):
    """The distinct pairs of a key and a node that the edges have, in the order of their keys."""

    of_edges: End
    nodes: End
    """That of each pair."""
    runs: list[tuple[int, slice]]
    """Each key that occurs, and its pairs."""


class End:
    """The node of each edge, among `size` nodes. Its index is in range, and never changes."""

    def __init__(self, index: Array, size: int) -> None:
        self.index, self.size = index, size
        self._sorted: tuple[Array, Array | None] | None = None
        self._others: weakref.WeakKeyDictionary[End, Array] = weakref.WeakKeyDictionary()
        self._pairs: weakref.WeakKeyDictionary[End, Pairs] = weakref.WeakKeyDictionary()

    def sorted(self) -> tuple[Array, Array | None]:
        """The offsets, and the permutation unless the edges are in order."""
        if self._sorted is None:
            self._sorted = self._sort()
        return self._sorted

    def in_order(self, other: End) -> Array:
        """Another end's index, for the edges sorted by this one."""
        if (order := self.sorted()[1]) is None:
            return other.index
        if (index := self._others.get(other)) is None:
            index = self._others[other] = self._select(other.index, order)
        return index

    def paired(self, nodes: End) -> Pairs:
        """With this end for the keys. Both indices are NumPy's."""
        if (pairs := self._pairs.get(nodes)) is None:
            codes = self.index * np.int64(nodes.size) + nodes.index
            distinct, places = np.unique(codes, return_inverse=True)
            bounds = np.searchsorted(distinct, np.arange(self.size + 1) * nodes.size).tolist()
            runs = enumerate(itertools.starmap(slice, itertools.pairwise(bounds)))
            pairs = self._pairs[nodes] = Pairs(
                End(places, len(distinct)),
                End(distinct % nodes.size, nodes.size),
                [(key, run) for key, run in runs if run.start < run.stop],
            )
        return pairs

    @functools.cached_property
    def each_edge(self) -> End:
        """The end at which each edge has a node of its own. It is kept, so its pairs are too."""
        return End(np.arange(len(self.index)), len(self.index))

    @functools.cached_property
    def one_node(self) -> End:
        """And that at which they all have the same."""
        return End(np.zeros_like(self.index), 1)

    def counts(self) -> Array:
        return np.diff(self.sorted()[0])

    def _sort(self) -> tuple[Array, Array | None]:
        return _core.sort_index(self.index, self.size)

    def _select(self, index: Array, order: Array) -> Array:
        return _core.index_select(index, 0, order, None)

    @property
    def indices(self) -> list[Array]:
        return [self.index]

    @property
    def nbytes(self) -> int:
        """Once it is sorted, with one other end in its order."""
        own = 3 * self.index.nbytes + self.size * self.index.itemsize
        return own + len(self._pairs) * _PAIRED_BYTES * len(self.index)


def known_end(index: Array, size: int) -> End | None:
    """The one that was made from an equal index, if it lives. None if that is out of range."""
    try:
        return KNOWN.get(
            size, [index], lambda: End(_core.checked_index("", "", index, size)[0], size)
        )
    except IndexError:
        return None
