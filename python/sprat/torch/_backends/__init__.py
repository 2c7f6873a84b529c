"""The operators' kernels. Each has its operator's name, and fills the results that it is given."""

from __future__ import annotations

import os
from importlib import import_module
from types import ModuleType

from torch import Tensor

from sprat.torch._backends import cpu, reference

BY_DEVICE: dict[str, ModuleType] = {"cpu": cpu}
"""Any other device takes the reference."""

# AMD's GPUs have that name too. It is off by default until it has passed its tests on a real one.
if os.environ.get("SPRAT_TRITON") == "1":
    BY_DEVICE["cuda"] = import_module("sprat.torch._backends.triton")


def backend_for(x: Tensor) -> ModuleType:
    return BY_DEVICE.get("cpu" if x.is_cpu else x.device.type, reference)
