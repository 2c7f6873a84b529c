"""Exchange with SciPy's sparse arrays and matrices."""

from __future__ import annotations

from typing import Any

import numpy as np

from sprat import _core
from sprat._arguments import DType, as_array, as_index


def from_scipy(x: Any, dtype: DType | None, copy: bool) -> _core.SparseTensor:
    """`x` in canonical form: in its own layout if sprat has that, and otherwise as CSR."""
    shape = tuple(map(int, x.shape))
    if x.format in ("csr", "csc", "bsr") and len(shape) == 2:
        nnz = max(int(x.indptr[-1]), 0) if len(x.indptr) else 0  # SciPy allows spare room
        indptr = as_index(x.indptr, "sparse: indptr")
        indices = as_index(x.indices[:nnz], "sparse: indices")
        values = as_array(x.data[:nnz], "sparse: data")
        arrays = (x.format, indptr, indices, values, shape, dtype)
        try:
            result = _core.compressed(*arrays, check=True, borrow=False, canonicalize=copy)
        except ValueError:
            if copy:
                raise
            # Invalid arrays raise again. Unsorted ones give a copy, which the caller refuses.
            result = _core.compressed(*arrays, check=True, borrow=False, canonicalize=True)
    else:
        listed = x.tocoo()
        indices = as_index(np.stack(listed.coords), "sparse: coords")
        result = _core.coo(indices, as_array(listed.data, "sparse: data"), shape, dtype, True)
        if x.format != "coo" and len(shape) == 2:
            result = result.to("csr")
        elif copy or not result.is_coalesced():
            result = result.coalesce()
    return result


def to_scipy(tensor: _core.SparseTensor) -> Any:
    import scipy.sparse  # noqa: PLC0415 (an optional dependency)

    if tensor.batch_dim or tensor.dense_dim:
        raise ValueError(f"to_scipy: SciPy has no batch or dense dimensions: {tensor.shape}")
    if tensor.dtype.itemsize == 2 and tensor.dtype.kind != "i":
        raise TypeError(f"to_scipy: SciPy has no {tensor.dtype}; use .astype('float32') first")
    if tensor.layout == "bsc":
        tensor = tensor.to("csr")
    values, indices = tensor.values.copy(), tensor.indices.copy()
    parts = (tuple(indices),) if tensor.layout == "coo" else (indices, tensor.indptr.copy())
    return getattr(scipy.sparse, f"{tensor.layout}_array")((values, *parts), shape=tensor.shape)
