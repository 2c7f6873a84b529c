"""What the grid leaves out of sparse arithmetic: large inputs, infinities, operators and errors."""

import numpy as np
import pytest
import scipy.sparse
import torch

import sprat
from grid.samples import BLOCKED, LAYOUTS, check, random_sample, rounded, small_values
from reference import FLOATS, assert_same_bits_on_any_threads, restrided, widened

X = np.array([[1.0, 0], [-2, 4]])


def arrays_of(a):
    return a.to("coo").indices, a.to("coo").values


def skewed(rng, shape, count, dtype=np.float32):
    """A SciPy matrix of small whole numbers, with rows of every length and one that is full."""
    rows = np.r_[(shape[0] * rng.random(count) ** 4).astype(int), np.full(min(shape[1], count), 7)]
    columns = np.r_[rng.integers(shape[1], size=count), np.arange(min(shape[1], count))]
    matrix = scipy.sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape)
    matrix.data = rng.integers(1, 4, matrix.nnz).astype(dtype)
    return matrix


def assert_equal_to_scipy(run, expected):
    indices, values = assert_same_bits_on_any_threads(lambda: arrays_of(run()))
    run().validate()
    expected = expected.sorted_indices().tocoo()
    np.testing.assert_array_equal(indices, expected.coords)
    np.testing.assert_array_equal(values, expected.data)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
@pytest.mark.parametrize("index_dtype", ["int32", "int64"])
def test_large_merges_agree_with_scipy(layout, index_dtype):
    rng = np.random.default_rng(0)
    x, y = skewed(rng, (300, 90_000), 100_000), skewed(rng, (300, 90_000), 70_000)
    a, b = sprat.sparse(x, layout).astype(None, index_dtype), sprat.sparse(y, layout)
    b = b.astype(index_dtype="int32")
    assert_equal_to_scipy(lambda: a + b, x + y)
    assert_equal_to_scipy(lambda: a * b, x * y)
    assert (a + b).index_dtype == index_dtype


def test_the_greatest_index_merges():
    a = sprat.csr(np.int32([0, 2]), np.int32([0, 2**31 - 1]), [1, 2])
    b = sprat.csr(np.int32([0, 1]), np.int32([2**31 - 1]), [5])
    assert ((a + b).values.tolist(), (a * b).values.tolist()) == ([1, 7], [10])


@pytest.mark.parametrize(("columns", "count"), [(50, 2000), (3000, 20_000), (2**23, 3000)])
def test_large_sparse_products_agree_with_scipy(isa, columns, count):
    rng = np.random.default_rng(0)
    x, y = skewed(rng, (2000, 1500), 10_000), skewed(rng, (1500, columns), count)
    assert_equal_to_scipy(lambda: sprat.matmul(x, y), x @ y)


@pytest.mark.parametrize(
    ("size", "offsets"),
    [
        (300, range(-9, 10)),
        (3000, [*range(-9, 10), *range(900, 915)]),  # many products, but in a wide span
        (140_000, [-1, 0, 2]),  # few products, and rows enough for threads to share their offsets
    ],
)
def test_products_of_bands_with_empty_rows_agree_with_scipy(size, offsets):
    rng = np.random.default_rng(0)
    diagonals = rng.integers(1, 4, (len(offsets), size)).astype(np.float32)
    x = scipy.sparse.dia_array((diagonals, list(offsets)), (size, size)).tocsr()
    y = scipy.sparse.csr_array(x.multiply(rng.random((size, 1)) < 0.9))
    y.eliminate_zeros()
    assert_equal_to_scipy(lambda: sprat.matmul(x, y), x @ y)


