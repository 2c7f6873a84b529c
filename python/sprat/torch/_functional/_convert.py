"""The same tensor in another layout or dtype, and the members that overwrite one."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

import sprat
from sprat._arguments import Blocksize, Layout, Reduce
from sprat.torch import _ops
from sprat.torch._bridge import is_inexact, on_core, plain_name, to_numpy_dtype, to_torch_dtype
from sprat.torch._functional._arguments import as_sparse, form_of, take
from sprat.torch._functional._steps import (
    Function,
    coalesced,
    computed,
    elements_of,
    has_duplicates,
    is_constant,
    lifted,
    moved,
    stand_in,
    structure_of,
    values_at,
)
from sprat.torch._tensor import SparseTensor


def to_layout(a: SparseTensor, layout: Layout, blocksize: Blocksize | None) -> SparseTensor:
    if layout == a.layout and blocksize is None:
        return SparseTensor(a._pattern, a.values)
    return moved(lambda own: own.to(layout, blocksize), [a])


def cast(x: Tensor, dtype: torch.dtype) -> Tensor:
    """It drops an imaginary part without a warning."""
    return (x.real if x.is_complex() and dtype.is_floating_point else x).to(dtype)


def astype(
    a: SparseTensor, dtype: Any, index_dtype: Any = None, copy: bool = False
) -> SparseTensor:
    wanted = a.dtype if dtype is None else to_torch_dtype(dtype, "astype: dtype")
    if index_dtype is not None:
        a = moved(lambda own: own.astype(None, to_numpy_dtype(index_dtype), copy=False), [a])
    if wanted is a.dtype:
        return a.copy() if copy else SparseTensor(a._pattern, a.values)
    is_linear = is_inexact(a.dtype) and is_inexact(wanted)
    if is_linear and (a._pattern.is_unique or stays_finite(cast(a.values.detach(), wanted))):
        return SparseTensor(a._pattern, cast(a.values, wanted))
    if is_inexact(wanted):
        return unique(a, wanted)
    return computed(lambda own: own.astype(to_numpy_dtype(wanted)), [a])


def stays_finite(values: Tensor) -> bool:
    """If not, duplicates are added up first, since an infinity among them could become NaN."""
    return (
        not _ops.is_eager(values)
        or values.dtype is torch.complex32
        or bool(values.isfinite().all())
    )


def unique(a: SparseTensor, dtype: torch.dtype) -> SparseTensor:
    """In that dtype, and without duplicates, which are added up in its own."""
    if not a._pattern.is_unique and has_duplicates(a._pattern):
        a = coalesce(a, "sum")
    return SparseTensor(a._pattern, cast(a.values, dtype))


def coalesce(a: SparseTensor, reduce: Reduce) -> SparseTensor:
    if a.layout != "coo":
        if reduce != "sum":
            structure_of(lambda own: own.coalesce(reduce), [a])  # which checks `reduce`
        return SparseTensor(a._pattern, a.values)
    if is_inexact(a.dtype):
        return coalesced(a, plain_name(reduce))
    return computed(lambda own: own.coalesce(reduce), [a])


def drop_zeros(a: SparseTensor) -> SparseTensor:
    return rearranged(sprat.SparseTensor.drop_zeros, a)


def rearranged(function: Function, x: Any) -> SparseTensor:
    """The same elements on a pattern that `function` finds from their values."""
    if is_constant(x) or not is_inexact(x.dtype):
        return computed(function, [x])
    result = structure_of(function, [x], reads=True)
    return result.with_values(values_at(x, result).expand(result.values.shape).clone())


def to_dense(a: SparseTensor) -> Tensor:
    if is_constant(a):
        return computed(sprat.SparseTensor.to_dense, [a])
    pattern, elements = a._pattern, elements_of(a)
    zeros = elements.new_zeros(()).expand(math.prod(pattern.shape), *elements.shape[1:])
    index = _ops.as_rows(pattern.positions(list(range(len(pattern.shape)))), elements)
    rows = _ops.scatter(zeros, elements, index.expand(elements.shape), 0, "sum", True)
    return rows.view(a.shape).clone()


def copy_into(out: SparseTensor, other: object) -> SparseTensor:
    source = as_sparse(other, "copy_: other")
    if form_of(out) != form_of(source):
        raise ValueError(f"copy_: the source is {source}, but this tensor is {out}")
    return take(out, astype(source, out.dtype, copy=True))


@on_core
def overwrite(out: SparseTensor, function: Function) -> SparseTensor:
    """With a function of its pattern and its dtype."""
    return take(out, lifted(function(stand_in(out)), [out]))
