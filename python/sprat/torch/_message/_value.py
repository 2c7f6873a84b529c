"""Above autograd: where edge values begin, and the fences that keep them from other code."""

from __future__ import annotations

import copy
import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from typing import Any

import torch
from torch import Tensor

from sprat._message._ends import End
from sprat._message._evaluator import Observer
from sprat._thresholds import FUSED_EDGES_PER_NODE, FUSED_WIDTH
from sprat.torch import _compat
from sprat.torch._arrays import ON_CORE, arrays_for, arrays_of
from sprat.torch._bridge import on_core
from sprat.torch._message._dispatch import Pending, dispatch
from sprat.torch._message._memory import Evaluator, Memory, Value
from sprat.torch._message._rules import FLOATS, operand
from sprat.torch._shapes import is_repeated

_READS_FACTS = frozenset(
    ["__get__", "__len__", "dim", "is_floating_point", "numel", "size", "stride"]
)
_RUNS_AUTOGRAD = frozenset(["backward", "grad"])
_READS_MEMORY = (
    *("__array__", "__dlpack__", "__format__", "__reduce_ex__", "__repr__", "apply_"),
    *("as_subclass", "const_data_ptr", "data_ptr", "map2_", "map_", "numpy", "share_memory_"),
    *("storage", "tolist", "untyped_storage"),
)
"""These pass the dispatcher by."""
_SCATTERS = frozenset(["index_add", "scatter_add", "scatter_reduce"])


class _Call(threading.local):
    may_defer: bool | None = None
    """Is None outside any of PyTorch's functions on an edge value."""


_CALL = _Call()


@_compat.filed_under_torch
class EdgeValue(_compat.CompiledAsElements, Pending):
    """A tensor with a row for each edge, which is computed only if it must be."""

    def computed(self) -> Tensor:
        """An ordinary tensor on the same elements, with the same derivatives."""
        with _compat.without_torch_functions():
            elements = _ordinary(self, "its elements")
        self._memory.end = None  # since they may be written to
        return elements

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        if not self.is_leaf:
            return self.computed().__deepcopy__(memo)  # which refuses
        with torch.no_grad():
            leaf = self.computed()
        if isinstance(self, torch.nn.Parameter):
            leaf = torch.nn.Parameter(leaf, self.requires_grad)
        leaf.grad = self.grad
        return copy.deepcopy(leaf, memo)

    @cached_property
    @_compat.uncompiled
    def _elements(self) -> Tensor:
        with _compat.without_torch_functions():
            elements = self.compute("a compiled function")
        self._memory.end = None
        return elements

    @classmethod
    @_compat.only_inlined
    def __torch_function__(
        cls, function: Any, types: Any, arguments: Sequence[Any] = (), options: Any = None
    ) -> Any:
        if torch.compiler.is_dynamo_compiling():
            with _compat.without_torch_functions():
                return function(*arguments, **(options or {}))
        name, options = getattr(function, "__name__", ""), options or {}
        if name in _compat.DROPPED_OPTIONS:
            options = _compat.with_dropped_option(function, options)
        takes_no_subclass = name in _READS_MEMORY or _compat.is_higher_order(function)
        if takes_no_subclass or any(kind not in (cls, Tensor) for kind in types):
            return function(*_each(cls.computed, arguments), **_each(cls.computed, options))
        with _compat.without_torch_functions():
            if name in _READS_FACTS or name in _RUNS_AUTOGRAD:
                return function(*arguments, **options)
            return _recorded(function, name, arguments, options)

    @classmethod
    @_compat.uncompiled
    def __torch_dispatch__(  # type: ignore[override]
        cls, function: Any, types: Any, arguments: Sequence[Any] = (), options: Any = None
    ) -> Any:
        may_defer = _is_last_backward() if _CALL.may_defer is None else _CALL.may_defer
        with _compat.without_torch_functions():
            return dispatch(cls, function, arguments, options or {}, may_defer)


def _of_computed(name: str) -> Callable[..., Any]:
    def method(x: EdgeValue, *arguments: Any, **options: Any) -> Any:
        return getattr(x.computed(), name)(*arguments, **options)

    return _compat.uncompiled(method)


# A hook that packs saved tensors runs inside another function, where `__torch_function__` is off.
for _name in filter(partial(hasattr, Tensor), _READS_MEMORY):
    setattr(EdgeValue, _name, _of_computed(_name))


def _give_storage(x: Tensor) -> None:
    if isinstance(x, EdgeValue):
        with _compat.without_torch_functions():
            x.compute("its elements")


_SETTER = _compat.before_it_becomes_data(_give_storage)


def _is_last_backward() -> bool:
    """Whether this is a backward pass that is not itself differentiated, nor watched."""
    return _compat.in_backward() and not (torch.is_grad_enabled() or _compat.is_watched())


