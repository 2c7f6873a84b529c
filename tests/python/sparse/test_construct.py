import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, strategies as st

import sprat
from reference import DTYPES, random_values, restrided
from thresholds import has_index_dtype

VALID = {"indptr": [0, 2, 3], "indices": [0, 2, 1], "values": [1.0, 2.0, 3.0], "shape": (2, 3)}
BATCHED = {
    "indptr": [[0, 2, 2], [0, 1, 2]],
    "indices": [[0, 2], [1, 0]],
    "values": [[1, 2], [3, 4]],
    "shape": (2, 2, 3),
}


def test_the_facts_of_a_csr_matrix():
    a = sprat.csr([0, 2, 3], [0, 2, 1], np.float32([1, 2, 3]))
    assert (a.shape, a.ndim, a.nnz, a.nbytes) == ((2, 3), 2, 3, 3 * 8 + 3 * 8 + 3 * 4)
    assert (a.layout, a.dtype, a.index_dtype, a.blocksize) == ("csr", np.float32, np.int64, None)
    assert (a.batch_dim, a.sparse_dim, a.dense_dim, a.is_coalesced) == (0, 2, 0, True)
    assert a.toarray().tolist() == [[1, 0, 2], [0, 3, 0]]
    assert repr(a) == "<sprat.SparseTensor csr (2, 3) float32: 3 entries>"


def test_a_batch_is_stored_flat_and_its_members_may_differ_in_nnz():
    a = sprat.csr(**BATCHED)
    assert a.indptr.tolist() == [0, 2, 2, 3, 4]
    assert a.to_dense().tolist() == [[[1, 0, 2], [0, 0, 0]], [[0, 3, 0], [4, 0, 0]]]
    uneven = sprat.csr([0, 0, 2], [0, 1], [[1, 2], [3, 4]], (2, 1, 2, 2))
    assert (uneven.batch_dim, uneven.dense_dim) == (1, 1)
    assert uneven.to_dense().tolist() == [[[[0, 0], [0, 0]]], [[[1, 2], [3, 4]]]]


@pytest.mark.parametrize(
    ("layout", "expected"),
    [("bsr", [[0, 0, 1, 2], [3, 4, 0, 0]]), ("bsc", [[0, 0, 3, 4], [1, 2, 0, 0]])],
)
def test_blocks(layout, expected):
    a = sprat.compressed(layout, [0, 1, 2], [1, 0], [[[1, 2]], [[3, 4]]])
    assert (a.blocksize, a.nnz, a.to_dense().tolist()) == ((1, 2), 2, expected)
    assert a.to("csr").to_dense().tolist() == a.T.to("coo").to_dense().T.tolist() == expected


@pytest.mark.parametrize(
    ("base", "change", "message"),
    [
        (
            VALID,
            {"indices": [0, 3, 1]},
            r"csr: indices\[1\] = 3, in row 0, is out of range for 3 c",
        ),
        (VALID, {"indices": [0, 2, -1]}, r"indices\[2\] = -1, in row 1, is out of range"),
        (VALID, {"indices": [0, 2, -1], "shape": None}, r"indices\[2\] = -1"),
        (VALID, {"indices": [0, 50_000_000, 1]}, r"indices\[1\] = 50000000, in row 0"),
        (VALID, {"indices": [2, 0, 1]}, r"indices\[1\] = 0, in row 0, is less.*canonicalize=True"),
        (VALID, {"indices": [2, 2, 1]}, r"indices\[1\] = 2, in row 0, repeats.*canonicalize=True"),
        (VALID, {"indices": [0, 9, 1], "canonicalize": True}, "out of range"),
        (VALID, {"indptr": [0, 3, 2]}, r"indptr\[2\] = 2 is less than indptr\[1\] = 3"),
        (VALID, {"indptr": [0, 10**9, 3]}, r"indptr\[2\] = 3 is less than"),
        (VALID, {"indptr": [1, 2, 3]}, r"indptr\[0\] = 1, but it must start at 0"),
        (VALID, {"indptr": [0, 1, 2]}, r"indptr\[2\] = 2, but it must end at nnz = 3"),
        (VALID, {"indptr": []}, "at least one entry"),
        (VALID, {"indices": [[0, 2, 1]]}, "only in their last size"),
        (VALID, {"values": [1.0, 2.0]}, r"values has shape \(2,\)"),
        (VALID, {"shape": (3, 3)}, r"indptr has 3 entries, but shape \(3, 3\) needs 4"),
        (VALID, {"shape": (2, -3)}, "negative size"),
        (VALID, {"shape": (6,)}, r"is not \(\*batch, rows, cols, \*dense\)"),
        (VALID, {"shape": (2, 2**70)}, "does not fit in int64"),
        (VALID, {"shape": (2**32, 2**32, 2, 3)}, "indptr has 3 entries"),
        (BATCHED, {"indices": [[0, 2], [1, 3]]}, r"= 3, in row 1 of batch \(1,\), is out of range"),
        (BATCHED, {"indptr": [[0, 2, 2], [1, 1, 2]]}, r"indptr\[1, 0\] = 1"),
        (BATCHED, {"shape": (3, 2, 3)}, r"batch shape \(2,\)"),
    ],
)
def test_bad_structure_is_named(base, change, message):
    sprat.csr(**base)
    with pytest.raises(ValueError, match=message):
        sprat.csr(**(base | change))


