"""PyTorch's names and signatures, on sprat's sparse tensors.

They answer `torch.sparse.mm(A, x)` and its like, and are the kernels that `accelerate()` gives
PyTorch's own sparse tensors. As in PyTorch, a product takes one dtype and its own ranks.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

import sprat
from sprat.torch._bridge import is_inexact
from sprat.torch._functional import _elementwise, _moves, _products, _reductions, _unary
from sprat.torch._functional._arguments import deliver, dimension
from sprat.torch._functional._exchange import LAYOUTS
from sprat.torch._functional._steps import computed, is_constant
from sprat.torch._tensor import SparseTensor

# Products


def _expect(name: str, ranks: Sequence[int], *operands: Any) -> None:
    """The last of the operands have those ranks."""
    found = [x.ndim for x in operands[len(operands) - len(ranks) :]]
    if found != list(ranks):
        raise ValueError(f"{name}: the factors must have {ranks} dimensions, but have {found}")
    if len({x.dtype for x in operands}) > 1:
        raise TypeError(f"{name}: the dtypes differ: {[x.dtype for x in operands]}")
    if found == [3, 3] and operands[-2].shape[0] != operands[-1].shape[0]:
        raise ValueError(f"{name}: the factors' batches differ in size")


def _factors(a: Any, b: Any) -> tuple[Any, Any]:
    """For a sum. By a dense factor, PyTorch multiplies each duplicate, and need not find them."""
    if isinstance(a, SparseTensor) == isinstance(b, SparseTensor):
        return a, b

    def listed(x: Any) -> Any:
        is_matrix = isinstance(x, SparseTensor) and x.ndim == 2 and x.dtype.is_floating_point
        return SparseTensor(x._pattern._replace(is_unique=True), x.values) if is_matrix else x

    return listed(a), listed(b)


def _product(name: str, *ranks: int) -> Callable[..., Any]:
    def function(input: Any, other: Any, reduce: Any = "sum") -> Any:
        _expect(name, ranks, input, other)
        factors = _factors(input, other) if reduce == "sum" else (input, other)
        # PyTorch reduces only a CSR matrix. Any other tie is settled as in a dense `amax`.
        is_pytorchs = input.ndim == 2 and input.layout == "csr"
        result = _products.matmul(*factors, reduce, ties="first" if is_pytorchs else "share")
        # PyTorch's `mm` of CSC matrices is CSR, and its derivatives rely on that.
        return result.to("csr") if name == "mm" and result.layout == "csc" else result

    return function


def _added_product(name: str, *ranks: int) -> Callable[..., Any]:
    add = _products.sampled_addmm if "sampled" in name else _products.addmm

    def function(input: Any, mat1: Any, mat2: Any, *, beta: Any = 1, alpha: Any = 1) -> Any:
        _expect(name, ranks, input, mat1, mat2)
        return add(input, *_factors(mat1, mat2), beta=beta, alpha=alpha)

    return function


def _linear(input: Any, weight: Any, bias: Any = None) -> Any:
    product = _products.matmul(input, weight.t())
    return product if bias is None else product + bias


# Reductions. PyTorch takes no dimensions to mean all of them.


def _dims(dim: Any) -> Any:
    return None if dim is None or dim in ([], ()) else dim if isinstance(dim, int) else tuple(dim)


def _member(name: str) -> Callable[..., Tensor]:
    def function(input: Any, dim: Any = None, keepdim: bool = False, **dtype: Any) -> Any:
        return getattr(input, name)(_dims(dim), keepdim=keepdim, **dtype)

    return function


def _mean(input: Any, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Any:
    if not is_inexact(given := dtype or input.dtype):
        raise TypeError(f"mean: the dtype must be floating-point or complex, not {given}")
    return input.mean(_dims(dim), keepdim=keepdim, dtype=dtype)


def _sparse_sum(input: Any, dim: Any = None, *, dtype: Any = None) -> Any:
    """`reduce_stored` gives the same bits with a gradient and without, at the cost of a map from
    old entries to new. PyTorch's function need not."""
    a, dims = input if _dims(dim) is None else input.to("coo"), _dims(dim)
    if is_constant(a) and dtype is None:
        return computed(lambda own: sprat.reduce_stored(own, "sum", dims), [a])
    return _reductions.reduce_stored(a, "sum", dims, dtype=dtype)


def _softmax(function: Callable[..., Any], input: Any, dim: int, dtype: Any = None) -> Any:
    return function(input.astype(dtype, copy=False), dim)


# Selection and conversion


def _narrow(input: Any, dim: int, start: int, length: int) -> Any:
    dim = dimension("narrow", dim, input.ndim)
    size = input.shape[dim]
    first = start + size if start < 0 else start
    if first < 0 or length < 0 or first + length > size:
        raise IndexError(f"narrow: {length} places from {start} are not all among the {size}")
    return input[(*[slice(None)] * dim, slice(first, first + length))]


