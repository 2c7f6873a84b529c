"""Operations that only move values: selection and joining.

To find where each value went, the backward pass runs the operation again, on the values' numbers.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

import sprat
import sprat.torch as st
from sprat.torch._autograd import (
    Operand,
    Step,
    as_operand,
    as_sparse,
    differentiated,
    lowered,
    values_of,
    with_values,
)
from sprat.torch._bridge import as_dense, as_index_tensor, promoted, to_array
from sprat.torch._dynamo import uncompiled
from sprat.torch._scatter import select_dense


def moved(
    name: str, function: Callable[..., Any], operands: Sequence[Operand], out: Any = None
) -> Any:
    found: list[Any] = []

    def pull(i: int, step: Step) -> Any:
        if not found or found[0] is not step:
            found[:] = step, _send_back(function, step)
        return found[1][i]

    return differentiated(
        name, function, operands, [partial(pull, i) for i in range(len(operands))], out=out
    )


def index_select(x: object, dim: int, index: object, *, out: Any = None) -> Any:
    """As `sprat.index_select`."""
    operand = as_operand(x, "index_select: x")
    if isinstance(operand, Tensor):
        return select_dense(operand, dim, index, out)
    return _select_sparse(operand, dim, index, out)


@uncompiled
def _select_sparse(a: st.SparseTensor, dim: int, index: object, out: Any) -> Any:
    chosen = to_array(as_index_tensor(index, "index_select: index")).copy()
    return moved("index_select", lambda each: sprat.index_select(each, dim, chosen), [a], out)


def cat(tensors: Iterable[object], dim: int = 0) -> st.SparseTensor:
    """As `sprat.cat`."""
    return _joined("cat", lambda *parts: sprat.cat(parts, dim), tensors)


def stack(tensors: Iterable[object], dim: int = 0) -> st.SparseTensor:
    """As `sprat.stack`."""
    return _joined("stack", lambda *parts: sprat.stack(parts, dim), tensors)


def block_diag(tensors: Iterable[object]) -> st.SparseTensor:
    """As `sprat.block_diag`."""
    return _joined("block_diag", lambda *parts: sprat.block_diag(parts), tensors)


def diag(v: object, **options: Any) -> st.SparseTensor:
    """As `sprat.diag`."""
    return moved("diag", partial(sprat.diag, **options), [as_dense(v, "diag: v")])


def _joined(name: str, function: Callable[..., Any], tensors: Iterable[object]) -> st.SparseTensor:
    if isinstance(tensors, Tensor | st.SparseTensor):
        raise TypeError(f"{name}: tensors must be a list of them, not {type(tensors).__name__}")
    parts = [as_sparse(tensor, f"{name}: tensor {i}") for i, tensor in enumerate(tensors)]
    dtype = promoted(part.values for part in parts) if parts else None
    return moved(
        name, function, [part if part.dtype == dtype else part.astype(dtype) for part in parts]
    )


def _numbers_in(
    function: Callable[..., Any], operands: Sequence[Operand], numbers: Iterable[Tensor]
) -> Any:
    shaped = (
        with_values(x, each.view(values_of(x).shape))
        for x, each in zip(operands, numbers, strict=True)
    )
    result = function(*map(lowered, shaped))
    return np.asarray(getattr(result, "values", result))


def _send_back(function: Callable[..., Any], step: Step) -> list[Operand]:
    operands = list(step.operands)
    for i, operand in enumerate(operands):
        if isinstance(operand, Tensor) or operand.is_coalesced:
            continue
        # If the operation adds up this one's duplicates, it would add up their numbers too.
        marks = (torch.full([values_of(x).numel()], int(j == i)) for j, x in enumerate(operands))
        if _numbers_in(function, operands, marks).max(initial=0) > 1:
            operands[i] = operand.coalesce()

    sizes = [values_of(x).numel() for x in operands]
    numbers = _numbers_in(function, operands, torch.arange(1, sum(sizes) + 1).split(sizes))
    totals = sprat.aggregate(
        to_array(values_of(step.grad)).ravel(), numbers.ravel(), size=sum(sizes) + 1
    )
    parts = as_dense(totals[1:], "a gradient").split(sizes)
    return [
        with_values(x, part.view(values_of(x).shape))
        for x, part in zip(operands, parts, strict=True)
    ]
