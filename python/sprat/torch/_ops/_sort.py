"""The operators that give a graph the parts that it lacks. They have no derivatives.

Each takes its size as the length of an `extent`, a tensor without elements, since a trace would
freeze an integer.
"""

from __future__ import annotations

from torch import Tensor

from sprat.torch import _compat
from sprat.torch._backends import backend_for, cpu
from sprat.torch._bridge import on_core
from sprat.torch._graph import Graph
from sprat.torch._ops._declare import Rules, operator


class SortIndex(Rules):
    """The offsets and the permutation of a stable sort of an index into [0, size)."""

    @staticmethod
    def shape(index: Tensor, extent: Tensor) -> tuple[Tensor, Tensor]:
        return index.new_empty(extent.shape[0] + 1), index.new_empty(index.shape)


class ExpandIndptr(Rules):
    """The node of each of that many positions, or -1 for one that is outside `indptr`."""

    @staticmethod
    def shape(indptr: Tensor, extent: Tensor) -> Tensor:
        return indptr.new_empty(extent.shape[0])


_sort_index, _expand_indptr = operator(SortIndex), operator(ExpandIndptr)
_sorted_on_cpu = on_core(cpu.sorted_index)


def sort_index(index: Tensor, size: int) -> tuple[Tensor, Tensor]:
    return _sort_index(index, index.new_empty(size, 0))


def expand_indptr(indptr: Tensor, size: int) -> Tensor:
    return _expand_indptr(indptr, indptr.new_empty(size, 0))


def is_eager(x: Tensor) -> bool:
    """Whether its elements may be read, and may decide what is done."""
    return not _compat.is_captured() and _compat.is_ordinary(x)


def sorted_index(index: Tensor, size: int) -> tuple[Tensor, Tensor | None]:
    """`sort_index`, with no permutation where it is known that none is needed."""
    if is_eager(index) and backend_for(index) is cpu:
        return _sorted_on_cpu(index, size)
    return sort_index(index, size)


def with_targets(graph: Graph, entries: int) -> Graph:
    """Of that many edges, or entries of a grouping."""
    if graph.target is not None:
        return graph
    assert graph.indptr is not None
    return Graph(graph.source, expand_indptr(graph.indptr, entries), *graph[2:])


def with_ends(graph: Graph) -> Graph:
    given = graph.target if graph.source is None else graph.source
    assert given is not None
    return with_targets(with_targets(graph, given.shape[0]).reversed(), given.shape[0]).reversed()


def by_target(graph: Graph, size: int) -> Graph:
    """Sorted, for that many targets."""
    if graph.indptr is not None and graph.num_targets() == size:
        return graph
    if graph.source_indptr is not None:
        graph = with_ends(graph)
    assert graph.target is not None
    indptr, order = sorted_index(graph.target, size)
    indices = graph.source
    if indices is not None and order is not None:
        indices = indices.index_select(0, order)
    return Graph(*graph[:2], indptr, indices, order, *graph[5:])


def by_source(graph: Graph, size: int) -> Graph:
    return by_target(graph.reversed(), size).reversed()


def padded_grouping(index: Tensor, size: int) -> Graph:
    """Sorted. An entry whose index is -1 is in no group."""
    indptr, order = sorted_index(index.masked_fill(index < 0, size), size + 1)
    return Graph(None, index, indptr[:-1], None, order)