def _t(input: Any) -> Any:
    if input.ndim > 2:
        raise ValueError(f"t: it takes up to 2 dimensions, not {input.ndim}")
    return input.transpose(0, -1)


def _to_sparse(
    input: Any, *, layout: Any = None, blocksize: Any = None, dense_dim: int | None = None
) -> Any:
    if dense_dim not in (None, input.dense_dim):
        raise ValueError(f"to_sparse: dense_dim must stay {input.dense_dim}")
    sizes = None if blocksize is None else tuple(blocksize)
    return input.to(LAYOUTS.get(layout or torch.sparse_coo, layout), sizes)


def _to_layout(layout: str) -> Callable[..., Any]:
    def of_blocks(input: Any, blocksize: Any, dense_dim: int | None = None) -> Any:
        return _to_sparse(input, layout=layout, blocksize=blocksize, dense_dim=dense_dim)

    def of_elements(input: Any, dense_dim: int | None = None) -> Any:
        return of_blocks(input, None, dense_dim)

    return of_blocks if layout.startswith("b") else of_elements


def _sparse_mask(input: Any, mask: Any) -> Any:
    if tuple(input.shape) != tuple(mask.shape):
        raise ValueError(f"sparse_mask: shapes {tuple(input.shape)} and {mask.shape} differ")
    return _elementwise.sparse_mask(input, mask)


_BINARY = "add sub mul div pow maximum minimum eq ne lt le gt ge"

SPELLINGS: dict[str, Callable[..., Any]] = {
    **{name: getattr(_unary, name) for name in _unary.__all__},
    **{name: getattr(_elementwise, name) for name in _BINARY.split()},
    "conj_physical": _unary.conj,
    "relu": lambda input, inplace=False: _unary.relu(input, out=input if inplace else None),
    "sparse_mask": _sparse_mask,
    **{name: _product(name, 2, 2) for name in ("mm", "spmm")},
    **{name: _product(name) for name in ("matmul", "_sparse_mm")},
    "bmm": _product("bmm", 3, 3),
    "mv": _product("mv", 2, 1),
    **{name: _added_product(name, 2, 2) for name in ("addmm", "_sparse_addmm")},
    "addmv": _added_product("addmv", 2, 1),
    "baddbmm": _added_product("baddbmm", 3, 3),
    "sparse_sampled_addmm": _added_product("sampled_addmm"),
    "linear": _linear,
    "mean": _mean,
    "amax": _member("max"),
    "amin": _member("min"),
    **{name: _member(name) for name in ("sum", "prod", "argmax", "argmin", "count_nonzero")},
    "_sparse_sum": _sparse_sum,
    "_sparse_softmax": partial(_softmax, _reductions.softmax),
    "_sparse_log_softmax": partial(_softmax, _reductions.log_softmax),
    "select": SparseTensor.select,
    "select_copy": partial(SparseTensor.select, copy=True),
    "narrow": _narrow,
    "narrow_copy": lambda input, dim, start, length: _narrow(input, dim, start, length).copy(),
    "index_select": _moves.index_select,
    "cat": _moves.cat,
    "stack": _moves.stack,
    "kron": _moves.kron,
    "tril": lambda input, diagonal=0: _moves.tril(input, diagonal),
    "triu": lambda input, diagonal=0: _moves.triu(input, diagonal),
    "reshape": lambda input, shape: input.reshape(shape),
    "nonzero": SparseTensor.nonzero,
    "t": _t,
    "transpose": SparseTensor.transpose,
    "clone": SparseTensor.copy,
    "detach": SparseTensor.detach,
    "numel": lambda input: math.prod(input.shape),
    "_coalesce": lambda input: computed(sprat.SparseTensor.coalesce, [input]),
    "to_sparse": _to_sparse,
    **{f"to_sparse_{layout}": _to_layout(layout) for layout in LAYOUTS.values()},
}


def call(name: str, arguments: Sequence[Any], options: dict[str, Any]) -> Any:
    """With `out`, or in place if the name ends in an underscore."""
    options = dict(options)
    out = arguments[0] if name.endswith("_") else options.pop("out", None)
    return deliver(name, SPELLINGS[name.removesuffix("_")](*arguments, **options), out)


def answer(function: Any, arguments: Sequence[Any], options: dict[str, Any]) -> Any:
    """For one of PyTorch's functions that is given a sparse tensor of sprat's."""
    name = getattr(function, "__name__", "")
    is_known = name.removesuffix("_") in SPELLINGS and not hasattr(function, "overloadpacket")
    return call(name, arguments, options) if is_known else NotImplemented


def _method(name: str) -> Callable[..., Any]:
    def method(self: SparseTensor, *arguments: Any, **options: Any) -> Any:
        return call(name, (self, *arguments), options)

    method.__name__, method.__doc__ = name, f"As `torch.Tensor.{name}`."
    return method


for _name in SPELLINGS:
    if hasattr(Tensor, _name) and not hasattr(SparseTensor, _name):
        setattr(SparseTensor, _name, _method(_name))
