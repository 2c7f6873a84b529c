"""Sparse @ dense, and the sampled product."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np
import scipy.sparse

import sprat
from bench import mkl_inspector
from bench.inputs import WIDTHS, Array, Input, features
from bench.peers import mkl, tensor, torch, torch_csr
from bench.race import Call, Case, Family, Reference, SparseReference, fits
from bench.reference import reduced_rows

MOST_BLOCK_ELEMENTS = 8_000_000


def product_peers(matrix: Any, values: Array, x: Array, reduce: str) -> dict[str, Call]:
    peers: dict[str, Call] = {}
    numpy_native = x.dtype.kind in "fc"
    if reduce == "sum" and numpy_native:
        same = matrix.astype(x.dtype)
        peers["scipy"] = lambda: same @ x
        if mkl:
            peers["mkl"] = partial(mkl.dot_product_mkl, same, x)
            peers["mkl optimized"] = mkl_inspector.Product(same, x)
    for index in ("int32", "int64") if torch else ():
        structure = (tensor(part.astype(index)) for part in (matrix.indptr, matrix.indices))
        a = torch.sparse_csr_tensor(*structure, tensor(values), matrix.shape)
        if x.ndim == 2 and x.dtype.kind != "c":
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
        peers=product_peers(matrix, values, x, reduce),
        reference=reduced_rows(matrix, x, reduce),
        least_bytes=a.nbytes + sum(matrix.shape) * width * itemsize,
        entries=matrix.nnz,
    )


def sampled(source: Input) -> Iterator[Case]:
    """The right operand is column-major, as it is in attention: `x @ y.T`."""
    matrix = source.matrix
    c, (rows, columns) = sprat.sparse(matrix), matrix.tocoo().coords
    for width in WIDTHS:
        if not fits(max(matrix.shape) * width):
            continue
        x, y = features(matrix.shape[0], width), features(matrix.shape[1], width)[::-1].copy()
        expected = matrix.astype(np.float64)
        for part in np.array_split(np.arange(matrix.nnz), 1 + matrix.nnz * width // 2**22):
            expected.data[part] += np.einsum(
                "ij,ij->i", x[rows[part]], y[columns[part]], dtype=np.float64
            )
        yield Case(
            label=f"float32 x {width}",
            sprat=partial(sprat.sampled_addmm, c, x, y.T),
            peers={
                f"torch {index}": partial(
                    torch.sparse.sampled_addmm, theirs, tensor(x), tensor(y).T
                )
                for index, theirs in torch_csr(matrix).items()
            },
            reference=SparseReference(expected, 1e-6 * width),
            least_bytes=c.nbytes + matrix.data.nbytes + x.nbytes + y.nbytes,
        )


def blocks(source: Input) -> Iterator[Case]:
    """The input's pattern, with a dense block at each entry. Of a large one, it takes a corner."""
    for side in (4, 8, 16, 32):
        grid = source.matrix
        while grid.nnz * side**2 > MOST_BLOCK_ELEMENTS:
            grid = grid[: grid.shape[0] * 3 // 4, : grid.shape[1] * 3 // 4]
        shape = (grid.shape[0] * side, grid.shape[1] * side)
        parts = (grid.indptr, grid.indices, features(grid.nnz, side, side))
        matrix = scipy.sparse.bsr_array(parts[::-1], shape)
        a, x = sprat.bsr(*parts, shape), features(shape[1], 64)
        peers: dict[str, Call] = {"scipy": partial(matrix.__matmul__, x)}
        if mkl:
            peers["mkl"] = partial(mkl.dot_product_mkl, matrix, x)
        for index in ("int32", "int64") if torch else ():
            structure = (tensor(part.astype(index)) for part in parts[:2])
            theirs = torch.sparse_bsr_tensor(*structure, tensor(parts[2]), shape)
            peers[f"torch {index}"] = partial(torch.matmul, theirs, tensor(x))
        some = np.array([0, 31, 63])
        wide = x[:, some].astype(np.float64)
        yield Case(
            label=f"{side} x {side}, by 64",
            sprat=partial(sprat.matmul, a, x),
            peers=peers,
            reference=Reference(matrix @ wide, 4e-6 * (abs(matrix) @ abs(wide)), some),
            least_bytes=a.nbytes + sum(shape) * 64 * 4,
        )


def tiny(source: Input) -> Iterator[Case]:
    """The 32 x 32 corner of the input, where the call itself is most of the time."""
    corner = Input(source.name, source.is_graph, lambda: source.matrix[:32, :32])
    yield from product(corner, "sum", 8)


def usual(reduce: str, source: Input) -> Iterator[Case]:
    for width in WIDTHS:
        yield from product(source, reduce, width)


def awkward(source: Input) -> Iterator[Case]:
    for width in (7, 41, 100, 602):
        yield from product(source, "sum", width)
    for dtype in (np.float64, ml_dtypes.bfloat16):
        yield from product(source, "sum", 64, dtype)


FAMILIES = [
    Family("sparse @ dense, sum", partial(usual, "sum"), floor=3, goal=5),
    Family("sparse @ dense, awkward shapes", awkward, floor=3.2, goal=5),
    Family("sparse @ dense, max", partial(usual, "max"), floor=4.2, goal=6),
    Family("sampled product", sampled, floor=2.6, goal=4),
    Family("block sparse @ dense", blocks, floor=1.5, goal=3),
    Family("a tiny call", tiny, floor=1, goal=2),
]
