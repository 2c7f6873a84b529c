"""What counts as an array, and the rules of `out`."""

import array
import gc
import weakref

import numpy as np
import pytest
import torch

import sprat
from reference import BFLOAT16

SWAP = sprat.sparse(np.float32([[0, 1], [1, 0]]))
# Every operation that takes `out`, as a way to swap two values.
WRITERS = {
    "matmul": lambda x, out: sprat.matmul(SWAP, x, out=out),
    "aggregate": lambda x, out: sprat.aggregate(x, [1, 0], out=out),
    "propagate": lambda x, out: sprat.propagate(x, sprat.Edges([0, 1], [1, 0]), out=out),
    "gather": lambda x, out: sprat.gather(x, 0, [1, 0], out=out),
    "index_select": lambda x, out: sprat.index_select(x, 0, [1, 0], out=out),
    "scatter": lambda x, out: sprat.scatter(x, 0, [1, 0], x, out=out),
    "scatter_add": lambda x, out: sprat.scatter_add([0, 0], 0, [1, 0], x, out=out),
    "scatter_reduce": lambda x, out: sprat.scatter_reduce([1, 1], 0, [1, 0], x, "prod", out=out),
}


def unaligned(values):
    result = np.zeros(8 * len(values) + 1, np.uint8)[1:].view(np.float64)
    result[:] = values
    return result


def read_only(values):
    result = np.array(values)
    result.flags.writeable = False
    return result


@pytest.mark.parametrize(
    "x",
    [
        [1, 2],
        (1.0, 2.0),
        range(1, 3),
        array.array("f", [1, 2]),
        array.array("q", [1, 2]),
        np.array([1, 2], ">f4"),
        np.array([1, 2], np.uint16),
        np.array([1, 2], np.uint64),
        np.array([(0, 1), (0, 2)], "i1, f8")["f1"],
        np.array([(0, 1), (0, 2)], "f4, c8")["f1"],
        np.ma.masked_array([1, 2]),
        unaligned([1, 2]),
        read_only([1, 2]),
        torch.tensor([1.0, 0.0, 2.0])[::2],
        torch.tensor([1, 2], dtype=torch.bfloat16),
        torch.tensor([-1j, -2j]).conj().imag,
    ],
    ids=lambda x: type(x).__name__,
)
def test_any_cpu_array_is_read(x):
    result = SWAP @ x
    assert type(result) is np.ndarray
    assert result.tolist() == [2, 1]


def test_a_lazy_conjugate_is_resolved():
    assert (SWAP @ torch.tensor([1j, 2j]).conj()).tolist() == [-2j, -1j]


@pytest.mark.parametrize(
    ("x", "error", "message"),
    [
        (torch.ones(2, requires_grad=True), TypeError, "sprat.torch"),
        (torch.ones(2, device="meta"), TypeError, "cannot be read as a dense array"),
        (np.array([1, 2**63], np.uint64), ValueError, "does not fit in int64"),
        (np.ma.masked_array([1, 2], [0, 1]), TypeError, "masked elements"),
        (np.array(["a", "b"]), TypeError, "array of numbers, not <U1"),
        ([[1, 2], [3]], ValueError, "not a rectangular array"),
        (None, TypeError, "not NoneType"),
    ],
)
def test_what_is_not_such_an_array_is_refused(x, error, message):
    with pytest.raises(error, match=f"matmul: b .*{message}"):
        sprat.matmul(SWAP, x)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_torch_tensor_is_shared_and_written_in_place(dtype):
    values, out = torch.ones(2, dtype=dtype), torch.zeros(2, dtype=dtype)
    a = SWAP.with_values(values)
    values *= 3
    del values
    sprat.matmul(a, np.array([1, 2], BFLOAT16), out=out)
    assert out.tolist() == [6, 3]


