"""One end of a list of edges, with its sort."""

from __future__ import annotations

import weakref

import numpy as np

from sprat import _core
from sprat._arguments import Array
from sprat._known import KNOWN


class End:
    """The node of each edge, among `size` nodes. Its index is in range, and never changes."""

    def __init__(self, index: Array, size: int) -> None:
        self.index, self.size = index, size
        self._sorted: tuple[Array, Array | None] | None = None
        self._others: weakref.WeakKeyDictionary[End, Array] = weakref.WeakKeyDictionary()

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
        return 3 * self.index.nbytes + self.size * self.index.itemsize


def known_end(index: Array, size: int) -> End | None:
    """The one that was made from an equal index, if it lives. None if that is out of range."""
    try:
        return KNOWN.get(
            size, [index], lambda: End(_core.checked_index("", "", index, size)[0], size)
        )
    except IndexError:
        return None
