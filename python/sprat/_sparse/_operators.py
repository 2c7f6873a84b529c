"""Python's operators and NumPy's functions, as calls of the package's functions."""

from __future__ import annotations

import math
from typing import Any, ClassVar, NoReturn

import numpy as np

import sprat  # whose functions are looked up when they are called, since they need the tensor
from sprat._arguments import Number
from sprat._exchange import _numpy, _scipy

# NumPy's names that are not sprat's. Its `sign` differs at NaN, so it has none.
_RENAMED = {
    "absolute": "abs",
    "arcsin": "asin",
    "arcsinh": "asinh",
    "arctan": "atan",
    "arctanh": "atanh",
    "conjugate": "conj",
    "divide": "div",
    "equal": "eq",
    "greater": "gt",
    "greater_equal": "ge",
    "less": "lt",
    "less_equal": "le",
    "multiply": "mul",
    "negative": "neg",
    "not_equal": "ne",
    "power": "pow",
    "rint": "round",
    "sign": "",
    "subtract": "sub",
}
NO_SPARSE_DIVISOR = "div: a sparse tensor cannot be a divisor, as most of it is zeros"


class Operators:
    """The base of a `SparseTensor`."""

    __slots__ = ()
    __contains__ = None  # Python would look among the rows
    __hash__ = object.__hash__  # by identity, as a torch tensor's is
    _functions: ClassVar[Any] = sprat

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **options: Any) -> Any:
        (out, *_) = options.pop("out", [None])
        if ufunc is np.matmul and out is inputs[0]:
            options.pop("axes", None)  # by which `x @= a` names the usual ones
        if ufunc is np.square:
            ufunc, inputs = np.multiply, inputs * 2
        name = _RENAMED.get(ufunc.__name__, ufunc.__name__)
        if method != "__call__" or options or name not in vars(sprat)["__all__"]:
            return NotImplemented
        return getattr(self._functions, name)(*inputs, out=out)

    def __array_function__(
        self, function: Any, types: object, arguments: tuple[Any, ...], options: dict[str, Any]
    ) -> Any:
        return _numpy.answer(self, function, arguments, options)

    def __bool__(self: Any) -> bool:
        if math.prod(self.shape) != 1:
            raise ValueError(
                f"a tensor of shape {self.shape} is neither true nor false; "
                "for whether any element is, use (A != 0).nnz > 0"
            )
        return bool(self.to_dense())

    def __eq__(self, other: object) -> Any:
        return self._functions.eq(self, other) if _may_hold_numbers(other) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return self._functions.ne(self, other) if _may_hold_numbers(other) else NotImplemented

    def __lt__(self, other: object) -> Any:
        return self._functions.lt(self, other)

    def __le__(self, other: object) -> Any:
        return self._functions.le(self, other)

    def __gt__(self, other: object) -> Any:
        return self._functions.gt(self, other)

    def __ge__(self, other: object) -> Any:
        return self._functions.ge(self, other)

    def __neg__(self) -> Any:
        return self._functions.neg(self)

    def __abs__(self) -> Any:
        return self._functions.abs(self)

    def __add__(self, other: object) -> Any:
        return self._functions.add(self, other)

    def __radd__(self, other: object) -> Any:
        if type(other) is int and other == 0:  # with which Python's `sum` starts
            return self._functions.mul(self, 1)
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
        return self._functions.mul(self, _factor(other))

    def __rmul__(self, other: object) -> Any:
        return self._functions.mul(_factor(other), self)

    def __imul__(self, other: object) -> Any:
        return self._functions.mul(self, _factor(other), out=self)

    def __matmul__(self, other: object) -> Any:
        return self._functions.matmul(self, other)

    def __rmatmul__(self, other: object) -> Any:
        return self._functions.matmul(other, self)

    def __imatmul__(self, other: object) -> Any:
        return self._functions.matmul(self, other, out=self)

    def __truediv__(self, other: object) -> Any:
        return self._functions.div(self, other)

    def __itruediv__(self, other: object) -> Any:
        return self._functions.div(self, other, out=self)

    def __pow__(self, other: Number) -> Any:
        return self._functions.pow(self, other)

    def __ipow__(self, other: Number) -> Any:
        return self._functions.pow(self, other, out=self)

    def __rtruediv__(self, other: object) -> NoReturn:
        raise TypeError(NO_SPARSE_DIVISOR)


def _factor(other: object) -> object:
    if isinstance(other, np.matrix) or _scipy.is_matrix(other):
        raise TypeError(
            f"* is the matrix product for a {type(other).__name__}, but is elementwise in sprat; "
            "write a @ b for the one, or sprat.mul(a, b) for the other"
        )
    return other


def _may_hold_numbers(x: object) -> bool:
    """If not, as for None or a string, it is just another object, which no tensor equals."""
    if isinstance(x, Operators) or _scipy.is_sparse(x) or hasattr(x, "__dlpack__"):
        return True
    return isinstance(x, int | list | tuple) or np.asarray(x).dtype.kind not in "OSU"
