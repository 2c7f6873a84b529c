"""The ways to make a sparse tensor."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from sprat import _core
from sprat._arguments import (
    ArrayLike,
    Layout,
    Shape,
    as_array,
    as_dim,
    as_index,
    as_optional_dtype,
    as_shape,
    is_scipy_sparse,
)
from sprat._scipy import from_scipy
from sprat._tensor import SparseTensor

if TYPE_CHECKING:
    import numpy.typing as npt


def compressed(
    layout: Layout,
    indptr: ArrayLike,
    indices: ArrayLike,
    values: ArrayLike,
    shape: Shape | None = None,
    *,
    dtype: npt.DTypeLike | None = None,
    check: bool = True,
    borrow: bool = False,
    canonicalize: bool = False,
) -> SparseTensor:
    """A tensor from compressed arrays. The indices are copied, and the values shared.

    Args:
        layout: "csr", "csc", "bsr" or "bsc".
        indptr: Of shape `(*batch, n + 1)`. With `shape`, the three arrays may also be flat over
            the batch, as a tensor stores them.
        indices: Of shape `(*batch, nnz)`, rising strictly along each row (or column).
        values: Of shape `(*batch, nnz, *block, *dense)`.
        shape: By default, the smallest that fits.
        dtype: Casts the values.
        check: If false, the indices are valid on your word, and bad ones can crash the process.
        borrow: Shares the indices, which you must then never change.
        canonicalize: Sorts the indices and adds up duplicates, in a copy.
    """
    return SparseTensor(
        _core.compressed(
            layout,
            as_index(indptr, f"{layout}: indptr"),
            as_index(indices, f"{layout}: indices"),
            as_array(values, f"{layout}: values"),
            as_shape(shape, f"{layout}: shape"),
            as_optional_dtype(dtype, f"{layout}: dtype"),
            bool(check),
            bool(borrow),
            bool(canonicalize),
        )
    )


def csr(
    indptr: ArrayLike,
    indices: ArrayLike,
    values: ArrayLike,
    shape: Shape | None = None,
    *,
    dtype: npt.DTypeLike | None = None,
    check: bool = True,
    borrow: bool = False,
    canonicalize: bool = False,
) -> SparseTensor:
    """A tensor in compressed sparse rows. The arguments are those of `compressed`."""
    flags = {"check": check, "borrow": borrow, "canonicalize": canonicalize}
    return compressed("csr", indptr, indices, values, shape, dtype=dtype, **flags)


def coo(
    indices: ArrayLike,
    values: ArrayLike,
    shape: Shape | None = None,
    *,
    dtype: npt.DTypeLike | None = None,
    check: bool = True,
) -> SparseTensor:
    """A tensor from coordinates. Their order is kept, and so are duplicates, which mean their sum.

    Args:
        indices: Of shape `(sparse_dim, nnz)`. They are copied.
        values: Of shape `(nnz, *dense)`. They are shared.
        shape: By default, the smallest that fits.
        dtype: Casts the values.
        check: If false, the indices are in range on your word, and bad ones can crash the process.
    """
    return SparseTensor(
        _core.coo(
            as_index(indices, "coo: indices"),
            as_array(values, "coo: values"),
            as_shape(shape, "coo: shape"),
            as_optional_dtype(dtype, "coo: dtype"),
            bool(check),
        )
    )


def sparse(
    x: object,
    layout: Layout | None = None,
    *,
    dense_dim: int = 0,
    dtype: npt.DTypeLike | None = None,
    copy: bool = True,
) -> SparseTensor:
    """A tensor with sorted, unique indices, from a dense array or a SciPy sparse one.

    Args:
        x: It is never changed. A dense array's zeros are left out, and SciPy's stored zeros stay.
        layout: By default the input's own if sprat has that, and otherwise "csr".
        dense_dim: Of a dense array, the trailing dimensions that stay dense.
        dtype: Casts the values, before duplicates are added up.
        copy: If false, shares the input's values, and raises where that cannot be done.
    """
    cast = as_optional_dtype(dtype, "sparse: dtype")
    dense_dim = as_dim(dense_dim, "sparse: dense_dim")
    source: object = None
    if isinstance(x, SparseTensor):
        source = x.values
        native = x._native.with_values(
            x.values.astype(x.dtype if cast is None else cast, copy=False)
        )
        if native.layout == "coo" and (copy or not native.is_coalesced()):
            native = native.coalesce()
        elif copy:
            native = native.with_values(native.values.copy())
    elif is_scipy_sparse(x):
        source = getattr(x, "data", None)
        native = from_scipy(x, cast, bool(copy))
    else:
        native = _core.sparse(as_array(x, "sparse: x"), layout or "csr", dense_dim, cast)

    if dense_dim not in (0, native.dense_dim):
        raise ValueError(f"sparse: dense_dim is {dense_dim}, but x has {native.dense_dim}")
    native = native.to(layout or native.layout)
    if not copy and not _shares(native, source):
        raise ValueError(
            "sparse: copy=False needs a sparse input that already has this layout and dtype, "
            "and sorted, unique indices"
        )
    return SparseTensor(native)


def _shares(tensor: _core.SparseTensor, source: object) -> bool:
    if not isinstance(source, np.ndarray):
        return False
    return tensor.values.size == 0 or bool(np.may_share_memory(tensor.values, source))
