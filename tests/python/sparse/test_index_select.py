import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings, strategies as st

import sprat
from reference import DTYPES, assert_same_bits_on_any_threads, awkward_values, restrided
from thresholds import has_index_dtype


@given(
    seed=st.integers(0, 2**32),
    shape=st.lists(st.integers(1, 6), min_size=1, max_size=4),
    count=st.integers(0, 9),
    dtype=st.sampled_from(DTYPES),
)
def test_dense_slices_match_numpy(seed, shape, count, dtype):
    rng = np.random.default_rng(seed)
    x, dim = awkward_values(rng, shape, dtype), rng.integers(-len(shape), len(shape))
    index = restrided(rng, rng.integers(shape[dim], size=count))
    expected = np.take(x, index, dim)
    out = restrided(rng, np.zeros_like(expected))
    for result in (
        sprat.index_select(x, dim, index),
        sprat.index_select(restrided(rng, x), dim, index, out=out),
    ):
        assert (result.shape, result.tobytes()) == (expected.shape, expected.tobytes())


def test_rows_of_every_length_in_bytes(isa):
    rng = np.random.default_rng(0)
    for width in range(140):
        x, index = rng.integers(256, size=(5, width), dtype=np.uint8), rng.integers(5, size=9)
        np.testing.assert_array_equal(sprat.index_select(x, 0, index), x[index])


@pytest.mark.parametrize(("shape", "count"), [((3, 50, 192), 30_000), ((7, 50), 9000)])
def test_large_results_on_any_threads(isa, shape, count):
    rng = np.random.default_rng(1)
    x = rng.integers(256, size=np.prod(shape) + 1, dtype=np.uint8)[1:].reshape(shape)
    index = rng.integers(50, size=count)
    result = assert_same_bits_on_any_threads(lambda: sprat.index_select(x, 1, index))
    np.testing.assert_array_equal(result, x[:, index])


def test_a_large_gather_on_any_threads():
    rng = np.random.default_rng(2)
    x, index = rng.random((30, 70, 11)), rng.integers(70, size=(30, 500, 11))
    result = assert_same_bits_on_any_threads(lambda: sprat.gather(x, 1, index))
    np.testing.assert_array_equal(result, np.take_along_axis(x, index, 1))


def test_zero_dimensional_and_empty_inputs():
    assert sprat.gather(5, 0, 0).tolist() == sprat.index_select(5, 0, [0]).tolist() == 5
    assert sprat.gather(5, 0, [0, 0]).tolist() == [5, 5]
    assert sprat.index_select([[1, 2], [3, 4]], 1, 1).tolist() == [[2], [4]]
    assert sprat.gather([[1, 2]], 0, []).shape == (0,)
    assert sprat.index_select(np.zeros((3, 0)), 0, [2, 2]).shape == (2, 0)


@pytest.mark.parametrize("select", [sprat.gather, sprat.index_select])
def test_out_may_be_either_operand(select):
    a = np.array([1, 2, 0])
    assert select(a, 0, a, out=a).tolist() == [2, 0, 1]


@pytest.mark.parametrize("select", [sprat.gather, sprat.index_select])
@pytest.mark.parametrize(
    ("index", "error", "message"),
    [
        ([0, 3], IndexError, r"index\[1\] = 3 is out of range for dimension 0 of size 3"),
        ([0, -1], IndexError, "is negative"),
        ([[0, 1]], ValueError, "index"),
        ([0, 1, 2], ValueError, "out has shape"),
    ],
)
def test_bad_arguments_leave_out_untouched(select, index, error, message):
    out = np.zeros(2)
    with pytest.raises(error, match=f"{select.__name__}: .*{message}"):
        select([1.0, 2.0, 3.0], 0, index, out=out)
    assert not out.any()


def random_tensor(rng, layout, batch, dense):
    if layout == "coo":
        shape = (*batch, 4, 5)
        indices = [rng.integers(n, size=12) for n in shape]
        return sprat.coo(indices, rng.integers(1, 9, (12, *dense)), (*shape, *dense))
    block = (2, 3) if layout in ("bsr", "bsc") else ()
    stored = rng.random((int(np.prod(batch)) * 4, 4)) < 0.4
    indptr, indices = np.r_[0, stored.sum(1).cumsum()], stored.nonzero()[1]
    values = rng.integers(1, 9, (len(indices), *block, *dense))
    shape = (*batch, *np.multiply(4, block or (1, 1)), *dense)
    return sprat.compressed(layout, indptr.astype("i4"), indices.astype("i4"), values, shape)


@settings(max_examples=400)
@given(
    seed=st.integers(0, 2**32),
    layout=st.sampled_from(["csr", "csc", "bsr", "bsc", "coo"]),
    batch=st.lists(st.integers(1, 3), max_size=2),
    dense=st.lists(st.integers(1, 3), max_size=1),
    count=st.integers(0, 7),
)
def test_sparse_slices_match_the_dense_equivalent(seed, layout, batch, dense, count):
    rng = np.random.default_rng(seed)
    a = random_tensor(rng, layout, batch, dense)
    for dim in range(a.ndim):
        index = rng.integers(a.shape[dim], size=count)
        result = sprat.index_select(a, dim, index)
        result.validate()
        cuts_blocks = dim - len(batch) in (0, 1)
        assert result.layout == (layout.replace("b", "c") if cuts_blocks else layout)
        assert has_index_dtype(result, a.index_dtype)
        assert not np.shares_memory(result.values, a.values)
        np.testing.assert_array_equal(result.to_dense(), a.to_dense().take(index, dim), strict=True)


def test_a_huge_dimension_costs_nothing():
    a = sprat.csr([0, 1, 2], [5, 2**39], [1.0, 2.0], (2, 2**40))
    assert sprat.index_select(a, 1, [2**39, 5, 6]).to_dense().tolist() == [[0, 1, 0], [2, 0, 0]]
    with pytest.raises(IndexError, match=r"index\[0\] = 2 is out of range for dimension 0"):
        sprat.index_select(a, 0, [2])


def test_a_scipy_matrix_is_sparse_too():
    assert sprat.index_select(scipy.sparse.eye_array(3), 0, [2]).to_dense().tolist() == [[0, 0, 1]]


def test_a_sparse_out_is_written_in_place_or_takes_the_new_pattern():
    values = np.array([[1.0, 2.0], [3.0, 4.0]])
    a = sprat.csr([0, 1, 2], [0, 1], values)
    assert sprat.index_select(a, 2, [1, 0], out=a) is a
    assert values.tolist() == [[2, 1], [4, 3]]
    assert sprat.index_select(a, 0, [1, 1], out=a) is a
    for out, error in [(a.to("coo"), ValueError), (a.astype(int), TypeError), (values, TypeError)]:
        with pytest.raises(error, match="out"):
            sprat.index_select(a, 0, [0, 1], out=out)
    assert (a.indices.tolist(), a.values.tolist()) == ([1, 1], [[4, 3], [4, 3]])
    assert values.tolist() == [[2, 1], [4, 3]]
