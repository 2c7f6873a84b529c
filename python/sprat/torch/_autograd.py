"""Differentiating `sprat`'s operations on sparse tensors, in eager mode.

The result is always that of the NumPy-level function, so it does not depend on whether a gradient
is wanted. An operation adds one *pull* for each operand: a function from the result's gradient to
the operand's, which may be dense or sparse, on any pattern, and still broadcast.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeAlias

import numpy as np
import torch
from torch import Tensor

import sprat
import sprat.torch as st  # whose names are looked up when used, since they need this module
from sprat import _operands, _torch
from sprat.torch._bridge import (
    as_dense,
    as_half_complex,
    follow_threads,
    like,
    promoted,
    to_array,
    to_tensor,
)
from sprat.torch._dynamo import uncompiled
from sprat.torch._library import into, needs_gradient
from sprat.torch._pattern import Pattern

if TYPE_CHECKING:
    from sprat.torch._tensor import SparseTensor

Operand: TypeAlias = "Tensor | SparseTensor"


class Step(NamedTuple):
    """What a pull is given."""

    grad: Any
    result: Any
    operands: Sequence[Any]


Pull: TypeAlias = Callable[[Step], Any]


def values_of(x: Operand) -> Tensor:
    return x if isinstance(x, Tensor) else x.values


def with_values(x: Operand, values: Tensor) -> Any:
    return values if isinstance(x, Tensor) else x.with_values(values)


def lowered(x: Operand) -> Any:
    """As `sprat` takes it, on the same memory."""
    if torch._C._is_tracing() or torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.PROXY):
        raise NotImplementedError(  # the trace would take the result for a constant
            "sprat.torch cannot trace operations on sparse tensors, other than sparse @ dense"
        )
    array = to_array(values_of(x))
    return array if isinstance(x, Tensor) else sprat.SparseTensor(x._pattern.with_values(array))


def lifted(result: Any) -> Any:
    """One of `sprat`'s results, on the same memory."""
    if not isinstance(result, sprat.SparseTensor):
        return to_tensor(np.asarray(result))
    values = result.values
    if not values.flags.writeable or min(values.strides) < 0:
        values = values.copy()
    return st.SparseTensor(Pattern.of(result._native), to_tensor(values))


def as_operand(x: object, name: str) -> Operand:
    """Dense or sparse, as it is."""
    if isinstance(x, st.SparseTensor) or (isinstance(x, Tensor) and x.layout == torch.strided):
        return x
    return _converted(x, name)


@uncompiled
def _converted(x: object, name: str) -> Operand:
    if isinstance(x, Tensor) and _torch.is_sparse(x):
        return _from_torch(x, name)
    source = _operands.sparse_or_none(x, name)
    return as_dense(x, name) if source is None else lifted(sprat.SparseTensor(source.tensor))


def as_sparse(x: object, name: str) -> SparseTensor:
    operand = as_operand(x, name)
    if isinstance(operand, Tensor):
        raise TypeError(f"{name} must be a sparse tensor, not {type(x).__name__}; see sparse()")
    return operand


@uncompiled
def differentiated(
    name: str,
    function: Callable[..., Any],
    operands: Sequence[Operand],
    pulls: Sequence[Pull | None],
    *,
    reads: bool = False,
    reads_result: bool = False,
    out: Any = None,
) -> Any:
    """`function` of the operands, with a gradient for each that has a pull.

    `reads` and `reads_result` say whose values the pulls use, so that a change to them is noticed.
    """
    follow_threads()
    values = [values_of(x) for x in operands]
    result = lifted(function(*map(lowered, operands)))
    view = _as_view(values_of(result), values)
    if view is not None:
        if not (view.requires_grad and any(map(_may_repeat_elements, values))):
            return deliver(name, with_values(result, view), out)
        # Such a view would spread each gradient over all the elements that share its memory.
        result = with_values(result, view.detach().clone())

    if any(x.dtype is torch.complex32 for x in values) and promoted(values) is torch.complex32:
        result = with_values(result, as_half_complex(values_of(result)))
    inputs = [x if pull else x.detach() for x, pull in zip(values, pulls, strict=True)]
    if needs_gradient(*inputs) and _is_differentiable(values_of(result)):
        # The pulls get tensors of their own, which neither `out` nor a later change can reach.
        kept = [
            x.detach().clone() if reads and operand is out else x.detach()
            for x, operand in zip(values, operands, strict=True)
        ]
        frozen = [with_values(operand, x) for operand, x in zip(operands, kept, strict=True)]
        outcome = with_values(result, values_of(result).detach())

        def backward(grad: Tensor, needs: Sequence[bool]) -> list[Tensor | None]:
            step = Step(
                _widened(with_values(outcome, grad)), _widened(outcome), list(map(_widened, frozen))
            )
            return [
                like(pulled(pull(step), operand), values_of(operand)) if needed and pull else None
                for pull, operand, needed in zip(pulls, frozen, needs, strict=True)
            ]

        watched = [*kept * reads, *[values_of(outcome)] * reads_result]
        result = with_values(result, attached(values_of(result), inputs, backward, watched))
    return deliver(name, result, out)


