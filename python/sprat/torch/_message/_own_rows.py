"""The rows that a layer puts on the edges by itself.

It may look them up, as in `x[edge_index[0]]` or `weight[edge_type]`, or project them from a few
features of the edges, as in `linear(edge_attr)`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from sprat._message._evaluator import Observer
from sprat._message._factors import is_thin
from sprat._thresholds import FUSED_ELEMENTS, FUSED_WIDTH
from sprat.torch import _compat
from sprat.torch._arrays import ON_CORE, arrays_for
from sprat.torch._bridge import FLOATS
from sprat.torch._message._value import deferred, is_index_into, known_index, why_not_deferred

# By name, since PyG puts a function of its own in the place of `torch.index_select`.
_LOOKUPS = frozenset(["__getitem__", "embedding", "index_select", "repeat_interleave"])
_PROJECTIONS = {"linear": 0, "matmul": 1, "mm": 1}
"""Each with the dimension of its matrix that the result has."""


class OwnRows(TorchFunctionMode):
    """Within it they are an edge value, if they outnumber the nodes and the rows of any table."""

    def __init__(self, nodes: int, observer: Observer, plain: Callable[[object], object]) -> None:
        """`plain` takes an index out of any subclass that only wraps it."""
        self._nodes, self._observer, self._plain = nodes, observer, plain
        self._is_in_function = _compat.in_function()

    @_compat.only_inlined
    def __torch_function__(
        self, function: Any, types: Any, arguments: Sequence[Any] = (), options: Any = None
    ) -> Any:
        options = options or {}
        name = "" if torch.compiler.is_compiling() else getattr(function, "__name__", "")
        if name in _LOOKUPS:
            if (rows := self._rows(*_lookup(function, arguments, options))) is not None:
                return rows
        elif name in _PROJECTIONS and self._projects(function, *arguments[:2]):
            arguments = deferred(arguments[0], self._observer), *arguments[1:]
        elif name in _compat.DROPPED_OPTIONS:
            options = _compat.with_dropped_option(function, options)
        return function(*arguments, **options)

    def _projects(self, function: Any, x: Any = None, matrix: Any = None) -> bool:
        if _compat.is_operator(function) or not (_is_matrix(x) and _is_matrix(matrix)):
            return False
        (edges, features), width = x.shape, matrix.shape[_PROJECTIONS[function.__name__]]
        return (
            edges > max(self._nodes, 1)
            and arrays_for(x) is ON_CORE
            and is_thin(ON_CORE, features, width)
            and FUSED_WIDTH.is_reached_by(width)
            and FUSED_ELEMENTS.is_reached_by(edges * width)
            and not (torch.is_autocast_enabled("cpu") or _compat.is_watched())
            and _compat.in_function() == self._is_in_function
        )

    def _rows(self, table: object, dim: object, index: object) -> Tensor | None:
        """None where an edge value would not serve."""
        if not (isinstance(index, Tensor) and _compat.is_ordinary(table) and type(dim) is int):
            return None
        if not (index.is_cpu and _has_rows(table, dim)):
            return None
        if is_index_into(index, table.shape[dim]):  # as an aggregation is given
            return table.index_select(dim, index) if table.is_contiguous() else None
        if not _compat.is_ordinary(index := self._plain(index)):
            return None
        edges = index.numel()
        if why_not_deferred(table, dim, edges) or edges <= max(self._nodes, table.shape[dim]):
            return None
        if not table.is_contiguous() or _compat.in_function() != self._is_in_function:
            return None
        known = known_index(index, table.shape[dim], self._observer)
        return None if known is None else table.index_select(dim, known)


def _has_rows(table: Tensor, dim: int) -> bool:
    return table.is_cpu and not table.is_nested and -table.dim() <= dim < table.dim()


def _is_matrix(x: Any) -> bool:
    if not (_compat.is_ordinary(x) and x.layout is torch.strided) or x.is_nested:
        return False
    return x.dim() == 2 and x.numel() > 0 and x.dtype in FLOATS[:2]


def _lookup(function: Any, arguments: Sequence[Any], options: dict[str, Any]) -> tuple[Any, ...]:
    """Its table, dimension and index, if it does no more than `index_select`."""
    match function.__name__, arguments:
        case _ if _compat.is_operator(function):  # any library may have one of that name
            pass
        case "__getitem__", [table, index]:
            return table, 0, index
        case "index_select", [table, dim, index] if not options:
            return table, dim, index
        case "embedding", [index, table] if _is_plain_embedding(table, **options):
            return table, 0, index
        case "repeat_interleave", [table, counts, *rest] if _are_counts(
            table, counts, dim := _dim_in(*rest, **options)
        ):
            index = torch.repeat_interleave(counts, output_size=options.get("output_size"))
            return table, dim, index
    return None, None, None


def _dim_in(
    dim: object = None, *rest: object, output_size: object = None, **options: object
) -> object:
    return None if rest or options else dim


def _are_counts(table: object, counts: object, dim: object) -> bool:
    """Whether each of its rows has one, and they would make an edge value."""
    if not (_compat.is_ordinary(table) and _compat.is_ordinary(counts) and type(dim) is int):
        return False
    if not (counts.is_cpu and counts.dtype is torch.int64 and _has_rows(table, dim)):
        return False
    return counts.shape == (table.shape[dim],) and not (
        _compat.is_watched() or why_not_deferred(table, dim, int(counts.sum()))
    )


def _is_plain_embedding(table: object, norm_type: object = None, **options: object) -> bool:
    has_options = any(each is not None and each is not False for each in options.values())
    return isinstance(table, Tensor) and table.dim() == 2 and not has_options
