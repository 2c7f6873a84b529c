"""An edge program, lowered to one Triton function, which a sink's kernel inlines.

It has the methods of the core's `EdgeProgram`. Its steps are lines of source, and what varies from
call to call is in its operands, so the source is the key of the cache.
"""

from __future__ import annotations

import functools
import hashlib
import linecache
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl
from torch import Tensor

from sprat._arguments import Array
from sprat.torch._backends.triton import formulas, kernels

PIECE = 128
"""The most edges, or partial results, that a lane reduces in a row. It fixes the order of sums."""
TILE, MOST_FEATURES = 512, 128
"""The elements of a tile, which is four for each thread, and its greatest width."""
OPTIONS = {"enable_fp_fusion": False}
"""So a value has the same bits in every sink, as the test for a maximum's ties needs."""

_ENGINE = "Triton"
_HEAD = "def formula(operands, p, group, f, is_edge, is_feature, dtype: tl.constexpr):"
_BUILT_IN = "abs ceil cos erf exp floor log sin"
_OWN = "asin asinh atan atanh bfloat16 expm1 float16 log1p sign sinh sqrt tanh trunc"
_OPCODES = {
    **{name: f"tl.{name}({{0}})" for name in _BUILT_IN.split()},
    **{name: f"{name}({{0}})" for name in _OWN.split()},
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "div": "div({0}, {1})",
    "less": "({0} < {1}).to(dtype)",
    "less_equal": "({0} <= {1}).to(dtype)",
    "equal": "({0} == {1}).to(dtype)",
    "maximum": "tl.where(({0} > {1}) | ({0} != {0}), {0}, {1})",
    "minimum": "tl.where(({0} < {1}) | ({0} != {0}), {0}, {1})",
    "relu": "tl.where({0} < 0, 0, {0})",
    "sigmoid": "1 / (1 + tl.exp(-{0}))",
    "where": "tl.where({0} != 0, {1}, {2})",
}


