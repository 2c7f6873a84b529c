"""From tensors to a kernel's arguments, and onto the device.

A kernel on a million edges is over in the time that Triton takes to look over its arguments. So
each argument comes with an *example*, for which the kernel is compiled, and by which it is found
again. Triton notes whether a number is 1, a multiple of 16, or too large for an int32. An example
is so only if all the values that it stands for are, so no size or stride compiles a kernel anew.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
import triton.language as tl
from torch import Tensor

from sprat._arguments import Array

Argument: TypeAlias = tuple[Any, Any]
"""A value, and its example."""

WARP = 32
LEAST_WIDE = 1 << 30
"""From here a number is an int64, so that the sum of two int32s is one too."""
_NARROW, _WIDE = 3, (1 << 40) + 3
_ABSENT = None, None
_REGISTERS = 64


class Grid(NamedTuple):
    threads: int
    """In all, as a kernel counts them."""
    warps: int
    """Of each program."""
    shared: int = 1
    """So many of a kernel's threads share one of the GPU's, whose loads then wait together."""


class Address:
    """An example of a tensor."""

    def __init__(self, dtype: torch.dtype, device: torch.device, is_aligned: bool) -> None:
        self.dtype, self.device, self.is_aligned = dtype, device, is_aligned

    def data_ptr(self) -> int:
        return 0 if self.is_aligned else 1


def count(number: int) -> Argument:
    return number, _NARROW if number < LEAST_WIDE else _WIDE


@functools.lru_cache(256)
def divisor(number: int) -> Argument:
    """A power of two is a constant, by which a kernel shifts. There are few to compile for."""
    if number >= 1 << 29:
        raise ValueError("on a GPU a row must have fewer than 2^29 features")
    return (tl.constexpr(number),) * 2 if number.bit_count() == 1 else (number, _NARROW)


def int64(number: int) -> Argument:
    return (number,), (_WIDE,)


def vector(x: Tensor | None) -> Argument:
    """Its address and its size."""
    if x is None:
        return _ABSENT
    size = x.numel()
    return (x.contiguous(), size), _example(x.dtype, x.device, False, size >= LEAST_WIDE)[:2]


def matrix(x: Tensor | None) -> Argument:
    """Its address, its rows and its two strides. A 1-d tensor is one column.

    The first stride is in quarters, so where that is a multiple of 16, four elements load at once.
    """
    if x is None:
        return _ABSENT
    rows, steps = x.shape[0], x.stride()
    quarters, column_step = 4 * steps[0], steps[-1]
    is_aligned = column_step == 1 and (quarters | x.data_ptr()) % 16 == 0
    is_wide = rows | quarters | column_step >= LEAST_WIDE
    return (x, rows, quarters, column_step), _example(x.dtype, x.device, is_aligned, is_wide)


@functools.cache
def _example(dtype: torch.dtype, device: torch.device, is_aligned: bool, is_wide: bool) -> Any:
    number = _WIDE if is_wide else _NARROW
    steps = (16 * number, 1) if is_aligned else (number, number)
    return Address(dtype, device, is_aligned), number, *steps


def on_device(numbers: Array, device: torch.device) -> Tensor:
    """A small table is kept there, since a copy from the host would make it wait."""
    table = _kept_table(numbers.astype(np.int64).tobytes(), device)
    if table.is_cuda and torch.cuda.is_current_stream_capturing():
        _captured_tables.add(table)
    return table


_captured_tables: set[Tensor] = set()
"""A CUDA graph holds their addresses, so they are never freed."""


@functools.lru_cache(1024)
def _kept_table(numbers: bytes, device: torch.device) -> Tensor:
    return torch.tensor(np.frombuffer(numbers, np.int64), device=device)


def launch(kernel: Any, grid: Grid, arguments: Sequence[Argument], *constants: Any) -> None:
    """On the current stream of the first argument's device. A program's threads follow the
    constants."""
    if not grid.threads:
        return
    values, examples = zip(*arguments, strict=True)
    device = examples[0][0].device.index
    if device is not None and device != torch.cuda.current_device():
        with torch.cuda.device(device):
            launch(kernel, grid, arguments, *constants)
        return
    threads = WARP * grid.warps * grid.shared
    constants = *constants, threads
    built = compiled(kernel, grid.warps, examples, constants)
    built[-(-grid.threads // threads), 1, 1](*values, *constants)


@functools.lru_cache(4096)
def compiled(kernel: Any, warps: int, examples: Sequence[Any], constants: Sequence[Any]) -> Any:
    """For the current device."""
    built = kernel.warmup(*examples, *constants, grid=(1,), **options(warps))
    if built is None:  # Triton's interpreter compiles nothing, and takes tensors on any device
        return kernel
    devices = {str(x.device) for x in _addresses(examples)}
    if len(devices) > 1 or "cpu" in devices:
        found = " and ".join(sorted(devices))
        raise RuntimeError(f"a graph and its operands must be on one GPU, but some are on {found}")
    return built


def options(warps: int, is_nvidia: bool = torch.version.hip is None) -> dict[str, Any]:
    """With no FMA a value has the same bits in every sink, as the test for a maximum's ties needs.
    With no limit of its own on registers, NVIDIA's assembler saves them by loading rows in turn."""
    return {"num_warps": warps, "enable_fp_fusion": False} | (
        {"maxnreg": _REGISTERS} if is_nvidia else {}
    )


def _addresses(examples: Sequence[Any]) -> Iterator[Address]:
    for each in examples:
        if isinstance(each, tuple):
            yield from _addresses(each)
        elif isinstance(each, Address):
            yield each
