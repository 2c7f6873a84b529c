"""A row of features for each edge, as an expression that never changes.

Every choice of columns is pushed down into the loads, and every concatenation is pulled up to the
top. So each part of an expression is elementwise, which is what the core's engine runs.
"""

from __future__ import annotations

import abc
import functools
import itertools
import operator
from collections.abc import Iterator, Sequence
from typing import Literal, TypeAlias

import numpy as np

from sprat._arguments import Array
from sprat._message._ends import End

Columns: TypeAlias = Array | None
"""For each feature, the column that it is. None is all of them, in order."""
Rows: TypeAlias = End | Literal["edge", "all"]
"""An array has a row for each node at an end, one for each edge, or one for all."""


class Expr:
    depth = size = 1
    """Of its tree."""
    stored: Array | None = None
    """Its value, once that has had to be computed."""
    sums: dict[End, Array] | None = None
    """Its sums into the nodes, where a product with a matrix has needed them."""
    edge_sum: Array | None = None
    """And its sum over all edges, where such a product gave that too."""

    def __init__(self, width: int) -> None:
        self.width = width

    def __add__(self, other: Expr | float) -> Expr:
        return apply("add", self, other)

    def __sub__(self, other: Expr | float) -> Expr:
        return apply("sub", self, other)

    def __rsub__(self, other: float) -> Expr:
        return apply("sub", other, self)

    def __mul__(self, other: Expr | float) -> Expr:
        return apply("mul", self, other)

    def __truediv__(self, other: Expr | float) -> Expr:
        return apply("div", self, other)

    def __rtruediv__(self, other: float) -> Expr:
        return apply("div", other, self)

    def __neg__(self) -> Expr:
        return self * -1

    def __lt__(self, other: Expr | float) -> Expr:
        return apply("less", self, other)

    def __le__(self, other: Expr | float) -> Expr:
        return apply("less_equal", self, other)

    def __gt__(self, other: Expr | float) -> Expr:
        return apply("less", other, self)

    def __ge__(self, other: Expr | float) -> Expr:
        return apply("less_equal", other, self)

    __radd__, __rmul__ = __add__, __mul__


class Constant(Expr):
    def __init__(self, number: float, width: int) -> None:
        self.number, self.width = float(number), width


class Load(Expr):
    def __init__(
        self, array: Array, rows: Rows, columns: Columns = None, matrix: Array | None = None
    ) -> None:
        """With a matrix it is a *projection*, and the columns are those of the array times that.

        Nothing may write to either afterwards.
        """
        self.array, self.rows, self.columns, self.matrix = array, rows, columns, matrix
        self.width = (array if matrix is None else matrix).shape[1]
        if columns is not None:
            self.width = len(columns)

    @property
    def is_stored(self) -> bool:
        """Whether its value is columns of its array."""
        return self.rows == "edge" and self.matrix is None

    @property
    def is_whole(self) -> bool:
        """Whether its value is its array."""
        return self.is_stored and self.columns is None


class Apply(Expr):
    """One of the core's opcodes or unary operations."""

    def __init__(self, name: str, operands: Sequence[Expr]) -> None:
        self.name, self.operands, self.width = name, operands, operands[0].width
        self.depth = 1 + max([x.depth for x in operands])
        self.size = 1 + sum([x.size for x in operands])


class Product(abc.ABC):
    """A product of matrices. It waits, since a sum of it need never be worked out on the edges."""

    width: int
    depth: int
    resolved: Expr | None = None

    @abc.abstractmethod
    def multiplied(self) -> Expr:
        """Its value, in one part."""

    @abc.abstractmethod
    def sums(self, end: End, columns: Columns) -> Array | None:
        """Of those columns, into each node. None if it is better worked out on the edges."""

    def narrowed(self, columns: Columns) -> Mapped:
        """Those columns, of a product that works out no others if that can be."""
        return Mapped(self, columns)


class Mapped(Expr):
    """Columns of a product."""

    def __init__(self, product: Product, columns: Columns = None) -> None:
        self.product, self.columns = product, columns
        self.width = product.width if columns is None else len(columns)
        self.depth = product.depth + 4

    @property
    def is_waiting(self) -> bool:
        return self.product.resolved is None

    def resolved(self) -> Expr:
        if self.product.resolved is None:
            self.product.resolved = self.product.multiplied()
        return take(self.product.resolved, self.columns)


