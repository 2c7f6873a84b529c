"""Gather and scatter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import sprat
from sprat._arguments import Reduce
from sprat.torch import _slopes
from sprat.torch._bridge import (
    as_dense,
    as_index_tensor,
    plain_name,
    promoted,
    to_array,
    to_tensor,
    wide,
)
from sprat.torch._library import can_write, define, into, write

ASSIGN = "assign"


def gather(x: object, dim: int, index: object, *, out: Tensor | None = None) -> Tensor:
    """As `sprat.gather`."""
    operands = as_dense(x, "gather: x"), dim, as_index_tensor(index, "gather: index")
    if can_write(out, *operands):
        return write(out, sprat.gather, *operands)
    return into(out, "gather", _gather(*operands))


def select_dense(x: object, dim: int, index: object, out: Tensor | None) -> Tensor:
    operands = as_dense(x, "index_select: x"), dim, as_index_tensor(index, "index_select: index")
    if can_write(out, *operands):
        return write(out, sprat.index_select, *operands)
    return into(out, "index_select", _index_select(*operands))


def scatter(
    x: object, dim: int, index: object, src: object, *, out: Tensor | None = None
) -> Tensor:
    """As `sprat.scatter`. Of duplicates, only the last, which wins, gets a gradient."""
    return _any_scatter("scatter", x, dim, index, src, ASSIGN, False, out)


def scatter_add(
    x: object, dim: int, index: object, src: object, *, out: Tensor | None = None
) -> Tensor:
    """As `sprat.scatter_add`."""
    return _any_scatter("scatter_add", x, dim, index, src, "sum", True, out)


def scatter_reduce(
    x: object,
    dim: int,
    index: object,
    src: object,
    reduce: Reduce,
    *,
    include_self: bool = True,
    out: Tensor | None = None,
) -> Tensor:
    """As `sprat.scatter_reduce`. Values that tie for a "max" or "min" share its gradient."""
    return _any_scatter("scatter_reduce", x, dim, index, src, plain_name(reduce), include_self, out)


def _any_scatter(
    name: str,
    x: object,
    dim: int,
    index: object,
    src: object,
    reduce: str,
    include_self: bool,
    out: Tensor | None,
) -> Tensor:
    initial, values = as_dense(x, f"{name}: x"), as_dense(src, f"{name}: src")
    options = dim, as_index_tensor(index, f"{name}: index"), reduce, bool(include_self)
    if can_write(out, initial, values, options[1]):
        return write(out, _scatter_arrays, initial, values, *options)
    if initial is out and reduce in ("max", "min", "prod"):
        initial = initial.clone()  # the backward pass reads it as it was
    return into(out, name, _scatter(initial, values, *options))


def _scatter_arrays(
    x: Any, src: Any, dim: int, index: Any, reduce: Any, include_self: bool, out: Any = None
) -> Any:
    if reduce == ASSIGN:
        return sprat.scatter(x, dim, index, src, out=out)
    if reduce == "sum" and include_self:
        return sprat.scatter_add(x, dim, index, src, out=out)
    return sprat.scatter_reduce(x, dim, index, src, reduce, include_self=include_self, out=out)


def _gather_(x: Tensor, dim: int, index: Tensor) -> Tensor:
    return to_tensor(sprat.gather(to_array(x), dim, to_array(index)))


def _keep_gather(_: Tensor, x: Tensor, dim: int, index: Tensor) -> dict[str, Any]:
    return {"shape": x.shape, "dim": dim, "index": index}


def _gather_backward(
    _: object, grad: Tensor, shape: Sequence[int], dim: int, index: Tensor
) -> list[Tensor]:
    return [_scatter(grad.new_zeros(()).expand(shape), grad, dim, index, "sum", True)]


_gather = define(
    _gather_, lambda x, dim, index: x.new_empty(index.shape), _keep_gather, _gather_backward
)


def _index_select_(x: Tensor, dim: int, index: Tensor) -> Tensor:
    return to_tensor(sprat.index_select(to_array(x), dim, to_array(index)))


def _fake_index_select(x: Tensor, dim: int, index: Tensor) -> Tensor:
    return x.new_empty([index.numel() if d == dim % x.dim() else n for d, n in enumerate(x.shape)])


def _index_select_backward(
    needs: object, grad: Tensor, shape: Sequence[int], dim: int, index: Tensor
) -> list[Tensor]:
    return _gather_backward(needs, grad, shape, dim, along(index, dim, grad.shape))


_index_select = define(_index_select_, _fake_index_select, _keep_gather, _index_select_backward)


def along(index: Tensor, dim: int, shape: Sequence[int]) -> Tensor:
    """A 1-d index, repeated along every other dimension of `shape`."""
    return index.reshape([n if d == dim % len(shape) else 1 for d, n in enumerate(shape)]).expand(
        shape
    )


def _scatter_(
    x: Tensor, src: Tensor, dim: int, index: Tensor, reduce: str, include_self: bool
) -> Tensor:
    return to_tensor(
        _scatter_arrays(to_array(x), to_array(src), dim, to_array(index), reduce, include_self)
    )


def _fake_scatter(x: Tensor, src: Tensor, *_: object) -> Tensor:
    return x.new_empty(x.shape, dtype=promoted([x, src]))


def _keep_scatter(
    result: Tensor, x: Tensor, src: Tensor, dim: int, index: Tensor, reduce: str, include_self: bool
) -> dict[str, Any]:
    kept = {
        "src_shape": src.shape,
        "dim": dim,
        "index": index,
        "reduce": reduce,
        "include_self": include_self,
    }
    return kept | (
        {"x": x, "src": src, "result": result} if reduce in ("max", "min", "prod") else {}
    )


def _scatter_backward(
    needs: Sequence[bool],
    grad: Tensor,
    src_shape: Sequence[int],
    dim: int,
    index: Tensor,
    reduce: str,
    include_self: bool,
    **values: Tensor,
) -> list[Tensor | None]:
    def assigned(x: Tensor, src: Tensor) -> Tensor:
        return _scatter(x, src, dim, index, ASSIGN, False)

    shape = index.shape
    if reduce == "mean":
        counts = torch.full(grad.shape, int(include_self), device=grad.device)
        counts = _scatter(counts, counts.new_ones(()), dim, index, "sum", True)
        grad = wide(grad) / counts.clamp(min=1)
    of_src: Tensor | None
    if values:
        of_x, of_src = _competing(grad, dim, index, reduce, include_self, **values)
    else:
        of_x, of_src = grad, _gather(grad, dim, index) if needs[1] else None
    if reduce == ASSIGN and of_src is not None and shape:
        places = along(torch.arange(shape[dim], device=index.device), dim, shape)
        winners = assigned(places.new_zeros(grad.shape), places)
        of_src = torch.where(_gather(winners, dim, index) == places, of_src, 0)
    if needs[0] and not include_self:
        of_x = assigned(grad, grad.new_zeros(()))
    return [of_x if needs[0] else None, None if of_src is None else _padded(of_src, src_shape)]


def _competing(
    grad: Tensor,
    dim: int,
    index: Tensor,
    reduce: str,
    include_self: bool,
    x: Tensor,
    src: Tensor,
    result: Tensor,
) -> tuple[Tensor, Tensor]:
    """The elements of `x` and of `src` are taken as one list of values, grouped by their slots."""

    def joined(first: Tensor, second: Tensor) -> Tensor:
        return torch.cat([first.flatten(), second.flatten()])

    def parted(both: Tensor) -> tuple[Tensor, Tensor]:
        return both[: x.numel()].view(x.shape), both[x.numel() :].view(index.shape)

    groups = _slopes.Grouped(
        lambda both, how: _scatter(*parted(both), dim, index, how, include_self),
        lambda by_slot: joined(by_slot, _gather(by_slot, dim, index)),
    )
    used = src[tuple(map(slice, index.shape))] if src.dim() else src.expand(index.shape)
    if reduce == "prod" and not include_self:
        x = torch.ones_like(x)
    values = joined(x.to(result.dtype), used.to(result.dtype))
    return parted(_slopes.of_reduction(groups, reduce, grad, values, result))


def _padded(gradient: Tensor, shape: Sequence[int]) -> Tensor:
    """`src` may be a number, or larger than the index."""
    if len(shape) == 0:
        return gradient.sum()
    if gradient.shape == shape:
        return gradient
    if gradient.numel() == 0:
        return gradient.new_zeros(shape)
    gradient = torch.atleast_1d(gradient)
    margins = [
        side for n, m in zip(shape[::-1], gradient.shape[::-1], strict=True) for side in (0, n - m)
    ]
    return torch.nn.functional.pad(gradient, margins)


_scatter = define(_scatter_, _fake_scatter, _keep_scatter, _scatter_backward)
