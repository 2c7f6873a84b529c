"""What the evaluator needs of the arrays that hold rows, beyond their operators and subscripts."""

from __future__ import annotations

import dataclasses
from typing import Any, ClassVar

import numpy as np

from sprat import _core
from sprat._arguments import Array
from sprat._message._ends import End


@dataclasses.dataclass(frozen=True)
class Arrays:
    """These are NumPy's, on which the core runs the programs. Those of a GPU are a subclass."""

    has_products: ClassVar[bool] = True
    """Whether its programs multiply by thin matrices, and reduce by products."""
    are_on_host: ClassVar[bool] = True
    """Whether a look at their elements makes nobody wait."""

    def empty(self, rows: int, width: int, dtype: Any) -> Array:
        return _core.empty((rows, width), dtype)

    def cast(self, x: Array, dtype: Any) -> Array:
        return x.astype(dtype, copy=False)

    def table(self, numbers: Array) -> Array:
        """From a few integers in a NumPy array."""
        return numbers

    def matmul(self, a: Array, b: Array, out: Array | None = None) -> Array:
        product: Array = np.matmul(a, b, out=out)
        return product

    def program(self, dtype: Any, edges: int, width: int) -> _core.EdgeProgram:
        return _core.edge_program(dtype, edges, width)

    def is_known_finite(self, x: Array) -> bool:
        return bool(np.isfinite(x).all())

    def zero_unsent(self, rows: Array, end: End) -> Array:
        """A copy, with zeros for the nodes that have no edges."""
        return np.where((end.counts() > 0)[:, None], rows, 0)
