"""Between torch tensors and the arrays that the core takes, without a copy.

A small call's time goes mostly on these crossings. So what they use of `torch` is imported by name:
Python cannot cache a lookup in a module that has a `__getattr__`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

import numpy as np
import torch
from torch import Tensor, from_numpy, get_num_threads

from sprat import _core
from sprat._arguments import Array, as_array, as_dtype, as_index
from sprat._exchange._torch import as_tensor
from sprat.torch._compat import uncompiled

_Function = TypeVar("_Function", bound=Callable[..., Any])

_NAMES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 complex128"
_DTYPES = {getattr(torch, name): as_dtype(name, "") for name in _NAMES.split()}
FLOATS = (torch.float32, torch.float64, torch.float16, torch.bfloat16)
_NUMBERS = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.complex128}
_REDUCTIONS = {"add": "sum", "mul": "prod", "multiply": "prod", "amax": "max", "amin": "min"}


class Deferred(Tensor):
    """A tensor whose elements may not have been computed."""

    def computed(self) -> Tensor:
        """An ordinary tensor, with the same derivatives."""
        raise NotImplementedError


def on_core(function: _Function) -> _Function:
    """It calls the core, on PyTorch's thread count. Dynamo cannot follow, so it breaks a graph."""

    @functools.wraps(function)
    def run(*arguments: Any, **options: Any) -> Any:
        before = _core.borrow_threads(get_num_threads())
        try:
            return function(*arguments, **options)
        finally:
            _core.borrow_threads(before)

    return cast("_Function", uncompiled(run))


def seed_or_drawn(seed: int | None = None) -> int:
    """The core has its own generator, which PyTorch's seeds by default."""
    return int(torch.randint(2**62, (), device="cpu")) if seed is None else seed


def to_array(tensor: Tensor) -> Array:
    """The same memory, unless the tensor is lazily conjugated or negated, or is complex32."""
    if not tensor.is_cpu:
        raise TypeError(f"this call needs its tensors on the CPU, but one is on {tensor.device}")
    dtype = _DTYPES.get(tensor.dtype)
    if dtype is None or tensor.is_conj() or tensor.is_neg() or not (address := tensor.data_ptr()):
        return _to_unusual_array(tensor.detach())
    # `Tensor.numpy` would forbid the tensor ever to be resized again.
    return _core.view_at(address, dtype, tensor.shape, tensor.stride(), tensor.untyped_storage())


def _to_unusual_array(tensor: Tensor) -> Array:
    if tensor.dtype is torch.complex32:
        return to_array(tensor.to(torch.complex64))
    if tensor.dtype not in _DTYPES:
        return as_array(tensor, "a tensor")
    if tensor.numel() == 0:
        return np.empty(tuple(tensor.shape), _DTYPES[tensor.dtype])
    return to_array(torch.empty(tensor.shape, dtype=tensor.dtype).copy_(tensor))


def to_tensor(array: Array) -> Tensor:
    return as_tensor(array) if array.dtype.kind == "V" else from_numpy(array)


def to_optional_array(tensor: Tensor | None) -> Array | None:
    return None if tensor is None else to_array(tensor)


def to_optional_tensor(array: Array | None) -> Tensor | None:
    return None if array is None else to_tensor(array)


def to_own_tensor(array: Array) -> Tensor:
    """A copy on PyTorch's memory, which a program may resize, unlike the core's."""
    return to_tensor(_core.unlocked(array)).clone(memory_format=torch.contiguous_format)


def to_fresh_array(tensor: Tensor) -> Array:
    """Of a result that is yet to be written. Touching its pages is faster if they are huge."""
    array = to_array(tensor)
    _core.advise_huge_pages(array)
    return array


def to_numpy_dtype(dtype: Any) -> Any:
    """A torch dtype as NumPy's. Anything else is left as it is."""
    if not isinstance(dtype, torch.dtype):
        return dtype
    return _DTYPES[dtype] if dtype in _DTYPES else to_array(torch.empty(0, dtype=dtype)).dtype


def to_torch_dtype(dtype: Any, name: str) -> torch.dtype:
    """From one of PyTorch's, or anything that `sprat` takes as one."""
    return dtype if isinstance(dtype, torch.dtype) else getattr(torch, as_dtype(dtype, name).name)


def as_dense(x: object, name: str) -> Tensor:
    """A tensor, from anything that `sprat` takes as an array. A number gives a 0-d one."""
    if isinstance(x, Tensor):
        if x.layout != torch.strided:
            raise TypeError(f"{name} must be a dense tensor, but has layout {x.layout}")
        return x.computed() if isinstance(x, Deferred) else x
    if type(x) in _NUMBERS:
        return torch.tensor(x, dtype=_NUMBERS[type(x)])
    return _copied(x, name)


@uncompiled
def _copied(x: object, name: str, convert: Callable[[object, str], Array] = as_array) -> Tensor:
    return to_tensor(np.array(convert(x, name)))


def as_index_tensor(index: object, name: str) -> Tensor:
    """As int32 or int64."""
    given = as_dense(index, name) if isinstance(index, Tensor) else _copied(index, name, as_index)
    if is_inexact(given.dtype) or given.dtype is torch.bool:
        raise TypeError(f"{name} must hold integers, not {given.dtype}")
    return given if given.dtype is torch.int32 else given.long()


def index_dtype_for(size: int) -> torch.dtype:
    """The narrowest for indices up to `size`."""
    return torch.int64 if size >= 2**31 else torch.int32


def plain_name(reduction: str) -> str:
    return _REDUCTIONS.get(reduction, reduction)


def promoted(tensors: Iterable[Tensor | None]) -> torch.dtype:
    """The dtype of a result, to which a 0-d tensor adds nothing unless there are only those."""
    given = [tensor for tensor in tensors if tensor is not None]
    dtypes = [tensor.dtype for tensor in given if tensor.dim()] or [given[0].dtype]
    return functools.reduce(torch.promote_types, dtypes)


def in_one_dtype(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    if a.dtype is b.dtype:
        return a, b
    dtype = torch.promote_types(a.dtype, b.dtype)
    return a.to(dtype), b.to(dtype)


def is_inexact(dtype: torch.dtype) -> bool:
    return dtype.is_floating_point or dtype.is_complex


def wide_dtype(dtype: torch.dtype) -> torch.dtype:
    """One that can count."""
    return torch.promote_types(dtype, torch.float32)


def wide(x: Tensor) -> Tensor:
    return x.to(wide_dtype(x.dtype))


def needs_gradient(*arguments: object) -> bool:
    for x in arguments:
        if getattr(x, "requires_grad", False):
            return torch.is_grad_enabled()
    return False
