"""The sparse tensor."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, overload

import numpy as np

from sprat import _core
from sprat._arguments import (
    Array,
    ArrayLike,
    Blocksize,
    Dims,
    DType,
    Layout,
    Number,
    Reduce,
    Shape,
    as_array,
    as_blocksize,
    as_dim,
    as_dims,
    as_dtype,
    as_index,
    as_int,
    as_layout,
    as_number,
    as_optional_dtype,
    as_out,
    as_reduce,
    as_seed,
    as_shape,
    dim_or_axis,
    for_mean,
)
from sprat._exchange import _scipy, _torch
from sprat._sparse import _pickle, _positions, _spy
from sprat._sparse._composed import Composed
from sprat._sparse._operands import Operand, as_sparse, sparse_or_none

if TYPE_CHECKING:
    import numpy.typing as npt

__all__ = ["SparseTensor"]


class SparseTensor(Composed):
    """A pattern, which is immutable and shared, and the values stored at it, which may be written.

    Make one with `sparse`, `csr`, `coo`, `zeros`, `load` or their like. A compressed tensor has
    shape `(*batch, rows, cols, *dense)`, and a COO tensor `(*sparse, *dense)`. Its *matrix* is its
    last two sparse dimensions.
    """

    __module__ = "sprat"  # the name by which pickles know it
    __slots__ = ("_native",)

    def __init__(self, native: _core.SparseTensor) -> None:
        if not isinstance(native, _core.SparseTensor):
            raise TypeError("make a SparseTensor with sprat.sparse, csr, coo or load")
        self._native = native

    # Facts

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the dense equivalent."""
        return self._native.shape

    @property
    def ndim(self) -> int:
        """The batch, sparse and dense dimensions together."""
        return len(self.shape)

    @property
    def batch_dim(self) -> int:
        """The number of leading batch dimensions."""
        return self._native.batch_dim

    @property
    def sparse_dim(self) -> int:
        """The number of sparse dimensions: 2, unless the layout is COO."""
        return self._native.sparse_dim

    @property
    def dense_dim(self) -> int:
        """The number of trailing dense dimensions."""
        return self._native.dense_dim

    @property
    def nnz(self) -> int:
        """The stored entries, or blocks, over the whole batch."""
        return self._native.nnz

    @property
    def nbytes(self) -> int:
        """The bytes in the indices and values."""
        return self._native.nbytes

    @property
    def dtype(self) -> DType:
        """The dtype of the values."""
        return self._native.dtype

    @property
    def index_dtype(self) -> DType:
        """int32 or int64."""
        return self._native.index_dtype

    @property
    def layout(self) -> Layout:
        """One of "csr", "csc", "bsr", "bsc" and "coo"."""
        return self._native.layout  # type: ignore[return-value]

    @property
    def blocksize(self) -> tuple[int, int] | None:
        """The rows and columns of a block, for BSR and BSC."""
        block = self._native.blocksize
        return None if block is None else (block[0], block[1])

    @property
    def is_coalesced(self) -> bool:
        """Whether the indices are sorted and unique, which only a COO tensor's may not be."""
        return self._native.is_coalesced()

    def _is_floating(self) -> bool:
        return self.dtype.kind not in "biuc"

    # Storage

    @property
    def indptr(self) -> Array:
        """Read-only offsets into `indices`, flat over the batch. A COO tensor has none."""
        if self.layout == "coo":
            raise AttributeError("a coo tensor has no indptr; convert it with .to('csr')")
        return self._native.indptr

    @property
    def indices(self) -> Array:
        """Read-only, of shape `(nnz,)`, or `(sparse_dim, nnz)` for COO."""
        return self._native.indices

    @property
    def values(self) -> Array:
        """A view of the stored values, of shape `(nnz, *block, *dense)`.

        An array that is assigned takes their place, and is shared.
        """
        return self._native.values

    @values.setter
    def values(self, values: ArrayLike) -> None:
        given, shape = as_array(values, "values"), self.values.shape
        if given.shape != shape:
            raise ValueError(f"values must have shape {shape}, not {given.shape}")
        self._native = self._native.with_values(given)

    def with_values(self, values: ArrayLike) -> SparseTensor:
        """The same pattern with other values, which are shared."""
        return SparseTensor(self._native.with_values(as_array(values, "with_values: values")))

    @property
    def real(self) -> SparseTensor:
        """The real parts, which are shared."""
        return self.with_values(self.values.real)

    @property
    def imag(self) -> SparseTensor:
        """The imaginary parts, which are shared. A real tensor has no entries there."""
        if self.dtype.kind == "c":
            return self.with_values(self.values.imag)
        return SparseTensor(_core.zeros_like(self._native, None))

    def crow_indices(self) -> Array:
        """CSR's or BSR's `indptr` in PyTorch's shape, `(*batch, rows + 1)`. Read-only.

        Here and in `col_indices`, `ccol_indices` and `row_indices`,
        every member of a batch must have the same nnz.
        """
        return self._native.crow_indices()

    def col_indices(self) -> Array:
        """CSR's or BSR's `indices` in PyTorch's shape, `(*batch, nnz)`. Read-only."""
        return self._native.col_indices()

    def ccol_indices(self) -> Array:
        """CSC's or BSC's `indptr` in PyTorch's shape, `(*batch, cols + 1)`. Read-only."""
        return self._native.ccol_indices()

    def row_indices(self) -> Array:
        """CSC's or BSC's `indices` in PyTorch's shape, `(*batch, nnz)`. Read-only."""
        return self._native.row_indices()

    def validate(self) -> None:
        """Check the indices, as the constructors do unless told not to."""
        self._native.validate()

    # Conversion

    def to(self, layout: Layout, blocksize: Blocksize | None = None) -> SparseTensor:
        """Convert to any layout, adding up duplicates. Changing nothing shares the values.

        `blocksize` is by default the tensor's own. A block is stored if any of its elements is.
        """
        blocks = as_blocksize(blocksize, "to: blocksize")
        return SparseTensor(self._native.to(as_layout(layout, "to: layout"), blocks))

    def astype(
        self,
        dtype: npt.DTypeLike | None = None,
        index_dtype: npt.DTypeLike | None = None,
        *,
        copy: bool = True,
    ) -> SparseTensor:
        """Cast the values, the indices or both. With `copy=False`, unchanged values are shared.

        To or from integers or bool, COO duplicates are added up first.
        """
        values = self.dtype if dtype is None else as_dtype(dtype, "astype: dtype")
        cast = self._native.astype(values, as_optional_dtype(index_dtype, "astype: index_dtype"))
        return SparseTensor(cast.copy() if copy and values == self.dtype else cast)

    def coalesce(self, reduce: Reduce = "sum") -> SparseTensor:
        """A copy of a COO tensor, sorted, with its duplicates reduced. Any other is as it was."""
        how = as_reduce(reduce, "coalesce: reduce")
        listed = self.with_values(for_mean(self.values, how)) if self.layout == "coo" else self
        return SparseTensor(listed._native.coalesce(how))

    def drop_zeros(self) -> SparseTensor:
        """A coalesced copy without the entries, or blocks, that hold only zeros."""
        return SparseTensor(self._native.drop_zeros())

    def to_dense(self) -> Array:
        """The dense equivalent."""
        return self._native.to_dense()

    toarray = to_dense

    def to_scipy(self, *, copy: bool = True) -> Any:
        """A SciPy sparse array in the same layout, or BSR for BSC, or COO beyond two dimensions.

        With `copy=False` it shares the values, or raises. The indices are always copied.
        """
        return _scipy.to_scipy(self._native, bool(copy))

    def to_torch(self, *, copy: bool = True) -> Any:
        """A PyTorch sparse tensor in the same layout. The members of a batch need the same nnz.

        With `copy=False` it shares the values, or raises. The indices are always copied.
        """
        return _torch.to_torch(self._native, bool(copy))

    def as_operator(self) -> Any:
        """A matrix as a SciPy `LinearOperator`, which multiplies with sprat."""
        return _scipy.as_operator(self._native)

    def matvec(self, x: ArrayLike) -> Any:
        """`self @ x`. With this, `rmatvec` and `rmatmat`, SciPy's solvers take a matrix."""
        return self @ x

    def rmatvec(self, x: ArrayLike) -> Any:
        """The conjugate transpose, by a vector or by a matrix."""
        return (self.T @ as_array(x, "rmatvec: x").conj()).conj()

    rmatmat = rmatvec

    if not TYPE_CHECKING:  # which would take a tensor for an array

        def __array__(self, dtype: object = None, copy: object = None) -> Array:
            # SciPy's operators give way to the other operand's only if it is no array at all.
            if _scipy.is_in_operator(sys._getframe(1)):
                return np.empty((), object)
            raise TypeError(
                "a SparseTensor is not made dense by itself; for SciPy and scikit-learn, pass "
                ".to_scipy(), and for an array, .to_dense()"
            )

    # Copies

    def copy(self) -> SparseTensor:
        """The same pattern, with a copy of the values."""
        return SparseTensor(self._native.copy())

    __copy__ = copy

    def __deepcopy__(self, memo: object) -> SparseTensor:
        return self.copy()

    def __getstate__(self) -> dict[str, Any]:
        return _pickle.state_of(self._native)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._native = _pickle.restored(state)

    # In place. A change of pattern brings new values too, and leaves earlier views as they were.

    def copy_(self, other: object) -> Self:
        """Take the pattern of a tensor of this layout, shape and blocks, and cast its values."""
        self._native = self._native.copy_(as_sparse(other, "copy_: other"))
        return self

    def resize_(self, shape: Shape) -> Self:
        """Grow each dimension, or drop its end."""
        self._native = self._native.resize_(as_shape(shape, "resize_: shape"))
        return self

    def fill_(self, value: Number) -> Self:
        """Set every stored value, once any duplicates are coalesced."""
        self._native = self._native.fill_(as_number(value, "fill_: value"))
        return self

    def normal_(self, mean: float = 0.0, std: float = 1.0, seed: int | None = None) -> Self:
        """Draw every stored value from a normal distribution, once any duplicates are coalesced.

        A seed gives the same values on any number of threads.
        """
        drawn = as_seed(seed, "normal_: seed")
        self._native = self._native.normal_(float(mean), float(std), drawn)
        return self

    def zero_(self) -> Self:
        """Drop every entry."""
        self._native = self._native.zero_()
        return self

    # Selection

    @property
    def T(self) -> SparseTensor:  # noqa: N802
        """With the matrix transposed, sharing the values: CSR becomes CSC."""
        return SparseTensor(self._native.transposed())

    def transpose(self, dim0: int = -2, dim1: int = -1) -> SparseTensor:
        """Swap any two dimensions. For two sparse or two dense ones, the values are shared.

        A batch with a sparse dimension undoes blocks, and a dense one with any other gives COO.
        """
        dims = as_dim(dim0, "transpose: dim0"), as_dim(dim1, "transpose: dim1")
        return SparseTensor(self._native.transpose(*dims))

    def select(self, dim: int, index: SupportsIndex, *, copy: bool | None = None) -> SparseTensor:
        """One position along `dim`, which goes. A sparse dimension gives coalesced COO.

        By default it is a view along a dense dimension, and along a batch or an unblocked
        compressed one if all those stored before it have size 1. `copy=True` always copies, and
        `copy=False` gives a view or raises.
        """
        place = as_dim(dim, "select: dim"), as_int(index, "select: index", IndexError)
        return SparseTensor(self._native.select(*place, None if copy is None else bool(copy)))

    def __getitem__(self, key: object) -> Any:
        """A copy, by NumPy's rules. The key may also be a sparse mask.

        It is dense if positions, or index arrays that pick points, take every sparse dimension.
        It keeps the layout if both of the matrix's dimensions stay in place, though a cut through
        blocks gives CSR or CSC. Otherwise it is COO.
        """
        if (mask := sparse_or_none(key, "subscript: the mask")) is not None:
            key = _positions.picked_by(mask.tensor, self.shape)
        items = [
            item
            if item is None or item is Ellipsis or isinstance(item, slice)
            else as_index(item, "subscript: an index")
            for item in (key if isinstance(key, tuple) else (key,))
        ]
        return delivered(_core.subscript(self._native, items))

    def diagonal(self, offset: int = 0) -> Array:
        """The matrix's diagonal, or the one `offset` above it, as `(*batch, length, *dense)`."""
        return self._native.diagonal(as_int(offset, "diagonal: offset"))

    def reshape(self, *shape: SupportsIndex | Shape) -> SparseTensor:
        """A copy as COO, with the same elements in row-major order. One size may be -1."""
        return SparseTensor(_positions.reshaped(self._native, shape))

    def nonzero(self) -> tuple[Array, ...]:
        """For each dimension, the positions of the elements that are not 0, in row-major order."""
        return _positions.nonzero(self._native)

    # Reductions, which count the zeros too. `axis` is another name for `dim`.

    def sum(
        self,
        dim: Dims = None,
        *,
        keepdim: bool = False,
        dtype: npt.DTypeLike | None = None,
        axis: Dims = None,
        out: ArrayLike | None = None,
    ) -> Any:
        """The dense sum along some dimensions, or all. Integers and bool give int64."""
        return _reduced("sum", self._native, dim, axis, keepdim, dtype, out)

    def mean(
        self,
        dim: Dims = None,
        *,
        keepdim: bool = False,
        dtype: npt.DTypeLike | None = None,
        axis: Dims = None,
        out: ArrayLike | None = None,
    ) -> Any:
        """The dense mean along some dimensions, or all. Integers and bool give float64."""
        return _reduced("mean", self._native, dim, axis, keepdim, dtype, out)

    def max(
        self,
        dim: Dims = None,
        *,
        keepdim: bool = False,
        dtype: npt.DTypeLike | None = None,
        axis: Dims = None,
        out: ArrayLike | None = None,
    ) -> Any:
        """The dense maximum along some dimensions, or all. NaN propagates."""
        return _reduced("max", self._native, dim, axis, keepdim, dtype, out)

    def min(
        self,
        dim: Dims = None,
        *,
        keepdim: bool = False,
        dtype: npt.DTypeLike | None = None,
        axis: Dims = None,
        out: ArrayLike | None = None,
    ) -> Any:
        """The dense minimum along some dimensions, or all. NaN propagates."""
        return _reduced("min", self._native, dim, axis, keepdim, dtype, out)

    def argmax(
        self, dim: int | None = None, *, keepdim: bool = False, axis: int | None = None
    ) -> Any:
        """The position of the first maximum, or NaN, along one dimension, or in the flat tensor."""
        return _positions.arg_extreme("max", self, dim_or_axis("argmax", dim, axis), bool(keepdim))

    def argmin(
        self, dim: int | None = None, *, keepdim: bool = False, axis: int | None = None
    ) -> Any:
        """The position of the first minimum, or NaN, along one dimension, or in the flat tensor."""
        return _positions.arg_extreme("min", self, dim_or_axis("argmin", dim, axis), bool(keepdim))

    # Display

    def __repr__(self) -> str:
        return f"<sprat.SparseTensor {described(self)}>"

    def _repr_html_(self) -> str | None:
        return _spy.as_html(self._native, repr(self))


