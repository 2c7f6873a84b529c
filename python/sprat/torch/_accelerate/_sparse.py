"""PyTorch's own sparse tensors, on sprat: its operators' kernels, from their table.

A call that sprat finds fault with goes to PyTorch's kernel, which gives its own answer or error.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from sprat._thresholds import REARRANGED
from sprat.torch import _compat
from sprat.torch._accelerate._replace import replaced, replaced_kernels
from sprat.torch._accelerate._report import Report
from sprat.torch._accelerate._sparse_table import ABOVE, TABLE, Call, Row
from sprat.torch._bridge import as_dense, needs_gradient, on_core
from sprat.torch._functional import reduce_stored, sparse_mask
from sprat.torch._functional._exchange import (
    LAYOUTS,
    assembled,
    from_torch,
    index_dtype_of,
    with_gradient,
)
from sprat.torch._functional._spellings import SPELLINGS
from sprat.torch._tensor import SparseTensor

_NAMES = {torch.strided: "dense", **LAYOUTS}
_CONSTRUCTOR = "sparse_compressed_tensor.comp_plain_value_size"
_REFUSALS = (IndexError, OverflowError, TypeError, ValueError)


@contextlib.contextmanager
def overridden(report: Report) -> Iterator[None]:
    kernels = [
        (name, key, _Operator(name, row, key in ABOVE, report).kernel)
        for row in TABLE
        for name in row.operators.split()
        for key in row.keys
    ]
    with contextlib.ExitStack() as undo:
        undo.enter_context(replaced_kernels([*kernels, (_CONSTRUCTOR, *ABOVE, _constructing)]))
        for name in ("sum", "prod", "amax", "amin"):
            undo.enter_context(replaced(torch.masked, name, partial(_masked, name, report)))
        yield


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
            call = _call_of(arguments, options)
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
        if is_sound and (row.least is None or (out is not None and out.layout != torch.strided)):
            return None
        if is_sound and row.least and not row.least.is_reached_by(row.work(call)):
            reason = "small"
        elif _compat.is_transformed() or _compat.is_captured():
            reason = "traced, or in a transform"
        elif self._is_above and torch.is_autocast_enabled("cpu"):
            reason = "autocast"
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
            operands = [_as_own(x, is_canonical=is_sound) for x in call.arguments]
            result = _as_torch(self._function(*operands, **options), call.tensors)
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


def _call_of(arguments: Sequence[Any], options: dict[str, Any]) -> Call | None:
    """None unless it has a sparse operand, and all are PyTorch's ordinary tensors on the CPU."""
    given = arguments[0] if isinstance(arguments[0], list | tuple) else arguments
    tensors, layouts = [], []
    for x in given:
        if isinstance(x, Tensor):
            if not (_compat.is_plain(x) and x.is_cpu and x.layout in _NAMES):
                return None
            if x.dim() or x.layout is not torch.strided:
                tensors.append(x)
                layouts.append(_NAMES[x.layout])
    is_dense = layouts.count("dense") == len(layouts)
    return None if is_dense else Call(tensors, " ".join(layouts), arguments, options)


def _as_own(x: Any, is_canonical: bool = False) -> Any:
    if isinstance(x, list) and x and isinstance(x[0], Tensor):
        return [_as_own(each) for each in x]
    is_sparse = isinstance(x, Tensor) and x.layout is not torch.strided
    return from_torch(x, "a sparse operand", is_canonical) if is_sparse else x


def _as_torch(result: Any, operands: Sequence[Tensor]) -> Tensor:
    """On memory of its own, which a program may write to and resize."""
    if isinstance(result, Tensor):
        return result
    sparse = [x for x in operands if x.layout is not torch.strided]
    own = result.values.untyped_storage()
    if not own.resizable() or any(own is _values_of(x).untyped_storage() for x in operands):
        result = result.copy()
    if result.batch_dim and not _has_equal_members(result):
        result = result.to("coo")
    return assembled(result, index_dtype_of(sparse[0]))


def _values_of(x: Tensor) -> Tensor:
    if x.layout is torch.strided:
        return x
    return _compat.stored_values(x) if x.is_sparse else x.detach().values()


def _has_equal_members(a: SparseTensor) -> bool:
    """PyTorch's compressed layouts need as many entries in each member of a batch."""
    indptr, members = a.indptr, torch.Size(a.shape[: a.batch_dim]).numel()
    counts = indptr[:: max((len(indptr) - 1) // max(members, 1), 1)].diff()
    return len(counts.unique()) < 2


def _constructing(before: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """PyTorch's gradient for a compressed tensor's values passes through rows x columns."""

    def run(
        keys: object, indptr: Tensor, indices: Tensor, values: Tensor, *rest: Any, **options: Any
    ) -> Tensor:
        is_plain = all(_compat.is_ordinary(x) and x.is_cpu for x in (indptr, indices, values))
        is_plain = is_plain and not (_compat.is_transformed() or _compat.is_captured())
        if is_plain and needs_gradient(values) and REARRANGED.is_reached_by(math.prod(rest[0])):
            result = before(keys, indptr, indices, values.detach(), *rest, **options)
            with contextlib.suppress(*_REFUSALS):
                return with_gradient(result, values)
        return before(keys, indptr, indices, values, *rest, **options)

    return run


def _masked(name: str, report: Report, stock: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """`torch.masked` is written in Python, and refuses most layouts before any operator runs."""

    def reduce(input: Any, dim: Any = None, *, mask: Any = None, **options: Any) -> Tensor:
        call = _call_of((input, mask), options)
        if call is None or not _is_beyond_masked(name, call) or _compat.is_captured():
            return stock(input, dim, mask=mask, **options)
        report.taken[f"masked.{name}"] += 1
        return _reduced_where(name, call, dim, **options)

    return reduce


def _is_beyond_masked(name: str, call: Call) -> bool:
    if len(call.sparse) < 2 or call.tensors[0].shape != call.tensors[1].shape:
        return False
    x = call.tensors[0]
    is_sound = x.is_sparse or (
        call.layouts == "csr csr"
        and x.dim() == 2
        and call.options.get("keepdim")
        and name in ("sum", "prod")
    )
    lacks_identity = x.dtype is torch.bool and name in ("amax", "amin")
    return not is_sound or x.requires_grad or bool(x.dense_dim()) or lacks_identity


@on_core
def _reduced_where(
    name: Any, call: Call, dim: Any, keepdim: bool = False, dtype: Any = None
) -> Tensor:
    x, mask = map(_as_own, call.tensors)
    chosen = sparse_mask(x, mask.to("coo").drop_zeros())
    result = reduce_stored(chosen, name, dim, keepdim=keepdim, dtype=dtype)
    return _as_torch(result, call.tensors)
