"""Functions of each stored value. Each is `sprat`'s of that name, with derivatives."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

import sprat
from sprat.torch._bridge import is_inexact, wide
from sprat.torch._functional._arguments import as_operands, as_sparse, deliver
from sprat.torch._functional._convert import unique
from sprat.torch._functional._steps import computed
from sprat.torch._tensor import SparseTensor

__all__ = [
    "abs",
    "angle",
    "asin",
    "asinh",
    "atan",
    "atanh",
    "ceil",
    "conj",
    "deg2rad",
    "erf",
    "erfinv",
    "expm1",
    "floor",
    "frac",
    "isinf",
    "isnan",
    "isneginf",
    "isposinf",
    "log1p",
    "neg",
    "rad2deg",
    "relu",
    "round",
    "sgn",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
    "trunc",
]


def _unary(name: str) -> Callable[..., SparseTensor]:
    own, formula = getattr(sprat, name), getattr(torch, name)
    of_integers, of_complex = (_result_kind(own, dtype) for dtype in ("int64", "complex64"))

    def function(a: object, *, out: SparseTensor | None = None) -> SparseTensor:
        (x,) = as_operands(name, out, a=as_sparse(a, f"{name}: a"))
        if not is_inexact(x.dtype) or (x.dtype.is_complex and not of_complex):
            return deliver(name, computed(own, [x], divides=of_integers == "f"), out)
        source = x if name in ("neg", "conj") else unique(x, x.dtype)
        values = formula(wide(source.values))
        if is_inexact(values.dtype):
            values = values.to(x.dtype if values.is_complex() else x.values.real.dtype)
        values = values.clone() if name == "conj" else values  # which would be a view
        return deliver(name, SparseTensor(source._pattern, values), out)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = own.__doc__
    return function


def _result_kind(function: Callable[..., Any], dtype: str) -> str | None:
    """None if it refuses that dtype."""
    try:
        return function(sprat.zeros((0, 0), dtype=dtype)).dtype.kind
    except TypeError:
        return None


abs = _unary("abs")
angle = _unary("angle")
asin = _unary("asin")
asinh = _unary("asinh")
atan = _unary("atan")
atanh = _unary("atanh")
ceil = _unary("ceil")
conj = _unary("conj")
deg2rad = _unary("deg2rad")
erf = _unary("erf")
erfinv = _unary("erfinv")
expm1 = _unary("expm1")
floor = _unary("floor")
frac = _unary("frac")
isinf = _unary("isinf")
isnan = _unary("isnan")
isneginf = _unary("isneginf")
isposinf = _unary("isposinf")
log1p = _unary("log1p")
neg = _unary("neg")
rad2deg = _unary("rad2deg")
relu = _unary("relu")
round = _unary("round")
sgn = _unary("sgn")
sign = _unary("sign")
signbit = _unary("signbit")
sin = _unary("sin")
sinh = _unary("sinh")
sqrt = _unary("sqrt")
tan = _unary("tan")
tanh = _unary("tanh")
trunc = _unary("trunc")
