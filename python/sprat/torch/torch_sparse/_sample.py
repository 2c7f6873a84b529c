"""Samples of a graph whose rows are the nodes' lists of neighbours."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn

import torch
from torch import Tensor

from sprat._graph._sampling import UNTYPED, Nodes, Sample
from sprat.torch._sampling import sample_lists, walk_lists
from sprat.torch.torch_sparse import _steps
from sprat.torch.torch_sparse._select import values_at
from sprat.torch.torch_sparse.tensor import SparseTensor


def drawn(
    rowptr: Tensor, col: Tensor, seeds: Tensor, fanouts: Sequence[int], **flags: bool
) -> Sample:
    """It is drawn on the CPU, and moved to the device of the graph."""
    _steps.checked_size("node", seeds, rowptr.numel() - 1, False)
    lists = {UNTYPED: (rowptr.cpu(), col.cpu(), None, None, None)}
    counts = {UNTYPED: [max(count, -1) for count in fanouts]}
    fields = vars(sample_lists({None: Nodes(seeds.cpu())}, lists, counts, **flags))
    return Sample(
        **{k: x.to(col.device) if isinstance(x, Tensor) else x for k, x in fields.items()}
    )


def sample_adj(
    src: SparseTensor, subset: Tensor, num_neighbors: int, replace: bool = False
) -> tuple[SparseTensor, Tensor]:
    """Some entries of those rows, and the node of each of its columns, with `subset` first."""
    found = drawn(*src.csr()[:2], subset, [num_neighbors], replace=replace)
    value, sizes = values_at(src, found.edges), (len(subset), len(found.nodes))
    return SparseTensor(found.target, None, found.source, value, sizes, False, True), found.nodes


def saint_subgraph(src: SparseTensor, node_idx: Tensor) -> tuple[SparseTensor, Tensor]:
    """The graph among those nodes, and the entry that each of its own is."""
    found = drawn(*src.csr()[:2], node_idx, [], induced=True)
    value, sizes = values_at(src, found.edges), (len(node_idx), len(node_idx))
    return SparseTensor(found.target, None, found.source, value, sizes, True, True), found.edges


def random_walk(src: SparseTensor, start: Tensor, walk_length: int) -> Tensor:
    """Of shape `(starts, walk_length + 1)`. A walk stays at a node whose row is empty."""
    _steps.checked_size("node", start, src.size(0), False)
    return walk_lists(*src.csr()[:2], start, walk_length)


def sample(src: SparseTensor, num_neighbors: int, subset: Tensor | None = None) -> Tensor:
    """Columns of each of those rows, with replacement. An empty row gives its own number."""
    rows = torch.arange(src.size(0), device=src.device()) if subset is None else subset
    walks = random_walk(src, rows.repeat_interleave(num_neighbors), 1)
    return walks[:, 1].reshape(len(rows), num_neighbors).contiguous()


def partition(*arguments: object, **options: object) -> NoReturn:
    raise NotImplementedError(
        "partition needs METIS, which sprat's torch_sparse lacks: install pyg-lib or torch-sparse"
    )
