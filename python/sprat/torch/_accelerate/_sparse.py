"""PyTorch's own sparse tensors, on sprat: its operators' kernels, from their table.

A call that sprat finds fault with goes to PyTorch's kernel, which gives its own answer or error.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from sprat._accelerate import Report
from sprat._thresholds import REARRANGED
from sprat.torch import _compat
from sprat.torch._accelerate._kernels import RUNS_AGAIN, may_run_again, replaced_kernels
from sprat.torch._accelerate._sparse_call import Call, as_own, as_torch, call_of
from sprat.torch._accelerate._sparse_table import ABOVE, TABLE, Row
from sprat.torch._bridge import as_dense, needs_gradient, on_core
from sprat.torch._functional._exchange import with_gradient
from sprat.torch._functional._spellings import SPELLINGS

_CONSTRUCTOR = "sparse_compressed_tensor.comp_plain_value_size"
_REFUSALS = (IndexError, OverflowError, TypeError, ValueError)


def overridden(report: Report) -> contextlib.AbstractContextManager[None]:
    kernels = [
        (name, key, _Operator(name, row, key in ABOVE, report).kernel)
        for row in TABLE
        for name in row.operators.split()
        for key in row.keys
    ]
    return replaced_kernels([*kernels, (_CONSTRUCTOR, *ABOVE, _constructing)])


class _Operator:
    def __init__(self, name: str, row: Row, is_above: bool, report: Report) -> None:
        self._name, self._row, self._is_above, self._report = name, row, is_above, report
        plain = name.partition(".")[0]
        spelling = plain.removesuffix("_")
        self._function = SPELLINGS.get(spelling) or SPELLINGS[spelling.removeprefix("_")]
        self._in_place, self._promotes = plain != spelling, spelling in ("add", "sub", "mul")
        self._wraps_numbers = self._promotes and not name.endswith(".Scalar")

    def kernel(self, before: Callable[..., Any] | None) -> Callable[..., Any]:
        def run(keys: object, *arguments: Any, **options: Any) -> Any:
            call = call_of(arguments, options)
            if call is not None and (result := self._taken(call, before is not None)) is not None:
                return result
            if before is None:
                raise NotImplementedError(f"aten::{self._name} has no kernel for these tensors")
            if self._wraps_numbers:
                a, b, *rest = arguments
                arguments = _as_tensor(a, b), _as_tensor(b, a), *rest
            return before(keys, *arguments, **options)

        return run

    def _taken(self, call: Call, has_other: bool) -> Tensor | None:
        """None if the call is PyTorch's."""
        row, out = self._row, call.arguments[0] if self._in_place else call.options.get("out")
        is_sound = has_other and any(test(call) for test in row.sound)
        # A program may hold the parts of a sparse `out`, which PyTorch's kernel may write into.
        may_gain = row.least is not None and (out is None or out.layout is torch.strided)
        work = row.work(call) if is_sound and may_gain else 0
        if is_sound and not work:
            return None
        if is_sound and row.least and not row.least.is_reached_by(work):
            reason = "small"
        elif _compat.is_watched():
            reason = "traced, or in a transform"
        elif self._is_above and torch.is_autocast_enabled("cpu"):
            reason = "autocast"
        elif self._is_above and is_sound and may_run_again(*call.tensors):
            reason = RUNS_AGAIN
        else:
            try:
                result = self._result(call, out, is_sound)
            except _REFUSALS:
                if not has_other:
                    raise
                reason = "arguments that sprat does not take"
            else:
                self._report.taken[self._name] += 1
                return result
        self._report.fell_back[self._name, reason] += 1
        return None

    @on_core
    def _result(self, call: Call, out: Tensor | None, is_sound: bool) -> Tensor:
        """A sound call on compressed indices that are not sorted is left to mean what it did."""
        options = {key: x for key, x in call.options.items() if key != "out"}
        with torch.set_grad_enabled(self._is_above and torch.is_grad_enabled()):
            operands = [as_own(x, is_canonical=is_sound) for x in call.arguments]
            result = as_torch(self._function(*operands, **options), call.tensors)
            return result if out is None else self._written(out, result)

    def _written(self, out: Tensor, result: Tensor) -> Tensor:
        fits = (
            torch.can_cast(result.dtype, out.dtype) if self._promotes else out.dtype is result.dtype
        )
        fits &= out.layout is result.layout and (out.shape == result.shape or not self._in_place)
        if not fits:
            form = f"{result.layout}, {result.dtype} and {tuple(result.shape)}"
            raise TypeError(f"{self._name}: `out` cannot take a result that is {form}")
        if out.layout is not torch.strided:
            return out.zero_().resize_as_sparse_(result).copy_(result)
        return (out if out.shape == result.shape else out.resize_(result.shape)).copy_(result)


def _as_tensor(number: Any, other: Tensor) -> Tensor:
    """The dispatcher gives a Python kernel a number for one that was wrapped, and takes none back.

    It keeps all its digits, unless its dtype would be that of the result.
    """
    if isinstance(number, Tensor):
        return number
    wide, dtype = as_dense(number, ""), torch.result_type(other, number)
    return wide if torch.result_type(other, wide) is dtype else wide.to(dtype)


def _constructing(before: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """PyTorch's gradient for a compressed tensor's values passes through rows x columns."""

    def run(
        keys: object, indptr: Tensor, indices: Tensor, values: Tensor, *rest: Any, **options: Any
    ) -> Tensor:
        is_plain = all(_compat.is_ordinary(x) and x.is_cpu for x in (indptr, indices, values))
        is_plain = is_plain and not (_compat.is_watched() or may_run_again(values))
        if is_plain and needs_gradient(values) and REARRANGED.is_reached_by(math.prod(rest[0])):
            result = before(keys, indptr, indices, values.detach(), *rest, **options)
            with contextlib.suppress(*_REFUSALS):
                return with_gradient(result, values)
        return before(keys, indptr, indices, values, *rest, **options)

    return run
