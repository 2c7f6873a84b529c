"""Products with matrices, and the rewrites that move them off the edges.

A product with a matrix commutes with a gather and with a sum. So a product of rows of nodes is made
before they are gathered, and a sum of products is a product of sums. Only a matrix between two
nonlinear steps is multiplied on the edges.

Each edge may pick its matrix by a *key*, such as its relation. Then the same holds with the pairs
of a key and a node in place of the nodes, and there is one product for each key.

A product has *blocks*: equal runs of features, such as heads, each with a matrix of its own.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sprat import _core
from sprat._arguments import Array
from sprat._message._columns import numbered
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
from sprat._thresholds import SMALLEST_PRODUCT

_Evaluator = Evaluator[Any]


def repays(evaluator: _Evaluator, matrix: int, keys: End | None = None) -> bool:
    """Whether each of many products, with a matrix of that many elements, is worth a call."""
    return SMALLEST_PRODUCT.is_reached_by(evaluator.edges * matrix // (keys.size if keys else 1))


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

    def multiplied(self) -> Expr:
        factors: dict[tuple[Load, int], Array] = {}
        terms = _terms(self.evaluator, self.inner, len(self.matrices), "a matrix on the edges")
        for scale, load, block, columns in terms:
            matrix = scale * self.matrices[block][..., columns, :]
            factors[load, block] = factors.get((load, block), 0) + matrix
        found: dict[Rows, dict[int, Array]] = {}
        for (load, block), matrix in factors.items():
            rows, features = load.rows, _features(self.evaluator, load)
            if self.keys is None:
                product = self.evaluator.arrays.matmul(features, matrix)
            else:
                pairs = _paired(self.keys, rows)
                rows, features = pairs.of_edges, _of_pairs(features, pairs)
                product = self._by_keys(features, matrix, pairs)
            blocks = found.setdefault(rows, {})
            if block in blocks:
                product += blocks[block]
            blocks[block] = product
        return total([Load(self._side_by_side(blocks), rows) for rows, blocks in found.items()])

    def sums(self, end: End, columns: Columns) -> Array:
        narrowed = self.narrowed(columns)
        assert isinstance(narrowed.product, MatrixProduct)
        return _chosen(self.evaluator, narrowed.product._all_sums(end), narrowed.columns)

    def narrowed(self, columns: Columns) -> Mapped:
        if columns is None or len(self.matrices) > 1:
            return Mapped(self, columns)
        matrix = _chosen(self.evaluator, self.matrices[0], columns)
        return Mapped(MatrixProduct(self.evaluator, self.inner, [matrix], self.keys))

    def _all_sums(self, end: End) -> Array:
        evaluator, arrays = self.evaluator, self.evaluator.arrays
        pairs = self.keys and self.keys.paired(end)
        sums = _kept_sums(evaluator, self.inner, pairs.of_edges if pairs else end)
        blocks = {}
        for block, matrix in enumerate(self.matrices):
            own = sums[:, _run(block, matrix.shape[-2])]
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
            out[:, _run(block, rows.shape[1])] = rows
        return out


class OuterProduct(Product):
    """Of each block of `a` with that of `b`. It is the gradient of a matrix for each edge."""

    def __init__(self, evaluator: _Evaluator, a: Expr, b: Expr, blocks: int) -> None:
        self.evaluator, self.a, self.b, self.blocks = evaluator, a, b, blocks
        self.width, self.depth = a.width * b.width // blocks, max(a.depth, b.depth)

    def multiplied(self) -> Expr:
        of_a, of_b = (numbered((self.blocks, x.width // self.blocks)) for x in (self.a, self.b))
        left, right = (x.flatten() for x in np.broadcast_arrays(of_a[..., None], of_b[:, None]))
        return self.evaluator.spread(self.a, left) * self.evaluator.spread(self.b, right)

    def sums(self, end: End, columns: Columns) -> Array | None:
        if not repays(self.evaluator, self.width // self.blocks, end):
            return None
        sums = sum_outer_products(self.evaluator, self.a, self.b, self.blocks, end)
        return _chosen(self.evaluator, sums.reshape(end.size, -1), columns)


def sum_outer_products(
    evaluator: _Evaluator, a: Expr, b: Expr, blocks: int, keys: End | None = None
) -> Array:
    """`a.T @ b`, which is the gradient of a matrix, as keys x blocks x rows x columns."""
    if _width_on_nodes(evaluator, a) * b.width > _width_on_nodes(evaluator, b) * a.width:
        return sum_outer_products(evaluator, b, a, blocks, keys).swapaxes(2, 3)
    count, rows, reason = keys.size if keys else 1, a.width // blocks, "the gradient of a matrix"
    out = evaluator.full(count * a.width, b.width // blocks, 0).reshape(count, blocks, rows, -1)
    arrays = evaluator.arrays
    for scale, load, block, columns in _terms(evaluator, b, blocks, reason):
        own, features = _run(block, rows), _features(evaluator, load)
        if keys:
            pairs = _paired(keys, load.rows)
            sums, features = _kept_sums(evaluator, a, pairs.of_edges), _of_pairs(features, pairs)
            for key, run in pairs.runs:
                product = arrays.matmul(sums[run, own].T, features[run])
                out[key, block, :, columns] += scale * product
            continue
        if isinstance(load.rows, End):
            sums = _kept_sums(evaluator, a, load.rows)[:, own]
            product = arrays.matmul(sums.T, features)
            if not arrays.is_known_finite(product):  # a node without edges may hold a NaN
                product = arrays.matmul(sums.T, arrays.zero_unsent(features, load.rows))
        elif load.rows == "all":
            product = evaluator.sum_edges(a)[:, own].T * features
        else:
            left = _features(evaluator, _in_memory(evaluator, a, reason))
            product = arrays.matmul(left[:, own].T, features)
        out[0, block, :, columns] += scale * product
    return out


# An expression, as a sum of arrays that can be multiplied


class _Term(NamedTuple):
    scale: float
    load: Load
    block: int
    columns: slice
    """Within the block."""


def _terms(evaluator: _Evaluator, x: Expr, blocks: int, reason: str) -> Iterator[_Term]:
    """A part that is no sum of rows of nodes is computed, for that reason."""
    size = x.width // blocks
    for part, columns in parts_of(x):
        terms = _on_nodes(evaluator, part) or [(1, _in_memory(evaluator, part, reason))]
        for block in range(columns.start // size, -(-columns.stop // size)):
            first = block * size
            start, stop = max(columns.start, first), min(columns.stop, first + size)
            for scale, load in terms:
                own = take(load, np.arange(start, stop) - columns.start)
                assert isinstance(own, Load)
                yield _Term(scale, own, block, slice(start - first, stop - first))


def _on_nodes(evaluator: _Evaluator, part: Expr) -> list[tuple[float, Load]] | None:
    """Its terms, if it is a sum of multiples of rows of nodes."""
    found = []
    for scale, x in terms_of(part):
        if isinstance(x, Mapped) and _is_of_nodes(x.product):
            found += [(scale * k, y) for k, y in _on_nodes(evaluator, x.resolved()) or ()]
        elif isinstance(x, Constant):
            found.append((scale, Load(evaluator.full(1, x.width, x.number), "all")))
        elif isinstance(x, Load) and x.rows != "edge":
            found.append((scale, x))
        else:
            return None
    return found


def _is_of_nodes(product: Product) -> bool:
    return (
        isinstance(product, MatrixProduct)
        and _width_on_nodes(product.evaluator, product.inner) == product.inner.width
    )


def _width_on_nodes(evaluator: _Evaluator, x: Expr) -> int:
    return sum(part.width for part, _ in parts_of(x) if _on_nodes(evaluator, part))


def _in_memory(evaluator: _Evaluator, x: Expr, reason: str) -> Load:
    """Features of the edges are multiplied where they lie."""
    if isinstance(x, Load) and x.rows == "edge" and _is_run(x.columns):
        return x
    return Load(evaluator.stored(x, reason), "edge")


def _kept_sums(evaluator: _Evaluator, x: Expr, end: End) -> Array:
    """The gradients of a matrix, of its bias and of its operand all need them."""
    sums = evaluator.reduce(x, end, "sum")
    x.sums = {**(x.sums or {}), end: sums}
    return sums


def _paired(keys: End, rows: Rows) -> Pairs:
    if isinstance(rows, End):
        return keys.paired(rows)
    return keys.paired(keys.each_edge if rows == "edge" else keys.one_node)


def _of_pairs(rows: Array, pairs: Pairs) -> Array:
    return _core.index_select(rows, 0, pairs.nodes.index, None)


def _features(evaluator: _Evaluator, x: Load) -> Array:
    features: Array = evaluator.arrays.cast(_chosen(evaluator, x.array, x.columns), evaluator.dtype)
    return features


def _chosen(evaluator: _Evaluator, array: Array, columns: Columns) -> Array:
    """A view, if the columns are a run."""
    if columns is None:
        return array
    is_run = _is_run(columns)
    chosen: Array = array[
        ..., slice(columns[0], columns[-1] + 1) if is_run else evaluator.arrays.table(columns)
    ]
    return chosen


def _is_run(columns: Columns) -> bool:
    return columns is None or bool((np.diff(columns) == 1).all())


def _run(block: int, size: int) -> slice:
    return slice(block * size, (block + 1) * size)
