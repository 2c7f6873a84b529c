"""PyTorch's gathers of rows on a GPU, on sprat where that is faster.

PyTorch starts a block of threads for each row of whole 16-byte vectors, and a GPU takes longer to
start one than to copy a row under 1 KiB. As on the CPU, these stand beneath autograd.
"""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

import torch
from torch import Tensor

from sprat._accelerate import Report, UnsuitedError
from sprat._thresholds import GPU_GATHERED_ROWS
from sprat.torch._accelerate._kernels import INDEX_DTYPES, Override, expect_floats, overriding
from sprat.torch._backends import backend_for, reference
from sprat.torch._graph import Graph
from sprat.torch._shapes import whole_rows

_SLOW_ROW_BYTES = range(16, 1024, 16)


def overridden(report: Report) -> contextlib.AbstractContextManager[None]:
    return overriding(_OVERRIDES if torch.backends.cuda.is_built() else {}, "CUDA", report)


def _index_select(x: Tensor, dim: int, index: Tensor, wraps: bool = False) -> Tensor:
    expect_floats(x)
    if index.dtype not in INDEX_DTYPES or index.dim() != 1 or index.device != x.device:
        raise UnsuitedError("arguments that sprat does not take")
    if x.dim() < 2 or dim not in (0, -x.dim()) or not (x.numel() and x.is_contiguous()):
        raise UnsuitedError("not whole, contiguous rows")
    if x.nbytes // x.shape[0] not in _SLOW_ROW_BYTES:
        raise UnsuitedError("rows that PyTorch gathers as quickly")
    if (backend := backend_for(x)) is reference:
        raise UnsuitedError("no kernels for its device")
    if wraps:
        index = torch.where(index < 0, index.long() + x.shape[0], index)
    out = x.new_empty((index.shape[0], *x.shape[1:]))
    backend.index_select(out, x, 0, False, Graph(None, index))
    return out


def _gather(x: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor:
    if (line := whole_rows(x, index, 0)) is None:
        raise UnsuitedError("not whole, contiguous rows")
    return _index_select(x, dim, line)


def _index(x: Tensor, subscripts: Sequence[Tensor]) -> Tensor:
    return _index_select(x, 0, subscripts[0], wraps=True)


def _subscripted(x: Tensor, subscripts: Sequence[Tensor | None]) -> int:
    return subscripts[0].numel() if len(subscripts) == 1 and subscripts[0] is not None else 0


def _rows(x: Tensor, dim: int, index: Tensor) -> int:
    return index.shape[0] if index.dim() else 0


_OVERRIDES = {
    "gather": Override(_gather, _rows, GPU_GATHERED_ROWS),
    "index.Tensor": Override(_index, _subscripted, GPU_GATHERED_ROWS),
    "index_select": Override(_index_select, _rows, GPU_GATHERED_ROWS),
}
