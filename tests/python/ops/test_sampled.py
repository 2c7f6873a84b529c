"""Sampled products that are large enough to cross the engine's blocks and tasks."""

import numpy as np
import pytest

import sprat
from reference import FLOATS, assert_same_bits_on_any_threads, random_csr, restrided

LENGTHS = [0, 0, 1, 15, 16, 17, 0, 207, 256, 0, 0, 512, 255, 3000, *[0] * 600, *[2, 0, 33] * 900, 0]


def small_integers(rng, shape, dtype):
    """Their sums are exact in every dtype."""
    return rng.integers(-1, 2, shape).astype(dtype)


@pytest.mark.parametrize("dtype", [*FLOATS, np.dtype(np.int16), np.dtype(np.complex64)], ids=str)
@pytest.mark.parametrize("width", [0, 3, 16, 64])
def test_lines_of_every_length(isa, width, dtype):
    rng = np.random.default_rng(0)
    c = random_csr(rng, LENGTHS, 3000, dtype, values=small_integers)
    x, y = (restrided(rng, small_integers(rng, (size, width), dtype)) for size in c.shape)
    rows = np.repeat(np.arange(len(LENGTHS)), LENGTHS)
    dots = (x[rows].astype(complex) * y[c.indices].astype(complex)).sum(1)
    for beta, alpha in [(1, 1), (0, 1), (2, -1)]:
        expected = beta * c.values.astype(complex) + alpha * dots
        for mask, a, b in [(c, x, y.T), (c.T, y, x.T)]:
            result = sprat.sampled_addmm(mask, a, b, beta=beta, alpha=alpha)
            assert (result.dtype, result.layout) == (dtype, mask.layout)
            np.testing.assert_array_equal(result.values.astype(complex), expected)


@pytest.mark.parametrize("index_dtype", [np.int32, np.int64])
@pytest.mark.parametrize("width", [5, 16, 256])
def test_the_same_bits_in_any_layout_and_on_any_threads(isa, width, index_dtype):
    rng = np.random.default_rng(1)
    c = random_csr(rng, LENGTHS, 3000, np.dtype(np.float32), index_dtype)
    x, y = (rng.standard_normal((size, width), np.float32) for size in c.shape)
    values = assert_same_bits_on_any_threads(lambda: sprat.sampled_addmm(c, x, y.T).values)
    for layout in ("csc", "coo"):
        other = sprat.sampled_addmm(c.to(layout), x, y.T).to("csr")
        np.testing.assert_array_equal(other.values, values)
