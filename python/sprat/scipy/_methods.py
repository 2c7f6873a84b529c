"""The methods of SciPy's that are taken over. Every private name of SciPy's is here.

Each spelling of an operation, in each class, ends in one of these, after SciPy has checked and
converted the operands. A method is replaced only if it has the parameters of what replaces it.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import scipy.sparse

from sprat._accelerate import Report, UnsuitedError, replaced
from sprat._thresholds import SCIPY_ENTRIES
from sprat.scipy import _arithmetic, _moves


class Method(NamedTuple):
    name: str
    label: str
    run: Callable[..., Any]
    """It raises `UnsuitedError`, before it has changed anything, if the call is SciPy's."""
    layouts: tuple[str, ...] = ("csr", "csc")


_MERGES = {
    "_plus_": "add",
    "_minus_": "sub",
    "_elmul_": "mul",
    "_maximum_": "maximum",
    "_minimum_": "minimum",
}


def _merged(a: Any, other: Any, op: str) -> Any:
    if op not in _MERGES:
        raise UnsuitedError("a comparison or a quotient")
    return _arithmetic.merged(_MERGES[op], a, other)


METHODS = [
    Method("_matmul_vector", "@ vector", _arithmetic.times_dense),
    Method("_matmul_multivector", "@ dense", _arithmetic.times_dense),
    Method("_matmul_sparse", "@ sparse", _arithmetic.times_sparse),
    Method("_binopt", "elementwise", _merged),
    Method("sum", "sum", _arithmetic.sums),
    Method("_major_index_fancy", "indexing", _moves.selected),
    Method("sort_indices", "sort_indices", _moves.sort),
    Method("tocsc", "tocsc", _moves.transposed, ("csr",)),
    Method("tocsr", "tocsr", _moves.transposed, ("csc",)),
    Method("tocsc", "tocsc", functools.partial(_moves.compressed, "csc"), ("coo",)),
    Method("tocsr", "tocsr", functools.partial(_moves.compressed, "csr"), ("coo",)),
]


def replacements(report: Report) -> Iterator[AbstractContextManager[None]]:
    for method in METHODS:
        for layout in method.layouts:
            label = f"{layout} {method.label}"
            for kind in ("array", "matrix"):
                owner = getattr(scipy.sparse, f"{layout}_{kind}")
                found = getattr(owner, method.name, None)
                if found is None or _parameters(found) != _parameters(method.run):
                    report.fell_back[label, "not known in this SciPy"] = 0
                    continue
                wrap = functools.partial(_either, method.run, found, label, report)
                yield replaced(owner, method.name, wrap)


def _parameters(function: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(function).parameters)[1:]


def _either(run: Any, found: Any, label: str, report: Report, as_before: Any) -> Any:
    small = label, "small"

    @functools.wraps(found)
    def method(self: Any, /, *arguments: Any, **options: Any) -> Any:
        if not SCIPY_ENTRIES.is_reached_by(len(self.data)):
            report.fell_back[small] += 1
            return as_before(self, *arguments, **options)
        try:
            result = run(self, *arguments, **options)
        except UnsuitedError as reason:
            report.fell_back[label, str(reason)] += 1
        else:
            report.taken[label] += 1
            return result
        return as_before(self, *arguments, **options)

    return method
