"""The functions of the torch_scatter package, with its signatures and defaults.

    from sprat.torch import torch_scatter

`index` broadcasts to `src`. An empty group gives 0, and `out` joins the reduction, except in
`segment_csr`, which overwrites it.
"""

from __future__ import annotations

import torch
from torch import Tensor

from sprat.torch import _ops
from sprat.torch._bridge import as_index_tensor, wide
from sprat.torch.torch_scatter._index import ScatterIndex

_Pair = tuple[Tensor, Tensor]


def scatter_sum(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """The sum of the values that each slot along `dim` is sent."""
    slots = _slots(src, index, dim, out, dim_size)
    if out is None:
        return slots.reduce(src, "sum")
    return out.copy_(out + slots.reduce(wide(src) if src.is_floating_point() else src, "sum"))


def scatter_mul(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """Their product, or 1 if there are none."""
    result = _slots(src, index, dim, out, dim_size).reduce(src, "prod")
    return result if out is None else out.mul_(result)


def scatter_mean(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """Their mean, rounded down for integers. `out` joins the sum, but is not counted."""
    slots = _slots(src, index, dim, out, dim_size)
    if out is None:
        return slots.reduce(src, "mean")
    is_whole = not (src.is_floating_point() or src.is_complex())
    total = out + slots.reduce(src.long() if is_whole else wide(src), "sum")
    return out.copy_(
        total.div(slots.counts().clamp(min=1), rounding_mode="floor" if is_whole else None)
    )


def scatter_min(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> _Pair:
    """Their minimum, and its position in `src`, or `src.size(dim)` if it is not from there."""
    return _extreme("min", _slots(src, index, dim, out, dim_size), src, dim, out)


def scatter_max(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> _Pair:
    """Their maximum, and its position in `src`, or `src.size(dim)` if it is not from there."""
    return _extreme("max", _slots(src, index, dim, out, dim_size), src, dim, out)


def scatter(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """Any of "sum", "add", "mul", "mean", "min" and "max"."""
    if reduce in ("min", "max"):
        return (scatter_min if reduce == "min" else scatter_max)(src, index, dim, out, dim_size)[0]
    functions = {"sum": scatter_sum, "add": scatter_sum, "mul": scatter_mul, "mean": scatter_mean}
    if reduce not in functions:
        raise ValueError(
            f"reduce must be 'sum', 'add', 'mul', 'mean', 'min' or 'max', not {reduce!r}"
        )
    return functions[reduce](src, index, dim, out, dim_size)


def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
) -> Tensor:
    """Their standard deviation, or 0 for fewer than two. `out` joins the sum of squares."""
    slots, values = _slots(src, index, dim, out, dim_size), wide(src)
    squares = slots.reduce((values - slots.spread(slots.reduce(values, "mean"))).square(), "sum")
    variance = (squares if out is None else squares + out) / (slots.counts() - int(unbiased)).clamp(
        min=1
    )
    # The slope of the root is infinite at 0.
    result = torch.where(variance == 0, 0, variance.masked_fill(variance == 0, 1).sqrt())
    return result.to(src.dtype) if out is None else out.copy_(result)


def scatter_logsumexp(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    eps: float = 1e-12,
) -> Tensor:
    """The logarithm of the sum of their exponentials. It needs no `eps`, and ignores it."""
    slots = _slots(_floating(src), index, dim, out, dim_size)
    result, is_empty = slots.reduce(src, "logsumexp"), slots.counts() == 0
    if out is None:
        return result.masked_fill(is_empty, 0)
    before = out.clone()
    return out.copy_(
        torch.where(is_empty, before, torch.logaddexp(before, result.masked_fill(is_empty, 0)))
    )


def scatter_softmax(
    src: Tensor, index: Tensor, dim: int = -1, dim_size: int | None = None
) -> Tensor:
    """The softmax among the values that share a slot."""
    return _slots(_floating(src), index, dim, None, dim_size).softmax(src, is_log=False)


def scatter_log_softmax(
    src: Tensor, index: Tensor, dim: int = -1, eps: float = 1e-12, dim_size: int | None = None
) -> Tensor:
    """Its logarithm. It needs no `eps`, and ignores it."""
    return _slots(_floating(src), index, dim, None, dim_size).softmax(src, is_log=True)


def segment_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """`scatter`, along the last dimension of `index`."""
    return scatter(src, index, index.dim() - 1, out, dim_size, reduce)


def segment_sum_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    return segment_coo(src, index, out, dim_size, "sum")


def segment_mean_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    return segment_coo(src, index, out, dim_size, "mean")


def segment_min_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> _Pair:
    return scatter_min(src, index, index.dim() - 1, out, dim_size)


def segment_max_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> _Pair:
    return scatter_max(src, index, index.dim() - 1, out, dim_size)


def gather_coo(src: Tensor, index: Tensor, out: Tensor | None = None) -> Tensor:
    """The slices of `src`, along the last dimension of `index`, that it names."""
    dim = index.dim() - 1
    shape = _resized(src, dim, index.shape[dim])
    result = ScatterIndex(_aligned(index, dim, src.dim()), dim, shape, src.shape[dim]).spread(src)
    return result if out is None else out.copy_(result)


def segment_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum"
) -> Tensor:
    """Reduces each segment of `src`, along the last dimension of `indptr`."""
    if reduce in ("min", "max"):
        return _segment_extreme(reduce, src, indptr, out)[0]
    dim, size = indptr.dim() - 1, indptr.shape[-1] - 1
    result = segment_coo(src, _segments(indptr, src.shape[dim]), None, size + 1, reduce)
    return _written(result.narrow(dim, 0, size), out)


def segment_sum_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    return segment_csr(src, indptr, out, "sum")


def segment_mean_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    return segment_csr(src, indptr, out, "mean")


def segment_min_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> _Pair:
    return _segment_extreme("min", src, indptr, out)


def segment_max_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> _Pair:
    return _segment_extreme("max", src, indptr, out)


def gather_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Each slice of `src`, repeated over its segment. Elsewhere it is `out`, or 0."""
    dim, size = indptr.dim() - 1, indptr.shape[-1] - 1
    length = (
        out.shape[dim] if out is not None else int(indptr.flatten()[-1]) if indptr.numel() else 0
    )
    index = _segments(indptr, length)
    result = gather_coo(torch.cat([src, src.new_zeros(_resized(src, dim, 1))], dim), index)
    return (
        result
        if out is None
        else out.copy_(torch.where(_aligned(index, dim, src.dim()) == size, out, result))
    )


scatter_add = scatter_sum
segment_add_coo = segment_sum_coo
segment_add_csr = segment_sum_csr


def _resized(x: Tensor, dim: int, size: int) -> torch.Size:
    return torch.Size([*x.shape[:dim], size, *x.shape[dim + 1 :]])


def _aligned(index: Tensor, dim: int, rank: int) -> Tensor:
    """A 1-d index runs along `dim`, and any other along the first dimensions."""
    shape = [*[1] * dim, *index.shape] if index.dim() == 1 else list(index.shape)
    return index.reshape([*shape, *[1] * (rank - len(shape))])


def _slots(
    src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None
) -> ScatterIndex:
    if not -src.dim() <= dim < src.dim():
        raise IndexError(f"dim {dim} is out of range for {src.dim()}-d src")
    dim %= src.dim()
    aligned = _aligned(index, dim, src.dim())
    if aligned.dim() != src.dim() or any(
        n not in (1, m) for n, m in zip(aligned.shape, src.shape, strict=True)
    ):
        raise ValueError(
            f"index has shape {tuple(index.shape)}, which does not broadcast to {tuple(src.shape)}"
        )
    if out is not None:
        dim_size = out.shape[dim]
        if out.shape != _resized(src, dim, dim_size):
            raise ValueError(
                f"out has shape {tuple(out.shape)}, which does not fit {tuple(src.shape)}"
            )
    elif dim_size is None:
        dim_size = int(index.max()) + 1 if index.numel() else 0
    return ScatterIndex(aligned, dim, src.shape, dim_size)


def _floating(src: Tensor) -> Tensor:
    if not src.is_floating_point():
        raise ValueError(f"src must be floating-point, not {src.dtype}")
    return src


def _extreme(how: str, slots: ScatterIndex, src: Tensor, dim: int, out: Tensor | None) -> _Pair:
    result, arg = slots.extreme(src, how)
    if out is None:
        return result, arg
    beats = (result > out) if how == "max" else (result < out)
    wins = (arg < src.shape[dim]) & (beats | (result.isnan() & ~out.isnan()))
    return out.copy_(torch.where(wins, result, out)), arg.masked_fill(~wins, src.shape[dim])


def _segments(indptr: Tensor, length: int) -> Tensor:
    """The segment of each of that many positions. Those in none are put in one more."""
    if (
        not indptr.is_meta
        and indptr.numel()
        and (indptr.min() < 0 or indptr.max() > length or (indptr.diff() < 0).any())
    ):
        raise ValueError(f"indptr must not fall, and must stay between 0 and {length}")
    if indptr.dim() == 1:
        found = _ops.expand_indptr(as_index_tensor(indptr, "indptr"), length).long()
    else:
        positions = torch.arange(length, dtype=indptr.dtype, device=indptr.device)
        positions = positions.expand(*indptr.shape[:-1], length).contiguous()
        found = torch.searchsorted(indptr.contiguous(), positions, right=True) - 1
    return found.masked_fill(found < 0, indptr.shape[-1] - 1)


def _segment_extreme(how: str, src: Tensor, indptr: Tensor, out: Tensor | None) -> _Pair:
    dim, size = indptr.dim() - 1, indptr.shape[-1] - 1
    result, arg = _slots(src, _segments(indptr, src.shape[dim]), dim, None, size + 1).extreme(
        src, how
    )
    return _written(result.narrow(dim, 0, size), out), arg.narrow(dim, 0, size).contiguous()


def _written(result: Tensor, out: Tensor | None) -> Tensor:
    return result.contiguous() if out is None else out.copy_(result)
