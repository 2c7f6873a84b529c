"""Putting sprat's kernels in the place of PyTorch's, and taking them out again."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch

from sprat._accelerate import Wrap
from sprat.torch import _compat


@contextlib.contextmanager
def replaced_kernels(wraps: Iterable[tuple[str, str, Wrap]]) -> Iterator[None]:
    """Each is for an operator at a dispatch key, and gets None if PyTorch has no kernel there.

    A kernel takes the set of keys first.
    """
    library = torch.library.Library("aten", "IMPL")
    kernels = [(name, key, wrap(_kernel(name, key))) for name, key, wrap in wraps]
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            for name, key, kernel in kernels:
                library.impl(name, _compat.uncompiled(kernel), key, with_keyset=True)
        yield
    finally:
        _compat.remove_kernels(library)


def _kernel(name: str, key: str) -> Callable[..., Any] | None:
    try:
        return torch.library.get_kernel(f"aten::{name}", key).call_boxed
    except RuntimeError:
        return None
