"""Outer products on the edges, whose sums are the gradients of matrices. See `_products.py`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from sprat._arguments import Array
from sprat._message._columns import numbered
from sprat._message._ends import End
from sprat._message._evaluator import Evaluator
from sprat._message._expressions import (
    Columns,
    Expr,
    Load,
    Product,
    parts_of,
    take,
)
from sprat._message._factors import (
    block_columns,
    chosen_columns,
    features_in,
    have_cancelled,
    in_memory,
    is_thin,
    kept_sums,
    matrix_of,
    of_pairs,
    paired,
    repays,
)
from sprat._message._products import blocks_of, linear_terms, waiting_products

_Evaluator = Evaluator[Any]
_OF_A_MATRIX = "the gradient of a matrix"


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
        return chosen_columns(self.evaluator, sums.reshape(end.size, -1), columns)


def sum_outer_products(
    evaluator: _Evaluator, a: Expr, b: Expr, blocks: int, keys: End | None = None
) -> Array:
    """`a.T @ b`, which is the gradient of a matrix, as keys x blocks x rows x columns."""
    if _ease(evaluator, a, b) > _ease(evaluator, b, a):
        return sum_outer_products(evaluator, b, a, blocks, keys).swapaxes(2, 3)
    count, rows = keys.size if keys else 1, a.width // blocks
    out = evaluator.full(count * a.width, b.width // blocks, 0).reshape(count, blocks, rows, -1)
    for part, columns in parts_of(b):
        terms = linear_terms(evaluator, part)
        for block, own, within in blocks_of(columns, b.width // blocks):
            with_a = partial(_by_key, evaluator, a, block_columns(block, rows), keys)
            products = [with_a(take(x, own)) * scale for scale, x in terms or ()]
            # One edge is enough for that: a self-loop, whose gap of 0 meets a huge gradient.
            if not products or have_cancelled(evaluator, products):
                products = [with_a(take(in_memory(evaluator, part, _OF_A_MATRIX), own))]
            for product in products:
                out[:, block, :, within] += product
    return out


def _by_key(evaluator: _Evaluator, a: Expr, own: slice, keys: End | None, load: Expr) -> Array:
    """Of some columns of `a` with a load, as keys x rows x columns."""
    assert isinstance(load, Load)
    count, matrix = keys.size if keys else 1, matrix_of(evaluator, load)
    out = evaluator.full(count * (own.stop - own.start), load.width, 0)
    out = out.reshape(count, -1, load.width)
    for key, product in _outer_sums(evaluator, a, own, load, keys):
        out[key] = product if matrix is None else evaluator.arrays.matmul(product, matrix)
    return out


def _outer_sums(
    evaluator: _Evaluator, a: Expr, own: slice, load: Load, keys: End | None
) -> Iterator[tuple[int, Array]]:
    """For each key, of some columns of `a` with a load's features."""
    arrays, features = evaluator.arrays, features_in(evaluator, load)
    if keys:
        pairs = paired(keys, load.rows)
        sums, features = kept_sums(evaluator, a, pairs.of_edges), of_pairs(features, pairs)
        for key, run in pairs.runs:
            yield key, arrays.matmul(sums[run, own].T, features[run])
    elif isinstance(load.rows, End):
        sums = kept_sums(evaluator, a, load.rows)[:, own]
        product = arrays.matmul(sums.T, features)
        if not arrays.is_known_finite(product):  # a node without edges may hold a NaN
            product = arrays.matmul(sums.T, arrays.zero_unsent(features, load.rows))
        yield 0, product
    elif load.rows == "all":
        yield 0, evaluator.sum_edges(a)[:, own].T * features
    elif is_thin(arrays, features.shape[1], own.stop - own.start):
        columns = take(a, np.arange(own.start, own.stop))
        sums = _weighted_sums(evaluator, columns, features)
        columns.edge_sum = sums[-1:]  # the gradient of the matrix's bias, which is asked for next
        yield 0, sums[:-1].T
    else:
        left = features_in(evaluator, in_memory(evaluator, a, _OF_A_MATRIX))
        yield 0, arrays.matmul(left[:, own].T, features)


def _weighted_sums(evaluator: _Evaluator, x: Expr, weights: Array) -> Array:
    """As the evaluator's. Those of a product are a product of them."""
    if (products := waiting_products(x)) is None:
        return evaluator.weighted_sums(x, weights)
    matmul = evaluator.arrays.matmul
    first, *rest = (matmul(_weighted_sums(evaluator, y, weights), m) for y, m in products)
    sums: Array = sum(rest, first)
    return sums


def _ease(evaluator: _Evaluator, x: Expr, other: Expr) -> float:
    """How cheaply `x` is taken apart for a product with the other, as a mean over its columns.

    Rows of nodes score 1, thin rows of edges a half, and what must be stored nothing.
    """

    def of(part: Expr) -> float:
        if terms := linear_terms(evaluator, part):
            return 1 if all(load.matrix is None for _, load in terms) else 0.5
        return 0.5 if is_thin(evaluator.arrays, part.width, other.width) else 0

    return sum(of(part) * part.width for part, _ in parts_of(x)) / x.width
