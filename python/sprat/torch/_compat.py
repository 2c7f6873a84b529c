"""Every name of PyTorch's or PyG's that is private, or that differs between its versions."""

from __future__ import annotations

import contextlib
import inspect
import multiprocessing.context
import operator
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module
from typing import Any, TypeGuard, TypeVar, cast

import torch
from torch import Tensor
from torch._functorch.pyfunctorch import temporarily_clear_interpreter_stack
from torch.autograd import forward_ad
from torch.jit import _builtins
from torch.utils import _pytree
from torch.utils._python_dispatch import _disable_current_modes, is_in_torch_dispatch_mode

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Class = TypeVar("_Class", bound=type)

_ORDINARY = (Tensor, torch.nn.Parameter)

# A name that has gone is an error here, on import.
_C: Any = torch._C
_has_storage = _C._has_storage
is_jit_tracing = _C._is_tracing
_are_transforms_active = _C._are_functorch_transforms_active
_records_tangents = _C._is_fwd_grad_enabled
recording_tangents = forward_ad._set_fwd_grad_enabled
expect: Callable[[bool], None] = torch._check
"""Tells a compiler of a condition on a size that comes from the data."""
version_of: Callable[[Tensor], int] = operator.attrgetter("_version")

without_torch_functions = _C.DisableTorchFunctionSubclass
as_ordinary_tensors = _C._DisableTorchDispatch
"""Within it, an operator takes a subclass for the tensor that it is, storage or none."""
is_zero_tensor = Tensor._is_zerotensor
stored_entries = Tensor._nnz
stored_indices, stored_values = Tensor._indices, Tensor._values
"""Of a COO tensor, whether or not it is coalesced."""
remove_kernels: Callable[[Any], None] = torch.library.Library._destroy
_make_wrapper: Any = Tensor._make_wrapper_subclass
_guard_storage = _C._set_throw_on_mutable_data_ptr
_unversioned = _C._AutoDispatchBelowADInplaceOrView
_lazy_clone, _address_for_reading = torch._lazy_clone, _C._data_address
_graph_task = _C._current_graph_task_id
_saved_tensor_hooks = _C._autograd._top_saved_tensors_default_hooks
_function_mode: Callable[[], object] = torch.overrides._get_current_function_mode
_without_function_mode = torch.overrides._pop_mode_temporarily
_has_kernel: Callable[[str, str], bool] = _C._dispatch_has_kernel_for_dispatch_key
_COMPOSITE = "CompositeImplicitAutograd"
_OPERATORS = torch._ops.OpOverload, torch._ops.OpOverloadPacket
_HIGHER_ORDER = torch._ops.HigherOrderOperator

INDEX_PUT = torch.ops.aten._index_put_impl_.__name__
"""The operator beneath `index_put_`, which the gradient of `x[index]` calls directly."""

PYG_LIFT = "_index_select_safe"
"""How a `MessagePassing` gathers rows onto edges, unless it is scripted or compiled."""
PYG_SAMPLE = "_sample"
"""Where a `NeighborSampler` calls an extension."""
PYG_SAMPLER_FLAGS = "WITH_EDGE_TIME_NEIGHBOR_SAMPLE", "WITH_WEIGHTED_NEIGHBOR_SAMPLE"
script_as_operator: Callable[[Any, str], None] = _builtins._register_builtin
"""TorchScript then calls the operator of that name where it meets the function."""


def is_spawning() -> bool:
    """Whether what is being pickled is for a new process."""
    return multiprocessing.context.get_spawning_popen() is not None


def is_captured() -> bool:
    """Whether PyTorch's operators are being compiled, traced or watched, so none may go unseen."""
    return torch.compiler.is_compiling() or is_in_torch_dispatch_mode() or is_jit_tracing()


def is_watched() -> bool:
    """Whether a compiler, a tracer or a transform must see each operator that runs."""
    return is_captured() or is_transformed()


def is_traced() -> bool:
    """Whether a graph is being recorded that would take what Python computes for a constant."""
    return is_jit_tracing() or _C._get_dispatch_mode(_C._TorchDispatchModeKey.PROXY) is not None


