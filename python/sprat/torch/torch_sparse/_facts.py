"""The small methods that are not also functions of the package."""

from __future__ import annotations

import torch
from torch import Tensor

from sprat.torch.torch_sparse._select import t
from sprat.torch.torch_sparse.tensor import SparseTensor


def equals(src: SparseTensor, other: object) -> bool:
    if not isinstance(other, SparseTensor) or src.sizes() != other.sizes():
        return False
    pairs = zip(src.coo(), other.coo(), strict=True)
    return all(a is b if a is None or b is None else torch.equal(a, b) for a, b in pairs)


def describe(src: SparseTensor) -> str:
    parts = zip(("row", "col", "val"), src.coo(), strict=True)
    lines = [f"{name}={x!r}" for name, x in parts if x is not None]
    lines.append(f"size={tuple(src.sizes())}, nnz={src.nnz()}, density={density(src):.2%}")
    return "SparseTensor(" + ",\n".join(lines).replace("\n", "\n" + " " * 13) + ")"


def density(src: SparseTensor) -> float:
    return src.nnz() / max(src.size(0) * src.size(1), 1)


def sparsity(src: SparseTensor) -> float:
    return 1 - density(src)


def avg_row_length(src: SparseTensor) -> float:
    return src.nnz() / src.size(0)


def avg_col_length(src: SparseTensor) -> float:
    return src.nnz() / src.size(1)


def _from_diagonal(src: SparseTensor) -> Tensor:
    return (src.storage.row() - src.storage.col()).abs()


def bandwidth(src: SparseTensor) -> int:
    return int(_from_diagonal(src).max())


def avg_bandwidth(src: SparseTensor) -> float:
    return int(_from_diagonal(src).sum()) / src.nnz()


def bandwidth_proportion(src: SparseTensor, bandwidth: int) -> float:
    return int((_from_diagonal(src) <= bandwidth).sum()) / src.nnz()


def is_quadratic(src: SparseTensor) -> bool:
    return src.size(0) == src.size(1)


def is_symmetric(src: SparseTensor) -> bool:
    return is_quadratic(src) and equals(t(t(src)), t(src))


def is_floating_point(src: SparseTensor) -> bool:
    return src.dtype().is_floating_point


def requires_grad_(
    src: SparseTensor, requires_grad: bool = True, dtype: torch.dtype | None = None
) -> SparseTensor:
    if requires_grad and not src.has_value():
        src.fill_value_(1.0, dtype)
    if (value := src.storage.value()) is not None:
        value.requires_grad_(requires_grad)
    return src


def detach_(src: SparseTensor) -> SparseTensor:
    return src.set_value_(src.detach().storage.value())


def fill_cache_(src: SparseTensor) -> SparseTensor:
    src.storage.fill_cache_()
    return src


def clear_cache_(src: SparseTensor) -> SparseTensor:
    src.storage.clear_cache_()
    return src
