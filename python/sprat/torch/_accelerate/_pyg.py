"""Putting the fused steps into PyG's layers, and taking them out again.

PyG writes `propagate` and `edge_updater` for a class when its first instance is made. So each class
is wrapped by itself: those that exist now, and later ones once PyG has done that.
"""

from __future__ import annotations

import contextlib
import functools
import types
from collections.abc import Callable, Iterator
from typing import Any

from torch_geometric.nn import GATConv, MessagePassing

from sprat.torch._accelerate._edge_cache import EdgeCache
from sprat.torch._accelerate._pyg_layers import fused_attention, fused_propagate, is_known
from sprat.torch._accelerate._pyg_twins import IN_ONE_STEP, TWINS
from sprat.torch._accelerate._report import Report, UnsuitedError
from sprat.torch._compat import is_captured, is_transformed

_FUSED: dict[str, Callable[..., Any]] = {
    "propagate": fused_propagate,
    "edge_updater": fused_attention,
}


class _Fusion:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.cache: EdgeCache | None = EdgeCache()
        self.wrapped: dict[tuple[type, str], tuple[Any, Any]] = {}
        """For each class and method: its wrapper, and what the class itself had, or None."""

    def wrap(self, kind: Any) -> None:
        for name in _FUSED if issubclass(kind, GATConv) else ["propagate"]:
            method = getattr(kind, name)
            if is_known(kind) and _is_pygs(method, name) and (kind, name) not in self.wrapped:
                wrapper = _wrapper(self.attempt, name, getattr(method, "_sprat_wraps", method))
                self.wrapped[kind, name] = wrapper, vars(kind).get(name)
                setattr(kind, name, wrapper)

    def wrap_call(self, kind: Any) -> None:
        """Not `forward` itself, whose source TorchScript and Dynamo read."""
        in_one_step, twin_of = IN_ONE_STEP.get(kind), TWINS[kind]

        def call(layer: Any, /, *arguments: Any, **options: Any) -> Any:
            twin = None
            if not (is_captured() or is_transformed() or self.cache is None):
                try:  # `contextlib.suppress` is slower
                    result = in_one_step and in_one_step(self.cache, layer, *arguments, **options)
                    if result is not None:
                        self.report.taken[f"{kind.__name__}.propagate"] += 1
                        return result
                    twin = twin_of(self.cache, layer, *arguments, **options)
                except (UnsuitedError, IndexError, TypeError, ValueError):
                    pass
            layer, arguments, options = twin or (layer, arguments, options)
            return super(kind, layer).__call__(*arguments, **options)  # type: ignore[misc]

        self.wrapped[kind, "__call__"] = call, None
        kind.__call__ = call

    def unwrap(self, kinds: Any, names: Any = _FUSED) -> None:
        for kind, name in [key for key in self.wrapped if key[0] in kinds and key[1] in names]:
            wrapper, own = self.wrapped.pop((kind, name))
            if vars(kind).get(name) is wrapper:
                delattr(kind, name) if own is None else setattr(kind, name, own)

    def attempt(
        self, name: str, original: Any, layer: Any, arguments: Any, options: dict[str, Any]
    ) -> Any:
        """The fused step's result, or None if the call is to run as before."""
        if is_captured() or self.cache is None:
            return None
        label = f"{type(layer).__name__}.{name}"
        try:
            if is_transformed():
                raise UnsuitedError("forward mode or a function transform")
            if len(arguments) != 1:
                raise UnsuitedError("other arguments")
            # Against the flow, PyG's own method and those it writes take opposite sides of a pair.
            if layer.flow != "source_to_target" and original is getattr(MessagePassing, name):
                raise UnsuitedError("a reversed flow in a class without source code")
            result = _FUSED[name](self.cache, layer, *arguments, **options)
        except UnsuitedError as error:
            self.report.fell_back[label, str(error)] += 1
        except (IndexError, TypeError, ValueError):
            self.report.fell_back[label, "arguments that sprat does not take"] += 1
        else:
            self.report.taken[label] += 1
            return result
        return None


@contextlib.contextmanager
def fused(report: Report) -> Iterator[None]:
    fusion, write_methods = _Fusion(report), MessagePassing._set_jittable_templates

    def write_and_wrap(layer: Any, *arguments: Any, **options: Any) -> None:
        family = [kind for kind in type(layer).__mro__ if issubclass(kind, MessagePassing)]
        fusion.unwrap(family)  # PyG takes any `propagate` that it did not write for a custom one
        try:
            write_methods(layer, *arguments, **options)
        finally:
            for kind in family:
                fusion.wrap(kind)

    try:
        MessagePassing._set_jittable_templates = write_and_wrap
        for kind in _subclasses(MessagePassing):
            fusion.wrap(kind)
        for kind in TWINS:
            fusion.wrap_call(kind)
        yield
    finally:
        MessagePassing._set_jittable_templates = write_methods
        fusion.unwrap({kind for kind, _ in fusion.wrapped}, [*_FUSED, "__call__"])
        fusion.cache = None


def _subclasses(kind: Any) -> Iterator[type]:
    for subclass in kind.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


def _is_pygs(method: Any, name: str) -> bool:
    """Whether PyG wrote it, by hand or from its template, rather than a user."""
    method = getattr(method, "_sprat_wraps", method)
    return method is getattr(MessagePassing, name) or "CollectArgs" in getattr(
        method, "__globals__", ()
    )


def _wrapper(attempt: Callable[..., Any], name: str, original: Any) -> Any:
    def method(layer: Any, *arguments: Any, **options: Any) -> Any:
        result = attempt(name, original, layer, arguments, options)
        return original(layer, *arguments, **options) if result is None else result

    # TorchScript compiles the original's source, and looks its names up in the wrapper's globals.
    wrapper: Any = types.FunctionType(
        method.__code__, original.__globals__, closure=method.__closure__
    )
    wrapper._sprat_wraps = original
    return functools.update_wrapper(wrapper, original)
