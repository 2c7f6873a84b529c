"""Functions of one value that keep 0 at 0, and so apply to the stored values alone."""

from __future__ import annotations

from typing import Protocol

from sprat import _core
from sprat._arguments import Number, as_number
from sprat._sparse._operands import as_sparse, as_sparse_out
from sprat._sparse._tensor import SparseTensor, delivered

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
    "threshold_backward",
    "trunc",
]


class Unary(Protocol):
    def __call__(self, a: object, *, out: SparseTensor | None = None) -> SparseTensor: ...


def _unary(name: str, summary: str) -> Unary:
    def function(a: object, *, out: SparseTensor | None = None) -> SparseTensor:
        result = _core.unary(name, as_sparse(a, f"{name}: a"), as_sparse_out(out, f"{name}: out"))
        return delivered(result, out)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{summary}, for each stored value. `out=a` is the in-place form."
    return function


abs = _unary("abs", "The absolute value")
angle = _unary("angle", "The angle in radians, which for a real number is 0 or pi")
asin = _unary("asin", "The inverse sine")
asinh = _unary("asinh", "The inverse hyperbolic sine")
atan = _unary("atan", "The inverse tangent")
atanh = _unary("atanh", "The inverse hyperbolic tangent")
ceil = _unary("ceil", "The least whole number that is no less")
conj = _unary("conj", "The complex conjugate")
deg2rad = _unary("deg2rad", "Radians from degrees")
erf = _unary("erf", "The error function")
erfinv = _unary("erfinv", "The inverse error function")
expm1 = _unary("expm1", "`exp(x) - 1`")
floor = _unary("floor", "The greatest whole number that is no greater")
frac = _unary("frac", "`x - trunc(x)`")
isinf = _unary("isinf", "Whether it is infinite")
isnan = _unary("isnan", "Whether it is NaN")
isneginf = _unary("isneginf", "Whether it is minus infinity")
isposinf = _unary("isposinf", "Whether it is plus infinity")
log1p = _unary("log1p", "`log(1 + x)`")
neg = _unary("neg", "`-x`")
rad2deg = _unary("rad2deg", "Degrees from radians")
relu = _unary("relu", "`max(x, 0)`")
round = _unary("round", "The nearest whole number, or the even one of two")
sgn = _unary("sgn", "`x / abs(x)`, or 0")
sign = _unary("sign", "-1, 0 or 1, and 0 for NaN")
signbit = _unary("signbit", "Whether the sign bit is set")
sin = _unary("sin", "The sine")
sinh = _unary("sinh", "The hyperbolic sine")
sqrt = _unary("sqrt", "The square root")
tan = _unary("tan", "The tangent")
tanh = _unary("tanh", "The hyperbolic tangent")
trunc = _unary("trunc", "The whole part")


def threshold_backward(
    grad: object, a: object, threshold: Number, *, out: SparseTensor | None = None
) -> SparseTensor:
    """The sparse `grad`, with zeros where `a` is at most `threshold`: the gradient of `relu`."""
    name = "threshold_backward"
    result = _core.threshold_backward(
        as_sparse(grad, f"{name}: grad"),
        as_sparse(a, f"{name}: a"),
        as_number(threshold, f"{name}: threshold"),
        as_sparse_out(out, f"{name}: out"),
    )
    return delivered(result, out)
