"""PyTorch's elementwise operators, by name, as expressions.

Each takes its operator's arguments, with an expression for each tensor. It gives None for a case
that it does not cover.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from sprat._message._expressions import Constant, Expr, apply, where

Formula = Callable[..., Expr | None]

equal, maximum, minimum = (partial(apply, name) for name in ("equal", "maximum", "minimum"))
erf, exp, expm1, log1p = (partial(apply, name) for name in ("erf", "exp", "expm1", "log1p"))
log, sigmoid, sqrt, tanh = (partial(apply, name) for name in ("log", "sigmoid", "sqrt", "tanh"))

_MOST_FACTORS = 32
"""A whole power up to this is a product, which is exact wherever its result can be."""


def _power(x: Any, exponent: Any) -> Expr | None:
    number = exponent.number if isinstance(exponent, Constant) else exponent
    if not isinstance(x, Expr):
        return _any_power(Constant(x, exponent.width), exponent)
    if isinstance(number, Expr):
        return _any_power(x, number)
    if abs(number) == 0.5 and number is exponent:  # as in PyTorch, only for a Python number
        return sqrt(x) if number > 0 else 1 / sqrt(x)
    if not math.isfinite(number) or (number % 1 == 0 and abs(number) > _MOST_FACTORS):
        return _any_power(x, Constant(number, x.width))
    if number % 1:
        return exp(log(where(equal(x, -math.inf), math.inf, x)) * number)
    return _whole_power(x, int(number)) if number >= 0 else 1 / _whole_power(x, -int(number))


def _whole_power(x: Expr, count: int) -> Expr:
    if count < 2:
        return x if count else Constant(1, x.width)
    root = _whole_power(x, count // 2)
    return root * root * x if count % 2 else root * root


def _any_power(x: Expr, exponent: Expr) -> Expr:
    """With the special values of C's `pow`."""
    size = apply("abs", x)
    power = where(equal(size, 1) + equal(exponent, 0), 1, exp(log(size) * exponent))
    is_odd = equal(exponent - 2 * apply("floor", exponent * 0.5), 1)
    is_real = equal(exponent, apply("floor", exponent)) + equal(size, math.inf)
    signed = where(is_odd * (x + 1 / x < 0), -power, power)
    return where((x < 0) * equal(is_real, 0), math.nan, signed)


def _clamp(x: Expr, min: Any = None, max: Any = None) -> Expr:
    x = x if min is None else maximum(x, min)
    return x if max is None else minimum(x, max)