def test_bad_blocks_layouts_and_index_dtypes():
    with pytest.raises(ValueError, match=r"blocks of shape \(2, 2\) do not divide"):
        sprat.compressed("bsr", [0, 1], [0], np.ones((1, 2, 2)), (2, 3))
    with pytest.raises(ValueError, match="are empty"):
        sprat.compressed("bsr", [0, 1], [0], np.ones((1, 0, 2)))
    with pytest.raises(ValueError, match="not 'ell'"):
        sprat.compressed("ell", **VALID)
    with pytest.raises(TypeError, match="indices must hold integers"):
        sprat.csr(**(VALID | {"indices": [0.0, 2.0, 1.0]}))


def test_one_fault_is_found_in_a_large_matrix():
    indptr, indices = np.arange(0, 300_001, 3), np.tile([0, 1, 2], 100_000)
    sprat.csr(indptr, indices, indices)
    indices[200_000] = 1
    with pytest.raises(ValueError, match=r"indices\[200000\] = 1, in row 66666, repeats"):
        sprat.csr(indptr, indices, indices)


def test_unchecked_indices_can_be_validated_later():
    a = sprat.csr(**(VALID | {"indices": [2, 0, 1]}), check=False)
    with pytest.raises(ValueError, match="validate: indices"):
        a.validate()


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [("int32", "int32", "int32"), ("int32", "int64", "int64"), ("uint8", "int16", "int32")],
)
def test_the_index_dtype(first, second, expected):
    a = sprat.csr(np.array([0, 1], first), np.array([0], second), [1.0])
    assert a.index_dtype == a.indptr.dtype == a.indices.dtype == expected


def test_values_are_shared_and_indices_only_when_borrowed():
    indptr, indices, values = (np.array(VALID[key]) for key in ("indptr", "indices", "values"))
    a = sprat.csr(indptr, indices, values)
    assert np.shares_memory(a.values, values)
    assert not np.shares_memory(a.indices, indices)
    assert not np.shares_memory(a.indptr, indptr)
    assert np.shares_memory(sprat.csr(indptr, indices, values, borrow=True).indices, indices)
    assert not np.shares_memory(
        sprat.csr(indptr, indices, values, canonicalize=True).values, values
    )
    for same in (a.T, a.to("csr"), a.astype(np.float64, copy=False), a.with_values(values)):
        assert np.shares_memory(same.values, values)
    values.flags.writeable = False
    assert not sprat.csr(indptr, indices, values).values.flags.writeable


def test_indices_cannot_be_made_writable():
    with pytest.raises(ValueError, match="WRITEABLE"):
        sprat.csr(**VALID).indices.flags.writeable = True


def test_canonicalize_adds_up_after_the_cast():
    a = sprat.csr([0, 3], [1, 0, 1], np.int8([100, 1, 100]), dtype=np.int32, canonicalize=True)
    assert (a.indptr.tolist(), a.indices.tolist(), a.values.tolist()) == ([0, 2], [0, 1], [1, 200])


def test_coo_keeps_order_and_duplicates():
    a = sprat.coo([[1, 0, 1], [2, 0, 2]], [1, 2, 3])
    assert (a.shape, a.nnz, a.is_coalesced) == ((2, 3), 3, False)
    assert a.indices.tolist() == [[1, 0, 1], [2, 0, 2]]
    assert a.to_dense().tolist() == a.T.to_dense().T.tolist() == [[2, 0, 0], [0, 0, 4]]
    assert not hasattr(a, "indptr")


@pytest.mark.parametrize(
    ("indices", "shape", "message"),
    [
        (
            [[0, 1], [0, 3]],
            (2, 3),
            r"indices\[1, 1\] = 3 is out of range for dimension 1 of size 3",
        ),
        ([[0, -1], [0, 0]], None, r"indices\[0, 1\] = -1"),
        ([0, 1], None, r"must have shape \(sparse_dim, nnz\)"),
        ([[0], [0]], None, "values must have shape"),
        ([[0, 1], [0, 1]], (2, 2, 2), "is not 2 sparse sizes"),
    ],
)
def test_bad_coordinates_are_named(indices, shape, message):
    with pytest.raises(ValueError, match=message):
        sprat.coo(indices, [1.0, 2.0], shape)


def test_a_huge_shape_neither_overflows_nor_allocates():
    a = sprat.coo([[2**24, 0, 2**24], [5, 5, 5]], [2, 3, 4], (2**40, 2**40)).coalesce()
    assert (a.indices.tolist(), a.values.tolist()) == ([[0, 2**24], [5, 5]], [3, 6])
    wide = sprat.coo([[1, 0], [2**39, 7]], [1, 2], (2, 2**40)).to("csr")
    assert wide.indices.tolist() == [7, 2**39]
    with pytest.raises(MemoryError):
        a.to_dense()


