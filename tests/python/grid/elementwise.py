"""Unary and binary operations, and masks."""

import operator

import numpy as np
import pytest
import scipy.special

import sprat
from grid.cell import operation
from grid.samples import LAYOUTS, check, read, rounded
from reference import widened

# The name, the kinds of dtype, what the result's dtype is, and the answer in a wide type.
UNARY = [
    ("abs", "bifc", "real", np.abs),
    ("angle", "bifc", "real float", np.angle),
    ("asin", "bifc", "float", np.arcsin),
    ("asinh", "bifc", "float", np.arcsinh),
    ("atan", "bifc", "float", np.arctan),
    ("atanh", "bifc", "float", np.arctanh),
    ("ceil", "bif", "same", np.ceil),
    ("conj", "bifc", "same", np.conj),
    ("deg2rad", "bif", "float", np.deg2rad),
    ("erf", "bif", "float", scipy.special.erf),
    ("erfinv", "bif", "float", scipy.special.erfinv),
    ("expm1", "bifc", "float", np.expm1),
    ("floor", "bif", "same", np.floor),
    ("frac", "bif", "same", lambda x: x - np.trunc(x)),
    ("isinf", "bifc", "bool", np.isinf),
    ("isnan", "bifc", "bool", np.isnan),
    ("isneginf", "bif", "bool", np.isneginf),
    ("isposinf", "bif", "bool", np.isposinf),
    ("log1p", "bifc", "float", np.log1p),
    ("neg", "ifc", "same", np.negative),
    ("rad2deg", "bif", "float", np.rad2deg),
    ("relu", "bif", "same", lambda x: np.maximum(x, 0)),
    ("round", "bif", "same", np.round),
    ("sgn", "bifc", "same", lambda x: np.nan_to_num(np.sign(x))),
    ("sign", "bif", "same", lambda x: np.nan_to_num(np.sign(x))),
    ("signbit", "bif", "bool", np.signbit),
    ("sin", "bifc", "float", np.sin),
    ("sinh", "bifc", "float", np.sinh),
    ("sqrt", "bifc", "float", np.sqrt),
    ("tan", "bifc", "float", np.tan),
    ("tanh", "bifc", "float", np.tanh),
    ("trunc", "bif", "same", np.trunc),
]


def unary_dtype(rule, dtype):
    if rule == "bool":
        return np.dtype(bool)
    if "float" in rule and dtype.kind in "biu":
        return np.sqrt(np.zeros((), dtype)).dtype
    return np.zeros((), dtype).real.dtype if "real" in rule else dtype


def add_unary(name, dtypes, rule, answer):
    @operation(name, dtypes=dtypes)
    def run(c):
        # Values with fractions, and off the complex functions' poles and cuts.
        scale = 1 if c.is_whole else 0.375
        a = c.a.with_values(c.a.values * c.dtype.type(scale))
        result = getattr(sprat, name)(a)
        with np.errstate(all="ignore"):
            expected = rounded(answer(c.wide * scale + 0), unary_dtype(rule, c.dtype))
        check(result, expected, layout=c.layout, stored=c.stored, ulps=4)
        assert c.layout == "coo" or not a.nnz or np.shares_memory(result.indices, a.indices)


for row in UNARY:
    add_unary(*row)


@operation("threshold_backward", dtypes="bif")
def threshold_backward(c):
    for other in [*c.others(), read(c.a)]:
        for threshold in (0, -0.5):
            result = sprat.threshold_backward(c.a, other.tensor, threshold)
            expected = rounded(np.where(widened(other.dense) <= threshold, 0, c.wide), c.dtype)
            check(result, expected, layout=c.layout, stored=c.stored)


def broadcast_shapes(c):
    """The cell's shape, and then with size 1 in a dimension of the matrix and in one more."""
    yield c.shape
    for dim in (c.rows, c.cols):
        shape = list(c.resized(dim, 1))
        shape[c.rng.integers(c.ndim)] = 1
        yield tuple(shape)