def test_a_tensor_keeps_its_values_alive_and_then_lets_go():
    values = np.array([1.0, 2.0])
    watcher = weakref.ref(values)
    view = SWAP.with_values(values).T.values
    del values
    gc.collect()
    assert view.tolist() == [1, 2]
    del view
    gc.collect()
    assert watcher() is None


def test_a_result_is_aligned_and_writable():
    result = SWAP @ np.ones((2, 3))
    assert (result.ctypes.data % 64, result.flags.writeable) == (0, True)


@pytest.mark.parametrize(
    "out",
    [
        np.zeros((2, 2), np.float32),
        np.zeros((2, 2), np.float32, order="F"),
        np.zeros((4, 3), np.float32)[::-2, 1:],
        np.zeros((2, 2), np.float16),
        np.zeros((2, 2), np.complex128),
    ],
)
def test_out_receives_the_result(out):
    assert sprat.matmul(SWAP, np.float32([[1, 2], [3, 4]]), out=out) is out
    assert out.tolist() == [[3, 4], [1, 2]]


def test_out_may_be_a_buffer():
    out = array.array("d", [0, 0])
    sprat.matmul(SWAP, [1.0, 2.0], out=out)
    assert out.tolist() == [2, 1]


def test_the_dtype_of_out_does_not_change_the_arithmetic():
    row, out = sprat.sparse(np.int8([[1, 1]])), np.zeros(1, np.int64)
    assert sprat.matmul(row, np.int8([100, 100]), out=out).tolist() == [-56]


def test_out_may_overlap_an_input():
    x = np.float32([[1, 2], [3, 4]])
    assert sprat.matmul(SWAP, x, out=x).tolist() == [[3, 4], [1, 2]]
    a = sprat.csr([0, 0, 2], [0, 1], np.float32([2, 3]))
    assert sprat.matmul(a, np.float32([1, 1]), out=a.values).tolist() == [0, 5]
    src = np.arange(4.0)
    assert sprat.aggregate(src[:3], [2, 1, 0], out=src[1:]).tolist() == [2, 1, 0]


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (np.zeros(3), ValueError, r"out has shape \(3,\), but the result has shape \(2,\)"),
        (np.zeros(2, np.int64), TypeError, "cannot be cast into out of dtype int64"),
        (np.zeros(2, ">f8"), TypeError, "cannot write"),
        (read_only([0.0, 0.0]), ValueError, "out is read-only"),
        (torch.zeros(1).expand(2), ValueError, "out overlaps itself"),
        (torch.zeros(2, dtype=torch.complex64).conj(), ValueError, "lazily"),
        (unaligned([0, 0]), ValueError, "not aligned"),
        ([0.0, 0.0], TypeError, "must be an array, not list"),
    ],
)
@pytest.mark.parametrize("name", WRITERS)
def test_an_out_that_cannot_be_written_is_refused(name, out, error, message):
    assert WRITERS[name]([1.0, 2.0], out=np.zeros(2)).tolist() == [2, 1]
    with pytest.raises(error, match=f"{name}: .*{message}"):
        WRITERS[name]([1.0, 2.0], out=out)
    assert not any(out)


def test_a_broadcast_operand_is_not_expanded_in_memory():
    x = np.broadcast_to(np.float32([1, 2]), (2**40, 2))
    assert (sprat.csr([[0, 2]], [[5, 2**39]], [[1.0, 2.0]], (1, 1, 2**40)) @ x).tolist() == [
        [[3, 6]]
    ]
    edges = sprat.Edges([5], [0], num_targets=1)
    assert sprat.propagate(x, edges, weight=[2.0]).tolist() == [[2, 4]]
    assert sprat.edge_dot(x, [[1.0, 1.0]], edges).tolist() == [3]


def test_a_sparse_tensor_is_not_taken_for_a_dense_array():
    with pytest.raises(TypeError, match="gather: x must be a dense array, not SparseTensor"):
        sprat.gather(SWAP, 0, [[0]])
