"""The ways to compute an expression, and the rewrites that move matrices onto the nodes.

A product with a matrix commutes with a gather and with a sum. So a product of rows of nodes is made
before they are gathered, and a sum of products is a product of sums. Only a matrix between two
nonlinear steps is multiplied on the edges.
"""

from __future__ import annotations

import dataclasses
import functools
import operator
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
    Product,
    Rows,
    concat,
    parts_of,
    take,
    terms_of,
)
from sprat._message._programs import written
from sprat._thresholds import DEPTH, PARTS, STEPS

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

    def bounded(self, x: Expr) -> Expr:
        if DEPTH.is_reached_by(x.depth) or STEPS.is_reached_by(x.size):
            return Load(self.stored(x, "a long formula"), "edge")
        return x

    def with_own_columns(self, x: Expr) -> Expr:
        """Its products work out no other columns, which may change how they round."""

        def narrowed(term: Expr) -> Expr:
            if not isinstance(term, Mapped) or term.product.resolved or term.columns is None:
                return term
            return Mapped(
                Product(term.product.inner, self._chosen(term.product.matrix, term.columns))
            )

        sums = ([narrowed(term) * k for k, term in terms_of(part)] for part, _ in parts_of(x))
        return x if x.stored is not None else concat([_sum(terms) for terms in sums])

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
            out = self._empty(self.edges, x.width)
            self.store(x, out)
            x.stored = out
            if reason:
                self.observer.stored(reason)
        return x.stored

    def sum_features(self, x: Expr, heads: int) -> Expr:
        """The sums of that many equal runs of features."""
        if isinstance(x, Concat):
            runs = (take(x, run) for run in np.arange(x.width).reshape(heads, -1))
            sums = [_sum([self.sum_features(part, 1) for part, _ in parts_of(run)]) for run in runs]
            return Load(self.stored(concat(sums)), "edge")
        out = self._empty(self.edges, heads)
        self.observer.ran(self._program(x).sum_features(out))
        return Load(out, "edge")

    def reduce(self, x: Expr, end: End, how: str) -> Array:
        """A "sum", "max" or "min" into each node, or 0. Nothing may write to it."""
        if how == "sum" and x.sums and end in x.sums:
            return x.sums[end]
        out = self._empty(end.size, x.width)
        for part, columns in parts_of(x):
            self._reduce(part, end, how, out[:, columns], None)
        return out

    def add_sums(self, x: Expr, end: End, initial: Array, out: Array) -> None:
        """`out` is laid out as `initial` is, or is that."""
        for part, columns in parts_of(x):
            self._reduce(part, end, "sum", out[:, columns], initial[:, columns])

    def sum_edges(self, x: Expr) -> Array:
        """One row."""
        if x.sums:
            x = Load(next(iter(x.sums.values())), "edge")
            self = dataclasses.replace(self, edges=len(x.array))  # noqa: PLW0642
        out, offsets = self._empty(1, x.width), self.arrays.table(np.arange(2)) * self.edges
        for part, columns in parts_of(x):
            self._program(part).reduce(offsets, "sum", out[:, columns])
        return out

    def sum_outer_products(self, a: Expr, b: Expr) -> Array:
        """`a.T @ b`, which is the gradient of a matrix."""
        if self._node_width(a) * b.width > self._node_width(b) * a.width:
            return self.sum_outer_products(b, a).T
        out = self._full(a.width, b.width, 0)
        on_nodes, on_edges = self._split(b)
        for load, scale, columns in on_nodes:
            out[:, columns] += scale * self._outer_on_nodes(a, load)
        for part, columns in on_edges:
            left, right = (self._in_memory(x, "the gradient of a matrix") for x in (a, part))
            out[:, columns] = self.arrays.matmul(self._features(left).T, self._features(right))
        return out

    # Products with a matrix

    def _resolved(self, x: Mapped) -> Expr:
        if x.product.resolved is None:
            x.product.resolved = self._multiplied(x.product)
        return take(x.product.resolved, x.columns)

    def _multiplied(self, product: Product) -> Expr:
        on_nodes, on_edges = self._split(product.inner)
        matrices: dict[Load, Array] = {}
        read = [(self._in_memory(x, "a matrix on the edges"), 1, rows) for x, rows in on_edges]
        for load, scale, columns in (*on_nodes, *read):
            matrices[load] = matrices.get(load, 0) + scale * product.matrix[columns]
        by_rows: dict[Rows, Array] = {}
        for load, matrix in matrices.items():
            rows = self.arrays.matmul(self._features(load), matrix)
            if load.rows in by_rows:
                rows += by_rows[load.rows]
            by_rows[load.rows] = rows
        return _sum([Load(array, rows) for rows, array in by_rows.items()])

    def _in_memory(self, x: Expr, reason: str) -> Load:
        """Features of the edges are multiplied where they lie."""
        if isinstance(x, Load) and x.rows == "edge" and _is_run(x.columns):
            return x
        return Load(self.stored(x, reason), "edge")

    def _split(self, x: Expr) -> tuple[list[tuple[Load, float, slice]], list[tuple[Expr, slice]]]:
        """The terms of the parts that are sums of rows of nodes, and the other parts."""
        on_nodes, on_edges = [], []
        for part, columns in parts_of(x):
            terms = self._terms_on_nodes(part)
            if terms is None:
                on_edges.append((part, columns))
            else:
                on_nodes += [(load, scale, columns) for scale, load in terms]
        return on_nodes, on_edges

    def _terms_on_nodes(self, part: Expr) -> list[tuple[float, Load]] | None:
        found = []
        for scale, x in terms_of(part):
            if isinstance(x, Mapped) and not self._split(x.product.inner)[1]:
                found += [(scale * k, y) for k, y in self._terms_on_nodes(self._resolved(x)) or ()]
            elif isinstance(x, Constant):
                found.append((scale, Load(self._full(1, x.width, x.number), "all")))
            elif isinstance(x, Load) and x.rows != "edge":
                found.append((scale, x))
            else:
                return None
        return found

    def _node_width(self, x: Expr) -> int:
        return x.width - sum(part.width for part, _ in self._split(x)[1])

    def _outer_on_nodes(self, a: Expr, b: Load) -> Array:
        if not isinstance(b.rows, End):
            return self.sum_edges(a).T * self._features(b)
        sums, features = self._kept_sums(a, b.rows), self._features(b)
        result = self.arrays.matmul(sums.T, features)
        if self.arrays.is_known_finite(result):
            return result
        # A node without edges may hold a NaN.
        return self.arrays.matmul(sums.T, self.arrays.zero_unsent(features, b.rows))

    def _reduce(self, x: Expr, end: End, how: str, out: Array, initial: Array | None) -> None:
        """A sum of products that are yet to be worked out is a product of sums."""
        waiting, rest = [], []
        for scale, term in terms_of(x) if how == "sum" else ():
            if isinstance(term, Mapped) and term.product.resolved is None:
                waiting.append((scale, term))
            else:
                rest.append(term * scale)
        if rest or not waiting:
            program = self._program(_sum(rest) if waiting else x, end)
            self.observer.ran(program.reduce(end.sorted()[0], how, out, initial))
            initial = out
        for scale, term in waiting:
            matrix = scale * self._chosen(term.product.matrix, term.columns)
            rows = self.arrays.matmul(self._kept_sums(term.product.inner, end), matrix)
            if not self.arrays.is_known_finite(matrix):
                rows = self.arrays.zero_unsent(rows, end)
            self._add_rows(rows, initial, out)
            initial = out

    def _add_rows(self, rows: Array, others: Array | None, out: Array) -> None:
        total = Load(rows, "edge") + (0 if others is None else Load(others, "edge"))
        dataclasses.replace(self, edges=len(rows)).store(total, out)

    def _kept_sums(self, x: Expr, end: End) -> Array:
        """The gradients of a matrix, of its bias and of its operand all need them."""
        sums = self.reduce(x, end, "sum")
        x.sums = {**(x.sums or {}), end: sums}
        return sums

    def _features(self, x: Load) -> Array:
        return self.arrays.cast(self._chosen(x.array, x.columns), self.dtype)

    def _chosen(self, array: Array, columns: Columns) -> Array:
        """A view, if the columns are a run."""
        if columns is None:
            return array
        is_run = _is_run(columns)
        return array[
            :, slice(columns[0], columns[-1] + 1) if is_run else self.arrays.table(columns)
        ]

    def _program(self, x: Expr, order: End | None = None) -> _core.EdgeProgram:
        program = self.arrays.program(self.dtype, self.edges, x.width)
        return written(program, x, order, self._resolved)

    def _empty(self, rows: int, width: int) -> Array:
        return self.arrays.empty(rows, width, self.dtype)

    def _full(self, rows: int, width: int, number: float) -> Array:
        out = self._empty(rows, width)
        out[:] = number
        return out


def _sum(terms: list[Expr]) -> Expr:
    return functools.reduce(operator.add, terms)


def _is_run(columns: Columns) -> bool:
    return columns is None or bool((np.diff(columns) == 1).all())
