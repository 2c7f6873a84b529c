"""Operators that `torch.compile`, meta tensors and autograd all know.

Each is registered with PyTorch. An ordinary eager call goes round the dispatcher, which would cost
more than a small kernel does.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeAlias, TypeGuard

import torch
from torch import Tensor
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from sprat.torch._bridge import as_half_complex, follow_threads, in_forward_mode, promoted, to_array
from sprat.torch._dynamo import only_inlined, uncompiled

Keep: TypeAlias = Callable[..., dict[str, Any]]
"""From the result and the arguments, to what the backward pass needs, by name."""
Backward: TypeAlias = Callable[..., Sequence[Tensor | None]]
"""From which arguments need one, the result's gradient and what was kept, to their gradients."""

_ORDINARY = (Tensor, torch.nn.Parameter)


def is_captured() -> bool:
    """Whether PyTorch's operators are being compiled, traced or watched, so none may go unseen."""
    return torch.compiler.is_compiling() or is_in_torch_dispatch_mode() or torch._C._is_tracing()


def is_transformed() -> bool:
    return in_forward_mode() or torch._C._are_functorch_transforms_active()


def is_ordinary(x: object) -> TypeGuard[Tensor]:
    """Whether it is a tensor whose memory is there to be read."""
    return type(x) in _ORDINARY and not x.is_meta and torch._C._has_storage(x)  # type: ignore[attr-defined,arg-type]


def is_eager(*arguments: object) -> bool:
    """Whether nothing is captured, and all the tensors among these are ordinary."""
    if is_captured():
        return False
    return all(is_ordinary(x) for x in arguments if isinstance(x, Tensor))


def is_watched(grad: Tensor) -> bool:
    """Whether its backward pass is for a second derivative or a batch, or is being compiled."""
    return torch.is_grad_enabled() or is_captured() or not is_ordinary(grad)


def needs_gradient(*arguments: object) -> bool:
    for x in arguments:
        if getattr(x, "requires_grad", False):
            return torch.is_grad_enabled()
    return False


def define(
    kernel: Callable[..., Any],
    fake: Callable[..., Any],
    keep: Keep | None = None,
    backward: Backward | None = None,
) -> Callable[..., Any]:
    """The operator of `kernel`, from whose annotations PyTorch reads its schema."""

    @uncompiled
    def run(*arguments: Any) -> Any:
        follow_threads()
        return kernel(*arguments)

    name = kernel.__name__.strip("_")
    schema = torch.library.infer_schema(kernel, mutates_args=())
    registered = torch.library.custom_op(f"sprat::{name}", run, mutates_args=(), schema=schema)
    registered.register_fake(fake)
    parameters = inspect.signature(kernel).parameters.values()
    places = [i for i, each in enumerate(parameters) if each.annotation.startswith("Tensor")]
    recorded = run
    if keep and backward:
        remember, differentiate = _autograd(keep, backward, places)
        registered.register_autograd(differentiate, setup_context=remember)
        recorded = _function(name, run, remember, differentiate)

    def dispatched(arguments: Sequence[Any]) -> Any:
        if any(isinstance(x, Tensor) and x.dtype is torch.complex32 for x in arguments):
            return _through_complex64(call, arguments)
        return registered(*arguments)

    def call(*arguments: Any) -> Any:
        if is_captured():
            return dispatched(arguments)
        is_recorded = False
        for place in places:
            if (x := arguments[place]) is not None:
                if not is_ordinary(x) or x.dtype is torch.complex32:
                    return dispatched(arguments)
                is_recorded |= x.requires_grad
        return (recorded if is_recorded and torch.is_grad_enabled() else run)(*arguments)

    return call


def applier(function: Any) -> Any:
    """Its `apply`, without the part in Python, which only function transforms need."""
    return super(torch.autograd.Function, function).apply


def _refuse(*_: object) -> NoReturn:
    raise NotImplementedError("sprat.torch has no second derivative of max, min or prod")


