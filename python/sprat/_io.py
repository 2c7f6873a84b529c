"""Files."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Literal

from sprat import _core
from sprat._arguments import Array, Layout, as_optional_dtype
from sprat._tensor import SparseTensor

if TYPE_CHECKING:
    import numpy.typing as npt


def load(
    path: str | os.PathLike[str],
    *,
    format: Literal["mtx"] | None = None,
    layout: Layout = "csr",
    dtype: npt.DTypeLike | None = None,
) -> SparseTensor | Array:
    """Read a Matrix Market file, plain or gzip. Symmetry is expanded and duplicates are added up.

    Args:
        path: The file. Its name does not matter.
        format: "mtx", or None to go by the contents.
        layout: "csr", "csc" or "coo". A sparse vector is always COO, and a dense file gives a
            NumPy array.
        dtype: By default float64 for real values, int64 for integers, complex128 for complex
            ones, and float32 ones for a file without values.
    """
    if format not in (None, "mtx"):
        raise ValueError(f"load: format must be 'mtx' or None, not {format!r}")
    loaded = _core.load(os.fspath(path), layout, as_optional_dtype(dtype, "load: dtype"))
    return SparseTensor(loaded) if isinstance(loaded, _core.SparseTensor) else loaded
