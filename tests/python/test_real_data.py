"""The main job on the public graphs, where that folder is present."""

import functools

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import sprat
from reference import (
    assert_same_bits_on_any_threads,
    data_files,
    expected_product,
    random_values,
    reduce_segments,
    sorted_by,
    widened,
)

REDUCTIONS = ("sum", "mean", "max", "min")


@pytest.mark.parametrize("path", [*data_files("graphs/**/*.mtx.gz"), *data_files("matrices/*.gz")])
def test_a_file_loads_as_scipy_reads_it(path):
    a, expected = sprat.load(path), scipy.sparse.csr_array(scipy.io.mmread(path))
    expected.sum_duplicates()
    assert a.shape == expected.shape
    np.testing.assert_array_equal(a.indptr, expected.indptr)
    np.testing.assert_array_equal(a.indices, expected.indices)
    np.testing.assert_array_equal(a.values, expected.data)


@functools.lru_cache(maxsize=1)
def jobs_on(path):
    """Calls on one graph, each with its float64 answer."""
    rng = np.random.default_rng(0)
    a = sprat.load(path, dtype=np.float32)
    a = a.with_values(a.values * random_values(rng, a.nnz, np.float32))
    x = random_values(rng, (a.shape[1], 17), np.float32)
    jobs = [
        (functools.partial(sprat.matmul, a, x, r), expected_product(a, x, r)) for r in REDUCTIONS
    ]

    src = random_values(rng, (a.nnz, 9), np.float32)
    order, indptr = sorted_by(a.indices, a.shape[1])
    for reduce in ("sum", "max"):
        call = functools.partial(sprat.aggregate, src, a.indices, reduce, size=a.shape[1])
        jobs.append((call, reduce_segments(widened(src)[order], indptr, reduce, np.float32)))
    return jobs


@pytest.mark.parametrize("path", data_files("graphs/**/*.mtx.gz"), scope="module")
def test_results_match_float64_and_are_the_same_bits_on_any_threads(path, isa):
    for call, expected in jobs_on(path):
        expected.check(assert_same_bits_on_any_threads(call))


@pytest.mark.parametrize("path", data_files("matrices/*.gz"))
def test_every_product_agrees_with_scipy(path):
    theirs = scipy.sparse.csr_array(scipy.io.mmread(path))
    dtype = np.result_type(theirs.dtype, np.float64)
    a, sizes, rng = sprat.load(path, dtype=dtype), abs(theirs), np.random.default_rng(0)
    x, y = (random_values(rng, (size, 9), dtype) for size in a.shape[::-1])

    def expect(result, expected, size):
        """`size` is the product of the operands' magnitudes, which bounds the rounding."""
        if isinstance(result, sprat.SparseTensor):
            result.validate()
            result = result.to("csr").to_scipy()
        assert (abs(result - expected) - 1e-13 * size).max() <= 0

    block = tuple(np.gcd(a.shape, 12))
    for form in (a, a.to("csc"), a.to("coo"), a.to("bsr", block), a.to("bsc", block)):
        expect(form @ x, theirs @ x, sizes @ abs(x))
        expect(form @ x[:, 0], theirs @ x[:, 0], sizes @ abs(x[:, 0]))
        expect(y.T @ form, y.T @ theirs, abs(y.T) @ sizes)
    expected, size = theirs @ theirs.T, sizes @ sizes.T
    for form in (a, a.to("csc"), a.to("coo")):
        expect(form @ a.T, expected, size)
    ones, (rows, columns) = sprat.ones_like(a), a.to("coo").indices
    dots = (y[rows] * x[columns]).sum(1)
    expect(sprat.sampled_addmm(ones, y, x.T).values, 1 + dots, 20)
