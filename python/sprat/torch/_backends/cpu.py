"""The kernels on the CPU, which are the core's."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

import sprat
from sprat import _core
from sprat._arguments import Array
from sprat.torch._bridge import (
    to_array,
    to_fresh_array,
    to_optional_array,
    to_optional_tensor,
    to_tensor,
)
from sprat.torch._graph import Graph


def _parts(graph: Graph) -> list[Array | None]:
    return [None if part is None else to_array(part) for part in graph]


def _if_wanted(out: Tensor) -> Array | None:
    return to_fresh_array(out) if out.numel() else None


def sorted_index(index: Tensor, size: int) -> tuple[Tensor, Tensor | None]:
    """`sort_index`, with no permutation if the index is in order."""
    indptr, permutation = _core.sort_index(to_array(index), size)
    return to_tensor(indptr), to_optional_tensor(permutation)


def sort_index(out: Sequence[Tensor], index: Tensor, extent: Tensor) -> None:
    indptr, permutation = sorted_index(index, len(extent))
    out[0].copy_(indptr)
    out[1].copy_(torch.arange(len(index)) if permutation is None else permutation)


def expand_indptr(out: Tensor, indptr: Tensor, extent: Tensor) -> None:
    _core.expand_indptr(to_array(indptr), to_fresh_array(out))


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
    operands = to_array(x), to_optional_array(weight), dim, reduce
    rows = _parts(Graph(None, None, *graph[2:5]))
    arg = None if arg_dtype is None else to_fresh_array(out[1])
    _core.spmm(*operands, rows, to_fresh_array(out[0]), arg)


def sddmm(out: Tensor, a: Tensor, b: Tensor, graph: Graph) -> None:
    _core.sddmm(to_array(a), to_array(b), _parts(graph), to_fresh_array(out))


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
    if grad.numel() == 0 or x.numel() == 0:
        out[0].zero_()
        out[1].zero_()
        return
    operands = to_array(grad), to_array(x), to_optional_array(weight)
    how = reduce, to_optional_array(arg), _parts(graph)
    _core.spmm_vjp(*operands, *how, _if_wanted(out[0]), _if_wanted(out[1]))


def spgemm(
    out: Tensor,
    a: Tensor,
    b: Tensor,
    a_indices: Tensor,
    b_indices: Tensor,
    indices: Tensor,
    sizes: Sequence[int],
) -> None:
    rows, inner, columns = sizes
    left = sprat.coo(to_array(a_indices), to_array(a), (rows, inner))
    right = sprat.coo(to_array(b_indices), to_array(b), (inner, columns))
    wanted = sprat.coo(to_array(indices), to_array(out.zero_()), (rows, columns))
    sprat.sparse_mask(sprat.sampled_addmm(wanted, left, right, beta=0), wanted, out=wanted)


def index_select(out: Tensor, x: Tensor, dim: int, pads: bool, graph: Graph) -> None:
    assert graph.target is not None
    run = _core.select_or_zero if pads else _core.index_select
    run(to_array(x), dim, to_array(graph.target), to_fresh_array(out))


def gather(out: Tensor, x: Tensor, index: Tensor, dim: int) -> None:
    _core.gather(to_array(x), dim, to_array(index), to_fresh_array(out))


def scatter(
    out: Tensor, x: Tensor, src: Tensor, index: Tensor, dim: int, reduce: str, include_self: bool
) -> None:
    operands = to_array(x), dim, to_array(index), to_array(src), to_fresh_array(out)
    if reduce == "assign":
        _core.scatter(*operands)
    elif reduce == "sum" and include_self:
        _core.scatter_add(*operands)
    else:
        _core.scatter_reduce(*operands, reduce, include_self)


def segment_softmax(out: Tensor, x: Tensor, dim: int, is_log: bool, graph: Graph) -> None:
    out.copy_(to_tensor(_core.segment_softmax(to_array(x), dim, is_log, _parts(graph))))


def other_products(out: Tensor, x: Tensor, dim: int, graph: Graph) -> None:
    out.copy_(to_tensor(_core.other_products(to_array(x), dim, _parts(graph))))
