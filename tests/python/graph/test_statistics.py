"""Variance, logsumexp and softmax by group, and groups that are segments."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings, strategies as st

import sprat
from reference import (
    FLOATS,
    REDUCTIONS,
    Expected,
    assert_same_bits_on_any_threads,
    awkward_values,
    restrided,
    widened,
)

STATISTICS = ["var", "std", "logsumexp", "softmax", "log_softmax"]
pytestmark = pytest.mark.filterwarnings("ignore:.*degrees of freedom")


def compute(name, src, groups, correction=1, **options):
    if "softmax" in name:
        return getattr(sprat, f"group_{name}")(src, groups, **options)
    return sprat.aggregate(src, groups, name, correction=correction, **options)


def expected(name, rows, index, size, correction=1):
    """PyTorch's dense operation, in float64, on one group at a time."""
    wide = torch.from_numpy(widened(rows).copy())
    result = torch.zeros(
        len(rows) if "softmax" in name else size, *rows.shape[1:], dtype=wide.dtype
    )
    for g in range(size):
        members = torch.from_numpy(np.flatnonzero(index == g))
        if "softmax" in name:
            result[members] = getattr(torch, name)(wide[members], 0)
        elif name == "logsumexp":
            result[g] = wide[members].logsumexp(0)
        elif len(members):
            result[g] = getattr(torch, name)(wide[members], 0, correction=correction)
    values = result.numpy()
    size_of_error = np.abs(values) + ("log" in name)
    return Expected(values, rows.dtype, (16 + np.sqrt(len(rows))) * size_of_error)


@settings(max_examples=600)
@given(
    seed=st.integers(0, 2**32),
    others=st.lists(st.sampled_from([0, 1, 2, 3, 8, 70]), max_size=2),
    entries=st.integers(0, 30),
    dtype=st.sampled_from(FLOATS),
    name=st.sampled_from(STATISTICS),
    correction=st.sampled_from([0, 1, 1.5]),
    ordered=st.booleans(),
)
def test_any_rank_dim_strides_and_dtype(seed, others, entries, dtype, name, correction, ordered):
    rng = np.random.default_rng(seed)
    size, dim = rng.integers(1, 9), rng.integers(-len(others) - 1, len(others) + 1)
    index = rng.integers(size, size=entries)
    index = np.sort(index) if ordered else index
    rows = awkward_values(rng, (entries, *others), dtype)
    src = restrided(rng, np.moveaxis(rows, 0, dim))
    result = compute(name, src, index, correction, size=size, dim=dim)
    expected(name, rows, index, size, correction).check(np.moveaxis(result, dim, 0))


@pytest.mark.parametrize("name", STATISTICS)
@pytest.mark.parametrize("shape", [(), (3,), (8,)])
@pytest.mark.parametrize("dtype", FLOATS[:2], ids=str)
def test_large_inputs_give_the_same_bits_on_any_threads(isa, name, shape, dtype):
    rng = np.random.default_rng(0)
    index = np.minimum(rng.integers(30, size=50_001), 12)
    src = (3 * rng.standard_normal((len(index), *shape))).astype(dtype)
    result = assert_same_bits_on_any_threads(lambda: compute(name, src, index))
    expected(name, src, index, 13).check(result)
    assert compute(name, src, sprat.Groups(index)).tobytes() == result.tobytes()


@pytest.mark.parametrize("name", STATISTICS)
@pytest.mark.parametrize("offset", [-1e6, 1e6])
def test_a_small_spread_on_a_large_offset_is_not_lost(isa, name, offset):
    rng = np.random.default_rng(1)
    index, src = rng.integers(3, size=900), np.float32(offset + rng.standard_normal((900, 6)))
    expected(name, src, index, 3).check(compute(name, src, index))


def test_values_at_the_ends_of_the_range(isa):
    groups = [0, 1, 0]
    assert sprat.aggregate([-np.inf, 1.5, -np.inf], groups, "logsumexp").tolist() == [-np.inf, 1.5]
    assert sprat.aggregate([np.inf, 1.5, 0], groups, "logsumexp", size=3).tolist() == [
        np.inf,
        1.5,
        -np.inf,
    ]
    assert sprat.group_softmax(np.float32([-np.inf, 3e38, -3e38]), groups).tolist() == [0, 1, 1]
    assert sprat.group_softmax(np.float32([3e38, 0, -3e38]), groups).tolist() == [1, 1, 0]
    assert sprat.group_log_softmax(np.float32([-1000, 7, 0]), groups).tolist() == [-1000, 0, 0]
    assert sprat.aggregate(np.float32([0.1] * 7), [0] * 7, "std").tolist() == [0]


def test_a_group_of_one_has_no_sample_variance_and_an_empty_one_has_zero():
    np.testing.assert_array_equal(sprat.aggregate([1.0, 3, 5], [0, 0, 2], "var"), [2, 0, np.nan])
    assert sprat.aggregate([1.0, 3, 5], [0, 0, 2], "var", correction=0).tolist() == [1, 0, 0]


@pytest.mark.parametrize("name", STATISTICS)
def test_only_floating_point_values_are_taken(name):
    with pytest.raises(TypeError, match="needs floating-point values, not int64"):
        compute(name, [1, 2], [0, 0])
    with pytest.raises(IndexError, match=r"index\[1\] = 1 is out of range"):
        compute(name, [1.0, 2.0], [0, 1], size=1)


@pytest.mark.parametrize("name", REDUCTIONS + STATISTICS)
@pytest.mark.parametrize("shape", [(9,), (9, 20)])
def test_segments_leave_out_the_entries_around_them(name, shape):
    src = np.random.default_rng(2).random(shape)
    src[[0, 1, 8]] = np.nan
    segments = sprat.Groups.from_indptr([2, 5, 5, 8])
    assert (segments.size, segments.entries, segments.counts.tolist()) == (3, 6, [3, 0, 3])
    result, inside = compute(name, src, segments), compute(name, src[2:8], [0, 0, 0, 2, 2, 2])
    if "softmax" in name:
        assert (result[[0, 1, 8]] == (-np.inf if "log" in name else 0)).all()
        result = result[2:8]
    np.testing.assert_array_equal(result, inside)
    assert not np.isnan(result).any()


def test_the_arg_of_a_segment_counts_from_the_start_of_src():
    segments = sprat.Groups.from_indptr([1, 3, 3])
    assert sprat.aggregate([9, 1, 2, 9], segments, "max", return_arg=True)[1].tolist() == [2, 4]


@pytest.mark.parametrize(
    ("indptr", "error", "message"),
    [
        ([0, 2, 50_000_000], IndexError, r"indptr\[2\] = 50000000 is out of range for dimension 0"),
        ([-1, 2, 3], IndexError, r"indptr\[0\] = -1 is negative"),
        ([0, 3, 2], ValueError, r"indptr\[2\] = 2 is less than indptr\[1\] = 3"),
        ([], ValueError, "at least one entry"),
        ([[0, 3]], ValueError, "must be 1-d"),
    ],
)
def test_bad_segments_are_named(indptr, error, message):
    with pytest.raises(error, match=message):
        sprat.aggregate([1.0, 2.0, 3.0], sprat.Groups.from_indptr(indptr))


@pytest.mark.parametrize("name", REDUCTIONS + STATISTICS)
def test_a_huge_array_without_elements_costs_nothing(name):
    assert compute(name, np.empty((2**40, 3, 0)), [0, 1, 1], dim=1).shape[::2] == (2**40, 0)
