import numpy as np
import pytest
import torch

import sprat
import sprat.torch
from bench.peers import tensor
from grid.elementwise import UNARY, unary_dtype
from reference import BFLOAT16, DTYPES, assert_same_bits_on_any_threads, random_values, widened

NAMES = [row[0] for row in UNARY]
ROWS = pytest.mark.parametrize(
    ("name", "rule", "answer"), [(n, r, f) for n, _, r, f in UNARY], ids=NAMES
)


def as_row(values):
    return sprat.csr([0, len(values)], np.arange(len(values)), values)


def apply(name, values):
    return getattr(sprat, name)(as_row(values)).values


def whole_range(dtype):
    """Every exponent, what is near 1 and the multiples of pi / 2, and the special values."""
    rng = np.random.default_rng(0)
    info = np.finfo(dtype)
    bits = rng.integers(2 ** (info.bits - 1), size=40_000).astype(f"i{info.bits // 8}")
    parts = [
        bits.view(dtype)[np.isfinite(bits.view(dtype))],
        2 ** rng.uniform(-30, 8, 40_000),
        1 - 2 ** -rng.uniform(1, info.nmant + 1, 5000),
        np.arange(40_000) * np.pi / 2,
        np.arange(0, 100, 0.5),
        [np.inf, np.nan, info.max, info.tiny, info.smallest_subnormal],
    ]
    sizes = np.concatenate(parts).astype(dtype)
    return rng.permutation(np.r_[sizes, -sizes])


def assert_within(ulps, x, got, exact):
    with np.errstate(all="ignore"):
        nearest = exact.astype(got.dtype)
        unit = widened(np.spacing(abs(nearest))) if got.dtype != bool else 1
        error = abs(got.astype(exact.dtype) - exact) / unit
        right = (got == nearest) | (np.isnan(got) & np.isnan(nearest)) | (error <= ulps)
    assert right.all(), f"{x[~right][:5]} gave {got[~right][:5]}, not {exact[~right][:5]}"


@ROWS
@pytest.mark.parametrize(("dtype", "ulps"), [(np.float32, 4), (np.float64, 6)])
def test_the_whole_range_is_accurate(isa, name, rule, answer, dtype, ulps):
    x = whole_range(dtype)
    with np.errstate(all="ignore"):
        exact = answer(widened(x) + (0.0 if name == "angle" else -0.0)).astype(np.float64)
    got = apply(name, x)
    assert got.dtype == unary_dtype(rule, x.dtype)
    assert_within(ulps, x, got, exact)


@ROWS
@pytest.mark.parametrize("dtype", [np.dtype(np.float16), BFLOAT16], ids=str)
def test_every_half_is_the_float32_result_rounded_once(isa, name, rule, answer, dtype):
    x = np.arange(2**16, dtype=np.uint16).view(dtype)
    got = apply(name, x)
    with np.errstate(all="ignore"):
        wide = apply(name, x.astype(np.float64 if name == "tan" else np.float32))
        np.testing.assert_array_equal(widened(got), widened(wide.astype(got.dtype)))


@pytest.mark.parametrize("name", NAMES)
def test_special_values_and_dtypes_are_pytorchs(isa, name):
    for dtype in DTYPES:
        special = [0.0, -0.0, 1, -1, 2.5, np.inf, -np.inf, np.nan] if dtype.kind in "fV" else []
        x = np.array(special or random_values(np.random.default_rng(0), 20, dtype), dtype)
        try:  # one at a time, since PyTorch's vector code makes sinh(89), which is 2.2e38, infinite
            expected = torch.cat([getattr(torch, name)(each) for each in tensor(x).split(1)])
        except (RuntimeError, NotImplementedError):
            continue
        got = getattr(sprat.torch, name)(as_row(x).to_torch()).values
        torch.testing.assert_close(got, expected, equal_nan=True)
        if special and name not in ("frac", "relu", "sgn", "sign", "angle"):
            assert torch.equal(got[:2].signbit(), expected[:2].signbit())


@pytest.mark.parametrize("name", ["expm1", "log1p"])
def test_small_complex_numbers_keep_their_digits(name):
    z = np.array([1e-20 + 2e-20j, -3e-12j, 1e-9])
    sign = 1 if name == "expm1" else -1
    np.testing.assert_allclose(apply(name, z), z + sign * z**2 / 2, 1e-15)


def test_large_integers_are_not_rounded():
    x = np.array([2**62 + 1, -(2**63)])
    for name in ("ceil", "floor", "round", "trunc", "conj"):
        assert apply(name, x).tolist() == x.tolist()
    assert apply("abs", x).tolist() == apply("neg", -x).tolist() == x.tolist()


@pytest.mark.parametrize("name", ["sin", "erf", "tan", "sqrt"])
def test_the_bits_do_not_depend_on_threads(name):
    x = whole_range(np.float32)[:200_001]
    assert_same_bits_on_any_threads(lambda: apply(name, x))


def test_out_is_written_in_place_if_it_shares_the_pattern():
    a = as_row(np.array([1.0, 4.0, 9.0]))
    view = a.values
    assert sprat.sqrt(a, out=a) is a
    assert view.tolist() == [1, 2, 3]
    reversed_view = a.with_values(view[::-1])
    sprat.neg(reversed_view, out=a)
    assert view.tolist() == [-3, -2, -1]
    wider = sprat.empty_like(a, dtype=complex)
    assert sprat.abs(a, out=wider).values.tolist() == [3, 2, 1]
    other = sprat.zeros((1, 3), dtype=np.float32)
    assert (sprat.neg(a, out=other).values.tolist(), other.dtype) == ([3, 2, 1], np.float32)


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (as_row(np.array([7, 7])), TypeError, "cannot be cast into out of dtype int64"),
        (as_row(np.array([7.0])), ValueError, r"out has shape \(1, 1\)"),
        (as_row(np.array([7.0, 7.0])).to("coo"), ValueError, "out has layout coo"),
    ],
)
def test_an_out_that_does_not_fit_is_left_alone(out, error, message):
    with pytest.raises(error, match=message):
        sprat.sin(as_row(np.ones(2)), out=out)
    assert (out.values == 7).all()
