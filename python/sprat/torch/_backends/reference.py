"""The kernels in plain PyTorch, for any device. They are also the tests' second opinion.

They make arrays of edges x features, and are only as reproducible as PyTorch's own scatters.
"""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from sprat.torch._bridge import is_inexact, wide, wide_dtype
from sprat.torch._graph import Graph
from sprat.torch._shapes import as_rows, scattered_part


def sort_index(out: Sequence[Tensor], index: Tensor, extent: Tensor) -> None:
    size = len(extent)
    keys, permutation = index.sort(stable=True)
    if len(keys) and not 0 <= keys[0] <= keys[-1] < size:
        raise IndexError(f"sort_index: the index is out of range for {size} groups")
    out[0].copy_(torch.searchsorted(keys, torch.arange(size + 1, device=index.device)))
    out[1].copy_(permutation)


def expand_indptr(out: Tensor, indptr: Tensor, extent: Tensor) -> None:
    _check(Graph(indptr=indptr), len(extent))
    nodes = _node_of_each(indptr, len(extent))
    out.copy_(nodes.masked_fill(nodes == len(indptr) - 1, -1))


def spmm(
    out: Sequence[Tensor],
    x: Tensor,
    weight: Tensor | None,
    dim: int,
    reduce: str,
    arg_dtype: torch.dtype | None,
    share: bool,
    graph: Graph,
) -> None:
    rows = summable(x.movedim(dim, 0))
    _check(graph, len(rows))
    nodes, edges = _sorted_edges(graph, len(rows))
    sources = edges if graph.indices is None else graph.indices
    if weight is not None and weight.dim() == 3:
        blocks = rows.reshape(-1, weight.shape[2], rows.shape[1:].numel())
        messages = summable(weight)[edges] @ blocks[sources]
    else:
        messages = rows[sources]
        if weight is not None:
            messages = messages * as_rows(summable(weight)[edges], messages)
    if not is_inexact(x.dtype) and reduce != "mean":
        messages = messages.to(x.dtype).long()

    result, arg = (each.movedim(dim, 0) for each in (out[0], out[arg_dtype is not None]))
    totals = _reduced(messages, nodes, graph.num_targets() + 1, reduce)
    result.copy_(totals[:-1].view(result.shape))
    if arg_dtype is not None:
        places = as_rows(torch.arange(len(edges), device=x.device), messages)
        has_won = (messages == totals[nodes]) | messages.isnan()
        firsts = _reduced(places.where(has_won, len(edges)), nodes, len(totals), "min", len(edges))
        arg.copy_(torch.cat([edges, edges.new_full([1], len(edges))])[firsts[:-1]])


def sddmm(out: Tensor, a: Tensor, b: Tensor, graph: Graph) -> None:
    out.copy_((summable(a)[graph.source] * summable(b)[graph.target]).sum(-1))


def spmm_vjp(
    out: Sequence[Tensor],
    grad: Tensor,
    x: Tensor,
    weight: Tensor | None,
    arg: Tensor | None,
    reduce: str,
    needs_x: bool,
    needs_weight: bool,
    graph: Graph,
) -> None:
    sources, edges = _sorted_edges(graph.reversed(), 0)
    targets, is_edge = graph.source_indices, sources < len(x)
    assert targets is not None
    sources, edges, targets = sources[is_edge], edges[is_edge], targets[is_edge]
    factors = 1 if weight is None else as_rows(weight[edges], x)
    of_messages = grad[targets]
    if arg is not None:
        of_messages = of_messages.where(arg[targets] == as_rows(edges, x), 0)
    elif reduce != "sum":
        messages = x[sources] * factors
        ties = (
            messages == _reduced(messages, targets, len(grad), reduce)[targets]
        ) | messages.isnan()
        of_messages = (
            of_messages / _reduced(ties.long(), targets, len(grad), "sum")[targets]
        ).where(ties, 0)
    if needs_x:
        out[0].copy_(_reduced(of_messages * factors, sources, len(x), "sum"))
    if needs_weight:
        out[1].zero_()[edges] = (of_messages * x[sources]).sum(-1)


def spgemm(
    out: Tensor,
    a: Tensor,
    b: Tensor,
    a_indices: Tensor,
    b_indices: Tensor,
    indices: Tensor,
    sizes: Sequence[int],
) -> None:
    def matches(keys: Tensor, sought: Tensor) -> tuple[Tensor, Tensor]:
        """Every pair of a key and a sought one that are equal."""
        keys, order = keys.sort(stable=True)
        begins, ends = (
            torch.searchsorted(keys, sought.contiguous(), right=r) for r in (False, True)
        )
        counts = ends - begins
        asker = torch.repeat_interleave(counts)
        steps = torch.arange(len(asker), device=keys.device) - (counts.cumsum(0) - counts)[asker]
        return order[begins[asker] + steps], asker

    right, left = matches(b_indices[0].long(), a_indices[1].long())
    places = a_indices[0].long()[left] * sizes[2] + b_indices[1][right]
    wanted, term = matches(indices[0].long() * sizes[2] + indices[1], places)
    out.copy_(_reduced(summable(a)[left[term]] * summable(b)[right[term]], wanted, len(out), "sum"))


def index_select(out: Tensor, x: Tensor, dim: int, pads: bool, graph: Graph) -> None:
    index = graph.target
    assert index is not None
    if pads:
        zeros = x.new_zeros([1 if d == dim else n for d, n in enumerate(x.shape)])
        x, index = torch.cat([zeros, x], dim), index + 1
    out.copy_(x.index_select(dim, index))


def gather(out: Tensor, x: Tensor, index: Tensor, dim: int) -> None:
    out.copy_(x.gather(dim, index.long()))


