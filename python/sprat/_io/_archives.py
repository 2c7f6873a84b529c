"""Files inside archives, and compressions other than gzip, which the core reads itself.

What is wanted is copied to a temporary file, since the readers need one that they can open.
"""

from __future__ import annotations

import bz2
import contextlib
import errno
import gzip
import lzma
import os
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import IO, NamedTuple

from sprat import _core

_GZIP, _XZ, _ZIP, _NPY = b"\x1f\x8b", b"\xfd7zXZ", b"PK\x03\x04", b"\x93NUMPY"
_ZSTD = b"\x28\xb5\x2f\xfd"
_BZIP2 = re.compile(rb"BZh\d(1AY|\x17rE)")
_DAMAGE = (EOFError, RuntimeError, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error)
_BLOCK = 1 << 20
_MOST_LAYERS = 8
"""An archive can be made to hold itself."""


class File(NamedTuple):
    path: str
    name: str
    """For errors."""
    max_bytes: int | None
    """The most that it may unpack to."""
    member: str | None
    """The caller's choice among several, until that is made."""

    def start(self) -> bytes:
        """Its first bytes. A pipe has none, since it can be read only once."""
        if not os.path.isfile(self.path):
            return b""
        with open(self.path, "rb") as file:
            return file.read(512)


@contextlib.contextmanager
def unpacked(file: File) -> Iterator[File]:
    """The file that holds the matrix, which is this one unless it is packed."""
    with contextlib.ExitStack() as cleanup:
        whole = file
        for _ in range(_MOST_LAYERS):
            with _refusing_damage(file), contextlib.ExitStack() as opened:
                if (found := _next_layer(file, opened)) is None:
                    break
                file = _copied(*found, whole, cleanup)
        else:
            raise ValueError(f"load: {whole.name} is packed {_MOST_LAYERS} times over; unpack it")
        yield file


@contextlib.contextmanager
def _refusing_damage(file: File) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, OSError) as error:
        # A damaged offset gives EINVAL. Any other number is the system's own failure.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise ValueError(f"load: {file.name} is truncated or corrupt: {error}") from error


_Found = tuple[Iterator[bytes], File] | None


def _next_layer(file: File, opened: contextlib.ExitStack) -> _Found:
    start = file.start()
    if start.startswith(_ZSTD):
        raise ValueError(f"load: {file.name} is compressed with zstd; unpack it, or use gzip")
    if _is_tar(start):
        return _from_tar(file, opened)
    if start.startswith(_ZIP):
        return _from_zip(file, opened)
    if start.startswith(_GZIP) and not _is_gzipped_text(file):
        return _blocks(opened.enter_context(gzip.GzipFile(file.path))), file
    if start.startswith(_XZ) or _BZIP2.match(start):
        stream = opened.enter_context(open(file.path, "rb"))  # noqa: SIM115
        return _every_stream(stream, is_xz=start.startswith(_XZ)), file
    return None


