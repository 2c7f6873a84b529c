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
    indptr, indices = (as_array(part, name) for part in compressed_indices(x, layout))
    values = as_array(x.values(), name)
    return compressed_as_given(layout, indptr, indices, values, shape, dtype), values


def to_torch(tensor: _core.SparseTensor, copy: bool) -> Any:
    values = tensor.values.copy() if copy else tensor.values
    if not values.flags.writeable or min(values.strides) < 0:
        raise ValueError(
            "to_torch: copy=False, but PyTorch cannot view read-only or reversed values"
        )
    if tensor.layout == "coo":
        parts = [as_tensor(tensor.indices.astype(np.int64))]
    else:
        parts = [*map(_copied, compressed_indices(tensor, tensor.layout))]
    return on_parts(tensor.layout, parts, as_tensor(values), tensor.shape, tensor.is_coalesced())


def compressed_indices(x: Any, layout: str) -> tuple[Any, Any]:
    """As PyTorch shapes them. Its tensors and sprat's have the same methods."""
    by_rows = layout in ("csr", "bsr")
    return (x.crow_indices(), x.col_indices()) if by_rows else (x.ccol_indices(), x.row_indices())


def on_parts(layout: str, parts: list[Any], values: Any, shape: Any, is_coalesced: bool) -> Any:
    """PyTorch's tensor, on its index tensors and on values that are flat over the batch."""
    import torch  # noqa: PLC0415 (an optional dependency)

    options: dict[str, Any] = {"device": values.device, "check_invariants": False}
    if layout == "coo":
        return torch.sparse_coo_tensor(
            parts[0], values, shape, is_coalesced=is_coalesced, **options
        )
    batched = values.view(*parts[1].shape, *values.shape[1:])
    own = getattr(torch, f"sparse_{layout}")
    return torch.sparse_compressed_tensor(parts[0], parts[1], batched, shape, layout=own, **options)


def _copied(index: Array) -> Any:
    """PyTorch checks the strides even of an index without elements, where NumPy's differ."""
    return as_tensor(index.ravel().copy()).reshape(index.shape)


def as_tensor(array: Array) -> Any:
    """The same memory as a torch tensor."""
    import torch  # noqa: PLC0415 (an optional dependency)

    if array.dtype.kind == "V":  # bfloat16, which torch does not know in NumPy
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)
