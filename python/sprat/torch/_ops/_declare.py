"""How an operator is declared: once, as a class of rules. Its kernels are in `_backends`.

From the rules come the registered operator, which compiled graphs hold, and the
`autograd.Function`s that eager calls take, since the dispatcher costs more than a small kernel.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd import forward_ad

from sprat.torch import _compat
from sprat.torch._backends import backend_for
from sprat.torch._bridge import on_core
from sprat.torch._graph import Graph

_GRAPH_PARTS = len(Graph._fields)
_SCHEMA_TYPES = {
    "Tensor": "Tensor",
    "Tensor | None": "Tensor?",
    "int": "SymInt",
    "bool": "bool",
    "str": "str",
    "torch.dtype | None": "ScalarType?",
    "Sequence[int]": "SymInt[]",
}


class Unread(NamedTuple):
    """Stands for an operand that was not saved."""

    shape: torch.Size


class Rules:
    """An operator's arguments are those of `shape`. The first is a tensor, and a graph is last."""

    shape: Callable[..., Any]
    """From the arguments to the result, or a pair of them, with elements that are not set."""
    vjp: Callable[..., Sequence[Tensor | None]] | None = None
    """From which operands need one, the first result's gradient, the saved result and the
    arguments, to the gradients of the first operands."""
    jvp: Callable[..., Tensor] | None = None
    """From the operands' tangents, the saved result and the arguments, to the result's tangent."""
    saved_result: int | None = None
    """The result that those two read."""

    @staticmethod
    def unread(needs: Sequence[bool], *arguments: Any) -> Sequence[int]:
        """The operands whose elements `vjp` will not read, which a program may so write into."""
        return ()

    batch: Callable[..., Any] | None = None
    """From the operator, the dimension along which each argument has a batch, and the arguments, to
    the result with its batch first. Without one, or if it gives None, each member is one call."""


def as_features(call: Callable[..., Any], dims: Sequence[int | None], *arguments: Any) -> Any:
    """A batching rule: a batch in the first operand alone is one more dimension of its features."""
    if dims[0] is None or any(dim is not None for dim in dims[1:]):
        return None
    results = call(arguments[0].movedim(dims[0], -1), *arguments[1:])
    if isinstance(results, Tensor):
        return results.movedim(-1, 0)
    size = arguments[0].shape[dims[0]]
    return tuple(x.movedim(-1, 0) if x.dim() > 1 else x.expand(size, -1) for x in results)


def operator(rules: type[Rules]) -> Callable[..., Any]:
    """The function that calls `sprat::<the class's name, in snake case>`."""
    declared = _Operator(rules)
    registered, run, tensors = declared.registered, declared.run, declared.tensor_places
    takes_graph = declared.takes_graph

    def call(*arguments: Any) -> Any:
        if arguments[0].dtype is torch.complex32:
            return _through_complex64(call, arguments)
        flat = (*arguments[:-1], *arguments[-1]) if takes_graph else arguments
        if flat[0].is_meta:
            flat = tuple(x.to("meta") if isinstance(x, Tensor) else x for x in flat)
        if _compat.is_transformed():
            return transformable(*flat)
        if _compat.is_captured():
            return registered(*flat)
        is_recorded = False
        for place in tensors:
            if (x := flat[place]) is not None:
                if not _compat.is_ordinary(x):
                    return registered(*flat)
                is_recorded |= x.requires_grad
        return (recorded if is_recorded and torch.is_grad_enabled() else run)(*flat)

    recorded, transformable = declared.functions(call)
    return call


