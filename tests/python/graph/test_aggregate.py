import numpy as np
import pytest
import torch
from hypothesis import given, strategies as st

import sprat
import sprat.torch
from bench.peers import tensor
from reference import (
    BFLOAT16,
    DTYPES,
    FLOATS,
    REDUCTIONS,
    assert_same_bits_on_any_threads,
    averaged,
    awkward_values,
    first_winners,
    has_meaning,
    random_values,
    reduce_segments,
    restrided,
    sorted_by,
    widened,
)


def check(src, index, size, reduce, result, arg=None):
    order, indptr = sorted_by(index, size)
    is_total = reduce in ("sum", "prod") and src.dtype.kind in "iu"
    src = src.astype(np.int64) if is_total else averaged(src, reduce)
    terms = widened(src)[order]
    reduce_segments(terms, indptr, reduce, src.dtype).check(result)
    if arg is not None:
        winners = np.r_[order, len(order)][first_winners(terms, indptr, reduce)]
        np.testing.assert_array_equal(arg, winners, strict=True)


def test_a_case_that_can_be_checked_by_eye():
    src, groups = [1.0, 5.0, 2.0, 5.0], sprat.Groups([2, 0, 2, 0], size=4)
    assert (groups.size, groups.entries, groups.counts.tolist()) == (4, 4, [2, 0, 2, 0])
    assert repr(groups) == "<sprat.Groups: 4 entries in 4 groups>"
    assert sprat.aggregate(src, groups).tolist() == [10, 0, 3, 0]
    assert sprat.aggregate(src, [2, 0, 2, 0], "prod").tolist() == [25, 1, 2]
    values, arg = sprat.aggregate(src, groups, "max", return_arg=True)
    assert (values.tolist(), arg.tolist()) == ([5, 0, 2, 0], [1, 4, 2, 4])


@given(
    seed=st.integers(0, 2**32),
    others=st.lists(st.integers(0, 5), max_size=3),
    entries=st.integers(0, 40),
    dtype=st.sampled_from(DTYPES),
    reduce=st.sampled_from(REDUCTIONS),
    index_dtype=st.sampled_from(["int32", "int64", "uint8", "uint64"]),
)
def test_any_rank_dim_strides_and_dtype(seed, others, entries, dtype, reduce, index_dtype):
    rng = np.random.default_rng(seed)
    reduce = reduce if has_meaning(reduce, dtype) else "sum"
    size, dim = rng.integers(1, 9), rng.integers(-len(others) - 1, len(others) + 1)
    index = restrided(rng, rng.integers(size, size=entries).astype(index_dtype))
    rows = awkward_values(rng, (entries, *others), dtype)
    src = restrided(rng, np.moveaxis(rows, 0, dim))

    result = sprat.aggregate(src, index, reduce, size=size, dim=dim)
    check(rows, index, size, reduce, np.moveaxis(result, dim, 0))
    if reduce in ("max", "min"):
        both = sprat.aggregate(src, sprat.Groups(index, size), reduce, dim=dim, return_arg=True)
        check(rows, index, size, reduce, *(np.moveaxis(part, dim, 0) for part in both))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_every_width(isa, dtype, reduce):
    rng = np.random.default_rng(0)
    index = rng.choice(7, 60, p=[0.5, 0, 0.2, 0.1, 0.1, 0.1, 0])
    for width in [*range(71), 256, 333]:
        src = random_values(rng, (60, width), dtype)
        check(src, index, 7, reduce, sprat.aggregate(src, index, reduce, size=7))


@pytest.mark.parametrize("shape", [(), (20,)])
@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("size", [3, 5000, 300_000])
def test_large_skewed_groups_give_the_same_bits_on_any_threads(size, ordered, shape):
    rng = np.random.default_rng(1)
    index = np.where(rng.random(120_000) < 0.6, 1, rng.integers(size, size=120_000))
    index = np.sort(index) if ordered else index
    src = random_values(rng, (len(index), *shape), np.float32)
    mean = assert_same_bits_on_any_threads(lambda: sprat.aggregate(src, index, "mean", size=size))
    check(src, index, size, "mean", mean)
    both = assert_same_bits_on_any_threads(
        lambda: sprat.aggregate(np.sign(src), index, "min", size=size, return_arg=True)
    )
    check(np.sign(src), index, size, "min", *both)