def _each(function: Callable[[Any], Any], x: Any, kind: type = EdgeValue) -> Any:
    """With the function's result in place of each tensor of that kind."""
    if type(x) in (list, tuple):
        return type(x)([_each(function, each, kind) for each in x])
    if type(x) in (dict, OrderedDict):
        return type(x)({key: _each(function, each, kind) for key, each in x.items()})
    if isinstance(x, tuple) and hasattr(x, "_make"):
        return x._make([_each(function, each, kind) for each in x])
    return function(x) if isinstance(x, kind) else x


def _recorded(function: Any, name: str, arguments: Sequence[Any], options: dict[str, Any]) -> Any:
    values: list[EdgeValue] = []
    _each(values.append, (arguments, options))
    if not values:  # they are in some other container
        return function(*arguments, **options)
    memory = values[0]._memory
    # A custom function, its backward pass or another library's operator may read memory itself.
    is_foreign = _compat.in_function() != memory.is_in_function or _is_last_backward()
    is_foreign |= name == "__set__" or _compat.is_operator(function) or _compat.is_watched()
    if is_foreign:
        for x in values:
            x.compute(name if _compat.is_operator(function) else "a custom function")
    elif name.removesuffix("_") in _SCATTERS:
        arguments, options = _with_known_index(memory, arguments, options)
    elif _is_in_place(name) and arguments and _compat.is_ordinary(arguments[0]):
        for x in values:  # before a hook can save them, since what is written to has no fence
            x.compute(name)
    elif name == "mean" and _is_plain_mean(*arguments, **options):
        function = _mean
    if torch.is_grad_enabled() and not _compat.is_transformed():  # which takes no hooks
        arguments, options = _with_fences(memory.evaluator.edges, name, arguments, options)

    makes_leaf = bool(options.get("requires_grad"))
    outer, _CALL.may_defer = _CALL.may_defer, not (is_foreign or makes_leaf)
    try:
        result = function(*arguments, **options)
    finally:
        _CALL.may_defer = outer
    if name == "__set__":
        values[0]._memory = Memory(
            memory.evaluator, False, storage=Tensor.untyped_storage(values[0])
        )
    if (
        isinstance(result, EdgeValue)
        and _is_narrow(result)
        and all(result._memory is not x._memory for x in values)
    ):
        return _ordinary(result, None, resumes=True)
    return result


def _is_in_place(name: str) -> bool:
    return name.endswith("_") != name.endswith("__") or name.startswith(("__i", "__setitem"))


def _is_plain_mean(x: object = None, *_: object, **options: object) -> bool:
    is_wide = isinstance(x, EdgeValue) and x.dtype in FLOATS[:2] and x.numel() > 0
    return is_wide and options.keys() <= {"dim", "keepdim"}


