"""Programs on PyTorch's own sparse tensors, after `accelerate()`, against dense ones and stock."""

import gc
import weakref

import pytest
import torch
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import sprat
import sprat.torch as st
import thresholds
from pytorch import spellings
from pytorch.spellings import LAYOUTS, SPELLINGS, as_torch_sparse, cells, dense_operands
from sprat import _core


@pytest.fixture
def taken_at_any_size(run_of_test):
    thresholds.also_move("MULTIPLIED")
    thresholds.also_move("REARRANGED")


def sparse_operands(name, operands, layout, kind):
    letters = SPELLINGS[name].operands
    pairs = zip(letters, operands, strict=True)
    return [as_torch_sparse(x, layout, kind) if each == "s" else x.clone() for each, x in pairs]


def checked(x):
    """Dense, once PyTorch has found a sparse one's parts to be well formed."""
    x = x.detach()
    if x.layout not in (torch.strided, torch.sparse_coo):
        by_rows = x.layout in (torch.sparse_csr, torch.sparse_bsr)
        parts = (
            (x.crow_indices(), x.col_indices()) if by_rows else (x.ccol_indices(), x.row_indices())
        )
        torch.sparse_compressed_tensor(
            *parts, x.values(), x.shape, layout=x.layout, check_invariants=True
        )
    return x.to_dense()


@pytest.mark.both_sides
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("name", "kind"), cells())
def test_each_spelling_and_its_gradients(name, kind, layout):
    spelling = SPELLINGS[name]
    operands = dense_operands(spelling.operands, kind)
    leaves = [
        x.requires_grad_(spelling.gradient) for x in sparse_operands(name, operands, layout, kind)
    ]
    with st.accelerate():
        result = spelling.call(*leaves)
        grads = spellings.gradients(result.to_dense(), leaves) if spelling.gradient else []
    assert type(result) is torch.Tensor
    found = [result.to_dense(), *spellings.on_patterns(grads, spelling.operands, operands)]
    assert_close(found, spellings.expected(name, operands, spelling.gradient))


@pytest.mark.usefixtures("taken_at_any_size")
@pytest.mark.parametrize("layout", ["coo", "csr"])
@pytest.mark.parametrize("name", [n for n, k in cells() if k == "plain" and SPELLINGS[n].gradient])
@pytest.mark.parametrize("ends_first", [False, True])
def test_each_spelling_in_a_checkpoint(name, layout, ends_first):
    spelling = SPELLINGS[name]
    operands = dense_operands(spelling.operands, "plain")

    def run():
        leaves = [x.requires_grad_() for x in sparse_operands(name, operands, layout, "plain")]
        result = checkpoint(lambda: spelling.call(*leaves).to_dense(), use_reentrant=False)
        if ends_first:
            st.restore()
        grads = spellings.gradients(result, leaves)
        return [result, *spellings.on_patterns(grads, spelling.operands, operands)]

    if ends_first:
        try:
            run()
        except (RuntimeError, ValueError):
            pytest.skip("PyTorch alone cannot run it")
    with st.accelerate():
        assert_close(run(), spellings.expected(name, operands, True))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.int64, torch.complex64])
@pytest.mark.parametrize("name", ["mm", "dense @", "@ sparse", "addmm", "add", "mul", "sum"])
def test_other_dtypes_in_inference_mode(name, dtype):
    operands = dense_operands(SPELLINGS[name].operands, "plain", dtype)
    (wanted,) = spellings.expected(name, operands, False)
    error = {"rtol": 0.02, "atol": 0.1} if dtype.itemsize == 2 else {}
    for layout in LAYOUTS:
        with st.accelerate(), torch.inference_mode():
            result = SPELLINGS[name].call(*sparse_operands(name, operands, layout, "plain"))
            assert_close(result.to_dense(), wanted, **error)


def with_duplicates(a):
    order = torch.randperm(2 * a._nnz())
    indices, values = a.indices().repeat(1, 2), torch.cat([3 * a.values(), -2 * a.values()])
    return torch.sparse_coo_tensor(indices[:, order], values[order], a.shape)


def with_int32_indices(a):
    a = a.to_sparse_csr()
    return torch.sparse_csr_tensor(
        a.crow_indices().int(), a.col_indices().int(), a.values(), a.shape
    )


