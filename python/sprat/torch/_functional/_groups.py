"""Reductions and softmax by group."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

import sprat
from sprat._arguments import Reduce, Ties, shares_ties
from sprat._graph._groups import Statistic, targets_of
from sprat.torch import _compat, _ops
from sprat.torch._bridge import as_dense, index_dtype_for, needs_gradient, plain_name, wide
from sprat.torch._functional._arguments import deliver, dimension
from sprat.torch._functional._edge_values import is_pending, reduced_value
from sprat.torch._graph import Graph
from sprat.torch._structure import Edges, Groups, as_edges, grouping_of

__all__ = ["aggregate", "group_log_softmax", "group_softmax"]


def aggregate(
    src: object,
    groups: Groups | Edges | object,
    reduce: Reduce | Statistic = "sum",
    *,
    size: int | None = None,
    dim: int = 0,
    correction: float = 1,
    return_arg: bool = False,
    ties: Ties = "first",
    out: Tensor | None = None,
) -> Any:
    """As `sprat.aggregate`. A tie's gradient goes to the "first" winner, or they "share" it."""
    name, how = "aggregate", plain_name(reduce)
    if isinstance(groups, (Edges, sprat.Edges)) and is_pending(src) and dim == 0 and not return_arg:
        edges = as_edges(groups, name)
        if (src.shape[0], src.device) == (edges.size, edges.device):
            end = edges._end(1, _num_targets(name, edges, size))
            if (fused := reduced_value(src, end, how, ties)) is not None:
                return deliver(name, fused, out)
    values, grouping, dim = _operands(name, src, groups, size, dim)
    if how in ("var", "std", "logsumexp") and not return_arg:
        if not values.is_floating_point():
            raise TypeError(f"{name}: {how} needs floating-point values, not {values.dtype}")
        if how == "logsumexp":
            result = _logsumexp(wide(values), grouping, dim)
        else:
            result = _deviation(wide(values), grouping, dim, float(correction), how == "std")
        return deliver(name, result.to(values.dtype), out)
    return reduced(name, values, None, grouping, dim, how, return_arg, ties, out)


def reduced(
    name: str,
    x: Tensor,
    weight: Tensor | None,
    graph: Graph,
    dim: int,
    reduce: str,
    return_arg: bool,
    ties: Ties,
    out: Tensor | None,
) -> Any:
    """The one SpMM that `aggregate`, `propagate` and `matmul` all are."""
    share, compares = shares_ties(ties, f"{name}: ties"), reduce in ("max", "min")
    if not compares and reduce not in ("sum", "mean", "prod"):
        raise ValueError(f"{name}: reduce cannot be {reduce!r}; see help(sprat.{name})")
    if return_arg and not compares:
        raise ValueError(f"{name}: only max and min have an arg, but reduce is {reduce}")
    arg_dtype = None
    # A graph that is being captured may be differentiated later.
    if return_arg or (
        compares and not share and (may_differentiate(x, weight) or _compat.is_captured())
    ):
        entries = x.shape[dim] if graph.indices is None else graph.indices.shape[0]
        arg_dtype = torch.int64 if return_arg else index_dtype_for(entries)
    if out is not None and may_differentiate(
        x, weight
    ):  # the backward pass reads them as they were
        x, weight = x.clone() if x is out else x, out.clone() if weight is out else weight
    result, arg = _ops.spmm(x, weight, dim, reduce, arg_dtype, share, graph)
    result = deliver(name, result, out)
    return (result, arg) if return_arg else result


def may_differentiate(*operands: Tensor | None) -> bool:
    return needs_gradient(*operands) or _compat.is_transformed()


def group_softmax(
    src: object, groups: Groups | sprat.Groups | object, *, size: int | None = None, dim: int = 0
) -> Tensor:
    """As `sprat.group_softmax`."""
    values, grouping, dim = _operands("group_softmax", src, groups, size, dim)
    return _ops.segment_softmax(values, dim, False, grouping)


def group_log_softmax(
    src: object, groups: Groups | sprat.Groups | object, *, size: int | None = None, dim: int = 0
) -> Tensor:
    """As `sprat.group_log_softmax`."""
    values, grouping, dim = _operands("group_log_softmax", src, groups, size, dim)
    return _ops.segment_softmax(values, dim, True, grouping)


def _operands(
    name: str, src: object, groups: object, size: int | None, dim: int
) -> tuple[Tensor, Graph, int]:
    values = as_dense(src, f"{name}: src")
    dim = dimension(name, dim, values.dim())
    is_given = isinstance(groups, (Groups, sprat.Groups))
    if isinstance(groups, (Edges, sprat.Edges)):
        edges = as_edges(groups, name)
        grouping = edges._sorted.sorted(_num_targets(name, edges, size))
        grouping = grouping.grouping()._replace(target=edges._ends[1])
    else:
        grouping = grouping_of(groups if is_given else Groups(groups, size))  # type: ignore[arg-type]
    if is_given and size is not None and size != grouping.num_targets():
        raise ValueError(f"{name}: size is {size}, but there are {grouping.num_targets()} groups")
    if grouping.target is not None and grouping.target.shape[0] != values.shape[dim]:
        raise ValueError(
            f"{name}: src has shape {tuple(values.shape)}, but its dimension {dim} must match "
            f"the {grouping.target.shape[0]} entries of the index"
        )
    return values, grouping, dim


def _num_targets(name: str, edges: Edges, size: int | None) -> int:
    rows = targets_of(name, edges.num_targets, size)
    edges._expect_rows(name, "the result", 1, rows)
    return rows


def _deviation(x: Tensor, grouping: Graph, dim: int, correction: float, is_root: bool) -> Tensor:
    """Each group's mean is subtracted first, so that a large offset costs no accuracy."""
    centred = x - _ops.spread(_ops.total(x, grouping, dim, "mean"), grouping, x.shape[dim], dim)
    counts = _ops.along(grouping.counts().to(x.device, x.dtype), dim, x)
    divisors = (counts - correction).clamp(min=0).where(counts > 0, 1)
    variance = _ops.total(centred.square(), grouping, dim) / divisors
    if not is_root:
        return variance
    # The slope of the root is infinite at 0.
    return torch.where(variance == 0, 0, variance.where(variance != 0, 1).sqrt())


def _logsumexp(x: Tensor, grouping: Graph, dim: int) -> Tensor:
    peaks = _ops.total(x.detach(), grouping, dim, "max").nan_to_num(0, 0, 0)
    sums = _ops.total((x - _ops.spread(peaks, grouping, x.shape[dim], dim)).exp(), grouping, dim)
    return torch.where(sums == 0, -torch.inf, sums.where(sums != 0, 1).log() + peaks)
