"""Python's operators and NumPy's ufuncs, as calls of the package's functions."""

from __future__ import annotations

from typing import Any, ClassVar, NoReturn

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
    """The base of a `SparseTensor`."""

    __slots__ = ()
    __contains__ = None  # Python would look among the rows
    _functions: ClassVar[Any] = sprat

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **options: Any) -> Any:
        (out, *_) = options.pop("out", [None])
        if ufunc is np.matmul and out is inputs[0]:
            options.pop("axes", None)  # by which `x @= a` names the usual ones
        name = _RENAMED.get(ufunc.__name__, ufunc.__name__)
        if method != "__call__" or options or name not in sprat.__all__:
            return NotImplemented
        return getattr(self._functions, name)(*inputs, out=out)

    def __neg__(self) -> Any:
        return self._functions.neg(self)

    def __abs__(self) -> Any:
        return self._functions.abs(self)

    def __add__(self, other: object) -> Any:
        return self._functions.add(self, other)

    def __radd__(self, other: object) -> Any:
        return self._functions.add(other, self)

    def __iadd__(self, other: object) -> Any:
        return self._functions.add(self, other, out=self)

    def __sub__(self, other: object) -> Any:
        return self._functions.sub(self, other)

    def __rsub__(self, other: object) -> Any:
        return self._functions.sub(other, self)

    def __isub__(self, other: object) -> Any:
        return self._functions.sub(self, other, out=self)

    def __mul__(self, other: object) -> Any:
        return self._functions.mul(self, other)

    def __rmul__(self, other: object) -> Any:
        return self._functions.mul(other, self)

    def __imul__(self, other: object) -> Any:
        return self._functions.mul(self, other, out=self)

    def __matmul__(self, other: object) -> Any:
        return self._functions.matmul(self, other)

    def __rmatmul__(self, other: object) -> Any:
        return self._functions.matmul(other, self)

    def __imatmul__(self, other: object) -> Any:
        return self._functions.matmul(self, other, out=self)

    def __truediv__(self, other: Number) -> Any:
        return self._functions.div(self, other)

    def __itruediv__(self, other: Number) -> Any:
        return self._functions.div(self, other, out=self)

    def __pow__(self, other: Number) -> Any:
        return self._functions.pow(self, other)

    def __ipow__(self, other: Number) -> Any:
        return self._functions.pow(self, other, out=self)

    def __rtruediv__(self, other: object) -> NoReturn:
        raise TypeError("div: a sparse tensor cannot be a divisor, as most of it is zeros")
