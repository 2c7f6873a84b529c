"""Beneath autograd: from an operator on edge values to its rule, or else to PyTorch's kernel."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor

from sprat.torch import _compat
from sprat.torch._bridge import FLOATS, Deferred, on_core
from sprat.torch._message._decompositions import DECOMPOSITIONS
from sprat.torch._message._formulas import OF_BOOLS, OF_NUMBERS
from sprat.torch._message._memory import Evaluator, Memory, Value
from sprat.torch._message._products import PRODUCTS
from sprat.torch._message._rules import RULES, Index, elementwise, evaluator_for
from sprat.torch._message._segments import SEGMENTS

_ANY_LAYOUT = ("addmm", "bmm", "mm", "mv", "gather", "index_", "scatter", "sum", "mean")
"""Any other operator would give a permuted operand a permuted result, which rules do not."""


class Pending(Deferred):
    """A tensor on a `Memory`, which has no storage until that is computed."""

    _memory: Memory
    _has_storage: bool = False

    @classmethod
    def on(cls, memory: Memory, shape: Sequence[int], dtype: torch.dtype, *layout: Any) -> Self:
        """`layout` is the strides and the offset, unless it is contiguous."""
        x: Self = _compat.without_storage(
            cls, memory.evaluator.arrays.device, shape, dtype, *layout
        )
        x._memory = memory
        return x

    @classmethod
    def of(cls, value: Value, evaluator: Evaluator, is_in_function: bool) -> Self:
        evaluator = evaluator_for(evaluator, value.dtype)
        value = value._replace(expr=evaluator.bounded(value.expr))
        return cls.on(Memory(evaluator, is_in_function, value), value.shape, value.dtype)

    def compute(self, reason: str | None) -> Tensor:
        """Gives it storage, and gives an ordinary tensor on that, with no gradient."""
        with _compat.unwatched(), _compat.lasting():
            if not self._has_storage:
                _compat.set_storage(self, self._memory.computed(self.dtype, reason), self)
                self._has_storage = True
            alias = torch.empty(0, dtype=self.dtype, device=self._memory.evaluator.arrays.device)
            return _compat.set_storage(alias, Tensor.untyped_storage(self), self)

    def as_argument(self) -> Value | Index | None:
        """As a rule takes it, if it is in a form that one can."""
        end = self._memory.end
        if end is None:
            return self._memory.viewed_as(self)
        varying = [d for d, step in enumerate(self.stride()) if step and self.shape[d] != 1]
        is_whole = len(varying) == 1 and self.shape[varying[0]] == len(end.index)
        return Index(end, tuple(self.shape), varying[0]) if is_whole else None


def dispatch(
    kind: type[Pending],
    function: Any,
    arguments: Sequence[Any],
    options: dict[str, Any],
    may_defer: bool,
) -> Any:
    return _handler(function)(kind, function, arguments, options, may_defer)


@functools.cache
def _handler(function: Any) -> Callable[..., Any]:
    name = function.__name__.partition(".")[0]
    if function.namespace != "aten":
        return _computed
    if _compat.is_composite(function):
        return _by_parts
    if (function.is_view or name == "_unsafe_view") and not _reinterprets(function.__name__):
        return _view
    if function.__name__ in DECOMPOSITIONS:
        return _in_steps
    if name.startswith("new_") or name == "is_same_size":
        return _of_shape
    otherwise = _like if function.__name__.endswith("_like.default") else _computed
    plain = name.removesuffix("_")
    if (rule := (RULES | PRODUCTS | SEGMENTS).get(function.__name__)) is not None:
        return partial(_by_rule, rule, False, name.startswith(_ANY_LAYOUT), otherwise)
    if plain in OF_NUMBERS or plain in OF_BOOLS:
        rule = partial(elementwise, function, plain)
        return partial(_by_rule, rule, name != plain, False, otherwise)
    return otherwise


def _reinterprets(overload: str) -> bool:
    return overload.startswith(("view.dtype", "view_as_", "_neg_view", "_conj"))


def _by_parts(kind: type[Pending], function: Any, arguments: Any, options: Any, _: bool) -> Any:
    """Autograd takes such an operator apart, except in inference mode. `reshape` and `to` are among
    them, which are declared as views, and may copy."""
    with _compat.callers_autocast(function):
        return _compat.decomposed(function, arguments, options)


def _of_shape(kind: type[Pending], function: Any, arguments: Any, options: Any, _: bool) -> Any:
    """It reads no elements."""
    with _compat.as_ordinary_tensors():
        return function(*arguments, **options)


def _like(kind: type[Pending], function: Any, arguments: Any, options: Any, _: bool) -> Any:
    """An array of its own, such as dropout's mask."""
    memory = arguments[0]._memory
    if (value := memory.viewed_as(arguments[0])) is not None:
        memory.evaluator.note_stored(value.expr, function.__name__.partition(".")[0])
    return _of_shape(kind, function, arguments, options, False)


def _view(kind: type[Pending], function: Any, arguments: Any, options: Any, may_defer: bool) -> Any:
    def wrapped(x: Tensor) -> Pending:
        memory = arguments[0]._memory
        view = kind.on(memory, x.shape, x.dtype, x.stride(), x.storage_offset())
        # No rule takes these, and C++ may read them directly, as a compiled backward pass does.
        if memory.storage is not None or 0 < x.numel() < memory.evaluator.edges:
            view.compute(function.__name__.partition(".")[0])
        return view

    # Libraries turn `x.data` into their own subclasses, which only an ordinary tensor can become.
    is_data = function is torch.ops.aten.detach.default and not may_defer
    if is_data or not isinstance(arguments[0], Pending):
        return _computed(kind, function, arguments, options, False)
    views = _of_shape(kind, function, arguments, options, False)
    return wrapped(views) if isinstance(views, Tensor) else [wrapped(x) for x in views]