def _mean(x: Tensor, *arguments: Any, **options: Any) -> Tensor:
    """The derivative of PyTorch's divides after it has spread over the edges, in an array."""
    total: Tensor = x.sum(*arguments, **options)
    return total / (x.numel() // total.numel())


def _is_narrow(x: EdgeValue) -> bool:
    value = x._memory.value
    return value is not None and not FUSED_WIDTH.is_reached_by(value.expr.width)


# Fences. A gradient may be an edge value until it reaches an ordinary tensor.


def _with_fences(edges: int, name: str, arguments: Sequence[Any], options: dict[str, Any]) -> Any:
    def fenced(x: Tensor) -> Tensor:
        if not x.requires_grad or not _compat.is_ordinary(x) or x.numel() % edges:
            return x
        view = x.view_as(x)
        view.register_hook(_computed_gradient)
        return view

    written = int(_is_in_place(name))
    return (*arguments[:written], *_each(fenced, tuple(arguments[written:]), Tensor)), _each(
        fenced, options, Tensor
    )


@on_core
def _computed_gradient(
    grad: Tensor | None, reason: str | None = "the gradient of edge features"
) -> Tensor | None:
    if not isinstance(grad, EdgeValue):
        return None
    with _compat.without_torch_functions():
        memory = grad._memory
        if (value := memory.viewed_as(grad)) is not None:  # it may be a few columns of many
            value = value._replace(expr=memory.evaluator.with_own_columns(value.expr))
            grad = EdgeValue.of(value, memory.evaluator, False)
        return _ordinary(grad, reason)


def _ordinary(x: EdgeValue, reason: str | None, resumes: bool = False) -> Tensor:
    """On the same memory, with its derivatives. If it `resumes`, its gradient is an edge value."""
    if x.requires_grad and torch.is_grad_enabled():
        return _Computed.apply(x, reason, resumes)  # type: ignore[no-untyped-call]
    return x.compute(reason).requires_grad_(x.requires_grad)


class _Computed(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: EdgeValue, reason: str | None, resumes: bool) -> Tensor:
        value = x._memory.viewed_as(x) if resumes else None
        ctx.dim, ctx.evaluator = value and value.dim, x._memory.evaluator
        return x.compute(reason)

    @staticmethod
    @_compat.uncompiled
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        """Else the gradient of a sum over features would be spread over them in an array."""
        if ctx.dim is not None and _is_last_backward() and _compat.is_ordinary(grad):
            shape = tuple(grad.shape)
            expr = operand(ctx.evaluator, grad, shape, ctx.dim)
            grad = EdgeValue.of(Value(expr, shape, ctx.dim, grad.dtype), ctx.evaluator, False)
        return grad, None, None


class _Deferred(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, evaluator: Evaluator, is_in_function: bool) -> EdgeValue:
        shape = tuple(x.shape)
        value = Value(operand(evaluator, x, shape, 0), shape, 0, x.dtype)
        return EdgeValue.of(value, evaluator, is_in_function)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        computed = _computed_gradient(grad, None)
        return grad if computed is None else computed, None, None


@on_core
def deferred(x: Tensor, observer: Observer) -> Tensor:
    """An ordinary tensor on the CPU, with a row for each edge, as an edge value."""
    evaluator = Evaluator(len(x), ON_CORE.dtype_of(x.dtype), ON_CORE, observer)
    value: Tensor = _Deferred.apply(x, evaluator, _compat.in_function())  # type: ignore[no-untyped-call]
    return value


def settled(x: Any) -> Any:
    """With an ordinary tensor in place of each edge value: the same one, wherever that is."""
    return _each(cache(EdgeValue.computed), x) if _holds_value(x) else x


def _holds_value(x: object) -> bool:
    found: list[EdgeValue] = []
    _each(found.append, x)
    return bool(found)


# Indices


def why_not_deferred(x: Tensor, dim: int, edges: int) -> str | None:
    """None if those rows should be gathered as an edge value."""
    if not (_compat.is_ordinary(x) and x.layout is torch.strided and x.dtype in FLOATS):
        return "not floating-point rows"
    if (arrays := arrays_for(x)) is None:
        return "no kernels for its device"
    if _compat.is_watched():
        return "traced, or in a transform"
    width = math.prod(x.shape) // max(x.shape[dim], 1)
    if not FUSED_WIDTH.is_reached_by(width):
        return "narrow rows"
    if edges < 2 or not arrays.fused_elements.is_reached_by(edges * width):
        return "small"
    return (
        None
        if FUSED_EDGES_PER_NODE.is_reached_by(edges // x.shape[dim])
        else "fewer edges than nodes"
    )


def index_of(end: End, dtype: torch.dtype, observer: Observer) -> EdgeValue:
    """A gather by it gives an edge value."""
    arrays = arrays_of(end)
    evaluator = Evaluator(len(end.index), arrays.dtype_of(torch.float32), arrays, observer)
    return EdgeValue.on(Memory(evaluator, _compat.in_function(), end=end), end.index.shape, dtype)


def is_index_into(index: Tensor, size: int) -> bool:
    """Whether it is a 1-d index of that kind, for that many nodes."""
    end = index._memory.end if isinstance(index, EdgeValue) else None
    return end is not None and end.size == size and index.dim() == 1


@on_core
def known_index(index: Tensor, size: int, observer: Observer) -> EdgeValue | None:
    """From a 1-d tensor, unless PyTorch would refuse that."""
    arrays = arrays_for(index)
    if not (arrays and _compat.is_ordinary(index) and index.layout is torch.strided):
        return None
    if index.dim() != 1 or index.dtype not in (torch.int32, torch.int64):
        return None
    end = arrays.known_end(index, size)
    return None if end is None else index_of(end, index.dtype, observer)


def _with_known_index(memory: Memory, arguments: Sequence[Any], options: dict[str, Any]) -> Any:
    """A scatter's arguments, with an edge value for its index if that names whole rows."""
    given = dict(zip(("input", "dim", "index"), arguments, strict=False)) | options
    x, dim, index = map(given.get, ("input", "dim", "index"))
    if not (
        _compat.is_ordinary(x) and _compat.is_ordinary(index) and type(dim) is int and memory.value
    ):
        return arguments, options
    if not -x.dim() <= dim < x.dim() or index.dim() not in (1, x.dim()) or index.numel() == 0:
        return arguments, options
    along = dim % index.dim()
    if not is_repeated(index, along) or index.shape[along] != memory.evaluator.edges:
        return arguments, options
    line = index.as_strided([index.shape[along]], [index.stride(along)])
    known = known_index(line, x.shape[dim], memory.evaluator.observer)
    if known is None:
        return arguments, options
    steps = [int(d == along) for d in range(index.dim())]
    repeated = EdgeValue.on(known._memory, index.shape, index.dtype, steps)
    if "index" in options:
        return arguments, options | {"index": repeated}
    return (*arguments[:2], repeated, *arguments[3:]), options
