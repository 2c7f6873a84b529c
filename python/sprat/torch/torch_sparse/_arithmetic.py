"""Sums and products of entries, and reductions."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor
from torch.jit import is_scripting  # type: ignore[attr-defined]

from sprat.torch.torch_scatter import scatter
from sprat.torch.torch_sparse.tensor import SparseTensor, dimension, value_or_ones


def _at_entries(src: SparseTensor, other: Tensor) -> Tensor:
    """From an operand with a number for each row, or for each column."""
    sizes = other.shape[:2]
    if len(sizes) == 2 and sizes[0] == src.size(0) and sizes[1] == 1:
        return other[:, 0].index_select(0, src.storage.row())
    if len(sizes) == 2 and sizes[0] == 1 and sizes[1] == src.size(1):
        return other[0].index_select(0, src.storage.col())
    raise ValueError(
        f"the operand must have shape ({src.size(0)}, 1, ...) or (1, {src.size(1)}, ...), "
        f"but has {other.shape}"
    )


def _in_own_order(src: SparseTensor, other: Tensor, layout: str | None) -> Tensor:
    """One number for each entry, or one for all."""
    each = other.expand([src.nnz()]) if other.numel() == 1 and other.dim() <= 1 else other
    if each.dim() == 0 or each.shape[0] != src.nnz():
        return other
    return value_or_ones(src.storage.set_value(each, layout))


def mul_nnz(src: SparseTensor, other: Tensor, layout: str | None = None) -> SparseTensor:
    """The values keep their dtype."""
    value, factors = src.storage.value(), _in_own_order(src, other, layout)
    return src.set_value(factors if value is None else value * factors.to(value.dtype))


def add_nnz(src: SparseTensor, other: Tensor, layout: str | None = None) -> SparseTensor:
    """The values keep their dtype."""
    value, terms = src.storage.value(), _in_own_order(src, other, layout)
    return src.set_value(terms + 1 if value is None else value + terms.to(value.dtype))


def mul(src: SparseTensor, other: Tensor) -> SparseTensor:
    """By a column, a row, or outside TorchScript another sparse tensor."""
    if not is_scripting() and not isinstance(other, Tensor):
        return _intersection(src, other)
    return mul_nnz(src, _at_entries(src, other))


def add(src: SparseTensor, other: Tensor) -> SparseTensor:
    """A column or a row, to the entries alone; or outside TorchScript another sparse tensor."""
    if not is_scripting() and not isinstance(other, Tensor):
        return _joined(src, other).coalesce()
    return add_nnz(src, _at_entries(src, other))


def _joined(a: SparseTensor, b: object) -> SparseTensor:
    """Their entries, in the larger of their sizes, with values only if both have them."""
    if not isinstance(b, SparseTensor):
        raise TypeError(f"the operand must be a tensor or a SparseTensor, not {type(b).__name__}")
    row, col = (torch.cat([x.coo()[i] for x in (a, b)]) for i in (0, 1))  # type: ignore[misc]
    has_value = a.has_value() and b.has_value()
    value = torch.cat([value_or_ones(x.storage) for x in (a, b)]) if has_value else None
    rows, columns = (
        sorted(pair)[1] for pair in zip(a.sparse_sizes(), b.sparse_sizes(), strict=True)
    )
    return SparseTensor(row, None, col, value, (rows, columns), trust_data=True)


def _intersection(a: SparseTensor, b: SparseTensor) -> SparseTensor:
    both = _joined(a, b)
    if not (both.has_value() and a.is_coalesced() and b.is_coalesced()):
        raise ValueError("mul: both sparse tensors must be coalesced, and have values")
    (row, col, _), value = both.coo(), value_or_ones(both.storage)
    firsts = (both.storage._steps_between() == 0).nonzero()[:, 0]
    products = value[firsts] * value[firsts + 1]
    return SparseTensor(row[firsts], None, col[firsts], products, both.sparse_sizes(), True, True)


def _in_place(function: Callable[..., SparseTensor]) -> Callable[..., SparseTensor]:
    def run(src: SparseTensor, *arguments: object, **options: object) -> SparseTensor:
        src.storage = function(src, *arguments, **options).storage
        return src

    run.__name__, run.__doc__ = f"{function.__name__}_", "It gives `src` new values."
    return run


add_, add_nnz_, mul_, mul_nnz_ = map(_in_place, (add, add_nnz, mul, mul_nnz))


def reduction(src: SparseTensor, dim: int | None = None, reduce: str = "sum") -> Tensor:
    """Of the entries alone. An empty row gives 0, but 1 for a mean or an extreme without values."""
    value = value_or_ones(src.storage, src.dtype())
    along = -1 if dim is None else dimension(src, dim)
    if along in [0, 1]:
        size = src.size(1 - along)
        if not src.has_value() and reduce in ["mean", "min", "max"]:
            return value.new_ones([size])
        index = src.storage.col() if along == 0 else src.storage.row()
        return scatter(value, index, 0, None, size, reduce)
    rows = value.flatten() if dim is None else value.movedim(along - 1, 0)
    if reduce in ["min", "max"]:
        return rows.amin(0) if reduce == "min" else rows.amax(0)
    if reduce not in ["sum", "add", "mean"]:
        raise ValueError(f"reduce must be 'sum', 'add', 'mean', 'min' or 'max', not '{reduce}'")
    return rows.mean(0) if reduce == "mean" else rows.sum(0)


def sum(src: SparseTensor, dim: int | None = None) -> Tensor:
    return reduction(src, dim, "sum")


def mean(src: SparseTensor, dim: int | None = None) -> Tensor:
    return reduction(src, dim, "mean")


def min(src: SparseTensor, dim: int | None = None) -> Tensor:
    return reduction(src, dim, "min")


def max(src: SparseTensor, dim: int | None = None) -> Tensor:
    return reduction(src, dim, "max")
