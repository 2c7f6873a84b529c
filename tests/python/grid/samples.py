"""Sparse tensors made from, and read back into, dense arrays by plain NumPy."""

from dataclasses import dataclass

import ml_dtypes
import numpy as np

import sprat
from reference import restrided, widened

LAYOUTS = ["csr", "csc", "bsr", "bsc", "coo"]
BLOCKED = ("bsr", "bsc")
UNBLOCKED = {"bsr": "csr", "bsc": "csc", "csr": "csr", "csc": "csc", "coo": "coo"}


@dataclass
class Sample:
    tensor: sprat.SparseTensor
    dense: np.ndarray
    stored: np.ndarray
    """Which elements of `dense` the tensor stores."""


def small_values(rng, shape, dtype):
    """Whole numbers, some of them 0, whose sums and products in the grid no dtype rounds."""
    dtype = np.dtype(dtype)
    values = rng.integers(0 if dtype.kind in "bu" else -2, 3, shape)
    if dtype.kind == "c":
        values = values + 1j * rng.integers(-2, 3, shape)
    return np.asarray(values).astype(dtype)


def random_sample(rng, layout, shape, dtype, *, dense_dim=0, block=(1, 1), density=0.5):
    """With any strides and index dtype. A COO tensor is shuffled, and has duplicates."""
    block = block if layout in BLOCKED else (1, 1)
    outer, inner = shape[: len(shape) - dense_dim], shape[len(shape) - dense_dim :]
    index_dtype = rng.choice(["int32", "int64"])
    if layout == "coo":
        stored = np.asarray(rng.random(outer) < density)
        dense = small_values(rng, shape, dtype)
        places = np.argwhere(stored)
        values = dense[stored]
        # Half of the entries are split in two.
        split = small_values(rng, values[::2].shape, dtype)
        if values.dtype == bool:
            split &= values[::2]
        else:
            values[::2] -= split
        order = rng.permutation(len(values) + len(split))
        indices = np.concatenate([places, places[::2]])[order].T.astype(index_dtype)
        tensor = sprat.coo(indices, restrided(rng, np.concatenate([values, split])[order]), shape)
    else:
        *batch, rows, cols = outer
        grid = rng.random((*batch, rows // block[0], cols // block[1])) < density
        stored = grid.repeat(block[0], -2).repeat(block[1], -1)
        dense = small_values(rng, shape, dtype)
        tiles = dense.reshape(*batch, grid.shape[-2], block[0], grid.shape[-1], block[1], *inner)
        tiles = tiles.swapaxes(len(batch) + 1, len(batch) + 2)
        if layout in ("csc", "bsc"):
            grid, tiles = grid.swapaxes(-1, -2), tiles.swapaxes(len(batch), len(batch) + 1)
        values = tiles[grid] if layout in BLOCKED else tiles[grid][:, 0, 0]
        indptr = np.r_[0, grid.sum(-1).ravel().cumsum()].astype(index_dtype)
        indices = np.nonzero(grid)[-1].astype(index_dtype)
        tensor = sprat.compressed(layout, indptr, indices, restrided(rng, values), shape)
    stored = np.broadcast_to(stored.reshape(outer + (1,) * dense_dim), shape)
    return Sample(tensor, np.where(stored, dense, np.zeros((), dtype)), stored)


def read(tensor):
    """Checks every invariant of a tensor, and gives its dense equivalent and what it stores."""
    tensor.validate()
    outer = tensor.shape[: tensor.ndim - tensor.dense_dim]
    inner = tensor.shape[len(outer) :]
    assert tensor.indices.dtype == tensor.index_dtype
    assert tensor.values.shape == (tensor.nnz, *(tensor.blocksize or ()), *inner)
    if tensor.layout == "coo":
        places, values = tuple(tensor.indices), tensor.values
        listed = [tuple(place) for place in tensor.indices.T]
        assert tensor.is_coalesced == (listed == sorted(set(listed)))
    else:
        assert tensor.indptr.dtype == tensor.index_dtype
        block = tensor.blocksize or (1, 1)
        by_rows = tensor.layout in ("csr", "bsr")
        lines = (*outer[:-2], outer[-2] // block[0] if by_rows else outer[-1] // block[1])
        assert len(tensor.indptr) == np.prod(lines) + 1
        *batch, line = np.indices(lines).reshape(len(lines), -1).repeat(np.diff(tensor.indptr), 1)
        row, col = (line, tensor.indices) if by_rows else (tensor.indices, line)
        i, j = np.indices(block)
        places = [p[:, None, None] for p in (*batch, row * block[0], col * block[1])]
        places = tuple(
            p.ravel() for p in np.broadcast_arrays(*places[:-2], places[-2] + i, places[-1] + j)
        )
        values = tensor.values.reshape(len(places[0]), *inner)

    dense, stored = np.zeros(tensor.shape, tensor.dtype), np.zeros(tensor.shape, bool)
    places = (np.zeros(len(values), int), *places)
    with np.errstate(invalid="ignore"):
        np.add.at(dense[None], places, values)
    stored[None][places] = True
    return Sample(tensor, dense, stored)


def check(result, dense, *, layout=None, stored=None, ulps=0):
    """`result` is valid, and equals `dense`. Without a `layout`, it is a dense array."""
    if layout is None:
        assert isinstance(result, np.ndarray | np.generic)
        got = np.asarray(result)
    else:
        assert result.layout == layout
        sample = read(result)
        got = sample.dense
        assert stored is None or np.array_equal(sample.stored, stored)
    dense = np.asarray(dense)
    assert (got.shape, got.dtype) == (dense.shape, dense.dtype)
    right = (got == dense) | ((got != got) & (dense != dense))
    if ulps and dense.dtype.kind not in "biu":
        with np.errstate(invalid="ignore"):
            error = abs(widened(got) - widened(dense))
            right |= error <= ulps * float(ml_dtypes.finfo(dense.dtype).eps) * abs(widened(dense))
    assert right.all(), f"{got}\nis not\n{dense}"


def rounded(wide, dtype):
    """A wide answer as `dtype`, in which integers wrap."""
    with np.errstate(over="ignore"):
        return np.asarray(wide).astype(dtype)
