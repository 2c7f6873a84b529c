"""Reductions and softmax by group."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import sprat
from sprat import _core
from sprat._arguments import Reduce, Ties, shares_ties
from sprat._groups import Statistic
from sprat.torch import _slopes
from sprat.torch._bridge import as_dense, as_index_tensor, plain_name, to_array, to_tensor, wide
from sprat.torch._dynamo import uncompiled
from sprat.torch._handles import Holder, fake_handle, handle_of, held_by
from sprat.torch._library import define, into, is_eager, needs_gradient
from sprat.torch._scatter import scatter


class Groups(Holder):
    """As `sprat.Groups`. On meta tensors it needs its `size`."""

    def __init__(self, index: object, size: int | None = None) -> None:
        index = as_index_tensor(index, "Groups: index")
        self._handle = _from_index(index, size)
        if size is None:
            size = held_by(self._handle).size if is_eager(index) else _least_size(index)
        self.size: int = size
        """The number of groups."""

    @classmethod
    def from_indptr(cls, indptr: object) -> Groups:
        """Group `g` is the entries `indptr[g]:indptr[g + 1]`. Those outside belong to no group."""
        indptr = as_index_tensor(indptr, "Groups.from_indptr: indptr")
        return groups_at(_from_indptr(indptr), indptr.numel() - 1)

    @property
    @uncompiled
    def entries(self) -> int:
        """The number of entries that belong to a group."""
        return int(held_by(self._handle).entries)

    @property
    def counts(self) -> Tensor:
        """The entries in each group, as int64."""
        return _counts(self._handle, self.size)

    def __repr__(self) -> str:
        return f"<sprat.torch.Groups: {self.size} groups>"


def groups_at(handle: Tensor, size: int) -> Groups:
    groups = Groups.__new__(Groups)
    groups._handle, groups.size = handle, size
    return groups


def aggregate(
    src: object,
    groups: Groups | sprat.Groups | object,
    reduce: Reduce | Statistic = "sum",
    *,
    size: int | None = None,
    dim: int = 0,
    correction: float = 1,
    return_arg: bool = False,
    ties: Ties = "first",
    out: Tensor | None = None,
) -> Any:
    """As `sprat.aggregate`. A tie's gradient goes to the "first" winner, or they "share" it."""
    values, by, how = (
        as_dense(src, "aggregate: src"),
        _as_groups("aggregate", groups, size),
        plain_name(reduce),
    )
    share = shares_ties(ties, "aggregate: ties")
    with_arg = bool(return_arg) or (how in ("max", "min") and not share and needs_gradient(values))
    result, arg = _aggregate(
        values, by._handle, by.size, how, dim, float(correction), with_arg, share
    )
    result = into(out, "aggregate", result)
    return (result, arg) if return_arg else result


def group_softmax(
    src: object, groups: Groups | sprat.Groups | object, *, size: int | None = None, dim: int = 0
) -> Tensor:
    """As `sprat.group_softmax`."""
    return _any_softmax("group_softmax", src, groups, size, dim, False)


def group_log_softmax(
    src: object, groups: Groups | sprat.Groups | object, *, size: int | None = None, dim: int = 0
) -> Tensor:
    """As `sprat.group_log_softmax`."""
    return _any_softmax("group_log_softmax", src, groups, size, dim, True)


def spread(values: Tensor, groups: Groups, dim: int, entries: int) -> Tensor:
    """For each of that many entries, its group's slice of `values`, or zeros if it is in none."""
    return _spread(values, groups._handle, dim, entries)


def grouped(by: Groups, dim: int, entries: int) -> _slopes.Grouped:
    def total(values: Tensor, how: Any) -> Tensor:
        return aggregate(values, by, how, dim=dim)

    return _slopes.Grouped(total, lambda by_group: spread(by_group, by, dim, entries))


def _any_softmax(
    name: str, src: object, groups: object, size: int | None, dim: int, is_log: bool
) -> Tensor:
    by = _as_groups(name, groups, size)
    return _softmax(as_dense(src, f"{name}: src"), by._handle, by.size, dim, is_log)


def _as_groups(name: str, groups: object, size: int | None) -> Groups:
    if isinstance(groups, sprat.Groups):
        groups = groups_at(handle_of(groups._native), groups.size)
    if not isinstance(groups, Groups):
        return Groups(groups, size)
    if size not in (None, groups.size):
        raise ValueError(f"{name}: size is {size}, but there are {groups.size} groups")
    return groups


def _least_size(index: Tensor) -> Any:
    if index.is_meta:
        raise ValueError("Groups: a meta index has no values, so it needs a size")
    if index.numel() == 0:
        return 0
    size = index.max().item() + 1
    torch._check(size >= 1)
    return size


def _groups_from_index(index: Tensor, size: int | None) -> Tensor:
    return handle_of(_core.groups(to_array(index), size))


def _groups_from_indptr(indptr: Tensor) -> Tensor:
    return handle_of(_core.groups_from_indptr(to_array(indptr)))


def _group_counts(handle: Tensor, size: int) -> Tensor:
    return to_tensor(held_by(handle).counts())