class Program:
    """Each step gives its number. The value is that of the last. `dtype` is float32 or float64."""

    def __init__(self, dtype: torch.dtype, edges: int, width: int) -> None:
        self._dtype, self._edges, self._width = dtype, edges, width
        self._steps: list[str] = []
        self._operands: list[Any] = []

    def load(
        self, rows: Tensor, by: str, index: Tensor | None = None, columns: Array | None = None
    ) -> int:
        """The row that each edge reads is by its "position", its "index" there, its "group", or is
        the same for "all". One that is not there reads as zeros."""
        return self._step(f"{self._elements(rows, by, index, columns)}.to(dtype)")

    def is_named(self, arg: Tensor, index: Tensor | None, ids: Tensor | None) -> int:
        """Whether `arg[index[p]]` is the edge's id, which is by default its position."""
        own = self._row("position" if ids is None else "index", ids)
        return self._step(f"({self._elements(arg, 'index', index, None)} == {own}).to(dtype)")

    def constant(self, number: float) -> int:
        (bits,) = struct.unpack("q", struct.pack("d", number))
        return self._step(f"constant({self._operand(bits)}[0], dtype)")

    def apply(self, name: str, inputs: Sequence[int]) -> int:
        return self._step(_OPCODES[name].format(*(f"x{i}" for i in inputs)))

    def store(self, out: Tensor) -> str:
        self._tiled(kernels.store_edges, out, self._edges, matrix(out), self._width, *self._typed())
        return _ENGINE

    def sum_features(self, out: Tensor) -> str:
        """Over as many equal runs as `out` has columns."""
        heads = out.shape[1]
        run = self._width // max(heads, 1)
        lanes, features = _tile_for(run)
        programs = triton.cdiv(self._edges, lanes) * heads
        launch(
            kernels.sum_features,
            out,
            programs,
            matrix(out),
            heads,
            run,
            *self._typed(),
            lanes,
            features,
        )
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
        counts = [self._edges]
        while counts[-1] > PIECE:
            counts.append(triton.cdiv(counts[-1], PIECE))
        partials = out.new_empty(sum(counts[1:]), self._width, dtype=self._dtype)
        winners = None if arg is None else torch.empty_like(partials, dtype=torch.int64)
        sizes, (operands, formula, _) = (vector(offsets), self._edges, self._width), self._typed()

        below: tuple[Any, ...] = operands, None, formula
        start = 0
        for depth, count in enumerate(counts[1:]):
            level = [
                x if x is None else matrix(x[start : start + count]) for x in (partials, winners)
            ]
            self._tiled(
                kernels.reduce_pieces, out, count, *level, *sizes, PIECE**depth, *below, how, PIECE
            )
            below, start = (*level, None), start + count
        arrays = (
            matrix(out),
            matrix(arg),
            matrix(initial),
            vector(ids),
            matrix(partials),
            matrix(winners),
        )
        self._tiled(
            kernels.reduce_groups, out, len(out), *arrays, *sizes, *self._typed(), how, PIECE
        )
        return _ENGINE

    def _tiled(self, kernel: Any, out: Tensor, rows: int, *arguments: Any) -> None:
        lanes, features = _tile_for(self._width)
        programs = triton.cdiv(rows, lanes) * triton.cdiv(self._width, features)
        launch(kernel, out, programs, *arguments, lanes, features)

    def _typed(self) -> tuple[Any, ...]:
        """The operands, the formula and its dtype, as the kernels take them."""
        dtype = tl.float64 if self._dtype is torch.float64 else tl.float32
        return tuple(self._operands), formula_of(tuple(self._steps)), dtype

    def _step(self, source: str) -> int:
        self._steps.append(source)
        return len(self._steps) - 1

    def _operand(self, *parts: object) -> str:
        """The source of a tuple of them."""
        first = len(self._operands)
        self._operands += parts
        return f"operands[{first}:{len(self._operands)}]"

    def _row(self, by: str, index: Tensor | None) -> str:
        if by == "index":
            return f"entries({self._operand(*vector(index))}, p, is_edge)"
        return {"position": "p", "group": "group", "all": "p * 0"}[by]

    def _elements(self, rows: Tensor, by: str, index: Tensor | None, columns: Array | None) -> str:
        if (self._width if columns is None else columns.max(initial=-1) + 1) > rows.shape[1]:
            raise ValueError(f"a load of {self._width} features reads past {rows.shape[1]} columns")
        column = "f"
        if columns is not None and len(columns):
            # A run of columns, each perhaps repeated as a head's weight is, needs no table.
            repeats = int((columns == columns[0]).sum())
            if (columns == columns[0] + np.arange(len(columns)) // repeats).all():
                rows, column = rows[:, columns[0] :], "f" if repeats == 1 else f"f // {repeats}"
            else:
                table = vector(on_device(columns, rows.device))
                column = f"entries({self._operand(*table)}, f, is_feature)"
        row = self._row(by, index)
        return f"elements({self._operand(*matrix(rows))}, {row}, {column}, is_edge & is_feature)"


def groups_of_positions(offsets: Tensor, out: Tensor) -> None:
    """-1 for a position that is in none."""
    programs = triton.cdiv(len(out), TILE)
    launch(kernels.expand_indptr, out, programs, matrix(out[:, None]), vector(offsets), TILE)


def matrix(x: Tensor | None) -> Any:
    return None if x is None else (x, _unspecialised(len(x)), *x.stride())


def vector(x: Tensor | None) -> Any:
    return None if x is None else (x.contiguous(), _unspecialised(len(x)))


def _unspecialised(size: int) -> int:
    """As `formulas.size_of` reads it. Triton would compile again for 1, and for multiples of 16."""
    return 2 * size + 3


def on_device(numbers: Array, device: torch.device) -> Tensor:
    """A small table is kept there, since a copy from the host would make it wait."""
    return _kept_table(numbers.astype(np.int64).tobytes(), device)


@functools.lru_cache(1024)
def _kept_table(numbers: bytes, device: torch.device) -> Tensor:
    return torch.tensor(np.frombuffer(numbers, np.int64), device=device)


def _tile_for(width: int) -> tuple[int, int]:
    features = min(triton.next_power_of_2(max(width, 1)), MOST_FEATURES)
    return TILE // features, features


def launch(kernel: Any, out: Tensor, programs: int, *arguments: Any) -> None:
    """On the current stream of `out`'s device."""
    if programs:
        with torch.cuda.device_of(out):
            kernel[(programs,)](*arguments, **OPTIONS)


@functools.lru_cache(4096)
def formula_of(steps: tuple[str, ...]) -> Any:
    body = [*(f"x{i} = {step}" for i, step in enumerate(steps)), f"return x{len(steps) - 1}"]
    source = "\n    ".join([_HEAD, *body]) + "\n"
    # Triton reads a function's source, so that is put where a file's would be.
    name = f"<edge program {hashlib.sha256(source.encode()).hexdigest()[:16]}>"
    linecache.cache[name] = len(source), None, source.splitlines(True), name
    scope = dict(vars(formulas))
    exec(compile(source, name, "exec", dont_inherit=True), scope)
    return triton.jit(scope["formula"])
