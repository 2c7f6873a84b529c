"""SciPy's `.npz` and NumPy's `.npy`. Nothing is unpickled, and every index is checked.

What SciPy cannot hold has the format "sprat", which it refuses rather than misreads, and a
`version`. Every version that was released must go on loading.
"""

from __future__ import annotations

import contextlib
import math
import os
import re
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from sprat import _core
from sprat._arguments import Array, as_array, as_dtype, as_index
from sprat._exchange._foreign import compressed_as_given
from sprat._io._archives import File

VERSION = 1
MOST_INFLATION = 1032
"""The most bytes that deflate can make of one."""
FREE_BYTES = 4 << 30
"""What any `.npz` may unpack to. An array of one value compresses far better than text does."""

_DAMAGE = (
    *(ValueError, TypeError, IndexError, EOFError, OverflowError, SyntaxError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError),
)


def read_npy(file: File) -> Array:
    with open(file.path, "rb") as stream, _refusing(file.name):
        return as_array(_read_array(stream, os.path.getsize(file.path), "the array"), "the array")


def read_npz(file: File) -> _core.SparseTensor:
    with open(file.path, "rb") as stream, _refusing(file.name), zipfile.ZipFile(stream) as archive:
        return _tensor_in(_Members(archive, file))


def write_npy(path: str, array: Array) -> None:
    if array.dtype.name == "bfloat16":
        raise TypeError("save: .npy has no bfloat16; use .astype('float32') first")
    write_whole(path, lambda file: np.save(file, array, allow_pickle=False))


def write_npz(path: str, tensor: _core.SparseTensor, compress: bool) -> None:
    arrays = _arrays_of(tensor)
    write_whole(path, lambda file: (np.savez_compressed if compress else np.savez)(file, **arrays))


def write_whole(path: str, write: Callable[[IO[bytes]], object]) -> None:
    """If `write` fails, any file that was there stays whole."""
    draft = _core.AtomicFile(path)
    try:
        with open(draft.descriptor, "wb", closefd=False) as file:
            write(file)
        draft.commit()
    finally:
        draft.discard()


def _arrays_of(tensor: _core.SparseTensor) -> dict[str, Any]:
    layout, values, indices = tensor.layout, tensor.values, tensor.indices
    arrays: dict[str, Any] = {"shape": np.array(tensor.shape, np.int64), "data": values}
    if layout != "coo":
        arrays |= {"indptr": tensor.indptr, "indices": indices}
    elif len(indices) == 2:
        arrays |= {"row": indices[0], "col": indices[1]}
    else:
        arrays |= {"coords": indices}

    is_half = values.dtype.name in ("float16", "bfloat16")
    is_plain = tensor.shape and not (tensor.batch_dim or tensor.dense_dim)
    if is_plain and layout != "bsc" and not is_half:
        return arrays | {"format": layout.encode(), "_is_array": True}
    return arrays | {
        "format": b"sprat",
        "version": VERSION,
        "layout": layout.encode(),
        "dtype": values.dtype.name.encode(),
        "data": values.view(np.uint16) if is_half else values,
    }


@contextlib.contextmanager
def _refusing(path: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cause = str(error).removeprefix(f"load: {path}: ") or "the file is truncated"
        raise ValueError(f"load: {path}: {cause}") from error
    except OSError as error:  # as from a seek to a damaged offset
        raise ValueError(f"load: {path}: it cannot be read to its end: {error}") from error


def _read_array(file: IO[bytes], size: int, name: str) -> Array:
    """NumPy would allocate whatever the header claims."""
    is_first = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(file)
    if dtype.hasobject:
        raise ValueError(f"{name} holds pickled objects, which sprat never loads")
    if math.prod(shape) * max(dtype.itemsize, 1) > size - file.tell():
        raise ValueError(f"truncated: {name} has too few bytes for its shape {shape}")
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


class _Members:
    """The arrays of one matrix. Where a file has several, their names start as `adj_data` does."""

    def __init__(self, archive: zipfile.ZipFile, file: File) -> None:
        self._archive, self._size = archive, os.path.getsize(file.path)
        every = [name.removesuffix(".npy") for name in archive.namelist()]
        self.prefix = _prefix_among(every, file.member)
        self.names = [n.removeprefix(self.prefix) for n in every if n.startswith(self.prefix)]
        claimed = sum(m.file_size for m in archive.infolist() if m.filename.startswith(self.prefix))
        if claimed > FREE_BYTES or file.max_bytes is not None:
            _core.expect_within_limit(file.name, self._size, claimed, file.max_bytes)

    def __getitem__(self, name: str) -> Array:
        if f"{self.prefix}{name}.npy" not in self._archive.namelist():
            raise ValueError(
                f"it is not a sparse matrix's .npz: it has no {name!r}, only {self.names[:8]}"
            )
        member = self._archive.getinfo(f"{self.prefix}{name}.npy")
        inflation = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: MOST_INFLATION}
        if member.compress_type not in inflation:
            raise ValueError(f"{name} is compressed in a way that NumPy does not write")
        size = min(member.file_size, self._size * inflation[member.compress_type])
        with self._archive.open(member) as file:
            array = _read_array(file, size, name)
            if file.read(1):  # only at the end is the checksum compared
                raise ValueError(f"{name} has more bytes than its shape {array.shape} needs")
            return array

    def index(self, name: str) -> Array:
        array = as_index(self[name], name)
        if array.dtype.kind not in "iu":
            raise ValueError(f"{name} must hold integers, not {array.dtype}")
        return array

    def text(self, name: str) -> str:
        value = self[name].item()
        return value.decode() if isinstance(value, bytes) else str(value)