@given(
    seed=st.integers(0, 2**32),
    sparse_shape=st.lists(st.integers(1, 40), max_size=3),
    dense_shape=st.lists(st.integers(0, 3), max_size=2),
    nnz=st.integers(0, 200),
    dtype=st.sampled_from(DTYPES),
)
def test_coo_becomes_canonical_in_any_layout(seed, sparse_shape, dense_shape, nnz, dtype):
    rng = np.random.default_rng(seed)
    indices = np.array([rng.integers(n, size=nnz) for n in sparse_shape], np.int32)
    indices = indices.reshape(len(sparse_shape), nnz)
    values = rng.integers(2, size=(nnz, *dense_shape)).astype(dtype)
    expected = np.zeros((*sparse_shape, *dense_shape), dtype)
    np.add.at(expected[None], (np.zeros(nnz, int), *indices), values)

    a = sprat.coo(restrided(rng, indices), restrided(rng, values), expected.shape)
    for b in [a.coalesce(), *([a.to("csr"), a.to("csc")] if len(sparse_shape) > 1 else [])]:
        b.validate()
        assert b.is_coalesced
        assert has_index_dtype(b, np.int32)
        assert b.nnz == len(set(map(tuple, indices.T)))
        np.testing.assert_array_equal(b.to_dense(), expected, strict=True)
        np.testing.assert_array_equal(b.to("coo").indices, a.coalesce().indices)


@given(
    seed=st.integers(0, 2**32),
    shape=st.lists(st.integers(0, 5), min_size=2, max_size=4),
    dense_shape=st.lists(st.integers(0, 3), max_size=1),
    layout=st.sampled_from(["csr", "csc", "coo"]),
    dtype=st.sampled_from(DTYPES),
)
def test_a_dense_array_comes_back(seed, shape, dense_shape, layout, dtype):
    rng = np.random.default_rng(seed)
    x = random_values(rng, shape + dense_shape, dtype)
    x[rng.random(x.shape) < 0.6] = 0
    a = sprat.sparse(restrided(rng, x), layout, dense_dim=len(dense_shape))
    a.validate()
    assert a.layout == layout
    assert a.nnz == (x != 0).any(axis=tuple(range(len(shape), x.ndim))).sum()
    np.testing.assert_array_equal(a.to_dense(), x, strict=True)


def test_nan_is_stored_and_negative_zero_is_not():
    assert sprat.sparse([[np.nan, -0.0]]).indices.tolist() == [0]


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("form", ["csr", "csc", "bsr", "coo", "lil", "dok", "dia"])
def test_every_scipy_format(form, kind):
    dense = np.array([[1.0, 0, 2, 0], [0, 0, 3, 4]])
    a = sprat.sparse(getattr(scipy.sparse, f"{form}_{kind}")(dense))
    assert a.layout == (form if form in ("csc", "bsr", "coo") else "csr")
    assert a.to_dense().tolist() == a.to_scipy().toarray().tolist() == dense.tolist()
    assert not np.shares_memory(a.to_scipy().data, a.values)


def test_scipy_duplicates_are_added_up_and_the_input_is_left_alone():
    x = scipy.sparse.csr_array(([1.0, 2.0, 3.0], [1, 1, 0], [0, 2, 3]))
    a = sprat.sparse(x)
    assert (a.indices.tolist(), a.values.tolist()) == ([1, 0], [3, 3])
    assert (x.indices.tolist(), x.data.tolist()) == ([1, 1, 0], [1, 2, 3])
    with pytest.raises(ValueError, match=r"copy=False needs .* sorted, unique indices"):
        sprat.sparse(x, copy=False)
    x.indices[0] = 99
    with pytest.raises(ValueError, match="out of range"):
        sprat.sparse(x)


@pytest.mark.parametrize("form", ["csr", "coo"])
def test_copy_false_gives_a_view_or_raises(form):
    x = scipy.sparse.csr_array(np.eye(2)).asformat(form)
    view = sprat.sparse(x, copy=False)
    assert np.shares_memory(sprat.sparse(view, copy=False).values, x.data)
    for source in (x, view):
        assert not np.shares_memory(sprat.sparse(source).values, x.data)
    for source, options in [(x, {"layout": "csc"}), (x, {"dtype": "float32"}), (np.eye(2), {})]:
        with pytest.raises(ValueError, match="copy=False"):
            sprat.sparse(source, copy=False, **options)


@pytest.mark.parametrize(
    ("values", "dtype"), [([0.6, 0.6], "i4"), ([1, -1], bool), ([True, True], "f4")]
)
def test_a_cast_of_coo_duplicates_equals_that_of_the_dense_equivalent(values, dtype):
    a = sprat.coo([[0, 0]], values)
    np.testing.assert_array_equal(
        a.astype(dtype).to_dense(), a.to_dense().astype(dtype), strict=True
    )
