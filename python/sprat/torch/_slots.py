"""An index of torch_scatter's kind, with the few steps that its functions are made of.

On the CPU those run on sprat, and on any other device, on PyTorch's own operators.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from sprat.torch._bridge import wide
from sprat.torch._groups import Groups, aggregate, group_log_softmax, group_softmax, spread
from sprat.torch._scatter import along, gather
from sprat.torch._slopes import ties


def is_sprats(x: Tensor) -> bool:
    return x.is_cpu


class Slots:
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
            index = _gathered(numbers, dim - self._first, index)
        self._index = index.flatten()
        self._groups = Groups(self._index, self._size) if is_sprats(index) else None

    def reduce(self, values: Tensor, how: Any) -> Tensor:
        """An empty slot gives 0, or 1 for "prod"."""
        flat = self._flat(values)
        if self._groups:
            return aggregate(flat, self._groups, how, dim=self._first).view(self.result_shape)
        if how in ("sum", "mean"):
            flat = wide(flat) if flat.is_floating_point() or flat.is_complex() else flat.long()
        start = flat.new_full(self._resized(flat, self._size), int(how == "prod"))
        index = along(self._index.long(), self._first, flat.shape)
        how = {"max": "amax", "min": "amin"}.get(how, how)
        result = start.scatter_reduce(self._first, index, flat, how, include_self=how == "sum")
        return result.to(values.dtype).view(self.result_shape)

    def spread(self, by_slot: Tensor) -> Tensor:
        flat = self._flat(by_slot)
        if self._groups:
            return spread(flat, self._groups, self._first, len(self._index)).view(self._shape)
        return flat.index_select(self._first, self._index).view(self._shape)

    def counts(self) -> Tensor:
        """As int64, in a shape that broadcasts to the result's."""
        counts = (
            self._groups.counts
            if self._groups
            else self._index.new_zeros(self._size, dtype=torch.int64).index_add(
                0, self._index, torch.ones_like(self._index, dtype=torch.int64)
            )
        )
        return counts.view(
            *self.result_shape[self._first : self._last + 1],
            *[1] * (len(self._shape) - self._last - 1),
        )

    def extreme(self, values: Tensor, how: Any) -> tuple[Tensor, Tensor]:
        """With each first winner's position along `dim`, or that dimension's size for none."""
        length = self._shape[self._dim]
        if self._groups:
            result, arg = aggregate(
                self._flat(values), self._groups, how, dim=self._first, return_arg=True
            )
            if self._first < self._last:
                inner = self._shape[self._dim + 1 : self._last + 1].numel()
                arg = torch.where(
                    arg == len(self._index), length, arg // max(inner, 1) % max(length, 1)
                )
            return result.view(self.result_shape), arg.view(self.result_shape)
        places = along(torch.arange(length, device=values.device), self._dim, self._shape)
        winners = ties(values, self.spread(self.reduce(values.detach(), how)))
        arg = torch.where(
            self.counts() == 0, length, self.reduce(torch.where(winners, places, length), "min")
        )
        padded = torch.cat(
            [values, values.new_zeros(self._resized(values, 1, self._dim))], self._dim
        )
        return padded.gather(self._dim, arg), arg

    def softmax(self, values: Tensor, is_log: bool) -> Tensor:
        if self._groups:
            run = group_log_softmax if is_log else group_softmax
            return run(self._flat(values), self._groups, dim=self._first).view(self._shape)
        centred = wide(values) - self.spread(self.reduce(values.detach(), "max"))
        logs = centred - self.spread(self.reduce(centred.exp(), "sum").log())
        return (logs if is_log else logs.exp()).to(values.dtype)

    def logsumexp(self, values: Tensor) -> Tensor:
        if self._groups:
            return self.reduce(values, "logsumexp")
        peaks = wide(self.reduce(values.detach(), "max")).nan_to_num(0, 0, 0)
        return (self.reduce((values - self.spread(peaks)).exp(), "sum").log() + peaks).to(
            values.dtype
        )

    def _flat(self, x: Tensor) -> Tensor:
        return x.flatten(self._first, self._last)

    def _resized(self, x: Tensor, size: int, dim: int | None = None) -> list[int]:
        shape = list(x.shape)
        shape[self._first if dim is None else dim] = size
        return shape


def _gathered(x: Tensor, dim: int, index: Tensor) -> Tensor:
    return gather(x, dim, index) if is_sprats(x) else x.gather(dim, index.long())
