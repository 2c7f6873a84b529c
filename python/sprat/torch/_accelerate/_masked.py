"""`torch.masked`'s reductions, which refuse most sparse tensors before any operator runs."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

from sprat._accelerate import Report, replaced
from sprat.torch import _compat
from sprat.torch._accelerate._sparse_call import Call, as_own, as_torch, call_of
from sprat.torch._bridge import needs_gradient, on_core
from sprat.torch._functional import reduce_stored, sparse_mask


@contextlib.contextmanager
def overridden(report: Report) -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        for name in ("sum", "prod", "amax", "amin"):
            undo.enter_context(replaced(torch.masked, name, partial(_reducing, name, report)))
        yield


def _reducing(name: str, report: Report, stock: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def reduce(input: Any, dim: Any = None, *, mask: Any = None, **options: Any) -> Tensor:
        call = None if _compat.is_captured() else call_of((input, mask), options)
        result = _reduced(name, call, dim, **options) if call and _is_lacking(name, call) else None
        if result is None:
            return stock(input, dim, mask=mask, **options)
        report.taken[f"masked.{name}"] += 1
        return result

    vars(reduce)["__prepare_scriptable__"] = lambda: stock
    return reduce


def _is_lacking(name: str, call: Call) -> bool:
    if len(call.sparse) < 2 or call.tensors[0].shape != call.tensors[1].shape:
        return False
    x, compares = call.tensors[0], name in ("amax", "amin")
    if needs_gradient(x) or x.dense_dim() or (compares and x.dtype is torch.bool):
        return True
    is_by_rows = call.layouts == "csr csr" and x.dim() == 2 and call.options.get("keepdim")
    return not (x.is_sparse or (is_by_rows and not compares))


@on_core
def _reduced(name: Any, call: Call, dim: Any, **options: Any) -> Tensor | None:
    """None if the mask takes only part of an entry's dense dimensions."""
    x, mask = map(as_own, call.tensors)
    chosen = mask.to("coo").drop_zeros()
    if not chosen.values.all():
        return None
    return as_torch(reduce_stored(sparse_mask(x, chosen), name, dim, **options), call.tensors)
