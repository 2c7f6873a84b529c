"""Parts of a matrix, its transpose, and its diagonals."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from sprat.torch.torch_sparse import _steps
from sprat.torch.torch_sparse.storage import SparseStorage, get_layout
from sprat.torch.torch_sparse.tensor import SparseTensor, dimension, value_or_ones


def values_at(src: SparseTensor, entries: Tensor) -> Tensor | None:
    value = src.storage.value()
    return None if value is None else value.index_select(0, entries)


def t(src: SparseTensor) -> SparseTensor:
    own, (colptr, row, value) = src.storage, src.csc()
    flipped = SparseStorage(
        None,
        colptr,
        row,
        value,
        (src.size(1), src.size(0)),
        colptr=own._rowptr,
        csr2csc=own._csc2csr,
        csc2csr=own._csr2csc,
        is_sorted=True,
        trust_data=True,
    )
    return SparseTensor(storage=flipped)


def index_select_nnz(src: SparseTensor, idx: Tensor, layout: str | None = None) -> SparseTensor:
    """The entries with those places in the layout's order."""
    entries = src.storage.csr2csc()[idx] if get_layout(layout) == "csc" else idx
    row, col, value = src.coo()
    chosen = None if value is None else value[entries]
    return SparseTensor(row[entries], None, col[entries], chosen, src.sparse_sizes(), False, True)


def masked_select_nnz(src: SparseTensor, mask: Tensor, layout: str | None = None) -> SparseTensor:
    entries = _positions(value_or_ones(src.storage.set_value(mask, layout)), src.nnz())
    row, col = src.storage.row()[entries], src.storage.col()[entries]
    return SparseTensor(row, None, col, values_at(src, entries), src.sparse_sizes(), True, True)


def _positions(mask: Tensor, size: int) -> Tensor:
    if mask.dim() != 1 or mask.numel() != size:
        raise IndexError(f"the mask has shape {mask.shape}, but must have {size} elements")
    return mask.nonzero()[:, 0]


def index_select(src: SparseTensor, dim: int, idx: Tensor) -> SparseTensor:
    dim = dimension(src, dim)
    if idx.dim() != 1:
        raise ValueError(f"index_select: idx must be 1-d, but has shape {idx.shape}")
    if dim > 1:
        return src.set_value(
            value_or_ones(src.storage).movedim(dim - 1, 0)[idx].movedim(0, dim - 1)
        )
    return _rows(src, idx) if dim == 0 else t(_rows(t(src), idx))


def _rows(src: SparseTensor, idx: Tensor) -> SparseTensor:
    starts, ends = src.storage.rowptr()[:-1][idx], src.storage.rowptr()[1:][idx]
    rowptr = torch.cat([starts.new_zeros([1]), (ends - starts).cumsum(0)])
    row = _steps.index_of(rowptr, int(rowptr[-1]))
    entries = torch.arange(row.numel(), device=row.device) + (starts - rowptr[:-1])[row]
    col, sizes = src.storage.col()[entries], (idx.numel(), src.size(1))
    return SparseTensor(row, rowptr, col, values_at(src, entries), sizes, True, True)


def masked_select(src: SparseTensor, dim: int, mask: Tensor) -> SparseTensor:
    return index_select(src, dim, _positions(mask, src.size(dimension(src, dim))))


def narrow(src: SparseTensor, dim: int, start: int, length: int) -> SparseTensor:
    dim = dimension(src, dim)
    first = start + src.size(dim) if start < 0 else start
    if first < 0 or length < 0 or first + length > src.size(dim):
        raise IndexError(f"{length} from {start} are out of range for size {src.size(dim)}")
    if dim != 1:
        return index_select(src, dim, torch.arange(first, first + length, device=src.device()))
    col = src.storage.col()
    row, col, value = masked_select_nnz(src, (col >= first) & (col < first + length)).coo()
    return SparseTensor(row, None, col - first, value, (src.size(0), length), True, True)


def select(src: SparseTensor, dim: int, idx: int) -> SparseTensor:
    """It keeps the dimension, with size 1."""
    return narrow(src, dim, idx, 1)


def permute(src: SparseTensor, perm: Tensor) -> SparseTensor:
    """Both its rows and its columns."""
    return index_select(index_select(src, 0, perm), 1, perm)


def subscript(src: SparseTensor, key: Any) -> SparseTensor:
    """Each part of the key chooses along its own dimension, and none removes one."""
    parts = list(key) if isinstance(key, tuple) else [key]
    gaps = [i for i, part in enumerate(parts) if part is ...]
    if len(gaps) > 1 or len(parts) - len(gaps) > src.dim():
        raise IndexError(f"too many indices for a sparse tensor of shape {src.sizes()}")
    for gap in gaps:
        parts[gap : gap + 1] = [slice(None)] * (src.dim() - len(parts) + 1)
    for dim, part in enumerate(parts):
        if not isinstance(part, slice):
            index = torch.as_tensor(part, device=src.device())
            if index.dtype == torch.bool:
                src = masked_select(src, dim, index)
            else:
                src = index_select(
                    src, dim, torch.atleast_1d(index if index.numel() else index.long())
                )
        elif (chosen := range(src.size(dim))[part]).step != 1:
            src = index_select(
                src, dim, torch.tensor(chosen, dtype=torch.int64, device=src.device())
            )
        elif len(chosen) < src.size(dim):
            src = narrow(src, dim, chosen.start, len(chosen))
    return src


def remove_diag(src: SparseTensor, k: int = 0) -> SparseTensor:
    return masked_select_nnz(src, src.storage.col() - src.storage.row() != k)


def set_diag(src: SparseTensor, values: Tensor | None = None, k: int = 0) -> SparseTensor:
    """The whole of diagonal `k` is stored. It has `values`, or 1, if the tensor has values."""
    row, col, value = remove_diag(src, k).coo()
    first = max(-k, 0)
    rows = torch.arange(first, max(first, min(src.size(0), src.size(1) - k)), device=row.device)
    if value is not None:
        diagonal = value.new_ones([rows.numel()] + src.sizes()[2:])  # noqa: RUF005 (TorchScript)
        value = torch.cat([value, diagonal if values is None else diagonal.copy_(values)])
    row, col = torch.cat([row, rows]), torch.cat([col, rows + k])
    return SparseTensor(row, None, col, value, src.sparse_sizes(), False, True)


def fill_diag(src: SparseTensor, fill_value: float, k: int = 0) -> SparseTensor:
    return set_diag(src, torch.full([1], fill_value, dtype=src.dtype()), k)


def get_diag(src: SparseTensor) -> Tensor:
    row, value = src.storage.row(), value_or_ones(src.storage)
    entries = (row == src.storage.col()).nonzero()[:, 0]
    shape = [min(src.size(0), src.size(1))] + src.sizes()[2:]  # noqa: RUF005 (TorchScript)
    return value.new_zeros(shape).index_put_([row[entries]], value[entries])
