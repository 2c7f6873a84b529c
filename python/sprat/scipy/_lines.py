"""SciPy's CSR and CSC as the core reads them, and the core's results as SciPy's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from sprat import _core
from sprat._accelerate import UnsuitedError
from sprat._arguments import Array, DType
from sprat._thresholds import Threshold

INDEX_DTYPES = np.dtype("int32"), np.dtype("int64")
FLOATS = np.dtype("float32"), np.dtype("float64")
NUMBERS = *FLOATS, *INDEX_DTYPES


class Lines(NamedTuple):
    """The rows of CSR or the columns of CSC. The indices may be unsorted, and may repeat."""

    indptr: Array
    indices: Array
    values: Array
    extent: int

    @classmethod
    def of(cls, a: Any) -> Lines:
        """Views of its arrays as they are now. Their contents are for the core to check."""
        expect(a.ndim == 2, "one dimension")
        count, extent = a.shape if a.format == "csr" else a.shape[::-1]
        indptr, indices, values = plain(a.indptr), plain(a.indices), plain(a.data)
        expect(indptr.dtype == indices.dtype and indptr.dtype in INDEX_DTYPES, "index dtype")
        expect(len(indptr) == count + 1 and indptr[0] == 0, "unusual arrays")
        entries = int(indptr[-1])  # there may be spare room after them
        expect(0 < entries <= min(len(indices), len(values)), "unusual arrays")
        return cls(indptr, indices[:entries], values[:entries], int(extent))

    def astype(self, dtype: DType) -> Lines:
        return Lines(self.indptr, self.indices, self.values.astype(dtype, copy=False), self.extent)

    def as_words(self) -> Lines:
        """With values that are only to be moved seen as integers."""
        expect(self.values.itemsize in (4, 8) and self.values.dtype.kind in "iufc", "dtype")
        return self._replace(values=self.values.view(f"i{self.values.itemsize}"))


def expect(holds: object, reason: str) -> None:
    if not holds:
        raise UnsuitedError(reason)


def expect_enough(size: int, threshold: Threshold, reason: str = "small") -> None:
    if not threshold.is_reached_by(size):
        raise UnsuitedError(reason)


def plain(given: object) -> Array:
    array = np.asarray(given)
    flags = array.flags
    is_plain = array.ndim == 1 and flags.c_contiguous and flags.aligned and array.dtype.isnative
    expect(is_plain, "unusual arrays")
    return array


def promoted(a: Any, b: Any, allowed: Sequence[DType]) -> DType:
    """Among those that are allowed, SciPy's rule is NumPy's."""
    expect(a.dtype.kind in "biuf" and b.dtype.kind in "biuf", "dtype")
    dtype = np.promote_types(a.dtype, b.dtype)
    expect(dtype in allowed, "dtype")
    return dtype


def class_of(layout: str, like: Any) -> Any:
    kind = "array" if isinstance(like, scipy.sparse.sparray) else "matrix"
    return getattr(scipy.sparse, f"{layout}_{kind}")


def delivered(
    make: Any,
    shape: tuple[int, ...],
    result: Sequence[Any],
    indices: Sequence[Array],
    room: int = 0,
) -> Any:
    """A SciPy matrix of the core's indptr, indices and values, which it may write into.

    As in SciPy, its indices are as wide as the operands' `indices`, and as `room` entries need.
    """
    is_wide = max(room, len(result[1]), *shape) >= 2**31 or any(x.itemsize == 8 for x in indices)

    def own(part: Array) -> Array:
        is_lent = any(np.may_share_memory(part, x) for x in indices)
        array = _core.unlocked(part.astype(np.int64 if is_wide else np.int32, copy=is_lent))
        return array.view()  # which NumPy lets a program lock, and unlock again

    return make((result[2], own(result[1]), own(result[0])), shape=shape)
