import itertools

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, strategies as st

import sprat
from reference import (
    BFLOAT16,
    DTYPES,
    FLOATS,
    REDUCTIONS,
    assert_same_bits_on_any_threads,
    awkward_values,
    check_product,
    expected_product,
    first_winners,
    has_meaning,
    product_terms,
    random_csr,
    random_values,
    restrided,
)

WIDTHS = [*range(71), 95, 100, 127, 128, 129, 192, 255, 256, 257, 300, 602, 1030]
LENGTHS = [0, 1, 2, 3, 0, 0, 7, 15, 16, 17, 19, 23, 24, 27, 40, 1, 0]
A = sprat.csr([0, 2, 2, 3], [0, 2, 1], [1.0, 2.0, -3.0])
X = np.array([[1.0, 8.0], [2.0, -1.0], [3.0, 4.0]])


@pytest.mark.parametrize(
    ("reduce", "expected"),
    [
        ("sum add", [[7, 16], [0, 0], [-6, 3]]),
        ("mean", [[3.5, 8], [0, 0], [-6, 3]]),
        ("prod mul multiply", [[6, 64], [1, 1], [-6, 3]]),
        ("max amax", [[6, 8], [0, 0], [-6, 3]]),
        ("min amin", [[1, 8], [0, 0], [-6, 3]]),
    ],
)
def test_a_product_that_can_be_checked_by_eye(reduce, expected):
    for name in reduce.split():
        assert sprat.matmul(A, X, name).tolist() == expected


def test_the_arg_is_the_first_winner_or_nnz_for_an_empty_row():
    assert sprat.matmul(A, X, "max", return_arg=True)[1].tolist() == [[1, 0], [3, 3], [2, 2]]


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_every_width_matches_the_reference(isa, dtype, reduce):
    rng = np.random.default_rng(0)
    for width, index_dtype in zip(WIDTHS, itertools.cycle([np.int32, np.int64])):
        a = random_csr(rng, LENGTHS, 50, dtype, index_dtype)
        x = random_values(rng, (50, width), dtype)
        expected_product(a, x, reduce).check(sprat.matmul(a, x, reduce))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_nan_infinities_and_ties_at_every_width(isa, dtype, reduce):
    rng = np.random.default_rng(1)
    for width in WIDTHS:
        a = random_csr(rng, LENGTHS, 50, dtype, values=awkward_values)
        x = awkward_values(rng, (50, width), dtype)
        check_product(a, x, reduce)


@pytest.mark.parametrize("dtype", [d for d in DTYPES if d not in FLOATS], ids=str)
@pytest.mark.parametrize("width", [1, 2, 15])
@pytest.mark.parametrize("index_dtype", ["int32", "int64"])
def test_bool_integers_and_complex(dtype, width, index_dtype):
    rng = np.random.default_rng(2)
    a = random_csr(rng, [*LENGTHS, 2500], 3000, dtype, index_dtype)
    x = random_values(rng, (3000, width), dtype)
    for reduce in REDUCTIONS:
        if reduce == "mean" or has_meaning(reduce, dtype):
            expected_product(a, x, reduce).check(sprat.matmul(a, x, reduce))
        else:
            with pytest.raises(TypeError, match=f"matmul: {reduce} has no meaning for {dtype}"):
                sprat.matmul(a, x, reduce)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("width", [1, 5, 16, 41])
