"""To and from the sparse matrices of PyTorch and SciPy."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import torch
from torch import Tensor

from sprat.torch import _compat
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


# `ToSparseTensor` gives one of PyTorch's CSR tensors until PyG finds this package. So programs that
# were written for that may still use it as one.

_OF_CSR_TENSOR = (
    *("crow_indices", "col_indices", "values", "_nnz", "transpose", "layout"),
    *("is_sparse", "is_sparse_csr", "to_sparse", "to_sparse_coo", "to_sparse_csr", "to_sparse_csc"),
)


def as_csr_tensor(x: Any) -> Any:
    if isinstance(x, list | tuple):
        return type(x)(map(as_csr_tensor, x))
    if not isinstance(x, SparseTensor):
        return x
    return x.set_value(value_or_ones(x.storage)).coalesce().to_torch_sparse_csr_tensor()


def of_csr_tensor(src: SparseTensor, name: str) -> Any:
    if name in ("shape", "ndim"):
        return src.size() if name == "shape" else src.dim()
    if name in _OF_CSR_TENSOR:
        return getattr(as_csr_tensor(src), name)
    raise AttributeError(f"a SparseTensor has no attribute {name!r}")


def torch_function(
    kind: type, function: Any, kinds: Any, arguments: Sequence[Any] = (), options: Any = None
) -> Any:
    if function in (Tensor.add, Tensor.mul):  # Python then tries the reflected method
        return NotImplemented
    if isinstance(function, torch.ScriptMethod | torch.ScriptFunction):  # which take it as it is
        with _compat.without_torch_functions():
            return function(*arguments, **options or {})
    given = {key: as_csr_tensor(x) for key, x in (options or {}).items()}
    return function(*as_csr_tensor(arguments), **given)
