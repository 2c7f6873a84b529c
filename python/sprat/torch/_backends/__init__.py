"""The operators' kernels. Each has its operator's name, and fills the results that it is given."""

from __future__ import annotations

import os
from importlib import import_module
from types import ModuleType

from torch import Tensor

from sprat.torch._backends import cpu, reference

BY_DEVICE: dict[str, ModuleType] = {"cpu": cpu}
"""Any other device takes the reference."""

# AMD's GPUs are "cuda" too. docs/gpu.md says why this is off by default.
if os.environ.get("SPRAT_TRITON") == "1":
    BY_DEVICE["cuda"] = import_module("sprat.torch._backends.triton")


def backend_for(x: Tensor) -> ModuleType:
    return BY_DEVICE.get("cpu" if x.is_cpu else x.device.type, reference)
