"""Files."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, Unpack, get_args, overload

import numpy as np

from sprat import _core
from sprat._arguments import (
    Array,
    Blocksize,
    Layout,
    Shape,
    as_blocksize,
    as_dim,
    as_int,
    as_layout,
    as_optional_dtype,
    as_optional_shape,
    as_size,
)
from sprat._io import _archives, _npz
from sprat._sparse._operands import Operand, as_operand
from sprat._sparse._tensor import SparseTensor

if TYPE_CHECKING:
    import numpy.typing as npt

__all__ = ["EdgeListOptions", "load", "save"]

Path: TypeAlias = str | os.PathLike[str]
Format: TypeAlias = Literal["mtx", "edgelist", "npz", "npy"]
Symmetry: TypeAlias = Literal["general", "symmetric", "skew-symmetric", "hermitian"]
Progress: TypeAlias = Callable[[float], object]

_MAGIC: dict[bytes, Format] = {b"PK\x03\x04": "npz", b"PK\x05\x06": "npz", b"\x93NUMPY": "npy"}


class EdgeListOptions(TypedDict, total=False):
    """What is not given is found from the file. Where that is in doubt, the error says so."""

    one_based: bool | None
    """Unless the file says, ids are taken as they are, with a warning if the smallest is 1."""
    undirected: bool | None
    """Stores both directions. An edge that is listed in both is one edge, and has one weight."""
    num_nodes: int | None
    """By default, up to the largest id."""
    shape: Shape | None
    """The rows and the columns, in place of `num_nodes`."""
    bipartite: bool | None
    """Whether sources and targets are two sets, as users and items are, each with its own ids."""
    adjacency: bool | None
    """Whether a row is instead a source, and then any number of its targets."""
    columns: Iterable[int | str] | None
    """The source's, the target's and perhaps the weight's: by name, or by position from 0."""
    header: bool | None
    """Whether the first row names the columns."""
    skip_rows: int
    """Lines to ignore at the top."""
    delimiter: str | None
    """One character. A space stands for any run of spaces and tabs."""
    decimal: str | None
    """The weights' decimal mark: a point, or a comma."""
    comments: str | None
    """A line that starts with any of these is ignored. By default, `#` and `%`."""


class _LoadOptions(EdgeListOptions, total=False):
    format: Format | None
    layout: Layout | None
    dtype: npt.DTypeLike | None
    blocksize: Blocksize | None
    member: str | None
    encoding: str | None
    max_bytes: int | None
    progress: Progress | None


@overload
def load(
    path: Path, *, renumber: Literal[False] = False, **options: Unpack[_LoadOptions]
) -> SparseTensor | Array: ...
@overload
def load(
    path: Path, *, renumber: Literal[True], **options: Unpack[_LoadOptions]
) -> tuple[SparseTensor, Any]: ...
def load(
    path: Path,
    *,
    format: Format | None = None,
    layout: Layout | None = "csr",
    dtype: npt.DTypeLike | None = None,
    blocksize: Blocksize | None = None,
    renumber: bool = False,
    member: str | None = None,
    encoding: str | None = None,
    max_bytes: int | None = None,
    progress: Progress | None = None,
    **edge_list: Unpack[EdgeListOptions],
) -> Any:
    """Read Matrix Market, an edge list, SciPy's `.npz` or NumPy's `.npy`, which may be packed.

    Symmetry is expanded and duplicates are added up. A dense file gives a NumPy array.

    Args:
        path: The file, which may be gzip, bzip2, xz, zip or tar. Its name does not matter.
        format: By default, the contents decide.
        layout: Any, or None for the file's own: as an `.npz` was saved, and COO for text. A sparse
            vector is always COO.
        dtype: By default float64 for real values, int64 for integers, complex128 for complex
            ones, and float32 ones for a file without values. An `.npz` keeps its own.
        blocksize: For "bsr" and "bsc".
        renumber: For an edge list whose ids are large or are names: number its nodes from 0, and
            return the matrix and an array of each node's id. With two sides, that is a pair of
            arrays, for the rows and for the columns.
        member: One of several files in an archive, or of several matrices in an `.npz`.
        encoding: Of text, such as "cp1252". By default UTF-8, or UTF-16 with a byte-order mark.
        max_bytes: The most that the file may unpack to. By default 128 MiB and 200 times its
            size, and for an `.npz` at least 4 GiB.
        progress: Called now and then with the share of a text file that is done.
        edge_list: See `EdgeListOptions`.
    """
    if format not in (None, *get_args(Format)):
        raise ValueError(f"load: format must be one of {get_args(Format)} or None, not {format!r}")
    for option, text in {"member": member, "encoding": encoding}.items():
        if not isinstance(text, str | None):
            raise TypeError(f"load: {option} must be a string, not {text!r}")
    wanted = as_layout("coo" if layout is None else layout, "load: layout")
    form = as_optional_dtype(dtype, "load: dtype"), as_blocksize(blocksize, "load: blocksize")
    edges = _as_edge_options(edge_list)
    name = os.fsdecode(path)
    whole = _archives.File(name, name, as_size(max_bytes, "load: max_bytes"), member)

    with _archives.unpacked(whole) as file:
        format = format or _binary_format(file.start())
        if file.member is not None and format != "npz":
            raise ValueError(f"load: {name} is not an archive, so it has no member")
        if format in ("npz", "npy"):
            if renumber or edge_list:
                raise ValueError(
                    f"load: {name} is .{format}, which takes no options for edge lists"
                )
            stored = _npz.read_npz(file) if format == "npz" else _npz.read_npy(file)
            if layout is not None or isinstance(stored, np.ndarray):
                return _wrapped(_core.as_asked(stored, file.name, wanted, *form))
            if dtype is not None or blocksize is not None:
                return _wrapped(_core.as_asked(stored, file.name, stored.layout, *form))
            return _wrapped(stored)

        source = file.path, file.name, file.max_bytes, encoding, format and format == "edgelist"
        loaded, ids, warning = _core.load_text(
            *source, wanted, *form, edges, bool(renumber), progress
        )
    if warning:
        warnings.warn(warning, stacklevel=2)
    return (_wrapped(loaded), _as_ids(ids)) if renumber else _wrapped(loaded)


