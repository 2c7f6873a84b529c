"""A tensor's elements as they are now, without a copy unless the tensor is then written to."""

from __future__ import annotations

import functools
import weakref

import torch
from torch import Tensor

from sprat.torch import _compat


def borrowed(x: Tensor) -> tuple[int, object] | None:
    """Their address, and their owner. None if they must be copied.

    So they must if their memory is shared with NumPy, a file or another process, which would not
    follow when a write moves it; or if a program could break it by `resize_` while it is lent.
    """
    storage = x.untyped_storage()
    if not storage.resizable() or storage.is_shared() or x.is_pinned():
        return None
    # A graph keeps them past this call. A tensor that requires a gradient cannot be resized.
    if torch.is_grad_enabled() and not x.requires_grad and not _may_grow_while_lent():
        return None
    lender = _LENDERS.get(id(storage)) or _LENDERS.setdefault(id(storage), _Lender(storage))
    address, copy = _compat.lazy_clone(x)
    return address, _Loan(copy, lender)


class _Lender:
    """After its last loan, asking for a storage's address makes it ordinary again, for free."""

    def __init__(self, storage: torch.UntypedStorage) -> None:
        self._storage = storage

    def __del__(self) -> None:
        self._storage.data_ptr()


class _Loan:
    def __init__(self, copy: Tensor, lender: _Lender) -> None:
        self._copy, self._lender = copy, lender

    def __del__(self) -> None:
        del self._copy  # first, or the lender would have to copy


_LENDERS: weakref.WeakValueDictionary[int, _Lender] = weakref.WeakValueDictionary()


@functools.cache
def _may_grow_while_lent() -> bool:
    """In PyTorch 2.13, a write then fails an internal assertion."""
    x = torch.zeros(1, device="cpu")
    _compat.lazy_clone(x)
    try:
        x.resize_(99).zero_()
    except RuntimeError:
        return False
    return True
