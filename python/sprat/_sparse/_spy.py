"""A picture of where a tensor's entries are."""

from __future__ import annotations

import base64
import html
import struct
import zlib

import numpy as np

from sprat import _core
from sprat._arguments import Array

SIDE = 256
"""The pixels along the picture's longer side."""


def as_html(tensor: _core.SparseTensor, caption: str) -> str | None:
    """None for a tensor that has no matrix to draw, so that a notebook shows its `repr`."""
    if tensor.batch_dim + tensor.sparse_dim < 2:
        return None
    counts = tensor.spy(SIDE, SIDE)
    if counts.size == 0:
        return None
    picture = as_png(counts)
    matrix = tensor.shape[: len(tensor.shape) - tensor.dense_dim][-2:]
    height, width = (max(SIDE * size // max(matrix), SIDE // 16) for size in matrix)
    return (
        f"<div><code>{html.escape(caption)}</code><br>"
        f'<img alt="The stored entries" width="{width}" height="{height}" '
        f'style="image-rendering: pixelated; border: 1px solid gray; height: {height}px" '
        f'src="data:image/png;base64,{base64.b64encode(picture).decode()}"></div>'
    )


def shades(counts: Array) -> Array:
    """Any entry at all shows, and denser cells are darker."""
    density = np.log1p(counts) / np.log1p(max(counts.max(), 1))
    return np.where(counts > 0, 176 * (1 - density), 255).astype(np.uint8)


def as_png(counts: Array) -> bytes:
    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    height, width = counts.shape
    header = struct.pack(">2I5B", width, height, 8, 0, 0, 0, 0)
    rows = np.pad(shades(counts), ((0, 0), (1, 0)))  # each starts with its filter, which is none
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(rows.tobytes()), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))
