"""SpMM, and the operators among which its derivatives stay: SDDMM, a selection of rows, and the
products of all but one.

`matmul`, `propagate` and `aggregate` are all `spmm`. A mean is a sum and a scale. The other
reductions are linearised about their messages, which makes arrays of edges x features. So a first
derivative of a maximum or a minimum takes a fused kernel instead.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from sprat.torch import _compat
from sprat.torch._backends import reference
from sprat.torch._bridge import in_one_dtype, wide, wide_dtype
from sprat.torch._graph import Graph
from sprat.torch._ops._declare import Rules, as_features, operator
from sprat.torch._ops._sort import by_source, by_target, padded_grouping, with_ends, with_targets
from sprat.torch._shapes import along, as_rows, batch_first, bilinear, resized, sum_of

Tangents = Sequence[Tensor | None]
Needs = Sequence[bool]


class Spmm(Rules):
    """Reduces `weight[e] * x[source[e]]` into `target[e]`, along `dim`.

    A weight is a number, a row of one for each head, or in a floating-point sum a block; and then
    `dim` is 0. With an `arg_dtype`, the second result is each first winning edge, which gets the
    whole derivative unless ties `share` it.
    """

    saved_result = 1
    batch = as_features

    @staticmethod
    def shape(
        x: Tensor,
        weight: Tensor | None,
        dim: int,
        reduce: str,
        arg_dtype: torch.dtype | None,
        share: bool,
        graph: Graph,
    ) -> tuple[Tensor, Tensor]:
        shape = resized(x.shape, dim, graph.num_targets() * _block_of(weight)[0])
        arg = x.new_empty(shape if arg_dtype else 0, dtype=arg_dtype or torch.int64)
        return x.new_empty(shape), arg

    @staticmethod
    def unread(needs: Needs, *arguments: Any) -> Sequence[int]:
        _, _, _, reduce, arg_dtype, share, graph = arguments
        has_winners = graph.indices is None and arg_dtype is not None and not share
        return [0] if has_winners or (reduce in ("sum", "mean") and not needs[1]) else []

    @staticmethod
    def vjp(needs: Needs, grad: Tensor, arg: Any, x: Any, weight: Any, *how: Any) -> Tangents:
        dim, reduce, arg_dtype, share, graph = how
        winners = None if share or arg_dtype is None else arg
        if reduce == "mean":
            grad, reduce = wide(grad) / along(graph.counts().clamp(min=1), dim, grad), "sum"
        if graph.indices is None and winners is not None:
            return [_to_winners(grad, winners, dim, x.shape[dim])]
        if graph.indices is None:
            of_entries = spread(grad, graph, x.shape[dim], dim)
            return [_linearised(x, dim, reduce, winners, graph)(of_entries, True)]
        if reduce == "sum" and not needs[1]:
            return [_transposed_sum(grad, weight, x.shape[0], graph)]
        graph = (
            by_source(graph, x.shape[0] // _block_of(weight)[1])
            if needs[0] or reduce != "sum"
            else graph
        )
        is_last_derivative = not (torch.is_grad_enabled() or _compat.is_transformed())
        is_fused = reduce != "prod" and not grad.is_complex() and _block_of(weight) == (1, 1)
        if is_last_derivative and is_fused and (needs[0] or reduce != "sum"):
            return _fused_vjp(needs, grad, x, weight, reduce, winners, graph)
        if reduce == "sum":
            of_x = _transposed_sum(grad, weight, x.shape[0], graph) if needs[0] else None
            return of_x, _sampled_like(weight, x.conj(), grad, graph)
        sent, factors, through = _messages(x, weight, reduce, winners, graph)
        of_messages = through(spread(wide(grad), graph.grouping(), sent.shape[0]), True)
        of_x = total(of_messages * factors.conj(), graph.reversed().grouping())
        if weight is None:
            return [of_x]
        return of_x, (of_messages * sent.conj()).sum_to_size(factors.shape).view(weight.shape)

    @staticmethod
    def jvp(tangents: Tangents, arg: Any, x: Tensor, weight: Any, *how: Any) -> Tensor:
        (of_x, of_weight, *_), (dim, reduce, arg_dtype, share, graph) = tangents, how
        winners = None if share or arg_dtype is None else arg
        if reduce in ("sum", "mean"):
            how = dim, reduce, None, False, graph
            if weight is None:
                return _spmm(of_x, None, *how)[0]
            return bilinear(lambda a, b: spmm(a, b, *how)[0], tangents, x, weight)
        if graph.indices is None:
            return total(_linearised(x, dim, reduce, winners, graph)(of_x, False), graph, dim).to(
                x.dtype
            )
        graph = by_source(graph, x.shape[0])
        sent, factors, through = _messages(x, weight, reduce, winners, graph)
        terms = [] if of_weight is None else [sent * as_rows(of_weight, sent)]
        if of_x is not None:
            terms.append(spread(of_x, graph.reversed().grouping(), sent.shape[0]) * factors)
        return total(through(sum_of(terms), False), graph.grouping()).to(x.dtype)


class Sddmm(Rules):
    """`a[source] . b[target]`, for operands of shape (nodes, heads, features)."""

    @staticmethod
    def shape(a: Tensor, b: Tensor, graph: Graph) -> Tensor:
        assert graph.source is not None
        return a.new_empty(graph.source.shape[0], a.shape[1])

    @staticmethod
    def unread(needs: Needs, *arguments: Any) -> Sequence[int]:
        return [i for i in (0, 1) if not needs[1 - i]]

    @staticmethod
    def vjp(needs: Needs, grad: Tensor, _: None, a: Any, b: Any, graph: Graph) -> Tangents:
        def of(own: Tensor, other: Tensor, edges: Graph) -> Tensor:
            return spmm(other.conj(), grad, 0, "sum", None, False, by_target(edges, own.shape[0]))[
                0
            ]

        return of(a, b, graph.reversed()) if needs[0] else None, of(b, a, graph) if needs[
            1
        ] else None

    @staticmethod
    def jvp(tangents: Tangents, _: None, a: Tensor, b: Tensor, graph: Graph) -> Tensor:
        return bilinear(lambda left, right: sddmm(left, right, graph), tangents, a, b)

    @staticmethod
    def batch(call: Callable[..., Any], dims: Sequence[int | None], *arguments: Any) -> Any:
        """A batch is more heads."""
        if any(dim is not None for dim in dims[2:]):
            return None
        a, b = (x.movedim(0, 1) for x in batch_first(dims[:2], arguments[:2]))
        return (
            call(a.flatten(1, 2), b.flatten(1, 2), arguments[2])
            .unflatten(1, a.shape[1:3])
            .movedim(1, 0)
        )


class SpmmVjp(Rules):
    """Both gradients of a real `spmm` in one pass, on (nodes, heads, features). It has no
    derivative of its own. Without an `arg`, ties share them."""

    @staticmethod
    def shape(
        grad: Tensor,
        x: Tensor,
        weight: Tensor | None,
        arg: Tensor | None,
        reduce: str,
        needs_x: bool,
        needs_weight: bool,
        graph: Graph,
    ) -> tuple[Tensor, Tensor]:
        of_weight = grad.new_empty(weight.shape if needs_weight and weight is not None else 0)
        return grad.new_empty(x.shape if needs_x else 0), of_weight


class IndexSelect(Rules):
    """The slices of `x` that a grouping's `target` names. If it `pads`, -1 gives zeros."""

    batch = as_features

    @staticmethod
    def shape(x: Tensor, dim: int, pads: bool, graph: Graph) -> Tensor:
        assert graph.target is not None
        return x.new_empty(resized(x.shape, dim, graph.target.numel()))

    @staticmethod
    def unread(needs: Needs, *arguments: Any) -> Sequence[int]:
        return [0]

    @staticmethod
    def vjp(_: Needs, grad: Tensor, __: None, x: Any, dim: int, pads: bool, graph: Any) -> Tangents:
        if pads and graph.indptr is None:
            graph = padded_grouping(graph.target, x.shape[dim])
        return [total(grad, by_target(graph, x.shape[dim]), dim)]

    @staticmethod
    def jvp(tangents: Tangents, _: None, x: Tensor, *how: Any) -> Tensor:
        return index_select(tangents[0], *how)


