"""The two steps that an operation on sparse tensors is made of.

The *structure step* is the core's own function, on stand-ins for the values. It gives the result's
pattern, and where each value comes from. The *value step* is made of operators and plain PyTorch,
which so give every derivative. Where none can be wanted, the core's function serves for both.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

import sprat
from sprat._arguments import Array
from sprat.torch import _compat, _ops
from sprat.torch._bridge import (
    is_inexact,
    needs_gradient,
    on_core,
    promoted,
    to_array,
    to_numpy_dtype,
    to_own_tensor,
    to_tensor,
)
from sprat.torch._graph import Graph
from sprat.torch._pattern import Pattern
from sprat.torch._structure import view_of_index
from sprat.torch._tensor import SparseTensor

Function = Callable[..., Any]


def values_of(x: Any) -> Tensor:
    return x if isinstance(x, Tensor) else x.values


def elements_of(a: SparseTensor) -> Tensor:
    """Its values, with one row for each element."""
    return a.values.flatten(0, 2) if a.blocksize else a.values


def from_elements(pattern: Pattern, elements: Tensor) -> SparseTensor:
    return SparseTensor(
        pattern, elements.unflatten(0, pattern.leading()) if pattern.block else elements
    )


def is_constant(*operands: Any) -> bool:
    """Whether the core can read them where they lie, and no derivative of them is wanted."""
    if _compat.is_watched():
        return False
    values = [values_of(x) for x in operands]
    return all(_compat.is_ordinary(x) and x.is_cpu for x in values) and not needs_gradient(*values)


def result_dtype(operands: Sequence[Any], divides: bool = False) -> torch.dtype:
    """By PyTorch's rules, with a 0-d operand as a Python number."""
    values = [values_of(x) for x in operands]
    dtype = promoted(values)
    if not is_inexact(dtype) and (divides or any(is_inexact(x.dtype) for x in values)):
        dtype = torch.get_default_dtype()
    if not dtype.is_complex and any(x.dtype.is_complex for x in values):
        dtype = torch.promote_types(dtype, torch.complex64)
    return dtype


# To the core and back


def concrete(x: Tensor) -> Array:
    """Its elements, from any device, and from inside a transform that has one tensor for it."""
    plain = torch.func.debug_unwrap(x.detach()) if _compat.is_transformed() else x
    if plain.shape != x.shape or not _compat.is_ordinary(plain):
        raise NotImplementedError(
            "this operation reads a tensor's elements to find the size of its result, "
            "which it cannot do under vmap, in an export or on the meta device"
        )
    with _compat.lasting():
        return to_array(plain if plain.is_cpu else plain.detach().cpu())


def with_array(x: Any, array: Array) -> Any:
    """As `sprat` takes it, with those values."""
    if _compat.is_traced():  # the trace would take the result for a constant
        raise NotImplementedError("sprat.torch cannot trace an operation that changes a pattern")
    return (
        array
        if isinstance(x, Tensor)
        else sprat.SparseTensor(x._pattern.native().with_values(array))
    )


def lowered(x: Any) -> Any:
    return with_array(x, concrete(values_of(x)))


def stand_in(x: Any) -> Any:
    """With ones that take no memory."""
    values = values_of(x)
    one = np.ones((), to_numpy_dtype(values.dtype))
    return with_array(x, np.broadcast_to(one, tuple(values.shape)))


def pattern_of(result: sprat.SparseTensor, operands: Sequence[Any] = ()) -> Pattern:
    """An operand's, if it is the same, so that it keeps what it has sorted."""
    for x in operands:
        if isinstance(x, SparseTensor) and x._pattern.native().shares_pattern(result._native):
            return x._pattern
    pattern = Pattern.of(result._native)
    return pattern.on(values_of(operands[0]).device) if operands else pattern


def lifted(result: Any, operands: Sequence[Any] = (), shares: bool = False) -> Any:
    """One of `sprat`'s results, on the operands' device, and on its own memory if it `shares`."""
    is_sparse = isinstance(result, sprat.SparseTensor)
    array = result.values if is_sparse else np.asarray(result)
    if min(array.strides, default=0) < 0 or (shares and not array.flags.writeable):
        array = array.copy()
    values = _view_among(array, [values_of(x) for x in operands])
    if values is None:
        values = to_tensor(array) if shares else to_own_tensor(array)
        values = values.to(values_of(operands[0]).device) if operands else values
    return SparseTensor(pattern_of(result, operands), values) if is_sparse else values


