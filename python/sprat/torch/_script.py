"""Functions that TorchScript can call, though it could not compile them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import torch

from sprat.torch import _compat

_Function = TypeVar("_Function", bound=Callable[..., Any])
_LIBRARY = torch.library.Library("sprat", "FRAGMENT")


def scriptable(function: _Function) -> _Function:
    """Scripted code calls it through an operator with the same annotations and defaults.

    The function itself is unchanged. Saved models hold the operator's name, which is made of the
    package's and the function's, so those must stay.
    """
    package = function.__module__.split(".")[2]
    name = f"{package}_{function.__name__}"
    schema = torch.library.infer_schema(function, mutates_args=())
    _LIBRARY.define(name + schema, alias_analysis="CONSERVATIVE")  # it may write to `out`
    _LIBRARY.impl(name, function, "CompositeImplicitAutograd")
    _compat.script_as_operator(function, f"sprat::{name}")
    return function
