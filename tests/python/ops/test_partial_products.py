"""`matmul` with `top_k`, `threshold` and `mask`, on rows that are long enough for every path."""

import numpy as np
import pytest
import scipy.sparse

import sprat
from grid.products import largest


def matrix(shape, density, seed, dtype="float32"):
    rng = np.random.default_rng(seed)
    return scipy.sparse.random_array(
        shape, density=density, rng=rng, data_sampler=lambda size: rng.integers(-3, 9, size)
    ).astype(dtype)


@pytest.mark.both_sides
@pytest.mark.parametrize("dtype", ["float32", "float64", "int32"])
@pytest.mark.parametrize("density", [0.002, 0.1])
@pytest.mark.parametrize(("top_k", "threshold"), [(1, None), (10, 0), (100, None), (None, 30)])
def test_each_row_keeps_its_largest(top_k, threshold, density, dtype):
    a, b = matrix((60, 300), 0.1, 0, dtype), matrix((300, 2001), density, 1, dtype)
    whole = (a @ b).toarray()
    found = sprat.matmul(a.tocsr(), b, top_k=top_k, threshold=threshold)
    kept = largest(whole, top_k, threshold)
    assert found.nnz == kept.sum()
    np.testing.assert_array_equal(found.to_dense(), whole * kept, strict=True)


def test_what_is_kept_has_the_bits_of_the_whole_product():
    a = sprat.random((300, 300), 0.2, seed=0)
    whole = (a @ a).to_dense()
    for part in (sprat.matmul(a, a, top_k=20), sprat.matmul(a, a, mask=a)):
        np.testing.assert_array_equal(part.values, whole[part.nonzero()], strict=True)


def test_nan_is_the_largest_and_a_tie_goes_to_the_lower_column():
    row = sprat.sparse([[2, np.nan, np.inf, 2, np.nan, np.nan, -np.inf]])
    for top_k, columns in [(2, [1, 4]), (4, [1, 2, 4, 5]), (5, [0, 1, 2, 4, 5])]:
        found = sprat.matmul(sprat.eye(1), row, top_k=top_k, threshold=1)
        assert found.indices.tolist() == columns


@pytest.mark.parametrize("dtype", ["float32", "int64"])
@pytest.mark.parametrize(
    ("threshold", "count"), [(-np.inf, 3), (-1, 2), (0.5, 2), (1, 1), (1e300, 0)]
)
def test_what_is_kept_is_greater_than_the_threshold(threshold, count, dtype):
    row = sprat.sparse([[-1, 0, 1, 2]], dtype=dtype)
    assert sprat.matmul(sprat.eye(1, dtype=dtype), row, threshold=threshold).nnz == count


@pytest.mark.parametrize(
    ("value", "dtype", "below", "itself"),
    [
        (np.inf, "float32", 1e300, np.inf),
        (2**53 + 4, "int64", 2**53 + 3, 2**53 + 4),
        (2**53 + 1, "int64", 2**53, 2**53 + 1),
        (2**63 - 1, "int64", 2**63 - 2, 2**63 - 1),
        (2**63 - 1, "int64", 2.0**62, 2.0**63),
    ],
)
def test_a_threshold_is_exact_at_the_ends_of_a_dtype(value, dtype, below, itself):
    factors = sprat.eye(1, dtype=dtype), sprat.sparse([[value]], dtype=dtype)
    assert [sprat.matmul(*factors, threshold=x).nnz for x in (below, itself)] == [1, 0]


def test_a_sum_that_rounds_to_zero_is_not_kept():
    row = sprat.sparse([[1e-4, 1]], dtype="float16")
    assert sprat.matmul(row[:, :1], row, threshold=0).indices.tolist() == [1]


def test_a_product_that_could_not_be_held_is_never_made():
    column = sprat.sparse(np.ones((200_000, 1), np.float32))
    assert sprat.matmul(column, column.T, mask=sprat.eye(200_000)).sum() == 200_000
    wide = sprat.coo([[0, 0], [5, 2**39]], [1.0, 2.0], (1, 2**40))
    assert set(sprat.matmul(column, wide, top_k=1).indices.tolist()) == {2**39}


@pytest.mark.both_sides
def test_triangles_are_counted_beside_a_hub():
    links = (matrix((400, 400), 0.02, 0) != 0).toarray()
    links[7] = links[:, 300] = True
    links = np.triu(links, 1).astype(np.int64)
    a = sprat.sparse(links + links.T)
    found = sprat.matmul(a, a, mask=a).to_dense()
    np.testing.assert_array_equal(found, np.linalg.matrix_power(a.to_dense(), 2) * a.to_dense())


A = sprat.eye(2)


@pytest.mark.parametrize(
    ("b", "options", "error", "message"),
    [
        (A, {"top_k": -1}, ValueError, "top_k must not be negative"),
        (A, {"top_k": 1.5}, TypeError, "top_k must be an integer"),
        (A, {"threshold": np.nan}, ValueError, "threshold must not be NaN"),
        (A, {"threshold": 1j}, TypeError, "threshold must be real"),
        (A, {"top_k": 1, "reduce": "max"}, ValueError, "no reduce but 'sum'"),
        (A, {"top_k": 1, "mask": A}, ValueError, "not both"),
        (A, {"mask": sprat.eye(3)}, ValueError, "matmul: mask has shape"),
        (A, {"mask": np.eye(2)}, TypeError, "mask must be a sparse tensor"),
        (np.eye(2), {"top_k": 1}, TypeError, "b must be a sparse tensor"),
    ],
)
def test_errors(b, options, error, message):
    with pytest.raises(error, match=message):
        sprat.matmul(A, b, **options)
