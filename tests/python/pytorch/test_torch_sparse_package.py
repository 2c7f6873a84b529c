"""torch_sparse's API, against dense matrices."""

import copy
import importlib
import pickle

import pytest
import torch
from torch.testing import assert_close

from sprat.torch import torch_sparse
from sprat.torch.torch_sparse import SparseTensor

pytestmark = pytest.mark.usefixtures("backend")


def matrix(*shape):
    """A dense leaf, with an empty row and column, and its entries, which are given shuffled."""
    shape = shape or (6, 8)
    is_stored = torch.rand(shape[:2]) < 0.5
    is_stored[2], is_stored[:, 3:4] = False, False
    leaf = (torch.rand(shape).double() + 0.5).requires_grad_()
    row, col = is_stored.nonzero()[torch.randperm(int(is_stored.sum()))].T
    dense = leaf * is_stored.view(*shape[:2], *[1] * (len(shape) - 2))
    return SparseTensor(row=row, col=col, value=leaf[row, col], sparse_sizes=shape[:2]), dense, leaf


def assert_equivalent(found, expected, *leaves):
    if isinstance(found, SparseTensor):
        row, col, _ = found.coo()
        assert ((row * found.size(1) + col).diff() > 0).all()
        assert_close(found.storage.rowptr().diff(), row.bincount(minlength=found.size(0)))
        assert_close(found.t().to_dense().transpose(0, 1), expected)
        found = found.to_dense()
    assert_close(found, expected)
    pulls = torch.randn_like(expected)
    assert_close(
        *(torch.autograd.grad(x, leaves, pulls, retain_graph=True) for x in (found, expected))
    )


@pytest.mark.both_sides
@pytest.mark.parametrize("sizes", [(3, 3), (4, 5000)])
def test_the_storage_sorts_its_entries_and_keeps_duplicates(sizes):
    row, col = torch.tensor([[2, 0, 2, 0, 2], [1, 2, 0, 2, 2]])
    a = SparseTensor(row=row, col=col, value=torch.arange(5.0), sparse_sizes=sizes)
    assert [x.tolist() for x in a.coo()] == [[0, 0, 2, 2, 2], [2, 2, 0, 1, 2], [1, 3, 2, 0, 4]]
    assert a.storage.cached_keys() == []
    assert [x[:5].tolist() for x in a.csc()[1:]] == [[2, 2, 0, 0, 2], [2, 0, 1, 3, 4]]
    own = a.fill_cache_().storage
    assert (own.rowptr()[:4].tolist(), own.colptr()[:4].tolist()) == ([0, 2, 2, 5], [0, 1, 2, 5])
    assert (own.rowcount()[:3].tolist(), own.colcount()[:3].tolist()) == ([2, 0, 3], [1, 1, 3])
    assert own.csc2csr()[own.csr2csc()].tolist() == list(range(5))
    assert (own.num_cached_keys(), a.clear_cache_().storage.has_colptr()) == (5, False)
    assert a.set_value(a.csc()[2], "csc") == a != a.fill_value(1)
    assert not a.is_coalesced()
    for reduce, first in {"sum": 4, "mean": 2, "min": 1, "max": 3}.items():
        assert a.coalesce(reduce).storage.value().tolist() == [first, 2, 0, 4]


def test_entries_that_are_only_said_to_be_sorted():
    row, col = torch.tensor([[0, 0, 0], [1, 0, 1]])
    a = SparseTensor(row=row, col=col, value=torch.ones(3), is_sorted=True)
    assert (a.storage.col().tolist(), a.coalesce().to_dense().tolist()) == ([1, 0, 1], [[1, 2]])
    with pytest.raises(ValueError, match="said to be sorted"):
        SparseTensor(row=col, col=row, is_sorted=True).csr()


KEYS = [
    slice(1, 4),
    (slice(None), slice(-5, 99)),
    (slice(None, None, 2), slice(4, 2)),
    (torch.tensor([4, 0, 4, -1]), slice(1, None)),
    (slice(None), [7, 1, 1]),
    (torch.arange(6) % 2 == 0,),
    (slice(None), (torch.arange(8) > 2).numpy()),
    (..., slice(1, 2)),
    ([],),
]


