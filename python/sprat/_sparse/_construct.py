"""Sparse tensors from arrays, and from other libraries' tensors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from sprat import _core
from sprat._arguments import (
    ArrayLike,
    Blocksize,
    Layout,
    Shape,
    as_array,
    as_blocksize,
    as_dim,
    as_index,
    as_layout,
    as_optional_dtype,
    as_optional_shape,
)
from sprat._sparse._operands import sparse_or_none
from sprat._sparse._tensor import SparseTensor

if TYPE_CHECKING:
    import numpy.typing as npt

__all__ = ["bsc", "bsr", "compressed", "coo", "csc", "csr", "sparse"]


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
            as_layout(layout, "compressed: layout"),
            as_index(indptr, f"{layout}: indptr"),
            as_index(indices, f"{layout}: indices"),
            as_array(values, f"{layout}: values"),
            as_optional_shape(shape, f"{layout}: shape"),
            as_optional_dtype(dtype, f"{layout}: dtype"),
            bool(check),
            bool(borrow),
            bool(canonicalize),
        )
    )


class Constructor(Protocol):
    def __call__(
        self,
        indptr: ArrayLike,
        indices: ArrayLike,
        values: ArrayLike,
        shape: Shape | None = None,
        *,
        dtype: npt.DTypeLike | None = None,
        check: bool = True,
        borrow: bool = False,
        canonicalize: bool = False,
    ) -> SparseTensor: ...


def _constructor(layout: Layout, storage: str) -> Constructor:
    def construct(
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
        flags = {"check": check, "borrow": borrow, "canonicalize": canonicalize}
        return compressed(layout, indptr, indices, values, shape, dtype=dtype, **flags)

    construct.__name__ = construct.__qualname__ = layout
    construct.__doc__ = f"A tensor in {storage}. The arguments are those of `compressed`."
    return construct


csr = _constructor("csr", "compressed sparse rows")
csc = _constructor("csc", "compressed sparse columns")
bsr = _constructor("bsr", "compressed rows of dense blocks")
bsc = _constructor("bsc", "compressed columns of dense blocks")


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
            as_optional_shape(shape, "coo: shape"),
            as_optional_dtype(dtype, "coo: dtype"),
            bool(check),
        )
    )


def sparse(
    x: object,
    layout: Layout | None = None,
    *,
    blocksize: Blocksize | None = None,
    dense_dim: int = 0,
    dtype: npt.DTypeLike | None = None,
    copy: bool = True,
) -> SparseTensor:
    """A tensor with sorted, unique indices, from a dense array or from any sparse one.

    Args:
        x: Dense, or a sparse tensor of sprat, SciPy or PyTorch. It is never changed. A dense
            array's zeros are left out, and a sparse one's stored zeros stay.
        layout: By default the input's own if sprat has that, and otherwise "csr". With a
            `blocksize` it is "bsr", unless the input has blocks.
        blocksize: For "bsr" and "bsc". By default the input's own.
        dense_dim: The trailing dimensions that stay dense. With 0, a sparse input keeps its own.
        dtype: Casts the values, before duplicates are added up.
        copy: If false, shares the input's values, and raises where that cannot be done.
    """
    cast = as_optional_dtype(dtype, "sparse: dtype")
    form = (
        None if layout is None else as_layout(layout, "sparse: layout"),
        as_blocksize(blocksize, "sparse: blocksize"),
        as_dim(dense_dim, "sparse: dense_dim") or None,
    )
    source = sparse_or_none(x, "sparse: x", cast)
    if copy:
        given = as_array(x, "sparse: x") if source is None else source.tensor
        return SparseTensor(_core.sparse(given, *form, cast))

    if source is not None and source.is_view and source.tensor.is_coalesced():
        view = SparseTensor(source.tensor)
        own = (view.layout, view.blocksize, view.dense_dim)
        if all(wanted in (None, has) for wanted, has in zip(form, own, strict=True)):
            return view
    raise ValueError(
        "sparse: copy=False needs a sparse input that already has this layout and dtype, "
        "and sorted, unique indices"
    )
