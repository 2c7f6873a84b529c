"""The ways to make a sparse tensor. Each takes the arguments of `sprat`'s function of that name."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

import sprat
from sprat._arguments import Layout, Shape
from sprat._sparse import _operands
from sprat.torch import _ops
from sprat.torch._bridge import (
    as_dense,
    as_index_tensor,
    is_inexact,
    on_core,
    seed_or_drawn,
    to_numpy_dtype,
    to_torch_dtype,
)
from sprat.torch._functional._arguments import as_operand, as_sparse
from sprat.torch._functional._convert import astype, cast, rearranged
from sprat.torch._functional._steps import (
    computed,
    concrete,
    grouping_into,
    is_constant,
    lifted,
    lowered,
    stand_in,
    structure_of,
)
from sprat.torch._tensor import SparseTensor

__all__ = [
    "bsc",
    "bsr",
    "compressed",
    "coo",
    "csc",
    "csr",
    "empty_like",
    "eye",
    "from_edge_index",
    "indices_to_indptr",
    "indptr_to_indices",
    "load",
    "ones_like",
    "random",
    "save",
    "sparse",
    "zeros",
    "zeros_like",
]


@on_core
def sparse(
    x: object,
    layout: Layout | Tensor | None = None,
    *,
    values: object = None,
    dtype: Any = None,
    **options: Any,
) -> SparseTensor:
    """As `sprat.sparse`, with a gradient for `x`. For an `edge_index`, see `from_edge_index`.

    With `values`, which may also be the second argument, `x` gives only the pattern. They are in
    the order in which `x` stores its own, and are shared.
    """
    if isinstance(layout, Tensor):
        layout, values = None, layout
    if values is not None:
        return astype(_pattern_of(x, layout, options).with_values(values), dtype)

    convert: Any = partial(sprat.sparse, layout=layout, dtype=to_numpy_dtype(dtype), **options)
    if not isinstance(x, (Tensor, SparseTensor)):
        return _in_dtype(lifted(convert(x), shares=not options.get("copy", True)), dtype)
    source = as_operand(x, "sparse: x")
    if is_constant(source) or (
        dtype is not None and not is_inexact(to_torch_dtype(dtype, "dtype"))
    ):
        return _in_dtype(computed(convert, [source]), dtype)
    if not options.get("copy", True):
        structure_of(convert, [source], reads=True)  # which raises unless it is as is asked
        return SparseTensor(source._pattern, source.values)
    return astype(rearranged(convert, source), dtype)


def from_edge_index(
    edge_index: object, weight: object = None, num_nodes: int | None = None
) -> SparseTensor:
    """The COO matrix with `weight[e]`, or 1, at `[target[e], source[e]]`, in the edges' order.

    So `A @ x` sends each node's features along its edges, as a PyG layer does.

    Args:
        edge_index: The sources and then the targets, of shape `(2, edges)`.
        weight: One for each edge. They are shared.
        num_nodes: By default, up to the largest index.
    """
    ends = as_index_tensor(edge_index, "from_edge_index: edge_index")
    if ends.dim() != 2 or ends.shape[0] != 2:
        raise ValueError(
            f"from_edge_index: edge_index must have 2 rows, but has shape {tuple(ends.shape)}"
        )
    if num_nodes is None:
        num_nodes = int(ends.max()) + 1 if ends.numel() else 0
    values = torch.ones(ends.shape[1], device=ends.device) if weight is None else weight
    return coo(ends.flip(0), values, (num_nodes, num_nodes))


@on_core
def compressed(
    layout: Layout,
    indptr: object,
    indices: object,
    values: object,
    shape: Shape | None = None,
    *,
    dtype: Any = None,
    **flags: bool,
) -> SparseTensor:
    """As `sprat.compressed`, with a gradient for `values`."""
    structure = [_index(index, f"{layout}: an index") for index in (indptr, indices)]
    build: Any = partial(sprat.compressed, layout, *structure)
    given = _cast_values(values, dtype, f"{layout}: values")
    result = structure_of(lambda array: build(array, shape, **flags), [given])
    if not flags.get("canonicalize"):
        return result.with_values(
            given if given.shape == result.values.shape else given.reshape(result.values.shape)
        )
    # Only its coordinates are read, and those have just been found to be in range.
    listed = structure_of(lambda array: build(array, result.shape, check=False), [given])
    sums = _ops.total(given.flatten(), grouping_into(result, listed))
    return result.with_values(sums.view(result.values.shape).clone())


def _constructor(layout: Layout) -> Callable[..., SparseTensor]:
    def construct(
        indptr: object, indices: object, values: object, shape: Shape | None = None, **options: Any
    ) -> SparseTensor:
        return compressed(layout, indptr, indices, values, shape, **options)

    construct.__name__ = construct.__qualname__ = layout
    construct.__doc__ = f"As `sprat.{layout}`, with a gradient for `values`."
    return construct


csr, csc = _constructor("csr"), _constructor("csc")
bsr, bsc = _constructor("bsr"), _constructor("bsc")


@on_core
def coo(
    indices: object,
    values: object,
    shape: Shape | None = None,
    *,
    dtype: Any = None,
    check: bool = True,
) -> SparseTensor:
    """As `sprat.coo`, with a gradient for `values`."""
    build = partial(sprat.coo, _index(indices, "coo: indices"), shape=shape, check=check)
    given = _cast_values(values, dtype, "coo: values")
    return structure_of(build, [given]).with_values(given)


def _cast_values(values: object, dtype: Any, name: str) -> Tensor:
    given = as_dense(values, name)
    return given if dtype is None else cast(given, to_torch_dtype(dtype, name))


def _constant(name: str, convert: Callable[[object, str], Any] | None = None) -> Callable[..., Any]:
    """A function of `sprat` whose result has no gradient. `convert` takes its first argument."""

    @on_core
    def function(first: Any, *arguments: object, **options: Any) -> Any:
        operands = [convert(first, f"{name}: its first argument")] if convert else []
        is_sparse = bool(operands) and isinstance(operands[0], SparseTensor)
        dtype = options.get("dtype") or (operands[0].dtype if is_sparse else None)
        options = {key: to_numpy_dtype(value) for key, value in options.items()}
        if operands:
            first = (stand_in if is_sparse else concrete)(operands[0])
        result = getattr(sprat, name)(first, *arguments, **options)
        if isinstance(result, tuple):  # a renumbered graph, and ids that may be names
            return _in_dtype(lifted(result[0]), dtype), result[1]
        return _in_dtype(lifted(result, operands), dtype)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"As `sprat.{name}`."
    return function


def _index(index: object, name: str) -> Any:
    return concrete(as_index_tensor(index, name))


zeros, eye, load = _constant("zeros"), _constant("eye"), _constant("load")
zeros_like = _constant("zeros_like", as_sparse)
ones_like = _constant("ones_like", as_sparse)
empty_like = _constant("empty_like", as_sparse)
indptr_to_indices = _constant("indptr_to_indices", as_index_tensor)
indices_to_indptr = _constant("indices_to_indptr", as_index_tensor)


def random(
    shape: Shape, density: float, *, seed: int | None = None, **options: Any
) -> SparseTensor:
    """As `sprat.random`. Without a seed, PyTorch's generator draws one."""
    drawn = seed_or_drawn(seed)
    return _constant("random")(shape, density, seed=drawn, **options)


