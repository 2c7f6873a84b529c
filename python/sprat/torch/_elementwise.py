"""Elementwise operations and masks. Each is `sprat`'s function of that name, with gradients."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

import sprat
import sprat.torch as st
from sprat._arguments import Number
from sprat.torch._autograd import (
    Pull,
    Step,
    as_operand,
    as_sparse,
    differentiated,
    values_of,
    with_values,
)
from sprat.torch._bridge import wide


def conjugate(x: Any) -> Any:
    return with_values(x, values_of(x).conj())


def unary(name: str) -> Callable[..., st.SparseTensor]:
    def function(a: object, *, out: st.SparseTensor | None = None) -> st.SparseTensor:
        operands, is_linear = [as_sparse(a, f"{name}: a")], name in ("neg", "conj")
        pull = (
            (lambda step: function(step.grad)) if is_linear else _by_formula(getattr(torch, name))
        )
        return differentiated(
            name, getattr(sprat, name), operands, [pull], reads=not is_linear, out=out
        )

    function.__name__ = function.__qualname__ = name
    function.__doc__ = getattr(sprat, name).__doc__
    return function


def threshold_backward(grad: object, a: object, threshold: Number, *, out: Any = None) -> Any:
    """As `sprat.threshold_backward`."""
    name = "threshold_backward"
    return differentiated(
        name,
        partial(sprat.threshold_backward, threshold=threshold),
        [as_sparse(grad, f"{name}: grad"), as_sparse(a, f"{name}: a")],
        [lambda step: threshold_backward(step.grad, step.operands[1], threshold), None],
        reads=True,
        out=out,
    )


def add(a: object, b: object, *, alpha: Number = 1, out: Any = None) -> Any:
    """As `sprat.add`."""
    return _binary("add", partial(sprat.add, alpha=alpha), a, b, [scaled(1), scaled(alpha)], out)


def sub(a: object, b: object, *, alpha: Number = 1, out: Any = None) -> Any:
    """As `sprat.sub`."""
    return _binary(
        "sub", partial(sprat.sub, alpha=alpha), a, b, [scaled(1), scaled(-1 * alpha)], out
    )


def mul(a: object, b: object, *, out: Any = None) -> Any:
    """As `sprat.mul`."""
    return _binary(
        "mul", sprat.mul, a, b, [partial(_times, 1), partial(_times, 0)], out, reads=True
    )


def maximum(a: object, b: object, *, out: Any = None) -> Any:
    """As `sprat.maximum`. In a tie, even with an unstored zero, each gets half the gradient."""
    pulls = [partial(_if_chosen, torch.lt, i) for i in (0, 1)]
    return _binary("maximum", sprat.maximum, a, b, pulls, out, reads=True)


def minimum(a: object, b: object, *, out: Any = None) -> Any:
    """As `sprat.minimum`. In a tie, even with an unstored zero, each gets half the gradient."""
    pulls = [partial(_if_chosen, torch.gt, i) for i in (0, 1)]
    return _binary("minimum", sprat.minimum, a, b, pulls, out, reads=True)


def div(a: object, b: object, *, out: Any = None) -> Any:
    """As `sprat.div`. `b` may be a 0-d tensor, with a gradient."""

    def of_divisor(step: Step) -> Tensor:
        return -_times(0, step).sum() / step.operands[1].conj() ** 2

    pulls = [lambda step: div(step.grad, step.operands[1].conj()), of_divisor]
    return _binary("div", sprat.div, a, b, pulls, out, reads=True)


def pow(a: object, b: object, *, out: Any = None) -> Any:
    """As `sprat.pow`. `b` may be a 0-d tensor, with a gradient."""

    def of_base(step: Step) -> Any:
        return _by_formula(lambda base: base ** step.operands[1])(step)

    def of_exponent(step: Step) -> Tensor:
        bases = sparse_mask(step.operands[0], step.grad).values
        return _slope(lambda exponent: wide(bases) ** exponent, step.operands[1], step.grad.values)

    return _binary("pow", sprat.pow, a, b, [of_base, of_exponent], out, reads=True)


def sparse_mask(x: object, mask: object, *, out: Any = None) -> st.SparseTensor:
    """As `sprat.sparse_mask`. The mask's values have no gradient."""
    operands = [as_operand(x, "sparse_mask: x"), as_sparse(mask, "sparse_mask: mask")]
    return differentiated(
        "sparse_mask",
        sprat.sparse_mask,
        operands,
        [lambda step: step.grad.coalesce(), None],
        out=out,
    )


def mask_projection(
    a: object, mask: object, accumulate_matches: bool = False, *, out: Any = None
) -> Any:
    """As `sprat.mask_projection`."""
    name = "mask_projection"
    return differentiated(
        name,
        partial(sprat.mask_projection, accumulate_matches=accumulate_matches),
        [as_sparse(a, f"{name}: a"), as_sparse(mask, f"{name}: mask")],
        [lambda step: mask_projection(step.grad, step.operands[1], accumulate_matches), None],
        out=out,
    )


def scaled(factor: Any) -> Pull:
    """The pull of an operand that is multiplied by a number."""
    if isinstance(factor, Tensor) and factor.requires_grad:
        raise TypeError("alpha and beta have no gradient; multiply the operand instead")
    number = factor.item() if hasattr(factor, "item") else factor
    return lambda step: (
        step.grad
        if number == 1
        else with_values(step.grad, values_of(step.grad) * number.conjugate())
    )


def _binary(
    name: str,
    function: Callable[..., Any],
    a: object,
    b: object,
    pulls: Any,
    out: Any,
    reads: bool = False,
) -> Any:
    operands = [as_operand(a, f"{name}: a"), as_operand(b, f"{name}: b")]
    return differentiated(name, function, operands, pulls, reads=reads, out=out)


def _slope(formula: Callable[[Tensor], Tensor], values: Tensor, grad: Tensor) -> Tensor:
    """PyTorch's own derivative of a dense formula, so that its conventions hold here too."""
    with torch.enable_grad():
        leaf = wide(values).detach().requires_grad_()
        result = formula(leaf)
    return torch.autograd.grad(result, leaf, grad.to(result.dtype))[0]


def _by_formula(formula: Callable[[Tensor], Tensor]) -> Pull:
    def pull(step: Step) -> Any:
        a = step.operands[0]
        values = a.values if a.nnz == step.grad.nnz else a.coalesce().values
        return step.grad.with_values(_slope(formula, values, step.grad.values))

    return pull


def _times(other: int, step: Step) -> Any:
    """The gradient, times the conjugate of that operand."""
    grad, factor = step.grad, conjugate(step.operands[other])
    if isinstance(factor, Tensor) or grad.is_coalesced:
        return mul(grad, factor)
    return grad.with_values(
        grad.values * factor.values
    )  # each of its entries made one of the result's


def _if_chosen(loses: Callable[[Tensor, Tensor], Tensor], own: int, step: Step) -> Any:
    def at_result(x: Any) -> Any:
        if isinstance(step.grad, Tensor):
            return x if isinstance(x, Tensor) else x.to_dense()
        return sparse_mask(x, step.grad).values

    mine, theirs, grad = (
        at_result(step.operands[own]),
        at_result(step.operands[1 - own]),
        values_of(step.grad),
    )
    return with_values(
        step.grad, torch.where(mine == theirs, grad / 2, grad).masked_fill(loses(mine, theirs), 0)
    )