def unsorted(a):
    a = a.to_sparse_csr()
    indptr = a.crow_indices()[-1] - a.crow_indices().flip(0)
    return torch.sparse_csr_tensor(indptr, a.col_indices().flip(0), a.values().flip(0), a.shape)


FORMS = {
    "coo": lambda a: a,
    "csr": lambda a: a.to_sparse_csr(),
    "csc": lambda a: a.to_sparse_csc(),
    "duplicates": with_duplicates,
    "transposed": lambda a: a.t(),
    "no entries": torch.zeros_like,
    "int32": with_int32_indices,
    "unsorted": unsorted,
}
WRONG_IN_PYTORCH = {
    ("addmm of three", "csc"),
    ("sparse.mm of two", "csc"),
    ("mul", "duplicates"),
    ("mul", "transposed"),
}
UNDEFINED = {("mul", "unsorted"), ("* dense", "unsorted")}


def facts(x):
    return x.layout, x.dtype, x.sparse_dim(), x.to_dense()


@pytest.mark.usefixtures("taken_at_any_size")
@pytest.mark.parametrize(
    ("name", "form"),
    [(n, f) for n, kind in cells() for f in FORMS if kind == "plain" and (n, f) not in UNDEFINED],
)
def test_what_pytorch_can_do_comes_out_as_it_did(name, form):
    spelling = SPELLINGS[name]
    operands = sparse_operands(name, dense_operands(spelling.operands, "plain"), "coo", "plain")
    operands = [FORMS[form](x) if x.is_sparse else x for x in operands]

    def outcome(with_gradients):
        leaves = [x.detach().clone().requires_grad_(with_gradients) for x in operands]
        result = spelling.call(*leaves)
        grads = spellings.gradients(result.to_dense(), leaves) if with_gradients else []
        return [facts(x.detach()) for x in (result, *grads)]

    for with_gradients in (False, True):
        try:
            wanted = None if (name, form) in WRONG_IN_PYTORCH else outcome(with_gradients)
        except RuntimeError:
            wanted = None
        if wanted is None and with_gradients:
            return
        with st.accelerate():
            found = outcome(with_gradients)
        if wanted is None:
            dense = [x.to_dense() for x in operands]
            assert_close(found[0][-1], spellings.expected(name, dense, False)[0])
        else:
            assert [each[:-1] for each in found] == [each[:-1] for each in wanted]
            assert_close([each[-1] for each in found], [each[-1] for each in wanted])


OF_ANY_COO = {
    "coalesce": lambda a: a.coalesce(),
    "sum": lambda a: torch.sparse.sum(a, 0),
    "add": lambda a: a + a.clone(),
    "mm": lambda a: torch.sparse.mm(a, torch.ones(a.shape[1], 3, dtype=a.dtype)),
    "mask": lambda a: a.sparse_mask(a.clone()),
    "csc": lambda a: a.to_sparse_csc(),
    "softmax": lambda a: torch.sparse.softmax(a, -1),
}


@pytest.mark.usefixtures("taken_at_any_size")
@pytest.mark.parametrize("name", OF_ANY_COO)
@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "bfloat16", "float32", "complex128"])
def test_any_rank_and_dtype_comes_out_as_it_did(name, dtype):
    for sparse, dense in [
        ((7,), ()),
        ((7,), (2,)),
        ((4, 5), ()),
        ((4, 5), (0,)),
        ((2, 3, 4), (2,)),
    ]:
        indices = torch.stack([torch.randint(size, (20,)) for size in sparse])
        values = torch.randint(4, (20, *dense)).to(getattr(torch, dtype))
        a = torch.sparse_coo_tensor(indices, values, (*sparse, *dense))
        try:
            wanted = facts(OF_ANY_COO[name](a))
        except (IndexError, RuntimeError):
            continue
        with st.accelerate():
            found = facts(OF_ANY_COO[name](a))
        assert found[:-1] == wanted[:-1]
        assert_close(found[-1], wanted[-1])


# PyTorch's own faults


@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_a_dense_dimension_plus_a_dense_tensor(layout):
    a, x = dense_operands("sd", "hybrid")
    with st.accelerate():
        assert_close(as_torch_sparse(a, layout, "hybrid") + x, a + x)
        assert_close(x.clone().add_(as_torch_sparse(a, layout, "hybrid")), a + x)


