"""Sparse @ dense, as operators that `torch.compile` can trace and that have second derivatives.

Here the dense operand is a matrix or a batch of them, and so is the sparse one.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sprat import _core
from sprat.torch._bridge import (
    follow_threads,
    or_empty,
    promoted,
    to_array,
    to_numpy_dtype,
    to_optional_array,
    to_optional_tensor,
    to_tensor,
)
from sprat.torch._dynamo import uncompiled
from sprat.torch._library import UNDIFFERENTIABLE, define
from sprat.torch._pattern import bare_at


@uncompiled
def forward(
    bare: _core.SparseTensor, values: Tensor, x: Tensor, reduce: str, arg_dtype: torch.dtype | None
) -> tuple[Tensor, Tensor | None]:
    """The product, and an arg if it has a dtype. Autograd sees neither this nor `backward`."""
    follow_threads()
    arguments = bare.with_values(to_array(values)), to_array(x), reduce, None
    if arg_dtype is None:
        return to_tensor(_core.matmul(*arguments)), None
    result, arg = _core.matmul_with_arg(*arguments, to_numpy_dtype(arg_dtype))
    return to_tensor(result), to_tensor(arg)


@uncompiled
def backward(
    grad: Tensor,
    bare: _core.SparseTensor,
    values: Tensor,
    x: Tensor,
    reduce: str,
    arg: Tensor | None,
    *needs: bool,
) -> Sequence[Tensor | None]:
    """The gradients of `values` and `x`, as `needs` asks. Without an `arg`, ties share them."""
    follow_threads()
    operands = to_array(grad), bare.with_values(to_array(values)), to_array(x)
    of_a, of_x = _core.matmul_backward(
        *operands, reduce, to_optional_array(arg), arg is None, *needs
    )
    return to_optional_tensor(None if of_a is None else of_a.values), to_optional_tensor(of_x)


def if_read(x: Tensor, values: Tensor, reduce: str) -> Tensor | None:
    """`x`, if the backward pass is to read it. Otherwise a program may write into it meanwhile."""
    return x if values.requires_grad or reduce != "sum" else None


def takes_one_pass(needs: Sequence[bool], reduce: str) -> bool:
    """Whether `backward` is to give the gradients in one pass. They then have none of their own."""
    if reduce == "sum":
        return needs[0] and needs[1] and not torch.is_grad_enabled()
    return reduce != "mean"


def _matmul_(
    values: Tensor,
    x: Tensor,
    handle: Tensor,
    is_transposed: bool,
    rows: Sequence[int],
    reduce: str,
    arg_dtype: torch.dtype | None,
    share: bool,
) -> tuple[Tensor, Tensor]:
    result, arg = forward(bare_at(handle, is_transposed), values, x, reduce, arg_dtype)
    return result, torch.empty(0, dtype=torch.int64) if arg is None else arg


def _fake_product(
    values: Tensor,
    x: Tensor,
    handle: Tensor,
    is_transposed: bool,
    rows: Sequence[int],
    reduce: str,
    arg_dtype: torch.dtype | None,
    share: bool,
) -> tuple[Tensor, Tensor]:
    shape = (*torch.broadcast_shapes(rows[:-1], x.shape[:-2]), rows[-1], x.shape[-1])
    return x.new_empty(shape, dtype=promoted([values, x])), x.new_empty(
        shape if arg_dtype else 0, dtype=arg_dtype or torch.int64
    )


def _keep_product(
    output: tuple[Tensor, Tensor],
    values: Tensor,
    x: Tensor,
    handle: Tensor,
    is_transposed: bool,
    rows: Sequence[int],
    reduce: str,
    arg_dtype: torch.dtype | None,
    share: bool,
) -> dict[str, Any]:
    return {
        "values": values,
        "x": if_read(x, values, reduce),
        "shape": x.shape,
        "handle": handle,
        "is_transposed": is_transposed,
        "rows": rows,
        "reduce": reduce,
        "arg": output[1] if arg_dtype and not share else None,
    }


def gradients(
    needs: Sequence[bool],
    grad: Tensor,
    values: Tensor,
    x: Any,
    shape: Sequence[int],
    handle: Tensor,
    is_transposed: bool,
    rows: Sequence[int],
    reduce: str,
    arg: Tensor | None,
) -> Sequence[Tensor | None]:
    where = handle, is_transposed
    if takes_one_pass(needs, reduce):
        both = _both_gradients(grad, values, x, *where, reduce, arg, needs[0], needs[1])
        return [each if needed else None for each, needed in zip(both, needs, strict=False)]
    if reduce == "mean":
        grad = grad.to(torch.promote_types(grad.dtype, torch.float32)) / _row_lengths(
            *where, rows
        ).clamp(min=1)
    of_values = _sampled(grad, x, *where, rows, values.shape) if needs[0] else None
    return of_values, _adjoint(values, grad, *where, rows, shape) if needs[1] else None


product = define(_matmul_, _fake_product, _keep_product, gradients)


def _adjoint(
    values: Tensor,
    grad: Tensor,
    handle: Tensor,
    is_transposed: bool,
    rows: Sequence[int],
    shape: Sequence[int],
) -> Tensor:
    """The conjugate transpose, which the pattern keeps, times `grad`, summed to `shape`."""
    turned = values.transpose(1, 2) if values.dim() == 3 else values
    whole = product(
        turned.conj(), grad, handle, not is_transposed, [*rows[:-1], shape[-2]], "sum", None, False
    )[0]
    return whole.sum_to_size(shape)


def _row_lengths_(handle: Tensor, is_transposed: bool, rows: Sequence[int]) -> Tensor:
    bare = bare_at(handle, is_transposed)
    ones = _core.ones_like(bare.with_values(np.empty(bare.values.shape[:-1], np.int64)), None)
    return to_tensor(_core.sum(ones, (-1,), True, None, None))


_row_lengths = define(
    _row_lengths_, lambda handle, is_transposed, rows: handle.new_empty((*rows, 1))
)


def _sampled_product_(
    grad: Tensor,
    x: Tensor,
    handle: Tensor,
    is_transposed: bool,
    rows: Sequence[int],
    shape: Sequence[int],
) -> Tensor:
    """`grad` times the conjugate transpose of `x`, at the pattern, as values of that `shape`."""
    unread = to_array(x.new_zeros(()).expand(tuple(shape)))
    a = bare_at(handle, is_transposed).with_values(unread)
    of_a, _ = _core.matmul_backward(to_array(grad), a, to_array(x), "sum", None, False, True, False)
    assert of_a is not None
    return to_tensor(of_a.values)


def _keep_sampled(
    _: Tensor,
    grad: Tensor,
    x: Tensor,
    handle: Tensor,
    is_transposed: bool,
    rows: Sequence[int],
    shape: object,
) -> dict[str, Any]:
    return {"left": grad, "x": x, "handle": handle, "is_transposed": is_transposed, "rows": rows}


def _sampled_backward(
    needs: Sequence[bool],
    grad: Tensor,
    left: Tensor,
    x: Tensor,
    handle: Tensor,
    is_transposed: bool,
    rows: Sequence[int],
) -> list[Tensor | None]:
    where = handle, is_transposed, rows
    return [
        product(grad, x, *where, "sum", None, False)[0] if needs[0] else None,
        _adjoint(grad, left, *where, x.shape) if needs[1] else None,
    ]


_sampled = define(
    _sampled_product_,
    lambda grad, x, handle, is_transposed, rows, shape: x.new_empty(
        shape, dtype=promoted([grad, x])
    ),
    _keep_sampled,
    _sampled_backward,
)


def _matmul_backward_(
    grad: Tensor,
    values: Tensor,
    x: Tensor,
    handle: Tensor,
    is_transposed: bool,
    reduce: str,
    arg: Tensor | None,
    needs_values: bool,
    needs_x: bool,
) -> tuple[Tensor, Tensor]:
    bare = bare_at(handle, is_transposed)
    of_values, of_x = backward(grad, bare, values, x, reduce, arg, needs_values, needs_x)
    return or_empty(of_values, grad), or_empty(of_x, grad)


def _fake_backward(
    grad: Tensor,
    values: Tensor,
    x: Tensor,
    handle: Tensor,
    is_transposed: bool,
    reduce: str,
    arg: Tensor | None,
    needs_values: bool,
    needs_x: bool,
) -> tuple[Tensor, Tensor]:
    return grad.new_empty(values.shape if needs_values else 0), grad.new_empty(
        x.shape if needs_x else 0
    )


_both_gradients = define(_matmul_backward_, _fake_backward, *UNDIFFERENTIABLE)