@pytest.mark.parametrize("key", KEYS, ids=str)
@pytest.mark.parametrize("shape", [(6, 8), (6, 8, 3)])
def test_subscripts(shape, key):
    a, dense, leaf = matrix(*shape)
    assert_equivalent(a[key], dense[key], leaf)


def test_other_selections():
    a, dense, leaf = matrix(6, 6)
    order = torch.randperm(6)
    assert_equivalent(a[-2, 1], dense[4:5, 1:2], leaf)
    assert_equivalent(a.select(1, -1), dense[:, 5:], leaf)
    assert_equivalent(a.permute(order), dense[order][:, order], leaf)
    assert_equivalent(a[order, order], dense[order][:, order], leaf)
    assert_equivalent(a.sparse_reshape(4, -1), dense.view(4, 9), leaf)
    assert_equivalent(a.sparse_resize((7, 6)), torch.cat([dense, dense[2:3].detach()]), leaf)
    for layout in ("coo", "csc"):
        is_large = getattr(a, layout)()[2] > 1
        assert_equivalent(a.masked_select_nnz(is_large, layout), dense * (dense > 1), leaf)
        chosen = is_large.nonzero()[:, 0].flip(0)
        assert_equivalent(a.index_select_nnz(chosen, layout), dense * (dense > 1), leaf)


@pytest.mark.parametrize("k", [-9, -2, 0, 3, 9])
def test_diagonals(k):
    a, dense, leaf = matrix()
    is_on = torch.arange(8) - torch.arange(6)[:, None] == k
    assert_equivalent(a.remove_diag(k), dense * ~is_on, leaf)
    assert_equivalent(a.fill_diag(0.1, k), dense.masked_fill(is_on, 0.1), leaf)
    values = torch.rand(int(is_on.sum())).double().requires_grad_()
    assert_equivalent(a.set_diag(values, k), dense.masked_scatter(is_on, values), leaf, values)
    assert_close(a.set_value(None).set_diag(k=k).to_dense(), ((dense != 0) | is_on).float())
    assert_equivalent(a.get_diag(), dense.diagonal(), leaf)


def test_arithmetic():
    (a, dense, leaf), (b, other, other_leaf) = matrix(), matrix()
    for shape in ((6, 1), (1, 8)):
        x = torch.rand(shape).double().requires_grad_()
        assert_equivalent(x * a * x, x * dense * x, leaf, x)
        assert_equivalent(x + a, (dense + x) * (dense != 0), leaf, x)
        assert_equivalent(a.set_value(None) * x, (dense != 0) * x, x)
        alias = changed = a.copy()
        changed *= x
        changed += x
        assert_equivalent(alias, (dense * x + x) * (dense != 0), leaf, x)
    assert_equivalent(a + b, dense + other, leaf, other_leaf)
    assert_equivalent(a * b, dense * other, leaf, other_leaf)
    assert_equivalent(a.mul_nnz(a.csc()[2], "csc"), dense * dense, leaf)
    assert_equivalent(a.add_nnz(torch.tensor(2)), dense + 2 * (dense != 0), leaf)
    square, dense, leaf = matrix(6, 6)
    assert_equivalent(square.to_symmetric(), dense + dense.T, leaf)
    assert (square.is_symmetric(), square.to_symmetric().is_symmetric()) == (False, True)


def over_entries(reduce, products, is_stored, dim):
    counts = is_stored.sum(dim)
    if reduce in ("sum", "mean"):
        return (products * is_stored).sum(dim) / (counts.clamp(min=1) if reduce == "mean" else 1)
    padded = products.where(is_stored, torch.inf if reduce == "min" else -torch.inf)
    return getattr(padded, f"a{reduce}")(dim).where(counts > 0, 0)