def described(a: Any) -> str:
    """For the `repr` of this tensor, and of the one in `sprat.torch`."""
    stored = "entry" if a.nnz == 1 else "entries"
    if a.blocksize is not None:
        stored = "{} of {} x {}".format("block" if a.nnz == 1 else "blocks", *a.blocksize)
    return f"{a.layout} {a.shape} {a.dtype}: {a.nnz} {stored}"


@overload
def delivered(result: _core.SparseTensor, out: object = None) -> SparseTensor: ...
@overload
def delivered(result: Operand, out: object = None) -> SparseTensor | Array: ...
def delivered(result: Operand, out: object = None) -> SparseTensor | Array:
    """A result for the caller. A sparse `out` takes it, and a 0-d array becomes a NumPy scalar."""
    if not isinstance(result, _core.SparseTensor):
        return result if result.ndim or out is not None else result[()]
    if not isinstance(out, SparseTensor):
        return SparseTensor(result)
    out._native = result
    return out


def _reduced(
    name: str,
    tensor: _core.SparseTensor,
    dim: Dims,
    axis: Dims,
    keepdim: bool,
    dtype: npt.DTypeLike | None,
    out: ArrayLike | None,
) -> Any:
    dims = as_dims(dim_or_axis(name, dim, axis), f"{name}: dim")
    cast = as_optional_dtype(dtype, f"{name}: dtype")
    result = getattr(_core, name)(tensor, dims, bool(keepdim), cast, as_out(out, f"{name}: out"))
    return delivered(result, out)
