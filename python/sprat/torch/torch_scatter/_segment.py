"""Reductions of runs, and their inverses."""

from __future__ import annotations

import torch
from torch import Tensor

from sprat.torch import _ops
from sprat.torch._bridge import as_index_tensor, is_inexact
from sprat.torch._script import scriptable
from sprat.torch.torch_scatter._index import ScatterIndex, aligned, expect_fits, resized, slots_of
from sprat.torch.torch_scatter._scatter import scatter, scatter_max, scatter_min


@scriptable
def segment_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """`scatter`, along the last dimension of `index`. A mean of integers rounds towards 0."""
    if reduce == "mean" and not is_inexact(src.dtype):
        slots = slots_of(src, index, index.dim() - 1, out, dim_size)
        total = slots.reduce(src.long(), "sum") + (0 if out is None else out)
        mean = total.div(slots.counts().clamp(min=1), rounding_mode="trunc")
        return _written(mean.to(src.dtype), out)
    return scatter(src, index, index.dim() - 1, out, dim_size, reduce)


@scriptable
def segment_sum_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    return segment_coo(src, index, out, dim_size, "sum")


@scriptable
def segment_mean_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    return segment_coo(src, index, out, dim_size, "mean")


@scriptable
def segment_min_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    return scatter_min(src, index, index.dim() - 1, out, dim_size)


@scriptable
def segment_max_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    return scatter_max(src, index, index.dim() - 1, out, dim_size)


@scriptable
def gather_coo(src: Tensor, index: Tensor, out: Tensor | None = None) -> Tensor:
    """The slices of `src`, along the last dimension of `index`, that it names."""
    dim = index.dim() - 1
    shape = resized(src, dim, index.shape[dim])
    result = ScatterIndex(aligned(index, dim, src.dim()), dim, shape, src.shape[dim]).spread(src)
    return _written(result, out)


@scriptable
def segment_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum"
) -> Tensor:
    """Reduces each segment of `src`, along the last dimension of `indptr`."""
    if reduce in ("min", "max"):
        return _segment_extreme(reduce, src, indptr, out)[0]
    dim, size = _extent(indptr)
    result = segment_coo(src, _segments(indptr, src.shape[dim]), None, size + 1, reduce)
    return _written(result.narrow(dim, 0, size), out)


@scriptable
def segment_sum_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    return segment_csr(src, indptr, out, "sum")


@scriptable
def segment_mean_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    return segment_csr(src, indptr, out, "mean")


@scriptable
def segment_min_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    return _segment_extreme("min", src, indptr, out)


@scriptable
def segment_max_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    return _segment_extreme("max", src, indptr, out)


@scriptable
def gather_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Each slice of `src`, repeated over its segment. Elsewhere it is `out`, or 0."""
    dim, size = _extent(indptr)
    if src.shape[dim] == 0:
        return src.clone() if out is None else out
    if src.shape[dim] != size:
        raise ValueError(f"indptr has {size} segments, but src has shape {tuple(src.shape)}")
    length = int(indptr.flatten()[-1]) if out is None and indptr.numel() else 0
    if out is not None:
        length = out.shape[dim]
        expect_fits(out, resized(src, dim, length), src.dtype)
    index = _segments(indptr, length)
    result = gather_coo(torch.cat([src, src.new_zeros(resized(src, dim, 1))], dim), index)
    return (
        result
        if out is None
        else out.copy_(torch.where(aligned(index, dim, src.dim()) == size, out, result))
    )


def _extent(indptr: Tensor) -> tuple[int, int]:
    """The dimension along which its segments lie, and their number."""
    return indptr.dim() - 1, max(indptr.shape[-1] - 1, 0)


def _segments(indptr: Tensor, length: int) -> Tensor:
    """The segment of each of that many positions. Those in none are put in one more."""
    if (
        _ops.is_eager(indptr)
        and indptr.numel()
        and (indptr.min() < 0 or indptr.max() > length or (indptr.diff() < 0).any())
    ):
        raise ValueError(f"indptr must not fall, and must stay between 0 and {length}")
    if indptr.dim() == 1 and indptr.numel():
        found = _ops.expand_indptr(as_index_tensor(indptr, "indptr"), length).long()
    else:
        positions = torch.arange(length, dtype=indptr.dtype, device=indptr.device)
        positions = positions.expand(*indptr.shape[:-1], length).contiguous()
        found = torch.searchsorted(indptr.contiguous(), positions, right=True) - 1
    return found.masked_fill(found < 0, _extent(indptr)[1])


def _segment_extreme(
    how: str, src: Tensor, indptr: Tensor, out: Tensor | None
) -> tuple[Tensor, Tensor]:
    dim, size = _extent(indptr)
    result, arg = slots_of(src, _segments(indptr, src.shape[dim]), dim, None, size + 1).extreme(
        src, how
    )
    return _written(result.narrow(dim, 0, size), out), arg.narrow(dim, 0, size).contiguous()


def _written(result: Tensor, out: Tensor | None) -> Tensor:
    if out is None:
        return result.contiguous()
    expect_fits(out, result.shape, result.dtype)
    return out.copy_(result)