def scatter(
    out: Tensor, x: Tensor, src: Tensor, index: Tensor, dim: int, reduce: str, include_self: bool
) -> None:
    if index.numel() == 0:
        out.copy_(x)
        return
    slots = torch.arange(x.numel(), device=x.device)
    named = slots.view(x.shape).gather(dim, index.long()).flatten()
    values = summable(scattered_part(src, index).to(out.device, out.dtype).flatten())
    before = summable(x.flatten())
    if reduce == "assign":
        result = values[
            _reduced(torch.arange(len(named), device=x.device), named, len(slots), "max")
        ]
    elif include_self:
        result = _reduced(
            torch.cat([before, values]), torch.cat([slots, named]), len(slots), reduce
        )
    else:
        result = _reduced(values, named, len(slots), reduce)
    out.copy_(result.where(named.bincount(minlength=len(slots)) > 0, before).view(out.shape))


def segment_softmax(out: Tensor, x: Tensor, dim: int, is_log: bool, graph: Graph) -> None:
    if not x.is_floating_point():
        raise TypeError(f"group_softmax: softmax needs floating-point values, not {x.dtype}")
    nodes, edges = _sorted_edges(graph, x.shape[dim])
    values, size = wide(x.movedim(dim, 0)[edges]), graph.num_targets() + 1
    centred = values - _reduced(values, nodes, size, "max")[nodes]
    logs = centred - _reduced(centred.exp(), nodes, size, "sum").log()[nodes]
    logs = logs.where(as_rows(nodes < size - 1, logs), -torch.inf)
    out.movedim(dim, 0)[edges] = (logs if is_log else logs.exp()).to(out.dtype)


def other_products(out: Tensor, x: Tensor, dim: int, graph: Graph) -> None:
    out.copy_(other_products_and_tangents(wide(x), torch.zeros_like(x), dim, graph)[0])


def other_products_and_tangents(
    x: Tensor, tangent: Tensor, dim: int, graph: Graph
) -> tuple[Tensor, Tensor]:
    """From the products before and after each value, by doubling. It has derivatives of any order.

    A pair is a product and its tangent. Nothing is divided, so zeros and infinities are safe.
    """
    nodes, edges = _sorted_edges(graph, x.shape[dim])
    values = x.movedim(dim, 0)[edges], tangent.movedim(dim, 0)[edges]
    places = torch.arange(len(edges), device=x.device)

    def times(a: Sequence[Tensor], b: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        return a[0] * b[0], a[0] * b[1] + a[1] * b[0]

    def shifted(pair: Sequence[Tensor], step: int) -> tuple[Tensor, Tensor]:
        """Those of the value that is so many places back, or 1 if it is in another group."""
        is_near = (nodes.roll(step) == nodes) & (places.roll(step) == places - step)
        mask = as_rows(is_near, pair[0])
        return pair[0].roll(step, 0).where(mask, 1), pair[1].roll(step, 0).where(mask, 0)

    def scanned(step: int) -> tuple[Tensor, Tensor]:
        pair = shifted(values, step)
        while abs(step) < len(edges):
            pair, step = times(pair, shifted(pair, step)), 2 * step
        return pair

    is_member, back = as_rows(nodes < graph.num_targets(), values[0]), edges.argsort()
    products, tangents = (each.where(is_member, 0)[back] for each in times(scanned(1), scanned(-1)))
    return products.movedim(0, dim), tangents.movedim(0, dim)


def summable(x: Tensor) -> Tensor:
    return x.to(wide_dtype(x.dtype) if is_inexact(x.dtype) else torch.int64)


def _check(graph: Graph, entries: int) -> None:
    """What PyTorch's own indexing would let pass."""
    indptr, count = graph.indptr, entries if graph.indices is None else len(graph.indices)
    assert indptr is not None
    if indptr[0] < 0 or indptr[-1] > count or (indptr.diff() < 0).any():
        raise ValueError(f"indptr must not fall, and must stay between 0 and {count}")
    if any(part is not None and (part < 0).any() for part in (graph.indices, graph.permutation)):
        raise IndexError("a graph's indices must not be negative")


def _node_of_each(indptr: Tensor, positions: int) -> Tensor:
    """A position outside `indptr` gets the node after the last."""
    every = torch.arange(positions, device=indptr.device)
    return (torch.searchsorted(indptr.contiguous(), every, right=True) - 1) % len(indptr)


def _sorted_edges(graph: Graph, entries: int) -> tuple[Tensor, Tensor]:
    """The target and the edge at each position. A grouping has that many `entries`."""
    assert graph.indptr is not None
    count = entries if graph.indices is None else len(graph.indices)
    nodes, order = _node_of_each(graph.indptr, count), graph.permutation
    return nodes, torch.arange(count, device=nodes.device) if order is None else order.long()


def _reduced(values: Tensor, index: Tensor, size: int, reduce: str, if_empty: int = 0) -> Tensor:
    start = values.new_full((size, *values.shape[1:]), 1 if reduce == "prod" else if_empty)
    places = as_rows(index.long(), values).expand(values.shape)
    if reduce in ("max", "min"):
        return start.scatter_reduce(0, places, values, f"a{reduce}", include_self=False)
    if reduce == "prod" and values.is_complex() and not values.is_cpu:  # CUDA has no such scatter
        return _reduced(values.cpu(), index.cpu(), size, reduce).to(values.device)
    if reduce == "prod":
        return start.scatter_reduce(0, places, values, "prod")
    totals = start.index_add(0, index, values)
    if reduce == "sum":
        return totals
    counts = as_rows(index.bincount(minlength=size).clamp(min=1), totals)
    return totals.div(counts, rounding_mode=None if is_inexact(values.dtype) else "floor")
