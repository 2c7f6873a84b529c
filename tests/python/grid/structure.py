"""The operations that need no arithmetic."""

import copy
import itertools
import pickle
import warnings

import numpy as np
import pytest

import sprat
from grid.cell import BLOCK, operation
from grid.samples import BLOCKED, LAYOUTS, check, read
from reference import BFLOAT16, DTYPES
from thresholds import has_index_dtype

BLOCKS = [BLOCK, (4, 2), (1, 6), (1, 1)]


def shares(a, b):
    return np.shares_memory(a.values, b.values)


def expect_shared(a, b, expected):
    assert shares(a, b) == (expected and a.values.size > 0)


def whole_tiles(cell, stored, block=(1, 1), dense_dim=None):
    """What is stored once every block, and every dense part, that has an element is."""
    dense_dim = cell.dense_dim if dense_dim is None else dense_dim
    outer = stored.shape[: stored.ndim - dense_dim]
    grid = (outer[-2] // block[0], block[0], outer[-1] // block[1], block[1])
    tiles = stored.reshape(*outer[:-2], *grid, *stored.shape[len(outer) :])
    axes = (len(outer) - 1, *range(len(outer) + 1, tiles.ndim))
    return np.broadcast_to(tiles.any(axes, keepdims=True), tiles.shape).reshape(stored.shape)


def targets():
    for layout in LAYOUTS:
        for block in BLOCKS if layout in BLOCKED else [None]:
            yield layout, block


@operation("to")
def to(c):
    for layout, block in targets():
        b = c.a.to(layout, block)
        check(b, c.x, layout=layout, stored=whole_tiles(c, c.stored, block or (1, 1)))
        assert b.blocksize == block
        assert has_index_dtype(b, c.a.index_dtype)
        expect_shared(b, c.a, (layout, block) == (c.layout, c.a.blocksize))


@operation("to_dense")
def to_dense(c):
    check(c.a.to_dense(), c.x)


@operation("sparse")
def sparse(c):
    for source, stored in [(c.x, c.x != 0), (c.a, c.stored)]:
        for dense_dim in range(1 if source is c.a and c.dense_dim else 0, c.dense_dim + 1):
            block = BLOCK if c.blocked and dense_dim == c.dense_dim else None
            layout = c.layout if block else c.unblocked
            b = sprat.sparse(source, layout, blocksize=block, dense_dim=dense_dim)
            check(b, c.x, layout=layout, stored=whole_tiles(c, stored, block or (1, 1), dense_dim))
            assert (b.dense_dim, b.is_coalesced, shares(b, c.a)) == (dense_dim, True, False)
    if c.rows:
        check(sprat.sparse(c.a, "csc", dense_dim=c.dense_dim + 1), c.x, layout="csc")


@operation("astype")
def astype(c):
    for dtype in DTYPES:
        index_dtype = c.rng.choice(["int32", "int64"])
        b = c.a.astype(dtype, index_dtype)
        with warnings.catch_warnings(action="ignore"):
            real = c.x.real if dtype.kind in "iuV" else c.x
            expected = (real.astype(np.int64) if dtype.kind == "u" else real).astype(dtype)
        check(b, expected, layout=c.layout, stored=c.stored)
        assert b.index_dtype == index_dtype
        expect_shared(b, c.a, False)
        expect_shared(c.a.astype(dtype, index_dtype, copy=False), c.a, dtype == c.dtype)


@operation("to_scipy")
def to_scipy(c):
    a, x = (c.a.astype("f4"), c.x.astype("f4")) if c.dtype in ("f2", BFLOAT16) else (c.a, c.x)
    theirs = a.to_scipy()
    check(theirs.toarray(), x)
    assert not np.shares_memory(theirs.data, a.values)
    layout = "coo" if c.ndim > 2 else c.layout.replace("bsc", "bsr")
    check(sprat.sparse(theirs), x, layout=layout, stored=c.stored)


@operation("to_torch")
def to_torch(c):
    torch = pytest.importorskip("torch")
    # PyTorch needs the same nnz in every member, so they all get the pattern of one.
    a, x = c.a, c.x
    if c.rows and c.layout != "coo" and 0 not in c.shape[: c.rows]:
        first = np.ix_(*(np.zeros(size, int) for size in c.shape[: c.rows]))
        a, x = a[first], x[first]
    theirs = a.to_torch()
    if c.layout != "coo":
        parts = [
            f"{name}_indices" for name in (("crow", "col"), ("ccol", "row"))[c.layout[2] == "c"]
        ]
        for part in parts:
            check(getattr(theirs, part)().numpy(), getattr(a, part)())
        indices = [getattr(theirs, part)() for part in parts]
        torch._validate_sparse_compressed_tensor_args(
            *indices, theirs.values(), x.shape, theirs.layout
        )
    if x.size:
        check(theirs.to_dense().to(torch.complex128).numpy(), x.astype(np.complex128))
    back = sprat.sparse(theirs)
    check(back, x, layout=c.layout)
    assert (back.blocksize, back.dense_dim) == (a.blocksize, c.dense_dim)


@operation("coalesce")
def coalesce(c):
    b = c.a.coalesce()
    check(b, c.x, layout=c.layout, stored=c.stored)
    assert b.is_coalesced
    expect_shared(b, c.a, c.layout != "coo")


@operation("drop_zeros")
def drop_zeros(c):
    stored = whole_tiles(c, c.x != 0, c.a.blocksize or (1, 1))
    check(c.a.drop_zeros(), c.x, layout=c.layout, stored=stored)


@operation("copy, pickle")
def copies(c):
    pickled = pickle.loads(pickle.dumps(c.a))
    for b in (c.a.copy(), copy.copy(c.a), copy.deepcopy(c.a), pickled):
        check(b, c.x, layout=c.layout, stored=c.stored)
        check(b.indices, c.a.indices)
        assert (b.blocksize, b.dense_dim, shares(b, c.a)) == (c.a.blocksize, c.dense_dim, False)


@operation("zeros, *_like")
def like(c):
    form = {"blocksize": c.a.blocksize, "dense_dim": c.dense_dim, "dtype": c.dtype}
    for b in (sprat.zeros_like(c.a), sprat.zeros(c.shape, c.layout, **form)):
        check(b, np.zeros_like(c.x), layout=c.layout)
        assert (b.nnz, b.blocksize, b.dense_dim) == (0, c.a.blocksize, c.dense_dim)
    check(sprat.ones_like(c.a), c.stored.astype(c.dtype), layout=c.layout, stored=c.stored)
    unset = sprat.empty_like(c.a, dtype="int8")
    assert np.array_equal(read(unset).stored, c.stored)
    assert (unset.dtype, shares(unset, c.a)) == (np.int8, False)


@operation("copy_")
def copy_(c):
    earlier, other = c.a.with_values(c.a.values), c.sample()
    assert c.a.copy_(other.tensor) is c.a
    check(c.a, other.dense, layout=c.layout, stored=other.stored)
    check(earlier, c.x, layout=c.layout)
    assert not shares(c.a, other.tensor)


@operation("resize_")
def resize_(c):
    sides = [1] * c.rows + list(c.a.blocksize or (1, 1)) + [1] * c.dense_dim
    for _ in range(4):
        shape = [
            max(n + s * int(c.rng.integers(-1, 2)), 0) for n, s in zip(c.shape, sides, strict=True)
        ]
        common = tuple(slice(min(pair)) for pair in zip(shape, c.shape, strict=True))
        expected = np.zeros(shape, c.dtype)
        expected[common] = c.x[common]
        b = c.a.with_values(c.a.values)
        check(b.resize_(shape), expected, layout=c.layout)
        assert b.blocksize == c.a.blocksize
        expect_shared(b, c.a, b.shape == c.shape)


@operation("fill_, zero_")
def fill_(c):
    check(c.a.fill_(1), c.stored.astype(c.dtype), layout=c.layout, stored=c.stored)
    earlier = c.a.values
    check(c.a.zero_(), np.zeros_like(c.x), layout=c.layout)
    assert c.a.nnz == 0
    assert (earlier == 1).all()


@operation("normal_", dtypes="fc")
def normal_(c):
    drawn = read(c.a.normal_(50, 1, seed=1))
    assert np.array_equal(drawn.stored, c.stored)
    assert (abs(drawn.dense[c.stored].astype(complex) - 50) < 6).all()
    assert c.stored.sum() < 4 or len(set(drawn.dense[c.stored].tolist())) > 1


@operation("T, transpose")
def transpose(c):
    flipped = {"csr": "csc", "csc": "csr", "bsr": "bsc", "bsc": "bsr", "coo": "coo"}[c.layout]
    check(c.a.T, c.x.swapaxes(c.rows, c.cols), layout=flipped)
    for d0, d1 in itertools.product(range(c.ndim), repeat=2):
        parts = {"batch" if d < c.rows else "sparse" if d <= c.cols else "dense" for d in (d0, d1)}
        if d0 == d1 or parts in ({"batch"}, {"dense"}):
            layout = c.layout
        else:
            layout = flipped if parts == {"sparse"} else "coo" if "dense" in parts else c.unblocked
        b = c.a.transpose(d0, d1 - c.ndim)
        check(b, c.x.swapaxes(d0, d1), layout=layout, stored=c.stored.swapaxes(d0, d1))
        moves = ("batch" in parts and c.layout != "coo") or ("dense" in parts and len(parts) == 2)
        expect_shared(b, c.a, d0 == d1 or not moves)


@operation("select")
def select(c):
    compressed = c.rows + (c.layout in ("csc", "bsc"))
    for dim in (d for d in range(c.ndim) if c.shape[d]):
        i = int(c.rng.integers(-c.shape[dim], c.shape[dim]))
        layout = "coo" if dim in (c.rows, c.cols) else c.layout
        is_line = c.layout != "coo" and (dim < c.rows or (dim == compressed and not c.blocked))
        by_rule = dim > c.cols or (is_line and np.prod(c.shape[: min(dim, c.rows)]) == 1)
        for mode, is_view in [(None, by_rule), (True, False), *[(False, True)] * int(by_rule)]:
            b = c.a.select(dim, i, copy=mode)
            check(b, c.x.take(i, dim), layout=layout, stored=c.stored.take(i, dim))
            assert b.is_coalesced or dim > c.cols
            expect_shared(b, c.a, is_view)


@operation("index_select")
def index_select(c):
    for dim, size in enumerate(c.shape):
        index = c.rng.integers(max(size, 1), size=5 if size else 0)
        layout = c.unblocked if dim in (c.rows, c.cols) else c.layout
        b = sprat.index_select(c.a, dim, index)
        check(b, c.x.take(index, dim), layout=layout, stored=c.stored.take(index, dim))


def check_subscript(c, key, layout):
    b = c.a[key]
    check(b, c.x[key], layout=layout, stored=c.stored[key])
    assert layout is None or (b.is_coalesced and not shares(b, c.a))


@operation("[slices]")
def slices(c):
    check_subscript(c, ..., c.layout)
    for dim in range(c.ndim):
        side = BLOCK[dim - c.rows] if dim in (c.rows, c.cols) else 1
        before = (slice(None),) * dim
        for whole in (slice(side, None), slice(-side), slice(9, 99)):
            check_subscript(c, (*before, whole), c.layout)
        for cut in (slice(1, None), slice(None, None, 2), slice(None, None, -1), slice(-1, 0, -2)):
            check_subscript(
                c, (*before, cut), c.unblocked if side > 1 and c.shape[dim] else c.layout
            )


@operation("[positions, arrays, masks]")
def arrays(c):
    for dim, size in enumerate(c.shape):
        before, is_sparse = (slice(None),) * dim, dim in (c.rows, c.cols)
        layout = c.unblocked if is_sparse else c.layout
        check_subscript(c, (*before, c.rng.random(size) < 0.5), layout)
        if size:
            check_subscript(c, (*before, c.rng.integers(-size, size, 3)), layout)
            check_subscript(c, (*before, -1), "coo" if is_sparse else c.layout)
    batch, matrix = (slice(None),) * c.rows, c.shape[c.rows : c.cols + 1]
    points = "coo" if c.layout == "coo" and c.rows else None  # its leading dimensions are sparse
    check_subscript(c, (*batch, c.rng.random(matrix) < 0.5), points)
    check_subscript(c, c.rng.random(c.shape) < 0.5, None)
    if 0 not in matrix:
        i, j = (c.rng.integers(-size, size, 3) for size in matrix)
        check_subscript(c, (*batch, 1, 2), points)
        check_subscript(c, (*batch, i, j), points)
        check_subscript(c, (*batch, i[:, None], j), c.unblocked)


@operation("diagonal")
def diagonal(c):
    for offset in (0, 2, -1, 99):
        expected = np.moveaxis(c.x.diagonal(offset, c.rows, c.cols), -1, c.rows)
        check(c.a.diagonal(offset), expected)


@operation("cat")
def cat(c):
    for dim in range(c.ndim):
        side = BLOCK[dim - c.rows] if dim in (c.rows, c.cols) else 1
        same = c.sample(shape=c.resized(dim, side))
        b = sprat.cat([c.a, same.tensor, c.a], dim)
        stored = None if dim > c.cols else np.concatenate([c.stored, same.stored, c.stored], dim)
        check(b, np.concatenate([c.x, same.dense, c.x], dim), layout=c.layout, stored=stored)
        assert not shares(b, c.a)

        other = c.sample(c.rng.choice(LAYOUTS), c.resized(dim, 5))
        b = sprat.cat([c.a, other.tensor], dim - c.ndim)
        check(
            b, np.concatenate([c.x, other.dense], dim), layout=c.unblocked if side > 1 else c.layout
        )


@operation("stack")
def stack(c):
    for dim in range(c.ndim + 1):
        other = c.sample(c.rng.choice(LAYOUTS))
        b = sprat.stack([c.a, other.tensor], dim)
        check(b, np.stack([c.x, other.dense], dim), layout="coo" if dim == c.cols else c.layout)


@operation("block_diag")
def block_diag(c):
    for matrix, layout in [(BLOCK, c.layout), ((3, 1), c.unblocked)]:
        shape = (*c.shape[: c.rows], *matrix, *c.shape[c.cols + 1 :])
        other = c.sample(c.rng.choice(LAYOUTS), shape)
        corner = np.zeros(c.resized(c.cols, matrix[1]), c.dtype)
        upper = np.concatenate([c.x, corner], c.cols)
        lower = np.concatenate(
            [np.zeros(c.resized(c.rows, matrix[0]), c.dtype), other.dense], c.cols
        )
        expected = np.concatenate([upper, lower], c.rows)
        check(sprat.block_diag([c.a, other.tensor]), expected, layout=layout)
