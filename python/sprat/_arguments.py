"""From what users pass to what the core takes. `name` is as in "matmul: b", to start an error."""

from __future__ import annotations

import importlib
import operator
import os
from collections.abc import Iterable
from typing import Any, Literal, Protocol, SupportsIndex, TypeAlias

import numpy as np
import numpy.typing as npt

from sprat import _core


class SupportsDLPack(Protocol):
    def __dlpack__(self, /, *args: Any, **kwargs: Any) -> Any: ...


Array: TypeAlias = npt.NDArray[Any]
ArrayLike: TypeAlias = npt.ArrayLike | SupportsDLPack
DType: TypeAlias = np.dtype[Any]
Layout: TypeAlias = Literal["csr", "csc", "bsr", "bsc", "coo"]
Reduce: TypeAlias = Literal[
    "sum", "mean", "prod", "max", "min", "add", "mul", "multiply", "amax", "amin"
]
Ties: TypeAlias = Literal["first", "share"]
Blocksize: TypeAlias = SupportsIndex | Iterable[SupportsIndex]
Dims: TypeAlias = SupportsIndex | tuple[SupportsIndex, ...] | list[int] | None
Number: TypeAlias = complex | np.number[Any] | np.bool
Shape: TypeAlias = Iterable[SupportsIndex]

_INT64 = np.iinfo(np.int64)
_DLPACK_HOST_DEVICES = (1, 3, 11)  # the CPU, and memory that CUDA or ROCm has pinned


def as_array(x: object, name: str, too_large: type[Exception] = ValueError) -> Array:
    """`x` as an array that the core can view: the same memory, unless its form needs a copy."""
    if type(x) is np.ndarray and _core.can_view(x):
        return x
    array = _as_numpy(_resolved(x), name)
    if _core.can_view(array):
        return array
    if isinstance(x, int):
        raise too_large(f"{name} is {x}, which does not fit in int64")
    dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
    distinct = array[(..., *(slice(None if stride else 1) for stride in array.strides))]
    if dtype.kind == "u" and dtype.itemsize > 1:
        if distinct.size and distinct.max() > _INT64.max:
            raise too_large(f"{name} holds {distinct.max()}, which does not fit in int64")
        dtype = np.dtype(np.int64)
    if not _core.has_dtype(dtype):
        raise TypeError(f"{name} must be an array of numbers, not {_describe(x, array)}")
    converted = distinct.astype(dtype, order="C")
    return converted if distinct.shape == array.shape else np.broadcast_to(converted, array.shape)


def as_index(x: object, name: str) -> Array:
    """As `as_array`, but a list without elements holds integers."""
    array = as_array(x, name, IndexError)
    if array.size == 0 and isinstance(x, list | tuple | range):
        return array.astype(np.int64)
    return array


def as_out(out: object, name: str) -> Array | None:
    """`out` as an array of the same memory, never a copy."""
    if out is None:
        return None
    if _resolved(out) is not out:
        raise ValueError(f"{name} is a lazily negated or conjugated view, which cannot be written")
    if not isinstance(out, np.ndarray) and not hasattr(out, "__dlpack__"):
        try:
            out = memoryview(out)  # type: ignore[arg-type]
        except TypeError:
            raise TypeError(f"{name} must be an array, not {type(out).__name__}") from None
    array = _as_numpy(out, name)
    if not _core.has_dtype(array.dtype):
        raise TypeError(f"{name} has dtype {array.dtype}, which sprat cannot write")
    if not _core.can_view(array):
        raise ValueError(f"{name} is not aligned to its elements")
    return array


def as_reduce(reduce: object, name: str) -> str:
    if not isinstance(reduce, str):
        raise TypeError(f"{name} must be a string, such as 'sum', not {reduce!r}")
    return reduce


def for_mean(values: Array, reduce: object, *partners: DType) -> Array:
    """As float64 if a mean is to be taken of integers, which the core would round down."""
    if reduce != "mean" or any(dtype.kind not in "biu" for dtype in (values.dtype, *partners)):
        return values
    return values.astype(np.float64)


def shares_ties(ties: object, name: str) -> bool:
    if ties not in ("first", "share"):
        raise ValueError(f"{name} must be 'first' or 'share', not {ties!r}")
    return ties == "share"


def as_layout(layout: object, name: str) -> str:
    if not isinstance(layout, str):
        raise TypeError(f"{name} must be a string, such as 'csr', not {layout!r}")
    return layout


