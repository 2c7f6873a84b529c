"""What PyG and other programs call as `torch.ops.torch_sparse`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from torch import Tensor

from sprat.torch._sampling import walk_lists
from sprat.torch.torch_sparse import _steps
from sprat.torch.torch_sparse._sample import drawn, partition
from sprat.torch.torch_sparse.tensor import SparseTensor


def _spmm(reduce: str, row: Any, rowptr: Tensor, col: Tensor, value: Any, *rest: Any) -> Tensor:
    *_, colptr, csr2csc, other = rest  # a mean is given the counts too
    return _steps.product(rowptr, col, value, other, reduce, row, colptr, csr2csc)


def _ego_graphs(
    rowptr: Tensor, col: Tensor, roots: Tensor, depth: int, count: int, replace: bool
) -> tuple[Tensor, ...]:
    """The graph that each root's sample induces, one after another: their `rowptr` and `col`, their
    nodes and edges in the whole graph, where each graph starts, and where its root is."""
    found = drawn(rowptr, col, roots, [count] * depth, replace=replace, disjoint=True, induced=True)
    starts, order = _steps.sorted_by(found.batch, len(roots))
    place, size = _steps.inverse_of(order), len(order)
    graphs = SparseTensor(place[found.target], None, place[found.source], found.edges, (size, size))
    own_rowptr, own_col, edges = graphs.csr()
    assert edges is not None
    return own_rowptr, own_col, found.nodes[order], edges, starts, place[: len(roots)]


def _neighbor_sample(
    colptr: Tensor, row: Tensor, seeds: Tensor, fanouts: list[int], replace: bool, directed: bool
) -> tuple[Tensor, ...]:
    found = drawn(colptr, row, seeds, fanouts, replace=replace, induced=not directed)
    return found.nodes, found.source, found.target, found.edges


def _sample_adj(
    rowptr: Tensor, col: Tensor, subset: Tensor, count: int, replace: bool
) -> tuple[Tensor | None, ...]:
    found = drawn(rowptr, col, subset, [count], replace=replace)
    part = SparseTensor(found.target, None, found.source, found.edges, (len(subset), None))
    return *part.csr()[:2], found.nodes, part.storage.value()


def _hgt_sample(*arguments: object) -> NoReturn:
    raise NotImplementedError("sprat's torch_sparse has no HGT sampler: use NeighborLoader")


OPERATORS: dict[str, Callable[..., Any]] = {
    "ind2ptr": _steps.indptr_of,
    "ptr2ind": _steps.index_of,
    "spmm_sum": partial(_spmm, "sum"),
    "spmm_mean": partial(_spmm, "mean"),
    "spmm_min": partial(_steps.product_with_arg, reduce="min"),
    "spmm_max": partial(_steps.product_with_arg, reduce="max"),
    "neighbor_sample": _neighbor_sample,
    "sample_adj": _sample_adj,
    "random_walk": walk_lists,
    "ego_k_hop_sample_adj": _ego_graphs,
    "hgt_sample": _hgt_sample,
    "partition": partition,
}
