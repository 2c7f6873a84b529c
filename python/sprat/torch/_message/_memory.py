"""The memory that an edge value and its views share, and what each view shows of it."""

from __future__ import annotations

import dataclasses
import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sprat._arguments import Array
from sprat._message import _evaluator
from sprat._message._columns import Shape, numbered, view_columns
from sprat._message._ends import End
from sprat._message._expressions import Expr
from sprat.torch import _compat
from sprat.torch._arrays import TensorArrays
from sprat.torch._bridge import on_core

Evaluator = _evaluator.Evaluator[TensorArrays]

MOST_FEATURES = 1 << 16
"""Of a view. A table with an integer for each says where they are."""


class Value(NamedTuple):
    """A tensor whose dimension `dim` is the edges, each perhaps several times in a row.

    That count is its *fold*: `view(-1, channels)` folds the heads into the edges, as `linear` and
    `matmul` do. The expression has the fold and then the other dimensions, flattened.
    """

    expr: Expr
    shape: Shape
    dim: int
    dtype: torch.dtype


def arithmetic_dtype(evaluator: Evaluator) -> torch.dtype:
    return torch.float64 if evaluator.dtype.itemsize == 8 else torch.float32


def without(shape: Shape, dim: int) -> Shape:
    return (*shape[:dim], *shape[dim + 1 :])


def features_of(shape: Shape, dim: int, edges: int) -> Shape:
    """Of one edge, with the fold first."""
    return shape[dim] // edges, *without(shape, dim)


def columns_of(shape: Shape, dim: int, edges: int, first: int = 0) -> Array:
    """Where each is in the expression. It has that shape, but for the fold at `dim`."""
    return np.moveaxis(numbered(features_of(shape, dim, edges), first), 0, dim)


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
        edges = self.evaluator.edges
        inner = math.prod(whole.shape[whole.dim :]) // edges
        dims = [
            d for d, n in enumerate(shape) if n % edges == 0 and n // edges * strides[d] == inner
        ]
        if len(dims) != 1 or not 0 < x.numel() <= edges * MOST_FEATURES:
            return None
        # Without the edges, a step over all of them is a step over one.
        (dim,) = dims
        steps = [divmod(n, edges * inner) for n in (offset, strides[dim], *without(strides, dim))]
        features = features_of(shape, dim, edges)
        if sum(rest * (n - 1) for (_, rest), n in zip(steps, (2, *features), strict=True)) >= inner:
            return None
        first, *flat = (outer * inner + rest for outer, rest in steps)
        columns = view_columns(features, tuple(flat), first, whole.expr.width)
        if whole.dim and whole.shape[whole.dim] != edges:  # in memory, the fold is not first
            table = columns_of(whole.shape, whole.dim, edges).flatten()
            columns = table if columns is None else table[columns]
        return Value(self.evaluator.take(whole.expr, columns), shape, dim, whole.dtype)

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
        self.evaluator.note_stored(expr, reason)
        stored = dtype if dtype.is_floating_point else arithmetic_dtype(self.evaluator)
        rows = arrays.fresh((self.evaluator.edges, expr.width), stored)
        self.evaluator.store(expr, arrays.of(rows))
        return rows.view(shape[dim], *without(shape, dim)).movedim(0, dim).contiguous().to(dtype)