def test_results_that_were_malformed():
    batches, matrices = dense_operands("ss", "batched"), dense_operands("sss", "plain")
    with st.accelerate():
        assert_close(checked(torch.add(*(x.to_sparse_csr() for x in batches))), sum(batches))
        found = torch.addmm(*(x.to_sparse_csc() for x in matrices))
    assert_close(checked(found), torch.addmm(*matrices))


def test_a_batch_whose_members_come_to_differ_in_size_is_coo():
    a = torch.tensor([[[1.0, 0.0]], [[1.0, 0.0]]])
    b = torch.tensor([[[2.0, 0.0]], [[0.0, 2.0]]])
    with st.accelerate():
        found = a.to_sparse_csr() + b.to_sparse_csr()
    assert found.is_sparse
    assert_close(found.to_dense(), a + b)


def test_the_gradient_of_a_product_of_uncoalesced_tensors():
    operands = dense_operands("ss", "plain")
    leaves = [x.T.to_sparse().t().requires_grad_() for x in operands]
    with st.accelerate():
        grads = spellings.gradients(torch.mul(*leaves).to_dense(), leaves)
    assert_close([x.to_dense() for x in grads], spellings.expected("mul", operands, True)[1:])


def test_a_sparse_column_broadcasts():
    x = torch.tensor([[1, 10, 100], [3, 30, 300]])
    with st.accelerate():
        found = torch.tensor([[2], [5]]).to_sparse() * x
    assert found.to_dense().tolist() == [[2, 20, 200], [15, 150, 1500]]


@pytest.mark.parametrize("layout", ["coo", "csr"])
@pytest.mark.parametrize("entries", [3, 40_000])
def test_the_gradient_of_the_values_is_never_rows_by_columns(layout, entries):
    size = 1_000_000
    rows, columns = torch.arange(entries), torch.randint(size, (entries,))
    values, x = torch.randn(entries, requires_grad=True), torch.randn(size, 2)
    with st.accelerate():
        if layout == "coo":
            a = torch.sparse_coo_tensor(torch.stack([rows, columns]), values, (size, size))
        else:
            indptr = torch.arange(size + 1).clamp(max=entries)
            a = torch.sparse_csr_tensor(indptr, columns, values, (size, size))
        torch.sparse.mm(a, x).sum().backward()
    assert_close(values.grad, x[columns].sum(1))


@pytest.mark.usefixtures("taken_at_any_size")
def test_an_expanded_operand_is_read_only_at_the_entries():
    size, row = 1_000_000, torch.arange(1e6)
    mask = torch.sparse_coo_tensor([[5, 7], [9, 3]], [1.0, 1.0], (size, size)).to_sparse_csr()
    with st.accelerate() as report:
        assert row.expand(size, size).sparse_mask(mask).values().tolist() == [9, 3]
    assert report.taken["sparse_mask"]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["sum", "prod", "amax", "amin"])
@pytest.mark.parametrize("keepdim", [False, True])
def test_a_masked_reduction(name, layout, keepdim):
    (x,), mask = dense_operands("s", "plain"), dense_operands("ds", "plain")[1].T != 0
    a, sparse_mask = (as_torch_sparse(each.contiguous(), layout, "plain") for each in (x, mask))
    wanted = getattr(torch.masked, name)(x, 0, keepdim=keepdim, mask=mask)
    with st.accelerate():
        found = getattr(torch.masked, name)(a, 0, keepdim=keepdim, mask=sparse_mask)
    is_defined = mask.any(0, keepdim)
    assert_close(found.to_dense()[is_defined], wanted[is_defined])


@pytest.mark.usefixtures("taken_at_any_size")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_tie_goes_as_in_pytorch_or_else_as_in_a_dense_maximum(layout):
    a, x = torch.ones(2, 2), torch.ones(2, 3, requires_grad=True)
    product = torch.sparse.mm(a.to_sparse_csr(), x, "amax")
    wanted = product if layout == "csr" else spellings.extreme_of_terms(a, x)
    with st.accelerate() as report:
        found = torch.sparse.mm(as_torch_sparse(a, layout, "plain"), x, "amax")
        assert_close(*(torch.autograd.grad(y.sum(), x) for y in (found, wanted)))
    assert report.taken["_sparse_mm.reduce"]


# What a program may go on to do


