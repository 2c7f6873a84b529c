"""Every size at which the Python layers take another path.

As with the core's, in `src/core/thresholds.hpp`, tests move each to its second value, and check
that both of its sides were taken.
"""

from __future__ import annotations


class Threshold:
    def __init__(self, usual: int, moved: int) -> None:
        self._usual, self._moved, self._value = usual, moved, usual
        self._sides = [False, False]

    def is_reached_by(self, size: int) -> bool:
        reached = size >= self._value
        self._sides[reached] = True
        return reached

    def move(self, moved: bool) -> None:
        self._value = self._moved if moved else self._usual

    def collect_sides(self) -> list[bool]:
        """Whether a size was below it, and whether one was not, since this was last asked."""
        sides, self._sides = self._sides, [False, False]
        return sides


# The elements of work from which sprat gains more on one of PyTorch's operators than the way
# through Python costs, as measured.
GATHERED = Threshold(1 << 21, 1)
SELECTED = Threshold(1 << 23, 1)
SCATTERED = Threshold(1 << 18, 1)
MULTIPLIED = Threshold(1 << 21, 1)

TABLE_PLACES = Threshold(8, 1)
"""For each element. With more, a softmax numbers only the fibers that hold one, by sorting."""

ROW_WIDTH = Threshold(8, 1)
"""PyTorch gathers and scatters narrower rows as quickly."""

MAPPED = Threshold(1 << 15, 1)
"""Elements of a layer's features. With fewer, Python takes most of the time, so it is one step."""

CACHED_GRAPHS = Threshold(16, 2)
"""The graphs that are kept sorted."""

CACHED_EDGES = Threshold(1 << 24, 100)
"""Their edges in all, beside those of the newest, and not counting what is derived from each."""
