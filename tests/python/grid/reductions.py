"""Reductions and softmax."""

import numpy as np
import pytest

import sprat
from grid.cell import operation
from grid.samples import check, rounded


def some_dims(c):
    yield from (None, c.rows, c.cols - c.ndim, (c.rows, c.cols))
    for _ in range(2 * (c.ndim - 2)):
        yield tuple(np.flatnonzero(c.rng.random(c.ndim) < 0.4).tolist())


def axes_of(c, dim):
    return tuple(range(c.ndim)) if dim is None else tuple(np.atleast_1d(dim).astype(int) % c.ndim)


def result_dtype(c, reduce):
    if not c.is_whole or reduce in ("max", "min"):
        return c.dtype
    return np.float64 if reduce == "mean" else np.int64


def of_stored(c, reduce, axes, keepdim):
    how = {"axis": axes, "keepdims": keepdim, "where": c.stored}
    counts = c.stored.sum(axes, keepdims=keepdim)
    if reduce == "mean":
        return c.wide.sum(**how) / np.maximum(counts, 1), counts > 0
    start = {"max": {"initial": -999}, "min": {"initial": 999}}.get(reduce, {})
    return getattr(c.wide, reduce)(**how, **start), counts > 0


def add_stored(reduce, dtypes):
    @operation(f"reduce_stored({reduce})", dtypes=dtypes)
    def run(c):
        for dim in some_dims(c):
            axes, keepdim = axes_of(c, dim), c.rng.random() < 0.5
            result = sprat.reduce_stored(c.a, reduce, dim, keepdim=keepdim)
            first = 0 if c.layout == "coo" else c.rows
            left = len(set(range(first, c.cols + 1)) - set(axes))
            layout = c.layout if keepdim or left == 2 else "coo" if left else None
            values, stored = of_stored(c, reduce, axes, keepdim)
            empty = 1 if reduce == "prod" and layout is None else 0
            expected = rounded(np.where(stored, values, empty), result_dtype(c, reduce))
            check(result, expected, layout=layout, stored=stored, ulps=16)


def add_dense(reduce, dtypes):
    @operation(reduce, dtypes=dtypes)
    def run(c):
        for dim in some_dims(c):
            axes, keepdim = axes_of(c, dim), c.rng.random() < 0.5
            count = np.prod([c.shape[d] for d in axes])
            if reduce in ("max", "min") and count == 0 and c.dtype.kind != "c":
                with pytest.raises(ValueError, match="size 0"):
                    getattr(c.a, reduce)(dim)
                continue
            result = getattr(c.a, reduce)(axis=dim, keepdim=keepdim)
            with np.errstate(invalid="ignore"):
                values = getattr(c.wide, reduce.replace("mean", "sum"))(axes, keepdims=keepdim)
                values = values / count if reduce == "mean" else values
            check(result, rounded(values, result_dtype(c, reduce)), ulps=2)


for reduce, dtypes in [("sum", "bifc"), ("mean", "bifc"), ("max", "bif"), ("min", "bif")]:
    add_stored(reduce, dtypes)
    add_dense(reduce, dtypes)
add_stored("prod", "bifc")


@operation("softmax, log_softmax", dtypes="f")
def softmax(c):
    for dim in range(c.ndim):
        results = sprat.softmax(c.a, dim), sprat.log_softmax(c.a, dim - c.ndim)
        exps = np.where(c.stored, np.exp(c.wide), 0)
        shares = exps / np.maximum(exps.sum(dim, keepdims=True), 1e-9)
        logs = np.log(np.where(c.stored, shares, 1))
        for result, expected, ulps in zip(results, (shares, logs), (4, 64), strict=True):
            check(result, rounded(expected, c.dtype), layout=c.layout, stored=c.stored, ulps=ulps)
