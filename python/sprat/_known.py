"""What has been sorted from the indices that programs keep coming back to."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

from sprat import _core, _runtime
from sprat._arguments import Array
from sprat._thresholds import KEPT_BYTES, KEPT_INDICES


class Known(Protocol):
    @property
    def indices(self) -> Sequence[Array]:
        """Its own 1-d copies of those that it was made from."""

    @property
    def nbytes(self) -> int:
        """Once it is sorted."""


_Known = TypeVar("_Known", bound=Known)


class IndexCache:
    """Knows indices by their contents, since a layer may make a new tensor on every pass, and a
    program may write into an old one.

    An entry lives while something holds it. It is kept beyond that only once it has had to be made
    a second time, so a stream of graphs that never return leaves just their keys.
    """

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._held: dict[int, tuple[weakref.ref[Any], Known]] = {}
        self.clear()

    def clear(self) -> None:
        self._held.clear()
        self._alive: weakref.WeakValueDictionary[Hashable, Any] = weakref.WeakValueDictionary()
        self._recent: dict[Hashable, Known | None] = {}

    def hold(self, owner: object, known: Known) -> None:
        """For as long as the owner lives, or until it holds another."""
        held, key = self._held, id(owner)
        held[key] = weakref.ref(owner, lambda _: held.pop(key, None)), known

    def get(self, form: Hashable, indices: Sequence[Array], make: Callable[[], _Known]) -> _Known:
        """`form` is whatever else `make` depends on."""
        samples = ((x.size, x[:: x.size // 61 + 1].astype(np.int64).tobytes()) for x in indices)
        key = form, *samples
        found: _Known | None = self._alive.get(key)
        if found is not None and all(map(_core.same_indices, found.indices, indices)):
            self._remember(key, self._recent.get(key))
            return found
        made = self._alive[key] = make()
        self._remember(key, made if key in self._recent else None)
        return made

    def _remember(self, key: Hashable, known: Known | None) -> None:
        # Nobody waits, since a forked child may find the lock held for ever.
        if not self._turn.acquire(blocking=False):
            return
        try:
            recent = self._recent
            recent.pop(key, None)
            recent[key] = known
            if KEPT_INDICES.is_reached_by(len(recent)):
                del recent[next(iter(recent))]
            if known is not None:
                self._limit_bytes(recent)
        finally:
            self._turn.release()

    @staticmethod
    def _limit_bytes(recent: dict[Hashable, Known | None]) -> None:
        """The two newest are one graph's, and stay whatever their size."""
        if not KEPT_BYTES.is_reached_by(sum([x.nbytes for x in filter(None, recent.values())])):
            return
        held = 0
        for key, known in [(key, x) for key, x in recent.items() if x is not None][-3::-1]:
            held += known.nbytes
            if KEPT_BYTES.is_reached_by(held):
                recent[key] = None


KNOWN = IndexCache()
_runtime.CACHES.append(KNOWN.clear)
