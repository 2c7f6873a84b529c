"""Matrix products."""

from __future__ import annotations

from typing import Literal, overload

from sprat import _core
from sprat._arguments import Array, ArrayLike, Reduce, as_array, as_out, as_reduce
from sprat._tensor import SparseTensor


@overload
def matmul(
    a: SparseTensor,
    b: ArrayLike,
    reduce: Reduce = ...,
    *,
    return_arg: Literal[False] = ...,
    out: ArrayLike | None = ...,
) -> Array: ...
@overload
def matmul(
    a: SparseTensor,
    b: ArrayLike,
    reduce: Reduce = ...,
    *,
    return_arg: Literal[True],
    out: ArrayLike | None = ...,
) -> tuple[Array, Array]: ...
def matmul(
    a: SparseTensor,
    b: ArrayLike,
    reduce: Reduce = "sum",
    *,
    return_arg: bool = False,
    out: ArrayLike | None = None,
) -> Array | tuple[Array, Array]:
    """Sparse @ dense: row `i` is the reduction of `a[i, j] * b[j, :]` over the stored `a[i, j]`.

    Args:
        a: A sparse matrix, or a batch of them, in any layout.
        b: A dense vector, matrix, or batch of matrices. Batches broadcast.
        reduce: "sum", "mean", "prod", "max" or "min". An empty row gives 0, or 1 for "prod".
        return_arg: For "max" and "min", also return the int64 position of each first winner in the
            flattened `a.values`, which is that array's size for an empty row.
        out: Receives the result, and is untouched after an error.
    """
    if not isinstance(a, SparseTensor):
        raise TypeError(f"matmul: a must be a SparseTensor, not {type(a).__name__}; see sparse()")
    run = _core.matmul_with_arg if return_arg else _core.matmul
    return run(
        a._native,
        as_array(b, "matmul: b"),
        as_reduce(reduce, "matmul: reduce"),
        as_out(out, "matmul: out"),
    )
