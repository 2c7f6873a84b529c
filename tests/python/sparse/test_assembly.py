"""What is done to a mesh's matrix, each of which has a path of its own, against SciPy."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings, strategies as st

import sprat
from reference import assert_same_bits_on_any_threads

seeds = st.integers(0, 2**32)
index_dtypes = st.sampled_from(["int32", "int64"])


def assert_same(a, theirs):
    theirs = theirs.sorted_indices()
    assert (a.layout, a.shape) == (theirs.format, theirs.shape)
    for found, expected in zip(
        (a.indptr, a.indices, a.values), (theirs.indptr, theirs.indices, theirs.data), strict=True
    ):
        np.testing.assert_array_equal(found, expected)


def triplets(rng, lengths, columns, index_dtype="int32"):
    """In a random order, with duplicates, and with positive whole numbers."""
    rows = rng.permutation(np.repeat(np.arange(len(lengths)), lengths))
    choices = rng.integers(columns, size=max(lengths) + 1)
    ends = np.stack([rows, rng.choice(choices, len(rows))]).astype(index_dtype)
    return ends, rng.integers(1, 9, len(rows)).astype(float), (len(lengths), columns)


def assembled(ends, values, shape):
    return scipy.sparse.coo_array((values, tuple(ends)), shape).tocsr()


@settings(max_examples=60)
@given(seed=seeds, columns=st.sampled_from([1, 5, 300, 2**31 - 1]), index_dtype=index_dtypes)
def test_triplets_in_short_rows(seed, columns, index_dtype):
    rng = np.random.default_rng(seed)
    parts = triplets(rng, rng.integers(8, size=9), columns, index_dtype)
    assert_same(sprat.coo(*parts).to("csr"), assembled(*parts))


@pytest.mark.parametrize(
    ("columns", "index_dtype"), [(70, "int32"), (10**6, "int32"), (2**50, "int64")]
)
def test_triplets_in_rows_of_every_length(isa, columns, index_dtype):
    rng = np.random.default_rng(0)
    ends, values, shape = triplets(rng, [*range(140), 3000, 70_000, 0], columns, index_dtype)
    assert_same(sprat.coo(ends, values, shape).to("csr"), assembled(ends, values, shape))
    values = rng.standard_normal(len(values))
    assert_same_bits_on_any_threads(lambda: sprat.coo(ends, values, shape).to("csr").values)


@pytest.mark.parametrize("length", [3, 30, 200, 30_000])
def test_duplicates_are_added_in_their_order(isa, length):
    """A sum of the three starts with the first two, and loses the 1 if it does not."""
    columns = np.tile(np.arange(length)[::-1], 3)
    a = sprat.coo([0 * columns, columns], np.repeat([1e30, -1e30, 1], length))
    assert (a.to("csr").values == 1).all()


@pytest.mark.parametrize("is_banded", [False, True])
def test_a_large_transposition(is_banded):
    rng = np.random.default_rng(1)
    rows = np.arange(300_000).repeat(2)
    columns = (rows + rng.integers(5 if is_banded else 300_000, size=len(rows))) % 300_000
    theirs = assembled([rows, columns], rng.random(len(rows)), (300_000, 300_000))
    assert_same(sprat.sparse(theirs).to("csc"), theirs.tocsc())


@settings(max_examples=60)
@given(seed=seeds, layout=st.sampled_from(["csr", "csc"]), index_dtype=index_dtypes)
def test_kept_rows_and_columns(seed, layout, index_dtype):
    rng = np.random.default_rng(seed)
    theirs = assembled(*triplets(rng, rng.integers(40, size=40), 40)).asformat(layout)
    a = sprat.sparse(theirs).astype(None, index_dtype)
    strided = a.with_values(np.repeat(a.values, 2)[::2])
    for kept in (np.flatnonzero(rng.random(40) < rng.random()), rng.integers(40, size=50)):
        for each in (a, strided):
            assert_same(each[kept], theirs[kept])
            assert_same(each[:, kept], theirs[:, kept])


@settings(max_examples=60)
@given(seed=seeds, strays=st.integers(0, 1), index_dtype=index_dtypes)
def test_a_sum_with_a_few_entries(seed, strays, index_dtype):
    rng = np.random.default_rng(seed)
    large = assembled(*triplets(rng, rng.integers(30, size=12), 30))
    ends = np.stack(large.tocoo().coords)[:, rng.random(large.nnz) < 0.2]
    ends = np.concatenate([ends, rng.integers(12, size=(2, strays))], 1)
    small = assembled(ends, np.full(ends.shape[1], 0.25), large.shape)
    a, b = (sprat.sparse(each).astype(None, index_dtype) for each in (large, small))
    assert_same(a + b, large + small)
    assert_same(sprat.sub(b, a, alpha=3), small - 3 * large)
    assert_same(a, large)
