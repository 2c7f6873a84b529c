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

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from sprat import _core
from sprat._arguments import Array
from sprat._message._arrays import Arrays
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
from sprat._thresholds import SMALLEST_PRODUCT, THICK_SIDE

_Evaluator = Evaluator[Any]
_OF_A_MATRIX = "the gradient of a matrix"


def repays(evaluator: _Evaluator, matrix: int, keys: End | None = None) -> bool:
    """Whether each of many products, with a matrix of that many elements, is worth a call."""
    return SMALLEST_PRODUCT.is_reached_by(evaluator.edges * matrix // (keys.size if keys else 1))


def is_thin(arrays: Arrays, short: int, long: int) -> bool:
    """Whether a matrix with those sides is."""
    return arrays.has_products and short < long and not THICK_SIDE.is_reached_by(short)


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
                projections.append(Load(_features(self.evaluator, x), "edge", matrix=matrix))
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
        reason = None if narrows else "a matrix on the edges"
        for scale, x, block, columns in _terms(evaluator, self.inner, len(self.matrices), reason):
            matrix = scale * self.matrices[block][..., columns, :]
            if products := _waiting_products(x):
                for inner, first in products:
                    both = MatrixProduct(evaluator, inner, [_composed(evaluator, first, matrix)])
                    yield from ((term, block, each) for term, _, each in both._factors())
            elif (own := _matrix_of(evaluator, x)) is not None:
                yield x, block, _composed(evaluator, own, matrix)
            else:
                yield x, block, matrix

    def _product(self, x: Expr, matrix: Array) -> tuple[Rows, Array]:
        if not isinstance(x, Load):
            return "edge", self.evaluator.dot_products(x, matrix.T)
        features = _features(self.evaluator, x)
        if self.keys is None:
            return x.rows, self.evaluator.arrays.matmul(features, matrix)
        pairs = _paired(self.keys, x.rows)
        return pairs.of_edges, self._by_keys(_of_pairs(features, pairs), matrix, pairs)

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
    if _ease(evaluator, a, b) > _ease(evaluator, b, a):
        return sum_outer_products(evaluator, b, a, blocks, keys).swapaxes(2, 3)
    count, rows = keys.size if keys else 1, a.width // blocks
    out = evaluator.full(count * a.width, b.width // blocks, 0).reshape(count, blocks, rows, -1)
    for scale, load, block, columns in _terms(evaluator, b, blocks, _OF_A_MATRIX):
        assert isinstance(load, Load)
        matrix = _matrix_of(evaluator, load)
        for key, product in _outer_sums(evaluator, a, _run(block, rows), load, keys):
            whole = product if matrix is None else evaluator.arrays.matmul(product, matrix)
            out[key, block, :, columns] += scale * whole
    return out


def _outer_sums(
    evaluator: _Evaluator, a: Expr, own: slice, load: Load, keys: End | None
) -> Iterator[tuple[int, Array]]:
    """For each key, of some columns of `a` with a load's features."""
    arrays, features = evaluator.arrays, _features(evaluator, load)
    if keys:
        pairs = _paired(keys, load.rows)
        sums, features = _kept_sums(evaluator, a, pairs.of_edges), _of_pairs(features, pairs)
        for key, run in pairs.runs:
            yield key, arrays.matmul(sums[run, own].T, features[run])
    elif isinstance(load.rows, End):
        sums = _kept_sums(evaluator, a, load.rows)[:, own]
        product = arrays.matmul(sums.T, features)
        if not arrays.is_known_finite(product):  # a node without edges may hold a NaN
            product = arrays.matmul(sums.T, arrays.zero_unsent(features, load.rows))
        yield 0, product
    elif load.rows == "all":
        yield 0, evaluator.sum_edges(a)[:, own].T * features
    elif is_thin(arrays, features.shape[1], own.stop - own.start):
        yield 0, _weighted_sums(evaluator, take(a, np.arange(own.start, own.stop)), features)[:-1].T
    else:
        left = _features(evaluator, _in_memory(evaluator, a, _OF_A_MATRIX))
        yield 0, arrays.matmul(left[:, own].T, features)


def _weighted_sums(evaluator: _Evaluator, x: Expr, weights: Array) -> Array:
    """The last row is kept, since the gradient of a matrix's bias is asked for next."""
    if products := _waiting_products(x):
        matmul = evaluator.arrays.matmul
        first, *rest = (matmul(_weighted_sums(evaluator, y, weights), m) for y, m in products)
        sums = sum(rest, first)
    else:
        sums = evaluator.weighted_sums(x, weights)
    x.edge_sum = sums[-1:]
    return sums


def _ease(evaluator: _Evaluator, x: Expr, other: Expr) -> float:
    """Of taking it apart for a product with the other. Rows of nodes are best, and then thin ones."""

    def of(part: Expr) -> float:
        if terms := _linear(evaluator, part):
            return 1 if all(load.matrix is None for _, load in terms) else 0.5
        return 0.5 if is_thin(evaluator.arrays, part.width, other.width) else 0

    return sum(of(part) * part.width for part, _ in parts_of(x)) / x.width


# An expression, as a sum of arrays that can be multiplied


class _Term(NamedTuple):
    scale: float
    value: Expr
    block: int
    columns: slice
    """Within the block."""


def _terms(evaluator: _Evaluator, x: Expr, blocks: int, reason: str | None) -> Iterator[_Term]:
    """A part that is not linear is computed, for that reason. With none, it is left as it is."""
    size = x.width // blocks
    for part, columns in parts_of(x):
        terms: Sequence[tuple[float, Expr]] = _linear(evaluator, part) or [
            (1, _in_memory(evaluator, part, reason) if reason else part)
        ]
        for block in range(columns.start // size, -(-columns.stop // size)):
            first = block * size
            start, stop = max(columns.start, first), min(columns.stop, first + size)
            for scale, term in terms:
                own = take(term, np.arange(start, stop) - columns.start)
                yield _Term(scale, own, block, slice(start - first, stop - first))


def _linear(evaluator: _Evaluator, part: Expr) -> list[tuple[float, Load]] | None:
    """Its terms, if it is a sum of multiples of rows of nodes and of projections."""
    found = []
    for scale, x in terms_of(part):
        if isinstance(x, Mapped) and _is_linear(x.product):
            if (terms := _linear(evaluator, x.resolved())) is None:
                return None
            found += [(scale * k, y) for k, y in terms]
        elif isinstance(x, Constant):
            found.append((scale, Load(evaluator.full(1, x.width, x.number), "all")))
        elif isinstance(x, Load) and not x.is_stored:
            found.append((scale, x))
        else:
            return None
    return found


def _is_linear(product: Product) -> bool:
    """Whether its value will be, which then costs nothing on the edges."""
    return isinstance(product, MatrixProduct) and all(
        _linear(product.evaluator, part) or (_lies_in_memory(part) and product.projects(part.width))
        for part, _ in parts_of(product.inner)
    )


def _waiting_products(x: Expr) -> list[tuple[Expr, Array]] | None:
    """The factors of each, if it is a sum of products that would be multiplied on the edges."""
    found = []
    for scale, term in terms_of(x):
        if not (isinstance(term, Mapped) and term.is_waiting):
            return None
        product = term.product
        if not (isinstance(product, MatrixProduct) and product.is_single) or _is_linear(product):
            return None
        matrix = _chosen(product.evaluator, product.matrices[0], term.columns)
        found.append((product.inner, scale * matrix))
    return found


def _lies_in_memory(x: Expr) -> TypeGuard[Load]:
    return isinstance(x, Load) and x.is_stored and _is_run(x.columns)


def _in_memory(evaluator: _Evaluator, x: Expr, reason: str) -> Load:
    """Features of the edges are multiplied where they lie."""
    return x if _lies_in_memory(x) else Load(evaluator.stored(x, reason), "edge")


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
    """Of a projection, they are those that it projects."""
    columns = x.columns if x.matrix is None else None
    features: Array = evaluator.arrays.cast(_chosen(evaluator, x.array, columns), evaluator.dtype)
    return features


def _matrix_of(evaluator: _Evaluator, x: Expr) -> Array | None:
    """If it is a projection."""
    if isinstance(x, Load) and x.matrix is not None:
        return _chosen(evaluator, x.matrix, x.columns)
    return None


def _composed(evaluator: _Evaluator, first: Array, then: Array) -> Array:
    """`then` may be a stack."""
    if then.ndim > 2:
        return np.stack([_composed(evaluator, first, each) for each in then])
    product: Array = evaluator.arrays.matmul(first, then)
    return product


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
