"""Reductions and softmax by group."""

from __future__ import annotations

from typing import Literal, TypeAlias, overload

import numpy as np

from sprat import _core
from sprat._arguments import (
    Array,
    ArrayLike,
    Reduce,
    as_array,
    as_dim,
    as_index,
    as_out,
    as_reduce,
    as_size,
    for_mean,
)
from sprat._graph._edges import Edges
from sprat._message._ends import End
from sprat._message._value import EdgeValue

__all__ = ["Groups", "aggregate", "group_log_softmax", "group_softmax"]

Statistic: TypeAlias = Literal["var", "std", "logsumexp"]

_FUSED = {"add": "sum", "amax": "max", "amin": "min"} | {
    x: x for x in ("sum", "mean", "prod", "max", "min")
}


class Groups:
    """An assignment of entries to groups: checked and sorted once, then reused by every call.

    Entry `i` is in group `index[i]`. Without `size`, the largest index names the last group.
    Later changes to `index` do not reach the groups, and threads may share them.
    """

    __module__ = "sprat"  # the name by which pickles know it
    __slots__ = ("_native",)

    def __init__(self, index: ArrayLike, size: int | None = None) -> None:
        self._native = _core.groups(as_index(index, "Groups: index"), as_size(size, "Groups: size"))

    @classmethod
    def from_indptr(cls, indptr: ArrayLike) -> Groups:
        """Group `g` is the entries `indptr[g]:indptr[g + 1]`. Those outside belong to no group."""
        groups = cls.__new__(cls)
        groups._native = _core.groups_from_indptr(as_index(indptr, "Groups.from_indptr: indptr"))
        return groups

    @property
    def size(self) -> int:
        """The number of groups."""
        return self._native.size

    @property
    def entries(self) -> int:
        """The number of entries that belong to a group."""
        return self._native.entries

    @property
    def counts(self) -> Array:
        """The entries in each group, as int64."""
        return self._native.counts()

    def __reduce__(self) -> tuple[object, ...]:
        index, indptr, _ = _core.parts_of_groups(self._native)
        return (Groups.from_indptr, (indptr,)) if index is None else (Groups, (index, self.size))

    def __repr__(self) -> str:
        return f"<sprat.Groups: {self.entries} entries in {self.size} groups>"


@overload
def aggregate(
    src: ArrayLike,
    groups: Groups | Edges | ArrayLike,
    reduce: Reduce | Statistic = ...,
    *,
    size: int | None = ...,
    dim: int = ...,
    correction: float = ...,
    return_arg: Literal[False] = ...,
    out: ArrayLike | None = ...,
) -> Array: ...
@overload
def aggregate(
    src: ArrayLike,
    groups: Groups | Edges | ArrayLike,
    reduce: Reduce | Statistic = ...,
    *,
    size: int | None = ...,
    dim: int = ...,
    correction: float = ...,
    return_arg: Literal[True],
    out: ArrayLike | None = ...,
) -> tuple[Array, Array]: ...
def aggregate(
    src: ArrayLike,
    groups: Groups | Edges | ArrayLike,
    reduce: Reduce | Statistic = "sum",
    *,
    size: int | None = None,
    dim: int = 0,
    correction: float = 1,
    return_arg: bool = False,
    out: ArrayLike | None = None,
) -> Array | tuple[Array, Array]:
    """Reduce the slices of `src` along `dim` that share a group.

    Args:
        src: The values, with one slice along `dim` for each entry. The sum, mean, maximum or
            minimum of an `EdgeValue` by its `Edges` makes no array of edges x features.
        groups: A `Groups`, or a 1-d index, which is then sorted by this call. `Edges` are grouped
            by target, and need their `num_targets` or a `size`.
        reduce: "sum", "mean", "prod", "max" or "min"; or for floating-point values "var", "std" or
            "logsumexp". An empty group gives 0, or 1 for "prod" and -inf for "logsumexp".
            Integers give int64 in a sum or a product, and float64 in a mean.
        size: The number of groups. By default, one more than the largest index.
        dim: The dimension to reduce.
        correction: "var" and "std" divide by a group's count less this. So by default a group of
            one gives NaN, as in PyTorch.
        return_arg: For "max" and "min", also return the int64 position along `dim` of each first
            winner, which is `src.shape[dim]` for an empty group.
        out: Receives the result, and is untouched after an error.
    """
    is_fused = reduce in _FUSED and dim == 0 and not return_arg and out is None
    if (
        is_fused
        and isinstance(src, EdgeValue)
        and isinstance(groups, Edges)
        and len(src) == groups.size
        and src.dtype.kind != "b"
    ):
        return src._reduced(_targets("aggregate", groups, size), _FUSED[reduce])
    run = _core.aggregate_with_arg if return_arg else _core.aggregate
    values, by, size, dim = _operands("aggregate", src, groups, size, dim)
    how = as_reduce(reduce, "aggregate: reduce")
    if values.dtype.kind in "iu" and how in ("sum", "add", "prod", "mul", "multiply"):
        values = values.astype(np.int64, copy=False)  # as in NumPy, so that it does not wrap
    target = as_out(out, "aggregate: out")
    return run(for_mean(values, how), by, how, size, dim, float(correction), target)


def group_softmax(
    src: ArrayLike, groups: Groups | Edges | ArrayLike, *, size: int | None = None, dim: int = 0
) -> Array:
    """The softmax of `src` along `dim`, within each group. An entry in no group gets 0.

    The arguments are those of `aggregate`.
    """
    return _core.group_softmax(*_operands("group_softmax", src, groups, size, dim))


def group_log_softmax(
    src: ArrayLike, groups: Groups | Edges | ArrayLike, *, size: int | None = None, dim: int = 0
) -> Array:
    """The logarithm of `group_softmax`, which stays finite where that underflows."""
    return _core.group_log_softmax(*_operands("group_log_softmax", src, groups, size, dim))


def _operands(
    name: str, src: ArrayLike, groups: Groups | Edges | ArrayLike, size: int | None, dim: int
) -> tuple[Array, _core.Groups | Array, int | None, int]:
    if isinstance(groups, Edges):
        end = _targets(name, groups, size)
        groups, size = end.index, end.size
    return (
        as_array(src, f"{name}: src"),
        groups._native if isinstance(groups, Groups) else as_index(groups, f"{name}: index"),
        as_size(size, f"{name}: size"),
        as_dim(dim, f"{name}: dim"),
    )


def _targets(name: str, edges: Edges, size: int | None) -> End:
    rows = targets_of(name, edges.num_targets, as_size(size, f"{name}: size"))
    return edges._end(name, "the result", "target", rows)


def targets_of(name: str, num_targets: int | None, size: int | None) -> int:
    """The largest target would not do, since the last nodes may have no edges."""
    rows = num_targets if size is None else size
    if rows is None:
        raise ValueError(f"{name}: these Edges have no num_targets, so pass the size")
    return rows
