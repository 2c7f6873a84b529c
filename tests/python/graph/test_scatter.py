import itertools

import numpy as np
import pytest
import torch
from hypothesis import assume, given, settings, strategies as st

import sprat
from reference import (
    BFLOAT16,
    DTYPES,
    REDUCTIONS,
    assert_same_bits_on_any_threads,
    awkward_values,
    has_meaning,
    random_values,
    reduce_segments,
    restrided,
    sorted_by,
    widened,
)

INDEX_KINDS = ["full", "expanded", "sorted and expanded", "partly expanded"]
SCATTERS = {
    "scatter": sprat.scatter,
    "scatter_add": sprat.scatter_add,
    "scatter_reduce": lambda *operands, **out: sprat.scatter_reduce(*operands, "max", **out),
}


def random_index(rng, shape, dim, size, kind):
    varies = {"full": 1, "partly expanded": 0.5}.get(kind, 0) > rng.random(len(shape))
    varies[dim] = True
    distinct = rng.integers(size, size=np.where(varies, shape, 1), dtype=rng.choice(["i4", "i8"]))
    distinct = np.sort(distinct, axis=dim) if "sorted" in kind else distinct
    return np.broadcast_to(restrided(rng, distinct), shape)


def flat_slots(x, dim, index):
    slots = list(np.indices(index.shape))
    slots[dim] = index
    return np.ravel_multi_index(slots, x.shape).ravel()


def covered(src, index):
    return src[tuple(map(slice, index.shape))].ravel()


def check_reduced(result, x, dim, index, src, reduce, include_self):
    """Each slot's members are its entries, and then `x` if that joins or there are none."""
    slots = flat_slots(x, dim, index)
    joins = np.flatnonzero(include_self | (np.bincount(slots, minlength=x.size) == 0))
    order, indptr = sorted_by(np.r_[slots, joins], x.size)
    terms = np.r_[widened(covered(src, index)), widened(x.ravel()[joins])][order]
    assert result.shape == x.shape
    reduce_segments(terms, indptr, reduce, x.dtype).check(result.ravel())


def assigned(x, dim, index, src):
    expected, values = x.copy().ravel(), covered(src, index)
    slots, last_from_the_end = np.unique(flat_slots(x, dim, index)[::-1], return_index=True)
    expected[slots] = values[::-1][last_from_the_end]
    return expected.reshape(x.shape)


