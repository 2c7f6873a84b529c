"""An edge program for a GPU, with the methods of the core's `EdgeProgram`.

What varies from call to call is in its operands, so its steps are the key to its kernels.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import triton.language as tl
from torch import Tensor

from sprat._arguments import Array
from sprat.torch._backends.triton import kernels
from sprat.torch._backends.triton.launches import (
    WARP,
    Argument,
    Grid,
    count,
    divisor,
    int64,
    launch,
    matrix,
    on_device,
    vector,
)
from sprat.torch._backends.triton.source import Step, formula_of
from sprat.torch._bridge import index_dtype_for

PIECE, JOINED = 64, 8192
"""The edges of a piece, and the most partials that a thread joins. They fix the order of sums."""
WARPS, ROWS_PER_THREAD = 4, 4
"""Of a program. One that reduces pieces has fewer warps, since it waits for the longest."""
LOADS_IN_FLIGHT, MOST_STEPS = 12, 64
"""A reduction's loop is unrolled until it has so many loads, which wait together, or steps."""

_ENGINE = "Triton"
_TYPES = {torch.float32: tl.float32, torch.float64: tl.float64}
_VECTOR_BYTES = 16


class Program:
    """Each step gives its number. The value is that of the last. `dtype` is float32 or float64."""

    def __init__(self, dtype: torch.dtype, edges: int, width: int) -> None:
        self._dtype, self._edges, self._width = dtype, edges, width
        self._steps: list[Step] = []
        self._values: tuple[Any, ...] = ()
        self._examples: tuple[Any, ...] = ()
        self._loads = 0
        self._vector = math.gcd(width, _VECTOR_BYTES // dtype.itemsize)
        """The adjacent features that every load can read at once."""

    def load(
        self, rows: Tensor, by: str, index: Tensor | None = None, columns: Array | None = None
    ) -> int:
        """The row that each edge reads is by its "position", its "index" there, its "group", or is
        the same for "all". One that is not there reads as zeros."""
        if columns is None or not len(columns):
            return self.load_runs(rows, by, index, 1)
        first, run = int(columns[0]), int((columns == columns[0]).sum())
        if (columns == first + np.arange(len(columns)) // run).all():
            return self.load_runs(rows[:, first:] if first else rows, by, index, run)
        self._vector = 1
        self._add(vector(on_device(columns, rows.device)))
        self._add_rows(rows, index, int(columns.max()) + 1)
        return self._step("load_by_table", by)

    def load_runs(self, rows: Tensor, by: str, index: Tensor | None, run: int) -> int:
        """Each column serves a run of that many features, as a head's weight does."""
        is_aligned = self._add_rows(rows, index, -(-self._width // run))
        if run > 1 or not is_aligned:
            self._vector = math.gcd(self._vector, run)
        return self._step("load", by, run if run < self._width else None)

    def is_named(self, arg: Tensor, index: Tensor, ids: Tensor | None) -> int:
        """Whether `arg[index[p]]` is the edge's id, which is by default its position."""
        if ids is not None:
            self._add(vector(ids))
        self._add_rows(arg, index, self._width)
        self._vector = math.gcd(self._vector, _VECTOR_BYTES // arg.itemsize)
        return self._step("is_named", "position" if ids is None else "index")

    def constant(self, number: float) -> int:
        self._add(int64(*struct.unpack("q", struct.pack("d", number))))
        return self._step("constant")

    def apply(self, name: str, inputs: Sequence[int]) -> int:
        return self._step(name, *inputs)

    def store(self, out: Tensor) -> str:
        self._on_edges(kernels.store_edges, out, self._width // self._vector, ())
        return _ENGINE

    def sum_features(self, out: Tensor) -> str:
        """Over as many equal runs as `out` has columns."""
        heads = out.shape[1]
        run = self._width // max(heads, 1)
        self._vector = math.gcd(self._vector, run)
        vectors = run // self._vector
        team = min(_power_of_two(vectors), WARP)
        self._on_edges(kernels.sum_features, out, heads * team, [divisor(vectors)], team)
        return _ENGINE

    def reduce(
        self,
        offsets: Tensor,
        how: str,
        out: Tensor,
        initial: Tensor | None = None,
        arg: Tensor | None = None,
        ids: Tensor | None = None,
    ) -> str:
        """A "sum", "mean", "max" or "min" over each group. `arg` gets its winner's id."""
        edges, groups, abreast = self._edges, out.shape[0], self._width // self._vector
        slots, device = -(-edges // PIECE), out.device
        partials = torch.empty(slots, self._width, dtype=self._dtype, device=device)
        winners = None if arg is None else torch.empty_like(partials, dtype=arg.dtype)
        owners = torch.empty(slots, dtype=index_dtype_for(groups), device=device)
        arguments = (
            *(matrix(out), matrix(arg), matrix(initial), vector(ids)),
            *(matrix(partials), matrix(winners), vector(owners)),
            *(vector(offsets), count(edges), divisor(abreast)),
        )
        folding = how, PIECE, self._vector

        warps = min(_power_of_two(-(-2 * abreast // WARP)), WARPS)  # which hold two groups
        unrolled = min(LOADS_IN_FLIGHT // max(self._loads, 2), MOST_STEPS // len(self._steps)) or 1
        launch(
            kernels.reduce_pieces,
            Grid((slots + groups) * abreast, warps),
            (*arguments, (self._values, self._examples)),
            *(formula_of(tuple(self._steps)), unrolled, *folding),
        )
        grid, unrolled = Grid(slots * abreast, WARPS), LOADS_IN_FLIGHT // (1 if arg is None else 3)
        for level in _levels(edges // PIECE):
            launch(kernels.join_partials, grid, (*arguments, *level), unrolled, *folding)
        return _ENGINE

    def _on_edges(
        self, kernel: Any, out: Tensor, abreast: int, more: Sequence[Argument], *constants: int
    ) -> None:
        launch(
            kernel,
            Grid(self._edges * abreast, WARPS, ROWS_PER_THREAD),
            (matrix(out), divisor(abreast), (self._values, self._examples), *more),
            *(*constants, formula_of(tuple(self._steps)), _TYPES[self._dtype], self._vector),
        )

    def _step(self, *step: Any) -> int:
        self._steps.append(step)
        return len(self._steps) - 1

    def _add(self, operand: Argument) -> None:
        self._values += operand[0]
        self._examples += operand[1]
        self._loads += 1

    def _add_rows(self, rows: Tensor, index: Tensor | None, columns: int) -> bool:
        """Whether they are aligned."""
        if columns > (rows.shape[1] if rows.dim() > 1 else 1):
            raise ValueError(f"a load of {self._width} features reads past shape {rows.shape}")
        if index is not None:
            self._add(vector(index))
        if rows.is_neg() or not rows.data_ptr():  # autograd has zeros that are in no memory
            rows = torch.empty(rows.shape, dtype=rows.dtype, device=rows.device).copy_(rows)
        self._add(operand := matrix(rows))
        is_aligned: bool = operand[1][0].is_aligned
        return is_aligned


def _power_of_two(least: int) -> int:
    return 1 << max(least - 1, 0).bit_length()


def _levels(partials: int) -> list[tuple[Argument, Argument]]:
    """The stride and the span of each launch that joins them: as few as will do, and all alike."""
    if partials <= JOINED:
        return [(count(1), count(JOINED))] * (partials > 1)
    bits = (partials - 1).bit_length()
    depth = -(-bits // (JOINED.bit_length() - 1))
    joined = 1 << -(-bits // depth)
    return [(count(joined**level), count(joined ** (level + 1))) for level in range(depth)]


def assert_within(index: Tensor, size: int, copy: Tensor | None = None) -> None:
    """Of a 1-d index, on the device. It is also written to any `copy`."""
    grid = Grid(index.shape[0], WARPS, ROWS_PER_THREAD)
    launch(kernels.assert_within, grid, (matrix(index), count(size), matrix(copy)))


def groups_of_positions(offsets: Tensor, out: Tensor) -> None:
    """-1 for a position that is in none."""
    launch(kernels.expand_indptr, Grid(len(out), WARPS), (matrix(out), vector(offsets)))


def try_out(device: torch.device) -> None:
    """Builds and starts one reduction, or raises what Triton does."""
    rows = torch.zeros(2 * PIECE, 4, dtype=torch.float32, device=device)
    program = Program(rows.dtype, *rows.shape)
    program.load(rows, "position")
    program.reduce(torch.arange(2, device=device) * len(rows), "sum", rows.new_empty(1, 4))
