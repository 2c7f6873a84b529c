"""What each of PyTorch's operators makes of edge values.

A rule takes an evaluator, and its operator's arguments, in which a tensor that has not been
computed is a `Value`, and the index of an end is an `Index`. It gives a `Value` or a tensor; or
None, and then the operator runs as it always has, and raises what it would have raised.
"""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sprat._arguments import Array
from sprat._message._columns import Shape, broadcast_columns, numbered
from sprat._message._ends import End
from sprat._message._expressions import Constant, Expr, Load, apply, concat, total
from sprat._thresholds import FUSED_WIDTH, SUMMED_SLICES
from sprat.torch._bridge import FLOATS, to_numpy_dtype, wide_dtype
from sprat.torch._message._formulas import OF_BOOLS, OF_NUMBERS
from sprat.torch._message._memory import (
    MOST_FEATURES,
    Evaluator,
    Value,
    arithmetic_dtype,
    columns_of,
    features_of,
    without,
)


class Index(NamedTuple):
    """An end's index along `dim`, repeated along the other dimensions."""

    end: End
    shape: Shape
    dim: int


def evaluator_for(evaluator: Evaluator, dtype: torch.dtype) -> Evaluator:
    wide = evaluator.arrays.dtype_of(wide_dtype(dtype))
    is_served = dtype is torch.bool or evaluator.dtype == wide
    return evaluator if is_served else dataclasses.replace(evaluator, dtype=wide)


def _serves(evaluator: Evaluator, dtype: torch.dtype) -> bool:
    return dtype in FLOATS and (dtype is torch.float64) == (evaluator.dtype.itemsize == 8)


def _rounded(x: Expr, dtype: torch.dtype) -> Expr:
    """As PyTorch rounds each step, so that the same values tie."""
    return apply(to_numpy_dtype(dtype).name, x) if dtype.itemsize == 2 else x


def _dimension(dim: int, ndim: int) -> int | None:
    return dim % ndim if -ndim <= dim < ndim else None


def operand(evaluator: Evaluator, x: Value | Tensor, shape: Shape, dim: int) -> Expr:
    """Broadcast to a shape whose dimension `dim` is the edges."""
    features = features_of(shape, dim, evaluator.edges)
    if isinstance(x, Value):
        own = features_of((1,) * (len(shape) - len(x.shape)) + x.shape, dim, evaluator.edges)
        return evaluator.take(x.expr, broadcast_columns(own, features))
    if 0 in x.stride():
        x = x[tuple(slice(None if step else 1) for step in x.stride())]
    if x.numel() == 1 and evaluator.arrays.is_at_hand(x):
        return Constant(x.item(), math.prod(features))
    if x.dim() != len(shape) or dim:
        x = x[(None,) * (len(shape) - x.dim())].movedim(dim, 0)
    rows = min(len(x), evaluator.edges)
    own = len(x) // rows, *x.shape[1:]
    if not _serves(evaluator, x.dtype):
        x = x.to(arithmetic_dtype(evaluator))
    array = evaluator.arrays.snapshot(x, rows > 1 and FUSED_WIDTH.is_reached_by(math.prod(own)))
    return Load(
        array.reshape(rows, -1), "all" if rows == 1 else "edge", broadcast_columns(own, features)
    )


# Elementwise operators