@st.composite
def problems(draw, dtypes=DTYPES):
    """The operands of a scatter, with an index that may be smaller than `x` and `src`."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    dtype = draw(st.sampled_from(dtypes))
    shape = np.array(draw(st.lists(st.sampled_from([1, 2, 3, 5, 19]), min_size=1, max_size=3)))
    dim = draw(st.integers(-len(shape), len(shape) - 1))
    shape[dim] = draw(st.sampled_from([0, 1, 4, 30]))
    slack = draw(st.integers(1, 3))
    x_shape = shape + rng.integers(slack, size=len(shape))
    x_shape[dim] = draw(st.sampled_from([1, 6, 150]))
    index = random_index(rng, shape, dim, x_shape[dim], draw(st.sampled_from(INDEX_KINDS)))
    x = awkward_values(rng, x_shape, dtype)
    src = awkward_values(rng, shape + rng.integers(slack, size=len(shape)), dtype)
    if draw(st.booleans()):
        x, src = restrided(rng, x), restrided(rng, src)
    return x, dim, index, src


def test_cases_that_can_be_checked_by_eye():
    x, index, src = [1, 2, 3], [0, 2, 0], [10, 20, 30]
    assert sprat.scatter(x, 0, index, src).tolist() == [30, 2, 20]
    assert sprat.scatter_add(x, 0, index, src).tolist() == [41, 2, 23]
    assert sprat.scatter_reduce(x, 0, index, src, "mean").tolist() == [13, 2, 11]
    assert sprat.scatter_reduce(x, 0, index, src, "min", include_self=False).tolist() == [10, 2, 20]


@settings(max_examples=1500)
@given(problems(), st.sampled_from(REDUCTIONS), st.booleans(), st.booleans())
def test_scatter_reduce_matches_the_reference(problem, reduce, include_self, in_place):
    x, dim, index, src = problem
    reduce = reduce if has_meaning(reduce, x.dtype) else "prod"
    before = x.copy()
    out = x if in_place else None
    result = sprat.scatter_reduce(x, dim, index, src, reduce, include_self=include_self, out=out)
    check_reduced(result, before, dim, index, src, reduce, include_self)
    assert result is x if in_place else x.tobytes() == before.tobytes()


@settings(max_examples=500)
@given(problems(), st.booleans())
def test_scatter_copies_the_bits_of_the_last_duplicate(problem, in_place):
    expected = assigned(*problem)
    result = sprat.scatter(*problem, out=problem[0] if in_place else None)
    assert (result.shape, result.tobytes()) == (expected.shape, expected.tobytes())


@given(
    problems(["float32", "float64", "int64", "complex128"]),
    st.sampled_from(REDUCTIONS),
    st.booleans(),
)
def test_it_agrees_with_pytorch(problem, reduce, include_self):
    x, dim, index, src = problem
    operands = (
        torch.tensor(x.copy()),
        dim,
        torch.tensor(index.astype("i8")),
        torch.tensor(src.copy()),
    )
    name = (
        {"max": "amax", "min": "amin"}.get(reduce, reduce)
        if has_meaning(reduce, x.dtype)
        else "sum"
    )
    for ours, theirs in [
        (sprat.scatter(*problem), torch.scatter(*operands)),
        (sprat.scatter_add(*problem), torch.scatter_add(*operands)),
        (
            sprat.scatter_reduce(*problem, name, include_self=include_self),
            torch.scatter_reduce(*operands, name, include_self=include_self),
        ),
    ]:
        torch.testing.assert_close(torch.from_numpy(ours), theirs, equal_nan=True)


@pytest.mark.parametrize("kind", ["full", "expanded"])
@pytest.mark.parametrize(
    ("shape", "dim", "size"),
    [
        ((150_000,), 0, 1),
        ((150_000,), 0, 40_000),
        ((20_000,), 0, 100_000),
        ((40_000, 3), 0, 500),
        ((33_000, 19), 0, 700),
        ((3, 40_000), 1, 500),
        ((1000, 70), 0, 300),
        ((700, 90), 1, 11),
        ((2, 33_000, 2), 1, 9000),
    ],
    ids=str,
)
def test_large_scatters_give_the_same_bits_on_any_threads(shape, dim, size, kind):
    rng = np.random.default_rng(0)
    index = random_index(rng, shape, dim, size, kind)
    x = random_values(rng, (*shape[:dim], size, *shape[dim + 1 :]), np.float32)
    src = random_values(rng, shape, np.float32)
    for reduce, include_self in [("sum", True), ("mean", True), ("min", False)]:
        result = assert_same_bits_on_any_threads(
            lambda r=reduce, i=include_self: sprat.scatter_reduce(
                x, dim, index, src, r, include_self=i
            )
        )
        check_reduced(result, x, dim, index, src, reduce, include_self)
    result = assert_same_bits_on_any_threads(lambda: sprat.scatter(x, dim, index, src))
    np.testing.assert_array_equal(result, assigned(x, dim, index, src))


@pytest.mark.parametrize(
    "shape", [(40_000,), (40_000, 3), (40_000, 4, 4), (9, 40_000), (40, 70)], ids=str
)
@pytest.mark.parametrize("size", [3, 1000, 30_000])
def test_the_bits_do_not_depend_on_strides_or_on_working_in_place(shape, size):
    rng = np.random.default_rng(1)
    dim = int(np.argmax(shape))
    index, src = rng.integers(size, size=shape), random_values(rng, shape, np.float32)
    x = random_values(rng, (*shape[:dim], size, *shape[dim + 1 :]), np.float32)
    expected = sprat.scatter_add(x, dim, index, src).tobytes()
    for _ in range(3):
        moved = restrided(rng, x)
        sprat.scatter_add(moved, dim, restrided(rng, index), restrided(rng, src), out=moved)
        assert moved.tobytes() == expected


@pytest.mark.parametrize(("width", "size"), list(itertools.product([1, 3, 32], [2, 9000])))
@pytest.mark.parametrize("expanded", [False, True])
def test_sums_are_wide_on_every_path(width, size, expanded):
    def reduced(count, value, dtype, reduce):
        index = np.broadcast_to(np.int32([1] * count + [0])[:, None], (count + 1, width))
        x = np.full((size, width), value, dtype)
        result = sprat.scatter_reduce(x, 0, index if expanded else index.copy(), value, reduce)
        return set(result[1].tolist())

    assert reduced(999, 1, BFLOAT16, "sum") == {1000}
    assert reduced(70_000, 0.5, np.float16, "mean") == {0.5}
    assert reduced(1, 100, np.int8, "mean") == {100}


def test_slots_that_no_index_names_keep_their_bits():
    for shape in [(3,), (3, 16)]:
        index = np.broadcast_to(np.ones((8, *[1] * (len(shape) - 1)), int), (8, *shape[1:]))
        assert np.signbit(sprat.scatter_add(np.full(shape, -0.0), 0, index, 1)[[0, 2]]).all()


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_number_takes_the_dtype_of_x(dtype):
    for one in (1, True, 1.0, np.float32(1), np.array(1), torch.tensor(1)):
        result = sprat.scatter(np.zeros((2, 3), dtype), 1, [[2], [0]], one)
        assert (result.dtype, result.tolist()) == (dtype, [[0, 0, 1], [1, 0, 0]])


@pytest.mark.parametrize(
    ("dtype", "number", "error"),
    [
        ("uint8", 256, ValueError),
        ("uint8", -1, ValueError),
        ("bool", 2, ValueError),
        ("int64", 0.5, TypeError),
        ("int32", np.nan, TypeError),
        ("float32", 1j, TypeError),
        ("float16", 70_000, ValueError),
        ("float32", 1e300, ValueError),
        ("int64", 2.0**63, TypeError),
        ("int64", 2**70, ValueError),
    ],
)
def test_a_number_that_x_cannot_hold_is_refused(dtype, number, error):
    with pytest.raises(error, match=f"scatter_add: src .*{dtype}"):
        sprat.scatter_add(np.zeros(1, dtype), 0, [0], number)


def test_arrays_of_different_dtypes_promote():
    x = np.float16([1, 2])
    assert sprat.scatter_add(np.int32([1, 2]), 0, [0], np.float32([0.5])).tolist() == [1.5, 2]
    assert sprat.scatter_add(x, 0, [0], np.float32([0.5])).dtype == np.float32
    assert sprat.scatter_add(x, 0, [0], np.float32([0.5]), out=x).tolist() == [1.5, 2]


def test_zero_dimensional_and_empty_inputs():
    assert sprat.scatter_add(np.float32(1), 0, 0, 2).tolist() == 3
    assert sprat.scatter_add(1, -1, [0, 0], [2, 3]).tolist() == 6
    assert sprat.scatter([1, 2], 0, 1, 7).tolist() == [1, 7]
    assert sprat.scatter([[1, 2]], 1, [], 7).tolist() == [[1, 2]]
    assert sprat.scatter_add([1, 2], 0, [], []).tolist() == [1, 2]
    assert sprat.scatter_add(np.zeros((0, 2)), 0, np.zeros((0, 2), int), 1).shape == (0, 2)


def test_out_may_overlap_any_operand():
    a = np.array([2, 0, 1])
    assert sprat.scatter(a, 0, a, a, out=a).tolist() == [0, 1, 2]
    assert sprat.scatter_add(a[::-1], 0, [0], 10, out=a).tolist() == [12, 1, 0]


@pytest.mark.parametrize("name", SCATTERS)
@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (
            {"index": [[0, 1], [7, 2]]},
            IndexError,
            r"index\[1, 0\] = 7 is out of range for dimension 0 of size 3",
        ),
        ({"index": np.broadcast_to([[0], [3]], (2, 2))}, IndexError, r"index\[1, 0\] = 3"),
        ({"index": [[0, 1], [2, -1]]}, IndexError, r"index\[1, 1\] = -1 is negative"),
        ({"index": [0, 1]}, ValueError, "must have the rank of x"),
        ({"index": [[0, 0, 0]]}, ValueError, "no larger"),
        ({"index": [[0.0, 1.0]]}, TypeError, "must hold integers"),
        ({"src": np.ones((1, 2))}, ValueError, "at least as large as index"),
        ({"src": np.ones(4)}, ValueError, "at least as large as index"),
        ({"dim": 2}, IndexError, "dim 2 is out of range"),
    ],
)
def test_bad_arguments_leave_x_untouched(name, change, error, message):
    x = np.full((3, 2), 9.0)
    operands = {"dim": 0, "index": [[0, 1], [2, 2]], "src": np.ones((2, 2))} | change
    with pytest.raises(error, match=f"{name}: .*{message}"):
        SCATTERS[name](x, *operands.values(), out=x)
    with pytest.raises(error, match=f"{name}: .*{message}"):
        SCATTERS[name](x, *operands.values())
    assert (x == 9).all()


@given(problems(), st.sampled_from(list(SCATTERS)), st.integers(0, 2**32))
def test_a_bad_index_anywhere_is_found(problem, name, seed):
    x, dim, index, src = problem
    assume(index.size > 0 and has_meaning("max", x.dtype))
    rng = np.random.default_rng(seed)
    index, before = index.copy(), x.tobytes()
    index.flat[rng.integers(index.size)] = rng.choice([-1, x.shape[dim], 2**31 - 1, -(2**31)])
    for out in (None, x):
        with pytest.raises(IndexError, match=name):
            SCATTERS[name](x, dim, index, src, out=out)
    assert x.tobytes() == before


def test_a_bad_index_at_the_very_end_writes_nothing():
    x, index = np.zeros(10), np.r_[np.zeros(300_000, int), 10]
    with pytest.raises(IndexError, match=r"index\[300000\] = 10"):
        sprat.scatter_add(x, 0, index, 1, out=x)
    assert not x.any()


@pytest.mark.parametrize(
    ("dtype", "reduce", "error"),
    [(bool, "mean", TypeError), (complex, "max", TypeError), (float, "var", ValueError)],
)
def test_a_reduction_without_a_meaning_is_refused(dtype, reduce, error):
    with pytest.raises(error, match=reduce):
        sprat.scatter_reduce(np.zeros(1, dtype), 0, [0], 1, reduce)


@settings(max_examples=500)
@given(problems(), st.booleans())
def test_gather_reads_where_scatter_writes(problem, with_out):
    x, dim, index, _ = problem
    out = restrided(np.random.default_rng(0), np.zeros(index.shape, x.dtype)) if with_out else None
    result = sprat.gather(x, dim, index, out=out)
    assert (result.shape, result.dtype) == (index.shape, x.dtype)
    assert result.tobytes() == x.ravel()[flat_slots(x, dim, index)].tobytes()
    if x.dtype == np.float32:
        theirs = torch.gather(torch.tensor(x.copy()), dim, torch.tensor(index.astype("i8")))
        np.testing.assert_array_equal(result, theirs)


@pytest.mark.parametrize("name", SCATTERS)
@pytest.mark.parametrize(("shape", "dim"), [((0,), 0), ((0, 2), 0), ((0, 32), 0), ((3, 0), 1)])
def test_every_index_is_out_of_range_for_an_empty_dimension(name, shape, dim):
    for index in (np.zeros(np.maximum(shape, 1), int), np.broadcast_to(0, np.maximum(shape, 1))):
        with pytest.raises(IndexError, match="of size 0"):
            SCATTERS[name](np.zeros(shape), dim, index, 1)


def test_the_form_of_out_and_the_dtype_of_an_expanded_index_do_not_change_the_bits():
    rng = np.random.default_rng(2)
    x, src = random_values(rng, (5, 16), np.float32), random_values(rng, (200, 16), np.float32)
    rows = rng.integers(5, size=(200, 1))
    expected = sprat.scatter_add(x, 0, np.broadcast_to(rows, src.shape), src)
    for out in (x.copy(order="F"), np.zeros((5, 32))[:, ::2], None):
        index = np.broadcast_to(rows.astype(np.uint32), src.shape)
        np.testing.assert_array_equal(sprat.scatter_add(x, 0, index, src, out=out), expected)