@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max"])
def test_reductions_and_products(reduce):
    a, dense, leaf = matrix()
    for dim in (0, 1, -1):
        assert_equivalent(
            getattr(a, reduce)(dim), over_entries(reduce, dense, dense != 0, dim), leaf
        )
    assert_equivalent(getattr(torch_sparse, reduce)(a), getattr(dense[dense != 0], reduce)(), leaf)
    for shape in [(8, 3), (2, 8, 3)]:
        x, is_stored = torch.randn(shape).double().requires_grad_(), (dense != 0)[..., None]
        expected = over_entries(reduce, dense[..., None] * x.unsqueeze(-3), is_stored, -2)
        assert_equivalent(torch_sparse.matmul(a, x, reduce), expected, leaf, x)
        expected = over_entries(reduce, x.unsqueeze(-3), is_stored, -2)
        assert_equivalent(a.set_value(None).matmul(x, reduce), expected, x)


def test_what_was_derived_in_inference_mode_serves_training():
    a, x = matrix()[0].detach(), torch.rand(8, 2).double().requires_grad_()
    with torch.inference_mode():
        a.fill_cache_()
    assert torch.autograd.gradgradcheck(lambda x: (a @ x) ** 2, x)


def test_products_of_sparse_tensors_and_joins():
    (a, dense, leaf), (b, other, other_leaf) = matrix(), matrix()
    assert_equivalent(a @ b.t(), dense @ other.T, leaf, other_leaf)
    assert_equivalent(a.set_value(None) @ b.t(), (dense != 0).double() @ other.T, other_leaf)
    assert not (a.set_value(None) @ b.t().set_value(None)).has_value()
    for dim in (0, 1):
        assert_equivalent(
            torch_sparse.cat([a, b], dim), torch.cat([dense, other], dim), leaf, other_leaf
        )
    assert_equivalent(
        torch_sparse.cat([a, b], (0, 1)), torch.block_diag(dense, other), leaf, other_leaf
    )
    a, dense, leaf = matrix(6, 8, 2)
    assert_equivalent(torch_sparse.cat([a, a], -1), dense.repeat(1, 1, 2), leaf)
    assert_close(a.sum(2), a.storage.value().sum(1))


def test_the_functions_on_an_index_and_values():
    index = torch.tensor([[1, 0, 1, 0], [2, 1, 2, 0]])
    value = torch.tensor([1.0, 2, 3, 4], requires_grad=True)
    dense, x = torch.zeros(2, 3).index_put(tuple(index), value, True), torch.rand(4, 3, 2)

    def as_dense(pair, *sizes):
        return SparseTensor.from_edge_index(*pair, sizes, is_sorted=True)

    assert_equivalent(as_dense(torch_sparse.coalesce(index, value, 2, 3), 2, 3), dense, value)
    assert torch_sparse.coalesce(index, None, 2, 3)[1] is None
    flipped = torch_sparse.transpose(index, value, 2, 3)
    assert_equivalent(as_dense(flipped, 3, 2), dense.T, value)
    assert_equivalent(torch_sparse.spmm(index, value, 2, 3, x), dense @ x, value)
    assert_equivalent(
        as_dense(torch_sparse.spspmm(index, value, *flipped, 2, 3, 2), 2, 2), dense @ dense.T, value
    )
    assert_equivalent(
        as_dense(torch_sparse.spadd(index, value, index, value, 2, 3), 2, 3), 2 * dense, value
    )
    assert_close(torch_sparse.to_torch_sparse(*torch_sparse.eye(3), 3, 3).to_dense(), torch.eye(3))
    assert_close(torch_sparse.from_scipy(torch_sparse.to_scipy(index, value, 2, 3)), (index, value))