def matrix(size=40, layout="coo"):
    return as_torch_sparse(torch.randn(size, size).double().relu(), layout, "plain")


@pytest.mark.usefixtures("taken_at_any_size")
@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
def test_derivatives_of_any_order(layout):
    a, x = matrix(5), torch.randn(5, 3, dtype=torch.float64, requires_grad=True)

    def product(values, x):
        own = torch.sparse_coo_tensor(a.indices(), values, a.shape).coalesce()
        return torch.sparse.mm(own if layout == "coo" else own.to_sparse(layout=LAYOUTS[layout]), x)

    def penalty(multiply, values):
        (slope,) = torch.autograd.grad(multiply(values, x).sin().sum(), x, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), [values, x])

    values = a.values().requires_grad_()
    wanted = penalty(lambda v, x: x.new_zeros(5, 5).index_put(tuple(a.indices()), v) @ x, values)
    with st.accelerate() as report:
        assert_close(penalty(product, values), wanted)
    assert report.taken["_sparse_mm"]


@pytest.mark.usefixtures("taken_at_any_size")
@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
def test_a_result_has_its_own_memory_which_can_grow(layout):
    a, b = matrix(layout=layout), matrix(layout=layout)
    before, other = a.to_dense(), b.to_dense()
    with st.accelerate():
        results = [a * torch.ones_like(before), a + torch.zeros_like(a), before.sparse_mask(a)]
        for each in results:
            assert_close(each.add_(b).mul_(2).to_dense(), 2 * (before + other))
        assert (a @ other).resize_(10**5).numel() == 10**5
    assert_close(a.to_dense(), before)


@pytest.mark.usefixtures("taken_at_any_size")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_out_and_in_place(layout):
    a, x = matrix(layout=layout), torch.randn(40, 40).double()
    wanted = a.to_dense() @ x
    with st.accelerate():
        out = x.new_empty(0)
        assert torch.mm(a, x, out=out) is out
        assert_close(out, wanted)
        assert_close(out.addmm_(a, x, beta=2), 3 * wanted)
        assert_close(torch.addmm(out, a, x, out=out), 4 * wanted)
        total = a.clone()
        assert total.add_(a, alpha=2) is total
    assert_close(total.to_dense(), 3 * a.to_dense())


@pytest.mark.usefixtures("taken_at_any_size")
@pytest.mark.parametrize("layout", ["coo", "csr"])
@pytest.mark.parametrize(
    "mistake",
    [
        lambda a, x: a @ x[:5],
        lambda a, x: torch.mm(a, x[0]),
        lambda a, x: torch.sparse.mm(a, x.float()),
        lambda a, x: torch.sparse.mm(a, x, "median"),
        lambda a, x: torch.addmm(x[:3], a, x),
        lambda a, x: torch.mm(a, x, out=x.float()),
        lambda a, x: a + 1,
        lambda a, x: a + matrix(3),
        lambda a, x: x[0].sparse_mask(a),
        lambda a, x: a.index_select(0, torch.tensor([40])),
        lambda a, x: torch.sparse.softmax(a, 2),
        lambda a, x: a[2:4].zero_(),
    ],
)
def test_a_mistake_is_still_an_error(mistake, layout):
    a, x = matrix(layout=layout), torch.randn(40, 40).double()
    with pytest.raises((RuntimeError, IndexError)) as stock:
        mistake(a, x)
    is_lacking = stock.type is NotImplementedError
    with st.accelerate(), pytest.raises((RuntimeError, IndexError) if is_lacking else stock.type):
        mistake(a, x)


@pytest.mark.parametrize("dtype", [torch.int32, torch.bool, torch.float16, torch.float64])
@pytest.mark.parametrize("number", [True, 3, 0.1, 2j])
def test_a_number_promotes_as_it_did(dtype, number):
    if (dtype, number) == (torch.float16, 2j):
        number = 1e-3
    for a in ((9 * matrix()).to(dtype), (9 * matrix(layout="csr")).to(dtype)):
        wanted = [a * number, number * a]
        with st.accelerate():
            assert_close([a * number, number * a], wanted, rtol=2e-7, atol=0)