def test_a_long_row_of_a_very_wide_product_is_sorted():
    rng = np.random.default_rng(0)
    # Too many columns to rank, and too few to repay a pass over a bitmap.
    columns = rng.permutation(5_000_000)[:1_295_000].reshape(-1, 35)
    y = sprat.coo([np.repeat(np.arange(len(columns)), 35), columns.ravel()], np.ones(columns.size))
    product = sprat.csr([0, 2], [0, 1], [1.0, 1.0], (1, len(columns))) @ y
    assert product.indices.tolist() == sorted(columns[:2].ravel())


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("block", [(1, 2), (3, 5), (4, 4), (15, 2), (16, 16)], ids=str)
def test_blocks_times_dense_at_every_width(isa, block, dtype):
    rng = np.random.default_rng(0)
    for layout in BLOCKED:
        a = random_sample(rng, layout, (2, 5 * block[0], 4 * block[1]), dtype, block=block)
        for width in [*range(1, 20), 31, 32, 33, 48, 49, 64, 65, 130]:
            x = small_values(rng, (a.dense.shape[-1], width), dtype)
            product = widened(a.dense) @ widened(x)
            check(a.tensor @ x, rounded(product, dtype))
            check(
                sprat.addmm(x[:1], a.tensor, x, beta=2, alpha=-1),
                rounded(2 * widened(x[:1]) - product, dtype),
            )


def test_large_block_products_have_the_same_bits_on_any_threads():
    rng = np.random.default_rng(0)
    pattern = scipy.sparse.kron(skewed(rng, (200, 2500), 3000), np.ones((4, 2))).tocsr()
    a = sprat.sparse(pattern, blocksize=(4, 2), dtype="f4").normal_(seed=0)
    x = rng.standard_normal((5000, 20), np.float32)
    result = assert_same_bits_on_any_threads(lambda: a @ x)
    np.testing.assert_allclose(result, a.astype("f8").to_scipy() @ x, atol=2e-3)


@pytest.mark.parametrize("dtype", ["float32", "int16", "complex128"])
def test_large_products_with_a_column_major_or_left_operand(dtype):
    rng = np.random.default_rng(0)
    matrix = skewed(rng, (700, 900), 5000, dtype)
    a, x = sprat.sparse(matrix), small_values(rng, (70, 900), dtype)
    check(a @ x.T, matrix @ x.T)
    for out in (None, np.empty((70, 700), dtype, "F")):
        result = assert_same_bits_on_any_threads(lambda out=out: sprat.matmul(x, a.T, out=out))
        check(result, x @ matrix.T)
        assert result.flags.c_contiguous or result is out


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_large_reductions_agree_with_scipy(isa, layout):
    rng = np.random.default_rng(0)
    matrix = skewed(rng, (3000, 5000), 100_000)
    a = sprat.sparse(matrix, layout)
    for dim in (None, 0, 1):
        check(a.sum(dim), matrix.sum(dim))
        check((-a).min(dim), -matrix.max(dim) if dim is None else -matrix.max(dim).toarray())
        noisy = a.copy().normal_(seed=0)
        assert_same_bits_on_any_threads(lambda dim=dim, noisy=noisy: noisy.sum(dim))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_what_is_not_stored_never_meets_a_nan_or_an_infinity(layout):
    a = sprat.sparse([[2.0, 0]], layout, blocksize=1 if layout in BLOCKED else None)
    bad = np.array([[1, np.nan]])
    whole_block = sprat.sparse(bad, blocksize=(1, 2))
    for product in (a * bad, a * whole_block, whole_block * a, a * sprat.sparse(bad)):
        assert product.to_dense().tolist() == [[2, 0]]
    for infinite in (a * np.inf, a / 0, sprat.add(sprat.sparse([[0.0, 0]]), a, alpha=np.inf)):
        assert infinite.to_dense().tolist() == [[np.inf, 0]]
    assert sprat.add(sprat.sparse([[0.0, 1]]), a, alpha=np.inf).to_dense().tolist() == [[np.inf, 1]]
    assert sprat.add([[0, 1]], a, alpha=np.inf).tolist() == [[np.inf, 1]]
    assert sprat.addmm(a, [[1]], a, beta=np.inf).tolist() == [[np.inf, 0]]
    assert (a @ sprat.sparse(bad.T))[0, 0] == (a @ bad.T) == (bad @ a.T) == 2
    assert np.isnan((a.with_values(a.values * 0) * np.inf)[0, 0])
    check(sprat.maximum(a, bad), [[2, np.nan]])


