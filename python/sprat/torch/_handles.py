"""`Groups`, `Edges` and patterns as small tensors, which a compiled graph can carry.

The tensor holds a number by which the structure is found. Its memory keeps the structure alive.
"""

from __future__ import annotations

import itertools
import weakref
from typing import Any, NoReturn, Self

import numpy as np
import torch
from torch import Tensor

from sprat._arguments import Array
from sprat.torch._dynamo import uncompiled


class _Cell(np.ndarray[Any, Any]):
    held: object


_CELLS: weakref.WeakValueDictionary[int, _Cell] = weakref.WeakValueDictionary()
_NUMBERS = itertools.count()


@uncompiled
def handle_of(structure: object) -> Tensor:
    number = next(_NUMBERS)
    memory: Array = np.array([number])
    cell = _CELLS[number] = memory.view(_Cell)
    cell.held = structure
    if not torch.is_inference_mode_enabled():
        return torch.from_numpy(cell)
    with torch.inference_mode(False):  # so that it can be used in training later
        return torch.from_numpy(cell)


def held_by(handle: Tensor) -> Any:
    return _CELLS[int(handle.item())].held


def fake_handle(like: Tensor, *_: object) -> Tensor:
    return like.new_empty(1, dtype=torch.int64)


class Holder:
    """The owner of a handle. It never changes, and its number means nothing to another process."""

    _handle: Tensor

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"{type(self).__name__} cannot be pickled; send what it was made from")
