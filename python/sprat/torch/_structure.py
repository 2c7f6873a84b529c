"""`Groups` and `Edges`: small objects that own index tensors, and keep what is sorted from them."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar

import torch
from torch import Tensor

import sprat
from sprat import _core
from sprat._arguments import Array, as_size
from sprat._message._ends import End
from sprat.torch import _compat, _ops
from sprat.torch._arrays import ON_CORE, arrays_for
from sprat.torch._backends import backend_for
from sprat.torch._bridge import as_index_tensor, on_core, to_array, to_tensor
from sprat.torch._graph import Graph

_T = TypeVar("_T")


def derive(store: dict[str, Any], key: str, index: Tensor, make: Callable[[], _T]) -> _T:
    """What `make` derives from an index. It goes into the store, if it will outlast this call.

    `torch.compile` repeats that step with the real tensors. A trace or a transform has only
    stand-ins for them.
    """
    if _ops.is_eager(index):
        with _compat.lasting():
            store[key] = derived = make()
        return derived
    derived = make()
    if torch.compiler.is_dynamo_compiling() and not torch.compiler.is_exporting():
        store[_slot(key)] = derived
    return derived


def recall(store: dict[str, Any], key: str) -> Any:
    """What `derive` has kept, or None."""
    return store.get(_slot(key), store.get(key))


def _slot(key: str) -> str:
    """A compiled call without gradients may be in inference mode, whose tensors cannot be saved."""
    is_apart = torch.compiler.is_dynamo_compiling() and not torch.is_grad_enabled()
    return f"{key}, without gradients" if is_apart else key


class SortedGraph:
    """A list of edges, which is sorted by each of its ends at most once."""

    def __init__(self, graph: Graph) -> None:
        self._kept = {"graph": graph}

    def sorted(self, targets: int, sources: int | None = None, reverse: bool = False) -> Graph:
        """By target, and also by source if their number is given, as a gradient needs.

        It has the same parts whatever else has been asked for, as checkpointing expects.
        """
        kept: Graph = recall(self._kept, "graph")
        graph = kept.reversed() if reverse else kept
        if not _is_sorted(graph, targets) or not (
            sources is None or _is_sorted(graph.reversed(), sources)
        ):
            graph = self._sort(graph, targets, sources, reverse)
        if sources is not None:
            return graph
        is_implied = graph.permutation is None and graph.indices is not None
        return Graph(graph.source, None if is_implied else graph.target, *graph[2:5])

    def _sort(self, graph: Graph, targets: int, sources: int | None, reverse: bool) -> Graph:
        def make() -> Graph:
            done = _ops.by_target(graph, targets)
            done = done if sources is None else _ops.with_ends(_ops.by_source(done, sources))
            return done.reversed() if reverse else done

        done = derive(self._kept, "graph", next(part for part in graph if part is not None), make)
        return done.reversed() if reverse else done


def _is_sorted(graph: Graph, targets: int) -> bool:
    return graph.indptr is not None and graph.num_targets() == targets


class Movable:
    """An owner of tensors, which can be moved to a device, pickled, and seen by `torch.export`."""

    def _flatten(self) -> tuple[list[Tensor], list[Any]]:
        """Its tensors, and the plain values that it also needs."""
        raise NotImplementedError

    def _restore(self, tensors: Sequence[Tensor], context: Sequence[Any]) -> None:
        raise NotImplementedError

    @classmethod
    def _unflatten(cls, tensors: Sequence[Tensor], context: Sequence[Any]) -> Self:
        restored = cls.__new__(cls)
        restored._restore(list(tensors), context)
        return restored

    def _map(self, function: Callable[[Tensor], Tensor]) -> Self:
        tensors, context = self._flatten()
        return self._unflatten([function(x) for x in tensors], context)

    @property
    def device(self) -> torch.device:
        """Where its tensors are."""
        return self._flatten()[0][0].device

    def to(self, device: torch.device | str | int, *, non_blocking: bool = False) -> Self:
        """On that device. If it is there already, it keeps what it has sorted."""
        moved = self._map(lambda x: x.to(device, non_blocking=non_blocking))
        return self if moved.device == self.device else moved

    def cpu(self) -> Self:
        """`to("cpu")`."""
        return self.to("cpu")

    def cuda(
        self, device: torch.device | str | int = "cuda", *, non_blocking: bool = False
    ) -> Self:
        """`to` a GPU."""
        return self.to(device, non_blocking=non_blocking)

    def pin_memory(self) -> Self:
        """A copy in page-locked memory, as a `DataLoader` asks for."""
        return self._map(Tensor.pin_memory)

    def is_pinned(self) -> bool:
        """Whether all of its tensors are in page-locked memory."""
        return all(x.is_pinned() for x in self._flatten()[0] if x.numel())

    def __getstate__(self) -> dict[str, Any]:
        tensors, context = self._flatten()
        # PyTorch moves a tensor that it sends to another process, from under whatever views it.
        return {"tensors": [x.clone() for x in tensors], "context": context}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._restore(state["tensors"], state["context"])


class Groups(Movable):
    """As `sprat.Groups`. On meta tensors it needs its `size`."""

    __module__ = "sprat.torch"  # the name by which pickles know it

    def __init__(self, index: object, size: int | None = None) -> None:
        own, least = _owned("Groups", "index", index, size)
        self._restore([own], [_least_size(own) if least is None else least])

    @classmethod
    def from_indptr(cls, indptr: object) -> Groups:
        """Group `g` is the entries `indptr[g]:indptr[g + 1]`. Those outside belong to no group."""
        given = as_index_tensor(indptr, "Groups.from_indptr: indptr")
        own = (
            _checked_indptr(given.cpu()).to(given.device)
            if _is_checked_early(given)
            else given.clone()
        )
        return cls._unflatten([own], [None])

    def _flatten(self) -> tuple[list[Tensor], list[Any]]:
        return [self._given], [None if self._is_indptr else self.size]

    def _restore(self, tensors: Sequence[Tensor], context: Sequence[Any]) -> None:
        (self._given,), (self._size,) = tensors, context
        self._is_indptr = self._size is None
        graph = Graph(indptr=self._given) if self._is_indptr else Graph(target=self._given)
        self._sorted = SortedGraph(graph)

    @property
    def size(self) -> int:
        """The number of groups."""
        return self._given.shape[0] - 1 if self._is_indptr else self._size

    @property
    def entries(self) -> int:
        """The number of entries that belong to a group."""
        return int(self._given[-1] - self._given[0]) if self._is_indptr else self._given.shape[0]

    @property
    def counts(self) -> Tensor:
        """The entries in each group, as int64."""
        return grouping_of(self).counts().long()

    def __repr__(self) -> str:
        return f"<sprat.torch.Groups: {self.size} groups>"


class Edges(Movable):
    """As `sprat.Edges`. They are sorted by source too, the first time that a gradient needs it."""

    __module__ = "sprat.torch"  # the name by which pickles know it
    _least_nodes: tuple[int | None, int | None]

    def __init__(
        self,
        source: object,
        target: object,
        num_sources: int | None = None,
        num_targets: int | None = None,
    ) -> None:
        sources, least_sources = _owned("Edges", "source", source, num_sources)
        targets, least_targets = _owned("Edges", "target", target, num_targets)
        if sources.shape != targets.shape:
            shapes = f"{tuple(sources.shape)}, but target has shape {tuple(targets.shape)}"
            raise ValueError(f"Edges: source has shape {shapes}")
        self._restore([sources, targets], [num_sources, num_targets])
        self._least_nodes = least_sources, least_targets

    def _expect_rows(self, name: str, operand: str, side: int, rows: int) -> None:
        """Those of the sources, on side 0, or the targets. An operator cannot name the call."""
        end, given = ("source", "target")[side], (self.num_sources, self.num_targets)[side]
        if given is not None and given != rows:
            raise ValueError(f"{name}: {operand} has {rows} rows, but num_{end}s is {given}")
        least = None if _compat.is_captured() else self._least_nodes[side]
        if least is not None and least > rows:
            raise IndexError(f"{name}: {end} {least - 1} is out of range for {rows} nodes")

    def _end(self, side: int, size: int) -> End:
        """As edge values take it."""
        if (side, size) not in self._fused_ends:
            arrays = arrays_for(self._ends[side])
            assert arrays is not None
            self._fused_ends[side, size] = arrays.end(self._ends[side], size)
        return self._fused_ends[side, size]

    def _flatten(self) -> tuple[list[Tensor], list[Any]]:
        return list(self._ends), [self.num_sources, self.num_targets]

    def _restore(self, tensors: Sequence[Tensor], context: Sequence[Any]) -> None:
        self._ends = tensors[0], tensors[1]
        self._sorted = SortedGraph(Graph(tensors[0], tensors[1]))
        self.num_sources, self.num_targets = context
        self._least_nodes = None, None
        self._fused_ends: dict[tuple[int, int], End] = {}

    @property
    def size(self) -> int:
        """The number of edges."""
        return self._ends[0].shape[0]

    @property
    def source(self) -> Tensor:
        """A copy, as int64."""
        return self._ends[0].to(torch.int64, copy=True)

    @property
    def target(self) -> Tensor:
        """A copy, as int64."""
        return self._ends[1].to(torch.int64, copy=True)

    def __repr__(self) -> str:
        return f"<sprat.torch.Edges: {self.size} edges>"


for _kind in (Groups, Edges):
    _compat.register_container(_kind, _kind._flatten, _kind._unflatten)


def grouping_of(groups: Groups | sprat.Groups) -> Graph:
    if isinstance(groups, Groups):
        return groups._sorted.sorted(groups.size)
    return _grouping_from_core(groups)


def as_edges(edges: object, name: str) -> Edges:
    if isinstance(edges, Edges):
        return edges
    if not isinstance(edges, sprat.Edges):
        raise TypeError(f"{name}: edges must be Edges(source, target), not {type(edges).__name__}")
    return _edges_from_core(edges)


@on_core
def view_of_index(array: Array) -> Tensor:
    """Of one of the core's read-only arrays. It must stay out of users' reach."""
    with _compat.lasting():
        return to_tensor(_core.unlocked(array))


@on_core
def _grouping_from_core(groups: sprat.Groups) -> Graph:
    parts = _core.parts_of_groups(groups._native)
    index, indptr, permutation = (None if x is None else view_of_index(x) for x in parts)
    return Graph(None, index, indptr, None, permutation)


_CONVERTED: weakref.WeakKeyDictionary[sprat.Edges, Edges] = weakref.WeakKeyDictionary()


@on_core
def _edges_from_core(edges: sprat.Edges) -> Edges:
    if edges not in _CONVERTED:
        ends = view_of_index(edges.source), view_of_index(edges.target)
        _CONVERTED[edges] = Edges._unflatten(ends, [edges.num_sources, edges.num_targets])
    return _CONVERTED[edges]


def _is_on_core(index: Tensor) -> bool:
    return _ops.is_eager(index) and arrays_for(index) is ON_CORE


def _is_checked_early(index: Tensor) -> bool:
    """The reference back end, which takes any other, checks an index on each use."""
    return _ops.is_eager(index) and arrays_for(index) is not None


def _owned(call: str, argument: str, index: object, size: int | None) -> tuple[Tensor, int | None]:
    """A copy of the index, and its size if that is known. Where this cannot check it, the
    operators will."""
    given = as_index_tensor(index, f"{call}: {argument}")
    if _is_on_core(given):
        return _checked_index(call, argument, given, size)
    if given.dim() != 1:
        raise ValueError(f"{call}: {argument} must be 1-d, but has shape {tuple(given.shape)}")
    own = given.clone(memory_format=torch.contiguous_format)
    if not (_is_checked_early(own) and own.numel()):
        return own, size
    size = as_size(size, f"{call}: size")
    if size is None:  # the one time that the host waits for the device
        size = max(int(own.max()) + 1, 0)
    backend_for(own).assert_within(own, size)
    return own, size


@on_core
def _checked_index(call: str, argument: str, index: Tensor, size: int | None) -> tuple[Tensor, int]:
    own, least = _core.checked_index(
        call, argument, to_array(index), as_size(size, f"{call}: size")
    )
    return view_of_index(own), least


@on_core
def _checked_indptr(indptr: Tensor) -> Tensor:
    _, own, _ = _core.parts_of_groups(_core.groups_from_indptr(to_array(indptr)))
    assert own is not None
    return view_of_index(own)


def _least_size(index: Tensor) -> Any:
    if index.is_meta:
        raise ValueError("Groups: a meta index has no values, so it needs a size")
    if index.numel() == 0:
        return 0
    if not torch.compiler.is_compiling() and _compat.is_jit_tracing():
        return index.max() + 1  # in a trace, a tensor of one element stands for a size
    size = index.max().item() + 1
    _compat.expect(size >= 1)
    return size
