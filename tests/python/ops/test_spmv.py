"""Sparse @ vector, whose loop depends on the layout and on the lengths of the lines."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings, strategies as st

import sprat
from reference import assert_same_bits_on_any_threads

LENGTHS = {
    "ragged": lambda rng, rows: rng.integers(6, size=rows),
    "uneven": lambda rng, rows: rng.integers(30, size=rows),
    "even": lambda rng, rows: np.full(rows, rng.integers(1, 12)),
    "mostly empty": lambda rng, rows: rng.integers(4, size=rows) * (rng.random(rows) < 0.1),
    "one full row": lambda rng, rows: np.where(np.arange(rows) == rows // 2, 10**6, 1),
}
DTYPES = ["float32", "float64", "complex64", "complex128", "int32"]


def whole_numbers(rng, size, dtype):
    """Their sums are exact, in any order."""
    real, imaginary = rng.integers(-3, 4, (2, size))
    return (real + 1j * imaginary if "complex" in dtype else real).astype(dtype)


def matrix(rng, kind, shape, dtype):
    lengths = LENGTHS[kind](rng, shape[0]).clip(max=shape[1])
    rows = np.repeat(np.arange(shape[0]), lengths)
    steps = np.arange(len(rows)) - np.repeat(lengths.cumsum() - lengths, lengths)
    columns = (rng.integers(shape[1], size=shape[0])[rows] + 7 * steps) % shape[1]
    result = scipy.sparse.csr_array((np.ones(len(rows), dtype), (rows, columns)), shape)
    result.data[:] = whole_numbers(rng, result.nnz, dtype)
    return result


def check_both_ways(rng, theirs, index_dtype):
    a = sprat.sparse(theirs).astype(None, index_dtype)
    y, x = (whole_numbers(rng, size, theirs.dtype.name) for size in theirs.shape)
    np.testing.assert_array_equal(a @ x, theirs @ x, strict=True)
    np.testing.assert_array_equal(a.T @ y, theirs.T @ y, strict=True)
    np.testing.assert_array_equal(y @ a, theirs.T @ y, strict=True)
    out = np.full((len(x), 2), 7, x.dtype)
    sprat.matmul(a.T, np.repeat(y, 2)[::2], out=out[:, 0])
    np.testing.assert_array_equal(out, np.stack([theirs.T @ y, np.full_like(x, 7)], 1))


@settings(max_examples=100)
@given(
    seed=st.integers(0, 2**32),
    kind=st.sampled_from(list(LENGTHS)),
    shape=st.tuples(st.integers(1, 40), st.integers(1, 40)),
    dtype=st.sampled_from(DTYPES),
    index_dtype=st.sampled_from(["int32", "int64"]),
)
def test_small_matrices(seed, kind, shape, dtype, index_dtype):
    rng = np.random.default_rng(seed)
    check_both_ways(rng, matrix(rng, kind, shape, dtype), index_dtype)


@pytest.mark.parametrize("dtype", DTYPES[:4])
@pytest.mark.parametrize("kind", LENGTHS)
def test_many_batches_and_chunks(isa, kind, dtype):
    rng = np.random.default_rng(0)
    check_both_ways(rng, matrix(rng, kind, (20_000, 5003), dtype), "int32")


@pytest.mark.parametrize("dtype", DTYPES[:4])
@pytest.mark.parametrize("kind", LENGTHS)
def test_the_bits_depend_on_neither_threads_nor_strides_nor_the_index_dtype(isa, kind, dtype):
    rng = np.random.default_rng(1)
    own = sprat.sparse(matrix(rng, kind, (20_000, 5003), dtype))
    for a in (own, own.T):
        x = rng.standard_normal(a.shape[1]).astype(dtype)
        assert_same_bits_on_any_threads(lambda a=a, x=x: a @ x)
        other = a.astype(None, "int64") @ np.repeat(x, 2)[::2]
        assert other.tobytes() == (a @ x).tobytes()


@pytest.mark.parametrize("dtype", DTYPES[:2])
@pytest.mark.parametrize("spoilt", ["value", "x"])
def test_a_nan_stays_out_of_the_rows_before_it(isa, spoilt, dtype):
    theirs = scipy.sparse.csr_array(np.eye(9, dtype=dtype)[[0, 1, 2, 2, 3, 4, 5, 6, 7, 8]])
    x = np.ones(9, dtype)
    (x if spoilt == "x" else theirs.data)[[3, -1]] = np.nan, np.inf
    np.testing.assert_array_equal(sprat.sparse(theirs) @ x, theirs @ x)


def stencil(rng, size, points, run, dtype):
    """Each row has the columns of the one before, plus 1, but for about one in `run`."""
    steps = np.sort(rng.choice(3 * points, points, replace=False))
    rows, columns = np.repeat(np.arange(size), points), (np.arange(size)[:, None] + steps).ravel()
    kept = rng.random(len(rows)) >= 1 / (run * points)
    values = rng.standard_normal(kept.sum()).astype(dtype)
    return scipy.sparse.csr_array((values, (rows[kept], columns[kept])), (size, size + steps[-1]))


def check_repeated_products(rng, theirs, index_dtype):
    """From the second on, they know which rows are shifted."""
    a = sprat.sparse(theirs).astype(None, index_dtype)
    x = rng.standard_normal(theirs.shape[1]).astype(theirs.dtype)
    x[rng.integers(len(x))] = np.nan
    first = a @ x
    np.testing.assert_allclose(first, theirs @ x, atol=1e4 * np.finfo(x.dtype).eps, rtol=0)
    for _ in range(2):
        assert (a @ x).tobytes() == first.tobytes()
    np.testing.assert_array_equal(a.with_values(2 * a.values) @ x, 2 * first)
    np.testing.assert_array_equal(a @ np.repeat(x, 2)[::2], first)


@settings(max_examples=60)
@given(
    seed=st.integers(0, 2**32),
    size=st.integers(1, 80),
    points=st.integers(1, 14),
    run=st.sampled_from([2, 9, 1000]),
    dtype=st.sampled_from(DTYPES[:2]),
    index_dtype=st.sampled_from(["int32", "int64"]),
)
def test_small_stencils(seed, size, points, run, dtype, index_dtype):
    rng = np.random.default_rng(seed)
    check_repeated_products(rng, stencil(rng, size, points, run, dtype), index_dtype)


@pytest.mark.parametrize("dtype", DTYPES[:2])
@pytest.mark.parametrize(("size", "points"), [(30_000, 1), (30_000, 7), (9000, 28), (40, 3000)])
def test_large_stencils(isa, size, points, dtype):
    rng = np.random.default_rng(2)
    check_repeated_products(rng, stencil(rng, size, points, 100, dtype), "int32")


@pytest.mark.parametrize("dtype", DTYPES[2:4])
@pytest.mark.parametrize("width", [1, 2, 3, 4, 5, 8, 11, 16, 37, 70])
def test_complex_columns(isa, width, dtype):
    rng = np.random.default_rng(3)
    theirs = matrix(rng, "uneven", (300, 211), dtype)
    x = whole_numbers(rng, 211 * width, dtype).reshape(211, width)
    a, counts = sprat.sparse(theirs), np.diff(theirs.indptr).clip(1)[:, None]
    np.testing.assert_array_equal(a @ x, theirs @ x, strict=True)
    np.testing.assert_allclose(sprat.matmul(a, x, reduce="mean"), theirs @ x / counts, rtol=1e-6)


@pytest.mark.parametrize("dtype", DTYPES[2:4])
@pytest.mark.parametrize("width", [1, 7])
def test_a_complex_one_passes_an_infinity_on(isa, width, dtype):
    x = np.full((9, width), complex(np.inf, 2), dtype)
    np.testing.assert_array_equal(sprat.sparse(np.eye(9, dtype=dtype)) @ x, x)


@pytest.mark.both_sides
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("width", [2, 3, 8, 16, 17])
@pytest.mark.parametrize("kind", ["mostly empty", "ragged"])
def test_a_few_columns(kind, width, dtype, isa):
    rng = np.random.default_rng(width)
    theirs, x = matrix(rng, kind, (1200, 50), dtype), whole_numbers(rng, 50 * width, dtype)
    x, lines = x.reshape(50, width), np.split(np.arange(theirs.nnz), theirs.indptr[1:-1])
    terms = theirs.data[:, None] * x[theirs.indices]
    for reduce in ("sum", "mean", "prod", "max", "min"):
        empty = np.full(width, reduce == "prod", dtype)
        expected = [getattr(terms[line], reduce)(0) if len(line) else empty for line in lines]
        found = sprat.matmul(sprat.sparse(theirs), x, reduce, out=np.full((1200, width), 7, dtype))
        np.testing.assert_allclose(found, expected, rtol=1e-6)


@pytest.mark.parametrize("dtype", [*DTYPES[:4], "float16"])
@pytest.mark.parametrize("width", [1, 2, 4, 8])
@pytest.mark.parametrize("index_dtype", ["int32", "int64"])
def test_a_row_has_the_same_bits_whatever_its_neighbours(isa, index_dtype, width, dtype):
    """Their lengths choose the loop, which may read their entries too."""
    rng = np.random.default_rng(4)
    lengths = np.where(rng.random(3000) < 0.03, rng.integers(20, 30, 3000), np.arange(3000) % 7)
    indptr = np.r_[0, lengths.cumsum()]
    columns = np.concatenate([np.sort(rng.choice(500, n, replace=False)) for n in lengths])
    values = (rng.standard_normal(len(columns)) * whole_numbers(rng, len(columns), dtype)).astype(
        dtype
    )
    x = rng.standard_normal((500, width)).astype(dtype)
    x[:2], values[::401] = [[np.inf], [np.nan]], np.inf
    a = sprat.csr(indptr, columns, values, (3000, 500)).astype(None, index_dtype)
    found, by_length = a @ x, np.argsort(lengths, kind="stable")
    np.testing.assert_array_equal(a[by_length] @ x, found[by_length])

    rows = np.repeat(np.arange(3000), lengths)
    is_spoilt = np.isin(np.arange(3000), rows[(columns < 2) | np.isinf(values)])
    np.testing.assert_array_equal(np.isfinite(found).all(1), ~is_spoilt)
    theirs = scipy.sparse.csr_array((values.astype(complex), columns, indptr), a.shape)
    expected = theirs[~is_spoilt] @ x.astype(complex)
    np.testing.assert_allclose(found[~is_spoilt], expected, atol=100 * np.finfo(dtype).eps, rtol=0)


@pytest.mark.parametrize("dtype", DTYPES[:4])
@pytest.mark.parametrize("rows", [1, 4, 6, 8, 511, 2000, 2003])
def test_nothing_is_written_beside_the_result(isa, rows, dtype):
    rng = np.random.default_rng(5)
    theirs, x = matrix(rng, "ragged", (rows, 50), dtype), whole_numbers(rng, 50, dtype)
    around = np.full(rows + 32, 7, dtype)
    sprat.matmul(sprat.sparse(theirs), x, out=around[16:-16])
    np.testing.assert_array_equal(around, np.pad(theirs @ x, 16, constant_values=7))