def attached(
    result: Tensor,
    inputs: Sequence[Tensor],
    backward: Callable[[Any, Sequence[bool]], Sequence[Tensor | None]],
    watched: Sequence[Tensor] = (),
) -> Tensor:
    """A fresh `result`, as a function of `inputs`."""
    return _Attach.apply((result, backward, watched), *inputs)[0]  # type: ignore[no-untyped-call]


def pulled(grad: Any, operand: Operand) -> Tensor:
    """A pull's result, in the shape of the operand's values.

    One that is not coalesced must have an entry for each of the operand's, in the same order.
    """
    if not isinstance(operand, Tensor) and not isinstance(grad, Tensor) and not grad.is_coalesced:
        return grad.values.sum_to_size(operand.values.shape)
    added = grad.ndim - operand.ndim
    dims = tuple(
        d for d, size in enumerate((*[1] * added, *operand.shape)) if size == 1 != grad.shape[d]
    )
    if isinstance(operand, Tensor):
        total = (
            grad.sum(dims, keepdim=True)
            if dims
            else grad
            if isinstance(grad, Tensor)
            else grad.to_dense()
        )
        return total.reshape(operand.shape)
    if dims:
        grad = (
            grad.sum(dims, keepdim=True)
            if isinstance(grad, Tensor)
            else st.reduce_stored(grad, "sum", dims, keepdim=True)
        )
    for _ in range(added):
        grad = grad.select(0, 0)
    return st.sparse_mask(grad, operand).values


def deliver(name: str, result: Any, out: Any) -> Any:
    """As in `sprat`, a sparse `out` is written in place if it shares the result's pattern."""
    if out is None or isinstance(result, Tensor):
        return into(out, name, result)
    if not isinstance(out, st.SparseTensor):
        raise TypeError(
            f"{name}: out must be a SparseTensor, as the result is, not {type(out).__name__}"
        )
    form = [(x.layout, x.shape, x.dense_dim, x.blocksize) for x in (out, result)]
    if form[0] != form[1]:
        raise ValueError(f"{name}: out is {out}, but the result is {result}")
    if not torch.can_cast(result.dtype, out.dtype):
        raise TypeError(f"{name}: a {result.dtype} result cannot be cast into out of {out.dtype}")
    return take(out, result)


def take(out: SparseTensor, source: SparseTensor) -> SparseTensor:
    """Give `out` the pattern of `source`, and its values, which nothing else may hold."""
    if out._pattern.bare.shares_pattern(source._pattern.bare) and out.shape == source.shape:
        out.values.copy_(source.values)
    else:
        out._pattern, out.values = source._pattern, source.values.to(out.dtype)
    return out


class _Attach(torch.autograd.Function):
    """Its second, empty result stands for all the inputs, without keeping them alive."""

    @staticmethod
    def forward(
        ctx: Any, parts: tuple[Tensor, Any, Sequence[Tensor]], *_: Tensor
    ) -> tuple[Tensor, Tensor]:
        result, ctx.backward_pass, watched = parts
        anchor = torch.empty(0)
        ctx.save_for_backward(anchor, *watched)
        return result, anchor

    @staticmethod
    @uncompiled
    def backward(ctx: Any, grad: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        anchor = ctx.saved_tensors[0]  # raises if any of them has been written since
        with torch.no_grad():
            gradients = ctx.backward_pass(grad, ctx.needs_input_grad[1:])
        if torch.is_grad_enabled():  # they must not pass for constants
            gradients = [
                None if each is None else attached(each.clone().detach(), [anchor, grad], _refuse)
                for each in gradients
            ]
        return None, *gradients


def _refuse(*_: object) -> NoReturn:
    raise NotImplementedError(
        "sprat.torch has no second derivative of operations on sparse tensors, but sparse @ dense"
    )


def _is_differentiable(values: Tensor) -> bool:
    return values.is_floating_point() or values.is_complex()


def _widened(x: Operand) -> Any:
    """PyTorch has little arithmetic on complex32."""
    is_half = values_of(x).dtype is torch.complex32
    return with_values(x, values_of(x).to(torch.complex64)) if is_half else x


def _as_view(result: Tensor, sources: Sequence[Tensor]) -> Tensor | None:
    """A result on an operand's memory, as a view that autograd knows of."""
    for source in sources if result.numel() else ():
        if not source.data_ptr():
            continue
        storage = source.untyped_storage()
        offset = result.data_ptr() - storage.data_ptr()
        if 0 <= offset < storage.nbytes():
            return source.as_strided(result.shape, result.stride(), offset // source.element_size())
    return None


def _may_repeat_elements(x: Tensor) -> bool:
    """Whether two of its elements may be at one address, as in an expanded tensor."""
    reach = 0
    for step, size in sorted(zip(x.stride(), x.shape, strict=True)):
        if size > 1 and step <= reach:
            return True
        reach += step * (size - 1)
    return False


def _from_torch(x: Tensor, name: str) -> SparseTensor:
    """It is checked, and if it requires a gradient, that is a sparse tensor of the same layout."""
    tensor: SparseTensor = lifted(sprat.SparseTensor(_operands.as_sparse(x.detach(), name)))
    if not needs_gradient(x):
        return tensor
    tensor = tensor.copy() if tensor.is_coalesced else tensor.coalesce()
    pattern = tensor._pattern
    return tensor.with_values(
        attached(tensor.values, [x], lambda grad, _: [st.SparseTensor(pattern, grad).to_torch()])
    )
