"""Sparse @ dense."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np

import sprat
from bench.inputs import WIDTHS, Array, Input, features
from bench.peers import mkl, tensor, torch
from bench.race import Call, Case, Family, fits
from bench.reference import reduced_rows


def _peers(matrix: Any, values: Array, x: Array, reduce: str) -> dict[str, Call]:
    peers: dict[str, Call] = {}
    numpy_native = x.dtype.kind == "f"
    if reduce == "sum" and numpy_native:
        same = matrix.astype(x.dtype)
        peers["scipy"] = lambda: same @ x
        if mkl:
            peers["mkl"] = partial(mkl.dot_product_mkl, same, x)
    for index in ("int32", "int64") if torch else ():
        structure = (tensor(part.astype(index)) for part in (matrix.indptr, matrix.indices))
        a = torch.sparse_csr_tensor(*structure, tensor(values), matrix.shape)
        peers[f"torch reduce {index}"] = partial(torch.sparse.mm, a, tensor(x), reduce)
        if reduce == "sum" and numpy_native:
            peers[f"torch @ {index}"] = partial(torch.matmul, a, tensor(x))
    return peers


def product(source: Input, reduce: Any, width: int, dtype: Any = np.float32) -> Iterator[Case]:
    matrix = source.matrix.copy()
    itemsize = np.dtype(dtype).itemsize
    if not fits(max(matrix.shape) * width, itemsize=itemsize):
        return
    values = matrix.data.astype(dtype)
    matrix.data = values.astype(np.float32)
    a = sprat.csr(matrix.indptr, matrix.indices, values, matrix.shape)
    x = features(matrix.shape[1], width, dtype=dtype)
    yield Case(
        label=f"{np.dtype(dtype).name} x {width}",
        sprat=partial(sprat.matmul, a, x, reduce),
        peers=_peers(matrix, values, x, reduce),
        reference=reduced_rows(matrix, x, reduce),
        least_bytes=a.nbytes + sum(matrix.shape) * width * itemsize,
    )


def usual(reduce: str, source: Input) -> Iterator[Case]:
    for width in WIDTHS:
        yield from product(source, reduce, width)


def awkward(source: Input) -> Iterator[Case]:
    for width in (7, 41, 100, 602):
        yield from product(source, "sum", width)
    for dtype in (np.float64, ml_dtypes.bfloat16):
        yield from product(source, "sum", 64, dtype)


FAMILIES = [
    Family("sparse @ dense, sum", partial(usual, "sum"), floor=2.5, goal=4),
    Family("sparse @ dense, awkward shapes", awkward, floor=2, goal=4),
    Family("sparse @ dense, max", partial(usual, "max"), floor=3.5, goal=6),
]