def save(
    path: Path,
    a: object,
    *,
    symmetry: Symmetry = "general",
    pattern: bool = False,
    compress: bool = False,
    progress: Progress | None = None,
) -> None:
    """Write a sparse tensor or a dense array. If that fails, any file that was there stays whole.

    Args:
        path: Its extension gives the format. `.npz` holds any sparse tensor just as it is, and
            `.npy` any dense one. `.mtx` holds a vector or a matrix. `.csv`, `.tsv` and `.txt` are
            edge lists. After those of text, `.gz` compresses.
        a: Dense, or a sparse tensor of sprat, SciPy or PyTorch.
        symmetry: For `.mtx`: lists one triangle. It is an error if the other does not mirror it.
        pattern: For text: leaves out the values.
        compress: For `.npz`: smaller, and many times slower.
        progress: Called now and then with the share of a text file that is done.
    """
    name, contents = os.fsdecode(path), as_operand(a, "save: a")
    extension = os.path.splitext(name)[1].lower()
    if compress and extension != ".npz":
        raise ValueError("save: compress is for .npz; to compress text, end its name in .gz")
    if extension not in (".npz", ".npy"):
        _core.save_text(name, contents, str(symmetry), bool(pattern), progress)
    elif symmetry != "general" or pattern:
        raise ValueError(f"save: {extension} takes neither symmetry nor pattern")
    elif isinstance(contents, np.ndarray) != (extension == ".npy"):
        raise ValueError("save: .npz is for sparse tensors, and .npy for dense arrays")
    elif isinstance(contents, np.ndarray):
        _npz.write_npy(name, contents)
    else:
        _npz.write_npz(name, contents, compress)


def _wrapped(contents: Operand) -> SparseTensor | Array:
    return contents if isinstance(contents, np.ndarray) else SparseTensor(contents)


def _as_ids(ids: Any) -> Any:
    if isinstance(ids, tuple):
        return tuple(map(_as_ids, ids))
    return np.array(ids, object) if isinstance(ids, list) else ids


def _binary_format(start: bytes) -> Format | None:
    return next((name for magic, name in _MAGIC.items() if start.startswith(magic)), None)


def _as_edge_options(given: EdgeListOptions) -> _core.EdgeListOptions:
    for name in given.keys() - EdgeListOptions.__optional_keys__:
        raise TypeError(f"load() got an unexpected keyword argument {name!r}")
    delimiter, decimal = given.get("delimiter"), given.get("decimal")
    for mark in (decimal, delimiter):
        if mark is not None and (not isinstance(mark, str) or len(mark.encode()) != 1):
            raise ValueError(f"load: delimiter and decimal are one ASCII character, not {mark!r}")
    header, columns = given.get("header"), given.get("columns")
    if not isinstance(header, bool | None):
        raise TypeError(f"load: header must be True, False or None, not {header!r}")
    if isinstance(columns, str):
        raise TypeError(f"load: columns must be a list of names or positions, not {columns!r}")

    def flag(value: object) -> bool | None:
        return None if value is None else bool(value)

    return _core.EdgeListOptions(
        one_based=flag(given.get("one_based")),
        undirected=flag(given.get("undirected")),
        num_nodes=as_size(given.get("num_nodes"), "load: num_nodes"),
        columns=[c if isinstance(c, str) else as_dim(c, "load: a column") for c in columns or ()],
        header=header,
        skip_rows=as_int(given.get("skip_rows", 0), "load: skip_rows"),
        delimiter=delimiter,
        decimal=decimal,
        comments=given.get("comments"),
        bipartite=flag(given.get("bipartite")),
        shape=as_optional_shape(given.get("shape"), "load: shape"),
        adjacency=flag(given.get("adjacency")),
    )
