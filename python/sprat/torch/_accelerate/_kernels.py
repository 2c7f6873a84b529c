"""Putting sprat's kernels in the place of PyTorch's, and taking them out again."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from sprat._accelerate import Report, UnsuitedError, Wrap
from sprat._thresholds import Threshold
from sprat.torch import _compat
from sprat.torch._bridge import FLOATS, needs_gradient, on_core

INDEX_DTYPES = torch.int32, torch.int64
RUNS_AGAIN = "in a checkpoint, or under another hook on saved tensors"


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


class Override(NamedTuple):
    kernel: Callable[..., Any]
    """It raises `UnsuitedError` before it writes anything."""
    work: Callable[..., int]
    """Of a call, in the units of its threshold."""
    least: Threshold


def expect_floats(*values: Tensor) -> None:
    if values[0].dtype not in FLOATS or any(x.dtype != values[0].dtype for x in values):
        raise UnsuitedError("not one floating-point dtype")


def overriding(
    overrides: Mapping[str, Override], key: str, report: Report
) -> contextlib.AbstractContextManager[None]:
    """Each operator, at that dispatch key, where a call is large enough and suits its kernel."""
    return replaced_kernels(
        (name, key, partial(_or_as_before, name, override, report))
        for name, override in overrides.items()
    )


def _or_as_before(
    name: str, override: Override, report: Report, before: Callable[..., Any]
) -> Callable[..., Any]:
    kernel, work, least = on_core(override.kernel), override.work, override.least

    def run(keys: object, *arguments: Any, **options: Any) -> Any:
        reason = "small"
        try:
            if least.is_reached_by(work(*arguments)):
                result = kernel(*arguments, **options)
                report.taken[name] += 1
                return result
        except UnsuitedError as error:
            reason = str(error)
        except (IndexError, TypeError, ValueError):
            reason = "arguments that sprat does not take"
        report.fell_back[name, reason] += 1
        return before(keys, *arguments, **options)

    return run


def may_run_again(*operands: Tensor) -> bool:
    """Whether a hook sees what autograd saves of a call, as that of a checkpoint does.

    A checkpoint runs the call again in the backward pass, perhaps after `restore()`, and both runs
    must save the same tensors. So its derivative is left to PyTorch.
    """
    return needs_gradient(*operands) and _compat.are_saves_hooked()
