"""PyG's layers on edge values. It changes how rows are lifted onto edges, and knows no layer."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from contextlib import AbstractContextManager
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
from sprat.torch._message import EdgeValue, OwnRows, known_index, settled, why_not_deferred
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
        replaced(MessagePassing, "__call__", functools.partial(_calling, report)),
        replaced(Aggregation, "__call__", _aggregating),
        replaced(torch.nn.MultiheadAttention, "__call__", _unwatched_in_evaluation),
        replaced(torch.nn.TransformerEncoderLayer, "__call__", _unwatched_in_evaluation),
        replaced(torch.nn.TransformerEncoder, "__call__", _unwatched_in_evaluation),
    ):
        yield


def _plain(index: object) -> object:
    return index.as_tensor() if isinstance(index, Index) else index


def _known(index: object, size: int, observer: Observer) -> Tensor | None:
    plain = _plain(index)
    return known_index(plain, size, observer) if isinstance(plain, Tensor) else None


def _lifting(report: Report, stock: Any) -> Any:
    def lift(layer: Any, x: Tensor, index: Tensor) -> Tensor:
        x, observer, dim = settled(x), _Layer(report, layer), layer.node_dim
        if reason := why_not_deferred(x, dim, index.numel()):
            observer.fell_back(reason)
            return stock(layer, x, index)
        known = _known(index, x.shape[dim], observer)
        return stock(layer, x, index if known is None else known)

    return lift


def _aggregating(stock: Any) -> Any:
    """With an edge value for an index, what an aggregation sends back along the edges is one too,
    as the maxima and sums of a softmax are. With offsets, it may repeat them by itself."""

    def call(
        module: Any,
        x: Any,
        index: Any = None,
        ptr: Any = None,
        dim_size: Any = None,
        *rest: Any,
        **options: Any,
    ) -> Any:
        watching: AbstractContextManager[Any] = contextlib.nullcontext()
        if type(x) is EdgeValue and type(dim_size) is int and x._memory.value is not None:
            observer = x._memory.evaluator.observer
            known = _known(index, dim_size, observer)
            index = index if known is None else known
            watching = watching if ptr is None else OwnRows(dim_size, observer, _plain)
        with watching:
            return stock(module, x, index, ptr, dim_size, *rest, **options)

    return call


def _unwatched_in_evaluation(stock: Any) -> Any:
    """PyTorch's attention modules leave their fast path at the sight of any mode or subclass, and
    the other path gives other numbers for padding."""

    def call(module: Any, /, *arguments: Any, **options: Any) -> Any:
        if module.training or torch.compiler.is_compiling():
            return stock(module, *arguments, **options)
        with _compat.outside_mode(OwnRows):
            arguments, options = settled((arguments, options))
            return stock(module, *arguments, **options)

    return call


def _calling(report: Report, stock: Any) -> Any:
    """No edge value leaves a layer as its result. And on the CPU a layer on a large graph stays
    out of a compiled graph that may be broken, since it is faster fused."""

    @_compat.uncompiled
    def eager(layer: Any, /, *arguments: Any, **options: Any) -> Any:
        if str(getattr(layer.forward, "__module__", "")).startswith("torch_geometric."):
            arguments = tuple(map(_as_pyg_takes_it, arguments))
            options = {key: _as_pyg_takes_it(x) for key, x in options.items()}
        with one_graph(), _own_rows(report, layer, [*arguments, *options.values()]):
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
    tensors = _tensors(arguments)  # by which Dynamo meets them
    return _compat.may_compare_sizes() and _size(tensors)[1] >= FUSED_ELEMENTS.value


def _own_rows(report: Report, layer: object, arguments: list[Any]) -> AbstractContextManager[Any]:
    """They are watched for only where they may be large, since that slows every call a little."""
    tensors = [] if _compat.is_watched() else _tensors(arguments)
    edges, elements = _size(tensors)
    if not FUSED_ELEMENTS.is_reached_by(elements):
        return contextlib.nullcontext()
    rows = [len(x) for x in tensors if x.dim() and x.is_floating_point()]
    nodes = max([n for n in rows if n != edges], default=0)
    return OwnRows(nodes, _Layer(report, layer), _plain)


def _tensors(arguments: list[Any]) -> list[Tensor]:
    """Those on the CPU, alone or in a pair, a list or a dictionary."""
    found: list[Any] = []
    for x in arguments:
        found += x.values() if isinstance(x, dict) else x if isinstance(x, (tuple, list)) else [x]
    return [x for x in found if isinstance(x, Tensor) and x.is_cpu and not x.is_nested]


def _size(tensors: list[Tensor]) -> tuple[int, int]:
    """The longest list of edges, and the elements that the widest features may put on it.

    By an integer for each edge, such as its relation, a layer may look up a whole matrix. A sparse
    adjacency counts only beside something for each edge, since alone it mostly goes to SpMM.
    """
    edges = width = 0
    for x in tensors:
        if x.layout is not torch.strided:
            entries = _compat.stored_entries(x)
            edges = max(edges, entries * any(y.shape[:1] == (entries,) for y in tensors))
        elif x.dim() > 1 and x.is_floating_point():
            width = max(width, x.shape[-1])
        elif x.dim() > 1:
            edges = max(edges, x.shape[-1])
    has_keys = any(x.dtype is torch.int64 and x.dim() == 1 and len(x) == edges for x in tensors)
    return edges, edges * width * (width if has_keys else 1)
