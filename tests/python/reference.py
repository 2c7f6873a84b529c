"""Seeded inputs, and plain NumPy answers in a wide type, which share no code with sprat."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import sprat

ROOT = Path(__file__).parents[2]
DATA = ROOT.parent / "shared/data"

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
FLOATS = [np.dtype(np.float32), np.dtype(np.float64), np.dtype(np.float16), BFLOAT16]
INTEGERS = [np.dtype(name) for name in ("uint8", "int8", "int16", "int32", "int64")]
COMPLEXES = [np.dtype(np.complex64), np.dtype(np.complex128)]
DTYPES = [np.dtype(bool), *INTEGERS, *FLOATS, *COMPLEXES]
REDUCTIONS = ["sum", "mean", "prod", "max", "min"]
UFUNCS = {"sum": np.add, "mean": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}


def data_files(pattern):
    """The files of the public data folder, as parameters: one skipped, if there are none."""
    found = [pytest.param(p, id=str(p.relative_to(DATA))) for p in sorted(DATA.glob(pattern))]
    return found or [pytest.param(None, marks=pytest.mark.skip(reason="no public data folder"))]


def has_meaning(reduce, dtype):
    if reduce == "mean":
        return dtype.kind != "b"
    return dtype.kind != "c" or reduce in ("sum", "prod")


def random_values(rng, shape, dtype):
    """Over an integer dtype's whole range, and otherwise near 1, so products stay finite."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype in INTEGERS:
        info = np.iinfo(dtype)
        return np.asarray(rng.integers(info.min, info.max, shape, dtype, endpoint=True))
    size = np.exp(rng.uniform(-0.1, 0.1, shape))
    if dtype in COMPLEXES:
        return np.asarray(size * np.exp(2j * np.pi * rng.random(shape))).astype(dtype)
    return np.asarray(size * rng.choice([-1, 1], shape)).astype(dtype)


def awkward_values(rng, shape, dtype):
    """Few distinct values, so many ties, with some NaN and infinities where the dtype has them."""
    if np.dtype(dtype) not in FLOATS:
        return random_values(rng, shape, dtype)
    pool = [-2, -1, -0.0, 0, 0.5, 1, 2, np.inf, -np.inf, np.nan]
    return np.asarray(rng.choice(pool, shape, p=[0.13] * 7 + [0.03] * 3)).astype(dtype)


def restrided(rng, array):
    """The same values, with the dimensions in another order in memory, spaced out or reversed."""
    order = rng.permutation(array.ndim)
    steps = rng.choice([1, 1, 2, -1], array.ndim)
    memory = np.zeros((np.array(array.shape, int) * np.abs(steps))[order], array.dtype)
    view = memory.transpose(np.argsort(order))[(..., *(slice(None, None, s) for s in steps))]
    view[...] = array
    return view


def widened(array):
    if array.dtype in FLOATS:
        return array.astype(np.float64)
    return array.astype(np.complex128 if array.dtype in COMPLEXES else np.int64)


def averaged(array, reduce):
    """As float64, if a mean is to be taken of integers or bools."""
    return array.astype(np.float64) if reduce == "mean" and array.dtype.kind in "biu" else array


class Expected:
    """A wide answer, and how far from it a result of `dtype` may be."""

    def __init__(self, values, dtype, error_in_roundings=0.0):
        self.values, self.dtype = values, np.dtype(dtype)
        self.error_in_roundings = np.broadcast_to(error_in_roundings, values.shape)

    def check(self, result):
        assert result.dtype == self.dtype
        assert result.shape == self.values.shape
        with np.errstate(all="ignore"):
            rounded = widened(self.values.astype(self.dtype))
            got = widened(result)
            right = (got == rounded) | (np.isnan(got) & np.isnan(rounded))
            if self.dtype in FLOATS + COMPLEXES:
                own = ml_dtypes.finfo(self.dtype)
                wide_eps = min(float(own.eps), float(np.finfo(np.float32).eps))
                allowed = float(own.eps) / 2 * np.abs(self.values) + float(own.smallest_subnormal)
                allowed = allowed + wide_eps * self.error_in_roundings
                right |= np.isfinite(self.values) & (np.abs(got - self.values) <= allowed)
        if not right.all():
            at = tuple(np.argwhere(~right)[0].tolist())
            pytest.fail(f"{(~right).sum()} wrong; at {at}, {got[at]} is not {self.values[at]}")