def elementwise(
    function: Any, name: str, evaluator: Evaluator, *arguments: Any, **options: Any
) -> Value | None:
    tensors = [x for x in arguments if isinstance(x, (Value, Tensor))]
    if options.get("memory_format") not in (None, torch.preserve_format, torch.contiguous_format):
        return None
    if any(isinstance(x, (Value, Index, Tensor)) for x in options.values()):
        return None
    if options.get("layout") not in (None, torch.strided):
        return None
    if options.pop("device", None) not in (None, evaluator.arrays.device):
        return None
    if any(isinstance(x, (complex, Index)) for x in arguments):
        return None
    if (place := broadcast(evaluator, tensors)) is None:
        return None
    kinds = tuple(
        (x.dtype, len(x.shape) > 0) if isinstance(x, (Value, Tensor)) else _kind_of(x)
        for x in arguments
    )
    dtype = _result_dtype(function, kinds, tuple(options.items()), torch.get_default_dtype())
    floats = [x.dtype for x in tensors if x.dtype not in _EXACT and x.shape]
    if not all(each in FLOATS and each.itemsize <= evaluator.dtype.itemsize for each in floats):
        return None
    if dtype is torch.bool:
        formula = OF_BOOLS.get(name)
        if floats and all(each.itemsize == 2 for each in floats):  # numbers are rounded first
            arguments = tuple(_as_dtype(x, floats[0]) for x in arguments)
    else:
        formula = OF_NUMBERS.get(name) if dtype and _serves(evaluator, dtype) else None
    if formula is None or dtype is None:
        return None
    result = formula(
        *(
            operand(evaluator, x, *place) if isinstance(x, (Value, Tensor)) else x
            for x in arguments
        ),
        **options,
    )
    return None if result is None else Value(_rounded(result, dtype), *place, dtype)


_EXACT = (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)


def _as_dtype(x: Any, dtype: torch.dtype) -> Any:
    if isinstance(x, Tensor):
        return x if x.dim() and x.is_floating_point() else x.to(dtype)
    return torch.tensor(x, device="cpu").to(dtype).item() if isinstance(x, (int, float)) else x


def _kind_of(x: object) -> object:
    return type(x) if type(x) in (int, float) else x


@functools.lru_cache(1024)
def _result_dtype(
    function: Any, kinds: Sequence[Any], options: Sequence[Any], default: torch.dtype
) -> torch.dtype | None:
    """Asks the operator itself, which also raises its errors. None for pinned memory.

    The answer may depend on the `default` dtype.
    """

    def example(kind: Any) -> object:
        if isinstance(kind, tuple):
            return torch.ones([1] * kind[1], dtype=kind[0], device="cpu")
        return kind(1) if isinstance(kind, type) else kind

    result = function(*map(example, kinds), **dict(options))
    return None if dict(options).get("pin_memory") else result.dtype


def broadcast(evaluator: Evaluator, tensors: Sequence[Value | Tensor]) -> tuple[Shape, int] | None:
    """The shape, and its dimension of edges, if the values agree on that."""
    from_end = {len(x.shape) - x.dim for x in tensors if isinstance(x, Value)}
    shape = tuple(tensors[0].shape)
    for x in tensors[1:]:
        if x.shape != shape:
            rank = max(len(shape), len(x.shape))
            pairs = list(
                zip(
                    *((1,) * (rank - len(each)) + tuple(each) for each in (shape, x.shape)),
                    strict=True,
                )
            )
            if any(m != n and 1 not in (m, n) for m, n in pairs):
                return None
            shape = tuple(n if m == 1 else m for m, n in pairs)
    if len(from_end) != 1:
        return None
    dim = len(shape) - from_end.pop()
    return (shape, dim) if 0 < math.prod(shape) <= evaluator.edges * MOST_FEATURES else None


# Operators that move features


def _with_columns(
    evaluator: Evaluator, x: Expr, columns: Array, dim: int, dtype: torch.dtype
) -> Value | None:
    """`columns` has the result's shape, but for the fold in place of the edges."""
    if not 0 < columns.size <= MOST_FEATURES:
        return None
    shape = (*columns.shape[:dim], evaluator.edges * columns.shape[dim], *columns.shape[dim + 1 :])
    return Value(evaluator.take(x, np.moveaxis(columns, dim, 0).flatten()), shape, dim, dtype)


def _joined(stacks: bool, evaluator: Evaluator, parts: Sequence[Any], dim: int = 0) -> Value | None:
    first = next((x for x in parts if isinstance(x, Value)), None)
    if first is None or (along := _dimension(dim, len(first.shape) + stacks)) is None:
        return None

    def form(x: Any) -> object:
        shape = tuple(x.shape) if stacks else (len(x.shape), *without(x.shape, along))
        return shape, x.dim if isinstance(x, Value) else first.dim, getattr(x, "dtype", None)

    if any(form(x) != form(first) or 0 in x.shape for x in parts):
        return None
    if not stacks and along == first.dim:
        return None
    exprs = [operand(evaluator, x, tuple(x.shape), first.dim) for x in parts]
    starts = np.cumsum([0, *(x.width for x in exprs)])
    tables = [
        columns_of(x.shape, first.dim, evaluator.edges, start)
        for x, start in zip(parts, starts, strict=False)
    ]
    columns = np.stack(tables, along) if stacks else np.concatenate(tables, along)
    return _with_columns(
        evaluator, concat(exprs), columns, first.dim + (stacks and along <= first.dim), first.dtype
    )


