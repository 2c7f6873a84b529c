"""What the grid leaves out of making, converting, changing and storing a tensor."""

import base64
import multiprocessing
import pickle
import re
import zlib
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
import scipy.stats
import torch

import sprat
from grid.samples import BLOCKED, LAYOUTS, check
from reference import DTYPES, assert_same_bits_on_any_threads, random_values

DENSE = np.array([[1.0, 0, 2, 0], [0, 0, 3, 4]])


def in_layout(x, layout):
    return sprat.sparse(x, layout, blocksize=(1, 2) if layout in BLOCKED else None)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_eye_and_diag(layout, dtype):
    form = {"layout": layout, "blocksize": 2 if layout in BLOCKED else None}
    for n in (0, 4):
        check(sprat.eye(n, dtype=dtype, **form), np.eye(n, dtype=dtype), layout=layout)
    v = random_values(np.random.default_rng(0), (2, 3), dtype)
    for offset in (1, -3):
        a = sprat.diag(v, offset=offset, **form)
        check(a, np.stack([np.diag(member, offset) for member in v]), layout=layout)
        assert not np.shares_memory(a.values, v)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: sprat.zeros((2, -1)), ValueError, "zeros: shape .* has a negative size"),
        (lambda: sprat.zeros((2,)), ValueError, "csr needs two sparse dimensions"),
        (lambda: sprat.zeros((2, 2), dense_dim=3), ValueError, "dense_dim is 3"),
        (lambda: sprat.sparse(np.eye(2), dense_dim=3), ValueError, "dense_dim is 3"),
        (lambda: sprat.csr([0, 1], [2**63 - 1], [1.0]), ValueError, "is too large"),
        (lambda: sprat.indptr_to_indices(np.zeros(0, int)), ValueError, "at least one entry"),
        (lambda: sprat.zeros((2, 2), "bsr"), ValueError, "bsr needs a blocksize"),
        (lambda: sprat.zeros((2, 2), blocksize=2), ValueError, "csr takes no blocksize"),
        (lambda: sprat.zeros((2, 2), index_dtype="i2"), TypeError, "int32 or int64, not int16"),
        (lambda: sprat.zeros((2**40, 2)), MemoryError, "cannot allocate"),
        (lambda: sprat.eye(-1), ValueError, "negative size"),
        (lambda: sprat.diag(1), ValueError, "at least one dimension"),
        (lambda: sprat.diag([1], offset=-(2**63)), ValueError, "too large"),
        (lambda: sprat.eye(3).to("bsr", 2), ValueError, r"to: blocks of shape \(2, 2\) do not"),
        (lambda: sprat.eye(3).to("bsr", 0), ValueError, "must be positive"),
        (lambda: sprat.eye(3).to("bsr", (1, 1, 1)), ValueError, r"must be \(rows, columns\)"),
        (lambda: sprat.eye(3).to(None), TypeError, "must be a string"),
        (lambda: sprat.ones_like(np.eye(2)), TypeError, "must be a sparse tensor"),
        (lambda: sprat.eye(2).resize_((4,)), ValueError, "must have the rank"),
        (lambda: sprat.eye(2).to("bsr", 2).resize_((2, 3)), ValueError, "do not divide"),
        (lambda: sprat.eye(2).copy_(sprat.eye(3)), ValueError, r"source is csr of shape \(3, 3\)"),
        (lambda: sprat.eye(2).copy_(sprat.eye(2).T), ValueError, "source is csc"),
        (lambda: sprat.eye(2).fill_([1, 2]), TypeError, "must be a number"),
        (lambda: sprat.eye(2).normal_(std=-1), ValueError, "std must not be negative"),
        (lambda: np.asarray(sprat.eye(2)), TypeError, "to_dense"),
    ],
)
def test_a_bad_request_is_named(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_defaults():
    assert sprat.zeros((2, 3)).index_dtype == np.int32
    assert sprat.zeros((2, 2**40)).index_dtype == np.int64
    blocked = sprat.sparse(DENSE, blocksize=2)
    assert (blocked.layout, blocked.to("bsc").blocksize) == ("bsr", (2, 2))
    assert sprat.sparse(blocked.to("bsc"), blocksize=1).layout == "bsc"


@pytest.mark.parametrize(
    ("reduce", "expected"), [("mean", 3), ("prod", 8), ("max", 4), ("min", 2), ("sum", 6)]
)
def test_coalesce_takes_any_reduction(reduce, expected):
    assert sprat.coo([[1, 0, 1]], [2, 7, 4]).coalesce(reduce).values.tolist() == [7, expected]


@pytest.mark.parametrize("size", [(50, 70), (3000, 200_000), (300_000, 3000), (100, 2**40)])
@pytest.mark.parametrize("order", ["random", "rows", "columns"])
def test_large_conversions_agree_with_scipy(size, order):
    rng = np.random.default_rng(0)
    indices = rng.integers(size, size=(200_000, 2)).T
    if order != "random":
        indices = indices[:, np.lexsort(indices if order == "columns" else indices[::-1])]
    values = rng.integers(100, size=indices.shape[1])
    theirs = scipy.sparse.coo_array((values, tuple(indices)), size)
    for layout in ("csr", "csc") if size[1] < 2**40 else ("csr",):
        expected = theirs.asformat(layout)

        def convert(layout=layout):
            a = sprat.coo(indices, values, size)
            b, c = a.to(layout), a.to("csr").to("coo").to(layout)
            return b.indptr, b.indices, b.values, c.indptr, c.indices, c.values

        parts = (expected.indptr, expected.indices, expected.data) * 2
        for got, part in zip(assert_same_bits_on_any_threads(convert), parts, strict=True):
            np.testing.assert_array_equal(got, part)


def test_pytorchs_views_need_the_right_layout_and_an_even_batch():
    a = sprat.stack([sprat.eye(2), sprat.eye(2)[::-1]])
    assert a.crow_indices().tolist() == a.T.ccol_indices().tolist() == [[0, 1, 2]] * 2
    assert a.col_indices().tolist() == a.T.row_indices().tolist() == [[0, 1], [1, 0]]
    assert not a.crow_indices().flags.writeable
    with pytest.raises(ValueError, match="ccol_indices: needs the layout csc or bsc, not csr"):
        a.ccol_indices()
    uneven = sprat.stack([sprat.eye(2), sprat.zeros((2, 2))])
    for view in (uneven.crow_indices, uneven.col_indices, uneven.to_torch):
        with pytest.raises(ValueError, match=r"same nnz, but \(0,\) has 2 and \(1,\) has 0"):
            view()


def test_the_index_converters():
    indptr, rows = [[0, 2, 2, 3], [0, 0, 0, 3]], [[0, 0, 2], [2, 2, 2]]
    check(sprat.indptr_to_indices(indptr), rows)
    check(sprat.indices_to_indptr(rows, 3, dtype="int32"), np.int32(indptr))
    check(sprat.indptr_to_indices(np.int32([0])), np.int32([]))
    check(sprat.indices_to_indptr([], 2), [0, 0, 0])
    with pytest.raises(ValueError, match=r"indptr\[2\] = 1 is less than"):
        sprat.indptr_to_indices([0, 2, 1])
    with pytest.raises(ValueError, match="must start at 0"):
        sprat.indptr_to_indices([-1])
    with pytest.raises(ValueError, match=r"indices\[1\] = 0 is less than"):
        sprat.indices_to_indptr([1, 0], 2)
    with pytest.raises(IndexError, match=r"indices\[1\] = 2 is out of range for size 2"):
        sprat.indices_to_indptr([1, 2], 2)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_copy_false_shares_values_with_pytorch_and_scipy(layout):
    a = in_layout(DENSE, layout)
    theirs = a.to_torch(copy=False)
    assert np.shares_memory(theirs.values().numpy(), a.values)
    assert np.shares_memory(sprat.sparse(theirs, copy=False).values, a.values)
    assert not np.shares_memory(sprat.sparse(theirs).values, a.values)
    assert not np.shares_memory(a.to_torch().values().numpy(), a.values)
    with pytest.raises(ValueError, match="copy=False"):
        a.with_values(a.values[::-1]).to_torch(copy=False)
    if layout == "bsc":
        with pytest.raises(ValueError, match="copy=False"):
            a.to_scipy(copy=False)
    else:
        assert np.shares_memory(a.to_scipy(copy=False).data, a.values)


def test_a_pytorch_tensor_is_checked_and_made_canonical():
    def theirs(indices):
        return torch.sparse_csr_tensor([0, 3], indices, [1.0, 2, 3], (1, 2), check_invariants=False)

    assert sprat.sparse(theirs([1, 0, 1])).values.tolist() == [2, 4]
    with pytest.raises(ValueError, match="out of range"):
        sprat.sparse(theirs([0, 1, 9]))
    with pytest.raises(TypeError, match="requires a gradient"):
        sprat.sparse(torch.eye(2).to_sparse().requires_grad_())


def test_as_operator():
    x = np.array([[2, 1j, 0], [0, 3, 0], [1, 0, 4]])
    operator = sprat.sparse(x, "csc").as_operator()
    v = np.array([[1, 2j], [3, 4], [5j, 6]])
    for got, expected in [(operator @ v, x @ v), (operator.H @ v[:, 0], x.conj().T @ v[:, 0])]:
        check(got, expected)
    solution, failed = scipy.sparse.linalg.gmres(operator, v[:, 1], rtol=1e-12)
    assert not failed
    np.testing.assert_allclose(x @ solution, v[:, 1])


def test_changes_on_the_same_pattern_are_seen_by_views():
    a = sprat.sparse(DENSE)
    view = a.T
    a.copy_(a.with_values(np.int8([5, 6, 7, 8])))
    assert (view.values.tolist(), a.dtype) == ([5, 6, 7, 8], np.float64)
    a.fill_(2)
    assert view.values.tolist() == [2] * 4
    shared = a.with_values(np.broadcast_to(1.0, 4))
    for change in (lambda: shared.fill_(0), shared.normal_, lambda: shared.copy_(a)):
        with pytest.raises(ValueError, match="read-only"):
            change()


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_normal_values_are_normal_independent_and_follow_the_seed(dtype):
    def draw(seed):
        return sprat.eye(50_001, dtype=dtype).normal_(3, 2, seed).values

    values = assert_same_bits_on_any_threads(lambda: draw(7))
    parts = (values - 3).view(values.real.dtype) / (2 if dtype == "float32" else np.sqrt(2))
    assert scipy.stats.kstest(parts, "norm").pvalue > 0.01
    for first, second in [(parts[1:], parts[:-1]), (values.real, draw(8).real)]:
        assert abs(np.corrcoef(first, second)[0, 1]) < 0.02
    assert not np.array_equal(draw(None), draw(None))


def test_a_pickle_of_format_1_still_loads():
    blocks, listed = pickle.loads(Path(__file__).with_name("tensors_v1.pickle").read_bytes())
    expected = np.float32([0, 1, 0, 0, 2, 3, 0, 0, 0, 0, 4, 5, 0, 0, 6, 7]).reshape(2, 2, 2, 2)
    check(blocks, expected, layout="bsc")
    assert (listed.indices.tolist(), listed.values.tolist()) == ([[1, 0, 1]], [1, 2, 3])


@pytest.mark.parametrize(
    ("change", "message"), [({"version": 2}, "format 2"), ({"indices": [0, 9]}, "out of range")]
)
def test_a_newer_or_damaged_pickle_is_refused(change, message):
    a = sprat.eye(2)
    with pytest.raises(ValueError, match=message):
        a.__setstate__(a.__getstate__() | change)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_tensors_pass_to_and_from_a_worker(method):
    with multiprocessing.get_context(method).Pool(1) as pool:
        stacked = pool.apply(sprat.stack, [[in_layout(DENSE, layout) for layout in LAYOUTS]])
    check(stacked, np.stack([DENSE] * len(LAYOUTS)), layout="csr")
    assert stacked.values.flags.writeable


def test_a_notebook_shows_where_the_entries_are():
    a = sprat.coo([[0, 2**40 - 1], [2**39, 0]], [1, 1], (2**40, 2**40))
    png = base64.b64decode(re.search(r'base64,([^"]*)', a._repr_html_())[1])
    rows = zlib.decompress(png[png.index(b"IDAT") + 4 :])
    gray = np.frombuffer(rows, np.uint8).reshape(256, 257)[:, 1:]
    assert np.argwhere(gray < 255).tolist() == [[0, 128], [255, 0]]
    assert sprat.zeros((3,), "coo")._repr_html_() is sprat.zeros((0, 3))._repr_html_() is None