def as_number(x: object, name: str) -> complex:
    """A Python bool, int, float or complex, from one of those or from any 0-d array."""
    array = as_array(x, name)
    if array.ndim:
        raise TypeError(f"{name} must be a number, but has shape {array.shape}")
    number: complex = array.item()
    return number


def is_python_number(x: object) -> bool:
    """NumPy's scalars are not, since they have a dtype that takes part in promotion."""
    return isinstance(x, int | float | complex) and not isinstance(x, np.generic)


def as_dtype(dtype: npt.DTypeLike, name: str) -> DType:
    if isinstance(dtype, str) and dtype == "bfloat16":
        importlib.import_module("ml_dtypes")  # which gives NumPy that name
    resolved = np.dtype(dtype)
    if not _core.has_dtype(resolved):
        raise TypeError(f"{name} is {resolved}, which sprat does not have")
    return resolved


def as_optional_dtype(dtype: npt.DTypeLike | None, name: str) -> DType | None:
    return None if dtype is None else as_dtype(dtype, name)


def as_size(size: SupportsIndex | None, name: str) -> int | None:
    return None if size is None else as_int(size, name)


def as_int(number: SupportsIndex, name: str, too_large: type[Exception] = ValueError) -> int:
    try:
        value = operator.index(number)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {number!r}") from None
    if not -(2**63) <= value < 2**63:
        raise too_large(f"{name} does not fit in int64: {value}")
    return value


def as_seed(seed: SupportsIndex | None, name: str) -> int:
    """As the core takes it. None gives another each time."""
    return int.from_bytes(os.urandom(8)) if seed is None else as_int(seed, name) % 2**64


def as_dim(dim: SupportsIndex, name: str) -> int:
    value = as_int(dim, name)
    if abs(value) >= 2**31:
        raise IndexError(f"{name} {value} is out of range")
    return value


def as_dims(dim: Dims, name: str) -> tuple[int, ...] | None:
    if dim is None:
        return None
    return tuple(as_dim(each, name) for each in (dim if isinstance(dim, tuple | list) else [dim]))


def dim_or_axis(name: str, dim: Any, axis: Any) -> Any:
    if dim is not None and axis is not None:
        raise TypeError(f"{name}: give dim or axis, not both")
    return axis if dim is None else dim


def as_shape(shape: Shape, name: str) -> tuple[int, ...]:
    if not isinstance(shape, Iterable):
        raise TypeError(f"{name} must be a sequence of sizes, not {shape!r}")
    return tuple(as_int(size, f"{name} has a size that") for size in shape)


def as_optional_shape(shape: Shape | None, name: str) -> tuple[int, ...] | None:
    return None if shape is None else as_shape(shape, name)


def as_blocksize(blocksize: Blocksize | None, name: str) -> tuple[int, ...] | None:
    """One number stands for a square block."""
    if blocksize is None:
        return None
    sides = as_shape(blocksize if isinstance(blocksize, Iterable) else [blocksize] * 2, name)
    if len(sides) != 2:
        raise ValueError(f"{name} must be (rows, columns), not {sides}")
    return sides


def _resolved(x: Any) -> object:
    """DLPack would drop the bits by which torch negates and conjugates lazily."""
    return x.resolve_conj().resolve_neg() if hasattr(x, "resolve_neg") else x


def _as_numpy(x: Any, name: str) -> Array:
    if isinstance(x, np.ma.MaskedArray) and np.ma.is_masked(x):
        raise TypeError(f"{name} has masked elements; give them a value with .filled()")
    if isinstance(x, np.ndarray) or not hasattr(x, "__dlpack__"):
        try:
            return np.asarray(x)
        except ValueError as error:
            raise ValueError(f"{name} is not a rectangular array: {error}") from None
        except TypeError as error:
            raise TypeError(f"{name} must be a dense array, not {type(x).__name__}") from error
    if getattr(x, "requires_grad", False):
        raise TypeError(
            f"{name} requires a gradient, which only sprat.torch records; or pass its .detach()"
        )
    try:
        if x.__dlpack_device__()[0] not in _DLPACK_HOST_DEVICES:
            raise BufferError("it is not on the CPU")
        if "bfloat16" in str(getattr(x, "dtype", "")):
            array = _core.bfloat16_from_dlpack(x)
            if array is not None:
                return array
        return np.from_dlpack(x)
    except (BufferError, RuntimeError, ValueError) as error:
        raise TypeError(f"{name} cannot be read as a dense array: {error}") from error


def _describe(x: object, array: Array) -> str:
    return type(x).__name__ if array.ndim == 0 and array.dtype == object else f"{array.dtype}"
