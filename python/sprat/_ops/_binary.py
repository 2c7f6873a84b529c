"""Elementwise operations on two operands, of which at least one is sparse.

Each equals the same operation on the dense equivalent, except that an entry which is not stored
never meets the other operand's NaN or infinity. Operands broadcast, and may differ in layout. A
sparse result has the layout of the first sparse operand, and `out=` that operand is in place.
Dtypes promote as in NumPy.
"""

from __future__ import annotations

from typing import Any

from sprat import _core
from sprat._arguments import Number, as_number, is_python_number
from sprat._sparse._operands import (
    Operand,
    as_operand,
    as_operands,
    as_out_for,
    as_sparse,
    as_sparse_out,
    promoted_with,
)
from sprat._sparse._operators import NO_SPARSE_DIVISOR
from sprat._sparse._tensor import SparseTensor, delivered

__all__ = [
    "add",
    "div",
    "mask_projection",
    "maximum",
    "minimum",
    "mul",
    "pow",
    "sparse_mask",
    "sub",
]


def add(a: object, b: object, *, alpha: Number = 1, out: object = None) -> Any:
    """`a + alpha * b`: on the union of the patterns, or dense with a dense operand."""
    return delivered(_core.add(*_union("add", a, b, out), as_number(alpha, "add: alpha")), out)


def sub(a: object, b: object, *, alpha: Number = 1, out: object = None) -> Any:
    """`a - alpha * b`: on the union of the patterns, or dense with a dense operand."""
    return delivered(_core.sub(*_union("sub", a, b, out), as_number(alpha, "sub: alpha")), out)


def maximum(a: object, b: object, *, out: object = None) -> Any:
    """The greater, with the zeros counted. It is dense with a dense operand or a number."""
    return delivered(_core.maximum(*_extreme("maximum", a, b, out)), out)


def minimum(a: object, b: object, *, out: object = None) -> Any:
    """The lesser, with the zeros counted. It is dense with a dense operand or a number."""
    return delivered(_core.minimum(*_extreme("minimum", a, b, out)), out)


def mul(a: object, b: object, *, out: SparseTensor | None = None) -> SparseTensor:
    """`a * b`: on the intersection of the patterns, or on the only one that there is."""
    return delivered(_core.mul(*_commuting("mul", a, b), as_sparse_out(out, "mul: out")), out)


def div(a: object, b: object, *, out: SparseTensor | None = None) -> SparseTensor:
    """The stored values of `a`, divided by a number or by a dense array. Integers give float64."""
    tensor = as_sparse(a, "div: a")
    divisor = as_number(b, "div: b") if is_python_number(b) else as_operand(b, "div: b")
    if isinstance(divisor, _core.SparseTensor):
        raise TypeError(NO_SPARSE_DIVISOR)
    return delivered(_core.div(tensor, divisor, as_sparse_out(out, "div: out")), out)


def pow(a: object, b: Number, *, out: SparseTensor | None = None) -> SparseTensor:
    """The stored values of `a`, to a positive power."""
    tensor, number = as_sparse(a, "pow: a"), as_number(b, "pow: b")
    return delivered(
        _core.pow(promoted_with(tensor, b), number, as_sparse_out(out, "pow: out")), out
    )


def sparse_mask(x: object, mask: object, *, out: SparseTensor | None = None) -> SparseTensor:
    """`x`, dense or sparse, on the very pattern of `mask`, with stored zeros where `x` has none.

    Each duplicate in a COO mask gets the full value.
    """
    name = "sparse_mask"
    operands = as_operand(x, f"{name}: x"), as_sparse(mask, f"{name}: mask")
    return delivered(_core.sparse_mask(*operands, as_sparse_out(out, f"{name}: out")), out)


def mask_projection(
    a: object, mask: object, accumulate_matches: bool = False, *, out: SparseTensor | None = None
) -> SparseTensor:
    """`a` on its own pattern, with zeros wherever `mask` stores nothing.

    With `accumulate_matches`, each value is multiplied by the number of `mask`'s entries there.
    """
    name = "mask_projection"
    operands = as_sparse(a, f"{name}: a"), as_sparse(mask, f"{name}: mask")
    target = as_sparse_out(out, f"{name}: out")
    return delivered(_core.mask_projection(*operands, bool(accumulate_matches), target), out)


def _union(name: str, a: object, b: object, out: object) -> tuple[Operand, Operand, Operand | None]:
    operands = as_operands(name, a, b)
    return *operands, as_out_for(out, f"{name}: out", *operands)


def _commuting(name: str, a: object, b: object) -> tuple[Operand, Operand | complex]:
    """A Python number stays one, and comes second."""
    first, second = as_operands(name, a, b)
    if is_python_number(a):
        return second, as_number(a, f"{name}: a")
    return first, as_number(b, f"{name}: b") if is_python_number(b) else second


def _extreme(
    name: str, a: object, b: object, out: object
) -> tuple[Operand, Operand | complex, Operand | None]:
    operands = _commuting(name, a, b)
    return *operands, as_out_for(out, f"{name}: out", *operands)
