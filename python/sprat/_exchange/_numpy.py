"""NumPy's functions on a sparse tensor. Each has NumPy's meaning, or else is refused.

Left to themselves, some would take the tensor for one object, and answer about that.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Answer = Callable[..., Any]
"""It takes the module of the tensor's functions, and then NumPy's arguments."""


def _reduction(name: str, *positional: str) -> Answer:
    def call(
        _: Any, a: Any, axis: Any = None, *rest: Any, keepdims: bool = False, **named: Any
    ) -> Any:
        named |= dict(zip(positional[: len(rest)], rest, strict=True))
        given = {key: value for key, value in named.items() if value is not None}
        return getattr(a, name)(axis, keepdim=keepdims, **given)

    return call


_OF_FORMS: list[Any] = [np.can_cast, np.common_type, np.iscomplexobj, np.isrealobj, np.result_type]
_OF_FORMS += [np.ndim, np.shape, np.size]

_OF_TENSORS: dict[Any, Answer] = {
    **{getattr(np, name): _reduction(name, "dtype", "out") for name in ("sum", "mean", "prod")},
    **{
        getattr(np, name): _reduction(name, "out")
        for name in ("max", "min", "nanmax", "nanmin", "argmax", "argmin", "count_nonzero")
    },
    np.amax: _reduction("max", "out"),
    np.amin: _reduction("min", "out"),
    np.real: lambda f, val: val.real,
    np.imag: lambda f, val: val.imag,
    np.copy: lambda f, a: a.copy(),
    np.reshape: lambda f, a, shape: a.reshape(shape),
    np.ravel: lambda f, a: a.reshape(-1),
    np.swapaxes: lambda f, a, axis1, axis2: a.transpose(axis1, axis2),
    np.nonzero: lambda f, a: tuple(a.reshape(a.shape).drop_zeros().indices),
    np.concatenate: lambda f, arrays, axis=0: f.cat(arrays, axis),
    np.stack: lambda f, arrays, axis=0: f.stack(arrays, axis),
    np.kron: lambda f, a, b: f.kron(a, b),
}

# For any other shape, NumPy would take other dimensions than sprat does.
_OF_MATRICES: dict[Any, Answer] = {
    np.transpose: lambda f, a: a.T,
    np.diagonal: lambda f, a, offset=0: a.diagonal(offset),
    np.trace: lambda f, a, offset=0: a.trace(offset),
    np.tril: lambda f, m, k=0: f.tril(m, k),
    np.triu: lambda f, m, k=0: f.triu(m, k),
    np.vstack: lambda f, tup: f.cat(tup, 0),
    np.hstack: lambda f, tup: f.cat(tup, 1),
}


def answer(tensor: Any, function: Any, arguments: Sequence[Any], options: dict[str, Any]) -> Any:
    def form_of(x: Any) -> Any:
        is_tensor = isinstance(x, type(tensor))
        return np.broadcast_to(np.zeros((), x.dtype), x.shape) if is_tensor else x

    if function in _OF_FORMS:
        return function(*map(form_of, arguments), **{k: form_of(x) for k, x in options.items()})
    is_matrix = (tensor.ndim, tensor.dense_dim) == (2, 0)
    if found := _OF_TENSORS.get(function) or (is_matrix and _OF_MATRICES.get(function)):
        return found(tensor._functions, *arguments, **options)
    raise TypeError(
        f"np.{function.__name__} does not take this SparseTensor; for SciPy and scikit-learn, pass "
        ".to_scipy(), and for an array, .to_dense()"
    )