def in_forward_mode() -> bool:
    return forward_ad._current_level >= 0


def would_drop_tangents() -> bool:
    """Whether this is forward mode, and no `autograd.Function` stands ready to give the tangent."""
    return in_forward_mode() and _records_tangents()


def is_transformed() -> bool:
    """Whether this is forward mode, or is inside one of `torch.func`'s transforms."""
    return forward_ad._current_level >= 0 or _are_transforms_active()


def in_backward() -> bool:
    return _graph_task() >= 0


def in_function() -> bool:
    """Whether this is the `forward` of an `autograd.Function`, which turns forward mode off."""
    return not _records_tangents() and not torch.is_inference_mode_enabled()


def are_saves_hooked() -> bool:
    """Whether a hook sees the tensors that autograd saves, as that of a checkpoint does."""
    return _saved_tensor_hooks(False) is not None


@contextlib.contextmanager
def outside_mode(kind: type) -> Iterator[None]:
    """Leaves the innermost `TorchFunctionMode`s that are of that kind."""
    with contextlib.ExitStack() as left:
        while isinstance(_function_mode(), kind):
            left.enter_context(_without_function_mode())
        yield


DROPPED_OPTIONS = {"chain_matmul": "out", "dim_order": "ambiguity_check", "l1_loss": "weight"}
"""These functions of PyTorch's forget an argument when they hand a call to `__torch_function__`."""


def with_dropped_option(function: Any, options: dict[str, Any]) -> dict[str, Any]:
    """It is read from the frame of the function, which is waiting for the answer."""
    name, code = DROPPED_OPTIONS[function.__name__], getattr(function, "__code__", None)
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_code is code and name in frame.f_locals:
            return {name: frame.f_locals[name]} | options
    return options


def is_operator(function: object) -> bool:
    """Whether it is one of `torch.ops`."""
    return isinstance(function, _OPERATORS)


def is_higher_order(function: object) -> bool:
    """Whether it is an operator on functions, as `torch.cond` is. Those refuse a subclass."""
    return isinstance(function, _HIGHER_ORDER)


def writes(overload: Any) -> bool:
    return overload._schema.is_mutable


def is_composite(overload: Any) -> bool:
    """Whether it is only ever run as calls of other operators."""
    has = partial(_has_kernel, overload.name())
    return has(_COMPOSITE) and not (has("CPU") or has("CUDA"))


def decomposed(overload: Any, arguments: Sequence[Any], options: dict[str, Any]) -> Any:
    """By the C++ that an ordinary tensor takes. `overload.decompose` would prefer Python's."""
    return overload._op_dk(getattr(_C.DispatchKey, _COMPOSITE), *arguments, **options)


@contextlib.contextmanager
def callers_autocast(overload: Any) -> Iterator[None]:
    """For `__torch_dispatch__`, in which autocast is off. In inference mode it sees the parts of
    any operator for which it has no rule of its own."""
    with contextlib.ExitStack() as modes:
        if torch.is_inference_mode_enabled() and not is_transformed():
            modes.enter_context(torch.overrides.enable_reentrant_dispatch())
            for device in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
                if _has_kernel(overload.name(), f"Autocast{device.upper()}"):
                    modes.enter_context(torch.autocast(device, enabled=False))
        yield


def filed_under_torch(kind: _Class) -> _Class:
    """Libraries such as opt_einsum call the functions of the package that a tensor's class is from.
    So its module gets a second name in PyTorch's, where FX and pickle will look for it."""
    vars(torch)["_sprat"] = sys.modules["torch._sprat"] = sys.modules[kind.__module__]
    kind.__module__ = "torch._sprat"
    return kind


def without_storage(
    kind: Any, device: torch.device, shape: Sequence[int], dtype: torch.dtype, *layout: Any
) -> Any:
    """A tensor of that subclass. Asking for its address is an error, and so never a crash."""
    x = _make_wrapper(kind, shape, *layout, dtype=dtype, device=device)
    _guard_storage(x)
    return x


