"""One end of a list of edges, with its sort, and the ends that programs keep coming back to."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Hashable

import numpy as np

from sprat import _core, _runtime
from sprat._arguments import Array
from sprat._thresholds import KEPT_BYTES, KEPT_ENDS


class End:
    """The node of each edge, among `size` nodes. Its index is in range, and never changes."""

    def __init__(self, index: Array, size: int) -> None:
        self.index, self.size = index, size
        self._sorted: tuple[Array, Array | None] | None = None
        self._others: weakref.WeakKeyDictionary[End, Array] = weakref.WeakKeyDictionary()

    def sorted(self) -> tuple[Array, Array | None]:
        """The offsets, and the permutation unless the edges are in order."""
        if self._sorted is None:
            self._sorted = _core.sort_index(self.index, self.size)
        return self._sorted

    def in_order(self, other: End) -> Array:
        """Another end's index, for the edges sorted by this one."""
        if (order := self.sorted()[1]) is None:
            return other.index
        if (index := self._others.get(other)) is None:
            index = self._others[other] = _core.index_select(other.index, 0, order, None)
        return index

    def counts(self) -> Array:
        return np.diff(self.sorted()[0])

    @property
    def nbytes(self) -> int:
        """Once it is sorted, with one other end in its order."""
        return 3 * self.index.nbytes + self.size * self.index.itemsize


class EndCache:
    """Knows an index by its contents, since a layer may make a new tensor on every pass, and a
    program may write into an old one.

    An end lives while a computation holds it. It is kept beyond that only once it has had to be
    made a second time, so a stream of graphs that never return leaves just their keys.
    """

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self.clear()

    def clear(self) -> None:
        self._alive: weakref.WeakValueDictionary[Hashable, End] = weakref.WeakValueDictionary()
        self._recent: dict[Hashable, End | None] = {}

    def get(self, index: Array, size: int) -> End | None:
        """None if the index is out of range."""
        key = size, index.size, index[:: index.size // 61 + 1].astype(np.int64).tobytes()
        end = self._alive.get(key)
        if end is not None and _core.same_indices(end.index, index):
            self._remember(key, self._recent.get(key))
            return end
        try:
            made = End(_core.checked_index("", "", index, size)[0], size)
        except IndexError:
            return None
        self._alive[key] = made
        self._remember(key, made if key in self._recent else None)
        return made

    def _remember(self, key: Hashable, end: End | None) -> None:
        # Nobody waits, since a forked child may find the lock held for ever.
        if not self._turn.acquire(blocking=False):
            return
        try:
            recent = self._recent
            recent.pop(key, None)
            recent[key] = end
            if KEPT_ENDS.is_reached_by(len(recent)):
                del recent[next(iter(recent))]
            if end is not None:
                self._limit_bytes(recent)
        finally:
            self._turn.release()

    @staticmethod
    def _limit_bytes(recent: dict[Hashable, End | None]) -> None:
        """The two newest are one graph's, and stay whatever their size."""
        held = 0
        for key, end in [(key, end) for key, end in recent.items() if end is not None][-3::-1]:
            held += end.nbytes
            if KEPT_BYTES.is_reached_by(held):
                recent[key] = None


KNOWN_ENDS = EndCache()
_runtime.CACHES.append(KNOWN_ENDS.clear)
