"""Edge values on NumPy arrays, against the same formula on gathered rows."""

import pickle
import random

import ml_dtypes
import numpy as np
import pytest
import scipy.special

import sprat

SOURCES, TARGETS = 7, 9
REDUCTIONS = {"sum": np.sum, "mean": np.mean, "max": np.max, "min": np.min}

FUSED = [
    lambda a, b, p: a + b,
    lambda a, b, p: 1 - a * b,
    lambda a, b, p: -a / (np.square(b) + 1),
    lambda a, b, p: p[0] * a - p,
    lambda a, b, p: a * p[:, :1],
    lambda a, b, p: np.maximum(a, b) + np.minimum(a, 0.25),
    lambda a, b, p: np.where(a > b, a, 0.5) + (a <= 0) * b + (a != b) * p[0],
    lambda a, b, p: np.tanh(a) + np.cos(b) + np.floor(p),
    lambda a, b, p: np.exp(-abs(a)) + np.log(b * b + 1) + np.sqrt(abs(a)),
    lambda a, b, p: scipy.special.expit(a) * scipy.special.erf(b),
    lambda a, b, p: np.concatenate([a[:, 1:], b[:, :1]], axis=1),
    lambda a, b, p: a[:, ::-1] * b[:, -1, None],
    lambda a, b, p: a @ np.tri(a.shape[1], dtype=a.dtype) / a.shape[1],
    lambda a, b, p: (
        np.concatenate([a, b - a, p], -1) @ np.eye(3 * a.shape[1], a.shape[1], -1, a.dtype)
    ),
    lambda a, b, p: a - np.tanh((a * b).sum(-1, keepdims=True)),
]
OTHERS = [
    lambda a, b, p: np.cosh(np.tanh(a)) + np.sort(b),
    lambda a, b, p: a[::-1] + b.mean(0),
    lambda a, b, p: a.reshape(-1).reshape(a.shape) + b.sum(0) / len(b),
    lambda a, b, p: pickle.loads(pickle.dumps(a)) * np.array(list(b)),
    lambda a, b, p: np.add(a, b, where=True, out=None) + (a * 1j).imag,
]


def setting(count=60, width=6, dtype="float64", seed=0):
    rng = np.random.default_rng(seed)
    source, target = rng.integers(SOURCES, size=count), rng.integers(TARGETS - 2, size=count)
    x, y, p = (rng.normal(size=(rows, width)).astype(dtype) for rows in (SOURCES, TARGETS, count))
    edges = sprat.Edges(source, target.astype(np.int32), SOURCES, TARGETS)
    return edges, x, y, p


def reduced(rows, edges, how):
    groups = (rows[edges.target == node] for node in range(TARGETS))
    zeros = np.zeros(rows.shape[1:])
    return np.stack([REDUCTIONS[how](each, 0) if len(each) else zeros for each in groups])