def add_binary(name, dtypes, answer, **options):
    function = getattr(sprat, name)

    @operation(f"{name}(sparse, sparse)", dtypes=dtypes)
    def with_sparse(c):
        for shape in broadcast_shapes(c):
            for other in c.others(shape):
                result = function(c.a, other.tensor, **options)
                y = widened(other.dense)
                stored = (np.logical_and if name == "mul" else np.logical_or)(
                    c.stored, other.stored
                )
                same_blocks = not c.blocked or other.tensor.blocksize == c.a.blocksize
                expected = rounded(answer(c.wide, y), c.dtype)
                check(result, expected, layout=c.layout, stored=stored if same_blocks else None)
                assert (result.blocksize, result.is_coalesced) == (c.a.blocksize, True)
            result = function(other.tensor, c.a, **options)
            check(result, rounded(answer(y, c.wide), c.dtype), layout=other.tensor.layout)
        other = c.sample("coo", dense_dim=c.rng.integers(c.ndim + 1))
        expected = rounded(answer(c.wide, widened(other.dense)), c.dtype)
        check(function(c.a, other.tensor, **options), expected, layout=c.layout)
        expected = rounded(answer(c.wide, c.wide), c.dtype)
        check(function(c.a, c.a, **options, out=c.a), expected, layout=c.layout, stored=c.stored)

    @operation(f"{name}(sparse, dense)", dtypes=dtypes)
    def with_dense(c):
        layout = c.layout if name == "mul" else None
        for shape in [*broadcast_shapes(c), c.shape[-1:], (2, *c.shape)]:
            y = c.dense(shape)
            expected = rounded(answer(c.wide, widened(y)), c.dtype)
            stored = np.broadcast_to(c.stored, expected.shape)
            check(function(c.a, y, **options), expected, layout=layout, stored=stored)
            expected = rounded(answer(widened(y), c.wide), c.dtype)
            check(function(y, c.a, **options), expected, layout=layout, stored=stored)
        for shape in broadcast_shapes(c):
            small = c.sample(shape=shape)
            expected = rounded(answer(widened(small.dense), c.wide), c.dtype)
            check(function(small.tensor, c.x, **options), expected, layout=layout)


add_binary("add", "bifc", lambda x, y: x + 2 * y, alpha=2)
add_binary("sub", "ifc", np.subtract)
add_binary("mul", "bifc", np.multiply)
add_binary("maximum", "bif", np.maximum)
add_binary("minimum", "bif", np.minimum)


@operation("* / ** a number")
def with_numbers(c):
    whole = np.dtype(np.int64) if c.dtype == bool else c.dtype
    fractional = np.dtype(np.float64) if c.is_whole else c.dtype
    imaginary = np.complex128 if fractional in (np.float64, np.complex128) else np.complex64
    for result, expected in [
        (3 * c.a, rounded(3 * c.wide, whole)),
        (c.a * 0.5, rounded(c.wide / 2, fractional)),
        (c.a * 1j, rounded(c.wide * 1j, imaginary)),
        (c.a / 4, rounded(c.wide / 4, fractional)),
        (c.a**3, rounded(c.wide**3, whole)),
    ]:
        check(result, expected, layout=c.layout, stored=c.stored)
    with pytest.raises(TypeError, match="would fill every zero"):
        c.a + 1


def add_comparisons(name, dtypes, answers):
    @operation(name, dtypes=dtypes)
    def run(c):
        def expect(result, expected):
            check(result, expected, layout=c.layout)
            assert c.blocked or c.dense_dim or result.nnz == expected.sum()

        for answer in answers:
            y = c.dense(c.shape[-1:])
            check(answer(c.a, y), answer(c.wide, widened(y)))
            check(answer(y, c.a), answer(widened(y), c.wide))
            numbers = [(number, number) for number in (-1, 0, 1, 0.5)]
            shapes = broadcast_shapes(c)
            tensors = [(o.tensor, widened(o.dense)) for s in shapes for o in c.others(s)]
            for other, dense in numbers + tensors:
                if answer(0, dense if np.isscalar(dense) else 0):
                    with pytest.raises(ValueError, match="is true at 0"):
                        answer(c.a, other)
                else:
                    expect(answer(c.a, other), answer(c.wide, dense))


add_comparisons("== !=", "bifc", [operator.eq, operator.ne])
add_comparisons("< <= > >=", "bif", [operator.lt, operator.le, operator.gt, operator.ge])


@operation("sparse_mask")
def sparse_mask(c):
    # Each duplicate gets the full value, so the dense equivalent has it that many times.
    times = read(c.a.with_values(np.ones(c.a.values.shape, int))).dense
    for shape in broadcast_shapes(c):
        other = c.sample(c.rng.choice(LAYOUTS), shape)
        flat = c.sample("coo", shape, dense_dim=c.rng.integers(c.ndim + 1))
        for x, dense in [
            (other.dense,) * 2,
            (other.tensor, other.dense),
            (flat.tensor, flat.dense),
        ]:
            result = sprat.sparse_mask(x, c.a)
            check(result, rounded(widened(dense) * times, c.dtype), layout=c.layout)
            check(result.indices, c.a.indices)


@operation("mask_projection")
def mask_projection(c):
    for mask in c.others():
        matches = read(mask.tensor.with_values(np.ones(mask.tensor.values.shape, int))).dense
        for accumulate, factor in [(False, mask.stored), (True, matches)]:
            result = sprat.mask_projection(c.a, mask.tensor, accumulate)
            check(result, rounded(c.wide * factor, c.dtype), layout=c.layout)
            check(result.indices, c.a.indices)