def test_duplicates_are_added_up_in_their_own_dtype_before_they_are_promoted():
    a = sprat.coo([[0, 0], [0, 0]], np.int8([100, 100]))
    one = np.ones((1, 1))
    for result in (a * 1.0, a * one, a + one - 1, a @ sprat.sparse(one), one @ a, a / 1):
        assert result[0, 0] == a.sum() == -56


def test_in_place_operators_write_the_values_while_the_pattern_stays():
    a = sprat.sparse(X)
    same, view = a, a.values
    a *= 2
    a /= 4
    a **= 2
    a += a
    a *= np.array([1, 10])
    a -= a.with_values([1, 1, 1])
    assert view.tolist() == [-0.5, 1, 79]
    a += sprat.sparse([[0, 7], [0, 0]])
    a @= sprat.eye(2)
    check(same, [[-0.5, 7], [1, 79]], layout="csr")
    assert view.tolist() == [-0.5, 1, 79]


def test_numpy_scipy_and_pytorch_reach_sprat():
    a, dense = sprat.sparse(X), np.ones((2, 2))
    for result in (dense * a, np.float32(1) * a, torch.ones(2) * a, np.negative(-a), +1 * a):
        check(result, X, layout="csr")
    check(np.sin(abs(a)), np.sin(abs(X)), layout="csr", ulps=4)
    check(a + scipy.sparse.eye_array(2), X + np.eye(2), layout="csr")
    check(a @ torch.eye(2).to_sparse(), X, layout="csr")
    memory = dense
    dense += a
    check(memory, X + 1)
    with pytest.raises(TypeError):
        np.cos(a)


def test_a_dense_out_of_any_strides():
    rng = np.random.default_rng(0)
    a = sprat.sparse(X)
    for out in (
        restrided(rng, np.zeros((2, 2))),
        np.zeros((2, 2), complex),
        np.zeros((2, 2), order="F"),
    ):
        assert sprat.sub([1, 2], a, out=out) is out
        assert out.tolist() == ([1, 2] - X).tolist()
        assert sprat.addmm(out, a, a, out=out).tolist() == ([1, 2] - X + X @ X).tolist()


A, WHOLE = sprat.sparse(X), sprat.sparse(np.int8([[1, 0], [2, 3]]))


@pytest.mark.parametrize(
    ("run", "error", "message"),
    [
        (lambda: A + sprat.eye(3), ValueError, r"add: shapes \(2, 2\) and \(3, 3\) do not"),
        (lambda: 1 - A, TypeError, "sub: a number would fill every zero"),
        (lambda: 1 / A, TypeError, "cannot be a divisor"),
        (lambda: A / A, TypeError, "cannot be a divisor"),
        (lambda: A**0, ValueError, "must be positive"),
        (lambda: A**-1, ValueError, "must be positive"),
        (lambda: sprat.add(X, X), TypeError, "a or b must be a sparse tensor"),
        (lambda: sprat.add(A, X, out=A), TypeError, "out is sparse, but the result is dense"),
        (lambda: sprat.add(A, A, out=X), TypeError, "out must be a SparseTensor"),
        (lambda: sprat.add(WHOLE, WHOLE, alpha=0.5), TypeError, "alpha must be a whole number"),
        (lambda: sprat.add(A, A, alpha=1j), TypeError, "alpha is complex"),
        (lambda: sprat.addmm(WHOLE, WHOLE, WHOLE, beta=0.5), TypeError, "beta must be a whole"),
        (
            lambda: sprat.neg(A.to("bsr", 1), out=A.to("bsr", 2)),
            ValueError,
            r"blocks of shape \(2, 2\), but",
        ),
        (lambda: WHOLE.copy().fill_(300), ValueError, "int8 cannot hold the value"),
        (lambda: sprat.sampled_addmm(A, A, X), TypeError, "both be dense, or both sparse"),
        (lambda: sprat.div(WHOLE, 2, out=WHOLE), TypeError, "cannot be cast into out"),
        (lambda: sprat.maximum(WHOLE, 1000), OverflowError, "does not fit in int8"),
        (lambda: sprat.sparse_mask(np.ones((3, 2, 2)), A), ValueError, "does not broadcast"),
        (lambda: A.sum((0, -2)), ValueError, "names dimension 0 twice"),
        (lambda: A.sum(2), IndexError, "dim 2 is out of range"),
        (lambda: A.sum(0, axis=0), TypeError, "not both"),
        (lambda: A.mean(dtype=int), TypeError, "a mean cannot have dtype int64"),
        (lambda: sprat.reduce_stored(A, "var"), ValueError, "only aggregate"),
        (lambda: A @ sprat.eye(3), ValueError, "must match the 2 columns of a"),
        (lambda: sprat.matmul(A, A, "max"), ValueError, "only sparse @ dense"),
        (lambda: sprat.addmm(np.ones((3, 2, 2)), A, X), ValueError, "c has shape"),
        (lambda: sprat.sampled_addmm(A, X[0], X), ValueError, "must be matrices"),
        (lambda: sprat.sampled_addmm(A, X[:1], X), ValueError, "c has shape"),
        (lambda: sprat.matmul_backward(X[0], A, X), ValueError, "grad has shape"),
        (lambda: sprat.matmul_backward(X, A, X, arg=X), ValueError, "only max and min"),
        (lambda: sprat.matmul_backward(X, A, X, "max", arg=[[0, 9]] * 2), IndexError, "arg"),
    ],
)
def test_a_bad_request_is_named(run, error, message):
    with pytest.raises(error, match=message):
        run()


