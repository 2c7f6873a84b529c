"""Matrix products."""

from __future__ import annotations

from typing import Any, Literal, overload

import numpy as np

from sprat import _core
from sprat._arguments import (
    Array,
    ArrayLike,
    Number,
    Reduce,
    Ties,
    as_array,
    as_index,
    as_number,
    as_out,
    as_reduce,
    as_size,
    for_mean,
    shares_ties,
)
from sprat._sparse._operands import as_operand, as_operands, as_out_for, as_sparse, as_sparse_out
from sprat._sparse._tensor import SparseTensor, delivered

__all__ = ["addmm", "matmul", "matmul_backward", "sampled_addmm"]


@overload
def matmul(
    a: object, b: object, reduce: Reduce, *, return_arg: Literal[True], out: ArrayLike | None = ...
) -> tuple[Array, Array]: ...
@overload
def matmul(
    a: SparseTensor,
    b: SparseTensor,
    *,
    top_k: int | None = ...,
    threshold: float | None = ...,
    mask: object = ...,
    out: SparseTensor | None = ...,
) -> SparseTensor: ...
@overload
def matmul(a: object, b: Array, reduce: Reduce = ..., *, out: ArrayLike | None = ...) -> Array: ...
@overload
def matmul(
    a: object,
    b: object,
    reduce: Reduce = ...,
    *,
    return_arg: bool = ...,
    top_k: int | None = ...,
    threshold: float | None = ...,
    mask: object = ...,
    out: object = ...,
) -> Any: ...
def matmul(
    a: object,
    b: object,
    reduce: Reduce = "sum",
    *,
    return_arg: bool = False,
    top_k: int | None = None,
    threshold: float | None = None,
    mask: object = None,
    out: object = None,
) -> Any:
    """`a @ b`, where either or both are sparse. The result is sparse if both are, in `a`'s layout.

    For sparse @ dense, row `i` is the reduction of `a[i, j] * b[j, :]` over the stored `a[i, j]`.

    Args:
        a: A vector, a matrix, or a batch of matrices, in any layout or dense.
        b: The same. Batches broadcast.
        reduce: For sparse @ dense: "sum", "mean", "prod", "max" or "min". An empty row gives 0, or
            1 for "prod".
        return_arg: For "max" and "min", also return the int64 position of each first winner in the
            flattened `a.values`, which is that array's size for an empty row.
        top_k: For sparse @ sparse: keeps that many of each row's largest non-zeros. The whole
            product is never held. NaN is the largest, and a tie goes to the lower column.
        threshold: The same, but keeps those that are greater than this. Both may be given.
        mask: For sparse @ sparse: only its pattern is worked out, and the result has its layout.
        out: Receives the result, and is untouched after an error.
    """
    if top_k is not None or threshold is not None or mask is not None:
        expect_part(reduce, return_arg, top_k, threshold, mask)
        return delivered(_part(a, b, top_k, threshold, mask, out), out)
    # The usual call skips the conversions, which would be a third of a tiny product's time.
    is_usual = out is None and not return_arg and type(reduce) is str and reduce != "mean"
    if is_usual and type(a) is SparseTensor and type(b) is np.ndarray and _core.can_view(b):
        return delivered(_core.matmul(a._native, b, reduce, None))
    how = as_reduce(reduce, "matmul: reduce")
    first, second = as_operands("matmul", a, b)
    if isinstance(second, np.ndarray):
        assert isinstance(first, _core.SparseTensor)
        arguments = first, for_mean(second, how, first.dtype), how, as_out(out, "matmul: out")
        if return_arg:
            values, arg = _core.matmul_with_arg(*arguments)
            return delivered(values, out), delivered(arg)
        return delivered(_core.matmul(*arguments), out)
    if how not in ("sum", "add") or return_arg:
        raise ValueError(
            "matmul: only sparse @ dense takes a reduce other than 'sum', or has an arg"
        )
    result = _core.matmul_by_sparse(first, second, as_out_for(out, "matmul: out", first))
    return delivered(result, out)


