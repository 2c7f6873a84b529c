"""Message passing. Nothing here makes an array of edges x features."""

from __future__ import annotations

from typing import Literal, overload

from sprat import _core
from sprat._arguments import (
    Array,
    ArrayLike,
    Reduce,
    as_array,
    as_index,
    as_out,
    as_reduce,
    as_size,
    for_mean,
)
from sprat._message._ends import End
from sprat._message._value import EdgeValue, rows_at

__all__ = ["Edges", "at_source", "at_target", "edge_dot", "propagate"]


class Edges:
    """A graph's edges, in the caller's order and with its duplicates.

    They are checked and copied once, and sorted by target on first use. Threads may share them.
    A count of nodes that is not given is taken from the features, at each call.
    """

    __module__ = "sprat"  # the name by which pickles know it
    __slots__ = ("__weakref__", "_ends", "_native", "_successors")

    def __init__(
        self,
        source: ArrayLike,
        target: ArrayLike,
        num_sources: int | None = None,
        num_targets: int | None = None,
    ) -> None:
        self._native = _core.edges(
            as_index(source, "Edges: source"),
            as_index(target, "Edges: target"),
            as_size(num_sources, "Edges: num_sources"),
            as_size(num_targets, "Edges: num_targets"),
        )
        self._ends: dict[tuple[str, int], End] = {}
        self._successors: tuple[Array, Array] | None = None

    @property
    def size(self) -> int:
        """The number of edges."""
        return self._native.size

    @property
    def num_sources(self) -> int | None:
        """As it was given."""
        return self._native.num_sources

    @property
    def num_targets(self) -> int | None:
        """As it was given."""
        return self._native.num_targets

    @property
    def source(self) -> Array:
        """Read-only, and int32 where the nodes allow."""
        return self._native.source

    @property
    def target(self) -> Array:
        """Read-only, and int32 where the nodes allow."""
        return self._native.target

    def _end(self, name: str, operand: str, side: str, rows: int) -> End:
        """The "source" or the "target" of each edge, among that many rows."""
        if (side, rows) not in self._ends:
            if (given := getattr(self, f"num_{side}s")) not in (None, rows):
                raise ValueError(f"{name}: {operand} has {rows} rows, but num_{side}s is {given}")
            index, _ = _core.checked_index(name, side, getattr(self, side), rows)
            self._ends[side, rows] = End(index, rows)
        return self._ends[side, rows]

    def __reduce__(self) -> tuple[object, ...]:
        return Edges, (self.source, self.target, self.num_sources, self.num_targets)

    def __repr__(self) -> str:
        return f"<sprat.Edges: {self.size} edges>"


@overload
def propagate(
    x: ArrayLike,
    edges: Edges,
    reduce: Reduce = ...,
    *,
    weight: ArrayLike | None = ...,
    return_arg: Literal[False] = ...,
    out: ArrayLike | None = ...,
) -> Array: ...
@overload
def propagate(
    x: ArrayLike,
    edges: Edges,
    reduce: Reduce = ...,
    *,
    weight: ArrayLike | None = ...,
    return_arg: Literal[True],
    out: ArrayLike | None = ...,
) -> tuple[Array, Array]: ...
def propagate(
    x: ArrayLike,
    edges: Edges,
    reduce: Reduce = "sum",
    *,
    weight: ArrayLike | None = None,
    return_arg: bool = False,
    out: ArrayLike | None = None,
) -> Array | tuple[Array, Array]:
    """Row `t` is the reduction of `weight[e] * x[source[e]]` over the edges `e` into `t`.

    Args:
        x: One row for each source.
        edges: Without `num_targets`, the result has as many rows as `x`.
        reduce: "sum", "mean", "prod", "max" or "min". No edges give 0, or 1 for "prod".
        weight: Of shape `(edges,)`, or `(edges, heads)` for `x` of shape `(nodes, heads, ...)`.
        return_arg: For "max" and "min", also return the int64 position of each first winning edge,
            which is `edges.size` where there is none.
        out: Receives the result, and is untouched after an error.
    """
    run = _core.propagate_with_arg if return_arg else _core.propagate
    features, how = as_array(x, "propagate: x"), as_reduce(reduce, "propagate: reduce")
    weights = None if weight is None else as_array(weight, "propagate: weight")
    features = for_mean(features, how, (features if weights is None else weights).dtype)
    target = as_out(out, "propagate: out")
    return run(features, _native(edges, "propagate"), how, weights, None, target)


def edge_dot(a: ArrayLike, b: ArrayLike, edges: Edges) -> Array:
    """`a[source] . b[target]` over the last dimension, without conjugation.

    Operands of shape `(nodes, features)` give `(edges,)`, and `(nodes, heads, features)` give
    `(edges, heads)`.
    """
    left, right = as_array(a, "edge_dot: a"), as_array(b, "edge_dot: b")
    return _core.edge_dot(left, right, _native(edges, "edge_dot"))


def at_source(x: ArrayLike, edges: Edges) -> EdgeValue | Array:
    """`x[edges.source]`. Floating-point rows give an `EdgeValue`, which is not computed yet."""
    return _rows_at("at_source", x, edges, "source")


def at_target(x: ArrayLike, edges: Edges) -> EdgeValue | Array:
    """`x[edges.target]`. Floating-point rows give an `EdgeValue`, which is not computed yet."""
    return _rows_at("at_target", x, edges, "target")


def _rows_at(name: str, x: ArrayLike, edges: Edges, side: str) -> EdgeValue | Array:
    rows = as_array(x, f"{name}: x")
    _native(edges, name)
    if rows.ndim == 0:
        raise ValueError(f"{name}: x must have at least one dimension")
    return rows_at(rows, edges._end(name, "x", side, len(rows)))


def _native(edges: Edges, name: str) -> _core.Edges:
    if not isinstance(edges, Edges):
        raise TypeError(f"{name}: edges must be Edges(source, target), not {type(edges).__name__}")
    return edges._native
