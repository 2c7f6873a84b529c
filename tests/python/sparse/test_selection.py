import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings, strategies as st

import sprat
from grid.cell import KINDS, MATRIX, Cell
from grid.samples import LAYOUTS, check, random_sample
from reference import assert_same_bits_on_any_threads

HUGE = 2**40
DENSE = np.arange(12.0).reshape(3, 4)


def random_key(rng, shape):
    """Any mix of positions, slices, index arrays, masks, new axes and an ellipsis."""
    key, dim, has_ellipsis = [], 0, False
    while dim < len(shape) and rng.random() < 0.9:
        size, kind = shape[dim], rng.integers(8)
        if kind == 0:
            key.append(None)
            continue
        if kind == 1 and not has_ellipsis:
            key.append(...)
            rest = random_key(rng, shape[rng.integers(dim, len(shape) + 1) :])
            taken = sum(k.ndim if np.asarray(k).dtype == bool else k is not None for k in rest)
            return (*key, *(rest if taken and not any(k is ... for k in rest) else ()))
        if kind <= 3:
            bounds = [rng.choice([None, *range(-8, 8)]) for _ in range(2)]
            key.append(slice(*bounds, rng.choice([None, 1, 2, 3, -1, -2])))
        elif kind == 4:
            key.append(int(rng.integers(-size, size)))
        elif kind == 5:
            key.append(rng.random(shape[dim : dim + rng.integers(1, 3)]) < 0.6)
            dim += key[-1].ndim - 1
        else:
            key.append(rng.integers(-size, size, [(3,), (1,), (2, 1), (2, 3), ()][rng.integers(5)]))
        dim += 1
    return tuple(key)


@settings(max_examples=300)
@given(seed=st.integers(0, 2**32), layout=st.sampled_from(LAYOUTS), kind=st.sampled_from([*KINDS]))
def test_any_subscript_follows_numpy(seed, layout, kind):
    rng = np.random.default_rng(seed)
    batch, dense = KINDS[kind]
    cell = Cell(rng, layout, (*batch, *MATRIX, *dense), len(dense), np.dtype(np.float32))
    for _ in range(10):
        key = random_key(rng, cell.shape)
        try:
            expected = cell.x[key]
        except IndexError:
            with pytest.raises(IndexError):
                cell.a[key]
            continue
        result = cell.a[key]
        check(result, expected, layout=getattr(result, "layout", None))
        assert not np.shares_memory(getattr(result, "values", result), cell.a.values)


@pytest.mark.parametrize(
    ("key", "error", "message"),
    [
        (3, IndexError, "position 3 is out of range for dimension 0 of size 3"),
        ((0, [1, -5]), IndexError, "position -5 is out of range for dimension 1 of size 4"),
        (2**70, IndexError, "does not fit in int64"),
        ((0, 0, 0), IndexError, "3 dimensions are indexed"),
        ((..., ...), IndexError, "only one ellipsis"),
        ([True, False], IndexError, r"a mask of shape \(2,\)"),
        (([0, 1], [0, 1, 2]), IndexError, "do not broadcast"),
        (slice(None, None, 0), ValueError, "step must not be 0"),
        (slice(0.5), TypeError, "integer"),
        (1.0, TypeError, "must hold integers"),
        (True, TypeError, "lone True or False"),
        ("a", TypeError, "array of numbers"),
    ],
)
def test_a_bad_subscript_is_named(key, error, message):
    with pytest.raises(error, match=message):
        sprat.sparse(DENSE)[key]


def test_a_slice_may_have_any_bounds():
    a = sprat.sparse(DENSE)
    for key in (slice(-(2**70), 2**70), slice(None, None, -(2**70)), slice(1, None, 2**63 - 1)):
        check(a[key, key], DENSE[key, key], layout="csr")


def test_a_position_gives_a_number_and_rows_can_be_iterated():
    a = sprat.sparse(DENSE)
    assert (a[1, 2], a[0, 0], type(a[0, 0])) == (6, 0, np.float64)
    assert [row.to_dense().tolist() for row in a] == DENSE.tolist()


