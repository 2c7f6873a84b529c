"""An index of torch_scatter's kind, with the few steps that its functions are made of."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from sprat.torch import _ops
from sprat.torch._arrays import arrays_for
from sprat.torch._functional import aggregate, gather, group_log_softmax, group_softmax
from sprat.torch._functional._edge_values import is_pending, reduced_value
from sprat.torch._structure import Groups, grouping_of


class ScatterIndex:
    """Values of `shape`, each of which goes to one of `size` slots along `dim`, or to none.

    An index that varies along other dimensions too is taken as one that numbers the slots of the
    whole result, for values that are flattened as far as it varies.
    """

    def __init__(self, index: Tensor, dim: int, shape: torch.Size, size: int) -> None:
        """`index` has the rank of `shape`, and broadcasts to it."""
        varying = [
            d
            for d, (n, step) in enumerate(zip(index.shape, index.stride(), strict=True))
            if n != 1 and (step or n == 0)
        ]
        self._first, self._last = min([*varying, dim]), max([*varying, dim])
        self._dim, self._shape = dim, shape
        self.result_shape = torch.Size([*shape[:dim], size, *shape[dim + 1 :]])

        joined = slice(self._first, self._last + 1)
        index = index[
            tuple(
                slice(None) if self._first <= d <= self._last else slice(1)
                for d in range(len(shape))
            )
        ]
        index = (
            index.reshape(index.shape[joined]).expand(shape[joined])
            if index.numel()
            else index.new_zeros(shape[joined])
        )
        self._size = self.result_shape[joined].numel()
        if self._first < self._last:
            numbers = torch.arange(self._size, device=index.device).view(self.result_shape[joined])
            index = gather(numbers, dim - self._first, index)
        self._index, self._entries = index.flatten(), index.numel()
        self._groups = Groups(self._index, self._size)

    def reduce(self, values: Tensor, how: Any) -> Tensor:
        """An empty slot gives 0, or 1 for "prod"."""
        if is_pending(values) and self._last == 0 and _ops.is_eager(self._index):
            arrays = arrays_for(self._index)
            end = arrays.known_end(self._index, self._size) if arrays else None
            if end is not None and (fused := reduced_value(values, end, how, "first")) is not None:
                return fused
        result = aggregate(self._flat(values), self._groups, how, dim=self._first)
        return _shaped(result, self.result_shape)

    def spread(self, by_slot: Tensor) -> Tensor:
        grouping = grouping_of(self._groups)
        result = _ops.spread(self._flat(by_slot), grouping, self._entries, self._first)
        return _shaped(result, self._shape)

    def counts(self) -> Tensor:
        """As int64, in a shape that broadcasts to the result's."""
        rest = [1] * (len(self._shape) - self._last - 1)
        return self._groups.counts.view(*self.result_shape[self._first : self._last + 1], *rest)

    def extreme(self, values: Tensor, how: Any) -> tuple[Tensor, Tensor]:
        """With each first winner's position along `dim`, or that dimension's size for none."""
        flat, length = self._flat(values), self._shape[self._dim]
        result, arg = aggregate(flat, self._groups, how, dim=self._first, return_arg=True)
        if self._first < self._last:
            inner = self._shape[self._dim + 1 : self._last + 1].numel()
            arg = torch.where(arg == self._entries, length, arg // max(inner, 1) % max(length, 1))
        return _shaped(result, self.result_shape), _shaped(arg, self.result_shape)

    def softmax(self, values: Tensor, is_log: bool) -> Tensor:
        run = group_log_softmax if is_log else group_softmax
        return _shaped(run(self._flat(values), self._groups, dim=self._first), self._shape)

    def _flat(self, x: Tensor) -> Tensor:
        return x.flatten(self._first, self._last)


def _shaped(x: Tensor, shape: torch.Size) -> Tensor:
    return x if x.dim() == len(shape) else x.view(shape)


def resized(x: Tensor, dim: int, size: int) -> torch.Size:
    return torch.Size([*x.shape[:dim], size, *x.shape[dim + 1 :]])


def aligned(index: Tensor, dim: int, rank: int) -> Tensor:
    """A 1-d index runs along `dim`, and any other along the first dimensions."""
    shape = [*[1] * dim, *index.shape] if index.dim() == 1 else list(index.shape)
    return index.reshape([*shape, *[1] * (rank - len(shape))])


def slots_of(
    src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None
) -> ScatterIndex:
    if not -src.dim() <= dim < src.dim():
        raise IndexError(f"dim {dim} is out of range for {src.dim()}-d src")
    dim %= src.dim()
    full = aligned(index, dim, src.dim())
    if full.dim() != src.dim() or any(
        n not in (1, m) for n, m in zip(full.shape, src.shape, strict=True)
    ):
        raise ValueError(
            f"index has shape {tuple(index.shape)}, which does not broadcast to {tuple(src.shape)}"
        )
    if out is not None:
        dim_size = out.shape[dim]
        expect_fits(out, resized(src, dim, dim_size), src.dtype)
    elif dim_size is None:
        dim_size = int(index.max()) + 1 if index.numel() else 0
    return ScatterIndex(full, dim, src.shape, dim_size)


def expect_fits(out: Tensor, shape: torch.Size, dtype: torch.dtype) -> None:
    """`copy_` would broadcast a result, and drop its fractions."""
    if out.shape != shape:
        raise ValueError(f"out has shape {tuple(out.shape)}, which does not fit {tuple(shape)}")
    if not torch.can_cast(dtype, out.dtype):
        raise TypeError(f"out has dtype {out.dtype}, which cannot hold {dtype}")