def test_long_groups_in_many_slabs():
    rng = np.random.default_rng(2)
    index = rng.integers(2, size=9000)
    src = random_values(rng, (5, 9000, 3), np.float64)
    result = assert_same_bits_on_any_threads(lambda: sprat.aggregate(src, index, dim=1))
    check(src.swapaxes(0, 1), index, 2, "sum", result.swapaxes(0, 1))


@pytest.mark.parametrize("reduce", ["sum", "mean", "prod", "amax", "amin"])
def test_it_agrees_with_pytorch(reduce):
    generator = torch.Generator().manual_seed(0)
    src = torch.randn(300, 9, generator=generator)
    index = torch.randint(40, (300,), generator=generator)
    start = torch.full((45, 9), float(reduce == "prod"))
    expected = start.scatter_reduce(
        0, index[:, None].expand(-1, 9), src, reduce, include_self=False
    )
    torch.testing.assert_close(
        torch.from_numpy(sprat.aggregate(src, index, reduce, size=45)), expected
    )


@pytest.mark.parametrize(
    ("values", "dtype", "reduce", "expected"),
    [
        ([1] * 1000, BFLOAT16, "sum", 1000),
        ([0.5] * 70_000, np.float16, "mean", 0.5),
        ([100, 100], np.int8, "mean", 100),
        ([-3, 0], np.int32, "mean", -2),
        ([100, 100], np.int8, "sum", -56),
        ([True, True], bool, "sum", True),
        ([True, False], bool, "prod", False),
        ([complex(np.inf, 0), 1j], np.complex64, "sum", complex(np.inf, 1)),
    ],
)
def test_sums_are_wide_and_torchs_integers_wrap_and_floor(values, dtype, reduce, expected):
    src = tensor(np.array(values, dtype))
    result = sprat.torch.aggregate(src, [0] * len(values), reduce)
    assert (result.dtype, result.tolist()) == (src.dtype, [expected])


def test_max_keeps_infinities_and_nan():
    values, arg = sprat.aggregate([-np.inf, np.nan, 2], [0, 1, 1], "max", return_arg=True)
    np.testing.assert_array_equal(values, [-np.inf, np.nan])
    assert arg.tolist() == [0, 1]


def test_no_entries():
    assert sprat.aggregate(np.zeros((0, 3)), []).shape == (0, 3)
    assert sprat.aggregate([], [], "prod", size=2).tolist() == [1, 1]


def test_groups_own_their_index():
    index = np.array([0, 1, 1])
    groups = sprat.Groups(index)
    index[:] = 10**9
    assert sprat.aggregate([1, 2, 3], groups).tolist() == [1, 5]


@pytest.mark.parametrize(
    ("index", "options", "error", "message"),
    [
        ([0, 1, 7, 2], {"size": 3}, IndexError, r"aggregate: index\[2\] = 7 is out of range for"),
        ([0, -1, 1, 2], {}, IndexError, r"index\[1\] = -1 is negative"),
        ([0, 1, 2, 2**63 - 1], {}, IndexError, "out of range"),
        ([0, 1, 2], {}, ValueError, "must match the 3 entries"),
        ([[0, 1, 2, 2]], {}, ValueError, "index must be 1-d"),
        ([0.0, 1.0, 2.0, 2.0], {}, TypeError, "must hold integers, not float64"),
        ([True] * 4, {}, TypeError, "must hold integers, not bool"),
        ([0, 1, 2, 2], {"size": -1}, ValueError, "must not be negative"),
        ([0, 1, 2, 2], {"size": 3.0}, TypeError, "size must be an integer"),
        ([0, 1, 2, 2], {"dim": 1}, IndexError, "dim 1 is out of range"),
        (sprat.Groups([0, 1, 2, 2]), {"size": 4}, ValueError, "there are 3 groups"),
    ],
)
def test_bad_arguments_leave_out_untouched(index, options, error, message):
    out = np.array([10.0, 20.0, 30.0])
    with pytest.raises(error, match=message):
        sprat.aggregate(np.ones(4), index, out=out, **options)
    assert out.tolist() == [10, 20, 30]


def test_the_first_bad_index_of_many_is_named():
    index = np.zeros(500_000, np.int32)
    index[[400_000, 123_456]] = 9
    with pytest.raises(IndexError, match=r"index\[123456\] = 9"):
        sprat.Groups(index, 9)


@pytest.mark.parametrize("size", [2**45, 2**62, 2**63 - 1])
def test_too_many_groups_is_a_memory_error(size):
    with pytest.raises(MemoryError, match="cannot allocate"):
        sprat.aggregate([1.0, 2.0], [1, 0], size=size)
