"""Reducing the slices of a dense array by group."""

from __future__ import annotations

from typing import Literal, overload

from sprat import _core
from sprat._arguments import Array, ArrayLike, Reduce, as_array, as_dim, as_index, as_out, as_size


class Groups:
    """An assignment of entries to groups: checked and sorted once, then reused by every call.

    Entry `i` is in group `index[i]`. Without `size`, the largest index names the last group.
    Later changes to `index` do not reach the groups, and threads may share them.
    """

    __slots__ = ("_native",)

    def __init__(self, index: ArrayLike, size: int | None = None) -> None:
        self._native = _core.groups(as_index(index, "Groups: index"), as_size(size, "Groups: size"))

    @property
    def size(self) -> int:
        """The number of groups."""
        return self._native.size

    @property
    def entries(self) -> int:
        """The number of entries."""
        return self._native.entries

    @property
    def counts(self) -> Array:
        """The entries in each group, as int64."""
        return self._native.counts()

    def __repr__(self) -> str:
        return f"<sprat.Groups: {self.entries} entries in {self.size} groups>"


@overload
def aggregate(
    src: ArrayLike,
    groups: Groups | ArrayLike,
    reduce: Reduce = ...,
    *,
    size: int | None = ...,
    dim: int = ...,
    return_arg: Literal[False] = ...,
    out: ArrayLike | None = ...,
) -> Array: ...
@overload
def aggregate(
    src: ArrayLike,
    groups: Groups | ArrayLike,
    reduce: Reduce = ...,
    *,
    size: int | None = ...,
    dim: int = ...,
    return_arg: Literal[True],
    out: ArrayLike | None = ...,
) -> tuple[Array, Array]: ...
def aggregate(
    src: ArrayLike,
    groups: Groups | ArrayLike,
    reduce: Reduce = "sum",
    *,
    size: int | None = None,
    dim: int = 0,
    return_arg: bool = False,
    out: ArrayLike | None = None,
) -> Array | tuple[Array, Array]:
    """Reduce the slices of `src` along `dim` that share a group.

    Args:
        src: The values, with one slice along `dim` for each entry.
        groups: A `Groups`, or a 1-d index, which is then sorted by this call.
        reduce: "sum", "mean", "prod", "max" or "min". An empty group gives 0, or 1 for "prod".
        size: The number of groups. By default, one more than the largest index.
        dim: The dimension to reduce.
        return_arg: For "max" and "min", also return the int64 position along `dim` of each first
            winner, which is `src.shape[dim]` for an empty group.
        out: Receives the result, and is untouched after an error.
    """
    run = _core.aggregate_with_arg if return_arg else _core.aggregate
    return run(
        as_array(src, "aggregate: src"),
        groups._native if isinstance(groups, Groups) else as_index(groups, "aggregate: index"),
        reduce,
        as_size(size, "aggregate: size"),
        as_dim(dim, "aggregate: dim"),
        as_out(out, "aggregate: out"),
    )
