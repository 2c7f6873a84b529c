"""Past 2^31 elements and entries. `make check-huge` runs these, in up to 20 GB."""

import re
from pathlib import Path

import numpy as np
import pytest

import sprat

pytestmark = pytest.mark.huge

WIDTH = 64
ROWS = 2**31 // WIDTH + 1000


def needs(gigabytes):
    sprat.release_memory()
    free = int(re.search(r"MemAvailable:\s*(\d+)", Path("/proc/meminfo").read_text())[1])
    if free * 1024 < gigabytes * 1e9:
        pytest.skip(f"needs {gigabytes} GB")


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32"])
def test_rows_of_a_dense_operand(dtype):
    needs(4 + 2.2 * np.dtype(dtype).itemsize)
    x, rows = np.zeros((ROWS, WIDTH), dtype), np.int32([5, ROWS - 2, ROWS - 1])
    x[rows] = some = np.random.default_rng(0).integers(1, 3, (3, WIDTH)).astype(dtype)
    a = sprat.csr(np.int32([0, 3]), rows, np.ones(3, dtype), (1, ROWS))
    full = np.tile(rows[:, None], WIDTH)
    same = np.testing.assert_array_equal

    same(sprat.index_select(x, 0, rows), some)
    same(sprat.gather(x, 0, full), some)
    same(sprat.gather(x.reshape(-1), 0, [x.size - 1]), some[-1, -1:])
    same(a @ x, [some.sum(0)])
    same(a @ x[:, -1], [some[:, -1].sum()])
    same(sprat.matmul(a, x, "max"), [some.max(0)])
    same(sprat.edge_dot(x, x, sprat.Edges(rows, rows)), (some * some).sum(1))
    same(sprat.sampled_addmm(a, some[:1], x.T, beta=0).values, some @ some[0])
    same(sprat.aggregate(x, sprat.Groups.from_indptr([0, 9, ROWS])), [some[0], some[1:].sum(0)])
    sprat.scatter_add(x, 0, full, some, out=x)
    sprat.scatter_add(x, 0, np.broadcast_to(rows[:, None], full.shape), some, out=x)
    same(x[rows], 3 * some)
    assert np.count_nonzero(x.view(f"u{x.itemsize}")) == some.size


@pytest.mark.parametrize("dtype", ["uint8", "float16"])
def test_a_dense_result(dtype):
    needs(4 + 4.4 * np.dtype(dtype).itemsize)
    some, rows = np.arange(1, 2 * WIDTH + 1).reshape(2, -1).astype(dtype), np.int32([5, ROWS - 1])
    a = sprat.coo([rows, np.int32([0, 1])], np.ones(2, dtype)).to("csr")
    index = np.zeros(ROWS, np.int32)
    index[rows] = 1, 2
    for make in (
        lambda: a @ some,
        lambda: sprat.aggregate(some, rows),
        lambda: sprat.index_select(np.r_[0 * some[:1], some], 0, index),
        lambda: sprat.coo([rows], some).to_dense(),
    ):
        result = make()
        np.testing.assert_array_equal(result[rows], some)
        assert np.count_nonzero(result.view(f"u{result.itemsize}")) == some.size
        np.testing.assert_array_equal(sprat.sparse(result).values, some.ravel())
        del result


def test_stored_entries():
    needs(21)
    columns = 2**16
    rows = 2**31 // columns + 3
    indices, values = np.tile(np.arange(columns), rows), np.zeros(rows * columns, np.int8)
    values[[7, -2 * columns + 1, -1]] = 3, 4, 5
    a = sprat.csr(np.arange(rows + 1) * columns, indices, values, borrow=True)
    assert a.nnz > 2**31
    expected = np.zeros(rows, np.int8)
    expected[[0, -2, -1]] = 3, 4, 5
    same = np.testing.assert_array_equal

    same(a @ np.ones(columns, np.int8), expected)
    largest, arg = sprat.matmul(a, np.ones((columns, 2), np.int8), "max", return_arg=True)
    same(largest[:, 1], expected)
    same(arg[-1], [a.nnz - 1] * 2)
    same(a.max(1), expected)
    same(a[-2:].to_dense().ravel(), values[-2 * columns :])
    assert a[-1, -1] == 5
    same(a.drop_zeros().values, [3, 4, 5])
    assert sprat.neg(a, out=a).values[-1] == -5

    indices[-1] = columns
    with pytest.raises(ValueError, match=rf"indices\[{a.nnz - 1}\]"):
        a.validate()