def test_long_rows_give_the_same_bits_on_any_threads(isa, dtype, width):
    rng = np.random.default_rng(3)
    lengths = [3, 2047, 2048, 0, 2049, 40_000, 3071, 3072, *rng.integers(0, 4, 700)]
    a = random_csr(rng, lengths, 40_000, dtype)
    x = random_values(rng, (40_000, width), dtype)
    for reduce in ("sum", "mean", "min"):
        result = assert_same_bits_on_any_threads(lambda r=reduce: sprat.matmul(a, x, r))
        expected_product(a, x, reduce).check(result)

    a = a.with_values(np.ones(a.nnz, dtype))
    expected_product(a, np.sign(x), "prod").check(sprat.matmul(a, np.sign(x), "prod"))
    x[[20_000, 30_000], 0] = np.nan
    _, arg = assert_same_bits_on_any_threads(lambda: sprat.matmul(a, x, "max", return_arg=True))
    np.testing.assert_array_equal(arg, first_winners(product_terms(a, x), a.indptr, "max"))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_a_result_too_large_for_the_cache(isa, dtype):
    rng = np.random.default_rng(4)
    rows = 70_000
    a = sprat.csr(np.arange(rows + 1), rng.integers(9, size=rows), np.ones(rows, dtype), (rows, 9))
    x = random_values(rng, (9, 160), dtype)
    assert (a @ x).tobytes() == x[a.indices].tobytes()


@pytest.mark.parametrize("reach", [3, 140_000])
def test_narrow_rows_of_a_large_operand_from_near_or_far(isa, reach):
    rng = np.random.default_rng(5)
    size = 140_000
    rows = np.arange(0, size, 7).repeat(4)
    columns = (rows + rng.integers(reach, size=len(rows))) % size
    a = scipy.sparse.csr_array((np.ones(len(rows), "float32"), (rows, columns)), (size, size))
    x = rng.integers(-9, 10, (size, 16)).astype("float32")
    np.testing.assert_array_equal(sprat.sparse(a).astype(None, "int32") @ x, a @ x, strict=True)


def test_the_bits_do_not_depend_on_alignment_strides_or_the_index_dtype(isa):
    rng = np.random.default_rng(5)
    a = random_csr(rng, rng.integers(0, 60, 100), 80, np.float32)
    wide = sprat.csr(a.indptr.astype(np.int64), a.indices, a.values, a.shape)
    x = random_values(rng, (80, 19), np.float32)
    expected = (a @ x).tobytes()
    for shift in range(16):
        moved = np.empty(x.size + shift, x.dtype)[shift:].reshape(x.shape)
        moved[...] = x
        assert (a @ moved).tobytes() == (wide @ restrided(rng, x)).tobytes() == expected


@given(
    seed=st.integers(0, 2**32),
    batches=st.sampled_from(
        [((), ()), ((2,), ()), ((), (3,)), ((2,), (2,)), ((1,), (3,)), ((2, 1), (3,)), ((0,), ())]
    ),
    sizes=st.tuples(st.integers(0, 6), st.integers(0, 6), st.integers(0, 20)),
    layout=st.sampled_from(["csr", "csc", "coo"]),
    reduce=st.sampled_from(REDUCTIONS),
)
def test_any_layout_batch_and_strides(seed, batches, sizes, layout, reduce):
    rng = np.random.default_rng(seed)
    (own, other), (m, k, n) = batches, sizes
    dense = random_values(rng, (*own, m, k), np.float64) * (rng.random((*own, m, k)) < 0.5)
    a = sprat.sparse(dense, layout)
    a = a.with_values(restrided(rng, a.values))
    x = restrided(rng, random_values(rng, (*other, k, n), np.float64))

    terms = dense[..., None] * x[..., None, :, :]
    stored = np.broadcast_to(dense[..., None] != 0, terms.shape)
    count = stored.sum(-2)
    expected = {
        "sum": terms.sum(-2),
        "mean": terms.sum(-2) / np.maximum(count, 1),
        "prod": terms.prod(-2, where=stored),
        "max": np.where(count, terms.max(-2, where=stored, initial=-np.inf), 0),
        "min": np.where(count, terms.min(-2, where=stored, initial=np.inf), 0),
    }[reduce]
    out = restrided(rng, np.full(expected.shape, np.nan))
    assert sprat.matmul(a, x, reduce, out=out) is out
    np.testing.assert_allclose(out, expected, atol=1e-13)
    np.testing.assert_allclose(a @ np.ones(k), dense.sum(-1), atol=1e-13, strict=True)