def _repeat(evaluator: Evaluator, x: Any, repeats: Sequence[int]) -> Value | None:
    if (
        not isinstance(x, Value)
        or len(repeats) != len(x.shape)
        or repeats[x.dim] != 1
        or min(repeats) < 1
    ):
        return None
    return _with_columns(
        evaluator,
        x.expr,
        np.tile(columns_of(x.shape, x.dim, evaluator.edges), repeats),
        x.dim,
        x.dtype,
    )


def _among_zeros(
    evaluator: Evaluator, x: Any, shape: Sequence[int], dim: int, *key: Any
) -> Value | None:
    """The derivative of a slice, or of one position."""
    if not isinstance(x, Value):
        return None
    dim, is_slice = dim % len(shape), len(key) > 1
    if is_slice and dim == x.dim:
        return None
    edges = x.dim + (not is_slice and dim <= x.dim)
    columns = columns_of(tuple(shape), edges, evaluator.edges, x.expr.width)
    place = (*[slice(None)] * dim, slice(*key) if is_slice else key[0])
    columns[place] = columns_of(x.shape, x.dim, evaluator.edges)
    padded = concat([x.expr, Constant(0, columns.size)])
    return _with_columns(evaluator, padded, columns, edges, x.dtype)


# Sums


def _sum(
    is_mean: bool,
    evaluator: Evaluator,
    x: Any,
    dims: Any = None,
    keepdim: bool = False,
    dtype: Any = None,
) -> Value | Tensor | None:
    if not isinstance(x, Value) or x.dtype not in FLOATS or dtype not in (None, x.dtype):
        return None
    rank = len(x.shape)
    summed = sorted({d % rank for d in dims or range(rank) if -rank <= d < rank})
    if dims and len(summed) != len(dims):
        return None
    count = math.prod(x.shape[d] for d in summed)
    features = features_of(x.shape, x.dim, evaluator.edges)
    if x.dim in summed:
        sums = evaluator.arrays.tensor(evaluator.sum_edges(x.expr)).view(features)
        sums = sums.movedim(0, x.dim).sum(summed, keepdim).contiguous()
        return (sums / count if is_mean else sums).to(x.dtype)

    axes = [d + (d < x.dim) for d in summed]
    order = np.moveaxis(numbered(features), axes, range(-len(axes), 0)).reshape(-1, count)
    is_last = bool((np.diff(order.flatten()) == 1).all())
    if count > 1 and (is_last or SUMMED_SLICES.is_reached_by(count)):
        result = evaluator.sum_features(evaluator.take(x.expr, order.flatten()), len(order))
    else:
        result = total([evaluator.take(x.expr, each) for each in order.T.copy()])
    shape = tuple(
        1 if d in summed else n for d, n in enumerate(x.shape) if keepdim or d not in summed
    )
    dim = x.dim if keepdim else x.dim - sum(d < x.dim for d in summed)
    return Value(_rounded(result / count if is_mean else result, x.dtype), shape, dim, x.dtype)


# From nodes to edges, and back


def _gather(
    evaluator: Evaluator, x: Any, dim: int, index: Any, sparse_grad: bool = False
) -> Value | None:
    if not _names_rows(x, dim, index):
        return None
    rows = evaluator.arrays.snapshot(x.movedim(dim, 0) if index.dim else x).reshape(
        index.end.size, -1
    )
    return Value(Load(rows, index.end), index.shape, index.dim, x.dtype)


def _names_rows(x: Any, dim: int, index: Any) -> bool:
    """Whether the index names whole rows of `x`."""
    if not isinstance(x, Tensor) or not isinstance(index, Index) or x.dtype not in FLOATS:
        return False
    shape, size = list(index.shape), index.end.size
    shape[index.dim] = size
    is_along = list(x.shape) == shape and _dimension(dim, x.dim()) == index.dim
    return is_along and 0 < x.numel() <= size * MOST_FEATURES


