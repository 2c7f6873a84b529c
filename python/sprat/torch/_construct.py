"""The ways to make a sparse tensor. Each takes the arguments of `sprat`'s function of that name."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

import sprat
from sprat import _operands
from sprat._arguments import Layout, Shape
from sprat.torch._autograd import (
    Step,
    as_operand,
    as_sparse,
    differentiated,
    lifted,
    lowered,
    with_values,
)
from sprat.torch._bridge import as_dense, as_index_tensor, follow_threads, to_array, to_numpy_dtype
from sprat.torch._dynamo import uncompiled
from sprat.torch._elementwise import sparse_mask
from sprat.torch._tensor import SparseTensor


@uncompiled
def sparse(
    x: object,
    layout: Layout | Tensor | None = None,
    *,
    values: object = None,
    dtype: Any = None,
    **options: Any,
) -> SparseTensor:
    """As `sprat.sparse`, with a gradient for `x`.

    With `values`, which may also be the second argument, `x` gives only the pattern. They are in
    the order in which `x` stores its own, and are shared.
    """
    if isinstance(layout, Tensor):
        layout, values = None, layout
    if values is not None:
        tensor = _pattern_of(x, layout, options).with_values(values)
        return tensor if dtype is None else tensor.astype(dtype)

    def convert(operand: Any) -> sprat.SparseTensor:
        return sprat.sparse(operand, layout, dtype=to_numpy_dtype(dtype), **options)

    source = as_operand(x, "sparse: x") if isinstance(x, Tensor | SparseTensor) else None
    result = (
        lifted(convert(x))
        if source is None
        else differentiated("sparse", convert, [source], [lambda step: step.grad])
    )
    return _in_dtype(result, dtype)


@uncompiled
def compressed(
    layout: Layout,
    indptr: object,
    indices: object,
    values: object,
    shape: Shape | None = None,
    *,
    dtype: Any = None,
    **flags: bool,
) -> SparseTensor:
    """As `sprat.compressed`, with a gradient for `values`."""
    structure = [_index(index, f"{layout}: an index") for index in (indptr, indices)]
    given = as_dense(values, f"{layout}: values")
    build: Any = partial(sprat.compressed, layout, *structure, dtype=to_numpy_dtype(dtype))

    def pull(step: Step) -> Tensor:
        if flags.get("canonicalize"):
            return sparse_mask(step.grad, unsorted).values.reshape(given.shape)
        return step.grad.values.reshape(given.shape)

    result = differentiated(layout, lambda array: build(array, shape, **flags), [given], [pull])
    if flags.get("canonicalize") and result.requires_grad:
        # Only its coordinates are read, and those have just been found to be in range.
        unsorted = lifted(build(to_array(given), result.shape, check=False))
    return _in_dtype(result, dtype)


def _constructor(layout: Layout) -> Callable[..., SparseTensor]:
    def construct(
        indptr: object, indices: object, values: object, shape: Shape | None = None, **options: Any
    ) -> SparseTensor:
        return compressed(layout, indptr, indices, values, shape, **options)

    construct.__name__ = construct.__qualname__ = layout
    construct.__doc__ = f"As `sprat.{layout}`, with a gradient for `values`."
    return construct


csr, csc, bsr, bsc = (
    _constructor("csr"),
    _constructor("csc"),
    _constructor("bsr"),
    _constructor("bsc"),
)


@uncompiled
def coo(
    indices: object,
    values: object,
    shape: Shape | None = None,
    *,
    dtype: Any = None,
    check: bool = True,
) -> SparseTensor:
    """As `sprat.coo`, with a gradient for `values`."""
    build = partial(
        sprat.coo,
        _index(indices, "coo: indices"),
        shape=shape,
        dtype=to_numpy_dtype(dtype),
        check=check,
    )
    result = differentiated(
        "coo", build, [as_dense(values, "coo: values")], [lambda step: step.grad.values]
    )
    return _in_dtype(result, dtype)


def _constant(
    name: str, lower: Callable[[object, str], object] | None = None
) -> Callable[..., Any]:
    """One of `sprat`'s functions whose result has no gradient. `lower` takes its first argument."""

    @uncompiled
    def function(first: object, *arguments: object, **options: Any) -> Any:
        follow_threads()
        dtype = options.get("dtype") or (first.dtype if isinstance(first, SparseTensor) else None)
        options = {key: to_numpy_dtype(value) for key, value in options.items()}
        result = getattr(sprat, name)(lower(first, name) if lower else first, *arguments, **options)
        if isinstance(result, tuple):  # a renumbered graph, and ids that may be names
            return _in_dtype(lifted(result[0]), dtype), result[1]
        return _in_dtype(lifted(result), dtype)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"As `sprat.{name}`."
    return function


def _index(index: object, name: str) -> Any:
    return to_array(as_index_tensor(index, name))


def _tensor(a: object, name: str) -> Any:
    return lowered(as_sparse(a, f"{name}: a"))


zeros, eye, load = _constant("zeros"), _constant("eye"), _constant("load")
zeros_like = _constant("zeros_like", _tensor)
ones_like = _constant("ones_like", _tensor)
empty_like = _constant("empty_like", _tensor)
indptr_to_indices = _constant("indptr_to_indices", _index)
indices_to_indptr = _constant("indices_to_indptr", _index)


@uncompiled
def save(path: str | os.PathLike[str], a: object, **options: Any) -> None:
    """As `sprat.save`. complex32 is saved as complex64."""
    follow_threads()
    sprat.save(path, lowered(as_operand(a, "save: a")), **options)


def _in_dtype(result: Any, dtype: object) -> Any:
    """NumPy has no complex32, so that was made as complex64."""
    if dtype is not torch.complex32 or not isinstance(result, SparseTensor):
        return result
    return with_values(result, result.values.to(dtype))


def _pattern_of(x: object, layout: Layout | None, options: dict[str, Any]) -> SparseTensor:
    if isinstance(x, Tensor | SparseTensor):
        x = x.detach()
    if isinstance(x, SparseTensor):
        tensor = x
    elif (source := _operands.sparse_or_none(x, "sparse: x")) is None:
        return sparse(x, layout, **options)
    else:
        tensor = lifted(sprat.SparseTensor(source.tensor))
        if not source.is_view and not _is_canonical(x):
            raise ValueError(
                "sparse: values follow the order of x, so its indices must be sorted and unique"
            )
    if layout not in (None, tensor.layout) or options.keys() - {"copy"}:
        raise ValueError("sparse: values follow the order of x, so convert the result, with .to()")
    return tensor


def _is_canonical(x: Any) -> bool:
    """Of a SciPy matrix whose values had to be cast."""
    return getattr(x, "format", None) in ("csr", "csc", "bsr") and bool(x.has_canonical_format)
