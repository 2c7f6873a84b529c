"""Matrix products. Each is `sprat`'s function of that name, with derivatives."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import torch
from torch import Tensor

import sprat
from sprat._arguments import Number, Reduce, Ties
from sprat._ops._products import expect_part
from sprat.torch import _ops
from sprat.torch._bridge import as_dense, as_index_tensor, is_inexact, plain_name, wide_dtype
from sprat.torch._functional._arguments import as_operands, as_sparse, broadcast, deliver, padded
from sprat.torch._functional._convert import astype, to_dense, unique
from sprat.torch._functional._elementwise import as_factor, mul, scaled
from sprat.torch._functional._groups import may_differentiate, reduced
from sprat.torch._functional._steps import (
    Function,
    computed,
    concrete,
    elements_of,
    from_elements,
    is_constant,
    result_dtype,
    stand_in,
    structure_of,
    values_at,
)
from sprat.torch._graph import Graph
from sprat.torch._pattern import Pattern
from sprat.torch._tensor import SparseTensor

__all__ = ["addmm", "matmul", "matmul_backward", "sampled_addmm"]


def matmul(
    a: object,
    b: object,
    reduce: Reduce = "sum",
    *,
    return_arg: bool = False,
    ties: Ties = "first",
    top_k: int | None = None,
    threshold: float | None = None,
    mask: object = None,
    out: Any = None,
) -> Any:
    """As `sprat.matmul`. The gradient of a tie goes to the "first" winner, or they "share" it."""
    left, right = as_operands("matmul", out, a=a, b=b)
    how = plain_name(reduce)
    _product_shape("matmul", left, right)
    if top_k is not None or threshold is not None or mask is not None:
        expect_part(how, return_arg, top_k, threshold, mask)
        part: Function = partial(sprat.matmul, top_k=top_k, threshold=threshold)
        if mask is not None:
            part = partial(_masked, as_sparse(mask, "matmul: mask"))
        factors = as_sparse(left, "matmul: a"), as_sparse(right, "matmul: b")
        return deliver("matmul", _of_sparse(part, *factors, reads=mask is None), out)
    if isinstance(right, Tensor):
        results = _sparse_by_dense(left, right, how, return_arg, ties)
        return (
            (deliver("matmul", results[0], out), results[1])
            if return_arg
            else deliver("matmul", results, out)
        )
    if how != "sum" or return_arg:
        raise ValueError(
            "matmul: only sparse @ dense takes a reduce other than 'sum', or has an arg"
        )
    if isinstance(left, Tensor):
        return deliver("matmul", _dense_by_sparse(left, right), out)
    return deliver("matmul", _of_sparse(sprat.matmul, left, right), out)


def addmm(
    c: object, a: object, b: object, *, beta: Number = 1, alpha: Number = 1, out: Any = None
) -> Any:
    """As `sprat.addmm`."""
    return _added("addmm", c, a, b, beta, alpha, out)


def sampled_addmm(
    c: object, a: object, b: object, *, beta: Number = 1, alpha: Number = 1, out: Any = None
) -> Any:
    """As `sprat.sampled_addmm`."""
    return _added("sampled_addmm", as_sparse(c, "sampled_addmm: c"), a, b, beta, alpha, out)


def matmul_backward(
    grad: object,
    a: object,
    b: object,
    reduce: Reduce = "sum",
    *,
    arg: object = None,
    **options: Any,
) -> tuple[SparseTensor | None, Tensor | None]:
    """As `sprat.matmul_backward`. The results have no gradients of their own."""
    name = "matmul_backward"
    winners = None if arg is None else as_index_tensor(arg, f"{name}: arg")

    def function(grad: Any, a: Any, b: Any) -> Any:
        given = None if winners is None else concrete(winners)
        return sprat.matmul_backward(grad, a, b, reduce, arg=given, **options)

    operands = (
        as_dense(grad, f"{name}: grad"),
        as_sparse(a, f"{name}: a"),
        as_dense(b, f"{name}: b"),
    )
    return computed(function, operands)


def _product_shape(name: str, a: Any, b: Any) -> tuple[int, ...]:
    """A vector is one row on the left, or one column on the right, which the product then lacks."""
    if name != "sampled_addmm" and isinstance(a, Tensor) and isinstance(b, Tensor):
        raise TypeError(f"{name}: a or b must be a sparse tensor; see sparse(), or use PyTorch")
    rows, columns = a.shape, b.shape
    for key, x in (("a", a), ("b", b)):
        _expect_matrices(name, key, x)
    inner = max(len(columns) - 2, 0)
    if columns[inner] != rows[-1]:
        raise ValueError(
            f"{name}: b has shape {tuple(columns)}, "
            f"but its dimension {inner} must match the {rows[-1]} columns of a"
        )
    batch = broadcast(name, rows[:-2], columns[:-2]) if len(rows) > 2 or inner else ()
    return (*batch, *rows[-2:-1], *columns[1:][-1:])


def _expect_matrices(name: str, key: str, x: Any) -> None:
    if x.ndim == 0 or (isinstance(x, SparseTensor) and x.dense_dim):
        raise ValueError(
            f"{name}: {key} must be a vector, a matrix or a batch of matrices, without "
            f"dense dimensions, but has shape {tuple(x.shape)}"
        )


def _masked(mask: SparseTensor, a: sprat.SparseTensor, b: sprat.SparseTensor) -> Any:
    return sprat.matmul(a, b, mask=stand_in(mask))


def _of_sparse(function: Function, a: SparseTensor, b: SparseTensor, reads: bool = False) -> Any:
    """A product, or the part of it that `function` gives, for which it perhaps `reads` values."""
    dtype = result_dtype([a, b])
    # Integers have no derivatives. And the core finds the pattern and the values together.
    if not is_inexact(dtype) or (is_constant(a, b) and not dtype.is_complex):
        return computed(function, [a, b])
    a, b = unique(a, dtype), unique(b, dtype)
    return _sparse_by_sparse(a, b, structure_of(function, [a, b], reads)._pattern)


def _sparse_by_dense(
    a: SparseTensor, x: Tensor, reduce: str = "sum", return_arg: bool = False, ties: Ties = "first"
) -> Any:
    pattern = a._pattern
    if len(pattern.shape) == 1:
        results = _sparse_by_dense(_with_axis(a, 0), x, reduce, return_arg, ties)
        return _each(results, lambda y: y.squeeze(max(x.dim() - 2, 0)).clone())

    by_blocks = bool(pattern.block) and len(pattern.shape) == 2 and reduce == "sum"
    by_blocks = by_blocks and torch.promote_types(a.dtype, x.dtype).is_floating_point
    weight = a.values if by_blocks else elements_of(a)
    if pattern.is_unique:
        graph = pattern.graph(may_differentiate(weight, x), by_blocks)
    else:
        firsts, graph = pattern.merged()
        weight = weight if firsts is None else _ops.total(weight, firsts)
    if len(pattern.shape) == 2 and x.dim() <= 2:
        return reduced("matmul", x, weight, graph, 0, reduce, return_arg, ties, None)

    # The members of `a`'s batch are one stack of rows, and the rest of the batch is more features.
    batch = broadcast("matmul", pattern.shape[:-2], x.shape[:-2])
    own = [d for d, size in enumerate(padded(pattern.shape[:-2], len(batch))) if size != 1]
    stacked, front = [*own, len(batch)], list(range(len(own) + 1))
    rows = x.expand(*batch, *x.shape[-2:]).movedim(stacked, front).flatten(0, len(own))
    results = reduced("matmul", rows, weight, graph, 0, reduce, return_arg, ties, None)
    sizes = [*(batch[d] for d in own), pattern.shape[-2]]
    return _each(results, lambda y: _copy(y.unflatten(0, sizes).movedim(front, stacked)))


def _dense_by_sparse(x: Tensor, a: SparseTensor) -> Tensor:
    product = _sparse_by_dense(a.T, x if x.dim() == 1 else x.mT)
    return product if x.dim() == 1 or a.ndim == 1 else _copy(product.mT)


def _copy(x: Tensor) -> Tensor:
    return x.clone(memory_format=torch.contiguous_format)


def _each(results: Any, function: Any) -> Any:
    return function(results) if isinstance(results, Tensor) else tuple(map(function, results))


def _with_axis(vector: SparseTensor, dim: int) -> SparseTensor:
    """As one row, or one column."""
    own = vector._pattern

    def make() -> Pattern:
        parts = [own.indices, torch.zeros_like(own.indices)]
        shape, indices = ((*own.shape, 1), parts) if dim else ((1, *own.shape), parts[::-1])
        return Pattern("coo", shape, (), own.is_unique, False, torch.cat(indices), None, {})

    return SparseTensor(own.keep(f"axis {dim}", make), vector.values)


def _sparse_by_sparse(a: SparseTensor, b: SparseTensor, pattern: Pattern) -> SparseTensor:
    """At that pattern, of the product's shape. A batch is one block-diagonal matrix."""
    has_rows, has_columns = a.ndim > 1, b.ndim > 1
    a, b = a if has_rows else _with_axis(a, 0), b if has_columns else _with_axis(b, 1)
    batch = pattern.shape[: len(pattern.shape) - has_rows - has_columns]
    ones = a.values.new_ones(()).detach().expand(*batch, 1, 1)
    a, b = (x if x.shape[:-2] == batch else mul(x, ones) for x in (a, b))

    def stacked(own: Pattern, with_rows: bool = True, with_columns: bool = True) -> Tensor:
        members = list(range(len(batch)))
        rows = own.positions([*members, *[len(batch)] * with_rows])
        columns = own.positions([*members, *[len(own.shape) - 1] * with_columns])
        return torch.stack([rows.long(), columns.long()])

    indices = stacked(a._pattern), stacked(b._pattern), stacked(pattern, has_rows, has_columns)
    sizes = [math.prod(batch) * size for size in (*a.shape[-2:], b.shape[-1])]
    return from_elements(pattern, _ops.spgemm(elements_of(a), elements_of(b), *indices, sizes))


