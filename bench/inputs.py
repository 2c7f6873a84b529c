"""The matrices to race on: seeded, generated ones, and real ones where the data folder has them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import scipy.io
import scipy.sparse

Array = npt.NDArray[Any]

LEAST_RATED_ENTRIES = 50_000
WIDTHS = (16, 64, 256)
MESHES = {"mesh": 400}
"""By the nodes along each side."""


@dataclass
class Input:
    name: str
    is_graph: bool
    make: Callable[[], Any]
    is_real: bool = False

    @cached_property
    def matrix(self) -> Any:
        """A canonical SciPy CSR array with int32 indices, and seeded weights for its values."""
        pattern = scipy.sparse.csr_array(self.make())
        pattern.sum_duplicates()
        weights = np.random.default_rng(0).uniform(0.5, 1.5, pattern.nnz).astype(np.float32)
        indices, indptr = pattern.indices.astype(np.int32), pattern.indptr.astype(np.int32)
        return scipy.sparse.csr_array((weights, indices, indptr), shape=pattern.shape)

    @cached_property
    def edges(self) -> tuple[Array, Array]:
        """The column and the row of every entry, as int64, in a seeded random order."""
        listed = self.matrix.tocoo()
        order = np.random.default_rng(1).permutation(listed.nnz)
        return listed.col[order].astype(np.int64), listed.row[order].astype(np.int64)

    @property
    def rated(self) -> bool:
        """Whether it counts toward a family's floor."""
        return self.is_graph and self.matrix.nnz > LEAST_RATED_ENTRIES


def features(*shape: int, dtype: npt.DTypeLike = np.float32) -> Array:
    """Seeded values in [-1, 1), wherever NumPy allocates them."""
    values = np.random.default_rng(2).random(shape, dtype=np.float32)
    values *= 2
    values -= 1
    return values.astype(dtype, copy=False)


def _from_coordinates(rows: Array, columns: Array, size: int) -> Any:
    return scipy.sparse.coo_array((np.ones(len(rows), bool), (rows, columns)), shape=(size, size))


def power_law(nodes: int, edges: int) -> Any:
    """Degrees with an exponent of 2.5, and nodes in random order, so there is no locality."""
    rng = np.random.default_rng(3)
    rows, columns = rng.permutation(nodes)[(nodes * rng.random((2, edges)) ** 3).astype(np.int64)]
    return _from_coordinates(rows, columns, nodes)


def banded(size: int, half_width: int) -> Any:
    offsets = np.arange(-half_width, half_width + 1)
    return scipy.sparse.dia_array((np.ones((len(offsets), size)), offsets), shape=(size, size))


def blocked(blocks: int, per_row: int, side: int) -> Any:
    rows = np.repeat(np.arange(blocks), per_row)
    columns = np.random.default_rng(4).integers(blocks, size=len(rows))
    return scipy.sparse.kron(_from_coordinates(rows, columns, blocks), np.ones((side, side)))


def triangles(side: int) -> Array:
    """The three corners of each, on a square grid of nodes."""
    nodes = np.arange(side * side, dtype=np.int32).reshape(side, side)[:-1, :-1].reshape(-1, 1, 1)
    return (nodes + np.array([[0, 1, side], [1, side + 1, side]], np.int32)).reshape(-1, 3)


def mesh(side: int) -> Any:
    corners = triangles(side)
    return _from_coordinates(corners.repeat(3, 1).ravel(), np.tile(corners, 3).ravel(), side * side)


def one_huge_row(size: int) -> Any:
    """One full row, and a tenth as many entries in all the others together."""
    rows, columns = np.random.default_rng(5).integers(size, size=(2, size // 10))
    full = np.arange(size)
    return _from_coordinates(np.r_[rows, np.full(size, size // 3)], np.r_[columns, full], size)


def all_inputs(data: Path) -> Iterator[Input]:
    for folder in ("graphs", "matrices"):
        for path in sorted((data / folder).glob("*")):
            file = path / "adjacency.mtx.gz" if path.is_dir() else path
            name = path.name.removesuffix(".mtx.gz")
            yield Input(name, folder == "graphs", partial(scipy.io.mmread, file), is_real=True)
    yield Input("power-law-1M", True, partial(power_law, 100_000, 1_000_000))
    yield Input("power-law-10M", True, partial(power_law, 1_000_000, 10_000_000))
    yield Input("banded", False, partial(banded, 100_000, 5))
    yield Input("blocked", False, partial(blocked, 4_000, 4, 8))
    yield from (Input(name, False, partial(mesh, side)) for name, side in MESHES.items())
    yield Input("one-huge-row", False, partial(one_huge_row, 500_000))