UNDIFFERENTIABLE: tuple[Keep, Backward] = (lambda *_: {}, _refuse)
"""For an operator that is itself a backward pass, and must not pass for a constant."""


def into(out: Tensor | None, name: str, result: Tensor) -> Tensor:
    """The result, or else `out`, which takes it in a way that autograd sees."""
    if out is None:
        return result
    if not isinstance(out, Tensor):
        raise TypeError(f"{name}: out must be a tensor, as the result is, not {type(out).__name__}")
    if out.shape != result.shape:
        shapes = f"{tuple(out.shape)}, but the result has shape {tuple(result.shape)}"
        raise ValueError(f"{name}: out has shape {shapes}")
    if not torch.can_cast(result.dtype, out.dtype):
        raise TypeError(f"{name}: a {result.dtype} result cannot be cast into out of {out.dtype}")
    return out.copy_(result)


def can_write(out: object, *operands: object) -> bool:
    """Whether the core may write straight into `out`."""
    if not isinstance(out, Tensor) or not is_eager(out, *operands):
        return False
    is_plain = not (out.is_conj() or out.is_neg() or out.dtype is torch.complex32)
    return is_plain and not needs_gradient(out, *operands)


def write(out: Any, function: Callable[..., Any], *arguments: object, **options: object) -> Tensor:
    """Call one of `sprat`'s functions with `out`, and let autograd know that it has changed."""

    def lowered(x: object) -> object:
        return to_array(x) if isinstance(x, Tensor) else x

    follow_threads()
    options = {key: lowered(value) for key, value in options.items()}
    function(*map(lowered, arguments), **options, out=to_array(out))
    torch.autograd.graph.increment_version(out)
    return out


def _autograd(
    keep: Keep, backward: Backward, places: Sequence[int]
) -> tuple[Callable[..., None], Callable[..., Any]]:
    """`places` are those of the arguments that are tensors, or None."""

    def remember(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        kept = keep(output, *inputs)
        if inputs[0].is_meta and "handle" in kept:
            kept["handle"] = kept["handle"].to("meta")
        # A handle is not saved, since a hook might put a copy in its place, and let it die.
        names = [name for name in kept if name != "handle" and isinstance(kept[name], Tensor)]
        ctx.save_for_backward(*map(kept.pop, names))
        real = [p for p in places if inputs[p] is not None and not inputs[p].dtype.is_complex]
        ctx.facts = kept, names, real
        ctx.set_materialize_grads(False)

    @only_inlined
    def differentiate(ctx: Any, grad: Tensor | None, *others: object) -> tuple[Tensor | None, ...]:
        needs, (kept, names, real) = ctx.needs_input_grad, ctx.facts
        gradients: list[Tensor | None] = [None] * len(needs)
        if grad is not None or any(other is not None for other in others):
            saved = dict(zip(names, ctx.saved_tensors, strict=True))
            for place, g in enumerate(backward(needs, grad, **kept, **saved)):
                gradients[place] = (
                    g.real if g is not None and g.is_complex() and place in real else g
                )
        return tuple(gradients)

    return remember, differentiate


def _function(
    name: str, run: Callable[..., Any], remember: Callable[..., None], backward: Callable[..., Any]
) -> Callable[..., Any]:
    def forward(ctx: Any, *arguments: Any) -> Any:
        output = run(*arguments)
        remember(ctx, arguments, output)
        return output

    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    function: Any = type(f"sprat_{name}_", (torch.autograd.Function,), methods)
    return function.apply


def _through_complex64(call: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    def widened(x: Any) -> Any:
        is_half = isinstance(x, Tensor) and x.dtype is torch.complex32
        return x.to(torch.complex64) if is_half else x

    results = call(*map(widened, arguments))
    if promoted(x for x in arguments if isinstance(x, Tensor)) is not torch.complex32:
        return results
    if isinstance(results, Tensor):
        return as_half_complex(results)
    return tuple(map(as_half_complex, results))
