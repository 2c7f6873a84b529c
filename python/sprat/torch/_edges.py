"""Message passing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import sprat
from sprat import _core
from sprat._arguments import Reduce, Ties, shares_ties
from sprat.torch._bridge import (
    arg_dtype_for,
    as_dense,
    as_index_tensor,
    or_empty,
    plain_name,
    promoted,
    to_array,
    to_numpy_dtype,
    to_optional_array,
    to_optional_tensor,
    to_tensor,
    wide,
)
from sprat.torch._dynamo import uncompiled
from sprat.torch._handles import Holder, fake_handle, handle_of, held_by
from sprat.torch._library import UNDIFFERENTIABLE, define, into, needs_gradient


class Edges(Holder):
    """As `sprat.Edges`. They are sorted by source too, the first time that a gradient needs it."""

    def __init__(
        self,
        source: object,
        target: object,
        num_sources: int | None = None,
        num_targets: int | None = None,
    ) -> None:
        ends = as_index_tensor(source, "Edges: source"), as_index_tensor(target, "Edges: target")
        self._handle = _edges(*ends, num_sources, num_targets)
        self.size = ends[0].numel()
        self.num_sources, self.num_targets = num_sources, num_targets

    @property
    @uncompiled
    def source(self) -> Tensor:
        """A copy."""
        return to_tensor(held_by(self._handle).source.copy())

    @property
    @uncompiled
    def target(self) -> Tensor:
        """A copy."""
        return to_tensor(held_by(self._handle).target.copy())

    def __repr__(self) -> str:
        return f"<sprat.torch.Edges: {self.size} edges>"


def propagate(
    x: object,
    edges: Edges | sprat.Edges,
    reduce: Reduce = "sum",
    *,
    weight: object = None,
    return_arg: bool = False,
    ties: Ties = "first",
    out: Tensor | None = None,
) -> Any:
    """As `sprat.propagate`. A tie's gradient goes to the "first" winner, or they "share" it."""
    features, how = as_dense(x, "propagate: x"), plain_name(reduce)
    weights = None if weight is None else as_dense(weight, "propagate: weight")
    share = shares_ties(ties, "propagate: ties")
    with_arg = bool(return_arg) or (
        how in ("max", "min") and not share and needs_gradient(features, weights)
    )
    handle = _handle(edges, "propagate")
    arg_dtype = arg_dtype_for(edges.size, return_arg) if with_arg else None
    result, arg = _propagate(
        features, weights, handle, False, edges.num_targets, how, arg_dtype, share
    )
    result = into(out, "propagate", result)
    return (result, arg) if return_arg else result


def edge_dot(a: object, b: object, edges: Edges | sprat.Edges) -> Tensor:
    """As `sprat.edge_dot`."""
    operands = as_dense(a, "edge_dot: a"), as_dense(b, "edge_dot: b")
    return _edge_dot(*operands, _handle(edges, "edge_dot"), edges.size)


def propagate_at(handle: Tensor, x: Tensor, weight: Tensor | None, reduce: str) -> Tensor:
    """A sum or a mean, over the edges that the handle holds, among the nodes of `x`."""
    return _propagate(x, weight, handle, False, x.shape[0], reduce, None, False)[0]


def product_gradient(grad: Tensor, x: Tensor, edges: Edges) -> Tensor:
    """It multiplies the other factors, where dividing the product would fail at 0 or overflow."""
    return _nonlinear_backward(grad, x, None, edges._handle, "prod", None, True, False)[0]


def _handle(edges: object, name: str) -> Tensor:
    if isinstance(edges, Edges):
        return edges._handle
    if not isinstance(edges, sprat.Edges):
        raise TypeError(f"{name}: edges must be Edges(source, target), not {type(edges).__name__}")
    return handle_of(edges._native)


def _edges_(
    source: Tensor, target: Tensor, num_sources: int | None, num_targets: int | None
) -> Tensor:
    return handle_of(_core.edges(to_array(source), to_array(target), num_sources, num_targets))


_edges = define(_edges_, fake_handle)


def _summed(x: Tensor, weight: Tensor | None, handle: Tensor, reverse: bool, size: int) -> Tensor:
    return _propagate(x, weight, handle, reverse, size, "sum", None, False)[0]


def _propagate_(
    x: Tensor,
    weight: Tensor | None,
    handle: Tensor,
    reverse: bool,
    size: int | None,
    reduce: str,
    arg_dtype: torch.dtype | None,
    share: bool,
) -> tuple[Tensor, Tensor]:
    edges = held_by(handle).reversed() if reverse else held_by(handle)
    arguments = to_array(x), edges, reduce, to_optional_array(weight), size, None
    if arg_dtype is None:
        return to_tensor(_core.propagate(*arguments)), torch.empty(0, dtype=torch.int64)
    result, arg = _core.propagate_with_arg(*arguments, to_numpy_dtype(arg_dtype))
    return to_tensor(result), to_tensor(arg)


