"""Matrices that are made of others."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import torch

from sprat.torch.torch_sparse.tensor import SparseTensor, dimension, value_or_ones


def cat(tensors: Sequence[SparseTensor], dim: int | Sequence[int]) -> SparseTensor:
    """`dim=(0, 1)` puts them along the diagonal. The result has values only if they all have."""
    if not tensors:
        raise ValueError("cat: there are no tensors")
    dims = {dimension(tensors[0], d) for d in ([dim] if isinstance(dim, int) else dim)}
    if not dims <= {0, 1}:
        if len(dims) > 1 or any(x.set_value(None) != tensors[0].set_value(None) for x in tensors):
            raise ValueError("cat: values are joined along one dimension, and on one pattern")
        values = [value_or_ones(x.storage) for x in tensors]
        return tensors[0].set_value(torch.cat(values, dims.pop() - 1))

    def along(d: int) -> tuple[torch.Tensor, int]:
        sizes = [x.size(d) for x in tensors]
        starts = itertools.accumulate(sizes, initial=0) if d in dims else itertools.repeat(0)
        indices = [x.storage.col() if d else x.storage.row() for x in tensors]
        index = torch.cat([each + start for each, start in zip(indices, starts, strict=False)])
        return index, sum(sizes) if d in dims else max(sizes)

    (row, rows), (col, columns) = along(0), along(1)
    has_value = all(x.has_value() for x in tensors)
    value = torch.cat([value_or_ones(x.storage) for x in tensors]) if has_value else None
    return SparseTensor(row, None, col, value, (rows, columns), 0 in dims, True)


def to_symmetric(src: SparseTensor, reduce: str = "sum") -> SparseTensor:
    """Its entries and its transpose's, coalesced. So a sum doubles the diagonal."""
    (row, col, value), size = src.coo(), max(src.sparse_sizes())
    both = None if value is None else torch.cat([value, value])
    ends = torch.cat([row, col]), torch.cat([col, row])
    return SparseTensor(ends[0], None, ends[1], both, (size, size), False, True).coalesce(reduce)
