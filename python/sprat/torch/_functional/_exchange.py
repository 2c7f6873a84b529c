"""To and from PyTorch's own sparse tensors, which have first derivatives only."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

import sprat
from sprat._sparse import _operands
from sprat.torch import _compat
from sprat.torch._bridge import needs_gradient, on_core
from sprat.torch._functional._steps import coalesced, lifted, lowered, values_at
from sprat.torch._tensor import SparseTensor


class _Converted(torch.autograd.Function):
    """The result of a conversion, whose gradient is converted back."""

    @staticmethod
    def forward(ctx: Any, parts: tuple[Tensor, Callable[[Tensor], Tensor]], _: Tensor) -> Tensor:
        result, ctx.back = parts
        return result

    @staticmethod
    @_compat.uncompiled
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:
        return None, ctx.back(grad)


_converted: Callable[..., Tensor] = _Converted.apply


def from_torch(x: Tensor, name: str) -> SparseTensor:
    """It is checked, and if it requires a gradient, that is a sparse tensor of the same layout."""
    native = _operands.as_sparse(x.detach().cpu(), name)
    a: SparseTensor = lifted(sprat.SparseTensor(native), shares=True).to(x.device)
    if not needs_gradient(x):
        return a
    a = a.copy() if a._pattern.is_unique else coalesced(a)
    pattern = a._pattern
    parts = a.values, lambda grad: to_torch(SparseTensor(pattern, grad), True)
    return a.with_values(_converted(parts, x))


@on_core
def to_torch(a: SparseTensor, copy: bool) -> Tensor:
    if not needs_gradient(a) and not _compat.is_transformed():
        return lowered(a).to_torch(copy=copy).to(a.device)
    if not copy:
        raise ValueError("to_torch: copy=False, but a view could not have a gradient")
    unique = a if a.is_coalesced else coalesced(a)
    mask = unique.detach()

    def back(grad: Tensor) -> Tensor:
        return values_at(grad if grad.layout == torch.strided else from_torch(grad, "grad"), mask)

    return _converted((lowered(mask).to_torch().to(a.device), back), unique.values)


@on_core
def without_gradient(a: SparseTensor, name: str, **options: object) -> Any:
    """That method of `sprat`'s tensor."""
    if needs_gradient(a):
        raise TypeError(f"{name}: the tensor requires a gradient; use its .detach()")
    return getattr(lowered(a), name)(**options)
