"""Neighbour sampling and random walks."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from sprat import _core
from sprat._arguments import Array, ArrayLike, as_array, as_index, as_int, as_seed
from sprat._graph._edges import Edges, _native

__all__ = ["Sample", "Sampler", "random_walk"]

EdgeType: TypeAlias = tuple[Hashable, Hashable, Hashable]
"""The type of its sources, its own name, and the type of its targets."""

UNTYPED: EdgeType = None, None, None
"""A graph without types is taken as one whose nodes are all of the type None."""


@dataclasses.dataclass(frozen=True)
class Sample:
    """A sampled graph: `nodes`, the edges' ends `source` and `target` among those, and their
    positions `edges` in the whole graph, all int64. With types, each field is a dict by type.

    Attributes:
        nodes: The seeds, and then the others in the order in which they were reached.
        batch: Each node's seed, counted through the types in turn. None unless they are disjoint.
        nodes_per_hop: The number of seeds, and then of each hop's new nodes.
        edges_per_hop: How many lead into each of those runs of nodes. The last run has none, and
            no count, unless the sample is induced.
    """

    nodes: Any
    source: Any
    target: Any
    edges: Any
    batch: Any
    nodes_per_hop: Any
    edges_per_hop: Any


Sample.__module__ = "sprat"  # the name by which pickles know it


class Sampler:
    """Draws the neighbourhoods of nodes, against the direction of the edges, as messages need.

    It sorts the graph once, and a sample's cost does not grow with the graph. Threads may share it.

    Args:
        edges: Or a dict of them, by `(source type, name, target type)`. The other arguments are
            then dicts too, which may leave types out.
        weight: For each edge, its relative chance. An edge whose weight is 0 is never drawn.
        time: For each edge, an integer. A seed's sample has no edge that is later than the seed.
        node_time: For each node, an integer. It is the time of the edges from that node, unless
            they have their own, and that of a seed by default.
    """

    __module__ = "sprat"  # the name by which pickles know it

    def __init__(
        self,
        edges: Edges | Mapping[Any, Edges],
        *,
        weight: ArrayLike | Mapping[Any, ArrayLike] | None = None,
        time: ArrayLike | Mapping[Any, ArrayLike] | None = None,
        node_time: ArrayLike | Mapping[Any, ArrayLike] | None = None,
    ) -> None:
        by_type = dict(edges) if isinstance(edges, Mapping) else {UNTYPED: edges}
        natives = {key: _native(each, "Sampler") for key, each in by_type.items()}
        self._counts = _node_counts(by_type)
        weights = _by_type("Sampler: weight", weight, by_type, as_array)
        times = _by_type("Sampler: time", time, by_type, as_index)
        node_times = _by_type("Sampler: node_time", node_time, self._counts, as_index)
        self._node_times = {key: each.copy() for key, each in node_times.items()}
        self._lists = {}
        for key, native in natives.items():
            if key not in times and key[0] in node_times:
                times[key] = _times_of_sources(node_times[key[0]], native.source)
            self._lists[key] = _core.neighborhoods(native, False, weights.get(key), times.get(key))

    def sample(
        self,
        seeds: ArrayLike | Mapping[Any, ArrayLike],
        fanouts: Sequence[int] | Mapping[Any, Sequence[int]],
        *,
        replace: bool = False,
        disjoint: bool = False,
        induced: bool = False,
        latest: bool = False,
        seed_time: ArrayLike | Mapping[Any, ArrayLike] | None = None,
        seed: int | None = None,
    ) -> Sample:
        """In each hop, each node that is new from the hop before draws some of the edges into it.

        Args:
            seeds: The nodes to start from.
            fanouts: How many edges a node draws in each hop, or -1 for all. With types, that is
                of each type of edge, unless it is a dict, whose missing types are not followed.
            replace: An edge may be drawn twice, and a node with any edges gets the whole fan-out.
            disjoint: Each seed has a sample of its own. That is always so in a graph with times.
            induced: The result has every edge between its nodes, not only those that were drawn.
            latest: Only a node's latest edges, as many as the fan-out, may be drawn.
            seed_time: For each seed, an integer. By default, its `node_time`.
            seed: The same one gives the same sample on any number of threads.
        """
        starts = _by_type("sample: seeds", seeds, self._counts, as_index)
        times = _by_type("sample: seed_time", seed_time, self._counts, as_index)
        if isinstance(fanouts, Mapping):
            given = _by_type("sample: fanouts", fanouts, self._lists, _as_counts)
            none = [0] * max(map(len, given.values()), default=0)
            counts = {key: given.get(key, none) for key in self._lists}
        else:
            counts = dict.fromkeys(self._lists, _as_counts(fanouts, "sample: fanouts"))
        nodes = {
            key: Nodes(
                starts.get(key), self._counts[key], self._node_times.get(key), times.get(key)
            )
            for key in (*starts, *self._counts)
        }
        flags = map(bool, (replace, disjoint, induced, latest))
        return sample_lists(nodes, self._lists, counts, as_seed(seed, "sample: seed"), *flags)


class Nodes(NamedTuple):
    """Those of one type, as the core's `NodeType`."""

    seeds: Any = None
    size: int | None = None
    time: Any = None
    seed_time: Any = None