class OtherProducts(Rules):
    """For each entry of a grouping, the product of the others in its group. Dividing the whole
    product would fail at 0 and after an overflow."""

    batch = as_features

    @staticmethod
    def shape(x: Tensor, dim: int, graph: Graph) -> Tensor:
        return x.new_empty(x.shape)

    @staticmethod
    def vjp(_: Needs, grad: Tensor, __: None, x: Tensor, dim: int, graph: Graph) -> Tangents:
        """Its Jacobian is symmetric."""
        return [reference.other_products_and_tangents(x.conj(), grad, dim, graph)[1]]

    @staticmethod
    def jvp(tangents: Any, _: None, x: Tensor, dim: int, graph: Graph) -> Tensor:
        return reference.other_products_and_tangents(x, tangents[0], dim, graph)[1]


_spmm, _sddmm, _spmm_vjp = operator(Spmm), operator(Sddmm), operator(SpmmVjp)
index_select, other_products = operator(IndexSelect), operator(OtherProducts)


def spmm(x: Tensor, weight: Tensor | None, *how: Any) -> tuple[Tensor, Tensor]:
    return _spmm(x, None, *how) if weight is None else _spmm(*in_one_dtype(x, weight), *how)


def sddmm(a: Tensor, b: Tensor, graph: Graph) -> Tensor:
    return _sddmm(*in_one_dtype(a, b), with_ends(graph))