def _through_complex64(call: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    """The kernels have no complex32, so that is worked out as complex64, and rounded once."""

    def cast(values: Sequence[Any], before: torch.dtype, after: torch.dtype) -> list[Any]:
        return [x.to(after) if isinstance(x, Tensor) and x.dtype is before else x for x in values]

    results = call(*cast(arguments, torch.complex32, torch.complex64))
    if isinstance(results, Tensor):
        return results.to(torch.complex32)
    return tuple(cast(results, torch.complex64, torch.complex32))


class _Operator:
    """Its methods take *flat* arguments, in which a graph is spelt out as its parts."""

    def __init__(self, rules: type[Rules]) -> None:
        self.rules = rules
        self.name = "".join(f"_{c.lower()}" if c.isupper() else c for c in rules.__name__).strip(
            "_"
        )
        signature = inspect.signature(rules.shape)
        kinds = {name: each.annotation for name, each in signature.parameters.items()}
        self.takes_graph = kinds.pop("graph", None) is not None
        kinds |= dict.fromkeys(Graph._fields * self.takes_graph, "Tensor | None")
        self.tensor_places = [i for i, kind in enumerate(kinds.values()) if "Tensor" in kind]

        parameters = ", ".join(f"{_SCHEMA_TYPES[kind]} {name}" for name, kind in kinds.items())
        results = "Tensor" if signature.return_annotation == "Tensor" else "(Tensor, Tensor)"
        self.registered = torch.library.custom_op(
            f"sprat::{self.name}",
            self._run_registered,
            mutates_args=(),
            schema=f"({parameters}) -> {results}",
        )
        self.registered.register_fake(lambda *flat: rules.shape(*self._packed(flat)))
        if rules.vjp:
            self.registered.register_autograd(self._backward, setup_context=self._save)

    def _packed(self, flat: Sequence[Any]) -> Sequence[Any]:
        return (*flat[:-_GRAPH_PARTS], Graph(*flat[-_GRAPH_PARTS:])) if self.takes_graph else flat

    @on_core
    def run(self, *flat: Any) -> Any:
        arguments = self._packed(flat)
        results = self.rules.shape(*arguments)
        getattr(backend_for(flat[0]), self.name)(results, *arguments)
        return results

    @_compat.uncompiled
    def _run_registered(self, *flat: Any) -> Any:
        if self.rules.vjp and _compat.would_drop_tangents():
            raise NotImplementedError(
                f"sprat::{self.name} has no forward-mode derivative inside a recorded graph"
            )
        return self.run(*flat)

    def _save(self, ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        results = (output,) if isinstance(output, Tensor) else output
        place = self.rules.saved_result
        kept: list[Any] = [*inputs, None if place is None else results[place]]
        tensors = [i for i in (*self.tensor_places, -1) if kept[i] is not None]
        if _compat.in_forward_mode():
            ctx.save_for_forward(*(kept[i] for i in tensors))
        else:
            needs = [getattr(x, "requires_grad", False) for x in inputs[:2]]
            for i in self.rules.unread(needs, *self._packed(inputs)):
                if i in tensors:
                    kept[i] = Unread(kept[i].shape)
                    tensors.remove(i)
        ctx.save_for_backward(*(kept[i] for i in tensors))
        ctx.is_real = [isinstance(x, Tensor) and not x.is_complex() for x in inputs[:2]]
        for i in tensors:
            kept[i] = None
        ctx.kept, ctx.places, ctx.results = kept, tensors, len(results)
        ctx.set_materialize_grads(False)

    def _restored(self, ctx: Any, tensors: Sequence[Tensor]) -> Sequence[Any]:
        """The saved result, and then the arguments."""
        kept = list(ctx.kept)
        for place, x in zip(ctx.places, tensors, strict=True):
            kept[place] = x
        return kept[-1], *self._packed(kept[:-1])

    @_compat.only_inlined
    def _backward(self, ctx: Any, grad: Tensor | None, *_: object) -> tuple[Tensor | None, ...]:
        needs = ctx.needs_input_grad
        gradients: list[Tensor | None] = [None] * len(needs)
        if grad is not None and self.rules.vjp:
            found = self.rules.vjp(needs, grad, *self._restored(ctx, ctx.saved_tensors))
            for i, each in enumerate(found):
                if needs[i] and each is not None:
                    gradients[i] = each.real if ctx.is_real[i] and each.is_complex() else each
        return tuple(gradients)

    def _tangents(self, ctx: Any, *tangents: Tensor | None) -> Any:
        # PyTorch turns forward mode off in here, which would hide this from an outer `jvp`.
        with _compat.recording_tangents(True):
            assert self.rules.jvp
            primals = [forward_ad.unpack_dual(x).primal for x in ctx.saved_tensors]
            tangent = self.rules.jvp(tangents, *self._restored(ctx, primals))
        return tangent if ctx.results == 1 else (tangent, None)

    def _batched(self, call: Callable[..., Any], size: int, dims: Sequence[Any], flat: Any) -> Any:
        rule = self.rules.batch
        if rule and (results := rule(call, dims, *self._packed(flat))) is not None:
            return results

        def member(i: int) -> Any:
            own = [
                x.select(d, i) if isinstance(d, int) else x for x, d in zip(flat, dims, strict=True)
            ]
            return call(*self._packed(own))

        if size == 0:
            raise NotImplementedError(f"sprat::{self.name} cannot take this empty batch under vmap")
        members = [member(i) for i in range(size)]
        if isinstance(members[0], Tensor):
            return torch.stack(members)
        return tuple(map(torch.stack, zip(*members, strict=True)))

    def functions(self, call: Callable[..., Any]) -> tuple[Callable[..., Any], Callable[..., Any]]:
        """One for autograd alone, which is quick to call, and one for all the transforms too."""

        def forward_and_save(ctx: Any, *flat: Any) -> Any:
            results = self.run(*flat)
            self._save(ctx, flat, results)
            return results

        def forward(*flat: Any) -> Any:
            is_eager = not _compat.is_captured() and all(
                flat[i] is None or _compat.is_ordinary(flat[i]) for i in self.tensor_places
            )
            return (self.run if is_eager else self.registered)(*flat)

        def vmap(info: Any, dims: Sequence[Any], *flat: Any) -> Any:
            results = self._batched(call, info.batch_size, dims, flat)
            return results, 0 if isinstance(results, Tensor) else (0, 0)

        @_compat.only_inlined
        def backward(ctx: Any, *gradients: Any) -> Any:  # compiled autograd takes no bound method
            return self._backward(ctx, *gradients)

        def function(**methods: Callable[..., Any]) -> Any:
            methods["backward"] = backward
            static = {name: staticmethod(method) for name, method in methods.items()}
            return type(f"sprat_{self.name}_", (torch.autograd.Function,), static)

        general = function(forward=forward, setup_context=self._save, jvp=self._tangents, vmap=vmap)

        @_compat.uncompiled
        def transformable(*flat: Any) -> Any:
            return general.apply(*flat)

        return _compat.applier(function(forward=forward_and_save)), transformable
