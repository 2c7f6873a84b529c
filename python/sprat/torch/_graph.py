"""The structure that operators take: a list of edges, as index tensors."""

from __future__ import annotations

from typing import NamedTuple

from torch import Tensor


class Graph(NamedTuple):
    """Each part is there once something has needed it.

    Sorted by target, node `g` has the positions from `indptr[g]` to `indptr[g + 1]`. `indices` has
    their sources, and `permutation` their edges, unless the list is in that order already. A
    position outside `indptr` is no edge. The last three parts are the same, sorted by source.

    A *grouping* has no sources: each edge carries the slice of an operand that has its own number.
    """

    source: Tensor | None = None
    target: Tensor | None = None
    indptr: Tensor | None = None
    indices: Tensor | None = None
    permutation: Tensor | None = None
    source_indptr: Tensor | None = None
    source_indices: Tensor | None = None
    source_permutation: Tensor | None = None

    def reversed(self) -> Graph:
        return Graph(self.target, self.source, *self[5:], *self[2:5])

    def grouping(self) -> Graph:
        """The edges, grouped by target."""
        return Graph(None, self.target, self.indptr, None, self.permutation)

    def num_targets(self) -> int:
        assert self.indptr is not None
        return self.indptr.shape[0] - 1

    def counts(self) -> Tensor:
        """The edges into each target."""
        assert self.indptr is not None
        return self.indptr.diff()
