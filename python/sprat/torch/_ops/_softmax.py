"""Softmax within the groups of a grouping."""

from __future__ import annotations

from typing import Any

from torch import Tensor

from sprat.torch._bridge import wide
from sprat.torch._graph import Graph
from sprat.torch._ops._declare import Rules, as_features, operator
from sprat.torch._ops._spmm import Needs, Tangents, spread, total


class SegmentSoftmax(Rules):
    """An entry in no group gets 0, or its logarithm, which is a constant."""

    saved_result = 0
    batch = as_features

    @staticmethod
    def shape(x: Tensor, dim: int, is_log: bool, graph: Graph) -> Tensor:
        return x.new_empty(x.shape)

    @staticmethod
    def unread(needs: Needs, *arguments: Any) -> list[int]:
        return [0]

    @staticmethod
    def vjp(
        _: Needs, grad: Tensor, result: Tensor, x: Any, dim: int, is_log: bool, graph: Graph
    ) -> Tangents:
        grad, result = wide(grad), wide(result)
        if is_log:
            return [_of_members(grad, dim, graph) - result.exp() * _sums(grad, dim, graph)]
        weighted = grad * result
        return [weighted - result * _sums(weighted, dim, graph)]

    @staticmethod
    def jvp(
        tangents: Any, result: Tensor, x: Tensor, dim: int, is_log: bool, graph: Graph
    ) -> Tensor:
        tangent, shares = wide(tangents[0]), wide(result).exp() if is_log else wide(result)
        centred = _of_members(tangent, dim, graph) - _sums(tangent * shares, dim, graph)
        return (centred if is_log else centred * shares).to(x.dtype)


segment_softmax = operator(SegmentSoftmax)


def _sums(x: Tensor, dim: int, graph: Graph) -> Tensor:
    """For each entry, the sum of its group."""
    return spread(total(x, graph, dim), graph, x.shape[dim], dim)


def _of_members(x: Tensor, dim: int, graph: Graph) -> Tensor:
    """With zeros for the entries that are in no group."""
    if graph.target is not None:
        return x
    ones = x.new_ones([graph.num_targets() if d == dim else 1 for d in range(x.dim())])
    return x * spread(ones, graph, x.shape[dim], dim)
