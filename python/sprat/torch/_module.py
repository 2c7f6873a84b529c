"""A sparse tensor as part of a model."""

from __future__ import annotations

from typing import Any

import torch

from sprat.torch._functional import as_sparse
from sprat.torch._tensor import SparseTensor


class SparseBuffer(torch.nn.Module):
    """Holds a sparse tensor, which follows the model's `to()`, `double()` and `state_dict()`.

    Calling it gives the tensor. If it is `trainable`, its values are a parameter.
    """

    values: torch.Tensor

    def __init__(self, a: object, trainable: bool = False) -> None:
        super().__init__()
        self._tensor = as_sparse(a, "SparseBuffer: a").detach().copy()
        if trainable:
            self.values = torch.nn.Parameter(self._tensor.values)
        else:
            self.register_buffer("values", self._tensor.values)

    def forward(self) -> SparseTensor:
        tensor = self._tensor.with_values(self.values)
        if tensor._pattern is not self._tensor._pattern and not torch.compiler.is_compiling():
            self._tensor = tensor.detach()  # the pattern has moved, and is to keep its sorts there
        return tensor

    def get_extra_state(self) -> Any:
        """The pattern."""
        pattern = self._tensor._pattern
        return SparseTensor(pattern, pattern.indices.new_empty((*pattern.leading(), 0)))

    def set_extra_state(self, state: Any) -> None:
        self._tensor = state

    def extra_repr(self) -> str:
        return repr(self())
