"""A scatter in place, where the engines cannot write to `x` as it is."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import sprat
from reference import REDUCTIONS, random_values, restrided

WIDER = [("int8", "int64"), ("float16", "float32"), ("float32", "float64"), ("float32", "float32")]


def by_loops(x, dim, index, src, reduce, include_self):
    members = {}
    for at in np.ndindex(index.shape):
        slot = (*at[:dim], index[at], *at[dim + 1 :])
        members.setdefault(slot, [x[slot].item()] if include_self else []).append(src[at].item())
    result = x.astype(src.dtype)
    for slot, values in members.items():
        if reduce == "mean" and src.dtype.kind == "i":
            result[slot] = sum(values) // len(values)
        else:
            result[slot] = getattr(np, reduce)(values) if reduce else values[-1]
    return result.astype(x.dtype)


def scattered(x, dim, index, src, reduce, include_self, out=None):
    if reduce is None:
        return sprat.scatter(x, dim, index, src, out=out)
    return sprat.scatter_reduce(x, dim, index, src, reduce, include_self=include_self, out=out)


@settings(max_examples=150)
@given(
    seed=st.integers(0, 2**32),
    dtypes=st.sampled_from(WIDER),
    slots=st.sampled_from([3, 40, 900]),
    reduce=st.sampled_from([None, *REDUCTIONS]),
    include_self=st.booleans(),
    names_rows=st.booleans(),
)
def test_a_wider_src_and_any_strides(seed, dtypes, slots, reduce, include_self, names_rows):
    rng = np.random.default_rng(seed)
    dim, shape = int(rng.integers(3)), rng.choice([1, 2, 9], 3)
    shape[dim] = 6
    x_shape = shape + (0 if names_rows else rng.integers(2, size=3))
    x_shape[dim] = slots
    varying = np.where(np.arange(3) == dim, shape, 1 if names_rows else shape)
    index = np.broadcast_to(rng.choice(rng.integers(slots, size=3), varying), shape)
    x = restrided(rng, random_values(rng, x_shape, dtypes[0]))
    src = (
        random_values(rng, shape, dtypes[1])
        if x.dtype.kind == "f"
        else rng.integers(-99, 99, shape)
    )

    problem = x, dim, index, src, reduce, include_self
    expected, apart = by_loops(*problem), scattered(*problem).astype(x.dtype)
    assert scattered(*problem, out=x) is x
    error = 16 * np.finfo(x.dtype).eps if x.dtype.kind == "f" else 0
    np.testing.assert_allclose(x, expected, rtol=error, atol=error)
    assert x.tobytes() == apart.tobytes()


@pytest.mark.parametrize("dtype", ["int8", "int64"])
@pytest.mark.parametrize("width", [1, 40])
def test_a_bad_index_among_few_leaves_x_as_it_was(dtype, width):
    x, index = np.zeros((100, width), np.int8), np.broadcast_to([[5], [100]], (2, width))
    for out in (None, x):
        with pytest.raises(IndexError, match="100 is out of range"):
            sprat.scatter_add(x, 0, index, np.ones(index.shape, dtype), out=out)
    assert not x.any()