def expect_part(
    reduce: object, return_arg: bool, top_k: object, threshold: object, mask: object
) -> None:
    """That the options make sense for a part of a product."""
    if reduce not in ("sum", "add") or return_arg:
        raise ValueError("matmul: top_k, threshold and mask take no reduce but 'sum', and no arg")
    if mask is not None and (top_k is not None or threshold is not None):
        raise ValueError("matmul: give a mask, or top_k and threshold, but not both")


def _part(
    a: object, b: object, top_k: int | None, threshold: object, mask: object, out: object
) -> _core.SparseTensor:
    factors = as_sparse(a, "matmul: a"), as_sparse(b, "matmul: b")
    target = as_sparse_out(out, "matmul: out")
    if mask is not None:
        return _core.matmul_masked(*factors, as_sparse(mask, "matmul: mask"), target)
    above = None if threshold is None else as_number(threshold, "matmul: threshold")
    return _core.matmul_largest(*factors, as_size(top_k, "matmul: top_k"), above, target)


def addmm(
    c: object, a: object, b: object, *, beta: Number = 1, alpha: Number = 1, out: object = None
) -> Any:
    """`beta * c + alpha * (a @ b)`, rounded once. `a` or `b` is sparse, or both are.

    `c` is dense or sparse, and broadcasts to the product. With `beta=0` it is not read. The result
    is sparse if all three are, in `c`'s layout.
    """
    operands = (as_operand(c, "addmm: c"), *as_operands("addmm", a, b))
    factors = as_number(beta, "addmm: beta"), as_number(alpha, "addmm: alpha")
    return delivered(
        _core.addmm(*operands, *factors, as_out_for(out, "addmm: out", *operands)), out
    )


def sampled_addmm(
    c: object,
    a: object,
    b: object,
    *,
    beta: Number = 1,
    alpha: Number = 1,
    out: SparseTensor | None = None,
) -> SparseTensor:
    """`beta * c + alpha * (a @ b)` at the pattern of the sparse `c` only.

    `a` and `b` are both dense, or both sparse. With `beta=0` the values of `c` are not read. A
    dense `b` is read fastest if it is column-major, as `y.T` is.
    """
    name = "sampled_addmm"
    first, second = as_operand(a, f"{name}: a"), as_operand(b, f"{name}: b")
    if isinstance(first, np.ndarray) != isinstance(second, np.ndarray):
        raise TypeError(f"{name}: a and b must both be dense, or both sparse")
    result = _core.sampled_addmm(
        as_sparse(c, f"{name}: c"),
        first,
        second,
        as_number(beta, f"{name}: beta"),
        as_number(alpha, f"{name}: alpha"),
        as_sparse_out(out, f"{name}: out"),
    )
    return delivered(result, out)


def matmul_backward(
    grad: ArrayLike,
    a: object,
    b: ArrayLike,
    reduce: Reduce = "sum",
    *,
    arg: ArrayLike | None = None,
    needs: tuple[bool, bool] = (True, True),
    ties: Ties = "first",
) -> tuple[SparseTensor | None, Array | None]:
    """The gradients of `matmul(a, b, reduce)` for a sparse `a` and a dense `b`.

    Args:
        grad: The gradient of the result.
        a: Its gradient has its very pattern.
        b: Its gradient has its shape.
        reduce: As it was given to `matmul`.
        arg: From `return_arg=True`. Without it, or in a batch, it is worked out again.
        needs: Which of the two to compute. The other is None.
        ties: For "max" and "min": the "first" winner gets all, or those that tie "share" it.
    """
    name = "matmul_backward"
    needs_a, needs_b = map(bool, needs)
    of_a, of_b = _core.matmul_backward(
        as_array(grad, f"{name}: grad"),
        as_sparse(a, f"{name}: a"),
        as_array(b, f"{name}: b"),
        as_reduce(reduce, f"{name}: reduce"),
        None if arg is None else as_index(arg, f"{name}: arg"),
        shares_ties(ties, f"{name}: ties"),
        needs_a,
        needs_b,
    )
    return None if of_a is None else SparseTensor(of_a), of_b
