"""The paths that need more entries, or wider rows, than the grid has, even with thresholds moved.

The values are small whole numbers, so the order of a sum does not matter.
"""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import sprat
import thresholds
from grid.samples import BLOCKED, LAYOUTS, check, random_sample, rounded, small_values
from reference import (
    FLOATS,
    REDUCTIONS,
    ROOT,
    awkward_values,
    check_product,
    random_csr,
    widened,
)

seeds = st.integers(0, 2**32)
# Only rows of whole cache lines can bypass the cache.
widths = st.sampled_from([1, 3, 16, 21, 32, 64, 144])
layouts = st.sampled_from(LAYOUTS)
floats = st.sampled_from(FLOATS)


@settings(max_examples=120)
@given(seed=seeds, width=widths, dtype=floats, reduce=st.sampled_from(REDUCTIONS))
def test_rows_of_any_length_by_dense(seed, width, dtype, reduce):
    rng = np.random.default_rng(seed)
    lengths = rng.permutation([0, 1, 2, 3, 4, 5, 9, 14])
    a = random_csr(rng, lengths, 14, dtype, rng.choice(["int32", "int64"]), awkward_values)
    x = awkward_values(rng, (14, width), dtype)
    check_product(a, x, reduce)


@settings(max_examples=40)
@given(seed=seeds, width=widths, dtype=floats, layout=st.sampled_from(BLOCKED))
def test_blocks_by_dense(seed, width, dtype, layout):
    rng = np.random.default_rng(seed)
    a = random_sample(rng, layout, (2, 9, 16), dtype, block=(3, 2))
    x = small_values(rng, (16, width), dtype)
    product = widened(a.dense) @ widened(x)
    check(a.tensor @ x, rounded(product, dtype))
    check(sprat.addmm(x[:1], a.tensor, x, alpha=-1), rounded(widened(x[:1]) - product, dtype))


def slopes_of(terms, stored, reduce, ties):
    """Of the reduction of each row's stored `terms`, which are (rows, entries, width), by each."""
    if reduce == "prod":
        others = stored[:, None] & ~np.eye(terms.shape[1], dtype=bool)[..., None]
        return stored * np.where(others, terms[:, None], 1).prod(2)
    if reduce in ("max", "min"):
        signed = np.where(stored, terms if reduce == "max" else -terms, -np.inf)
        stored = stored & (signed == signed.max(1, keepdims=True))
        stored = stored & (stored.cumsum(1) == 1) if ties == "first" else stored
    return stored if reduce == "sum" else stored / np.maximum(stored.sum(1, keepdims=True), 1)


@settings(max_examples=200)
@given(
    seed=seeds,
    width=widths,
    dtype=st.sampled_from(FLOATS[:2]),
    layout=st.sampled_from(["csr", "csc", "coo"]),
    reduce=st.sampled_from(REDUCTIONS),
    needs=st.sampled_from([(True, True), (True, True), (True, False), (False, True)]),
    ties=st.sampled_from(["first", "share"]),
)
def test_gradients_of_sparse_by_dense(seed, width, dtype, layout, reduce, needs, ties):
    rng = np.random.default_rng(seed)
    a = random_sample(rng, layout, (7, 9), dtype, density=rng.choice([0.1, 0.6]))
    x, grad = small_values(rng, (9, width), dtype), small_values(rng, (7, width), dtype)
    weights = widened(a.dense)[..., None]
    pulls = grad[:, None] * slopes_of(weights * x, a.stored[..., None], reduce, ties)

    of_a, of_x = sprat.matmul_backward(grad, a.tensor.coalesce(), x, reduce, needs=needs, ties=ties)
    assert (of_a is not None, of_x is not None) == needs
    if needs[0]:
        np.testing.assert_allclose(of_a.to_dense(), (pulls * x).sum(2), atol=1e-4)
    if needs[1]:
        np.testing.assert_allclose(of_x, (pulls * weights).sum(0), atol=1e-4)


@settings(max_examples=60)
@given(seed=seeds, left=layouts, right=layouts, columns=st.sampled_from([5, 24, 90]))
def test_sparse_by_sparse(seed, left, right, columns):
    """How a row's columns are sorted depends on how many there are."""
    rng = np.random.default_rng(seed)
    a = random_sample(rng, left, (12, 15), np.float32)
    b = random_sample(rng, right, (15, columns), np.float32, density=rng.choice([0.05, 0.4]))
    check(a.tensor @ b.tensor, a.dense @ b.dense, layout=left, stored=a.stored @ b.stored)


@settings(max_examples=80)
@given(seed=seeds, layout=layouts, target=st.sampled_from(["csr", "csc", "coo"]))
def test_conversions(seed, layout, target):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.permutation([rng.choice([3, 6, 20]), 70]).tolist())
    a = random_sample(rng, layout, shape, np.dtype(rng.choice(["int8", "float32", "float64"])))
    check(a.tensor.to(target), a.dense, layout=target, stored=a.stored)


@settings(max_examples=60)
@given(seed=seeds, slots=st.sampled_from([1, 7, 140, 2000]), dtype=floats)
def test_long_scatters(seed, slots, dtype):
    rng = np.random.default_rng(seed)
    index, src = rng.integers(slots, size=300), small_values(rng, 300, dtype)
    x = small_values(rng, slots, dtype)
    expected = widened(x) + np.bincount(index, widened(src), slots)
    check(sprat.scatter_add(x, 0, index, src), rounded(expected, dtype))
    index[rng.integers(300)] = rng.choice([-1, slots])
    with pytest.raises(IndexError, match=r"index\[\d+\] = "):
        sprat.scatter_add(x, 0, index, src)


def test_a_threshold_moves_and_moves_back():
    thresholds.move(["wide_index"])
    assert sprat.eye(8).index_dtype == np.int64
    thresholds.move([])
    assert sprat.eye(8).index_dtype == np.int32


def test_a_run_fails_if_it_misses_a_side():
    some = f"{__file__}::test_blocks_by_dense"
    command = [sys.executable, "-m", "pytest", some, "--both-sides=core"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert (run.returncode, "2 passed" in run.stdout) == (1, True)
    assert "above far_slots_bytes" in run.stdout
    assert "piece_entries" not in run.stdout.replace("source_piece_entries", "")