@pytest.mark.parametrize("layout", ["csr", "coo", "bsr"])
def test_selection_from_a_huge_shape_follows_the_entries(layout):
    a = sprat.coo([[0, 1], [5, HUGE - 1]], [2.0, 3.0], (2, HUGE))
    a = a.to(layout, (1, 2) if layout == "bsr" else None)

    def listed(b):
        b.validate()
        b = b.to("coo").drop_zeros()
        return b.shape, b.indices.T.tolist(), b.values.tolist()

    assert a[:, [5]].to_dense().tolist() == [[2], [0]]
    assert (a[1, -1], a[[0, 1], [5, 5]].tolist(), a.diagonal(5).tolist()) == (3, [2, 0], [2, 0])
    assert listed(a[:, 6:]) == ((2, HUGE - 6), [[1, HUGE - 7]], [3])
    assert listed(a[:, ::-1]) == ((2, HUGE), [[0, HUGE - 6], [1, 0]], [2, 3])
    assert listed(a.T[1::2]) == ((HUGE // 2, 2), [[2, 0], [HUGE // 2 - 1, 1]], [2, 3])
    assert listed(a.select(0, 1)) == ((HUGE,), [[HUGE - 1]], [3])
    assert listed(sprat.cat([a, a], 1))[1] == [
        [0, 5],
        [0, HUGE + 5],
        [1, HUGE - 1],
        [1, 2 * HUGE - 1],
    ]
    assert listed(a.resize_((4, 2 * HUGE))) == ((4, 2 * HUGE), [[0, 5], [1, HUGE - 1]], [2, 3])


def test_points_in_a_shape_whose_volume_overflows():
    a = sprat.coo([[2**24, 0], [5, 5], [7, 7]], [2, 3], (HUGE, HUGE, HUGE))
    assert a[[0, 2**24, 1], [5, 5, 5], 7].tolist() == [3, 2, 0]
    assert a[[2**24, 0], :, [7, 7]].indices.tolist() == [[0, 1], [5, 5]]


@pytest.mark.parametrize("layout", ["csr", "coo"])
def test_int32_indices_become_int64_when_a_result_needs_it(layout):
    a = sprat.coo(np.int32([[0], [2**31 - 2]]), [1], (1, 2**31 - 1)).to(layout)
    assert a.index_dtype == sprat.cat([a, a]).index_dtype == np.int32
    for joined in (sprat.cat([a, a], 1), sprat.block_diag([a, a])):
        assert joined.index_dtype == np.int64
        assert joined.to("coo").indices[1].tolist() == [2**31 - 2, 2**32 - 3]
    with pytest.raises(ValueError, match="index_dtype is int32, but must hold 4294967293"):
        joined.astype(index_dtype="int32")
    assert a.resize_((1, HUGE))[:, ::-1].to("coo").indices[1].tolist() == [HUGE - 2**31 + 1]


def test_blocks_past_int32_have_the_right_elements():
    a = sprat.bsr(np.int32([0, 1]), np.int32([2**31 - 1]), [[[1, 2]]])
    assert a.to("csr").indices.tolist() == a[0].indices[0].tolist() == [2**32 - 2, 2**32 - 1]


def test_select_gives_a_view_wherever_one_is_asked_for_and_exists():
    flat = sprat.sparse(DENSE, blocksize=(1, 2))
    tall = sprat.sparse(DENSE, blocksize=(3, 1))
    for a in (flat, tall, sprat.sparse(DENSE, "coo")):
        assert not np.shares_memory(a.select(0, 1).values, a.values)
        view = a.select(0, 1, copy=False)
        check(view, DENSE[1], layout="coo")
        assert np.shares_memory(view.values, a.values)
    batch = sprat.sparse(np.ones((2, 2, 3, 4)))
    for a, dim in [(flat, 1), (sprat.sparse(DENSE, blocksize=(3, 2)), 0), (batch, 1), (batch, 2)]:
        with pytest.raises(ValueError, match="copy=False"):
            a.select(dim, 0, copy=False)


def test_a_view_keeps_the_read_only_flag():
    values = np.ones(2)
    values.flags.writeable = False
    a = sprat.csr([0, 1, 2], [0, 0], values)
    assert [b.values.flags.writeable for b in (a.select(0, 0), a.T, a[0], a[:])] == [0, 0, 1, 1]


def test_joined_tensors_promote_and_may_come_from_scipy():
    a = sprat.sparse(np.int8([[1, 0]]), "csc")
    joined = sprat.cat([a, scipy.sparse.csr_array(np.float32([[0, 0.5]]))])
    check(joined, np.float32([[1, 0], [0, 0.5]]), layout="csc")
    assert sprat.stack(b for b in (a, sprat.zeros_like(a))).indptr.tolist() == [0, 1, 1, 1, 1]


@pytest.mark.parametrize(
    ("join", "shapes", "message"),
    [
        (sprat.cat, [], "needs at least one tensor"),
        (sprat.cat, [(2, 3), (2, 4)], r"tensor 1 has shape \(2, 4\), but tensor 0 has shape"),
        (sprat.cat, [(2, 3), (1, 2, 3)], "tensor 1 has shape"),
        (sprat.cat, [(2**62, 1)] * 2, "would be too large"),
        (sprat.stack, [(2, 3), (1, 3)], "tensor 1 has shape"),
        (sprat.block_diag, [(2, 1, 1), (3, 1, 1)], "tensor 1 has shape"),
        (sprat.block_diag, [(2,)], "needs two sparse dimensions"),
    ],
)
def test_tensors_that_cannot_be_joined(join, shapes, message):
    with pytest.raises(ValueError, match=message):
        join([sprat.zeros(shape, "coo") for shape in shapes])


def test_only_a_list_of_sparse_tensors_is_joined():
    with pytest.raises(TypeError, match="must be a list"):
        sprat.cat(sprat.eye(2))
    with pytest.raises(TypeError, match="tensor 1 must be a sparse tensor"):
        sprat.cat([sprat.eye(2), np.eye(2)])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_large_tensors_are_cut_and_joined_alike_on_any_threads(layout):
    rng = np.random.default_rng(0)
    sample = random_sample(rng, layout, (2, 300, 600), np.float32, block=(2, 3), density=0.3)
    a, x = sample.tensor, sample.dense
    index = rng.integers(300, size=400)
    for run, expected in [
        (lambda: a.copy()[:, 3:, 1::2], x[:, 3:, 1::2]),
        (lambda: a[:, index][..., index], x[:, index][..., index]),
        (lambda: sprat.cat([a, a], 2), np.concatenate([x, x], 2)),
        (lambda: sprat.cat([a, a], 1).to("bsc", (3, 2)), np.concatenate([x, x], 1)),
        (lambda: a.transpose(0, 2).drop_zeros(), x.swapaxes(0, 2)),
    ]:
        check(assert_same_bits_on_any_threads(lambda run=run: run().to_dense()), expected)
        run().validate()


@pytest.mark.parametrize("layout", ["csr", "csc", "bsr", "coo"])
@pytest.mark.parametrize("size", [8, 5000, 200_000])
def test_a_submatrix_by_shuffled_rows_and_columns(layout, size):
    """A large matrix is searched where a small one gets a table."""
    rng = np.random.default_rng(0)
    a = sprat.diag(
        np.arange(1.0, size + 1), layout=layout, blocksize=2 if layout == "bsr" else None
    )
    for picked in (np.array([7, 3]), rng.permutation(size)[:1000]):
        for key in (np.ix_(picked, picked), (picked[:, None], picked)):
            np.testing.assert_array_equal(a[key].to_dense(), np.diag(picked + 1.0))