def before_it_becomes_data(prepare: Callable[[Tensor], None]) -> torch.library.Library:
    """`x.data = y` copies the storage of `y` without asking it. The only trace is a check of their
    types, so that calls `prepare(y)` if either is a subclass, for as long as the result lives."""
    name, key = "aten::_has_compatible_shallow_copy_type", "PythonTLSSnapshot"
    stock = torch.library.get_kernel(name, key)

    @uncompiled
    def kernel(keys: Any, x: Tensor, y: Tensor) -> object:
        prepare(y)
        return stock.call_boxed(keys, x, y)

    library = torch.library.Library("aten", "IMPL")
    library.impl(name, kernel, key, with_keyset=True)
    return library


def set_storage(x: Tensor, storage: torch.UntypedStorage, like: Tensor) -> Tensor:
    """With the layout of `like`, and unseen by autograd."""
    with as_ordinary_tensors(), _unversioned():
        return x.set_(storage, like.storage_offset(), like.shape, like.stride())


def lazy_clone(x: Tensor) -> tuple[int, Tensor]:
    """A copy that shares the memory of `x` until either is written to, after its address."""
    copy = _lazy_clone(x.detach())
    return _address_for_reading(copy) + copy.storage_offset() * copy.itemsize, copy


def is_plain(x: object) -> bool:
    """Whether it is no subclass, though it may be sparse."""
    return type(x) in _ORDINARY


def is_ordinary(x: object) -> TypeGuard[Tensor]:
    """Whether it is a tensor whose memory is there to be read."""
    return type(x) in _ORDINARY and not x.is_meta and _has_storage(x)  # type: ignore[attr-defined]


@contextlib.contextmanager
def _outside_modes() -> Iterator[None]:
    with temporarily_clear_interpreter_stack(), torch.inference_mode(False):
        yield


def lasting() -> contextlib.AbstractContextManager[None]:
    """Tensors that are made within can be kept, and used after a transform or inference mode."""
    is_in_mode = _are_transforms_active() or torch.is_inference_mode_enabled()
    return _outside_modes() if is_in_mode else contextlib.nullcontext()


def unwatched() -> contextlib.AbstractContextManager[object]:
    """No dispatch mode sees the operators within, as the compiler's fake tensors would."""
    return _disable_current_modes() if is_in_torch_dispatch_mode() else contextlib.nullcontext()


def applier(function: Any) -> Any:
    """An `autograd.Function`'s `apply`, without the part in Python that only transforms need."""
    return super(torch.autograd.Function, function).apply


def register_container(
    kind: type, flatten: Callable[[Any], tuple[list[Any], Any]], unflatten: Callable[..., Any]
) -> None:
    """Lets `torch.export` and `torch.func` see the tensors in it. Its context must be JSON."""

    def with_keys(x: Any) -> tuple[list[Any], Any]:
        tensors, context = flatten(x)
        return [(_pytree.SequenceKey(i), each) for i, each in enumerate(tensors)], context

    name = f"sprat.torch.{kind.__name__}"
    _pytree.register_pytree_node(
        kind, flatten, unflatten, serialized_type_name=name, flatten_with_keys_fn=with_keys
    )
    torch.serialization.add_safe_globals([kind])


def uncompiled(function: _Function) -> _Function:
    """It breaks a compiled graph, and runs eagerly. Dynamo would fail on the core's objects.

    It is only marked, since `torch.compiler.disable` imports Dynamo, and slows every call.
    """
    marked = only_inlined(function)
    vars(marked)["_torchdynamo_disable"] = True
    return marked


def only_inlined(function: _Function) -> _Function:
    """It may join a caller's graph, but never starts one.

    Autograd may call an eager node's `backward` from inside a compiled function. Dynamo would
    compile that by itself, and fail on a saved view of a sparse tensor's values.
    """
    try:
        frames: Any = torch._C._dynamo.eval_frame
        skip = frames._FrameAction.SKIP
        frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))
    except AttributeError:  # a PyTorch that has renamed these
        return cast("_Function", torch.compiler.disable(function))
    return function


