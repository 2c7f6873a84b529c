"""The functions on a matrix that is given as an `index` of shape (2, entries) and a `value`."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from sprat.torch._functional import propagate
from sprat.torch._structure import Edges
from sprat.torch.torch_sparse import _convert, _products
from sprat.torch.torch_sparse.tensor import SparseTensor

_Pair = tuple[Tensor, Any]


def _pair(src: SparseTensor) -> _Pair:
    row, col, value = src.coo()
    return torch.stack([row, col]), value


def coalesce(index: Tensor, value: Tensor | None, m: int, n: int, op: str = "add") -> _Pair:
    return _pair(SparseTensor.from_edge_index(index, value, (m, n)).coalesce(op))


def transpose(index: Tensor, value: Tensor | None, m: int, n: int, coalesced: bool = True) -> _Pair:
    return coalesce(index.flip(0), value, n, m) if coalesced else (index.flip(0), value)


def eye(m: int, dtype: torch.dtype | None = None, device: torch.device | None = None) -> _Pair:
    return _pair(_convert.eye(m, dtype=dtype, device=device))


def spmm(index: Tensor, value: Tensor, m: int, n: int, matrix: Tensor) -> Tensor:
    columns = matrix if matrix.dim() > 1 else matrix[:, None]
    if columns.shape[-2] != n:
        raise ValueError(f"spmm: matrix has shape {tuple(matrix.shape)}, but must have {n} rows")
    edges = Edges(index[1], index[0], n, m)
    product = propagate(columns.movedim(-2, 0), edges, weight=value)
    return product.movedim(0, -2).contiguous() if columns.dim() > 2 else product


def spspmm(
    indexA: Tensor,
    valueA: Tensor | None,
    indexB: Tensor,
    valueB: Tensor | None,
    m: int,
    k: int,
    n: int,
    coalesced: bool = False,
) -> _Pair:
    """The entries may be in any order, whatever `coalesced` says."""
    left = SparseTensor.from_edge_index(indexA, valueA, (m, k))
    return _pair(_products.spspmm(left, SparseTensor.from_edge_index(indexB, valueB, (k, n))))


def spadd(indexA: Tensor, valueA: Tensor, indexB: Tensor, valueB: Tensor, m: int, n: int) -> _Pair:
    return coalesce(torch.cat([indexA, indexB], 1), torch.cat([valueA, valueB]), m, n)


def to_torch_sparse(index: Tensor, value: Tensor, m: int, n: int) -> Tensor:
    return torch.sparse_coo_tensor(index, value, (m, n))


def from_torch_sparse(A: Tensor) -> _Pair:
    return A.indices(), A.values()


def to_scipy(index: Tensor, value: Tensor, m: int, n: int) -> Any:
    return _convert.to_scipy(SparseTensor.from_edge_index(index, value, (m, n), is_sorted=True))


def from_scipy(A: Any) -> _Pair:
    listed = A.tocoo()
    index = torch.stack([torch.as_tensor(x).long() for x in (listed.row, listed.col)])
    return index, torch.as_tensor(listed.data)
