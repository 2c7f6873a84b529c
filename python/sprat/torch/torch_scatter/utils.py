"""The one helper that programs take from torch_scatter."""

from __future__ import annotations

from torch import Tensor

from sprat.torch._script import scriptable
from sprat.torch.torch_scatter._index import aligned


@scriptable
def broadcast(src: Tensor, other: Tensor, dim: int) -> Tensor:
    """An index, expanded to the shape of `other` as the scatters along `dim` do it."""
    return aligned(src, dim % other.dim(), other.dim()).expand(other.shape)
