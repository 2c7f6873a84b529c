"""The rules of PyTorch's products of matrices. Each is a case of `bmm`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from sprat._arguments import Array
from sprat._message._columns import numbered
from sprat._message._ends import End
from sprat._message._expressions import Expr, Load, Mapped, take, total
from sprat._message._factors import repays
from sprat._message._outer_products import OuterProduct, sum_outer_products
from sprat._message._products import MatrixProduct
from sprat._thresholds import SUMMED_SLICES
from sprat.torch._arrays import ON_CORE
from sprat.torch._bridge import FLOATS
from sprat.torch._message._memory import MOST_FEATURES, Evaluator, Value
from sprat.torch._message._rules import Index, broadcast, operand

_Factor = Value | Tensor


class _Matrices(NamedTuple):
    """Those of one edge."""

    expr: Expr
    columns: Array
    """Where their elements are in it, as fold x rows x columns."""


def _bmm(evaluator: Evaluator, a: Any, b: Any) -> _Factor | None:
    if any(isinstance(x, Index) or len(x.shape) != 3 or 0 in x.shape for x in (a, b)):
        return None
    (batch, rows, inner), columns = a.shape, b.shape[2]
    if b.shape[:2] != (batch, inner) or a.dtype != b.dtype or a.dtype not in FLOATS[:2]:
        return None
    shape = batch, rows, columns
    match [x.dim if isinstance(x, Value) else None for x in (a, b)]:
        case [1, None]:
            dim, result = 1, _by_matrices(evaluator, a.expr, b)
        case [None, 2]:
            dim, result = 2, _by_matrices(evaluator, b.expr, a.mT)
        case [0, 0] | [0, None] | [None, 0]:
            dim, result = 0, _for_each_edge(evaluator, a, b)
        case [2, 1] | [2, None] | [None, 1]:
            return _over_edges(evaluator, a, b)
        case _:
            return None
    return None if result is None else Value(result, shape, dim, a.dtype)


def _expression(evaluator: Evaluator, x: _Factor, dim: int) -> Expr:
    return operand(evaluator, x, tuple(x.shape), dim)


def _by_matrices(evaluator: Evaluator, x: Expr, matrices: Tensor) -> Expr | None:
    """Every edge has the same."""
    _, rows, columns = matrices.shape
    if x.width > rows and not repays(evaluator, rows * columns):
        return None
    own = list(evaluator.arrays.snapshot(matrices))
    return Mapped(MatrixProduct(evaluator, x, own * (x.width // rows // len(own))))


def _over_edges(evaluator: Evaluator, a: _Factor, b: _Factor) -> Tensor | None:
    (batch, rows, inner), columns = a.shape, b.shape[2]
    blocks = batch * inner // evaluator.edges
    if blocks > 1 and not repays(evaluator, rows * columns):
        return None
    left, right = _expression(evaluator, a, 2), _expression(evaluator, b, 1)
    sums = evaluator.arrays.tensor(sum_outer_products(evaluator, left, right, blocks)[0])
    return sums.unflatten(0, (-1, batch)).sum(0).contiguous()


def _for_each_edge(evaluator: Evaluator, a: _Factor, b: _Factor) -> Expr | None:
    """A GPU's own batched product is left to it."""
    (batch, rows, inner), columns = a.shape, b.shape[2]
    fold = batch // evaluator.edges
    if evaluator.arrays != ON_CORE or fold * rows * inner * columns > MOST_FEATURES:
        return None
    left = _Matrices(_expression(evaluator, a, 0), numbered((fold, rows, inner)))
    right = _Matrices(_expression(evaluator, b, 0), numbered((fold, inner, columns)))
    if columns > 1:
        found = _by_lookup(evaluator, left.expr, right)
    else:
        found = _by_lookup(evaluator, right.expr, _Matrices(left.expr, left.columns.mT))
    if found:
        return found
    if inner <= min(rows, columns) and not SUMMED_SLICES.is_reached_by(inner):
        return total([_outer_product(evaluator, left, right, k) for k in range(inner)])
    # Of two matrices, each element serves many times, and there BLAS is the faster.
    return _with_a_vector(evaluator, left, right) if min(rows, columns) == 1 else None