def _blocks(stream: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    return iter(partial(stream.read, _BLOCK), b"")


def _every_stream(packed: IO[bytes], *, is_xz: bool) -> Iterator[bytes]:
    """`bz2.open` and `lzma.open` end in silence at a later stream that they cannot read."""
    data = packed.read(_BLOCK)
    while data:
        stream = lzma.LZMADecompressor(lzma.FORMAT_XZ) if is_xz else bz2.BZ2Decompressor()
        while not stream.eof:
            if stream.needs_input and not (data := data or packed.read(_BLOCK)):
                raise EOFError("it ends within a stream")
            yield stream.decompress(data, _BLOCK)
            data = b""
        data = stream.unused_data or packed.read(_BLOCK)
        while is_xz and data.startswith(b"\0"):  # xz allows zeros after a stream
            data = data.lstrip(b"\0") or packed.read(_BLOCK)


def _is_gzipped_text(file: File) -> bool:
    try:
        with gzip.open(file.path) as stream:
            start = stream.read(512)
    except (*_DAMAGE, OSError):
        return True  # and the core says what is wrong
    is_binary = start.startswith((_GZIP, _XZ, _ZIP, _ZSTD, _NPY)) or _BZIP2.match(start)
    return not (is_binary or _is_tar(start))


def _is_tar(start: bytes) -> bool:
    return start[257:263] in (b"ustar\0", b"ustar ") and b"\0" in start[:257]


def _from_tar(file: File, opened: contextlib.ExitStack) -> _Found:
    archive = opened.enter_context(tarfile.open(file.path, "r:"))  # noqa: SIM115
    name, inner = _choose(file, [member.name for member in archive if member.isfile()])
    stream = archive.extractfile(name)
    assert stream is not None
    return _blocks(stream), inner


def _from_zip(file: File, opened: contextlib.ExitStack) -> _Found:
    archive = opened.enter_context(zipfile.ZipFile(file.path))
    names = [member.filename for member in archive.infolist() if not member.is_dir()]
    if _is_npz(names) and file.member not in names:
        return None
    if "[Content_Types].xml" in names or "mimetype" in names:
        raise ValueError(f"load: {file.name} is a spreadsheet or a document; save it as CSV")
    name, inner = _choose(file, names)
    return _blocks(opened.enter_context(archive.open(name))), inner


def _is_npz(names: list[str]) -> bool:
    """It has only arrays, or has those of a matrix among other files."""
    arrays = [name for name in names if name.endswith(".npy") and "/" not in name]
    has_matrix = any(name.endswith(("format.npy", "indptr.npy")) for name in arrays)
    return has_matrix or 0 < len(arrays) == len(names)


def _choose(file: File, names: list[str]) -> tuple[str, File]:
    """The one that is asked for, or the only one with data, or SuiteSparse's or KONECT's matrix."""
    data = [name for name in names if not _is_clutter(PurePosixPath(name))]
    member = None
    if file.member is None:
        found = [name for name in data if _is_by_convention(PurePosixPath(name), names)] or data
    elif file.member in names:
        found = [file.member]
    else:
        found = [name for name in names if PurePosixPath(name).name == file.member]
        if not found and len(data) == 1 and _has_members(PurePosixPath(data[0])):
            found, member = data, file.member
    if len(found) == 1:
        return found[0], file._replace(name=f"{file.name}/{found[0]}", member=member)
    shown = ", ".join(map(repr, data[:12])) + (" and more" if len(data) > 12 else "")
    raise ValueError(f"load: {file.name} holds {shown or 'no data'}; set member to the one to read")


def _is_clutter(path: PurePosixPath) -> bool:
    is_prose = path.name.lower().partition(".")[0] in ("readme", "license", "licence")
    return path.name.startswith(".") or (is_prose and path.suffix not in (".csv", ".tsv"))


def _has_members(path: PurePosixPath) -> bool:
    return not {".npz", ".zip", ".tar", ".tgz"}.isdisjoint(path.suffixes)


def _is_by_convention(path: PurePosixPath, names: list[str]) -> bool:
    """SuiteSparse has `name/name.mtx`, and KONECT has `out.name` beside `meta.name`."""
    kind, _, name = path.name.partition(".")
    if kind == "out":
        return name == path.parent.name or any(
            PurePosixPath(other) == path.with_name(f"meta.{name}") for other in names
        )
    return path.name == f"{path.parent.name}.mtx"


def _copied(
    blocks: Iterator[bytes], file: File, whole: File, cleanup: contextlib.ExitStack
) -> File:
    """The limit is always on what has come of the `whole` file, however deeply it is packed."""
    path = os.path.join(cleanup.enter_context(tempfile.TemporaryDirectory()), "unpacked")
    check = partial(_core.expect_within_limit, whole.name, os.path.getsize(whole.path))
    with open(path, "wb") as copy:
        for block in blocks:
            check(copy.tell() + len(block), whole.max_bytes)
            copy.write(block)
    return file._replace(path=path, max_bytes=check(0, whole.max_bytes))