@pytest.mark.usefixtures("taken_at_any_size")
def test_a_program_may_write_into_a_matrix():
    a, x = matrix(), torch.randn(40, 3).double()
    with st.accelerate() as report:
        for step in range(5):
            a._indices()[1, 1 + step] = step
            a._values()[step] = 7
            assert_close(torch.sparse.mm(a, x), a.to_dense() @ x)
    assert report.taken["_sparse_mm"] == 5


@pytest.mark.usefixtures("taken_at_any_size")
@pytest.mark.parametrize("layout", ["coo", "csr"])
def test_a_write_before_the_backward_pass_is_still_an_error(layout):
    a, x = matrix(layout=layout), torch.randn(40, 3, dtype=torch.float64, requires_grad=True)
    with st.accelerate():
        loss = torch.sparse.mm(a, x).sum()
        a.mul_(2)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()


@pytest.mark.usefixtures("taken_at_any_size")
@pytest.mark.parametrize("multiply", [torch.sparse.mm, torch.spmm])
def test_a_matrix_that_comes_back_is_not_sorted_again(multiply, monkeypatch):
    a, x = with_duplicates(matrix()), torch.randn(40, 3, dtype=torch.float64, requires_grad=True)

    def step():
        return torch.autograd.grad(multiply(a.clone(), x).square().sum(), x)

    wanted = step()
    with st.accelerate():
        step(), step()
        for name in ("coo", "sort_index"):
            monkeypatch.delattr(_core, name)
        assert_close(step(), wanted)
        sprat.release_memory()
        with pytest.raises(AttributeError):
            step()


@pytest.mark.usefixtures("taken_at_any_size")
@pytest.mark.parametrize(
    "optimizer", [torch.optim.SparseAdam, torch.optim.Adagrad, torch.optim.SGD]
)
def test_an_embedding_with_sparse_gradients(optimizer):
    def trained():
        torch.manual_seed(0)
        table = torch.nn.Embedding(50, 4, sparse=True).double()
        steps = optimizer([*table.parameters()], lr=0.1)
        for batch in torch.randint(50, (4, 2, 30)):
            steps.zero_grad()
            (table(batch[0]) * table(batch[1])).sum().backward()
            steps.step()
        return table.weight

    wanted = trained()
    with st.accelerate():
        assert_close(trained(), wanted)


def differentiated(f):
    return torch.func.grad(lambda x: f(x).sin().sum())


@pytest.mark.usefixtures("taken_at_any_size")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "around",
    [
        lambda f: torch.compile(f, backend="aot_eager"),
        torch.autocast("cpu"),
        torch.inference_mode(),
        differentiated,
    ],
)
@pytest.mark.parametrize("multiply", [torch.sparse.mm, torch.mm])
def test_what_may_stand_around_a_product(multiply, around):
    if around is differentiated and multiply is torch.sparse.mm and torch.__version__ < "2.13":
        pytest.skip("an older PyTorch may refuse this itself")
    a, x = matrix().float(), torch.randn(40, 3)
    wanted = around(lambda x: multiply(a, x))(x)
    error = {"rtol": 0.05, "atol": 0.2} if wanted.dtype is torch.bfloat16 else {}
    with st.accelerate():
        assert_close(around(lambda x: multiply(a, x))(x), wanted, **error)


@pytest.mark.parametrize(("entries", "is_taken"), [(2**14 - 1, False), (2**14, True)])
def test_a_small_tensor_is_left_to_pytorch(entries, is_taken):
    a = torch.sparse_coo_tensor(torch.randint(99, (2, entries)), torch.ones(entries))
    with st.accelerate() as report:
        found = a.coalesce()
    assert_close(found, a.coalesce())
    assert (
        bool(report.taken["_coalesce"]) == is_taken != bool(report.fell_back["_coalesce", "small"])
    )


@pytest.mark.usefixtures("taken_at_any_size")
def test_restoring_leaves_nothing_behind():
    def tables():
        names = ("mm", "_sparse_mm", "add.Tensor", "amax", "to_sparse", "gather")
        return [torch._C._dispatch_dump_table(f"aten::{name}") for name in names], {
            **vars(torch.masked)
        }

    before, a, b = tables(), matrix(layout="csc"), matrix(layout="csc")
    with st.accelerate():
        assert tables() != before
        a + b
        held = weakref.ref(st.sparse(a, "csc", copy=False)._pattern.indices)
    gc.collect()
    assert (tables(), held()) == (before, None)
    with pytest.raises(RuntimeError):
        a + b
