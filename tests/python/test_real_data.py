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