def _outer_product(evaluator: Evaluator, left: _Matrices, right: _Matrices, k: int) -> Expr:
    column = evaluator.take(left.expr, left.columns[..., k].flatten())
    row = evaluator.take(right.expr, right.columns[:, k].flatten())
    return Mapped(OuterProduct(evaluator, column, row, len(left.columns)))


def _with_a_vector(evaluator: Evaluator, left: _Matrices, right: _Matrices) -> Expr:
    """A few dot products, which are computed, or else a sum of the matrix's slices."""
    of_left, of_right = np.broadcast_arrays(left.columns[:, :, None], right.columns.mT[:, None])
    first = evaluator.spread(left.expr, of_left.flatten())
    terms = first * evaluator.spread(right.expr, of_right.flatten())
    results, inner = of_left[0, ..., 0].size, of_left.shape[-1]
    if results <= inner and not SUMMED_SLICES.is_reached_by(results):
        return evaluator.sum_features(terms, terms.width // inner)
    return total([take(terms, run) for run in numbered((terms.width // inner, inner)).T.copy()])


def _by_lookup(evaluator: Evaluator, x: Expr, factor: _Matrices) -> Expr | None:
    """If the matrices are rows of a small table."""
    matrices, columns = factor
    if not isinstance(matrices, Load) or matrices.rows == "edge" or 1 in columns.shape[1:]:
        return None
    keys = matrices.rows if isinstance(matrices.rows, End) else None
    if not repays(evaluator, columns[0].size, keys):
        return None
    places = columns if matrices.columns is None else matrices.columns[columns]
    table = evaluator.arrays.cast(matrices.array, evaluator.dtype)
    stacks = [(table if keys else table[0]).take(each, -1) for each in places]
    repeats = x.width // columns[..., 0].size
    return Mapped(MatrixProduct(evaluator, x, [m for m in stacks for _ in range(repeats)], keys))


def _reshaped(x: Any, before: int = 0, after: int = 0) -> Any:
    """With that many more dimensions of 1, or fewer."""
    if not isinstance(x, (Value, Tensor)):
        return x
    kept = x.shape[max(-before, 0) : len(x.shape) + min(after, 0)]
    shape = (1,) * before + tuple(kept) + (1,) * after
    return x._replace(shape=shape, dim=x.dim + before) if isinstance(x, Value) else x.view(shape)


def _mm(evaluator: Evaluator, a: Any, b: Any) -> _Factor | None:
    product: _Factor | None = _reshaped(_bmm(evaluator, _reshaped(a, 1), _reshaped(b, 1)), -1)
    return product


def _mv(evaluator: Evaluator, a: Any, b: Any) -> _Factor | None:
    product: _Factor | None = _reshaped(_mm(evaluator, a, _reshaped(b, after=1)), after=-1)
    return product


def _addmm(
    evaluator: Evaluator, c: Any, a: Any, b: Any, beta: Any = 1, alpha: Any = 1
) -> Value | None:
    is_by_rows = isinstance(a, Value) and a.dim == 0 and not isinstance(c, Index)
    product = _mm(evaluator, a, b) if is_by_rows and beta == alpha == 1 else None
    if (
        not isinstance(product, Value)
        or c.dtype != product.dtype
        or broadcast(evaluator, [product, c]) != (product.shape, 0)
    ):
        return None
    return product._replace(expr=product.expr + operand(evaluator, c, product.shape, 0))


PRODUCTS: dict[str, Callable[..., _Factor | None]] = {
    "addmm.default": _addmm,
    "bmm.default": _bmm,
    "mm.default": _mm,
    "mv.default": _mv,
}
