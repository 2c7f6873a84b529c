"""Comparisons, of which at least one operand is sparse."""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np

from sprat import _core
from sprat._sparse._operands import as_operands, as_out_for, as_sparse_out, promoted_with
from sprat._sparse._tensor import delivered

__all__ = ["eq", "ge", "gt", "le", "lt", "ne"]


class Comparison(Protocol):
    def __call__(self, a: object, b: object, *, out: object = None) -> Any: ...


def _comparison(name: str, sign: str, mirrored: str) -> Comparison:
    """`mirrored` is the same comparison, with the operands in the other order."""

    def function(a: object, b: object, *, out: object = None) -> Any:
        how, (tensor, other) = _core.Comparison[name], as_operands(name, a, b)
        if isinstance(tensor, np.ndarray):
            how, tensor, other, b = _core.Comparison[mirrored], other, tensor, a
        assert isinstance(tensor, _core.SparseTensor)
        if isinstance(other, np.ndarray) and other.ndim == 0:
            target = as_sparse_out(out, f"{name}: out")
            result = _core.compare(how, promoted_with(tensor, b), other.item(), target)
        else:
            result = _core.compare(how, tensor, other, as_out_for(out, f"{name}: out", other))
        return delivered(result, out)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"""`a {sign} b`, stored only where it is true; dense with a dense operand.

    It is an error if it is true wherever nothing is stored.
    """
    return function


eq = _comparison("eq", "==", "eq")
ne = _comparison("ne", "!=", "ne")
lt = _comparison("lt", "<", "gt")
le = _comparison("le", "<=", "ge")
gt = _comparison("gt", ">", "lt")
ge = _comparison("ge", ">=", "le")
