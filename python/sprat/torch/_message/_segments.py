"""Rules for `segment_reduce`, by which PyG may reduce edges that it knows to be sorted."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from sprat._message._ends import End
from sprat._message._expressions import Load
from sprat.torch._message._memory import Evaluator, Value
from sprat.torch._shapes import as_rows

_OF_NONE = {"sum": 0, "mean": math.nan, "max": -math.inf, "min": math.inf}


def _end(
    evaluator: Evaluator, x: Any, offsets: Any = None, axis: int = 0, lengths: Any = None, **_: Any
) -> End | None:
    """None unless the offsets cut all the edges of `x` into segments."""
    if not (isinstance(x, Value) and isinstance(offsets, Tensor) and lengths is None):
        return None
    if (axis, x.dim, x.shape[0]) != (0, 0, evaluator.edges) or not x.dtype.is_floating_point:
        return None
    if not (offsets.is_cpu and offsets.dim() == 1 and offsets.dtype in (torch.int32, torch.int64)):
        return None
    counts = offsets.diff()
    if not len(counts) or counts.min() < 0 or offsets[0] != 0 or offsets[-1] != evaluator.edges:
        return None
    return evaluator.arrays.known_end(torch.repeat_interleave(counts), len(counts))


def _reduce(
    evaluator: Evaluator, x: Any, reduce: str, initial: Any = None, **options: Any
) -> Tensor | None:
    how = reduce.removeprefix("a") if reduce in ("amax", "amin") else reduce
    if how not in _OF_NONE or not (initial is None or (initial == 0 and how in ("sum", "mean"))):
        return None
    if options.get("indices") is not None or (end := _end(evaluator, x, **options)) is None:
        return None
    rows = evaluator.arrays.tensor(evaluator.reduce(x.expr, end, "sum" if how == "mean" else how))
    counts = as_rows(options["offsets"].diff(), rows)
    rows = rows / counts if how == "mean" else rows
    rows = rows.masked_fill(counts == 0, _OF_NONE[how] if initial is None else 0)
    return rows.view(end.size, *x.shape[1:]).to(x.dtype)


def _reduce_backward(
    evaluator: Evaluator, grad: Any, result: Any, x: Any, reduce: str, **options: Any
) -> Value | None:
    if not isinstance(grad, Tensor) or reduce not in ("sum", "mean"):
        return None
    if (end := _end(evaluator, x, **options)) is None:
        return None
    shares = grad / as_rows(options["offsets"].diff(), grad) if reduce == "mean" else grad
    return x._replace(expr=Load(evaluator.arrays.snapshot(shares).reshape(end.size, -1), end))


SEGMENTS: dict[str, Callable[..., Value | Tensor | None]] = {
    "segment_reduce.default": _reduce,
    "_segment_reduce_backward.default": _reduce_backward,
}
