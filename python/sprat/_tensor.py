"""The sparse tensor."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sprat import _core, _scipy
from sprat._arguments import Array, ArrayLike, DType, Layout, as_array, as_dtype

if TYPE_CHECKING:
    import numpy.typing as npt


class SparseTensor:
    """A pattern, which is immutable and shared, and the values stored at it, which may be written.

    Make one with `csr`, `compressed`, `coo`, `sparse` or `load`. A compressed tensor has shape
    `(*batch, rows, cols, *dense)`, and a COO tensor `(*sparse, *dense)`.
    """

    __slots__ = ("_native",)
    __array_ufunc__ = None  # so that NumPy does not take a tensor for a scalar

    def __init__(self, native: _core.SparseTensor) -> None:
        if not isinstance(native, _core.SparseTensor):
            raise TypeError("make a SparseTensor with sprat.sparse, csr, coo or load")
        self._native = native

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
        return self._native.layout

    @property
    def blocksize(self) -> tuple[int, int] | None:
        """The rows and columns of a block, for BSR and BSC."""
        block = self._native.blocksize
        return None if block is None else (block[0], block[1])

    @property
    def is_coalesced(self) -> bool:
        """Whether the indices are sorted and unique, which only a COO tensor's may not be."""
        return self._native.is_coalesced()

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
        """A view of the stored values, of shape `(nnz, *block, *dense)`."""
        return self._native.values

    @property
    def T(self) -> SparseTensor:  # noqa: N802
        """A matrix's transpose, which shares the values: CSR becomes CSC."""
        return SparseTensor(self._native.transposed())

    def with_values(self, values: ArrayLike) -> SparseTensor:
        """The same pattern with other values, which are shared."""
        return SparseTensor(self._native.with_values(as_array(values, "with_values: values")))

    def to(self, layout: Layout) -> SparseTensor:
        """Convert to "csr", "csc" or "coo", adding up duplicates. Its own layout shares values."""
        return SparseTensor(self._native.to(layout))

    def astype(self, dtype: npt.DTypeLike) -> SparseTensor:
        """Cast the values. To or from integers or bool, COO duplicates are added up first."""
        return SparseTensor(self._native.astype(as_dtype(dtype, "astype: dtype")))

    def coalesce(self) -> SparseTensor:
        """Sort a COO tensor's entries and add up its duplicates."""
        return SparseTensor(self._native.coalesce())

    def to_dense(self) -> Array:
        """The dense equivalent."""
        return self._native.to_dense()

    toarray = to_dense

    def to_scipy(self) -> Any:
        """A copy as a SciPy sparse array, in the same layout, or CSR for BSC."""
        return _scipy.to_scipy(self._native)

    def validate(self) -> None:
        """Check the indices, as the constructors do unless told not to."""
        self._native.validate()

    def __matmul__(self, other: ArrayLike) -> Array:
        return _core.matmul(self._native, as_array(other, "matmul: b"), "sum", None)

    def __repr__(self) -> str:
        stored = (
            "entries" if self.blocksize is None else "blocks of {} x {}".format(*self.blocksize)
        )
        return f"<sprat.SparseTensor {self.layout} {self.shape} {self.dtype}: {self.nnz} {stored}>"
