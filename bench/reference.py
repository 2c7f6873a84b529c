"""Float64 answers in plain NumPy."""

from typing import Any

import numpy as np

from bench.inputs import Array
from bench.race import Reference

MOST_TERMS = 20_000_000


def some_columns(entries: int, width: int) -> Array:
    """Every column, or where that is too slow, some from the first to the last."""
    count = min(width, max(3, MOST_TERMS // max(entries, 1)))
    return np.linspace(0, width - 1, count).astype(np.int64)


def reduced_rows(matrix: Any, x: Array, reduce: str) -> Reference:
    """The sum or max of `matrix[i, j] * x[j]` over each row of a SciPy CSR array."""
    if x.ndim == 1:
        as_column = reduced_rows(matrix, x[:, None], reduce)
        return Reference(as_column.values.ravel(), np.ravel(as_column.tolerance))
    columns = some_columns(matrix.nnz, x.shape[1])
    picked, spacing = x[:, columns].astype(np.float64), float(np.spacing(x.dtype.type(1)))
    if reduce == "sum":
        values, wide = (
            matrix @ picked,
            np.finfo(np.float64 if x.dtype == np.float64 else np.float32),
        )
        tolerance = spacing * np.abs(values) + 32 * wide.eps * (abs(matrix) @ np.abs(picked))
    else:
        filled, values = (
            np.flatnonzero(np.diff(matrix.indptr)),
            np.zeros((matrix.shape[0], len(columns))),
        )
        terms = picked.take(matrix.indices, 0)
        terms *= matrix.data[:, None]
        values[filled] = np.maximum.reduceat(terms, matrix.indptr[filled])
        tolerance = spacing * np.abs(values)
    return Reference(values, tolerance, columns)