def _expanded(x: Any, dim: int, index: Any) -> Index | None:
    """A 1-d index, as one with the rank of `x`."""
    along = _dimension(dim, len(x.shape))
    if not isinstance(index, Index) or len(index.shape) != 1 or along is None:
        return None
    return Index(index.end, (*x.shape[:along], *index.shape, *x.shape[along + 1 :]), along)


def _index_select(evaluator: Evaluator, x: Any, dim: int, index: Any) -> Value | None:
    return _gather(evaluator, x, dim, _expanded(x, dim, index))


def _scatter_reduce(
    in_place: bool,
    evaluator: Evaluator,
    x: Any,
    dim: int,
    index: Any,
    src: Any,
    reduce: str = "sum",
    include_self: bool = True,
) -> Tensor | None:
    if not _names_rows(x, dim, index) or isinstance(src, Index) or reduce not in _FOLDS:
        return None
    if reduce == "prod" and not evaluator.arrays.has_products:
        return None
    dim = src.dim if isinstance(src, Value) else index.dim
    if (tuple(src.shape), src.dtype, dim) != (index.shape, x.dtype, index.dim):
        return None
    evaluator, end = evaluator_for(evaluator, x.dtype), index.end
    sent = operand(evaluator, src, index.shape, dim)
    out = x if in_place else evaluator.arrays.fresh(x.shape, x.dtype)
    is_sum = reduce == "sum" and include_self
    if is_sum and dim == 0 and x.is_contiguous() and x.dtype in FLOATS[:2]:
        evaluator.add_sums(
            sent, end, *(evaluator.arrays.of(each).reshape(end.size, -1) for each in (x, out))
        )
        return out
    found = evaluator.arrays.tensor(evaluator.reduce(sent, end, reduce.removeprefix("a")))
    found = found.view(end.size, *without(index.shape, dim)).movedim(0, dim)
    if is_sum:
        return torch.add(x, found, out=out)
    found = _FOLDS[reduce](x, found.to(x.dtype)) if include_self else found.to(x.dtype)
    return evaluator.arrays.where_sent(end, dim, found, x, out)


def _scatter_number(
    evaluator: Evaluator, x: Any, dim: int, index: Any, number: Any
) -> Tensor | None:
    """The derivative of a reduction that leaves its initial rows out."""
    if not _names_rows(x, dim, index) or number != 0:
        return None
    out = evaluator.arrays.fresh(x.shape, x.dtype)
    return evaluator.arrays.where_sent(index.end, index.dim, x.new_full((), number), x, out)


_FOLDS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "sum": torch.add,
    "prod": torch.mul,
    "amax": torch.maximum,
    "amin": torch.minimum,
}


def _index_add(
    in_place: bool, evaluator: Evaluator, x: Any, dim: int, index: Any, src: Any, alpha: Any = 1
) -> Tensor | None:
    return (
        _scatter_reduce(in_place, evaluator, x, dim, _expanded(x, dim, index), src)
        if alpha == 1
        else None
    )


RULES: dict[str, Callable[..., Value | Tensor | None]] = {
    "cat.default": partial(_joined, False),
    "gather.default": _gather,
    "index_add.default": partial(_index_add, False),
    "index_add_.default": partial(_index_add, True),
    "index_select.default": _index_select,
    "mean.default": partial(_sum, True),
    "mean.dim": partial(_sum, True),
    "repeat.default": _repeat,
    "scatter.value": _scatter_number,
    "scatter_add.default": partial(_scatter_reduce, False),
    "scatter_add_.default": partial(_scatter_reduce, True),
    "scatter_reduce.two": partial(_scatter_reduce, False),
    "scatter_reduce_.two": partial(_scatter_reduce, True),
    "select_backward.default": _among_zeros,
    "slice_backward.default": _among_zeros,
    "stack.default": partial(_joined, True),
    "sum.default": partial(_sum, False),
    "sum.dim_IntList": partial(_sum, False),
}
