"""Edge values on NumPy arrays."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.lib.mixins import NDArrayOperatorsMixin

from sprat import _core
from sprat._arguments import Array, DType
from sprat._message._arrays import Arrays
from sprat._message._columns import Shape, broadcast_columns, numbered
from sprat._message._ends import End
from sprat._message._evaluator import Evaluator, Observer
from sprat._message._expressions import Expr, Load, Mapped, apply, concat, where
from sprat._message._products import MatrixProduct

__all__ = ["EdgeValue"]

_WIDE: dict[str, DType] = dict.fromkeys(["float16", "bfloat16", "float32"], np.dtype("float32"))
_WIDE["float64"] = np.dtype("float64")
_NO_OBSERVER = Observer()
_SAME_NAMES = "ceil cos exp expm1 floor log log1p maximum minimum sin sinh sqrt tanh trunc"
_OPCODES = {"subtract": "sub", "multiply": "mul", "divide": "div", "absolute": "abs", "add": "add"}
_OPCODES |= {"expit": "sigmoid", "erf": "erf"} | {name: name for name in _SAME_NAMES.split()}
_FORMULAS: dict[str, Callable[..., Expr]] = {
    **{name: partial(apply, opcode) for name, opcode in _OPCODES.items()},
    "negative": lambda x: -x,
    "square": lambda x: x * x,
    "where": where,
}
_COMPARISONS: dict[str, Callable[..., Expr]] = {
    "equal": partial(apply, "equal"),
    "not_equal": lambda a, b: 1 - apply("equal", a, b),
    "less": lambda a, b: a < b,
    "less_equal": lambda a, b: a <= b,
    "greater": lambda a, b: a > b,
    "greater_equal": lambda a, b: a >= b,
}


class EdgeValue(NDArrayOperatorsMixin):
    """An array with a row for each edge, which is computed only if it must be. It never changes.

    Arithmetic, comparisons, common ufuncs, `np.where`, `np.concatenate`, `@` a matrix, and
    `reshape`, `sum` and subscripts of the features give another. Anything else acts on
    `np.asarray(value)`. Make one with `at_source` or `at_target`.
    """

    def __init__(
        self, evaluator: Evaluator[Arrays], expr: Expr, features: Shape, dtype: DType
    ) -> None:
        self._evaluator, self._expr = evaluator, evaluator.bounded(expr)
        self.shape, self.dtype, self.ndim = (evaluator.edges, *features), dtype, 1 + len(features)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("an edge value has no memory to share")
        out = _core.empty((self.shape[0], self._expr.width), self._evaluator.dtype)
        self._evaluator.store(self._expr, out)
        return (
            out.reshape(self.shape)
            .astype(self.dtype, copy=False)
            .astype(dtype or self.dtype, copy=False)
        )

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(x, EdgeValue) for x in options.get("out", ())):
            del options["out"]  # `value += 1` makes a new one, as it does of a number
        result = None
        if method == "__call__" and not options:
            result = _mapped(*inputs) if ufunc is np.matmul else self._elementwise(ufunc, inputs)
        return getattr(ufunc, method)(*_arrays(inputs), **options) if result is None else result

    def __array_function__(self, function: Any, _: object, inputs: Any, options: Any) -> Any:
        result = None
        if function is np.where and len(inputs) == 3:
            result = self._elementwise(function, inputs)
        elif function is np.concatenate and options.keys() <= {"axis"} and len(inputs) < 3:
            result = self._concatenated(*inputs, **options)
        if result is not None:
            return result
        return function(*_arrays(inputs), **{key: _arrays(x) for key, x in options.items()})

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        array = np.asarray(self)
        array.flags.writeable = False
        return getattr(array, name)

    def __getitem__(self, key: Any) -> Any:
        items = key if isinstance(key, tuple) else (key,)
        is_basic = all(x is None or x is ... or type(x) in (int, slice) for x in items)
        if is_basic and items and items[0] in (slice(None), ...):
            chosen = np.broadcast_to(numbered(self.shape[1:]), (2, *self.shape[1:]))
            used = sum(x is not None and x is not ... for x in items)
            if (items[0] is not ... or used < self.ndim) and chosen[key].size:
                return self._with_columns(chosen[key][0])
        return np.asarray(self)[key]

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Any:
        return iter(np.asarray(self))

    def __bool__(self) -> bool:
        return bool(np.asarray(self))

    def __reduce__(self) -> Any:
        return np.asarray(self).__reduce__()

    def __repr__(self) -> str:
        return f"<sprat.EdgeValue {self.shape} {self.dtype}>"

    def reshape(self, *shape: Any) -> Any:
        """It stays uncomputed if the edges stay its first dimension."""
        new = np.broadcast_to(0, self.shape).reshape(*shape).shape
        if new[:1] != self.shape[:1] or 0 in new:
            return np.asarray(self).reshape(new)
        return EdgeValue(self._evaluator, self._expr, new[1:], self.dtype)

    def sum(self, axis: Any = None, **options: Any) -> Any:
        """A sum over features is computed at once, and is an array."""
        axes = (0,) if axis is None else normalize_axis_tuple(axis, self.ndim)
        if 0 in axes or options.keys() - {"keepdims"} or self.dtype == bool:
            return np.asarray(self).sum(axis, **options)
        kept = [n for d, n in enumerate(self.shape) if d not in axes]
        order = np.moveaxis(numbered((1, *self.shape[1:])), axes, range(-len(axes), 0))
        columns = self._evaluator.take(self._expr, order.flatten())
        sums = self._evaluator.stored(self._evaluator.sum_features(columns, math.prod(kept[1:])))
        result = sums.reshape(kept).astype(self.dtype, copy=False)
        return np.expand_dims(result, axes) if options.get("keepdims") else result

    def _reduced(self, end: End, how: str) -> Array:
        out = self._evaluator.reduce(self._expr, end, "sum" if how == "mean" else how)
        if how == "mean":
            out = out / np.maximum(end.counts(), 1).astype(out.dtype)[:, None]
        is_shared = self._expr.sums is not None
        return out.reshape(end.size, *self.shape[1:]).astype(self.dtype, copy=is_shared)

    def _with_columns(self, columns: Array, x: Expr | None = None) -> EdgeValue:
        taken = self._evaluator.take(x or self._expr, columns.flatten())
        return EdgeValue(self._evaluator, taken, columns.shape, self.dtype)

    def _elementwise(self, function: Any, inputs: Sequence[Any]) -> EdgeValue | None:
        given = [x if isinstance(x, EdgeValue | int | float) else np.asarray(x) for x in inputs]
        shape = np.broadcast_shapes(*(getattr(x, "shape", ()) for x in given))
        examples = [np.ones(1, x.dtype) if hasattr(x, "dtype") else x for x in given]
        with np.errstate(all="ignore"):
            dtype = function(*examples).dtype
        is_comparison = dtype.kind == "b"
        formula = (_COMPARISONS if is_comparison else _FORMULAS).get(function.__name__)
        exact = np.result_type(*examples) if is_comparison else dtype
        if formula is None or _WIDE.get(exact.name) is not self._evaluator.dtype:
            return None
        operands = [self._operand(x, shape, exact) for x in given]
        if any(x is None for x in operands):
            return None
        result = formula(*operands)
        result = apply(dtype.name, result) if dtype.itemsize == 2 else result
        return EdgeValue(self._evaluator, result, shape[1:], dtype)

    def _operand(self, x: Any, shape: Shape, dtype: DType) -> Expr | None:
        """Broadcast to that shape, unless that would move the edges to another dimension."""
        if 0 in shape[1:] or shape[0] != self.shape[0]:
            return None
        if isinstance(x, EdgeValue):
            if x.ndim != len(shape) or x._evaluator != self._evaluator:
                return None
            return self._evaluator.take(x._expr, broadcast_columns(x.shape[1:], shape[1:]))
        array = np.array(x, dtype, ndmin=len(shape), order="C")
        rows = array.reshape(len(array), math.prod(array.shape[1:]))
        return Load(
            rows, "all" if len(rows) == 1 else "edge", broadcast_columns(array.shape[1:], shape[1:])
        )

    def _concatenated(self, inputs: Sequence[Any], axis: int | None = 0) -> EdgeValue | None:
        is_alike = all(
            getattr(x, "dtype", None) == self.dtype and x.shape[:1] == self.shape[:1]
            for x in inputs
        )
        if (
            axis is None
            or normalize_axis_index(axis, self.ndim) == 0
            or not is_alike
            or self.dtype == bool
        ):
            return None
        parts, tables, first = [], [], 0
        for x in inputs:
            if (part := self._operand(x, x.shape, self.dtype)) is None:
                return None
            parts.append(part)
            tables.append(numbered((1, *x.shape[1:]), first))
            first += part.width
        return self._with_columns(np.concatenate(tables, axis)[0], concat(parts))


def rows_at(x: Array, end: End) -> EdgeValue | Array:
    """Only floating-point rows wait."""
    if x.dtype.name not in _WIDE or 0 in x.shape[1:]:
        return _core.index_select(x, 0, end.index, None)
    evaluator = Evaluator(len(end.index), _WIDE[x.dtype.name], Arrays(), _NO_OBSERVER)
    rows = np.array(x, order="C").reshape(len(x), math.prod(x.shape[1:]))
    return EdgeValue(evaluator, Load(rows, end), x.shape[1:], x.dtype)


def _mapped(value: Any, matrix: Any) -> EdgeValue | None:
    if not isinstance(value, EdgeValue) or not isinstance(matrix, np.ndarray) or matrix.size == 0:
        return None
    is_wide = value.dtype == matrix.dtype == value._evaluator.dtype
    if not is_wide or matrix.ndim != 2 or value.shape[1:] != matrix.shape[:1]:
        return None
    product = Mapped(MatrixProduct(value._evaluator, value._expr, [np.array(matrix)]))
    return EdgeValue(value._evaluator, product, matrix.shape[1:], value.dtype)


def _arrays(x: Any) -> Any:
    if isinstance(x, list | tuple):
        return type(x)(map(_arrays, x))
    return np.asarray(x) if isinstance(x, EdgeValue) else x
