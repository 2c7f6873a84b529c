"""Reductions and softmax of a sparse tensor. Values that tie for an extreme share its gradient."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import torch
from torch import Tensor

import sprat
import sprat.torch as st
from sprat._arguments import Dims, Reduce, as_dims
from sprat.torch import _slopes
from sprat.torch._autograd import Step, as_sparse, differentiated
from sprat.torch._bridge import plain_name, to_numpy_dtype, wide
from sprat.torch._elementwise import sparse_mask


def reduce_stored(
    a: object, reduce: Reduce, dim: Dims = None, *, keepdim: bool = False, dtype: Any = None
) -> Any:
    """As `sprat.reduce_stored`."""

    def pull(step: Step) -> Any:
        unique = step.operands[0].coalesce()
        dims = _dims(dim, unique)
        grad, result = (_restored(x, dims, keepdim, unique.ndim) for x in (step.grad, step.result))
        groups, kept = _fibers(unique, dims)
        on_groups = (sparse_mask(x, kept).values for x in (grad, result))
        values = unique.values.to(result.dtype)
        return unique.with_values(
            _slopes.of_reduction(
                groups, plain_name(reduce), next(on_groups), values, next(on_groups)
            )
        )

    function = partial(
        sprat.reduce_stored, reduce=reduce, dim=dim, keepdim=keepdim, dtype=to_numpy_dtype(dtype)
    )
    reads = plain_name(reduce) not in ("sum", "mean")
    return differentiated(
        "reduce_stored",
        function,
        [as_sparse(a, "reduce_stored: a")],
        [pull],
        reads=reads,
        reads_result=reads,
    )


def with_zeros(
    name: str, a: st.SparseTensor, dim: Dims, keepdim: bool, dtype: Any, out: Any
) -> Tensor:
    """The methods `sum`, `mean`, `max` and `min`."""

    def pull(step: Step) -> Any:
        unique = step.operands[0].coalesce()
        dims = _dims(dim, unique)
        count = float(math.prod(unique.shape[d] for d in dims))
        grad = wide(_restored(step.grad, dims, keepdim, unique.ndim))
        if name in ("sum", "mean"):
            return sparse_mask(grad / count if name == "mean" else grad, unique)
        best = _restored(step.result, dims, keepdim, unique.ndim)
        winners = _slopes.ties(unique.values.to(best.dtype), sparse_mask(best, unique).values)
        tied, stored = (
            unique.with_values(x).sum(dims, keepdim=True)
            for x in (winners, torch.ones_like(winners))
        )
        shares = grad / (tied + torch.where(best == 0, count - stored.to(grad.dtype), 0))
        return unique.with_values(torch.where(winners, sparse_mask(shares, unique).values, 0))

    def function(tensor: sprat.SparseTensor) -> Any:
        return getattr(tensor, name)(dim, keepdim=keepdim, dtype=to_numpy_dtype(dtype))

    reads = name in ("max", "min")
    return differentiated(name, function, [a], [pull], reads=reads, reads_result=reads, out=out)


def coalesce(a: st.SparseTensor, reduce: Reduce) -> st.SparseTensor:
    def pull(step: Step) -> Any:
        listed, result = step.operands[0], step.result
        groups = _slopes.Grouped(
            lambda values, how: listed.with_values(values).coalesce(how).values,
            lambda values: sparse_mask(result.with_values(values), listed).values,
        )
        return listed.with_values(
            _slopes.of_reduction(
                groups, plain_name(reduce), step.grad.values, listed.values, result.values
            )
        )

    reads = plain_name(reduce) not in ("sum", "mean")
    return differentiated(
        "coalesce",
        lambda tensor: tensor.coalesce(reduce),
        [a],
        [pull],
        reads=reads,
        reads_result=reads,
    )


def softmax(a: object, dim: int = -1, *, out: Any = None) -> Any:
    """As `sprat.softmax`."""
    return _any_softmax("softmax", a, dim, out)


def log_softmax(a: object, dim: int = -1, *, out: Any = None) -> Any:
    """As `sprat.log_softmax`."""
    return _any_softmax("log_softmax", a, dim, out)


def _any_softmax(name: str, a: object, dim: int, out: Any) -> Any:
    def pull(step: Step) -> Any:
        groups, _ = _fibers(step.result, _dims(dim, step.result))
        return step.grad.with_values(
            _slopes.of_softmax(groups, name == "log_softmax", step.grad.values, step.result.values)
        )

    return differentiated(
        name,
        partial(getattr(sprat, name), dim=dim),
        [as_sparse(a, f"{name}: a")],
        [pull],
        reads_result=True,
        out=out,
    )


def _dims(dim: Dims, a: st.SparseTensor) -> tuple[int, ...]:
    dims = as_dims(dim, "dim")
    return tuple(range(a.ndim)) if dims is None else tuple(d % a.ndim for d in dims)


def _restored(x: Any, dims: tuple[int, ...], keepdim: bool, ndim: int) -> Any:
    """With size 1 in each dimension that was reduced."""
    return x if keepdim else x[tuple(None if d in dims else slice(None) for d in range(ndim))]


def _fibers(a: st.SparseTensor, dims: tuple[int, ...]) -> tuple[_slopes.Grouped, st.SparseTensor]:
    """The values of a tensor without duplicates, grouped along `dims`, and the groups' pattern."""

    def reduced(values: Tensor, how: Any) -> Any:
        return reduce_stored(a.with_values(values), how, dims, keepdim=True)

    kept = reduced(torch.ones_like(a.values, dtype=torch.bool), "max")
    groups = _slopes.Grouped(
        lambda values, how: reduced(values, how).values,
        lambda values: sparse_mask(kept.with_values(values), a).values,
    )
    return groups, kept