@on_core
def save(path: str | os.PathLike[str], a: object, **options: Any) -> None:
    """As `sprat.save`. complex32 is saved as complex64."""
    sprat.save(path, lowered(as_operand(a, "save: a")), **options)


def _in_dtype(result: Any, dtype: object) -> Any:
    """NumPy has no complex32, so that was made as complex64."""
    return (
        astype(result, dtype)
        if dtype is torch.complex32 and isinstance(result, SparseTensor)
        else result
    )


def _pattern_of(x: object, layout: Layout | None, options: dict[str, Any]) -> SparseTensor:
    if isinstance(x, (Tensor, SparseTensor)):
        x = x.detach()
    if isinstance(x, SparseTensor):
        tensor = x
    elif (source := _operands.sparse_or_none(x, "sparse: x")) is None:
        return sparse(x, layout, **options)
    else:
        tensor = lifted(sprat.SparseTensor(source.tensor), shares=True)
        if not source.is_view and not _is_canonical(x):
            raise ValueError(
                "sparse: values follow the order of x, so its indices must be sorted and unique"
            )
    if layout not in (None, tensor.layout) or options.keys() - {"copy"}:
        raise ValueError("sparse: values follow the order of x, so convert the result, with .to()")
    return tensor


def _is_canonical(x: Any) -> bool:
    """Of a SciPy matrix whose values had to be cast."""
    return getattr(x, "format", None) in ("csr", "csc", "bsr") and bool(x.has_canonical_format)
