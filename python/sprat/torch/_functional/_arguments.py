"""From what users pass to what the operations take, and from their results to `out`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor

import sprat
from sprat._exchange import _torch
from sprat._sparse import _operands
from sprat.torch._bridge import Deferred, as_dense, on_core, to_array
from sprat.torch._functional._exchange import from_torch
from sprat.torch._functional._steps import is_constant, lifted
from sprat.torch._tensor import SparseTensor

Operand: TypeAlias = Tensor | SparseTensor


def as_operand(x: object, name: str) -> Any:
    """Dense or sparse, as it is."""
    if isinstance(x, Deferred):
        return x.computed()
    if isinstance(x, SparseTensor) or (isinstance(x, Tensor) and x.layout == torch.strided):
        return x
    return as_dense(x, name) if isinstance(x, (int, float, complex)) else _converted(x, name)


@on_core
def _converted(x: object, name: str) -> Operand:
    if isinstance(x, Tensor) and _torch.is_sparse(x):
        return from_torch(x, name, narrows=False)
    source = _operands.sparse_or_none(x, name)
    return (
        as_dense(x, name)
        if source is None
        else lifted(sprat.SparseTensor(source.tensor), shares=True)
    )


def as_sparse(x: object, name: str) -> SparseTensor:
    operand = as_operand(x, name)
    if isinstance(operand, Tensor):
        raise TypeError(f"{name} must be a sparse tensor, not {type(x).__name__}; see sparse()")
    return operand


def as_operands(name: str, out: Any, **given: object) -> list[Any]:
    """One that is `out` too is copied, if a backward pass may need it as it was."""
    operands: list[Any] = [as_operand(x, f"{name}: {key}") for key, x in given.items()]
    if out is None or is_constant(*operands):
        return operands
    return [x.clone() if x is out else x for x in operands]


def dimension(name: str, dim: int, ndim: int) -> int:
    """Counted from the front."""
    if not -ndim <= dim < ndim:
        raise IndexError(f"{name}: dim {dim} is out of range for {ndim}-d input")
    return dim % ndim


def broadcast(name: str, a: Sequence[int], b: Sequence[int]) -> tuple[int, ...]:
    rank = max(len(a), len(b))
    pairs = list(zip(padded(a, rank), padded(b, rank), strict=True))
    if any(m != 1 and n != 1 and m != n for m, n in pairs):
        raise ValueError(f"{name}: shapes {tuple(a)} and {tuple(b)} do not broadcast")
    return tuple(n if m == 1 else m for m, n in pairs)


def padded(shape: Sequence[int], rank: int) -> tuple[int, ...]:
    return (*[1] * (rank - len(shape)), *shape)


def deliver(name: str, result: Any, out: Any) -> Any:
    """The result, or else `out`, which takes it in a way that autograd sees.

    As in `sprat`, a sparse `out` is written in place if it shares the result's pattern.
    """
    if out is None:
        return result
    kind = Tensor if isinstance(result, Tensor) else SparseTensor
    if not isinstance(out, kind):
        what = "a tensor" if kind is Tensor else "a SparseTensor"
        raise TypeError(f"{name}: out must be {what}, as the result is, not {type(out).__name__}")
    if kind is Tensor and out.shape != result.shape:
        shapes = f"{tuple(out.shape)}, but the result has shape {tuple(result.shape)}"
        raise ValueError(f"{name}: out has shape {shapes}")
    if kind is SparseTensor and form_of(out) != form_of(result):
        raise ValueError(f"{name}: out is {out}, but the result is {result}")
    if _kind_of(out.dtype) < _kind_of(result.dtype):
        raise TypeError(f"{name}: a {result.dtype} result cannot be cast into out of {out.dtype}")
    return out.copy_(result) if isinstance(out, Tensor) else take(out, result)


def form_of(a: Any) -> tuple[object, ...]:
    return a.layout, a.shape, a.dense_dim, a.blocksize


def take(out: Any, source: SparseTensor) -> Any:
    """Give `out` the pattern of `source`, and its values, which nothing else may hold."""
    if out._pattern.is_same_as(source._pattern) and out.shape == source.shape:
        out.values.copy_(source.values)
    else:
        out._pattern, out.values = source._pattern, source.values.to(out.dtype)
    return out


def _kind_of(dtype: torch.dtype) -> int:
    return (dtype is not torch.bool) + dtype.is_floating_point + 2 * dtype.is_complex


def can_write(out: object, *operands: Tensor) -> bool:
    """Whether the core may write straight into `out`."""
    if not isinstance(out, Tensor) or not is_constant(out, *operands):
        return False
    return not (out.is_conj() or out.is_neg() or out.dtype is torch.complex32)


@on_core
def write(out: Any, function: Callable[..., Any], *arguments: object) -> Tensor:
    """Call one of `sprat`'s functions with `out`, and let autograd know that it has changed."""
    function(*(to_array(x) if isinstance(x, Tensor) else x for x in arguments), out=to_array(out))
    torch.autograd.graph.increment_version(out)
    return out
