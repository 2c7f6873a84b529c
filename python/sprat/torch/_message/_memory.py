"""The memory that an edge value and its views share, and what each view shows of it."""

from __future__ import annotations

import dataclasses
import math
from typing import NamedTuple

import torch
from torch import Tensor

from sprat._message import _evaluator
from sprat._message._columns import Shape, view_columns
from sprat._message._ends import End
from sprat._message._expressions import Expr
from sprat._thresholds import FUSED_WIDTH
from sprat.torch import _compat
from sprat.torch._arrays import TensorArrays
from sprat.torch._bridge import on_core

Evaluator = _evaluator.Evaluator[TensorArrays]

MOST_FEATURES = 1 << 16
"""Of a view. A table with an integer for each says where they are."""


class Value(NamedTuple):
    """A tensor whose dimension `dim` is the edges. The expression has the others, flattened."""

    expr: Expr
    shape: Shape
    dim: int
    dtype: torch.dtype

    @property
    def features(self) -> Shape:
        return without(self.shape, self.dim)


def arithmetic_dtype(evaluator: Evaluator) -> torch.dtype:
    return torch.float64 if evaluator.dtype.itemsize == 8 else torch.float32


def without(shape: Shape, dim: int) -> Shape:
    return (*shape[:dim], *shape[dim + 1 :])


@dataclasses.dataclass(eq=False)
class Memory:
    """It is laid out as a contiguous `value`, or as the index of an `end`."""

    evaluator: Evaluator
    is_in_function: bool
    """Whether it was made inside an `autograd.Function`, as a reentrant checkpoint is."""
    value: Value | None = None
    """None once it is computed, since it may then be written to."""
    end: End | None = None
    storage: torch.UntypedStorage | None = None

    def viewed_as(self, x: Tensor) -> Value | None:
        """None if it is computed, or if no dimension of that view is the edges."""
        if (whole := self.value) is None:
            return None
        shape, strides, offset = tuple(x.shape), x.stride(), int(x.storage_offset())
        if shape == whole.shape and offset == 0 and x.is_contiguous():
            return whole
        edges, inner = self.evaluator.edges, math.prod(whole.shape[whole.dim + 1 :])
        dims = [
            d for d, each in enumerate(zip(shape, strides, strict=True)) if each == (edges, inner)
        ]
        if len(dims) != 1 or not 0 < x.numel() <= edges * MOST_FEATURES:
            return None
        # Without the edges, a step over all of them is a step over one.
        steps = [divmod(step, edges * inner) for step in (offset, *without(strides, dims[0]))]
        features = without(shape, dims[0])
        if sum(rest * (n - 1) for (_, rest), n in zip(steps, (2, *features), strict=True)) >= inner:
            return None
        first, *flat = (outer * inner + rest for outer, rest in steps)
        columns = view_columns(features, tuple(flat), first, whole.expr.width)
        return Value(self.evaluator.take(whole.expr, columns), shape, dims[0], whole.dtype)

    @on_core
    def computed(self, dtype: torch.dtype, reason: str | None) -> torch.UntypedStorage:
        if self.storage is None:
            with _compat.lasting():
                self.storage = self._compute(dtype, reason).untyped_storage()
            self.value = None
        return self.storage

    def _compute(self, dtype: torch.dtype, reason: str | None) -> Tensor:
        arrays = self.evaluator.arrays
        if self.value is None:
            assert self.end is not None
            return arrays.tensor(self.end.index).to(dtype, copy=True)
        expr, shape, dim, _ = self.value
        if reason and FUSED_WIDTH.is_reached_by(expr.width):
            self.evaluator.observer.stored(reason)
        stored = dtype if dtype.is_floating_point else arithmetic_dtype(self.evaluator)
        rows = torch.empty(shape[dim], expr.width, dtype=stored, device=arrays.device)
        self.evaluator.store(expr, arrays.of(rows, is_fresh=True))
        return rows.view(shape[dim], *self.value.features).movedim(0, dim).contiguous().to(dtype)