def test_the_arg_is_a_position_in_the_values_of_any_layout():
    rng = np.random.default_rng(6)
    dense = rng.permutation(24).reshape(4, 6) + 1.0
    blocked = sprat.sparse(scipy.sparse.bsr_array(dense, blocksize=(2, 3)))
    shuffled = rng.permutation(np.argwhere(dense)).T
    unsorted = sprat.coo(shuffled, dense[tuple(shuffled)])
    for a in (sprat.sparse(dense, "csc"), blocked, blocked.T, unsorted):
        values, arg = sprat.matmul(a, np.ones(a.shape[1]), "max", return_arg=True)
        assert values.tolist() == a.values.ravel()[arg].tolist() == a.to_dense().max(1).tolist()


def test_coo_duplicates_are_added_before_they_are_reduced():
    a = sprat.coo([[0, 0, 0], [1, 0, 1]], [2.0, 3.0, 2.0], (2, 2))
    assert sprat.matmul(a, [1.0, 1.0], "mean").tolist() == [3.5, 0]
    values, arg = sprat.matmul(a, [1.0, 1.0], "max", return_arg=True)
    assert (values.tolist(), arg.tolist()) == ([4, 0], [0, 3])


def test_only_stored_entries_meet_a_nan():
    a = sprat.csr([0, 1, 2], [0, 1], [1.0, 0.0])
    np.testing.assert_array_equal(a @ [5.0, np.nan], [5, np.nan])


def test_values_written_later_are_used():
    a = sprat.sparse([[1.0, 2.0], [0.0, 3.0]]).T
    assert (a @ [1.0, 1.0]).tolist() == [1, 5]
    a.values[:] = [10, 20, 30]
    assert (a @ [1.0, 1.0]).tolist() == [10, 50]


@pytest.mark.parametrize(("left", "right"), list(itertools.product(DTYPES, repeat=2)), ids=str)
def test_dtypes_promote_as_in_numpy(left, right):
    result = sprat.sparse(np.eye(2, dtype=left)) @ np.array([1, 0], right)
    assert result.dtype == (np.ones(1, left) * np.ones(1, right)).dtype
    assert result.tolist() == [1, 0]


def test_half_precision_sums_are_wide_and_rounded_once(isa):
    def reduced(values, dtype, reduce="sum"):
        a = sprat.sparse(np.ones((1, len(values)), dtype))
        return set(sprat.matmul(a, np.outer(values, np.ones(19)).astype(dtype), reduce)[0].tolist())

    assert reduced([1] * 1000, BFLOAT16) == {1000}
    assert reduced([0.5] * 70_000, np.float16, "mean") == {0.5}
    assert reduced([256, 1], BFLOAT16) == {256}
    assert reduced([258, 1], BFLOAT16) == {260}
    assert reduced([256, 1, 0.25], BFLOAT16) == {258}
    assert reduced([2050, 1], np.float16) == {2052}
    assert reduced([65504, 16], np.float16) == {np.inf}


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda out: sprat.matmul(A, X[:2], out=out), ValueError, r"\(2, 2\).*the 3 columns of a"),
        (lambda out: sprat.matmul(A, 2.0, out=out), ValueError, "at least one dimension"),
        (lambda out: sprat.matmul(A, X, "median", out=out), ValueError, "not 'median'"),
        (lambda out: sprat.matmul(A, X, return_arg=True, out=out), ValueError, "only max and min"),
        (lambda out: sprat.matmul(X, X, out=out), TypeError, "a or b must be a sparse tensor"),
        (lambda out: sprat.matmul(A, "X", out=out), TypeError, "b must be an array of numbers"),
        (
            lambda out: sprat.matmul(A.with_values(X), X, out=out),
            ValueError,
            "1 dense dimensions",
        ),
        (
            lambda out: sprat.matmul(sprat.sparse(np.ones((2, 3, 3))), [X] * 3, out=out),
            ValueError,
            "do not broadcast",
        ),
    ],
)
def test_bad_arguments_leave_out_untouched(call, error, message):
    out = np.full((3, 2), 7.0)
    with pytest.raises(error, match=message):
        call(out)
    assert (out == 7).all()
