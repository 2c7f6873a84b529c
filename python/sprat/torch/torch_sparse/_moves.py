"""Copies, casts and moves, which are the same for a tensor and for its storage."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from typing import Any, Self

import torch
from torch import Tensor

_Change = Callable[[Tensor], Tensor]


def _same(x: Tensor) -> Tensor:
    return x


def _cast(name: str) -> Callable[[Any], Any]:
    return lambda self: self._map(getattr(Tensor, name))


class Moves:
    """TorchScript does not look at a class's bases, so these need not be what it can compile."""

    def _map(self, of_value: _Change, of_index: _Change = _same) -> Self:
        changed = copy.copy(self)
        for name, x in vars(self).items():
            if isinstance(x, Moves):
                setattr(changed, name, x._map(of_value, of_index))
            elif isinstance(x, Tensor):
                setattr(changed, name, of_value(x) if name == "_value" else of_index(x))
        return changed

    def _tensors(self) -> Iterator[Tensor]:
        for x in vars(self).values():
            yield from x._tensors() if isinstance(x, Moves) else [x] * isinstance(x, Tensor)

    def copy(self) -> Self:
        """It shares the tensors."""
        return self._map(_same)

    def clone(self) -> Self:
        return self._map(torch.clone, torch.clone)

    def detach(self) -> Self:
        return self._map(Tensor.detach)

    def to(self, *arguments: Any, **options: Any) -> Self:
        """As `Tensor.to`. The indices keep their dtype."""
        device = next(self._tensors()).new_empty(0).to(*arguments, **options).device
        non_blocking = options.get("non_blocking", False)
        return self._map(
            lambda x: x.to(*arguments, **options), lambda x: x.to(device, non_blocking=non_blocking)
        )

    def type(self, dtype: torch.dtype, non_blocking: bool = False) -> Self:
        return self.to(dtype, non_blocking=non_blocking)

    def type_as(self, tensor: Tensor, non_blocking: bool = False) -> Self:
        return self.to(tensor.dtype, non_blocking=non_blocking)

    def to_device(self, device: torch.device, non_blocking: bool = False) -> Self:
        return self.to(device, non_blocking=non_blocking)

    def device_as(self, tensor: Tensor, non_blocking: bool = False) -> Self:
        return self.to(tensor.device, non_blocking=non_blocking)

    def cpu(self) -> Self:
        return self.to("cpu")

    def cuda(
        self, device: torch.device | str | int | None = None, non_blocking: bool = False
    ) -> Self:
        return self.to("cuda" if device is None else device, non_blocking=non_blocking)

    def pin_memory(self) -> Self:
        return self._map(Tensor.pin_memory, Tensor.pin_memory)

    def is_pinned(self) -> bool:
        return all(x.is_pinned() for x in self._tensors() if x.numel())

    def share_memory_(self) -> Self:
        for x in self._tensors():
            x.share_memory_()
        return self

    def is_shared(self) -> bool:
        return all(x.is_shared() for x in self._tensors())


for _name in (
    "bfloat16",
    "bool",
    "byte",
    "char",
    "double",
    "float",
    "half",
    "int",
    "long",
    "short",
):
    setattr(Moves, _name, _cast(_name))