@on_core
def _by_rule(
    rule: Callable[..., Any],
    in_place: bool,
    takes_any_layout: bool,
    otherwise: Callable[..., Any],
    kind: type[Pending],
    function: Any,
    arguments: Any,
    options: Any,
    may_defer: bool,
) -> Any:
    reader = _Reader(takes_any_layout or options.get("memory_format") is torch.contiguous_format)
    if may_defer:
        given, named = reader.read(arguments), {key: reader.read(x) for key, x in options.items()}
        memory = reader.memory
        if memory and reader.serves(memory) and (not in_place or _is_whole(arguments[0], given[0])):
            result = rule(memory.evaluator, *given, **named)
            if isinstance(result, Tensor):
                return result
            if result is not None and not in_place:
                return kind.of(result, memory.evaluator, memory.is_in_function)
            if result is not None and result.shape == given[0].shape:
                own = arguments[0]._memory
                own.value = own.value._replace(expr=own.evaluator.bounded(result.expr))
                return arguments[0]
    return otherwise(kind, function, arguments, options, may_defer)


def _in_steps(
    kind: type[Pending], function: Any, arguments: Any, options: Any, may_defer: bool
) -> Any:
    """Only on the CPU, and in float32 or float64: elsewhere PyTorch's kernels save other things."""
    reader = _Reader(False)
    if may_defer:
        reader.read(arguments)
    memory = reader.memory
    if memory and memory.value and reader.serves(memory) and arguments[0].is_cpu:
        dtypes = {x.dtype for x in arguments if isinstance(x, Tensor)}
        if len(dtypes) == 1 and dtypes <= {*FLOATS[:2]}:
            result = DECOMPOSITIONS[function.__name__](*arguments, **options)
            if result is not None:
                return result
    return _computed(kind, function, arguments, options, may_defer)


def _is_whole(x: object, value: object) -> bool:
    """Whether a write to it replaces all of its memory, in order."""
    whole = x._memory.value if isinstance(x, Pending) else None
    return whole is not None and isinstance(value, Value) and value.expr is whole.expr


class _Reader:
    """Turns an operator's arguments into a rule's."""

    def __init__(self, takes_any_layout: bool) -> None:
        self.takes_any_layout = takes_any_layout
        self.is_served = True
        self.devices: set[torch.device] = set()
        self.memory: Memory | None = None
        """That of a value, or else of an index."""

    def serves(self, memory: Memory) -> bool:
        return self.is_served and self.devices == {memory.evaluator.arrays.device}

    def read(self, x: Any) -> Any:
        if isinstance(x, (list, tuple)):
            return [self.read(each) for each in x]
        if not isinstance(x, Tensor):
            return x
        self.is_served &= self.takes_any_layout or _is_row_major(x)
        if x.dim() or not x.is_cpu:  # a number on the CPU goes with any device
            self.devices.add(x.device)
        if not isinstance(x, Pending):
            is_dense = _compat.is_ordinary(x) and x.layout is torch.strided
            self.is_served &= is_dense and not (
                x.is_neg() or x.is_nested or _compat.is_zero_tensor(x)
            )
            return x
        memory = x._memory
        if memory.value is None and memory.end is None:
            return x.compute(None)
        argument, first = x.as_argument(), self.memory
        self.is_served &= argument is not None
        if first is not None:
            self.is_served &= first.evaluator.edges == memory.evaluator.edges
            self.is_served &= (
                not (first.value and memory.value)
                or first.evaluator.dtype == memory.evaluator.dtype
            )
        if first is None or first.value is None:
            self.memory = memory
        return argument


def _is_row_major(x: Tensor) -> bool:
    if x.layout is not torch.strided or x.is_contiguous():
        return True
    steps = [step for step, size in zip(x.stride(), x.shape, strict=True) if step and size > 1]
    return steps == sorted(steps, reverse=True)


def _computed(
    kind: type[Pending], function: Any, arguments: Any, options: Any, may_defer: bool
) -> Any:
    """PyTorch's own kernel, on ordinary tensors."""
    aliases: list[tuple[Pending, Tensor]] = []
    name, writes = function.__name__.partition(".")[0], _compat.writes(function)

    def ordinary(x: Any) -> Any:
        if isinstance(x, (list, tuple)):
            return type(x)(map(ordinary, x))
        if not isinstance(x, Pending):
            return x
        aliases.append((x, x.compute(name)))
        # Only where its operands are fenced may a node of autograd's graph give edge values.
        if writes or not may_defer:
            x._memory.end = None
        return aliases[-1][1]

    arguments, options = ordinary(arguments), {key: ordinary(x) for key, x in options.items()}
    with _compat.callers_autocast(function):
        result = function(*arguments, **options)
    for x, alias in aliases if writes else ():
        _compat.set_storage(x, alias.untyped_storage(), alias)  # it may have been resized
        if alias.untyped_storage() is not x._memory.storage:
            x._memory = Memory(x._memory.evaluator, False, storage=alias.untyped_storage())
        result = x if result is alias else result
    return result