@pytest.mark.both_sides
@pytest.mark.parametrize("seed", range(60))
def test_a_random_formula(seed, isa):
    rng = random.Random(seed)
    count, width = rng.choice([5, 60, 2500]), rng.choice([2, 7, 16, 33, 150])
    edges, x, y, p = setting(count, width, seed=seed)
    values = [
        (sprat.at_source(x, edges), x[edges.source]),
        (sprat.at_target(y, edges), y[edges.target]),
    ]
    rng.shuffle(values)
    for step in rng.choices(FUSED + OTHERS, k=rng.randint(1, 5)):
        values.append([step(a, b, p) for a, b in zip(values[-1], rng.choice(values), strict=True)])
    value, rows = values[-1]
    for how in REDUCTIONS:
        found = sprat.aggregate(value, edges, how)
        np.testing.assert_allclose(found, reduced(rows, edges, how), rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(value.sum(1), rows.sum(1), rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(value, rows, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("dtype", ["float32", "float16", ml_dtypes.bfloat16])
@pytest.mark.parametrize("number", range(9))
def test_each_dtype_rounds_as_numpy_does(number, dtype, isa):
    edges, x, y, p = setting(width=21, dtype=dtype)
    value = FUSED[number](sprat.at_source(x, edges), sprat.at_target(y, edges), p)
    rows = FUSED[number](x[edges.source], y[edges.target], p)
    assert isinstance(value, sprat.EdgeValue)
    found, error = sprat.aggregate(value, edges, "mean"), 4 * float(ml_dtypes.finfo(dtype).eps)
    assert found.dtype == value.dtype == rows.dtype
    expected = reduced(rows.astype(float), edges, "mean")
    np.testing.assert_allclose(found.astype(float), expected, rtol=error, atol=error)


@pytest.mark.both_sides
@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", ml_dtypes.bfloat16])
def test_no_width_mixes_one_edge_with_the_next(dtype, isa):
    """Narrow rows are packed, and wide ones are padded with what follows them: here, NaNs."""
    for width in [*range(1, 42), 63, 100, 128, 131, 260]:
        edges, *operands = setting(150, width, seed=width)
        x, y, p = (np.sign(each).astype(dtype) for each in operands)
        x[1], p[:-1][edges.target[:-1] == 0] = np.nan, np.nan
        heads = next(n for n in (4, 3, 2, 1) if width % n == 0)

        def run(x_j, y_i, p=p, heads=heads):
            by_head = x_j.reshape(len(p), heads, -1) * p[:, :heads, None]
            return abs(by_head.reshape(p.shape) - y_i[:, ::-1]) + np.maximum(p, y_i) * p[-1] + 1

        value = run(sprat.at_source(x, edges), sprat.at_target(y, edges))
        rows = run(x[edges.source], y[edges.target]).astype(float)
        for found, expected in [
            (value.sum(1), rows.sum(1)),
            *((sprat.aggregate(value, edges, k), reduced(rows, edges, k)) for k in ("sum", "max")),
            (value, rows),
        ]:
            np.testing.assert_array_equal(
                np.asarray(found).astype(float), expected.astype(dtype).astype(float), f"{width}"
            )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "function", [np.exp, np.log, scipy.special.expit, np.tanh, np.log1p, np.cos]
)
def test_functions_at_the_ends_of_their_range(function, dtype, isa):
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny, 1e-9, 1, 20, 88, 89, 110, 709, 710, 1e4]
    sizes += [info.max, np.inf, np.nan]
    x = np.array([sizes, np.negative(sizes)], dtype)
    with np.errstate(all="ignore"):
        expected = function(x)
    found = np.asarray(function(sprat.at_source(x, sprat.Edges([0, 1], [0, 0]))))
    np.testing.assert_allclose(found, expected, rtol=8 * info.eps, atol=info.tiny)


@pytest.mark.both_sides
@pytest.mark.parametrize(("heads", "each"), [(1, 9), (3, 4), (2, 100), (5, 1)])
def test_attention_with_heads(heads, each, isa):
    edges, x, y, _ = setting(2500, heads * each)
    x, y = x.reshape(-1, heads, each), y.reshape(-1, heads, each)

    def run(x_j, y_i):
        scores = (x_j * y_i).sum(-1) + np.tanh(x_j + y_i).sum(-1)
        return sprat.aggregate(x_j * sprat.group_softmax(scores, edges)[..., None], edges)

    found = run(sprat.at_source(x, edges), sprat.at_target(y, edges))
    np.testing.assert_allclose(found, run(x[edges.source], y[edges.target]), atol=1e-10)


@pytest.mark.parametrize("how", ["max", "min"])
def test_a_nan_wins_from_anywhere_in_a_long_group(how, isa):
    edges, x, _, p = setting(20_000, 3)
    p[[0, 9_000, -1], [0, 1, 2]] = np.nan
    found = sprat.aggregate(sprat.at_source(x, edges) + p, edges, how)
    np.testing.assert_array_equal(found, reduced(x[edges.source] + p, edges, how))


@pytest.mark.both_sides
@pytest.mark.parametrize("count", [60, 20_000])
@pytest.mark.parametrize("formula", [lambda a, p: a, lambda a, p: a * p[:, :1], np.maximum])
def test_a_product_over_the_edges(formula, count, isa):
    edges, x, _, p = setting(count, 19)
    x, p = 1 + x / 100, 1 + p / 100
    rows = formula(x[edges.source], p)
    expected = [rows[edges.target == node].prod(0) for node in range(TARGETS)]
    found = sprat.aggregate(formula(sprat.at_source(x, edges), p), edges, "prod")
    np.testing.assert_allclose(found, expected, rtol=1e-10)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("short", "long"), [(1, 3), (7, 12), (9, 27), (5, 37), (16, 150), (17, 150)]
)
def test_thin_matrices_in_both_directions(short, long, dtype, isa):
    edges, x, _, p = setting(2500, long, dtype)
    down, up = p[:long, :short] / long, p[:short]

    def run(x_j):
        return np.tanh(np.tanh(np.tanh(x_j * p) @ down) @ up)

    error = 500 * np.finfo(dtype).eps
    np.testing.assert_allclose(run(sprat.at_source(x, edges)), run(x[edges.source]), atol=error)


def test_a_value_is_not_changed_by_later_writes():
    edges, x, _, p = setting()
    matrix = np.eye(6)
    value, rows = (sprat.at_source(x, edges) + p) @ matrix, x[edges.source] + p
    same = value
    x[:], p[:], matrix[:] = 0, 0, 0
    value += 1
    np.asarray(same)[:] = 0
    np.testing.assert_allclose(same, rows)
    np.testing.assert_allclose(value, rows + 1)
    with pytest.raises(TypeError):
        value[0] = 1


def test_no_array_of_edges_x_features_is_made():
    """One would be 64 GB."""
    edges = sprat.Edges(np.arange(1 << 20) % 2, np.zeros(1 << 20, int), 2, 1)
    value = np.tanh(sprat.at_source(np.ones((2, 1 << 13)), edges) - 1) + 2
    assert sprat.aggregate(value[:, :3], edges).tolist() == [[2 << 20] * 3]


@pytest.mark.parametrize("how", REDUCTIONS)
def test_no_edges_and_rows_that_are_not_floats(how):
    edges, x, y, _ = setting(0)
    value = sprat.at_source(x, edges) * sprat.at_target(y, edges)
    np.testing.assert_array_equal(sprat.aggregate(value, edges, how), np.zeros_like(y))
    assert np.asarray(value).shape == (0, 6)
    edges = setting()[0]
    np.testing.assert_array_equal(sprat.at_source(np.arange(SOURCES), edges), edges.source)


def test_errors_name_the_call():
    edges, x, y, _ = setting()
    with pytest.raises(ValueError, match="at_source: x has 9 rows, but num_sources is 7"):
        sprat.at_source(y, edges)
    with pytest.raises(IndexError, match="at_target"):
        sprat.at_target(x, sprat.Edges([0], [7]))
    with pytest.raises(ValueError, match="aggregate: these Edges have no num_targets"):
        sprat.aggregate(sprat.at_source(x, edges), sprat.Edges(edges.source, edges.target))
    with pytest.raises(ValueError, match="broadcast"):
        sprat.at_source(x, edges) + np.ones(5)
