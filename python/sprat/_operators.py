"""Python's operators and NumPy's ufuncs, as calls of the package's functions."""

from __future__ import annotations

from typing import Any, NoReturn

import numpy as np

import sprat  # whose functions are looked up when they are called, since they need the tensor
from sprat._arguments import Number

# NumPy's names that are not sprat's. Its `sign` differs at NaN, so it has none.
_RENAMED = {
    "absolute": "abs",
    "arcsin": "asin",
    "arcsinh": "asinh",
    "arctan": "atan",
    "arctanh": "atanh",
    "conjugate": "conj",
    "divide": "div",
    "multiply": "mul",
    "negative": "neg",
    "power": "pow",
    "rint": "round",
    "sign": "",
    "subtract": "sub",
}


class Operators:
    """The base of `SparseTensor`."""

    __slots__ = ()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **options: Any) -> Any:
        (out, *_) = options.pop("out", [None])
        name = _RENAMED.get(ufunc.__name__, ufunc.__name__)
        if method != "__call__" or options or name not in sprat.__all__:
            return NotImplemented
        return getattr(sprat, name)(*inputs, out=out)

    def __neg__(self) -> sprat.SparseTensor:
        return sprat.neg(self)

    def __abs__(self) -> sprat.SparseTensor:
        return sprat.abs(self)

    def __add__(self, other: object) -> Any:
        return sprat.add(self, other)

    def __radd__(self, other: object) -> Any:
        return sprat.add(other, self)

    def __iadd__(self: Any, other: object) -> Any:
        return sprat.add(self, other, out=self)

    def __sub__(self, other: object) -> Any:
        return sprat.sub(self, other)

    def __rsub__(self, other: object) -> Any:
        return sprat.sub(other, self)

    def __isub__(self: Any, other: object) -> Any:
        return sprat.sub(self, other, out=self)

    def __mul__(self, other: object) -> sprat.SparseTensor:
        return sprat.mul(self, other)

    def __rmul__(self, other: object) -> sprat.SparseTensor:
        return sprat.mul(other, self)

    def __imul__(self: Any, other: object) -> Any:
        return sprat.mul(self, other, out=self)

    def __matmul__(self, other: object) -> Any:
        return sprat.matmul(self, other)

    def __rmatmul__(self, other: object) -> Any:
        return sprat.matmul(other, self)

    def __imatmul__(self: Any, other: object) -> Any:
        return sprat.matmul(self, other, out=self)

    def __truediv__(self, other: Number) -> sprat.SparseTensor:
        return sprat.div(self, other)

    def __itruediv__(self: Any, other: Number) -> Any:
        return sprat.div(self, other, out=self)

    def __pow__(self, other: Number) -> sprat.SparseTensor:
        return sprat.pow(self, other)

    def __ipow__(self: Any, other: Number) -> Any:
        return sprat.pow(self, other, out=self)

    def __rtruediv__(self, other: object) -> NoReturn:
        raise TypeError("div: a sparse tensor cannot be a divisor, as most of it is zeros")
