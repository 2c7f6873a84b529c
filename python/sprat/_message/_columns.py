"""Which columns of a flat row the features of a shape are."""

from __future__ import annotations

import functools
import math

import numpy as np

from sprat._arguments import Array
from sprat._message._expressions import Columns, is_every_column

Shape = tuple[int, ...]


def numbered(shape: Shape, first: int = 0) -> Array:
    return np.arange(first, first + math.prod(shape)).reshape(shape)


@functools.lru_cache(256)
def broadcast_columns(shape: Shape, larger: Shape) -> Columns:
    return None if shape == larger else np.broadcast_to(numbered(shape), larger).flatten()


@functools.lru_cache(256)
def view_columns(shape: Shape, strides: Shape, offset: int, width: int) -> Columns:
    """Of a strided view of a row of that `width`."""
    places = np.full(shape, offset)
    for steps, stride in zip(np.indices(shape, sparse=True), strides, strict=True):
        places += steps * stride
    columns = places.flatten()
    return None if is_every_column(columns, width) else columns
