"""Products with matrices, and the rewrites that move them off the edges.

A product with a matrix commutes with a gather and with a sum. So a product of rows of nodes is made
before they are gathered, and a sum of products is a product of sums. Only a matrix between two
nonlinear steps is multiplied on the edges. If it is *thin*, as one that projects a few features of
the edges is, the edge programs multiply by it, and its wide side is never stored.

Each edge may pick its matrix by a *key*, such as its relation. Then the same holds with the pairs
of a key and a node in place of the nodes, and there is one product for each key.

A product has *blocks*: equal runs of features, such as heads, each with a matrix of its own.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sprat._arguments import Array
from sprat._message._ends import End, Pairs
from sprat._message._evaluator import Evaluator
from sprat._message._expressions import (
    Columns,
    Constant,
    Expr,
    Load,
    Mapped,
    Product,
    Rows,
    parts_of,
    take,
    terms_of,
    total,
)
from sprat._message._factors import (
    block_columns,
    chosen_columns,
    composed,
    features_in,
    in_memory,
    is_thin,
    kept_sums,
    lies_in_memory,
    matrix_of,
    may_cancel,
    of_pairs,
    paired,
)

_Evaluator = Evaluator[Any]


class MatrixProduct(Product):
    """Each block of `inner`, times its matrix. With `keys`, each is a stack of one for each."""

    def __init__(
        self,
        evaluator: _Evaluator,
        inner: Expr,
        matrices: Sequence[Array],
        keys: End | None = None,
    ) -> None:
        self.evaluator, self.inner, self.matrices, self.keys = evaluator, inner, matrices, keys
        self.width, self.depth = len(matrices) * matrices[0].shape[-1], inner.depth
        self.is_single = keys is None and len(matrices) == 1

    def multiplied(self) -> Expr:
        factors: dict[tuple[Expr, int], Array] = {}
        for x, block, matrix in self._factors():
            factors[x, block] = factors.get((x, block), 0) + matrix
        projections: list[Expr] = []
        found: dict[Rows, dict[int, Array]] = {}
        for (x, block), matrix in factors.items():
            if isinstance(x, Load) and x.rows == "edge" and self.projects(matrix.shape[-2]):
                projections.append(Load(features_in(self.evaluator, x), "edge", matrix=matrix))
                continue
            rows, product = self._product(x, matrix)
            blocks = found.setdefault(rows, {})
            if block in blocks:
                product += blocks[block]
            blocks[block] = product
        loads = [Load(self._side_by_side(blocks), rows) for rows, blocks in found.items()]
        return total([*loads, *projections])

    def projects(self, features: int) -> bool:
        """Whether its product with that many features of the edges is a projection."""
        return self.is_single and is_thin(self.evaluator.arrays, features, self.width)

    def _factors(self) -> Iterator[tuple[Expr, int, Array]]:
        """Each term of each block, and its matrix. Only a thin one meets a term that is no load."""
        evaluator, (inputs, outputs) = self.evaluator, self.matrices[0].shape[-2:]
        narrows = self.keys is None and is_thin(evaluator.arrays, outputs, inputs)

        def kept(part: Expr) -> Expr:
            return part if narrows else in_memory(evaluator, part, "a matrix on the edges")

        for scale, x, block, columns in terms_in_blocks(
            evaluator, self.inner, len(self.matrices), kept
        ):
            matrix = scale * self.matrices[block][..., columns, :]
            if products := waiting_products(x):
                for inner, first in products:
                    both = MatrixProduct(evaluator, inner, [composed(evaluator, first, matrix)])
                    yield from ((term, block, each) for term, _, each in both._factors())
            elif (own := matrix_of(evaluator, x)) is not None:
                yield x, block, composed(evaluator, own, matrix)
            else:
                yield x, block, matrix

    def _product(self, x: Expr, matrix: Array) -> tuple[Rows, Array]:
        if not isinstance(x, Load) or (x.is_stored and not lies_in_memory(x)):
            return "edge", self.evaluator.dot_products(x, matrix.T)
        features = features_in(self.evaluator, x)
        if self.keys is None:
            return x.rows, self.evaluator.arrays.matmul(features, matrix)
        pairs = paired(self.keys, x.rows)
        return pairs.of_edges, self._by_keys(of_pairs(features, pairs), matrix, pairs)

    def sums(self, end: End, columns: Columns) -> Array:
        narrowed = self.narrowed(columns)
        assert isinstance(narrowed.product, MatrixProduct)
        return chosen_columns(self.evaluator, narrowed.product._all_sums(end), narrowed.columns)

    def narrowed(self, columns: Columns) -> Mapped:
        if columns is None or len(self.matrices) > 1:
            return Mapped(self, columns)
        matrix = chosen_columns(self.evaluator, self.matrices[0], columns)
        return Mapped(MatrixProduct(self.evaluator, self.inner, [matrix], self.keys))

    def _all_sums(self, end: End) -> Array:
        evaluator, arrays = self.evaluator, self.evaluator.arrays
        pairs = self.keys and self.keys.paired(end)
        sums = kept_sums(evaluator, self.inner, pairs.of_edges if pairs else end)
        blocks = {}
        for block, matrix in enumerate(self.matrices):
            own = sums[:, block_columns(block, matrix.shape[-2])]
            blocks[block] = (
                self._by_keys(own, matrix, pairs) if pairs else arrays.matmul(own, matrix)
            )
        rows = self._side_by_side(blocks)
        if pairs:
            return evaluator.over(len(rows)).reduce(Load(rows, "edge"), pairs.nodes, "sum")
        is_finite = all(map(arrays.is_known_finite, self.matrices))
        return rows if is_finite else arrays.zero_unsent(rows, end)

    def _by_keys(self, rows: Array, matrices: Array, pairs: Pairs) -> Array:
        out = self.evaluator.empty(len(rows), matrices.shape[-1])
        for key, run in pairs.runs:
            self.evaluator.arrays.matmul(rows[run], matrices[key], out[run])
        return out

    def _side_by_side(self, blocks: dict[int, Array]) -> Array:
        """With zeros for those that are missing."""
        first = next(iter(blocks.values()))
        if len(self.matrices) == 1:
            return first
        out = self.evaluator.full(len(first), self.width, 0)
        for block, rows in blocks.items():
            out[:, block_columns(block, rows.shape[1])] = rows
        return out


# An expression, as a sum of arrays that can be multiplied


class _Term(NamedTuple):
    scale: float
    value: Expr
    block: int
    columns: slice
    """Within the block."""


def terms_in_blocks(
    evaluator: _Evaluator, x: Expr, blocks: int, otherwise: Callable[[Expr], Expr]
) -> Iterator[_Term]:
    """A part that is not linear is one term: what `otherwise` makes of it."""
    for part, columns in parts_of(x):
        terms: Sequence[tuple[float, Expr]] = linear_terms(evaluator, part) or [
            (1, otherwise(part))
        ]
        for block, own, within in blocks_of(columns, x.width // blocks):
            yield from (_Term(scale, take(term, own), block, within) for scale, term in terms)


def blocks_of(columns: slice, size: int) -> Iterator[tuple[int, Array, slice]]:
    """Each that some columns meet, with which of them it has, and their places in it."""
    for block in range(columns.start // size, -(-columns.stop // size)):
        first = block * size
        start, stop = max(columns.start, first), min(columns.stop, first + size)
        yield block, np.arange(start, stop) - columns.start, slice(start - first, stop - first)


def linear_terms(evaluator: _Evaluator, part: Expr) -> list[tuple[float, Load]] | None:
    """Its terms, if it is a sum of multiples of rows of nodes and of projections, which do not
    cancel."""
    found = []
    for scale, x in terms_of(part):
        if isinstance(x, Mapped) and _is_linear(x.product):
            if (terms := linear_terms(evaluator, x.resolved())) is None:
                return None
            found += [(scale * k, y) for k, y in terms]
        elif isinstance(x, Constant):
            found.append((scale, Load(evaluator.full(1, x.width, x.number), "all")))
        elif isinstance(x, Load) and not x.is_stored:
            found.append((scale, x))
        else:
            return None
    return None if may_cancel(evaluator, found) else found


def _is_linear(product: Product) -> bool:
    """Whether its value will be, which then costs nothing on the edges."""
    return isinstance(product, MatrixProduct) and all(
        linear_terms(product.evaluator, part)
        or (lies_in_memory(part) and product.projects(part.width))
        for part, _ in parts_of(product.inner)
    )


def waiting_products(x: Expr) -> list[tuple[Expr, Array]] | None:
    """The factors of each, if it is a sum of products that would be multiplied on the edges."""
    found = []
    for scale, term in terms_of(x):
        if not (isinstance(term, Mapped) and term.is_waiting):
            return None
        product = term.product
        if not (isinstance(product, MatrixProduct) and product.is_single) or _is_linear(product):
            return None
        matrix = chosen_columns(product.evaluator, product.matrices[0], term.columns)
        found.append((product.inner, scale * matrix))
    return found