def _dense_by_dense(a: Tensor, b: Tensor, mask: SparseTensor) -> Tensor:
    """The product's values at the pattern of `mask`."""
    pattern, rank = mask._pattern, mask.ndim
    ends, rows = [], []
    for x, dim in ((b.mT, rank - 1), (a, rank - 2)):
        members = [d for d, size in enumerate(padded(x.shape[:-2], rank - 2)) if size != 1]
        rows.append(x.reshape(x.shape[:-1].numel(), 1, x.shape[-1]))
        ends.append([*members, dim])
    if rank == 2 and pattern.is_unique and may_differentiate(a, b):
        graph = pattern.graph(True, False)
    else:
        graph = Graph(*map(pattern.positions, ends))
    return from_elements(pattern, _ops.sddmm(rows[0], rows[1], graph)[:, 0]).values


def _added(name: str, c: object, a: object, b: object, beta: Any, alpha: Any, out: Any) -> Any:
    operands = as_operands(name, out, c=c, a=a, b=b)
    beta, alpha, dtype = as_factor(beta), as_factor(alpha), result_dtype(operands)
    function = partial(getattr(sprat, name), beta=beta, alpha=alpha)
    is_sparse = [isinstance(x, SparseTensor) for x in operands]
    has_vector = min(operands[1].ndim, operands[2].ndim) < 2
    is_refused = name == "sampled_addmm" and (has_vector or is_sparse[1] != is_sparse[2])
    is_refused |= not dtype.is_complex and (isinstance(beta, complex) or isinstance(alpha, complex))
    if is_refused or not is_inexact(dtype):
        return deliver(name, computed(function, operands), out)

    # The sum is in the wide type, so that it is rounded once.
    wide_operands: list[Any] = [
        astype(unique(x, dtype), wide_dtype(dtype)) if sparse else x.to(dtype).to(wide_dtype(dtype))
        for x, sparse in zip(operands, is_sparse, strict=True)
    ]
    start, left, right = wide_operands
    shape = _product_shape(name, left, right)
    if is_sparse[0] and start.dense_dim:
        _expect_matrices(name, "c", start)
    larger = broadcast(name, start.shape, shape)
    if name == "sampled_addmm":
        shape = (*larger[:-2], *shape[-2:])  # the batch of `c` counts too
    if larger != shape:
        shapes = f"{tuple(start.shape)}, which does not broadcast to {shape}"
        raise ValueError(f"{name}: c has shape {shapes}, that of the product")

    if name == "addmm" and not all(is_sparse):
        product = scaled(matmul(left, right), alpha)
        terms = [product] if beta == 0 else [product, scaled(start, beta)]
        dense = [x if isinstance(x, Tensor) else to_dense(x) for x in terms]
        return deliver(name, sum(dense[1:], dense[0]).to(dtype), out)

    has_own_pattern = name == "addmm" or start.shape != shape
    mask = structure_of(function, [start, left, right]) if has_own_pattern else start
    if name == "addmm":
        values = values_at(scaled(matmul(left, right), alpha), mask)
    elif is_sparse[1]:
        values = scaled(_sparse_by_sparse(left, right, mask._pattern).values, alpha)
    else:
        values = scaled(_dense_by_dense(left, right, mask), alpha)
    if beta != 0:
        start = scaled(start, beta)
        values = values + (values_at(start, mask) if has_own_pattern else start.values)
    return deliver(name, SparseTensor(mask._pattern, values.to(dtype, copy=beta == 0)), out)
