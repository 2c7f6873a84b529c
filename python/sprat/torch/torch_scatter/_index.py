"""An index of torch_scatter's kind, with the few steps that its functions are made of."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from sprat.torch import _ops
from sprat.torch._functional import aggregate, gather, group_log_softmax, group_softmax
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
        self._entries = index.numel()
        self._groups = Groups(index.flatten(), self._size)

    def reduce(self, values: Tensor, how: Any) -> Tensor:
        """An empty slot gives 0, or 1 for "prod"."""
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
