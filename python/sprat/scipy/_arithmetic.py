"""SciPy's products, sums and elementwise operations.

Whether a product or a sum is taken never depends on the threads, so that its bits do not either.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import scipy.sparse

from sprat import _core
from sprat._arguments import Array
from sprat._known import KNOWN
from sprat._thresholds import (
    SCIPY_ENTRIES_PER_ROW,
    SCIPY_PRODUCTS_PERCENT,
    SCIPY_THREADS,
    SCIPY_WIDTH,
    SCIPY_WORK,
)
from sprat.scipy._lines import FLOATS, NUMBERS, Lines, delivered, expect, expect_enough, promoted


class _Rows:
    """The entries of a CSC matrix by row: their offsets, their columns, and where they lie."""

    def __init__(self, columns: Lines) -> None:
        self.indices = indptr, indices = columns.indptr.copy(), columns.indices.copy()
        places = np.arange(len(indices), dtype=indices.dtype)
        self.parts = _core.transpose_lines((indptr, indices, places, columns.extent))[:3]
        self.nbytes = sum(part.nbytes for part in (*self.indices, *self.parts))


def _reduce(x: Array, weights: Array | None, rows: tuple[Array | None, ...], out: Array) -> None:
    _core.spmm(x, weights, 0, "sum", (None, None, *rows, None, None, None), out, None)


def times_dense(a: Any, other: Array) -> Array:
    width = math.prod(other.shape[1:])
    expect_enough(len(a.data) * width, SCIPY_WORK)
    lines, dtype = Lines.of(a), promoted(a, other, FLOATS)
    expect(other.flags.aligned and other.shape[:1] == a.shape[1:], "unusual arrays")
    if a.format == "csc" and other.ndim == 1:
        expect_enough(
            len(lines.indices) // (lines.extent or 1), SCIPY_ENTRIES_PER_ROW, "short rows"
        )
    elif a.format == "csc":
        expect_enough(width, SCIPY_WIDTH, "few columns")

    lines, out = lines.astype(dtype), np.empty((a.shape[0], *other.shape[1:]), dtype)
    x = np.asarray(other, dtype, order="C" if other.ndim == 1 else "K")
    if a.format == "csr":
        _reduce(x, lines.values, (lines.indptr, lines.indices, None), out)
    elif x.ndim == 1:
        _core.transposed_spmv(lines, x, out)
    else:
        rows = KNOWN.get(("scipy", lines.extent), lines[:2], lambda: _Rows(lines))
        _reduce(x, lines.values, rows.parts, out)
    return out


def _without_zeros(result: Any) -> Any:
    if not result.data.all():
        result.eliminate_zeros()
    return result


def times_sparse(a: Any, other: Any) -> Any:
    expect(other.ndim == 2, "one dimension")
    left, dtype = Lines.of(a), promoted(a, other, NUMBERS)
    entries, others = len(left.indices), int(other.nnz)
    products = entries * others // (int(a.shape[1]) or 1)  # if they are spread evenly
    expect_enough(products + entries + others, SCIPY_WORK)
    expect_enough(100 * products // (entries + others), SCIPY_PRODUCTS_PERCENT, "few products")

    right = Lines.of(other.asformat(a.format))
    factors = (left, right) if a.format == "csr" else (right, left)
    product = _core.multiply_lines(factors[0].astype(dtype), factors[1].astype(dtype))
    expect(len(product[1]), "few products")  # SciPy gives an empty one another index dtype
    shape = a.shape[0], other.shape[1]
    return _without_zeros(delivered(type(a), shape, product, (*left[:2], *right[:2])))


def merged(name: str, a: Any, other: Any) -> Any:
    """By the core's function of that name."""
    expect(scipy.sparse.issparse(other) and other.shape == a.shape, "broadcast")
    entries, dtype = len(a.data) + int(other.nnz), promoted(a, other, NUMBERS)
    expect_enough(entries, SCIPY_WORK)
    expect_enough(_core.get_num_threads(), SCIPY_THREADS, "one thread")
    is_sum = name in ("add", "sub")
    lent: list[Array] = []

    def operand(x: Any) -> _core.SparseTensor:
        lines = Lines.of(x).astype(dtype)
        expect(_core.lines_are_canonical(lines), "unsorted")
        # SciPy multiplies an infinity by an entry that is not there, and its maximum may drop NaN.
        expect(is_sum or np.isfinite(lines.values).all(), "not finite")
        lent.extend(lines[:2])
        shape = len(lines.indptr) - 1, lines.extent
        flags: dict[str, Any] = {"check": False, "borrow": True, "canonicalize": False}
        return _core.compressed("csr", *lines[:3], shape, None, **flags)

    operands = operand(a), operand(other.asformat(a.format))
    result = getattr(_core, name)(*operands, out=None, **{"alpha": 1} if is_sum else {})
    parts = result.indptr, result.indices, result.values
    return _without_zeros(delivered(type(a), a.shape, parts, lent, entries))


def sums(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    """Along its lines. SciPy makes the sums across them a product with ones."""
    along = (1, -1) if a.format == "csr" else (0, -2)
    expect(type(axis) is int and axis in along, "another axis")
    expect(a.dtype in FLOATS and dtype is None and out is None, "dtype, or out")
    expect_enough(len(a.data), SCIPY_WORK)
    lines = Lines.of(a)
    totals = np.empty(len(lines.indptr) - 1, a.dtype)
    _reduce(lines.values, None, (lines.indptr, None, None), totals)
    if isinstance(a, scipy.sparse.sparray):
        return totals
    return np.expand_dims(totals, axis).view(np.matrix)
