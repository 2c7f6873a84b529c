"""Exchange with PyTorch's sparse tensors."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from sprat import _core
from sprat._arguments import Array, DType, as_array
from sprat._exchange._foreign import compressed_as_given

_LAYOUTS = {f"torch.sparse_{name}": name for name in ("csr", "csc", "bsr", "bsc", "coo")}


def is_sparse(x: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(x, torch.Tensor) and str(x.layout) in _LAYOUTS


def from_torch(x: Any, name: str, dtype: DType | None) -> tuple[_core.SparseTensor, Array]:
    """`x` in its own layout, and the values that `x` has."""
    if x.requires_grad:
        raise TypeError(
            f"{name} requires a gradient, which only sprat.torch records; or pass its .detach()"
        )
    layout, shape = _LAYOUTS[str(x.layout)], tuple(x.shape)
    if layout == "coo":
        values = as_array(x._values(), name)
        return _core.coo(as_array(x._indices(), name), values, shape, dtype, True), values
    by_rows = layout in ("csr", "bsr")
    indptr = as_array(x.crow_indices() if by_rows else x.ccol_indices(), name)
    indices = as_array(x.col_indices() if by_rows else x.row_indices(), name)
    values = as_array(x.values(), name)
    return compressed_as_given(layout, indptr, indices, values, shape, dtype), values


def to_torch(tensor: _core.SparseTensor, copy: bool) -> Any:
    import torch  # noqa: PLC0415 (an optional dependency)

    values = tensor.values.copy() if copy else tensor.values
    if not values.flags.writeable or min(values.strides) < 0:
        raise ValueError(
            "to_torch: copy=False, but PyTorch cannot view read-only or reversed values"
        )
    if tensor.layout == "coo":
        indices = tensor.indices.astype(np.int64)
        return torch.sparse_coo_tensor(
            as_tensor(indices),
            as_tensor(values),
            tensor.shape,
            is_coalesced=tensor.is_coalesced(),
            check_invariants=False,
        )
    by_rows = tensor.layout in ("csr", "bsr")
    indptr = tensor.crow_indices() if by_rows else tensor.ccol_indices()
    indices = tensor.col_indices() if by_rows else tensor.row_indices()
    return torch.sparse_compressed_tensor(
        _copied(indptr),
        _copied(indices),
        as_tensor(values.reshape(indices.shape + values.shape[1:])),
        tensor.shape,
        layout=getattr(torch, f"sparse_{tensor.layout}"),
        check_invariants=False,
    )


def _copied(index: Array) -> Any:
    """PyTorch checks the strides even of an index without elements, where NumPy's differ."""
    return as_tensor(index.ravel().copy()).reshape(index.shape)


def as_tensor(array: Array) -> Any:
    """The same memory as a torch tensor."""
    torch = sys.modules["torch"]
    if array.dtype.kind == "V":  # bfloat16, which torch does not know in NumPy
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)