def test_matmul_backward_computes_what_is_asked_for_from_a_given_arg():
    arg = sprat.matmul(A, X, "min", return_arg=True)[1]
    of_a, of_x = sprat.matmul_backward(X, A, X, "min", arg=arg, needs=(True, False))
    assert (of_a.values.tolist(), of_x) == ([1, 0, 4], None)
    of_a, of_x = sprat.matmul_backward(X, A, X, "min", arg=arg, needs=(False, True))
    assert (of_a, of_x.tolist()) == (None, [[1, -8], [-8, 0]])


def test_duplicates_that_overflow_apart_are_added_up_first():
    a = sprat.coo([[0, 0], [0, 0]], np.float16([60000, -59968]))
    assert (a * 2)[0, 0] == (a / 0.5)[0, 0] == (a * np.float16([2]))[0, 0] == 64
    assert (a * np.array([[np.inf]]))[0, 0] == np.inf
    assert sprat.coo([[0, 0]], [1e300, -1e300]).astype("f4")[0] == 0
    assert (a * 0.5).nnz == 2


def test_in_place_forms_keep_a_coo_pattern_that_is_only_unsorted():
    a = sprat.coo([[1, 0]], [1.0, -2])
    view = a.values
    a += a
    a **= 3
    sprat.abs(a, out=a)
    assert view.tolist() == [8, 64]


def test_broadcasts_and_masks_on_huge_shapes_follow_the_entries():
    n = 2**16
    a = sprat.coo([[1]] * 4, [3.0], (n,) * 4)
    assert (a * np.arange(n)).values.tolist() == [3]
    assert sprat.sparse_mask(np.arange(n), a).values.tolist() == [1]
    huge = sprat.coo([[5], [5]], [2.0], (2**40, 2**40))
    assert (sprat.zeros((1, 2**40), "coo") + huge).values.tolist() == [2]
    one_row = sprat.coo([[3]], np.ones((1, 10**6)), (10**6, 10**6))
    assert np.flatnonzero(sprat.sparse_mask(sprat.eye(10**6), one_row).values).tolist() == [3]
    assert sprat.zeros((2**40, 2, 0), "coo", dense_dim=1).sum(1).shape == (2**40, 0)


def test_a_sampled_product_of_sparse_operands_is_never_worked_out_whole():
    n = 1_000_000
    column = sprat.sparse(np.full((n, 1), 2, "f4"))
    check(sprat.sampled_addmm(sprat.eye(n), column, column.T).values, np.full(n, 5, "f4"))