def total(x: Tensor, grouping: Graph, dim: int = 0, reduce: str = "sum") -> Tensor:
    """Reduces the slices of `x` that share a group. Ties share the derivative."""
    return _spmm(x, None, dim, reduce, None, True, grouping)[0]


def spread(x: Tensor, grouping: Graph, entries: int, dim: int = 0) -> Tensor:
    """For each of that many entries, its group's slice of `x`, or zeros if it is in none."""
    return index_select(x, dim, True, with_targets(grouping, entries))


def _block_of(weight: Tensor | None) -> Sequence[int]:
    return (1, 1) if weight is None or len(weight.shape) < 3 else weight.shape[1:]


def _transposed_sum(grad: Tensor, weight: Tensor | None, rows: int, graph: Graph) -> Tensor:
    edges = by_target(graph.reversed(), rows // _block_of(weight)[1])
    if weight is not None:
        weight = weight.mH if weight.dim() == 3 else weight.conj()
    return spmm(grad, weight, 0, "sum", None, False, edges)[0]


def _to_winners(grad: Tensor, arg: Tensor, dim: int, entries: int) -> Tensor:
    """An empty group's arg names one more entry, which is dropped."""
    zeros = grad.new_zeros(()).expand(resized(grad.shape, dim, entries + 1))
    return zeros.scatter_add(dim, arg.long(), grad).narrow(dim, 0, entries)


def _by_heads(nodes: Tensor, weight: Tensor | None) -> Tensor:
    """As (nodes, heads, features)."""
    if weight is not None and weight.dim() == 2:
        return nodes.reshape(*nodes.shape[:2], nodes.shape[2:].numel())
    return nodes.reshape(nodes.shape[0], 1, nodes.shape[1:].numel())


def _sampled_like(weight: Tensor, x: Tensor, grad: Tensor, graph: Graph) -> Tensor:
    """The gradient of a sum's weights. Each element of a block is an edge of its own."""
    if weight.dim() == 3:
        source, target, *_ = with_ends(graph)
        assert source is not None and target is not None  # noqa: PT018
        rows, columns = (torch.arange(n, device=x.device) for n in weight.shape[1:])
        source = as_rows(source, weight).long() * len(columns) + columns
        target = as_rows(target, weight).long() * len(rows) + rows[:, None]
        graph = Graph(*(end.expand(weight.shape).flatten() for end in (source, target)))
    return sddmm(_by_heads(x, weight), _by_heads(grad, weight), graph).view(weight.shape)


def _fused_vjp(
    needs: Needs, grad: Tensor, x: Tensor, weight: Any, reduce: str, arg: Any, graph: Graph
) -> Tangents:
    dtype = wide_dtype(grad.dtype)
    features = _by_heads(x, weight).to(dtype)
    factors = (
        None if weight is None else weight.reshape(weight.shape[0], features.shape[1]).to(dtype)
    )
    winners = None if arg is None else _by_heads(arg, weight)
    operands = _by_heads(grad, weight).to(dtype), features, factors, winners
    of_x, of_weight = _spmm_vjp(*operands, reduce, needs[0], needs[1], with_ends(graph))
    return [
        gradient.view(operand.shape) if needed else None
        for gradient, operand, needed in ((of_x, x, needs[0]), (of_weight, weight, needs[1]))
    ]


Linear = Callable[[Any, bool], Tensor]
"""Scales each message's tangent, or for a VJP its group's gradient, by its slope."""


def _messages(
    x: Tensor, weight: Tensor | None, reduce: str, arg: Tensor | None, graph: Graph
) -> tuple[Tensor, Tensor, Linear]:
    """Each edge's features and weights, and the reduction of their products, linearised."""
    graph = with_ends(graph)
    sent = index_select(wide(x), 0, False, graph.reversed().grouping())
    factors = sent.new_ones(()) if weight is None else as_rows(wide(weight), sent)
    messages = sent if weight is None else sent * factors
    return sent, factors, _linearised(messages, 0, reduce, arg, graph.grouping())


def _linearised(x: Any, dim: int, reduce: str, arg: Tensor | None, grouping: Graph) -> Linear:
    entries = x.shape[dim]
    if reduce == "sum":
        return lambda t, _: t
    if reduce == "prod":
        others = other_products(wide(x), dim, grouping)
        return lambda t, is_vjp: t * (others.conj() if is_vjp else others)
    if arg is not None:
        # One more than the arg, so that the zeros for an entry in no group name no winner.
        numbers = along(torch.arange(1, entries + 1, device=arg.device), dim, arg)
        has_won = spread(arg + 1, grouping, entries, dim) == numbers
        return lambda t, _: t.where(has_won, 0)
    values = x.detach()
    best = spread(total(values, grouping, dim, reduce), grouping, entries, dim)
    is_tied = (values == best) | values.isnan()
    counts = spread(total(is_tied.to(wide_dtype(x.dtype)), grouping, dim), grouping, entries, dim)
    return lambda t, _: (t / counts.clamp(min=1)).where(is_tied, 0)
