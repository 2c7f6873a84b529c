"""A call on PyTorch's sparse tensors: its operands as sprat's, and its result as PyTorch's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from sprat.torch import _compat
from sprat.torch._functional._exchange import LAYOUTS, assembled, from_torch, index_dtype_of
from sprat.torch._tensor import SparseTensor

_NAMES = {torch.strided: "dense", **LAYOUTS}


class Call(NamedTuple):
    tensors: Sequence[Tensor]
    """The operands that have dimensions. One at least is sparse."""
    layouts: str
    """Theirs, as in "coo dense"."""
    arguments: Sequence[Any]
    options: dict[str, Any]

    @property
    def sparse(self) -> list[Tensor]:
        return [x for x in self.tensors if x.layout is not torch.strided]

    def given(self, place: int, name: str) -> Any:
        return self.arguments[place] if place < len(self.arguments) else self.options.get(name)


def call_of(arguments: Sequence[Any], options: dict[str, Any]) -> Call | None:
    """None unless it has a sparse operand, and all are PyTorch's ordinary tensors on the CPU."""
    given = arguments[0] if isinstance(arguments[0], (list, tuple)) else arguments
    tensors, layouts = [], []
    for x in given:
        if isinstance(x, Tensor):
            if not (_compat.is_plain(x) and x.is_cpu and x.layout in _NAMES):
                return None
            if x.dim() or x.layout is not torch.strided:
                tensors.append(x)
                layouts.append(_NAMES[x.layout])
    is_dense = layouts.count("dense") == len(layouts)
    return None if is_dense else Call(tensors, " ".join(layouts), arguments, options)


def as_own(x: Any, is_canonical: bool = False) -> Any:
    if isinstance(x, list) and x and isinstance(x[0], Tensor):
        return [as_own(each) for each in x]
    is_sparse = isinstance(x, Tensor) and x.layout is not torch.strided
    return from_torch(x, "a sparse operand", is_canonical) if is_sparse else x


def as_torch(result: Any, operands: Sequence[Tensor]) -> Tensor:
    """On memory of its own, which a program may write to and resize."""
    if isinstance(result, Tensor):
        return result
    sparse = [x for x in operands if x.layout is not torch.strided]
    own = result.values.untyped_storage()
    if not own.resizable() or any(own is _values_of(x).untyped_storage() for x in operands):
        result = result.copy()
    if result.batch_dim and not _has_equal_members(result):
        result = result.to("coo")
    return assembled(result, index_dtype_of(sparse[0]))


def _values_of(x: Tensor) -> Tensor:
    if x.layout is torch.strided:
        return x
    return _compat.stored_values(x) if x.is_sparse else x.detach().values()


def _has_equal_members(a: SparseTensor) -> bool:
    """PyTorch's compressed layouts need as many entries in each member of a batch."""
    indptr, members = a.indptr, torch.Size(a.shape[: a.batch_dim]).numel()
    counts = indptr[:: max((len(indptr) - 1) // max(members, 1), 1)].diff()
    return len(counts.unique()) < 2