def _tracer() -> Any:
    return import_module("torch._dynamo.symbolic_convert").InstructionTranslator.current_tx()


def may_break_graph() -> bool:
    """Whether what is being compiled may be in several graphs. Dynamo runs this as it traces."""
    try:
        tracer = _tracer()
        is_whole = tracer.one_graph or tracer.error_on_graph_break
        return not (is_whole or tracer.export or len(tracer.output.tracers) > 1)
    except AttributeError:  # Dynamo is not what is tracing, or has renamed these
        return False


def _is_compiling_whole() -> bool:
    try:
        return "torch._dynamo" in sys.modules and bool(_tracer()) and not may_break_graph()
    except AttributeError:  # Dynamo is not tracing
        return False


class _InWholeGraphs:
    """An attribute that a class has only while Dynamo compiles a graph that may not be broken."""

    def __init__(self, value: object) -> None:
        self._value = value

    def __set_name__(self, kind: type[Any], name: str) -> None:
        self._kind, self._name = kind, name

    def __get__(self, owner: object, kind: type | None = None) -> object:
        if _is_compiling_whole():
            return self._value
        return getattr(super(self._kind, kind if owner is None else owner), self._name)


class CompiledAsElements:
    """Mixed into a subclass of tensors. A function that is compiled whole takes one for its
    `_elements`, which its guards read at every call. Any other breaks its graph."""

    def __tensor_flatten__(self) -> tuple[list[str], None]:
        return ["_elements"], None

    __tensor_unflatten__ = _InWholeGraphs(lambda parts, *_: parts["_elements"])
    _is_view: Any = _InWholeGraphs(lambda: False)  # Dynamo would replay the view on a subclass


def may_compare_sizes() -> bool:
    """Whether Dynamo may guard on the sizes it has met. A range from `mark_dynamic` forbids it."""
    try:
        tracer = _tracer()
        contexts = (fake.symbolic_context for fake in tracer.output.tracked_fakes)
        limits = (limit for each in contexts for limit in getattr(each, "constraint_sizes", ()))
        strict = import_module("torch.fx.experimental.symbolic_shapes").StrictMinMaxConstraint
        return not any(isinstance(limit, strict) for limit in limits)
    except AttributeError:
        return False


vars(may_break_graph)["_dynamo_marked_constant"] = True
vars(may_compare_sizes)["_dynamo_marked_constant"] = True


class TorchFunction:
    """A sparse tensor's `__torch_function__`, which has another form while it is being compiled.

    Dynamo has no other way to call `a @ x` on what is not a tensor. It passes the tensor first, and
    names the reflected method only if it has one on record, so that is put there.
    """

    knows_order = False

    @only_inlined  # compiled by itself, it would answer for an eager call too
    def __get__(self, owner: object, kind: type | None = None) -> Callable[..., Any]:
        if not torch.compiler.is_dynamo_compiling():  # it looks this up, and only then traces it
            with contextlib.suppress(KeyError, AttributeError):
                builtin = sys.modules["torch._dynamo.variables.builtin"]
                builtin.BUILTIN_TO_TENSOR_RFN_MAP.setdefault(operator.matmul, Tensor.__rmatmul__)
                TorchFunction.knows_order = True
        return _traced_operator if torch.compiler.is_compiling() else _answer


@only_inlined
def _answer(
    function: object, kinds: Any, arguments: Sequence[Any] = (), options: Any = None
) -> Any:
    own = next(kind for kind in kinds if hasattr(kind, "_functions"))
    return own._functions.answer(function, arguments, options or {})


@only_inlined
def _traced_operator(function: object, _: object, operands: Sequence[Any], *__: object) -> Any:
    """Any other call breaks the graph, since the order of its operands is in doubt."""
    if function is Tensor.__rmatmul__:
        return operands[1].__matmul__(operands[0])
    if function is Tensor.matmul and TorchFunction.knows_order:
        return operands[1].__rmatmul__(operands[0])
    return operands[1].__mul__(operands[0]) if function is Tensor.mul else NotImplemented
