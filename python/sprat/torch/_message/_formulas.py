"""PyTorch's elementwise operators, by name, as expressions.

Each takes its operator's arguments, with an expression for each tensor. It gives None for a case
that it does not cover.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from sprat._message._expressions import Expr, apply, where

Formula = Callable[..., Expr | None]

equal, maximum, minimum = (partial(apply, name) for name in ("equal", "maximum", "minimum"))
erf, exp, expm1, log1p = (partial(apply, name) for name in ("erf", "exp", "expm1", "log1p"))
sigmoid, sqrt, tanh = (partial(apply, name) for name in ("sigmoid", "sqrt", "tanh"))

_POWERS: dict[float, Callable[[Expr], Expr]] = {
    -2: lambda x: 1 / (x * x),
    -1: lambda x: 1 / x,
    -0.5: lambda x: 1 / sqrt(x),
    0.5: sqrt,
    1: lambda x: x,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
}


def _power(x: Any, exponent: Any) -> Expr | None:
    return _POWERS[exponent](x) if isinstance(x, Expr) and exponent in _POWERS else None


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


def _normal_cdf(x: Expr) -> Expr:
    return 0.5 * (1 + erf(x * math.sqrt(0.5)))


def _gelu_backward(grad: Expr, x: Expr, approximate: str = "none") -> Expr | None:
    density = exp(x * x * -0.5) * (1 / math.sqrt(2 * math.pi))
    return grad * (_normal_cdf(x) + x * density) if approximate == "none" else None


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
    "neg": lambda x: -x,
    "sgn": partial(apply, "sign"),
    "reciprocal": _POWERS[-1],
    "rsqrt": _POWERS[-0.5],
    "pow": _power,
    "clamp": _clamp,
    "clamp_min": maximum,
    "clamp_max": minimum,
    "masked_fill": lambda x, mask, value: where(mask, value, x),
    "clone": lambda x, **_: x,
    "_to_copy": lambda x, **_: x,
    # Activations, and the operators of their derivatives.
    "sigmoid_backward": lambda grad, y: grad * (1 - y) * y,
    "tanh_backward": lambda grad, y: grad * (1 - y * y),
    "threshold": lambda x, threshold, value: where(x <= threshold, value, x),
    "threshold_backward": lambda grad, x, threshold: where(x <= threshold, 0, grad),
    "hardtanh": lambda x, low=-1, high=1: _clamp(x, low, high),
    "hardtanh_backward": lambda grad, x, low, high: where((x > low) * (x < high), grad, 0),
    "leaky_relu": lambda x, slope=0.01: where(x > 0, x, x * slope),
    "leaky_relu_backward": lambda grad, x, slope, _: where(x > 0, grad, grad * slope),
    "elu": _elu,
    "elu_backward": _elu_backward,
    "softplus": _softplus,
    "softplus_backward": _softplus_backward,
    "silu": lambda x: x * sigmoid(x),
    "silu_backward": _silu_backward,
    "gelu": lambda x, approximate="none": x * _normal_cdf(x) if approximate == "none" else None,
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
