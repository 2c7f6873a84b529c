import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import sprat
from reference import (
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

EDGES = sprat.Edges([0, 1, 0], [1, 0, 1])


def check_propagated(x, edges, reduce, weight, values, arg=None):
    x = averaged(x, reduce)
    terms = widened(x)[edges.source]
    if weight is not None:
        with np.errstate(invalid="ignore"):
            terms = terms * widened(weight)[(..., *[None] * (x.ndim - weight.ndim))]
    order, indptr = sorted_by(
        edges.target, len(x) if edges.num_targets is None else edges.num_targets
    )
    reduce_segments(terms[order], indptr, reduce, x.dtype).check(values)
    if arg is not None:
        wrapped = terms.astype(x.dtype) if terms.dtype == np.int64 else terms
        winners = first_winners(wrapped[order], indptr, reduce)
        np.testing.assert_array_equal(arg, np.r_[order, edges.size][winners], strict=True)


def check_dots(a, b, edges, result):
    with np.errstate(invalid="ignore"):
        terms = np.moveaxis(widened(a)[edges.source] * widened(b)[edges.target], -1, 0)
    reduce_segments(terms, np.array([0, len(terms)]), "sum", a.dtype).check(result[None])


def test_cases_that_can_be_checked_by_eye():
    x = [[1, 2], [3, 4], [5, 6]]
    assert (EDGES.size, EDGES.num_targets, repr(EDGES)) == (3, None, "<sprat.Edges: 3 edges>")
    assert sprat.propagate(x, EDGES).tolist() == [[3, 4], [2, 4], [0, 0]]
    values, arg = sprat.propagate(x, EDGES, "max", weight=[1, 1, 10], return_arg=True)
    assert (values.tolist(), arg.tolist()) == ([[3, 4], [10, 20], [0, 0]], [[1, 1], [2, 2], [3, 3]])
    assert sprat.edge_dot(x, [[1, 0], [0, 1]], EDGES).tolist() == [2, 3, 2]


@settings(max_examples=600)
@given(
    seed=st.integers(0, 2**32),
    features=st.lists(st.sampled_from([0, 1, 2, 3, 17]), max_size=2),
    count=st.integers(0, 40),
    dtype=st.sampled_from(DTYPES),
    reduce=st.sampled_from(REDUCTIONS),
    weight_ndim=st.integers(0, 2),
    targets=st.sampled_from([None, 3, 9]),
)
def test_propagate_matches_the_reference(
    seed, features, count, dtype, reduce, weight_ndim, targets
):
    rng = np.random.default_rng(seed)
    reduce = reduce if has_meaning(reduce, dtype) else "sum"
    source, target = rng.integers(5, size=count), rng.integers(targets or 6, size=count)
    edges = sprat.Edges(source, np.sort(target) if seed % 2 else target, num_targets=targets)
    x = restrided(rng, awkward_values(rng, (6, *features), dtype))
    weight_shape = (count, *features)[:weight_ndim]
    weight = restrided(rng, awkward_values(rng, weight_shape, dtype)) if weight_shape else None
    check_propagated(x, edges, reduce, weight, sprat.propagate(x, edges, reduce, weight=weight))
    if reduce in ("max", "min"):
        both = sprat.propagate(x, edges, reduce, weight=weight, return_arg=True)
        check_propagated(x, edges, reduce, weight, *both)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_a_hub_with_heads_gives_the_same_bits_on_any_threads(isa, dtype):
    rng = np.random.default_rng(0)
    edges = sprat.Edges(
        rng.integers(300, size=20_000), np.minimum(rng.integers(900, size=20_000), 250)
    )
    x, weight = (
        random_values(rng, (300, 3, 7), dtype),
        np.sign(random_values(rng, (20_000, 3), dtype)),
    )
    mean = assert_same_bits_on_any_threads(lambda: sprat.propagate(x, edges, "mean", weight=weight))
    check_propagated(x, edges, "mean", weight, mean)
    both = assert_same_bits_on_any_threads(
        lambda: sprat.propagate(x, edges, "max", weight=weight, return_arg=True)
    )
    check_propagated(x, edges, "max", weight, *both)
    check_dots(x, x, edges, assert_same_bits_on_any_threads(lambda: sprat.edge_dot(x, x, edges)))


def test_propagate_is_the_product_with_the_adjacency_matrix():
    rng = np.random.default_rng(1)
    source, target, weight = rng.integers(7, size=50), rng.integers(4, size=50), rng.random(50)
    x = rng.integers(9, size=(7, 3))
    result = sprat.propagate(x, sprat.Edges(source, target, 7, 5), weight=weight)
    np.testing.assert_allclose(result, sprat.coo([target, source], weight, (5, 7)) @ x, strict=True)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_edge_dot_at_every_width(isa, dtype):
    rng = np.random.default_rng(2)
    edges = sprat.Edges(rng.integers(5, size=30), rng.integers(8, size=30))
    for width in [*range(71), 257]:
        heads = [(), (1,), (3,), (2, 2)][width % 4]
        for values in (random_values, awkward_values):
            a, b = (restrided(rng, values(rng, (n, *heads, width), dtype)) for n in (5, 8))
            check_dots(a, b, edges, sprat.edge_dot(a, b, edges))


def test_edges_own_their_indices():
    source = np.array([0, 1])
    edges = sprat.Edges(source, source[::-1])
    source[:] = 10**9
    assert sprat.propagate([1, 2], edges).tolist() == [2, 1]
    assert not edges.source.flags.writeable


def test_out_may_be_x_or_the_weights():
    x = np.array([1.0, 2.0, 3.0])
    assert sprat.propagate(x, EDGES, weight=x, out=x).tolist() == [4, 4, 0]


@pytest.mark.parametrize(
    ("edges", "weight", "error", "message"),
    [
        (
            ([0, 3], [0, 1]),
            None,
            IndexError,
            r"source\[1\] = 3 is out of range for the 3 rows of x",
        ),
        (([0, 1], [2**40, 1]), None, IndexError, r"target\[0\] = 1099511627776 is out of range"),
        (([0, 1], [0, 3], 3, 3), None, IndexError, r"Edges: target\[1\] = 3 is out of range"),
        (([0, -1], [0, 1]), None, IndexError, r"Edges: source\[1\] = -1 is negative"),
        (([0, 1], [0]), None, ValueError, "but target has shape"),
        (([[0, 1]], [[0, 1]]), None, ValueError, "must be 1-d"),
        (([0, 1], [0, 1], 4), None, ValueError, "x has 3 rows, but num_sources is 4"),
        (([0, 1], [0, 1]), [1.0], ValueError, r"must have shape \(2,\), or \(2, 4\) with heads"),
        (([0, 1], [0, 1]), np.ones((2, 2)), ValueError, "weight has shape"),
    ],
)
def test_bad_arguments_leave_out_untouched(edges, weight, error, message):
    out = np.zeros((3, 4))
    with pytest.raises(error, match=message):
        sprat.propagate(np.ones((3, 4)), sprat.Edges(*edges), weight=weight, out=out)
    assert not out.any()


def test_bad_operands_of_edge_dot():
    with pytest.raises(ValueError, match="differ only in their nodes"):
        sprat.edge_dot(np.ones((2, 3)), np.ones((2, 4)), EDGES)
    with pytest.raises(IndexError, match=r"target\[0\] = 1 is out of range for the 1 rows of b"):
        sprat.edge_dot(np.ones((2, 3)), np.ones((1, 3)), EDGES)
    with pytest.raises(TypeError, match="must be Edges"):
        sprat.edge_dot(np.ones((2, 3)), np.ones((2, 3)), [[0], [1]])


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux gives it")
def test_memory_never_grows_as_edges_times_features():
    code = """if True:
        import re, numpy as np, sprat
        status = lambda: open("/proc/self/status").read()
        peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", status())[1]) >> 10
        ends = np.random.default_rng(0).integers(500, size=(2, 1_000_000))
        x, before = np.ones((500, 2, 256), np.float32), peak()
        edges = sprat.Edges(*ends)
        sprat.propagate(x, edges, "max", weight=sprat.edge_dot(x, x, edges), return_arg=True)
        print(peak() - before)
    """
    growth_in_mib = int(subprocess.check_output([sys.executable, "-c", code]))
    assert growth_in_mib < 100  # the messages alone would take 1,950
