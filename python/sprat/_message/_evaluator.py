"""The ways to compute an expression."""

from __future__ import annotations

import dataclasses
from typing import Any, Generic, TypeVar

import numpy as np

from sprat import _core
from sprat._arguments import Array
from sprat._message._arrays import Arrays
from sprat._message._ends import End
from sprat._message._expressions import (
    Columns,
    Concat,
    Constant,
    Expr,
    Load,
    Mapped,
    concat,
    parts_of,
    take,
    terms_of,
    total,
)
from sprat._message._programs import written
from sprat._thresholds import DEPTH, FUSED_WIDTH, PARTS, STEPS, SUMMED_SLICES

_Arrays = TypeVar("_Arrays", bound=Arrays)


class Observer:
    """Is told what became of the values."""

    def ran(self, engine: str) -> None:
        pass

    def stored(self, reason: str) -> None:
        """An array of edges x features was made."""


@dataclasses.dataclass(frozen=True)
class Evaluator(Generic[_Arrays]):
    edges: int
    dtype: Any
    """Of the arithmetic and of every result: float32 or float64, as the arrays name them."""
    arrays: _Arrays
    observer: Observer

    # Keeping expressions cheap

    def take(self, x: Expr, columns: Columns) -> Expr:
        """A number that serves a run of features, as a head's weight does, is worked out once."""
        if columns is None:
            return x
        is_repeated = len(columns) > x.width and columns[0] == columns[1]
        if is_repeated and not isinstance(x, Load | Constant):
            x = Load(self.stored(x), "edge")
        elif isinstance(x, Concat):
            owners = np.searchsorted(x.bounds, columns, "right")
            if PARTS.is_reached_by(int(np.count_nonzero(np.diff(owners)))):
                x = Load(self.stored(x, "interleaved features"), "edge")
        return take(x, columns)

    def spread(self, x: Expr, columns: Array) -> Expr:
        """One part, which may read each feature many times. If so, those are worked out once."""
        is_costly = SUMMED_SLICES.is_reached_by(len(columns) // x.width)
        if isinstance(x, Concat) or (is_costly and not isinstance(x, Load | Constant)):
            x = Load(self.stored(x, "a matrix for each edge"), "edge")
        return take(x, columns)

    def bounded(self, x: Expr) -> Expr:
        if DEPTH.is_reached_by(x.depth) or STEPS.is_reached_by(x.size):
            return Load(self.stored(x, "a long formula"), "edge")
        return x

    def with_own_columns(self, x: Expr) -> Expr:
        """Its products work out no other columns, which may change how they round."""

        def narrowed(term: Expr) -> Expr:
            if isinstance(term, Mapped) and term.is_waiting:
                return term.product.narrowed(term.columns)
            return term

        sums = ([narrowed(term) * k for k, term in terms_of(part)] for part, _ in parts_of(x))
        return x if x.stored is not None else concat([total(terms) for terms in sums])

    # Sinks

    def store(self, x: Expr, out: Array) -> None:
        for part, columns in parts_of(x):
            if isinstance(part, Load) and part.is_whole and part.array.dtype == out.dtype:
                out[:, columns] = part.array
            else:
                self._program(part).store(out[:, columns])

    def stored(self, x: Expr, reason: str | None = None) -> Array:
        """Nothing may write to it."""
        if isinstance(x, Load) and x.is_whole and x.array.dtype == self.dtype:
            return x.array
        if x.stored is None:
            out = self.empty(self.edges, x.width)
            self.store(x, out)
            x.stored = out
            self.note_stored(x, reason)
        return x.stored

    def note_stored(self, x: Expr, reason: str | None) -> None:
        if reason and FUSED_WIDTH.is_reached_by(x.width):
            self.observer.stored(reason)

    def sum_features(self, x: Expr, heads: int) -> Expr:
        """The sums of that many equal runs of features."""
        if isinstance(x, Concat):
            runs = (take(x, run) for run in np.arange(x.width).reshape(heads, -1))
            sums = [
                total([self.sum_features(part, 1) for part, _ in parts_of(run)]) for run in runs
            ]
            return Load(self.stored(concat(sums)), "edge")
        out = self.empty(self.edges, heads)
        self.observer.ran(self._program(x).sum_features(out))
        return Load(out, "edge")

    def dot_products(self, x: Expr, rows: Array) -> Array:
        """`x @ rows.T`, of one part."""
        out = self.empty(self.edges, len(rows))
        self.observer.ran(self._program(x).dot_products(rows, out))
        return out

    def weighted_sums(self, x: Expr, weights: Array) -> Array:
        """`weights.T @ x`, and one more row, which is the plain sum."""
        out = self.empty(weights.shape[1] + 1, x.width)
        for part, columns in parts_of(x):
            self.observer.ran(self._program(part).weighted_sums(weights, out[:, columns]))
        return out

    def reduce(self, x: Expr, end: End, how: str) -> Array:
        """A "sum", "prod", "max" or "min" into each node. Nothing may write to it."""
        if how == "sum" and x.sums and end in x.sums:
            return x.sums[end]
        out = self.empty(end.size, x.width)
        for part, columns in parts_of(x):
            self._reduce(part, end, how, out[:, columns], None)
        return out

    def add_sums(self, x: Expr, end: End, initial: Array, out: Array) -> None:
        """`out` is laid out as `initial` is, or is that."""
        for part, columns in parts_of(x):
            self._reduce(part, end, "sum", out[:, columns], initial[:, columns])

    def sum_edges(self, x: Expr) -> Array:
        """One row. Nothing may write to it."""
        if x.edge_sum is not None:
            return x.edge_sum
        if x.sums:
            sums = next(iter(x.sums.values()))
            return self.over(len(sums)).sum_edges(Load(sums, "edge"))
        out, offsets = self.empty(1, x.width), self.arrays.table(np.arange(2)) * self.edges
        for part, columns in parts_of(x):
            self._program(part).reduce(offsets, "sum", out[:, columns])
        return out

    def _reduce(self, x: Expr, end: End, how: str, out: Array, initial: Array | None) -> None:
        """A sum of products that are yet to be worked out is a product of sums."""
        on_nodes, rest = [], []
        for scale, term in terms_of(x) if how == "sum" else ():
            sums = None
            if isinstance(term, Mapped) and term.is_waiting:
                sums = term.product.sums(end, term.columns)
            if sums is None:
                rest.append(term * scale)
            else:
                on_nodes.append(Load(sums, "edge") * scale)
        if rest or not on_nodes:
            program = self._program(total(rest) if on_nodes else x, end)
            self.observer.ran(program.reduce(end.sorted()[0], how, out, initial))
            initial = out
        if on_nodes:
            terms = on_nodes if initial is None else [*on_nodes, Load(initial, "edge")]
            self.over(end.size).store(total(terms), out)

    def _program(self, x: Expr, order: End | None = None) -> _core.EdgeProgram:
        return written(self.arrays.program(self.dtype, self.edges, x.width), x, order)

    # Arrays

    def over(self, rows: int) -> Evaluator[_Arrays]:
        """One that takes so many rows for its edges."""
        return dataclasses.replace(self, edges=rows)

    def empty(self, rows: int, width: int) -> Array:
        return self.arrays.empty(rows, width, self.dtype)

    def full(self, rows: int, width: int, number: float) -> Array:
        out = self.empty(rows, width)
        out[:] = number
        return out