class Concat(Expr):
    def __init__(self, parts: Sequence[Expr]) -> None:
        self.parts = parts
        self.bounds = [0, *itertools.accumulate(part.width for part in parts)]
        self.width = self.bounds[-1]
        self.depth, self.size = max(x.depth for x in parts), max(x.size for x in parts)


def parts_of(x: Expr) -> Iterator[tuple[Expr, slice]]:
    """Each with its columns."""
    if isinstance(x, Concat):
        yield from zip(x.parts, itertools.starmap(slice, itertools.pairwise(x.bounds)), strict=True)
    else:
        yield x, slice(0, x.width)


def concat(operands: Sequence[Expr]) -> Expr:
    parts = [part for x in operands for part, _ in parts_of(x)]
    return parts[0] if len(parts) == 1 else Concat(parts)


def apply(name: str, *operands: Expr | float) -> Expr:
    """At least one is an expression, and those have one width."""
    width = next(x.width for x in operands if isinstance(x, Expr))
    given = [x if isinstance(x, Expr) else Constant(x, width) for x in operands]
    bounds = sorted({bound for x in given if isinstance(x, Concat) for bound in x.bounds})
    if bounds:
        pieces = itertools.starmap(np.arange, itertools.pairwise(bounds))
        return concat([apply(name, *(take(x, piece) for x in given)) for piece in pieces])
    if name in ("add", "mul"):
        for x, other in (given, given[::-1]):
            if isinstance(other, Constant) and other.number == (name == "mul"):
                return x
    return Apply(name, given)


def where(condition: Expr, a: Expr | float, b: Expr | float) -> Expr:
    return apply("where", condition, a, b)


def total(terms: Sequence[Expr]) -> Expr:
    """In pairs, which keeps its tree shallow."""
    if len(terms) < 4:
        return functools.reduce(operator.add, terms)
    return total(terms[: len(terms) // 2]) + total(terms[len(terms) // 2 :])


def take(x: Expr, columns: Columns) -> Expr:
    if columns is None or is_every_column(columns, x.width):
        return x
    if not isinstance(x, Concat):
        return _taken(x, columns, {})
    owners = np.searchsorted(x.bounds, columns, "right") - 1
    starts = [0, *(np.flatnonzero(np.diff(owners)) + 1), len(columns)]
    return concat(
        [
            take(x.parts[owners[start]], columns[start:stop] - x.bounds[owners[start]])
            for start, stop in itertools.pairwise(starts)
        ]
    )


def is_every_column(columns: Array, width: int) -> bool:
    return len(columns) == width and bool((columns == np.arange(width)).all())


def _taken(x: Expr, columns: Array, done: dict[Expr, Expr]) -> Expr:
    if x in done:
        return done[x]
    result: Expr
    if x.stored is not None:
        result = Load(x.stored, "edge", columns)
    elif isinstance(x, Load):
        chosen = columns if x.columns is None else x.columns[columns]
        result = Load(x.array, x.rows, chosen, x.matrix)
    elif isinstance(x, Mapped):
        result = Mapped(x.product, columns if x.columns is None else x.columns[columns])
    elif isinstance(x, Apply):
        result = Apply(x.name, [_taken(operand, columns, done) for operand in x.operands])
    else:
        assert isinstance(x, Constant)
        result = Constant(x.number, len(columns))
    done[x] = result
    return result


def terms_of(x: Expr, scale: float = 1) -> Iterator[tuple[float, Expr]]:
    """A part, as a sum of multiples of expressions that are not sums."""
    if isinstance(x, Apply) and x.name in ("add", "sub"):
        yield from terms_of(x.operands[0], scale)
        yield from terms_of(x.operands[1], scale if x.name == "add" else -scale)
        return
    if isinstance(x, Apply) and x.name == "mul":
        for factor, other in (x.operands, x.operands[::-1]):
            if isinstance(factor, Constant) and 2**-20 < abs(scale * factor.number) < 2**20:
                yield from terms_of(other, scale * factor.number)
                return
    yield scale, x
