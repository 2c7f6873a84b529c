"""The operators' kernels. Each has its operator's name, and fills the results that it is given."""

from __future__ import annotations

import os
import warnings
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

import torch
from torch import Tensor

from sprat.torch import _compat
from sprat.torch._backends import cpu, reference

BY_DEVICE: dict[int, ModuleType] = {-1: cpu}
"""By `Tensor.get_device()`, for the CPU and each GPU that has been met."""

_LEAST_CAPABILITY = 8, 0
"""Of an NVIDIA GPU, that Triton supports."""


def backend_for(x: Tensor) -> ModuleType:
    if not (x.is_cpu or x.is_cuda):  # AMD's GPUs are "cuda" too
        return reference
    if (device := x.get_device()) not in BY_DEVICE:
        BY_DEVICE[device] = _for_gpu(x.device)
    return BY_DEVICE[device]


@_compat.uncompiled
def _for_gpu(device: torch.device) -> ModuleType:
    """Triton, unless it is turned off, is untried on that kind of GPU, or cannot build a kernel."""
    is_tried = (
        not torch.version.hip and torch.cuda.get_device_capability(device) >= _LEAST_CAPABILITY
    )
    if os.environ.get("SPRAT_TRITON", "1" if is_tried and find_spec("triton") else "0") != "1":
        return reference
    try:
        backend = import_module("sprat.torch._backends.triton")
        with _compat.lasting(), _compat.as_ordinary_tensors():
            backend.try_out(device)
    except Exception as error:  # it needs a C compiler, Python's headers and a cache to write to
        warnings.warn(
            f"sprat runs as plain PyTorch on {device}, since Triton cannot build a kernel: {error}",
            RuntimeWarning,
            stacklevel=1,
        )
        return reference
    return backend
