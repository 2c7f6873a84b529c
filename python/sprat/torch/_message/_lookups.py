"""The rows that a layer gathers by itself, as in `x[edge_index[0]]` or `weight[edge_type]`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from sprat._message._evaluator import Observer
from sprat.torch import _compat
from sprat.torch._message._value import known_index, why_not_deferred

# By name, since PyG puts a function of its own in the place of `torch.index_select`.
_LOOKUPS = frozenset(["__getitem__", "embedding", "index_select"])


class Lookups(TorchFunctionMode):
    """Within it, a lookup gives an edge value if its rows outnumber the nodes and the table's."""

    def __init__(self, nodes: int, observer: Observer) -> None:
        self._nodes, self._observer, self._is_in_function = nodes, observer, _compat.in_function()

    @_compat.only_inlined
    def __torch_function__(
        self, function: Any, types: Any, arguments: Sequence[Any] = (), options: Any = None
    ) -> Any:
        options = options or {}
        if not torch.compiler.is_compiling() and getattr(function, "__name__", "") in _LOOKUPS:
            rows = self._rows(*_lookup(function, arguments, options))
            if rows is not None:
                return rows
        return function(*arguments, **options)

    def _rows(self, table: object, dim: object, index: object) -> Tensor | None:
        """None where an edge value would not serve."""
        if not (_compat.is_ordinary(index) and _compat.is_ordinary(table) and type(dim) is int):
            return None
        if not (index.is_cpu and table.is_cpu and -table.dim() <= dim < table.dim()):
            return None
        edges = index.numel()
        if why_not_deferred(table, dim, edges) or edges <= max(self._nodes, table.shape[dim]):
            return None
        if not table.is_contiguous() or _compat.in_function() != self._is_in_function:
            return None
        known = known_index(index, table.shape[dim], self._observer)
        return None if known is None else table.index_select(dim, known)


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
    return None, None, None


def _is_plain_embedding(table: object, norm_type: object = None, **options: object) -> bool:
    has_options = any(each is not None and each is not False for each in options.values())
    return isinstance(table, Tensor) and table.dim() == 2 and not has_options
