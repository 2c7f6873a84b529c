"""Matrix products. Each is `sprat`'s function of that name, with gradients."""

from __future__ import annotations

from functools import partial
from typing import Any

from torch import Tensor

import sprat
from sprat._arguments import Number, Reduce, Ties, shares_ties
from sprat.torch._autograd import Pull, Step, as_operand, as_sparse, differentiated, lifted, lowered
from sprat.torch._bridge import as_dense, as_index_tensor, follow_threads, plain_name, to_array
from sprat.torch._construct import sparse
from sprat.torch._dynamo import uncompiled
from sprat.torch._elementwise import conjugate, scaled
from sprat.torch._library import into
from sprat.torch._moves import stack
from sprat.torch._multiply import multiply
from sprat.torch._tensor import SparseTensor


def matmul(
    a: object,
    b: object,
    reduce: Reduce = "sum",
    *,
    return_arg: bool = False,
    ties: Ties = "first",
    out: Any = None,
) -> Any:
    """As `sprat.matmul`. The gradient of a tie goes to the "first" winner, or they "share" it."""
    first, second = as_operand(a, "matmul: a"), as_operand(b, "matmul: b")
    share = shares_ties(ties, "matmul: ties")
    if (
        isinstance(first, SparseTensor)
        and isinstance(second, Tensor)
        and first._pattern.shape
        and second.dim()
    ):
        result, arg = _sparse_by_dense(first, second, plain_name(reduce), bool(return_arg), share)
        result = into(out, "matmul", result)
        return (result, arg) if return_arg else result
    function = partial(sprat.matmul, reduce=reduce, return_arg=return_arg)
    return differentiated(
        "matmul", function, [first, second], _factor_pulls(1), reads=True, out=out
    )


def addmm(
    c: object, a: object, b: object, *, beta: Number = 1, alpha: Number = 1, out: Any = None
) -> Any:
    """As `sprat.addmm`."""
    return _added("addmm", as_operand(c, "addmm: c"), a, b, beta, alpha, out)


def sampled_addmm(
    c: object, a: object, b: object, *, beta: Number = 1, alpha: Number = 1, out: Any = None
) -> Any:
    """As `sprat.sampled_addmm`."""
    return _added("sampled_addmm", as_sparse(c, "sampled_addmm: c"), a, b, beta, alpha, out)


@uncompiled
def matmul_backward(
    grad: object,
    a: object,
    b: object,
    reduce: Reduce = "sum",
    *,
    arg: object = None,
    **options: Any,
) -> tuple[SparseTensor | None, Tensor | None]:
    """As `sprat.matmul_backward`. The results have no gradients of their own."""
    name = "matmul_backward"
    follow_threads()
    of_a, of_b = sprat.matmul_backward(
        to_array(as_dense(grad, f"{name}: grad")),
        lowered(as_sparse(a, f"{name}: a")),
        to_array(as_dense(b, f"{name}: b")),
        reduce,
        arg=None if arg is None else to_array(as_index_tensor(arg, f"{name}: arg")),
        **options,
    )
    return None if of_a is None else lifted(of_a), None if of_b is None else lifted(of_b)


def _sparse_by_dense(a: SparseTensor, x: Tensor, reduce: str, return_arg: bool, share: bool) -> Any:
    pattern, rank = a._pattern, x.dim()
    if a.dense_dim:
        raise ValueError(
            f"matmul: a must be a matrix or a batch of them, but has shape {a.shape} "
            f"with {a.dense_dim} dense dimensions"
        )
    inner = max(rank - 2, 0)
    if x.shape[inner] != pattern.shape[-1]:
        raise ValueError(
            f"matmul: b has shape {tuple(x.shape)}, "
            f"but its dimension {inner} must match the {a.shape[-1]} columns of a"
        )
    if len(pattern.shape) == 1:
        result, arg = _sparse_by_dense(stack([a]), x, reduce, return_arg, share)
        return result.squeeze(inner), arg.squeeze(inner) if return_arg else None
    if rank > 1:
        return multiply(pattern, a.values, x, reduce, return_arg, share)
    result, arg = multiply(pattern, a.values, x[:, None], reduce, return_arg, share)
    return result.squeeze(-1), arg.squeeze(-1) if return_arg else None


def _added(name: str, c: Any, a: object, b: object, beta: Number, alpha: Number, out: Any) -> Any:
    operands = [c, as_operand(a, f"{name}: a"), as_operand(b, f"{name}: b")]
    function = partial(getattr(sprat, name), beta=beta, alpha=alpha)
    return differentiated(
        name, function, operands, [scaled(beta), *_factor_pulls(alpha)], reads=True, out=out
    )


def _factor_pulls(alpha: Number) -> list[Pull]:
    """Those of the last two operands, whose product, times `alpha`, is added to the result."""
    times_alpha = scaled(alpha)

    def pull(is_left: bool, step: Step) -> Any:
        grad, (a, b) = times_alpha(step), step.operands[-2:]
        own = a if is_left else b
        if b.ndim == 1:
            grad, b = _with_axis(grad, -1), _with_axis(b, -1)
        if a.ndim == 1:
            grad, a = _with_axis(grad, -2), _with_axis(a, -2)
        factors = (grad, _adjoint(b)) if is_left else (_adjoint(a), grad)
        whole = _product_at(a if is_left else b, *factors)
        return whole if own.ndim > 1 else whole.select(-2 if is_left else -1, 0)

    return [partial(pull, True), partial(pull, False)]


def _with_axis(x: Any, dim: int) -> Any:
    """With a new dimension, which is sparse if the others are."""
    return x.unsqueeze(dim) if isinstance(x, Tensor) else stack([x.to("coo")], dim).coalesce()


def _adjoint(x: Any) -> Any:
    return x.mH if isinstance(x, Tensor) else conjugate(x).T


def _product_at(operand: Any, left: Any, right: Any) -> Any:
    """`left @ right`, but only at the operand's pattern if it is sparse."""
    if isinstance(operand, Tensor):
        return matmul(left, right)
    if isinstance(left, Tensor) != isinstance(right, Tensor):
        left, right = (sparse(x) if isinstance(x, Tensor) else x for x in (left, right))
    return sampled_addmm(operand, left, right, beta=0)
