"""Threads, memory and the instruction set."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TypedDict

from sprat import _core

__all__ = ["Config", "config", "get_num_threads", "release_memory", "set_num_threads"]

CACHES: list[Callable[[], None]] = []
"""Each empties one that a higher layer keeps."""


class Config(TypedDict):
    """What `config` returns."""

    version: str
    isa: str
    """One of baseline, avx2, avx512 and neon. The variable `SPRAT_ISA` caps it."""
    threads: int
    openmp: bool
    """Whether the process has an OpenMP runtime, such as PyTorch's, whose threads sprat uses."""
    cached_bytes: int
    """What `release_memory` would return to the system."""
    cache_limit_bytes: int


def set_num_threads(n: int) -> None:
    """Use `n` threads from now on, in the whole process. Results do not depend on it."""
    _core.set_num_threads(operator.index(n))


def get_num_threads() -> int:
    """The threads in use: by default `OMP_NUM_THREADS`, or the CPUs this process may use.

    threadpoolctl sets it too, and a later `torch.set_num_threads` caps it, except on Windows.
    """
    return _core.get_num_threads()


def release_memory() -> None:
    """Return to the system the freed blocks, and the sorted edges, that sprat keeps for reuse."""
    for empty in CACHES:
        empty()
    _core.release_memory()


def config() -> Config:
    """The version, the instruction set in use, the threads, and the state of the memory cache."""
    found: Config = _core.config()
    return found