def test_conversions_copies_and_facts():
    a, dense, _ = matrix()
    a, dense = a.detach(), dense.detach()
    for layout in ("coo", "csr", "csc"):
        assert_close(getattr(a, f"to_torch_sparse_{layout}_tensor")().to_dense(), dense)
        assert a.to_scipy(layout).format == layout
        assert SparseTensor.from_scipy(a.to_scipy(layout)) == a
    assert (
        SparseTensor.from_dense(dense)
        == a
        == SparseTensor.from_torch_sparse_coo_tensor(dense.to_sparse())
    )
    assert SparseTensor.from_torch_sparse_csr_tensor(dense.to_sparse_csr()) == a
    assert pickle.loads(pickle.dumps(a)) == copy.deepcopy(a) == a.clone().share_memory_() == a
    assert_close(SparseTensor.eye(2, 3).to_dense(), torch.eye(2, 3))
    assert (a.half().dtype(), a.to("cpu", torch.int8).storage.col().dtype) == (
        torch.half,
        torch.int64,
    )
    assert a.to("meta").device() == torch.device("meta")
    assert (a.density(), a.is_quadratic(), a.is_shared()) == (a.nnz() / 48, False, False)
    assert a.bandwidth() == max(abs(i - j) for i, j in dense.nonzero().tolist())
    assert a.set_value(None).requires_grad_().requires_grad()
    assert f"size=(6, 8), nnz={a.nnz()}" in repr(a)
    banded, order = SparseTensor.from_dense(torch.eye(9).roll(4, 0)).reverse_cuthill_mckee()
    assert (banded.bandwidth(), sorted(order.tolist())) == (2, list(range(9)))


def test_samples():
    a, dense, _ = matrix(30, 30)
    subset, degrees = torch.tensor([7, 2, 11]), a.storage.rowcount()
    part, nodes = a.sample_adj(subset, -1)
    assert_close(part.to_dense(), dense[subset][:, nodes])
    for replace, counts in [(False, degrees.clamp(max=4)), (True, 4 * degrees.sign())]:
        part, nodes = a.sample_adj(subset, 4, replace)
        row, col, value = part.coo()
        assert_close((nodes[:3], part.storage.rowcount()), (subset, counts[subset]))
        assert_close(value, dense[nodes[row], nodes[col]])
    part, entries = a.saint_subgraph(subset)
    assert_close((part.to_dense(), part.coo()[2]), (dense[subset][:, subset], a.coo()[2][entries]))
    walks = a.random_walk(torch.arange(30), 5)
    here, there = walks[:, :-1], walks[:, 1:]
    assert torch.where(here == 2, there == 2, dense[here, there] != 0).all()
    assert (dense[subset[::2, None], a.sample(5, subset[::2])] != 0).all()


def test_the_modules_of_the_real_package_are_there():
    for name in ("coalesce", "transpose", "spmm", "matmul", "cat", "mul", "narrow", "sample"):
        module = importlib.import_module(f"sprat.torch.torch_sparse.{name}")
        assert getattr(module, name) is getattr(torch_sparse, name)


ONE = torch.tensor([1])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: SparseTensor(col=ONE), ValueError, "row or rowptr"),
        (lambda a: SparseTensor(row=ONE, col=ONE.int()), ValueError, "int64"),
        (lambda a: SparseTensor(row=ONE, col=-ONE), IndexError, "col -1"),
        (lambda a: SparseTensor(row=ONE, col=ONE, sparse_sizes=(1, 2)), IndexError, "row 1"),
        (lambda a: SparseTensor(rowptr=torch.tensor([0, 5]), col=ONE), ValueError, "rowptr"),
        (lambda a: a.set_value(ONE), ValueError, "entries"),
        (lambda a: a.set_value(a.csr()[2], "dense"), ValueError, "layout"),
        (lambda a: a * torch.ones(6), ValueError, r"shape \(6, 1"),
        (lambda a: a * 2, TypeError, "not int"),
        (lambda a: a @ torch.ones(3, 2), (IndexError, RuntimeError), "out of"),
        (lambda a: a.matmul(torch.ones(8, 2), "median"), ValueError, "median"),
        (lambda a: a[6], IndexError, "out of"),
        (lambda a: a[0, 0, 0], IndexError, "too many"),
        (lambda a: a.narrow(1, 5, 4), IndexError, "out of range"),
        (lambda a: a.sum(2), IndexError, "dim 2"),
        (lambda a: a.sparse_resize((2, 2)), IndexError, "out of range"),
        (lambda a: a.sample_adj(6 * ONE, 1), IndexError, "node 6"),
        (lambda a: a.partition(2), NotImplementedError, "METIS"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(matrix()[0])
