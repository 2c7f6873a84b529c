"""To and from PyTorch's own sparse tensors. Each conversion is the other's derivative."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

import sprat
from sprat import _core
from sprat._arguments import Array, Layout
from sprat._exchange._torch import compressed_indices, on_parts
from sprat._known import KNOWN
from sprat._sparse import _operands
from sprat.torch import _compat
from sprat.torch._bridge import needs_gradient, on_core, to_array
from sprat.torch._functional._steps import coalesced, lifted, lowered, values_at
from sprat.torch._pattern import Pattern
from sprat.torch._tensor import SparseTensor

LAYOUTS: dict[torch.layout, Layout] = {
    torch.sparse_coo: "coo",
    torch.sparse_csr: "csr",
    torch.sparse_csc: "csc",
    torch.sparse_bsr: "bsr",
    torch.sparse_bsc: "bsc",
}


class _Converted(torch.autograd.Function):
    """The result of a conversion, whose gradient is converted back."""

    @staticmethod
    def forward(ctx: Any, parts: tuple[Tensor, Callable[[Tensor], Tensor]], _: Tensor) -> Tensor:
        result, ctx.back = parts
        return result

    @staticmethod
    @_compat.uncompiled
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:
        return None, ctx.back(grad)


_converted: Callable[..., Tensor] = _Converted.apply


def index_dtype_of(x: Tensor) -> torch.dtype:
    return torch.int64 if x.is_sparse else compressed_indices(x, LAYOUTS[x.layout])[0].dtype


class _KnownPattern:
    def __init__(self, tensor: _core.SparseTensor, narrows: bool) -> None:
        own = sprat.SparseTensor(tensor)
        if narrows and max(own.nnz, *own.shape, 0) < 2**31:
            own = own.astype(None, "int32", copy=False)
        self.pattern = Pattern.of(own._native)
        parts = [own.indices] if own.layout == "coo" else compressed_indices(own, own.layout)
        self.indices: list[Array] = [part.ravel() for part in parts]
        self.nbytes = 5 * sum(part.nbytes for part in self.indices)


def _viewed(x: Tensor, narrows: bool = True) -> SparseTensor:
    """On its values, with no gradient, and with the sorts of any earlier tensor of its pattern.

    Raises:
        ValueError: It breaks an invariant, as compressed indices that are not sorted do.
    """
    owner, x, layout, shape = x, x.detach(), LAYOUTS[x.layout], tuple(x.shape)
    if layout == "coo":
        values, parts = _compat.stored_values(x), [to_array(_compat.stored_indices(x))]
    else:
        values, parts = x.values(), [*map(to_array, compressed_indices(x, layout))]

    def checked() -> _KnownPattern:
        if layout == "coo":
            return _KnownPattern(_core.coo(parts[0], to_array(values), shape, None, True), narrows)
        flags = {"check": True, "borrow": False, "canonicalize": False}
        return _KnownPattern(
            _core.compressed(layout, parts[0], parts[1], to_array(values), shape, None, **flags),
            narrows,
        )

    index_dtype = None if narrows else parts[0].dtype
    form = layout, shape, values.shape, index_dtype, *(part.shape for part in parts)
    known = KNOWN.get(form, [part.ravel() for part in parts], checked)
    KNOWN.hold(owner, known)
    flat = values if layout == "coo" else values.flatten(0, parts[0].ndim - 1)
    return SparseTensor(known.pattern, flat.detach())  # Dynamo fails on a view of a sparse tensor


def from_torch(
    x: Tensor, name: str, is_canonical: bool = False, narrows: bool = True
) -> SparseTensor:
    """It is checked, and if it requires a gradient, that is a sparse tensor of the same layout.

    Compressed indices are sorted if they must be, unless it is said that it `is_canonical`. If it
    `narrows`, they may become int32, so that every later call reads half the bytes.
    """
    try:
        a = _viewed(x if x.is_cpu else x.detach().cpu(), narrows).to(x.device)
    except (IndexError, ValueError):
        if is_canonical:
            raise
        native = _operands.as_sparse(x.detach().cpu(), name)
        a = lifted(sprat.SparseTensor(native), shares=True).to(x.device)
    if not needs_gradient(x):
        return a
    a = a.copy() if a._pattern.is_unique else coalesced(a)
    pattern, index_dtype = a._pattern, index_dtype_of(x)
    parts = a.values, lambda grad: assembled(SparseTensor(pattern, grad.clone()), index_dtype)
    return a.with_values(_converted(parts, x))


@on_core
def to_torch(a: SparseTensor, copy: bool) -> Tensor:
    if copy:
        return assembled(a.copy(), a.index_dtype)
    if needs_gradient(a) or _compat.is_transformed():
        raise ValueError("to_torch: copy=False, but a view could not have a gradient")
    return lowered(a).to_torch(copy=False).to(a.device)


@on_core
def assembled(a: SparseTensor, index_dtype: torch.dtype) -> Tensor:
    """On its values, which nothing else may hold, and on indices that PyTorch may resize."""
    if needs_gradient(a) or _compat.is_transformed():
        unique = a if a.is_coalesced else coalesced(a)
        mask = unique.detach()
        return _converted((_on_values(mask, index_dtype), partial(_at, mask)), unique.values)
    return _on_values(a.detach(), index_dtype)


@on_core
def with_gradient(x: Tensor, values: Tensor) -> Tensor:
    """A compressed tensor without a gradient, as a function of the `values` that it was made of."""
    mask, shape = _viewed(x), values.shape
    return _converted((x, lambda grad: _at(mask, grad).reshape(shape)), values)


def _at(mask: SparseTensor, grad: Tensor) -> Tensor:
    return values_at(grad if grad.layout == torch.strided else from_torch(grad, "grad"), mask)


def _on_values(a: SparseTensor, index_dtype: torch.dtype) -> Tensor:
    if a.layout == "coo":
        parts = [a.indices.long()]
    else:
        parts = [part.to(index_dtype) for part in compressed_indices(a, a.layout)]
    values = a.values.resolve_conj().contiguous()
    result: Tensor = on_parts(a.layout, parts, values, a.shape, a.is_coalesced)
    return result


@on_core
def without_gradient(a: SparseTensor, name: str, **options: object) -> Any:
    """That method of `sprat`'s tensor."""
    if needs_gradient(a):
        raise TypeError(f"{name}: the tensor requires a gradient; use its .detach()")
    return getattr(lowered(a), name)(**options)
