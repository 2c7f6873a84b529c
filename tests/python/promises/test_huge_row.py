"""One huge row is shared out among many threads, and gives the same bits as on one."""

from functools import partial

import numpy as np
import pytest
import scipy.sparse

import sprat
from reference import assert_same_bits_on_any_threads

SIZE = 150_000

on_any_threads = partial(assert_same_bits_on_any_threads, counts=(1, 2, 40))


@pytest.fixture(scope="module")
def matrix():
    rng = np.random.default_rng(0)
    rows, columns = rng.integers(SIZE, size=(2, 40_000))
    full = np.arange(SIZE)
    ends = np.r_[rows, full * 0 + 7, full[:9000] * 0 + SIZE - 1], np.r_[columns, full, full[:9000]]
    return scipy.sparse.coo_array((rng.uniform(1, 2, len(ends[0])), ends)).tocsr()


def parts_of(a):
    return a.indptr, a.indices, a.values


def expect(parts, matrix):
    matrix.sort_indices()
    for found, expected in zip(parts, (matrix.indptr, matrix.indices, matrix.data), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-11)


def test_sorts(matrix):
    listed, order = matrix.tocoo(), np.random.default_rng(0).permutation(matrix.nnz)
    ends, values = np.stack(listed.coords)[:, order], listed.data[order]
    expect(on_any_threads(lambda: parts_of(sprat.coo(ends, values).to("csr"))), matrix)


def test_sparse_by_sparse(matrix):
    rng = np.random.default_rng(1)
    b = scipy.sparse.random_array((SIZE, 5000), density=2 / 5000, format="csr", rng=rng)
    expect(on_any_threads(lambda: parts_of(sprat.matmul(matrix, b))), matrix @ b)


@pytest.mark.parametrize("width", [1, 19])
def test_blocks(isa, matrix, width):
    rng = np.random.default_rng(1)
    grid = matrix[[7, 8, SIZE - 1]]
    blocks = scipy.sparse.bsr_array((rng.random((grid.nnz, 3, 2)), grid.indices, grid.indptr))
    a, x, c = sprat.sparse(blocks), rng.random((2, 2 * SIZE, width)), rng.random((9, width))
    found = on_any_threads(lambda: sprat.addmm(c, a, x, beta=2, alpha=3))
    np.testing.assert_allclose(found, [2 * c + 3 * (blocks @ member) for member in x], rtol=1e-11)


@pytest.mark.parametrize("reduce", ["sum", "max"])
def test_gradients_of_a_huge_column(isa, matrix, reduce):
    a = sprat.sparse(matrix.T, "csr")
    grad, x = np.random.default_rng(1).random((2, SIZE, 16))

    def run():
        of_a, of_x = sprat.matmul_backward(grad, a, x, reduce)
        return of_a.values, of_x

    of_values, of_x = on_any_threads(run)
    pulls = grad[sprat.indptr_to_indices(a.indptr)]
    if reduce == "max":
        arg = sprat.matmul(a, x, "max", return_arg=True)[1]
        pulls *= arg[sprat.indptr_to_indices(a.indptr)] == np.arange(a.nnz)[:, None]
    expected = np.zeros_like(x)
    np.add.at(expected, a.indices, pulls * a.values[:, None])
    np.testing.assert_allclose(of_x, expected, rtol=1e-11)
    np.testing.assert_allclose(of_values, (pulls * x[a.indices]).sum(1), rtol=1e-11)