def test_numpys_reductions_and_in_place_product_reach_sprat():
    assert (np.sum(A), np.mean(A), np.max(A, axis=0).tolist()) == (3, 0.75, [1, 4])
    out = np.zeros(2, complex)
    assert A.min(1, out=out) is out
    assert out.tolist() == [0, -2]
    dense = X.copy()
    dense @= A
    check(dense, X @ X)


def check_gradients(rng, matrix, width):
    a, (rows, columns) = sprat.sparse(matrix.copy()), matrix.tocoo().coords
    grad, x = (small_values(rng, (size, width), matrix.dtype.name) for size in matrix.shape)
    arg = sprat.matmul(a, x, "max", return_arg=True)[1]
    for reduce, taken in [("sum", True), ("max", arg[rows] == np.arange(a.nnz)[:, None])]:
        pulls, expected = grad[rows] * taken, np.zeros_like(x)
        np.add.at(expected, columns, pulls * matrix.data[:, None])
        of_a, of_x = sprat.matmul_backward(grad, a, x, reduce)
        check(of_a.values, (pulls * x[columns]).sum(1))
        check(of_x, expected)
        check(a.values, matrix.data)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("width", [1, 7, 16, 48, 127, 128, 304])
def test_large_gradients_at_every_width(isa, width, dtype):
    rng = np.random.default_rng(0)
    check_gradients(rng, skewed(rng, (400, 500), 6000, dtype), width)


@pytest.mark.parametrize("width", [3, 144])
def test_gradients_of_columns_that_fill_a_batch_or_overflow_it(isa, width):
    rng = np.random.default_rng(0)
    lengths = [*[0] * 1100, 1023, 1, 1024, 0, 1025, 2048, 2, 2049, *[1] * 1100, 1025, 0]
    stored = rng.permuted(np.arange(2100)[:, None] < lengths, axis=0)
    matrix = scipy.sparse.csr_array(stored, dtype=np.float32)
    matrix.data = small_values(rng, (matrix.nnz,), "float32")
    check_gradients(rng, matrix, width)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
@pytest.mark.parametrize("arg_dtype", ["int32", "int64"])
def test_winners_in_rows_that_fill_blocks_of_entries_or_cross_them(isa, layout, arg_dtype):
    rng = np.random.default_rng(0)
    lengths = np.array([0, 128, 0, 127, 2, 0, 129, 256, 1, 700, *[3] * 100, 21, 0])
    stored = rng.permuted(np.arange(700) < lengths[:, None], axis=1)
    dense = np.where(stored, rng.uniform(1, 2, stored.shape), 0)
    x, grad = rng.normal(size=(700, 70)), rng.normal(size=(len(dense), 70))
    terms = np.where(stored[..., None], dense[..., None] * x, -np.inf)
    pulls = grad[:, None] * (stored[..., None] & (terms == terms.max(1, keepdims=True)))

    a = sprat.sparse(scipy.sparse.csr_array(dense).asformat(layout))
    arg = sprat.matmul(a, x, "max", return_arg=True)[1].astype(arg_dtype)
    for given in (None, arg, np.asfortranarray(arg)):
        of_a, of_x = sprat.matmul_backward(grad, a, x, "max", arg=given)
        np.testing.assert_allclose(of_a.to_dense(), (pulls * x).sum(2), atol=1e-12)
        np.testing.assert_allclose(of_x, (pulls * dense[..., None]).sum(0), atol=1e-12)
    for row, bad in [(0, -1), (9, a.nnz + 1), (-1, -(2**31))]:
        spoilt = arg.copy()
        spoilt[row, -1] = bad
        with pytest.raises(IndexError, match=str(bad)):
            sprat.matmul_backward(grad, a, x, "max", arg=spoilt)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_gradients_and_args_that_bypass_the_cache(isa, dtype):
    rng = np.random.default_rng(0)
    check_gradients(rng, skewed(rng, (30_000, 30_000), 6000, dtype), 144)
