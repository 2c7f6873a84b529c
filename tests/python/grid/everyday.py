"""Operations that are made of the others, or of the positions of elements."""

import numpy as np
import pytest

import sprat
from grid.cell import operation
from grid.reductions import axes_of, result_dtype, some_dims
from grid.samples import LAYOUTS, check, read, rounded
from reference import widened


def diagonals_of(c):
    """For each element, how far it is above the main diagonal."""
    places = np.indices(c.shape)
    return places[c.cols] - places[c.rows]


def with_nans(c):
    """The tensor and its dense equivalent, with NaN for each 1, if the dtype has it."""
    if c.is_whole or c.dtype.kind == "c":
        return c.a, c.x
    a = c.a.coalesce().copy()
    a.values[a.values == 1] = np.nan
    return a, read(a).dense


@operation("div(sparse, dense)")
def divide(c):
    for shape in (c.shape, c.resized(c.cols, 1), c.shape[-1:], (2, *c.shape)):
        y = (2 ** c.rng.integers(0, 3, shape)).astype(c.dtype)
        dtype = np.float64 if c.is_whole else c.dtype
        check(c.a / y, rounded(c.wide / widened(y), dtype), layout=c.layout)


@operation("real, imag")
def parts(c):
    check(c.a.real, c.x.real, layout=c.layout, stored=c.stored)
    check(c.a.imag, c.x.imag, layout=c.layout)


@operation("count_nonzero, prod")
def counts_and_products(c):
    for dim in some_dims(c):
        axes, keepdim = axes_of(c, dim), c.rng.random() < 0.5
        counts = (c.wide != 0).sum(axes, keepdims=keepdim)
        check(c.a.count_nonzero(dim, keepdim=keepdim), counts)
        expected = rounded(c.wide.prod(axes, keepdims=keepdim), result_dtype(c, "prod"))
        check(c.a.prod(axis=dim, keepdim=keepdim), expected, ulps=16)


@operation("nanmax, nanmin", dtypes="bif")
def past_nans(c):
    a, x = with_nans(c)
    for dim in some_dims(c):
        axes, keepdim = axes_of(c, dim), c.rng.random() < 0.5
        if c.dtype.kind != "c" and 0 in [c.shape[d] for d in axes]:
            continue
        for own, rule in ((a.nanmax, np.fmax), (a.nanmin, np.fmin)):
            found = own(dim, keepdim=keepdim)
            check(found, rounded(rule.reduce(widened(x), axes, keepdims=keepdim), c.dtype))


@operation("argmax, argmin", dtypes="bif")
def positions_of_extremes(c):
    for a, x in ((c.a, c.x), with_nans(c)):
        for dim in (None, *range(-1, c.ndim)):
            keepdim = c.rng.random() < 0.5
            for name in ("argmax", "argmin"):
                if c.dtype.kind != "c" and (x.size if dim is None else c.shape[dim]) == 0:
                    with pytest.raises(ValueError, match="size 0"):
                        getattr(a, name)(dim)
                else:
                    found = getattr(a, name)(dim, keepdim=keepdim)
                    check(found, getattr(widened(x), name)(dim, keepdims=keepdim))


@operation("tril, triu, trace")
def triangles(c):
    above = diagonals_of(c)
    for k in (-9, -1, 0, 2):
        for function, kept in ((sprat.tril, above <= k), (sprat.triu, above >= k)):
            expected = np.where(kept, c.x, np.zeros_like(c.x))
            check(function(c.a, k), expected, layout=c.unblocked, stored=c.stored & kept)
        total = (c.wide * (above == k)).sum((c.rows, c.cols))
        check(c.a.trace(k), rounded(total, result_dtype(c, "sum")))


@operation("with_diagonal", hybrid=False)
def with_diagonal(c):
    for k in (-9, -1, 0, 3):
        on = diagonals_of(c) == k
        shape = c.x.diagonal(k, c.rows, c.cols).shape
        for values in (c.dense(shape), c.dense(shape[-1:]), True):
            found, expected = c.a.with_diagonal(values, k), c.x.copy()
            expected[on] = np.broadcast_to(values, shape).ravel()
            check(found, expected, layout=c.unblocked, stored=c.stored | on)


@operation("reshape, nonzero, [sparse mask]")
def positions(c):
    for shape in ((c.x.size,), c.shape, c.shape[::-1], (2, 1, c.x.size // 2)):
        check(c.a.reshape(shape), c.x.reshape(shape), layout="coo", stored=c.stored.reshape(shape))
    check(c.a.reshape(-1, 2), c.x.reshape(-1, 2), layout="coo")
    check(np.stack(c.a.nonzero()), np.stack(c.wide.nonzero()))
    mask = c.sample(c.rng.choice(LAYOUTS), dtype=bool)
    check(c.a[mask.tensor], c.x[mask.dense])


@operation("kron")
def kron(c):
    for shape in ((2, 3), (2, 1, 2)):
        other = c.sample(c.rng.choice(LAYOUTS), shape, dense_dim=0)
        expected = rounded(np.kron(c.wide, widened(other.dense)), c.dtype)
        check(sprat.kron(c.a, other.tensor), expected, layout=c.unblocked)


@operation("block")
def block(c):
    below, beside = c.sample("coo", c.resized(c.rows, 2)), c.sample(shape=c.resized(c.cols, 3))
    corner = np.zeros((*c.shape[: c.rows], 2, 3, *c.shape[c.cols + 1 :]), c.dtype)
    strips = [np.concatenate(x, c.cols) for x in ([corner, below.dense], [beside.dense, c.x])]
    found = sprat.block([[None, below.tensor], [beside.tensor, c.a]])
    check(found, np.concatenate(strips, c.rows), layout="coo")