def _view_among(array: Array, sources: Sequence[Tensor]) -> Tensor | None:
    """An array on an operand's memory, as a view that autograd knows of."""
    for source in sources if array.size else ():
        if _compat.is_ordinary(source) and source.is_cpu and source.data_ptr():
            offset = array.ctypes.data - source.untyped_storage().data_ptr()
            if 0 <= offset < source.untyped_storage().nbytes():
                steps = [step // array.itemsize for step in array.strides]
                return source.detach().as_strided(array.shape, steps, offset // array.itemsize)
    return None


@on_core
def computed(function: Function, operands: Sequence[Any], divides: bool = False) -> Any:
    """`function` of the operands, by the core, with PyTorch's dtypes and with no derivative."""
    dtype = result_dtype(operands, divides)

    def cast(x: Any) -> Any:
        if isinstance(x, np.ndarray) and x.ndim == 0:
            return x.item()
        return x.astype(to_numpy_dtype(dtype)) if is_inexact(dtype) and x.dtype.kind in "biu" else x

    results = function(*(cast(lowered(x)) for x in operands))
    if isinstance(results, tuple):
        return tuple(None if each is None else lifted(each, operands) for each in results)
    result = lifted(results, operands)
    if dtype is torch.complex32 and result.dtype is torch.complex64:
        narrow = values_of(result).to(dtype)
        return narrow if isinstance(result, Tensor) else SparseTensor(result._pattern, narrow)
    return result


# Structure steps


@on_core
def structure_of(function: Function, operands: Sequence[Any], reads: bool = False) -> SparseTensor:
    """The function's sparse result, with values that only have its shape.

    Its pattern depends on the operands' values only if it `reads` them.
    """
    result = function(*map(lowered if reads else stand_in, operands))
    values = values_of(operands[0]).new_empty(()).detach().expand(result.values.shape)
    return SparseTensor(pattern_of(result, operands), values)


@on_core
def moved(function: Function, operands: Sequence[Any]) -> Any:
    """An operation that only moves values, adds up duplicates, and fills in zeros.

    The structure step runs it on the values' numbers, which so show where each went.
    """
    if is_constant(*operands) or not is_inexact(operands[0].dtype):
        return computed(function, operands)
    operands = [
        coalesced(x) if _adds_up(function, operands, i) else x for i, x in enumerate(operands)
    ]
    numbers = np.arange(1, 1 + sum(values_of(x).numel() for x in operands))
    flat, numbered, first = [], [], 0
    for x in operands:
        # The numbers are laid out as the values are, so that a view of those is one of these.
        values = values_of(x)
        order = sorted(range(values.dim()), key=values.stride, reverse=True)
        stored = values.permute(order)
        own = numbers[first : first + values.numel()].reshape(tuple(stored.shape))
        numbered.append(with_array(x, own.transpose(np.argsort(order))))
        flat.append(stored.flatten())
        first += values.numel()

    result = function(*numbered)
    places = result.values if isinstance(result, sprat.SparseTensor) else np.asarray(result)
    source = flat[0] if len(flat) == 1 else torch.cat(flat)
    if places.size and np.may_share_memory(places, numbers) and min(places.strides, default=0) >= 0:
        steps = [step // places.itemsize for step in places.strides]
        values = source.contiguous()[int(places.flat[0]) - 1 :].as_strided(places.shape, steps)
    else:
        index = view_of_index(places.ravel() - 1).to(source.device)
        values = _ops.index_select(source, 0, True, Graph(target=index))
        values = values if places.ndim == 1 else values.view(places.shape).clone()
    if isinstance(result, sprat.SparseTensor):
        return SparseTensor(pattern_of(result, operands), values)
    return values


def _adds_up(function: Function, operands: Sequence[Any], i: int) -> bool:
    """Whether it adds up that operand's duplicates, and so would add up their numbers."""
    if isinstance(operands[i], Tensor) or operands[i]._pattern.is_unique:
        return False
    marks = (
        with_array(x, np.full(tuple(values_of(x).shape), int(j == i)))
        for j, x in enumerate(operands)
    )
    result = function(*marks)
    counts = result.values if isinstance(result, sprat.SparseTensor) else result
    return bool(np.max(counts, initial=0) > 1)


@on_core
def grouping_into(result: Any, a: SparseTensor, restore: Function = lambda x: x) -> Graph:
    """Groups each of `a`'s values by the one of `result`'s at its place, once that broadcasts.

    `restore` gives the result back any dimensions that it has lost.
    """
    size = values_of(result).numel()
    numbers = with_array(result, np.arange(size).reshape(tuple(values_of(result).shape)))
    index = sprat.sparse_mask(restore(numbers), stand_in(a)).values.ravel()
    return _ops.by_target(Graph(target=view_of_index(index).to(a.device)), size)


# Value steps


def coalesced(a: SparseTensor, reduce: str = "sum") -> SparseTensor:
    """Of a COO tensor, with floating-point values."""
    pattern, grouping = _coalescing(a._pattern)
    return SparseTensor(pattern, _ops.total(a.values, grouping, 0, reduce))


@on_core
def _coalescing(pattern: Pattern) -> tuple[Pattern, Graph]:
    def make() -> tuple[Pattern | None, Graph]:
        listed = SparseTensor(pattern, pattern.indices.new_empty(()).expand(pattern.nnz()))
        result = structure_of(sprat.SparseTensor.coalesce, [listed])
        # A pattern that kept itself would be freed only by the cycle collector.
        return None if result._pattern is pattern else result._pattern, grouping_into(
            result, listed
        )

    found, grouping = pattern.keep("coalescing", make)
    return found or pattern, grouping


def has_duplicates(pattern: Pattern) -> bool:
    return _coalescing(pattern)[0].nnz() < pattern.nnz()


def values_at(x: Any, mask: SparseTensor) -> Tensor:
    """`x`, dense or sparse, at the pattern of `mask`, to whose shape it broadcasts.

    So do the values that it gives, to those of `mask`.
    """
    pattern = mask._pattern
    is_sparse = isinstance(x, SparseTensor)
    if is_sparse and x._pattern.is_same_as(pattern) and pattern.is_unique and x.ndim == mask.ndim:
        return x.values
    # The core reads any strides, where a reshape would copy all of an expanded tensor.
    if is_sparse or (is_constant(x) and not x.is_contiguous()):
        return moved(lambda own: sprat.sparse_mask(own, stand_in(mask)), [x]).values
    x, rank = x[(None,) * (mask.ndim - x.dim())], len(pattern.shape)
    dims = [d for d in range(rank) if x.shape[d] != 1]
    rows = x.reshape(math.prod([x.shape[d] for d in dims]), *x.shape[rank:])
    is_sorted = len(dims) < rank and needs_gradient(x)
    grouping = pattern.grouping(dims) if is_sorted else Graph(target=pattern.positions(dims))
    return from_elements(pattern, _ops.index_select(rows, 0, False, grouping)).values
