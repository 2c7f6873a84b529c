"""The factors of products on the edges: which are worth what, and the arrays that hold them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeGuard

import numpy as np

from sprat import _core
from sprat._arguments import Array
from sprat._message._arrays import Arrays
from sprat._message._ends import End, Pairs
from sprat._message._evaluator import Evaluator
from sprat._message._expressions import (
    Columns,
    Expr,
    Load,
    Rows,
)
from sprat._thresholds import CANCELLATION, SMALLEST_PRODUCT, THICK_SIDE

_Evaluator = Evaluator[Any]
_SAMPLE = np.arange(64) * (5**0.5 - 1) / 2 % 1
"""Places among the edges, in steps of the golden ratio, which no pattern of theirs keeps."""


def repays(evaluator: _Evaluator, matrix: int, keys: End | None = None) -> bool:
    """Whether each of many products, with a matrix of that many elements, is worth a call."""
    return SMALLEST_PRODUCT.is_reached_by(evaluator.edges * matrix // (keys.size if keys else 1))


def is_thin(arrays: Arrays, short: int, long: int) -> bool:
    """Whether edge programs multiply by a matrix with those sides."""
    return arrays.has_products and short < long and not THICK_SIDE.is_reached_by(short)


def may_cancel(evaluator: _Evaluator, terms: Sequence[tuple[float, Load]]) -> bool:
    """Whether their sum may be far smaller than they are, as is the gap between two close points.
    A sum of their products with a matrix would then lose its digits.

    It is judged by a sample of the edges. Where nothing may be read, any difference may.
    """
    if len(terms) < 2 or not evaluator.edges:
        return False
    if not evaluator.arrays.are_on_host:
        return len({scale < 0 for scale, _ in terms}) > 1
    edges = (_SAMPLE * evaluator.edges).astype(np.int64)
    with np.errstate(all="ignore"):
        ratios = _cancellation([scale * _rows_at(x, edges) for scale, x in terms], 1)
    ratios = np.sort(ratios[np.isfinite(ratios)])  # a self-loop's gap is exactly 0 either way
    return len(ratios) > 0 and CANCELLATION.is_reached_by(float(ratios[len(ratios) * 3 // 4]))


def have_cancelled(evaluator: _Evaluator, terms: Sequence[Array]) -> bool:
    """Whether the sum of these matrices has lost its digits."""
    if len(terms) < 2 or not evaluator.arrays.are_on_host:
        return False
    with np.errstate(all="ignore"):
        return CANCELLATION.is_reached_by(float(_cancellation(terms, None)))


def _cancellation(terms: Sequence[Array], axis: int | None) -> Array:
    """The norms of the terms, over that of their sum."""
    stack = np.array(terms, np.float64)
    norms = [np.sqrt(np.square(x).sum(axis)) for x in (*stack, stack.sum(0))]
    ratios: Array = sum(norms[:-1]) / norms[-1]
    return ratios


def _rows_at(x: Load, edges: Array) -> Array:
    own = x.rows.index[edges] if isinstance(x.rows, End) else edges * (x.rows == "edge")
    rows = x.array[own].astype(np.float64)
    rows = rows if x.matrix is None else np.einsum("ek,kf->ef", rows, x.matrix)
    return rows if x.columns is None else rows[:, x.columns]


def lies_in_memory(x: Expr) -> TypeGuard[Load]:
    return isinstance(x, Load) and x.is_stored and _is_run(x.columns)


def in_memory(evaluator: _Evaluator, x: Expr, reason: str) -> Load:
    """Features of the edges are multiplied where they lie."""
    return x if lies_in_memory(x) else Load(evaluator.stored(x, reason), "edge")


def kept_sums(evaluator: _Evaluator, x: Expr, end: End) -> Array:
    """The gradients of a matrix, of its bias and of its operand all need them."""
    sums = evaluator.reduce(x, end, "sum")
    x.sums = {**(x.sums or {}), end: sums}
    return sums


def paired(keys: End, rows: Rows) -> Pairs:
    if isinstance(rows, End):
        return keys.paired(rows)
    return keys.paired(keys.each_edge if rows == "edge" else keys.one_node)


def of_pairs(rows: Array, pairs: Pairs) -> Array:
    return _core.index_select(rows, 0, pairs.nodes.index, None)


def features_in(evaluator: _Evaluator, x: Load) -> Array:
    """Of a projection, they are those that it projects."""
    columns = x.columns if x.matrix is None else None
    features: Array = evaluator.arrays.cast(
        chosen_columns(evaluator, x.array, columns), evaluator.dtype
    )
    return features


def matrix_of(evaluator: _Evaluator, x: Expr) -> Array | None:
    """If it is a projection."""
    if isinstance(x, Load) and x.matrix is not None:
        return chosen_columns(evaluator, x.matrix, x.columns)
    return None


def composed(evaluator: _Evaluator, first: Array, then: Array) -> Array:
    """`then` may be a stack."""
    if then.ndim > 2:
        return np.stack([composed(evaluator, first, each) for each in then])
    product: Array = evaluator.arrays.matmul(first, then)
    return product


def chosen_columns(evaluator: _Evaluator, array: Array, columns: Columns) -> Array:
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


def block_columns(block: int, size: int) -> slice:
    return slice(block * size, (block + 1) * size)
