"""What the exchanges with SciPy and PyTorch share."""

from __future__ import annotations

from sprat import _core
from sprat._arguments import Array, DType


def compressed_as_given(
    layout: str,
    indptr: Array,
    indices: Array,
    values: Array,
    shape: tuple[int, ...],
    dtype: DType | None,
) -> _core.SparseTensor:
    """A view of `values` if the indices are canonical, and otherwise a copy that is."""
    arguments = (layout, indptr, indices, values, shape, dtype)
    try:
        return _core.compressed(*arguments, check=True, borrow=False, canonicalize=False)
    except ValueError:
        pass  # unless they were only unsorted, the next call raises again
    return _core.compressed(*arguments, check=True, borrow=False, canonicalize=True)
