"""To and from the sparse matrices of PyTorch and SciPy."""

from __future__ import annotations

from importlib import import_module
from typing import Any

import torch
from torch import Tensor

from sprat.torch.torch_sparse._join import to_symmetric
from sprat.torch.torch_sparse._select import permute
from sprat.torch.torch_sparse.storage import get_layout
from sprat.torch.torch_sparse.tensor import SparseTensor, value_or_ones


def eye(
    M: int,
    N: int | None = None,
    has_value: bool = True,
    dtype: torch.dtype | None = None,
    device: torch.device | None = None,
    fill_cache: bool = False,
) -> SparseTensor:
    sizes = M, M if N is None else N
    index = torch.arange(min(sizes), device=device)
    value = torch.ones(len(index), dtype=dtype, device=device) if has_value else None
    identity = SparseTensor(index, None, index, value, sizes, True, True)
    if fill_cache:
        identity.storage.fill_cache_()
    return identity


def from_torch_sparse_coo_tensor(mat: Tensor, has_value: bool = True) -> SparseTensor:
    mat = mat.coalesce()
    value, sizes = mat.values() if has_value else None, (mat.shape[0], mat.shape[1])
    return SparseTensor.from_edge_index(mat.indices(), value, sizes, True, True)


def from_torch_sparse_csr_tensor(mat: Tensor, has_value: bool = True) -> SparseTensor:
    value, sizes = mat.values() if has_value else None, (mat.shape[0], mat.shape[1])
    return SparseTensor(
        None, mat.crow_indices(), mat.col_indices().long(), value, sizes, True, True
    )


def to_torch_sparse_csc_tensor(src: SparseTensor, dtype: torch.dtype | None = None) -> Tensor:
    colptr, row, value = src.set_value(value_or_ones(src.storage, dtype)).csc()
    assert value is not None
    return torch.sparse_csc_tensor(colptr, row, value, src.sizes())


def from_scipy(mat: Any, has_value: bool = True) -> SparseTensor:
    rows = mat.tocsr()
    rowptr, col = torch.tensor(rows.indptr).long(), torch.tensor(rows.indices).long()
    return SparseTensor(
        None, rowptr, col, torch.tensor(rows.data) if has_value else None, rows.shape
    )


def to_scipy(src: SparseTensor, layout: str | None = None, dtype: torch.dtype | None = None) -> Any:
    scipy, form = import_module("scipy.sparse"), get_layout(layout)
    parts = getattr(src.set_value(value_or_ones(src.storage, dtype)), form)()
    first, second, value = (x.numpy(force=True) for x in parts)
    arrays = (value, (first, second)) if form == "coo" else (value, second, first)
    return getattr(scipy, f"{form}_matrix")(arrays, src.sizes())


def reverse_cuthill_mckee(
    src: SparseTensor, is_symmetric: bool | None = None
) -> tuple[SparseTensor, Tensor]:
    """SciPy's ordering for a narrow band, and the symmetric matrix in that order."""
    if not (src.is_symmetric() if is_symmetric is None else is_symmetric):
        src = to_symmetric(src)
    order = import_module("scipy.sparse.csgraph").reverse_cuthill_mckee(to_scipy(src, "csr"), True)
    perm = torch.tensor(order.copy(), device=src.device()).long()
    return permute(src, perm), perm
