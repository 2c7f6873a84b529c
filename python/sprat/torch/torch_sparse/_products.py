"""Matrix products."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.jit import is_scripting  # type: ignore[attr-defined]

from sprat.torch import _functional
from sprat.torch.torch_sparse import _steps
from sprat.torch.torch_sparse.tensor import SparseTensor, value_or_ones


def matmul(src: SparseTensor, other: Tensor, reduce: str = "sum") -> Tensor:
    """By a dense matrix or a batch of them; or outside TorchScript by another sparse tensor."""
    if not is_scripting() and isinstance(other, SparseTensor):
        return spspmm(src, other, reduce)
    return spmm(src, other, reduce)


def spmm(src: SparseTensor, other: Tensor, reduce: str = "sum") -> Tensor:
    """ "sum", "mean", "min" or "max" over each row's entries, or 0 if it has none."""
    own, (rowptr, col, value) = src.storage, src.csr()
    if (other.requires_grad or src.requires_grad()) and torch.is_grad_enabled():
        return _steps.product(
            rowptr, col, value, other, reduce, own.row(), own.colptr(), own.csr2csc()
        )
    return _steps.product(rowptr, col, value, other, reduce)


def spmm_sum(src: SparseTensor, other: Tensor) -> Tensor:
    return spmm(src, other, "sum")


def spmm_mean(src: SparseTensor, other: Tensor) -> Tensor:
    return spmm(src, other, "mean")


def spmm_min(src: SparseTensor, other: Tensor) -> tuple[Tensor, ...]:
    return _steps.product_with_arg(*src.csr(), other, "min")


def spmm_max(src: SparseTensor, other: Tensor) -> tuple[Tensor, ...]:
    return _steps.product_with_arg(*src.csr(), other, "max")


def spspmm(src: SparseTensor, other: SparseTensor, reduce: str = "sum") -> SparseTensor:
    """It has values if either has."""
    if reduce not in ("sum", "add"):
        raise NotImplementedError(f"a product of sparse tensors is a sum, not {reduce!r}")
    dtype = (src if src.has_value() else other).dtype()
    left, right = (
        _functional.coo(torch.stack(x.coo()[:2]), value_or_ones(x.storage, dtype), x.sizes()).to(
            "csr"
        )
        for x in (src, other)
    )
    product = _functional.matmul(left, right)
    value = product.values if src.has_value() or other.has_value() else None
    rowptr, col = product.indptr.long(), product.indices.long()
    return SparseTensor(None, rowptr, col, value, (src.size(0), other.size(1)), True, True)


spmm_add, spspmm_sum, spspmm_add = spmm_sum, spspmm, spspmm
