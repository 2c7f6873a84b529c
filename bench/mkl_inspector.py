"""MKL's products after `mkl_sparse_optimize`, which may copy the matrix into another format."""

import ctypes
import importlib.metadata
from ctypes import Structure, byref, c_double, c_float, c_int, c_void_p
from functools import cache
from typing import Any

import numpy as np

from bench.inputs import Array

_AS_IT_IS, _ROW_MAJOR, _MANY_CALLS = 10, 101, 100_000


class _Description(Structure):
    _fields_ = (("type", c_int), ("mode", c_int), ("diagonal", c_int))


class _Complex(Structure):
    _fields_ = (("real", c_double), ("imag", c_double))


_GENERAL = _Description(20, 0, 0)
KINDS: dict[str, tuple[str, Any]] = {
    "float32": ("s", c_float),
    "float64": ("d", c_double),
    "complex128": ("z", _Complex),
}


@cache
def _library() -> ctypes.CDLL:
    files = importlib.metadata.files("mkl") or ()
    return ctypes.CDLL(str(next(f for f in files if f.name.startswith("libmkl_rt.so")).locate()))


def _call(name: str, *arguments: Any) -> None:
    if status := getattr(_library(), f"mkl_sparse_{name}")(*arguments):
        raise RuntimeError(f"mkl_sparse_{name} gave status {status}")


def _address(array: Array) -> c_void_p:
    return c_void_p(array.ctypes.data)


class Product:
    """A call that gives `matrix @ x`, for SciPy's CSR with int32 indices and a contiguous `x`."""

    def __init__(self, matrix: Any, x: Array) -> None:
        letter, number = KINDS[x.dtype.name]
        self._operands, self._handle = (matrix, x), c_void_p()
        self._shape = (matrix.shape[0], *x.shape[1:])
        parts = matrix.indptr, matrix.indptr[1:], matrix.indices, matrix.data
        _call(f"{letter}_create_csr", byref(self._handle), 0, *matrix.shape, *map(_address, parts))
        start = self._handle, _AS_IT_IS, _GENERAL
        if x.ndim == 1:
            _call("set_mv_hint", *start, _MANY_CALLS)
            self._name, operand, self._last = f"{letter}_mv", [_address(x)], []
        else:
            width = x.shape[1]
            _call("set_mm_hint", *start, _ROW_MAJOR, width, _MANY_CALLS)
            operand = [_ROW_MAJOR, _address(x), width, width]  # type: ignore[list-item]
            self._name, self._last = f"{letter}_mm", [width]
        _call("optimize", self._handle)
        self._first = _AS_IT_IS, number(1), self._handle, _GENERAL, *operand, number(0)

    def __call__(self) -> Array:
        out = np.empty(self._shape, self._operands[1].dtype)
        _call(self._name, *self._first, _address(out), *self._last)
        return out

    def __del__(self) -> None:
        _call("destroy", self._handle)
