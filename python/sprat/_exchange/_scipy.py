"""Exchange with SciPy's sparse arrays and matrices."""

from __future__ import annotations

import re
import sys
from types import FrameType
from typing import Any

import numpy as np

from sprat import _core
from sprat._arguments import Array, DType, as_array, as_index
from sprat._exchange._foreign import compressed_as_given

_OPERATOR = re.compile("__(r?(add|sub|mul|matmul|truediv)|eq|ne|lt|le|gt|ge)__")


def is_sparse(x: object) -> bool:
    module = sys.modules.get("scipy.sparse")
    return module is not None and bool(module.issparse(x))


def is_matrix(x: object) -> bool:
    """Whether it is of the older classes, such as `csr_matrix`, whose `*` is the matrix product."""
    module = sys.modules.get("scipy.sparse")
    return module is not None and isinstance(x, module.spmatrix)


def is_in_operator(frame: FrameType | None) -> bool:
    """Whether this is SciPy's code for an operator, such as `*` or `@`, and not for a method."""
    while frame is not None and frame.f_globals.get("__package__") == "scipy.sparse":
        if _OPERATOR.fullmatch(frame.f_code.co_name):
            return True
        frame = frame.f_back
    return False


def from_scipy(x: Any, name: str, dtype: DType | None) -> tuple[_core.SparseTensor, Array]:
    """`x` in its own layout if sprat has that, and otherwise as CSR. And `x`'s own values."""
    shape = tuple(map(int, x.shape))
    if x.format in ("csr", "csc", "bsr") and len(shape) == 2:
        nnz = max(int(x.indptr[-1]), 0) if len(x.indptr) else 0  # SciPy allows spare room
        indptr = as_index(x.indptr, f"{name}.indptr")
        indices = as_index(x.indices[:nnz], f"{name}.indices")
        values = as_array(x.data[:nnz], f"{name}.data")
        return compressed_as_given(x.format, indptr, indices, values, shape, dtype), x.data[:nnz]
    listed = x.tocoo()
    indices = as_index(np.stack(listed.coords), f"{name}.coords")
    tensor = _core.coo(indices, as_array(listed.data, f"{name}.data"), shape, dtype, True)
    if x.format != "coo" and len(shape) == 2:
        tensor = tensor.to("csr", None)
    return tensor, listed.data


def to_scipy(tensor: _core.SparseTensor, copy: bool) -> Any:
    import scipy.sparse  # noqa: PLC0415 (an optional dependency)

    if tensor.dtype.itemsize == 2 and tensor.dtype.kind != "i":
        raise TypeError(f"to_scipy: SciPy has no {tensor.dtype}; use .astype('float32') first")
    if not tensor.shape:
        raise ValueError("to_scipy: SciPy has no sparse array without dimensions")
    form = tensor
    if tensor.batch_dim or tensor.dense_dim:
        form = _core.sparse(tensor, "coo", None, 0, None)
    elif tensor.layout == "bsc":
        form = tensor.to("bsr", None)

    values = form.values.copy() if copy and form is tensor else form.values
    indices = form.indices.copy()
    parts = (tuple(indices),) if form.layout == "coo" else (indices, form.indptr.copy())
    result = getattr(scipy.sparse, f"{form.layout}_array")((values, *parts), shape=form.shape)
    shares = form is tensor and (values.size == 0 or np.may_share_memory(result.data, values))
    if not copy and not shares:
        raise ValueError("to_scipy: copy=False, but SciPy has no view of such a tensor")
    return result


def as_operator(tensor: _core.SparseTensor) -> Any:
    from scipy.sparse.linalg import LinearOperator  # noqa: PLC0415 (an optional dependency)

    if len(tensor.shape) != 2 or tensor.dense_dim:
        raise ValueError(f"as_operator: needs one sparse matrix, but the shape is {tensor.shape}")
    transposed = tensor.transposed()

    def forward(x: object) -> Array:
        return _core.matmul(tensor, as_array(x, "as_operator: x"), "sum", None)

    def adjoint(x: object) -> Array:
        conjugate = as_array(x, "as_operator: x").conj()
        return _core.matmul(transposed, conjugate, "sum", None).conj()

    return LinearOperator(
        tensor.shape, forward, adjoint, matmat=forward, rmatmat=adjoint, dtype=tensor.dtype
    )