def _fake_propagate(
    x: Tensor,
    weight: Tensor | None,
    handle: Tensor,
    reverse: bool,
    size: int | None,
    reduce: str,
    arg_dtype: torch.dtype | None,
    share: bool,
) -> tuple[Tensor, Tensor]:
    shape = (x.shape[0] if size is None else size, *x.shape[1:])
    return x.new_empty(shape, dtype=promoted([x, weight])), x.new_empty(
        shape if arg_dtype else 0, dtype=arg_dtype or torch.int64
    )


def _keep_propagate(
    output: tuple[Tensor, Tensor],
    x: Tensor,
    weight: Tensor | None,
    handle: Tensor,
    reverse: bool,
    size: int | None,
    reduce: str,
    arg_dtype: torch.dtype | None,
    share: bool,
) -> dict[str, Any]:
    is_linear = reduce in ("sum", "mean")
    return {
        "x": x if not is_linear or (weight is not None and weight.requires_grad) else None,
        "rows": x.shape[0],
        "weight": weight,
        "handle": handle,
        "reverse": reverse,
        "reduce": reduce,
        "arg": output[1] if arg_dtype and not share else None,
    }


def propagate_gradients(
    needs: Sequence[bool],
    grad: Tensor,
    x: Any,
    rows: int,
    weight: Any,
    handle: Tensor,
    reverse: bool,
    reduce: str,
    arg: Tensor | None,
) -> Sequence[Tensor | None]:
    if reduce not in ("sum", "mean"):
        both = _nonlinear_backward(grad, x, weight, handle, reduce, arg, needs[0], needs[1])
        return [each if needed else None for each, needed in zip(both, needs, strict=False)]
    if reduce == "mean":
        grad = wide(grad)
        counts = _summed(grad.real.new_ones(rows), None, handle, reverse, grad.shape[0])
        grad = grad / counts.clamp(min=1).view(-1, *[1] * (grad.dim() - 1))
    of_x = of_weight = None
    if needs[0]:
        of_x = _summed(grad, None if weight is None else weight.conj(), handle, not reverse, rows)
    if needs[1]:
        ends = [_by_heads(nodes, weight.dim()) for nodes in (x.conj(), grad)]
        of_weight = _edge_dot(*(ends[::-1] if reverse else ends), handle, weight.shape[0])
    return of_x, of_weight


def _by_heads(nodes: Tensor, leading: int) -> Tensor:
    """With every dimension after that many as one."""
    return nodes.reshape(*nodes.shape[:leading], nodes.shape[leading:].numel())


_propagate = define(_propagate_, _fake_propagate, _keep_propagate, propagate_gradients)


def _propagate_backward_(
    grad: Tensor,
    x: Tensor,
    weight: Tensor | None,
    handle: Tensor,
    reduce: str,
    arg: Tensor | None,
    needs_x: bool,
    needs_weight: bool,
) -> tuple[Tensor, Tensor]:
    of_x, of_weight = _core.propagate_backward(
        to_array(grad),
        to_array(x),
        held_by(handle),
        reduce,
        to_optional_array(weight),
        to_optional_array(arg),
        arg is None,
        needs_x,
        needs_weight,
    )
    return or_empty(to_optional_tensor(of_x), grad), or_empty(to_optional_tensor(of_weight), grad)


def _fake_propagate_backward(
    grad: Tensor,
    x: Tensor,
    weight: Any,
    handle: Tensor,
    reduce: str,
    arg: Tensor | None,
    needs_x: bool,
    needs_weight: bool,
) -> tuple[Tensor, Tensor]:
    return grad.new_empty(x.shape if needs_x else 0), grad.new_empty(
        weight.shape if needs_weight else 0
    )


_nonlinear_backward = define(_propagate_backward_, _fake_propagate_backward, *UNDIFFERENTIABLE)


def _edge_dot_(a: Tensor, b: Tensor, handle: Tensor, size: int) -> Tensor:
    return to_tensor(_core.edge_dot(to_array(a), to_array(b), held_by(handle)))


def _edge_dot_backward(
    needs: Sequence[bool], grad: Tensor, a: Tensor, b: Tensor, handle: Tensor
) -> list[Tensor | None]:
    weight = _by_heads(grad, 1)

    def of(own: Tensor, other: Tensor, reverse: bool) -> Tensor:
        rows = other.conj().reshape(other.shape[0], weight.shape[1], other.shape[-1])
        return _summed(rows, weight, handle, reverse, own.shape[0]).view(own.shape)

    return [of(a, b, True) if needs[0] else None, of(b, a, False) if needs[1] else None]


_edge_dot = define(
    _edge_dot_,
    lambda a, b, handle, size: a.new_empty((size, *a.shape[1:-1]), dtype=promoted([a, b])),
    lambda _, a, b, handle, size: {"a": a, "b": b, "handle": handle},
    _edge_dot_backward,
)
