"""Every size at which the Python layers take another path.

As with the core's, in `src/core/thresholds.hpp`, tests move each to its second value, and check
that both of its sides were taken.
"""

from __future__ import annotations


class Threshold:
    def __init__(self, usual: int, moved: int) -> None:
        self._usual, self._moved, self.value = usual, moved, usual
        self._sides = [False, False]

    def is_reached_by(self, size: float) -> bool:
        reached = size >= self.value
        self._sides[reached] = True
        return reached

    def move(self, moved: bool) -> None:
        self.value = self._moved if moved else self._usual

    def collect_sides(self) -> list[bool]:
        """Whether a size was below it, and whether one was not, since this was last asked."""
        sides, self._sides = self._sides, [False, False]
        return sides


# The elements of work from which sprat gains more on one of PyTorch's operators than the way
# through Python costs, as measured.
GATHERED = Threshold(1 << 21, 1)
SELECTED = Threshold(1 << 23, 1)
SUBSCRIPTED = Threshold(1 << 18, 1)
SCATTERED = Threshold(1 << 18, 1)
NORMALIZED = Threshold(1 << 13, 1)
MULTIPLIED = Threshold(1 << 21, 1)

REARRANGED = Threshold(1 << 14, 1)
"""And the entries of a sparse tensor, in an operator that is no product."""

TABLE_PLACES = Threshold(8, 1)
"""For each element. With more, as for a softmax's fibers, a comparison sort replaces a table."""

FUSED_WIDTH = Threshold(8, 2)
"""Narrower rows on edges are ordinary tensors, which cost less than recording what is done."""

FUSED_ELEMENTS = Threshold(1 << 21, 1)
"""So are rows with fewer elements on all the edges. Their arrays stay in the CPU's cache."""

GPU_FUSED_ELEMENTS = Threshold(1 << 28, 1)
"""A GPU goes through fewer in less time than a slow host takes to record what is done to them."""

GPU_GATHERED_ROWS = Threshold(1 << 20, 1)
"""From so many, a gather gains more on a GPU than such a host takes to start it from Python."""

FUSED_EDGES_PER_NODE = Threshold(1, 0)
"""And those of fewer edges than this, since fusing adds a few passes over the nodes."""

SUMMED_SLICES = Threshold(16, 3)
"""A sum of fewer slices of an edge value, such as its heads, is an edge value too."""

SMALLEST_PRODUCT = Threshold(1 << 16, 1 << 8)
"""The multiplications that repay a call, where each head or each key has a matrix of its own."""

THICK_SIDE = Threshold(17, 3)
"""A matrix with a shorter side is multiplied within each pass, which beats storing its product."""

CANCELLATION = Threshold(256, 16)
"""A sum that is this many times smaller than its terms is worked out before a matrix meets it."""

PARTS = Threshold(64, 3)
"""Each part of a concatenation is a pass over the edges. With this many, it is computed."""

DEPTH, STEPS = Threshold(100, 5), Threshold(4096, 12)
"""So is an expression whose tree is this deep, or this large."""

SCIPY_ENTRIES = Threshold(1 << 12, 1)
"""With fewer, a call stays with SciPy before anything else is looked at."""

SCIPY_WORK = Threshold(1 << 16, 1)
"""So it does with fewer products, or fewer entries to sort, merge or move."""

SCIPY_THREADS = Threshold(2, 1)
"""SciPy merges and moves entries as quickly as one thread of sprat's."""

SCIPY_ENTRIES_PER_ROW = Threshold(4, 0)
"""With fewer, CSC @ vector is one chunk, which has one thread."""

SCIPY_WIDTH = Threshold(8, 1)
"""CSC @ fewer columns does not repay a sort."""

SCIPY_PRODUCTS_PERCENT = Threshold(40, 0)
"""Of both factors' entries, all of which are checked. With fewer products, SciPy reads less."""

KEPT_INDICES = Threshold(256, 3)
"""The indices that are remembered."""

KEPT_BYTES = Threshold(1 << 28, 100)
"""Of those that are kept sorted, beside the two newest."""
