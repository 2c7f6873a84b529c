"""A sparse tensor's indices, in a form that a compiled graph can carry."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from torch import Tensor

from sprat import _core
from sprat._arguments import Array, Layout
from sprat.torch._handles import handle_of, held_by

_TRANSPOSED: dict[Layout, Layout] = {
    "csr": "csc",
    "csc": "csr",
    "bsr": "bsc",
    "bsc": "bsr",
    "coo": "coo",
}


class Pattern(NamedTuple):
    handle: Tensor
    held: _core.SparseTensor
    """What the handle holds, which an eager call then need not look up."""
    is_transposed: bool
    """Whether it is the transpose of the one that the handle holds, whose sorts it then shares."""
    layout: Layout
    shape: tuple[int, ...]
    """The batch and sparse dimensions."""
    leading: tuple[int, ...]
    """The shape with which its values start: `(nnz, *block)`."""

    @classmethod
    def of(cls, tensor: _core.SparseTensor) -> Pattern:
        leading = (tensor.nnz, *(tensor.blocksize or ()))
        shape = tensor.shape[: tensor.batch_dim + tensor.sparse_dim]
        bare = tensor.with_values(np.empty((*leading, 0), bool))
        return cls(handle_of(bare), bare, False, tensor.layout, shape, leading)

    @property
    def bare(self) -> _core.SparseTensor:
        """A tensor on this pattern whose values take no memory."""
        return self.held.transposed() if self.is_transposed else self.held

    def transposed(self) -> Pattern:
        if len(self.shape) < 2:
            return self
        shape = (*self.shape[:-2], self.shape[-1], self.shape[-2])
        leading = (self.leading[0], *self.leading[:0:-1])
        return Pattern(
            self.handle, self.held, not self.is_transposed, _TRANSPOSED[self.layout], shape, leading
        )

    def with_values(self, values: Array) -> _core.SparseTensor:
        return self.bare.with_values(values)


def bare_at(handle: Tensor, is_transposed: bool) -> _core.SparseTensor:
    held: _core.SparseTensor = held_by(handle)
    return held.transposed() if is_transposed else held
