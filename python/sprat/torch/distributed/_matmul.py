"""Sharded sparse @ dense.

A rank sends the rows that the others need, multiplies by its own rows while those travel, then
multiplies by the rows that arrive, and joins the two results. Autograd runs these steps backwards,
so there too the gradients travel during the local part.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

import sprat.torch as st
from sprat._arguments import Reduce
from sprat.torch._bridge import as_dense, needs_gradient, plain_name, wide
from sprat.torch._compat import uncompiled
from sprat.torch.distributed._collectives import Transfer, agreement
from sprat.torch.distributed._shard import Part, Shard

if TYPE_CHECKING:
    from sprat.torch.distributed._sharded import ShardedSparse


@uncompiled
def sharded_product(a: ShardedSparse, x: Tensor, reduce: Reduce) -> Tensor:
    with agreement("matmul", a.group) as facts:
        x, how = as_dense(x, "matmul: x"), plain_name(reduce)
        dtype = _checked_dtype(a, x, how)
        facts |= {"matrix": a._mark, "columns of x": tuple(x.shape[1:]), "reduce": how}
        facts |= {"dtypes": (a.values.dtype, x.dtype), "a gradient for x": needs_gradient(x)}
    matrix = x if x.dim() == 2 else x[:, None]

    exchange = _Exchange(a)
    ticket = _Send.apply(exchange, matrix)  # type: ignore[no-untyped-call]
    # Partial results stay wide, so that they are rounded once.
    is_integer = not (dtype.is_floating_point or dtype.is_complex)
    values = (
        a.values.long()
        if is_integer and how == "mean"
        else a.values
        if is_integer
        else wide(a.values.to(dtype))
    )
    parts, tracks = (
        (a._shard.own, a._shard.remote),
        how in ("max", "min") and needs_gradient(x, values),
    )

    def product(part: Part, rows: Tensor) -> Any:
        partial: Any = "sum" if how == "mean" else how
        return st.matmul(part.with_values_from(values), rows, partial, return_arg=tracks)

    own = product(parts[0], matrix)
    remote = product(parts[1], _Receive.apply(exchange, ticket))  # type: ignore[no-untyped-call]
    result = (
        own + remote if how in ("sum", "mean") else _better(a._shard, own, remote, how == "max")
    )
    if how == "mean":
        counts = (parts[0].lengths + parts[1].lengths).clamp(min=1)
        result = result.div(counts, rounding_mode="floor" if is_integer else None)
    return (result if x.dim() == 2 else result[:, 0]).to(dtype)


def _checked_dtype(a: ShardedSparse, x: Tensor, how: str) -> torch.dtype:
    if how not in ("sum", "mean", "max", "min"):
        raise ValueError(f"matmul: reduce must be sum, mean, max or min, not {how!r}")
    rows = a.columns.stop - a.columns.start
    if x.dim() not in (1, 2) or len(x) != rows:
        raise ValueError(
            f"matmul: x must be this rank's {rows} rows, but has shape {tuple(x.shape)}"
        )
    # An empty product of these dtypes raises whatever the real one would.
    empty: Any = st.zeros((0, 0), dtype=a.values.dtype), x.new_empty(0), how
    return st.matmul(*empty).dtype


def _better(shard: Shard, own: Any, remote: Any, is_max: bool) -> Tensor:
    """Of two extremes, each perhaps with its arg. A NaN wins, and an empty row does not compete."""

    def beats(one: Tensor, other: Tensor) -> Tensor:
        return (one > other if is_max else one < other) | (one.isnan() & ~other.isnan())

    if isinstance(own, Tensor):
        takes_remote = beats(remote, own)
    else:
        (own, _), (remote, arg) = own, remote
        takes_remote = torch.where(arg < shard.later_from, ~beats(own, remote), beats(remote, own))
    takes_remote = (shard.own.lengths == 0) | (takes_remote & (shard.remote.lengths > 0))
    return torch.where(takes_remote, remote, own)


class _Exchange:
    """One product's transfer: of rows, and later of their gradients."""

    def __init__(self, a: ShardedSparse) -> None:
        self.a = a
        self._transfer: Transfer | None = None

    def send_rows(self, x: Tensor) -> None:
        a = self.a
        self._transfer = Transfer(
            st.index_select(x, 0, a._wanted), a._sent, a._shard.received, a.group
        )

    def send_gradients(self, grad: Tensor) -> None:
        self._transfer = Transfer(grad, self.a._shard.received, self.a._sent, self.a.group)

    def wait(self) -> Tensor:
        transfer, self._transfer = self._transfer, None
        assert transfer is not None
        return transfer.wait()


class _Send(torch.autograd.Function):
    """Its result is an empty ticket, by which autograd knows that `_Receive` depends on `x`."""

    @staticmethod
    def forward(ctx: Any, exchange: _Exchange, x: Tensor) -> Tensor:
        ctx.exchange = exchange
        exchange.send_rows(x)
        return x.new_empty(0)

    @staticmethod
    @uncompiled
    def backward(ctx: Any, _: Tensor) -> tuple[None, Tensor]:
        return None, st.aggregate(ctx.exchange.wait(), ctx.exchange.a._by_wanted)


class _Receive(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, exchange: _Exchange, _: Tensor) -> Tensor:
        ctx.exchange = exchange
        return exchange.wait()

    @staticmethod
    @uncompiled
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:
        if torch.is_grad_enabled():
            raise NotImplementedError("a sharded product has no second derivative")
        ctx.exchange.send_gradients(grad)
        return None, grad.new_empty(0)
