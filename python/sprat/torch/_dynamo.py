"""What Dynamo, the front end of `torch.compile`, has to be told."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, TypeVar, cast

import torch
from torch import Tensor

_Function = TypeVar("_Function", bound=Callable[..., Any])


def uncompiled(function: _Function) -> _Function:
    """It breaks a compiled graph, and runs eagerly. Dynamo would fail on the core's objects.

    It is only marked, since `torch.compiler.disable` imports Dynamo, and slows every call.
    """
    marked = only_inlined(function)
    vars(marked)["_torchdynamo_disable"] = True
    return marked


def only_inlined(function: _Function) -> _Function:
    """It may join a caller's graph, but never starts one.

    Autograd may call an eager node's `backward` from inside a compiled function. Dynamo would
    compile that by itself, and fail on a saved view of a sparse tensor's values.
    """
    try:
        frames: Any = torch._C._dynamo.eval_frame
        skip = frames._FrameAction.SKIP
        frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))
    except AttributeError:  # a PyTorch that has renamed these
        return cast("_Function", torch.compiler.disable(function))
    return function


class TracedMatmul:
    """A sparse tensor's `__torch_function__`, which is there only while it is being compiled.

    Dynamo has no other way to call `a @ x` on what is not a tensor. It passes the tensor first, and
    names the reflected method only if it has one on record, so that is put there.
    """

    def __get__(self, owner: object, kind: type | None = None) -> Callable[..., Any]:
        if not torch.compiler.is_compiling():
            raise AttributeError("__torch_function__")
        if not torch.compiler.is_dynamo_compiling():  # it looks this up, and only then traces it
            with contextlib.suppress(ImportError, AttributeError):
                reflected = import_module(
                    "torch._dynamo.variables.builtin"
                ).BUILTIN_TO_TENSOR_RFN_MAP
                reflected.setdefault(operator.matmul, Tensor.__rmatmul__)
        return _reflected_matmul


def _reflected_matmul(function: object, _: object, operands: Sequence[Any], *__: object) -> Any:
    """Any other call breaks the graph, since the order of its operands is in doubt."""
    return operands[1].__matmul__(operands[0]) if function is Tensor.__rmatmul__ else NotImplemented