def reduce_segments(terms, indptr, reduce, dtype):
    """Reduces the wide rows `terms[indptr[g]:indptr[g + 1]]` for each `g`."""
    dtype = np.dtype(dtype)
    filled = np.flatnonzero(np.diff(indptr))
    counts = np.maximum(np.diff(indptr), 1).reshape(-1, *[1] * (terms.ndim - 1))

    def each(ufunc, rows, if_empty=0):
        result = np.full((len(counts), *rows.shape[1:]), if_empty, rows.dtype)
        result[filled] = ufunc.reduceat(rows[: indptr[-1]], indptr[filled])
        return result

    with np.errstate(all="ignore"):
        if terms.dtype == np.int64:
            wrapped = terms.astype(dtype).astype(np.int64) if reduce in ("max", "min") else terms
            values = each(UFUNCS[reduce], wrapped, reduce == "prod")
            return Expected(values // counts if reduce == "mean" else values, dtype)
        values = each(UFUNCS[reduce], terms, reduce == "prod")
        if reduce in ("sum", "mean"):
            # Rounding errors grow like a random walk; this is several times its typical size.
            error = (2 + np.sqrt(counts)) * each(np.add, np.abs(terms))
            scale = counts if reduce == "mean" else 1
            return Expected(values / scale, dtype, error / scale)
        return Expected(values, dtype, np.abs(values) * (3 * counts if reduce == "prod" else 1))


def first_winners(terms, indptr, reduce):
    """Each segment's first best row in each column, or `len(terms)` if it is empty."""
    arg = np.full((len(indptr) - 1, *terms.shape[1:]), len(terms))
    for g in np.flatnonzero(np.diff(indptr)):
        rows = terms[indptr[g] : indptr[g + 1]]
        arg[g] = indptr[g] + (rows.argmax(0) if reduce == "max" else rows.argmin(0))
    return arg


def sorted_by(index, size):
    """The stable order of an index, and the offsets of its groups."""
    counts = np.bincount(np.asarray(index, np.int64), minlength=size)
    return np.argsort(index, kind="stable"), np.r_[0, np.cumsum(counts)]


def random_csr(rng, lengths, columns, dtype, index_dtype=np.int32, values=random_values):
    indptr = np.r_[0, np.cumsum(lengths)].astype(index_dtype)
    rows = [np.sort(rng.choice(columns, length, replace=False)) for length in lengths]
    indices = np.concatenate([[], *rows]).astype(index_dtype)
    return sprat.csr(indptr, indices, values(rng, len(indices), dtype), (len(lengths), columns))


def product_terms(a, x):
    """`a[i, j] * x[j]` for each stored entry of a CSR matrix."""
    with np.errstate(invalid="ignore"):
        return widened(a.values).reshape(-1, *[1] * (x.ndim - 1)) * widened(x)[a.indices]


def expected_product(a, x, reduce):
    x = averaged(x, reduce)
    return reduce_segments(product_terms(a, x), a.indptr, reduce, x.dtype)


def assert_same_bits_on_any_threads(run, counts=(1, 2, 3, 8)):
    """Returns the result, which is an array or a tuple of them."""
    seen = set()
    for threads in counts:
        sprat.set_num_threads(threads)
        result = run()
        seen.add(tuple(a.tobytes() for a in (result if isinstance(result, tuple) else [result])))
    sprat.set_num_threads(2)
    assert len(seen) == 1
    return result


def check_product(a, x, reduce):
    expected = expected_product(a, x, reduce)
    expected.check(sprat.matmul(a, x, reduce))
    if reduce in ("max", "min"):
        values, arg = sprat.matmul(a, x, reduce, return_arg=True)
        expected.check(values)
        np.testing.assert_array_equal(arg, first_winners(product_terms(a, x), a.indptr, reduce))