def sample_lists(
    nodes: Mapping[Hashable, Nodes],
    lists: Mapping[EdgeType, Any],
    fanouts: Mapping[EdgeType, Sequence[int]],
    seed: int,
    replace: bool = False,
    disjoint: bool = False,
    induced: bool = False,
    latest: bool = False,
) -> Sample:
    """`lists` has the fields of the core's `Neighborhoods`. Seeds are counted in `nodes`' order."""
    number = {key: i for i, key in enumerate(nodes)}
    of_nodes, of_edges = _core.sample_neighbors(
        [(*each, "" if key is None else repr(key)) for key, each in nodes.items()],
        [
            (
                each,
                fanouts[key],
                number[key[0]],
                number[key[2]],
                "" if key == UNTYPED else repr(key),
            )
            for key, each in lists.items()
        ],
        replace,
        disjoint,
        induced,
        latest,
        seed,
    )

    def field(keys: Iterable[Hashable], results: Sequence[Sequence[Any]], i: int) -> Any:
        found = [each[i] for each in results]
        return found[0] if UNTYPED in lists else dict(zip(keys, found, strict=True))

    is_disjoint = any(batch is not None for _, batch, _ in of_nodes)
    return Sample(
        nodes=field(nodes, of_nodes, 0),
        source=field(lists, of_edges, 0),
        target=field(lists, of_edges, 1),
        edges=field(lists, of_edges, 2),
        batch=field(nodes, of_nodes, 1) if is_disjoint else None,
        nodes_per_hop=field(nodes, of_nodes, 2),
        edges_per_hop=field(lists, of_edges, 3),
    )


def random_walk(
    edges: Edges,
    starts: ArrayLike,
    steps: int,
    *,
    p: float = 1,
    q: float = 1,
    seed: int | None = None,
) -> Array:
    """The nodes of a walk along the edges from each start, as int64 of shape `(starts, steps + 1)`.

    A walk stays at a node that has no edge out. As in node2vec, a step back has the weight `1 / p`,
    one to a node that has an edge to the node before has 1, and any other has `1 / q`. A seed gives
    the same walks on any number of threads.
    """
    name = "random_walk"
    native = _native(edges, name)
    if edges._successors is None:
        edges._successors = _core.neighborhoods(native, True, None, None)[:2]
    return _core.random_walk(
        *edges._successors,
        as_index(starts, f"{name}: starts"),
        as_int(steps, f"{name}: steps"),
        float(p),
        float(q),
        _node_counts({UNTYPED: edges}, name)[None],
        as_seed(seed, f"{name}: seed"),
    )


def _node_counts(edges: Mapping[Any, Edges], name: str = "Sampler") -> dict[Hashable, int | None]:
    """By the type of node, where any edges give it."""
    counts: dict[Hashable, int | None] = {}
    for key, each in edges.items():
        if not isinstance(key, tuple) or len(key) != 3:
            raise TypeError(f"{name}: a key must be (source type, name, target type), not {key!r}")
        for kind, count in ((key[0], each.num_sources), (key[2], each.num_targets)):
            if counts.get(kind) is None:
                counts[kind] = count
            elif count not in (None, counts[kind]):
                which = "nodes" if kind is None else f"nodes of type {kind!r}"
                raise ValueError(f"{name}: the edges have both {counts[kind]} and {count} {which}")
    return counts


def _by_type(
    name: str, given: Any, types: Collection[Any], convert: Callable[[Any, str], Any]
) -> dict[Any, Any]:
    if given is None:
        return {}
    is_typed = None not in types and UNTYPED not in types
    if isinstance(given, Mapping) != is_typed:
        raise TypeError(f"{name} must be a dict if, and only if, the edges are one")
    if not is_typed:
        return dict.fromkeys(types, convert(given, name))
    if unknown := [key for key in given if key not in types]:
        raise ValueError(f"{name} has the type {unknown[0]!r}, but the graph has {list(types)}")
    return {key: convert(each, f"{name}[{key!r}]") for key, each in given.items()}


def _as_counts(fanouts: Any, name: str) -> list[int]:
    if not isinstance(fanouts, Iterable):
        raise TypeError(f"{name} must have a count for each hop, as [10, 5] does, not {fanouts!r}")
    return [as_int(count, f"{name} has a count that") for count in fanouts]


def _times_of_sources(node_time: Array, source: Array) -> Array:
    if node_time.ndim != 1 or (source.size and source.max() >= len(node_time)):
        raise ValueError(
            f"Sampler: node_time has shape {node_time.shape}, but must have one for each node"
        )
    return _core.index_select(node_time, 0, source, None)
