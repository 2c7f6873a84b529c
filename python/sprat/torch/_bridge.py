"""Between torch tensors and the arrays that the core takes, without a copy.

A small call's time goes mostly on these crossings. So what they use of `torch` is imported by name:
Python cannot cache a lookup in a module that has a `__getattr__`.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor, from_numpy, get_num_threads
from torch.autograd import forward_ad

from sprat import _core
from sprat._arguments import Array, as_array, as_index
from sprat._torch import as_tensor

_NAMES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 complex128"
_DTYPES = {getattr(torch, name): np.dtype(name) for name in _NAMES.split()}
_NUMBERS = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.complex128}
_REDUCTIONS = {"add": "sum", "mul": "prod", "multiply": "prod", "amax": "max", "amin": "min"}


def in_forward_mode() -> bool:
    return forward_ad._current_level >= 0


def to_array(tensor: Tensor) -> Array:
    """The same memory, unless the tensor is lazily conjugated or negated, or is complex32."""
    if not tensor.is_cpu:
        raise TypeError(f"sprat.torch takes tensors on the CPU, but one is on {tensor.device}")
    if forward_ad._current_level >= 0 and forward_ad.unpack_dual(tensor).tangent is not None:
        raise TypeError("sprat.torch has no forward-mode derivatives, but a tensor has a tangent")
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


def or_empty(tensor: Tensor | None, like: Tensor) -> Tensor:
    """An operator cannot return None."""
    return like.new_empty(0) if tensor is None else tensor


def to_numpy_dtype(dtype: Any) -> Any:
    """A torch dtype as NumPy's. Anything else is left as it is."""
    if not isinstance(dtype, torch.dtype):
        return dtype
    return _DTYPES[dtype] if dtype in _DTYPES else to_array(torch.empty(0, dtype=dtype)).dtype


def as_dense(x: object, name: str) -> Tensor:
    """A tensor, from anything that `sprat` takes as an array. A number gives a 0-d one."""
    if isinstance(x, Tensor):
        if x.layout != torch.strided:
            raise TypeError(f"{name} must be a dense tensor, but has layout {x.layout}")
        return x
    if type(x) in _NUMBERS:
        return torch.tensor(x, dtype=_NUMBERS[type(x)])
    return to_tensor(np.array(as_array(x, name)))


def as_index_tensor(index: object, name: str) -> Tensor:
    return as_dense(index if isinstance(index, Tensor) else as_index(index, name), name)


def arg_dtype_for(entries: int, is_returned: bool) -> torch.dtype:
    """One that only the backward pass reads is as narrow as it can be."""
    return torch.int64 if is_returned or entries >= 2**31 else torch.int32


def plain_name(reduction: str) -> str:
    return _REDUCTIONS.get(reduction, reduction)


def follow_threads() -> None:
    _core.set_num_threads(get_num_threads())


def promoted(tensors: Iterable[Tensor | None]) -> torch.dtype:
    """The dtype of a result, to which a 0-d tensor adds nothing unless there are only those."""
    given = [tensor for tensor in tensors if tensor is not None]
    dtypes = [tensor.dtype for tensor in given if tensor.dim()] or [given[0].dtype]
    return reduce(torch.promote_types, dtypes)


def wide(x: Tensor) -> Tensor:
    """In a dtype that can count."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


def as_half_complex(result: Tensor) -> Tensor:
    """NumPy has no complex32, so that is worked out as complex64, and rounded once, here."""
    narrower = {torch.complex64: torch.complex32, torch.float32: torch.float16}
    return result.to(narrower.get(result.dtype, result.dtype))


def like(gradient: Tensor, operand: Tensor) -> Tensor:
    """The gradient of a real operand is real, even if the result was complex."""
    return (gradient if operand.is_complex() else gradient.real).to(operand.dtype)
