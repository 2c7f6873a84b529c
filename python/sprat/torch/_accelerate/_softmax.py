"""PyG's `utils.softmax`, which every attention layer calls, as one operator in place of seven."""

from __future__ import annotations

import contextlib
import functools
import inspect
import types
from collections.abc import Callable, Iterator
from typing import Any, TypeGuard

import numpy as np
import torch
from torch import Tensor
from torch_geometric import Index, utils

from sprat._accelerate import Report, UnsuitedError, assigned
from sprat._message._ends import End
from sprat._thresholds import NORMALIZED
from sprat.torch import _compat, _ops
from sprat.torch._accelerate._kernels import INDEX_DTYPES, RUNS_AGAIN, may_run_again
from sprat.torch._arrays import ON_CORE
from sprat.torch._bridge import FLOATS, on_core, to_array
from sprat.torch._graph import Graph

_NAME = "softmax"


@contextlib.contextmanager
def overridden(report: Report) -> Iterator[None]:
    """Programs have imported the function by name, so it stays, and its code is what changes."""
    function = utils.softmax
    if not _is_as_known(function):
        report.fell_back[_NAME, "it is not the function that sprat knows"] += 1
        yield
        return
    stock = types.FunctionType(function.__code__, function.__globals__, None, function.__defaults__)
    functools.update_wrapper(stock, function, updated=())
    del vars(stock)["__wrapped__"]
    with (
        assigned(inspect.getmodule(function), _sprat_softmax=_or_as_before(report, stock)),
        # By these, `inspect` and TorchScript find the source.
        assigned(function, __wrapped__=stock, __prepare_scriptable__=lambda: stock),
    ):
        function.__code__ = _stand_in.__code__
        try:
            yield
        finally:
            function.__code__ = stock.__code__


def _stand_in(src: Any, index: Any, ptr: Any, num_nodes: Any, dim: Any) -> Any:
    """It has the globals and defaults of PyG's function, whose parameters Dynamo remembers."""
    return _sprat_softmax(src, index, ptr, num_nodes, dim)  # type: ignore[name-defined]  # noqa: F821


def _is_as_known(function: object) -> bool:
    if not inspect.isfunction(function) or function.__closure__ or vars(function):
        return False
    is_pygs = function.__module__.startswith("torch_geometric.")
    return is_pygs and inspect.getargs(function.__code__) == inspect.getargs(_stand_in.__code__)


def _or_as_before(report: Report, stock: Callable[..., Tensor]) -> Callable[..., Tensor]:
    @_compat.only_inlined
    def softmax(src: Any, *arguments: Any) -> Tensor:
        if not torch.compiler.is_compiling() and _compat.is_ordinary(src) and src.is_cpu:
            try:
                result = _softmax(src, *arguments)
            except UnsuitedError as error:
                report.fell_back[_NAME, str(error)] += 1
            else:
                report.taken[_NAME] += 1
                return result
        return stock(src, *arguments)

    return softmax


@on_core
def _softmax(src: Tensor, index: Any, ptr: Any, num_nodes: Any, dim: Any) -> Tensor:
    if _compat.is_watched():
        raise UnsuitedError("traced, or in a transform")
    if may_run_again(src):
        raise UnsuitedError(RUNS_AGAIN)
    if not NORMALIZED.is_reached_by(src.numel()):
        raise UnsuitedError("small")
    is_plain = src.layout is torch.strided and not src.is_nested and src.is_contiguous()
    if not (is_plain and src.dtype in FLOATS[:2]):
        raise UnsuitedError("not contiguous float32 or float64")
    is_along = type(dim) is int and -src.dim() <= dim < src.dim()
    end = _end(index, src.shape[dim], num_nodes) if is_along else None
    if end is None or not (ptr is None or _are_offsets(ptr, end)):
        raise UnsuitedError("arguments that sprat does not take")
    if ptr is not None and not src.detach().sum().isfinite():
        raise UnsuitedError("an infinite maximum, which PyG takes for 0 where it has a ptr")
    target, indptr, permutation = (
        x if x is None else ON_CORE.tensor(x) for x in (end.index, *end.sorted())
    )
    grouping = Graph(None, target, indptr, None, permutation)
    result: Tensor = _ops.segment_softmax(src, dim % src.dim(), False, grouping)
    return result.clone() if result.requires_grad else result  # which stock lets a program write to


def _end(index: Any, edges: int, nodes: Any) -> End | None:
    """The index with its sort, which the layer's aggregation shares. None if it is amiss."""
    index = index.as_tensor() if isinstance(index, Index) else index
    if not _is_list(index) or len(index) != edges:
        return None
    nodes = int(index.max()) + 1 if nodes is None else nodes
    return ON_CORE.known_end(index, nodes) if type(nodes) is int and nodes > 0 else None


def _are_offsets(ptr: object, end: End) -> bool:
    offsets, permutation = end.sorted()
    return permutation is None and _is_list(ptr) and np.array_equal(to_array(ptr), offsets)


def _is_list(x: object) -> TypeGuard[Tensor]:
    if not (_compat.is_ordinary(x) and x.is_cpu and x.layout is torch.strided):
        return False
    return x.dim() == 1 and x.dtype in INDEX_DTYPES