_from_index = define(_groups_from_index, fake_handle)
_from_indptr = define(_groups_from_indptr, fake_handle)
_counts = define(_group_counts, lambda handle, size: handle.new_empty(size))


def _resized(x: Tensor, dim: int, size: int) -> Tensor:
    shape = list(x.shape)
    shape[dim] = size
    return x.new_empty(shape)


def _spread_(values: Tensor, handle: Tensor, dim: int, entries: int) -> Tensor:
    return to_tensor(_core.spread(to_array(values), held_by(handle), dim, entries))


_spread = define(
    _spread_,
    lambda values, handle, dim, entries: _resized(values, dim, entries),
    lambda _, values, handle, dim, entries: {
        "handle": handle,
        "size": values.shape[dim],
        "dim": dim,
    },
    lambda _, grad, handle, size, dim: [aggregate(grad, groups_at(handle, size), dim=dim)],
)


def _aggregate_(
    src: Tensor,
    handle: Tensor,
    size: int,
    reduce: str,
    dim: int,
    correction: float,
    with_arg: bool,
    share: bool,
) -> tuple[Tensor, Tensor]:
    arguments = to_array(src), held_by(handle), reduce, size, dim, correction, None
    if not with_arg:
        return to_tensor(_core.aggregate(*arguments)), torch.empty(0, dtype=torch.int64)
    result, arg = _core.aggregate_with_arg(*arguments)
    return to_tensor(result), to_tensor(arg)


def _fake_aggregate(
    src: Tensor,
    handle: Tensor,
    size: int,
    reduce: str,
    dim: int,
    correction: float,
    with_arg: bool,
    share: bool,
) -> tuple[Tensor, Tensor]:
    result = _resized(src, dim, size)
    return result, src.new_empty(result.shape if with_arg else 0, dtype=torch.int64)


def _keep_aggregate(
    output: tuple[Tensor, Tensor],
    src: Tensor,
    handle: Tensor,
    size: int,
    reduce: str,
    dim: int,
    correction: float,
    with_arg: bool,
    share: bool,
) -> dict[str, Any]:
    kept = {
        "handle": handle,
        "entries": src.shape[dim],
        "reduce": reduce,
        "dim": dim,
        "correction": correction,
    }
    if reduce in ("sum", "mean"):
        return kept
    return kept | (
        {"arg": output[1]} if with_arg and not share else {"src": src, "result": output[0]}
    )


def _aggregate_backward(
    _: Sequence[bool],
    grad: Tensor,
    handle: Tensor,
    entries: int,
    reduce: str,
    dim: int,
    correction: float,
    **kept: Tensor,
) -> list[Tensor]:
    by = groups_at(handle, grad.shape[dim])
    groups = grouped(by, dim, entries)
    if reduce == "sum":
        return [groups.spread(grad)]
    if "arg" in kept:  # an empty group's is one past the entries
        padded = _resized(grad, dim, entries + 1).zero_()
        return [scatter(padded, dim, kept["arg"], grad, out=padded).narrow(dim, 0, entries)]
    if reduce in ("max", "min", "prod"):
        return [_slopes.of_reduction(groups, reduce, grad, kept["src"], kept["result"])]

    grad = wide(grad)
    counts = by.counts.view(-1, *[1] * (grad.dim() - 1 - dim % grad.dim()))
    if reduce == "mean":
        return [groups.spread(grad / counts.clamp(min=1))]
    src = wide(kept["src"])
    if reduce == "logsumexp":
        return [groups.spread(grad) * group_softmax(src, by, dim=dim)]
    if reduce == "std":
        grad = torch.where(kept["result"] == 0, 0, grad / (2 * kept["result"]))
    slope = 2 * grad / (counts.to(grad.dtype) - correction).clamp(min=0)
    return [groups.spread(slope) * (src - groups.spread(groups.total(src, "mean")))]


_aggregate = define(_aggregate_, _fake_aggregate, _keep_aggregate, _aggregate_backward)


def _group_softmax_(src: Tensor, handle: Tensor, size: int, dim: int, is_log: bool) -> Tensor:
    run = _core.group_log_softmax if is_log else _core.group_softmax
    return to_tensor(run(to_array(src), held_by(handle), size, dim))


def _keep_softmax(
    result: Tensor, src: Tensor, handle: Tensor, size: int, dim: int, is_log: bool
) -> dict[str, Any]:
    return {"result": result, "handle": handle, "size": size, "dim": dim, "is_log": is_log}


def _softmax_backward(
    _: object, grad: Tensor, result: Tensor, handle: Tensor, size: int, dim: int, is_log: bool
) -> list[Tensor]:
    groups = grouped(groups_at(handle, size), dim, grad.shape[dim])
    if is_log:  # an entry in no group has a constant result
        grad = grad * groups.spread(_resized(grad, dim, size).fill_(1))
    return [_slopes.of_softmax(groups, is_log, grad, result)]


_softmax = define(
    _group_softmax_, lambda src, *_: src.new_empty(src.shape), _keep_softmax, _softmax_backward
)