def _prefix_among(names: list[str], member: str | None) -> str:
    prefixes = [name.removesuffix("indptr") for name in names if name.endswith("indptr")]
    matrices = {prefix.rstrip("_."): prefix for prefix in prefixes}
    if member is None and ("format" in names or len(matrices) < 2):
        return "" if "format" in names or not prefixes else prefixes[0]
    if member not in matrices:
        raise ValueError(f"it holds the matrices {[*matrices]}; set member to the one to read")
    return matrices[member]


def _layout_of(members: _Members) -> str:
    """Arrays that were saved one by one are CSR, unless their names or their sizes say CSC."""
    if "format" in members.names or "indptr" not in members.names:
        return members.text("format")
    fits_rows = members.index("indptr").size - 1 in members.index("shape")[:1]
    return "csr" if fits_rows and "csc" not in re.split("[_.]", members.prefix.lower()) else "csc"


def _tensor_in(members: _Members) -> _core.SparseTensor:
    layout, values = _layout_of(members), members["data"]
    if layout == "sprat":
        if (version := members["version"].item()) != VERSION:
            raise ValueError(
                f"it is in format {version}, but this sprat reads only format {VERSION}; upgrade it"
            )
        layout, dtype = members.text("layout"), as_dtype(members.text("dtype"), "dtype")
        if dtype.name in ("float16", "bfloat16"):
            values = values.astype(np.uint16, casting="equiv").view(dtype)
    shape, values = tuple(members.index("shape").tolist()), as_array(values, "data")

    if layout == "dia":
        return _from_diagonals(members.index("offsets"), values, shape)
    if layout == "coo":
        if "coords" in members.names:
            return _core.coo(members.index("coords"), values, shape, None, True)
        indices = np.stack([members.index("row"), members.index("col")])
        return _core.coo(indices, values, shape, None, True)
    indptr, indices = members.index("indptr"), members.index("indices")
    if layout == "csr" and len(shape) == 1:  # SciPy's vector
        row = compressed_as_given(layout, indptr, indices, values, (1, *shape), None)
        return _core.coo(row.indices[None], row.values, shape, None, True)
    if indptr.ndim == 1 and indptr.size and len(indices) == len(values) > indptr[-1] >= 0:
        indices, values = indices[: indptr[-1]], values[: indptr[-1]]  # SciPy allows spare room
    return compressed_as_given(layout, indptr, indices, values, shape, None)


def _from_diagonals(offsets: Array, data: Array, shape: tuple[int, ...]) -> _core.SparseTensor:
    """`data[k, j]` is in column `j`, `offsets[k]` above the diagonal. Zeros are only padding."""
    if len(shape) != 2 or data.ndim != 2 or offsets.shape != data.shape[:1]:
        raise ValueError(f"offsets {offsets.shape} and data {data.shape} do not make a DIA matrix")
    diagonals, columns = np.nonzero(data[:, : shape[1]])
    rows = columns - offsets.astype(np.int64)[diagonals]
    inside = (rows >= 0) & (rows < shape[0])
    indices = np.stack([rows, columns])[:, inside]
    return _core.coo(indices, data[diagonals, columns][inside], shape, None, True)