def _elu(x: Expr, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Expr:
    return where(x > 0, x * scale, expm1(x * input_scale) * (alpha * scale))


def _elu_backward(
    grad: Expr, alpha: float, scale: float, input_scale: float, is_result: bool, x: Expr
) -> Expr:
    slope = x + alpha * scale if is_result else exp(x * input_scale) * (alpha * scale)
    return grad * where(x > 0, scale, slope * input_scale)


def _softplus(x: Expr, beta: float = 1, threshold: float = 20) -> Expr:
    scaled = x * beta
    smooth = log1p(exp(scaled))
    return where(scaled > threshold, x, smooth if beta == 1 else smooth / beta)


def _softplus_backward(grad: Expr, x: Expr, beta: float, threshold: float) -> Expr:
    scaled = x * beta
    return where(scaled > threshold, grad, grad * sigmoid(scaled))


def _silu_backward(grad: Expr, x: Expr) -> Expr:
    gate = sigmoid(x)
    return grad * gate * (1 + x * (1 - gate))


def _mish_backward(grad: Expr, x: Expr) -> Expr:
    gate = tanh(log1p(exp(x)))
    return grad * (gate + x * sigmoid(x) * (1 - gate * gate))


def _normal_cdf(x: Expr, approximate: str) -> tuple[Expr, Expr]:
    """And its derivative."""
    if approximate == "none":
        return 0.5 * (1 + erf(x * math.sqrt(0.5))), exp(x * x * -0.5) * (1 / math.sqrt(2 * math.pi))
    scale, cubic = math.sqrt(2 / math.pi), 0.044715
    odd = tanh(scale * (x + cubic * (x * x * x)))
    return 0.5 * (1 + odd), (1 - odd * odd) * (1 + 3 * cubic * (x * x)) * (0.5 * scale)


def _gelu_backward(grad: Expr, x: Expr, approximate: str = "none") -> Expr:
    cdf, density = _normal_cdf(x, approximate)
    return grad * (cdf + x * density)


def _lerp(start: Expr, end: Expr, weight: Any) -> Expr:
    """From the nearer end, so that it is exact at both."""
    rising, falling = start + weight * (end - start), end - (end - start) * (1 - weight)
    if isinstance(weight, Expr):
        return where(apply("abs", weight) < 0.5, rising, falling)
    return rising if abs(weight) < 0.5 else falling


_SAME_NAMES = (
    "abs asin asinh atan atanh ceil cos erf exp expm1 floor log log1p maximum minimum relu "
    "sigmoid sign sin sinh sqrt tanh trunc where"
)

OF_NUMBERS: dict[str, Formula] = {
    **{name: partial(apply, name) for name in _SAME_NAMES.split()},
    "add": lambda a, b, alpha=1: a + b * alpha,
    "sub": lambda a, b, alpha=1: a - b * alpha,
    "rsub": lambda a, b, alpha=1: b - a * alpha,
    "mul": lambda a, b: a * b,
    "div": lambda a, b, rounding_mode=None: None if rounding_mode else a / b,
    "addcmul": lambda x, a, b, value=1: x + a * value * b,
    "lerp": _lerp,
    "neg": lambda x: -x,
    "sgn": partial(apply, "sign"),
    "reciprocal": lambda x: 1 / x,
    "rsqrt": lambda x: 1 / sqrt(x),
    "pow": _power,
    "clamp": _clamp,
    "clamp_min": maximum,
    "clamp_max": minimum,
    "masked_fill": lambda x, mask, value: where(mask, value, x),
    "clone": lambda x, **_: x,
    "_to_copy": lambda x, **_: x,
    "zeros_like": lambda x, **_: Constant(0, x.width),
    "ones_like": lambda x, **_: Constant(1, x.width),
    "full_like": lambda x, number, **_: Constant(number, x.width),
    # Activations, and the operators of their derivatives.
    "sigmoid_backward": lambda grad, y: grad * (1 - y) * y,
    "tanh_backward": lambda grad, y: grad * (1 - y * y),
    "threshold": lambda x, threshold, value: where(x <= threshold, value, x),
    "threshold_backward": lambda grad, x, threshold: where(x <= threshold, 0, grad),
    "hardtanh": lambda x, low=-1, high=1: _clamp(x, low, high),
    "hardtanh_backward": lambda grad, x, low, high: where((x > low) * (x < high), grad, 0),
    "leaky_relu": lambda x, slope=0.01: where(x > 0, x, x * slope),
    "leaky_relu_backward": lambda grad, x, slope, _: where(x > 0, grad, grad * slope),
    "_prelu_kernel": lambda x, slope: where(x > 0, x, x * slope),
    "elu": _elu,
    "celu": lambda x, alpha=1: _elu(x, alpha, 1, 1 / alpha) if alpha else None,
    "elu_backward": _elu_backward,
    "softplus": _softplus,
    "softplus_backward": _softplus_backward,
    "silu": lambda x: x * sigmoid(x),
    "silu_backward": _silu_backward,
    "mish": lambda x: x * tanh(log1p(exp(x))),
    "mish_backward": _mish_backward,
    "gelu": lambda x, approximate="none": x * _normal_cdf(x, approximate)[0],
    "gelu_backward": _gelu_backward,
}
"""Those whose result is floating-point."""


def _both(a: Expr, b: Expr | float) -> Expr:
    return where(a, 1 - equal(b, 0) if isinstance(b, Expr) else bool(b), 0)


def _either(a: Expr, b: Expr | float) -> Expr:
    return where(a, 1, 1 - equal(b, 0) if isinstance(b, Expr) else bool(b))


OF_BOOLS: dict[str, Formula] = {
    "eq": equal,
    "ne": lambda a, b: 1 - equal(a, b),
    "lt": lambda a, b: a < b,
    "le": lambda a, b: a <= b,
    "gt": lambda a, b: a > b,
    "ge": lambda a, b: a >= b,
    "isnan": lambda x: 1 - equal(x, x),
    **dict.fromkeys(["logical_and", "bitwise_and", "mul"], _both),
    **dict.fromkeys(["logical_or", "bitwise_or"], _either),
    **dict.fromkeys(["logical_not", "bitwise_not"], lambda x: equal(x, 0)),
}
"""Those whose result is bool, which an expression holds as 1 or 0."""
