"""PyG's layers on edge values. It changes how rows are lifted onto edges, and knows no layer."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch_geometric import Index
from torch_geometric.nn import Aggregation, MessagePassing

from sprat._accelerate import Report, replaced
from sprat._message._evaluator import Observer
from sprat._thresholds import FUSED_ELEMENTS
from sprat.torch import _compat
from sprat.torch._arrays import one_graph
from sprat.torch._functional._exchange import assembled
from sprat.torch._message import EdgeValue, known_index, settled, why_not_deferred
from sprat.torch._tensor import SparseTensor


class _Layer(Observer):
    """Writes a layer's lines of the report."""

    def __init__(self, report: Report, layer: object) -> None:
        self._report, self._name = report, type(layer).__name__

    def ran(self, engine: str) -> None:
        self._report.taken[f"{self._name}, {engine}"] += 1

    def stored(self, reason: str) -> None:
        self.fell_back(f"an array of edges x features, for {reason}")

    def fell_back(self, reason: str) -> None:
        self._report.fell_back[self._name, reason] += 1


@contextlib.contextmanager
def fused(report: Report) -> Iterator[None]:
    if not hasattr(MessagePassing, _compat.PYG_LIFT):
        report.fell_back["PyG", f"this version has no {_compat.PYG_LIFT}"] += 1
        yield
        return
    with (
        replaced(MessagePassing, _compat.PYG_LIFT, functools.partial(_lifting, report)),
        replaced(MessagePassing, "__call__", _calling),
        replaced(Aggregation, "__call__", _aggregating),
    ):
        yield


def _known(index: object, size: int, observer: Observer) -> Tensor | None:
    plain = index.as_tensor() if isinstance(index, Index) else index
    return known_index(plain, size, observer) if isinstance(plain, Tensor) else None


def _lifting(report: Report, stock: Any) -> Any:
    def lift(layer: Any, x: Tensor, index: Tensor) -> Tensor:
        observer, dim = _Layer(report, layer), layer.node_dim
        if reason := why_not_deferred(x, dim, index.numel()):
            observer.fell_back(reason)
            return stock(layer, x, index)
        known = _known(index, x.shape[dim], observer)
        return stock(layer, x, index if known is None else known)

    return lift


def _aggregating(stock: Any) -> Any:
    """With an edge value for an index, what an aggregation sends back along the edges is one too,
    as the maxima and sums of a softmax are."""

    def call(
        module: Any,
        x: Any,
        index: Any = None,
        ptr: Any = None,
        dim_size: Any = None,
        *rest: Any,
        **options: Any,
    ) -> Any:
        if type(x) is EdgeValue and type(dim_size) is int and x._memory.value is not None:
            known = _known(index, dim_size, x._memory.evaluator.observer)
            index = index if known is None else known
        return stock(module, x, index, ptr, dim_size, *rest, **options)

    return call


def _calling(stock: Any) -> Any:
    """No edge value leaves a layer as its result. And on the CPU a layer on a large graph stays
    out of a compiled graph that may be broken, since it is faster fused."""

    @_compat.uncompiled
    def eager(layer: Any, /, *arguments: Any, **options: Any) -> Any:
        if str(getattr(layer.forward, "__module__", "")).startswith("torch_geometric."):
            arguments = tuple(map(_as_pyg_takes_it, arguments))
            options = {key: _as_pyg_takes_it(x) for key, x in options.items()}
        with one_graph():
            return settled(stock(layer, *arguments, **options))

    def call(layer: Any, /, *arguments: Any, **options: Any) -> Any:
        # In this order, since a look at the sizes would narrow those that a whole graph takes.
        if torch.compiler.is_compiling() and not (
            _compat.may_break_graph() and _is_large([*arguments, *options.values()])
        ):
            return stock(layer, *arguments, **options)
        return eager(layer, *arguments, **options)

    return call


def _as_pyg_takes_it(x: Any) -> Any:
    """Only PyG's own layers are known not to expect a sparse tensor of sprat's."""
    if not isinstance(x, SparseTensor):
        return x
    return assembled(x.to("csr").copy(), torch.int64)


def _is_large(arguments: list[Any]) -> bool:
    """By its longest list of edges, and its widest features."""
    edges = width = 0
    for x in arguments:
        if isinstance(x, (tuple, list, dict)):
            arguments += x.values() if isinstance(x, dict) else x
        elif isinstance(x, Tensor) and x.dim() > 1 and x.is_cpu:
            if x.is_floating_point():
                width = max(width, x.shape[-1])
            else:
                edges = max(edges, x.shape[-1])
    return _compat.may_compare_sizes() and edges * width >= FUSED_ELEMENTS.value
