"""`gradcheck` across the grid: operation x layout x kind of shape x {real, complex}."""

import copy
import pickle

import numpy as np
import pytest
import scipy.sparse
import torch

import sprat
import sprat.torch as st
from grid.cell import BLOCK, KINDS, MATRIX, Cell, cells
from grid.elementwise import UNARY
from grid.samples import LAYOUTS
from pytorch.derivatives import assert_batches, assert_higher_derivatives, assert_transforms
from sprat.torch import _backends

OPERATIONS = {}


def operation(name, function, *operands, complex_too=True, hybrid=True):
    """`function` takes the cell, its tensor, and one more operand from each maker in `operands`."""
    OPERATIONS[name] = function, operands, complex_too, hybrid


def like(layout=None, shape=lambda c: c.shape, **options):
    def make(c):
        is_matrix = shape(c) != c.shape and len(shape(c)) <= 2
        return c.sample(
            layout, shape(c), **({"dense_dim": 0} if is_matrix else {}) | options
        ).tensor

    return make


def dense(shape=lambda c: c.shape):
    return lambda c: np.empty(shape(c), c.dtype)


def by_rows(c):
    return c.resized(c.cols, 1)


def right(c):
    return (c.shape[-1], 3)


def product(c):
    return (c.shape[-2], 3)


for name, dtypes, rule, _ in UNARY:
    if rule != "bool":
        operation(name, lambda c, a, name=name: getattr(st, name)(a), complex_too="c" in dtypes)
for name in ("add", "sub", "mul", "maximum", "minimum"):
    options = {"alpha": -1.5} if name in ("add", "sub") else {}
    for label, other in {
        "same": like(),
        "coo": like("coo", dense_dim=0),
        "bsc": like("bsc", block=(1, 1)),
        "sparse column": like("csr", by_rows),
        "dense": dense(),
        "dense column": dense(by_rows),
        "dense batch": dense(lambda c: (1, *c.shape)),
        "larger dense batch": dense(lambda c: (2, *c.shape)),
    }.items():
        run = getattr(st, name)
        operation(
            f"{name}, {label}",
            lambda c, a, b, run=run, options=options: (run(a, b, **options), run(b, a, **options)),
            other,
            complex_too=name in ("add", "sub", "mul"),
        )
operation("with itself", lambda c, a: (a + a, a * a, a - a.with_values(a.values**2)))
operation("numbers", lambda c, a: (2 * a, a * 1j, a / 3, a**3, -a))
operation("0-d tensors", lambda c, a, n: (a * n, a / n, a ** (2 + n.real)), dense(lambda c: ()))
operation("in place", lambda c, a, b: st.sin(b := a.copy().__imul__(b).__iadd__(a), out=b), dense())
operation(
    "threshold_backward",
    lambda c, a, b: st.threshold_backward(a, b, 0.4),
    like("coo"),
    complex_too=False,
)
operation(
    "sparse_mask",
    lambda c, a, b, x: (st.sparse_mask(b, a), st.sparse_mask(x, a), st.sparse_mask(a, a)),
    like("coo"),
    dense(by_rows),
)
operation("mask_projection", lambda c, a, b: st.mask_projection(a, b, True), like("coo"))

operation("to", lambda c, a: [a.to(to, (4, 2) if to[0] == "b" else None) for to in LAYOUTS])
operation("to_dense, astype", lambda c, a: (a.to_dense(), a.astype(torch.complex128)))
operation("drop_zeros", lambda c, a: a.drop_zeros())
operation(
    "sparse",
    lambda c, a: (
        st.sparse(a, "csc"),
        st.sparse(a.to_dense() + 1, blocksize=BLOCK, dense_dim=c.dense_dim),
    ),
)
operation("to and from torch", lambda c, a: st.sparse((a.to("coo") if c.rows else a).to_torch()))
operation(
    "copies",
    lambda c, a, b: (
        a.copy(),
        st.zeros_like(a).copy_(b),
        a.copy().resize_([6 if n else 0 for n in c.shape]),
    ),
    like(),
)
operation("transpose", lambda c, a: (a.T, *(a.transpose(d, -1) for d in range(c.ndim))))
operation("select", lambda c, a: [a.select(d, -1) for d in range(c.ndim) if c.shape[d]])
operation(
    "index_select",
    lambda c, a: [st.index_select(a, d, [1, 0, 1]) for d in range(c.ndim) if c.shape[d]],
)
operation(
    "subscript",
    lambda c, a: (
        a[1:],
        a[..., ::-2],
        a[None],
        a[torch.ones(c.shape[:2], dtype=torch.bool)],
        a.diagonal(),
    ),
)
operation(
    "join",
    lambda c, a, b: (
        *(st.cat([a, b, a], d) for d in range(c.ndim)),
        st.stack([a, b]),
        st.block_diag([b, a]),
    ),
    like("coo"),
)

operation("div", lambda c, a, x, y: (a / x, a / y), dense(by_rows), dense(lambda c: (2, *c.shape)))
operation(
    "positions",
    lambda c, a: (st.tril(a, 1), st.triu(a), a.trace(1), a.reshape(-1, 2), a.real, a.imag),
)
operation(
    "block, kron", lambda c, a, b: (st.block([[a, b], [None, a]]), st.kron(a, b)), like("coo")
)
operation(
    "diagonals",
    lambda c, a, n, v: (a.with_diagonal(n, 1), st.diags([v, n], [0, 2], (3, 4))),
    dense(lambda c: ()),
    dense(lambda c: (3,)),
    hybrid=False,
)


def some_dims(c):
    return [None, c.rows, c.cols, (0, -1), tuple(range(c.cols + 1))]


for reduce in ("sum", "mean", "prod", "max", "min"):
    unordered = reduce not in ("max", "min")
    operation(
        f"reduce_stored, {reduce}",
        lambda c, a, reduce=reduce: [
            st.reduce_stored(a, reduce, d, keepdim=k) for d in some_dims(c) for k in (False, True)
        ],
        complex_too=unordered,
    )
    operation(
        f"coalesce, {reduce}", lambda c, a, reduce=reduce: a.coalesce(reduce), complex_too=unordered
    )
    for method in (reduce,) if unordered else (reduce, f"nan{reduce}"):
        operation(
            method,
            lambda c, a, method=method: [getattr(a, method)(d) for d in some_dims(c) if c.x.size],
            complex_too=unordered,
        )
    for ties in ("first",) if unordered else ("first", "share"):
        operation(
            f"matmul, {reduce}, {ties}",
            lambda c, a, *xs, reduce=reduce, ties=ties: [
                st.matmul(a, x, reduce, ties=ties) for x in xs
            ],
            dense(right),
            dense(lambda c: c.shape[-1:]),
            dense(lambda c: (2, *c.shape[:-2], *right(c))),
            complex_too=unordered,
            hybrid=False,
        )
operation(
    "softmax",
    lambda c, a: [run(a, d) for d in range(c.ndim) for run in (st.softmax, st.log_softmax)],
    complex_too=False,
)
operation("dense @ sparse", lambda c, a, x: (x.T @ a.T, x[:, 0] @ a.T), dense(right), hybrid=False)
operation(
    "sparse @ sparse", lambda c, a, b: (a @ b, b.T @ a.T, a @ a.T), like("coo", right), hybrid=False
)
operation(
    "top_k",
    lambda c, a, b: st.matmul(a, b, top_k=2),
    like("coo", right),
    complex_too=False,
    hybrid=False,
)
operation(
    "mask",
    lambda c, a, b, mask: st.matmul(a, b, mask=mask),
    like("coo", right),
    like("bsr", product),
    hybrid=False,
)
operation(
    "sparse vectors",
    lambda c, a, v, x: (a @ v, v @ a.T, v @ x, x.T @ v, v @ v),
    like("coo", lambda c: c.shape[-1:]),
    dense(right),
    hybrid=False,
)
operation(
    "addmm",
    lambda c, a, *rest: [
        st.addmm(start, a, b, beta=0.5, alpha=2) for start in rest[:2] for b in rest[2:]
    ],
    like("csc", product),
    dense(lambda c: (3,)),
    like("bsr", right),
    dense(right),
    hybrid=False,
)
operation(
    "sampled_addmm",
    lambda c, a, x, y, p, q: (
        st.sampled_addmm(a, x, y.T, beta=0.5, alpha=2),
        st.sampled_addmm(a, p, q.T),
    ),
    dense(product),
    dense(right),
    like("csr", product),
    like("coo", right),
    hybrid=False,
)


def leaf(rng, shape, dtype):
    """Away from every function's kinks and poles, even when two duplicates are added up."""
    parts = rng.uniform(0.1, 0.45, (2, np.prod(shape, dtype=int)))
    values = torch.tensor(parts[0] + 1j * parts[1] if dtype.kind == "c" else parts[0])
    return values.reshape(shape).requires_grad_()


def leaves_and_operands(cell, makers, device="cpu"):
    """The operands are made of whichever values are given, in the shapes of the leaves."""
    forms = [cell.a, *(make(cell) for make in makers)]
    leaves = [leaf(cell.rng, getattr(form, "values", form).shape, cell.a.dtype) for form in forms]
    patterns = [
        None if isinstance(form, np.ndarray) else st.sparse(form, values.detach()).to(device)
        for form, values in zip(forms, leaves, strict=True)
    ]

    def operands(values):
        return [v if p is None else p.with_values(v) for p, v in zip(patterns, values, strict=True)]

    return leaves, operands


def flattened(results):
    if isinstance(results, list | tuple):
        return tuple(tensor for result in results for tensor in flattened(result))
    return (results.values if isinstance(results, st.SparseTensor) else results,)


@pytest.mark.parametrize("dtype", [np.dtype(np.float64), np.dtype(np.complex128)], ids=str)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", OPERATIONS)
def test_gradcheck(name, layout, kind, dtype):
    function, makers, complex_too, hybrid = OPERATIONS[name]
    seed = [*OPERATIONS].index(name) + LAYOUTS.index(layout)
    ordinary, *degenerate = cells(layout, kind, dtype, seed)
    for cell in (ordinary, degenerate[dtype.kind == "c"]):
        leaves, operands = leaves_and_operands(cell, makers)

        def run(*values, cell=cell, operands=operands):
            results = flattened(function(cell, *operands(values)))
            return torch.cat([x.flatten() for x in (*results, values[0])])

        if (dtype.kind == "c" and not complex_too) or (cell.dense_dim and not hybrid):
            if cell is ordinary:
                with pytest.raises((TypeError, ValueError)):
                    run(*leaves)
        else:
            assert torch.autograd.gradcheck(run, leaves, fast_mode=True, check_undefined_grad=False)
            with torch.no_grad():
                without = run(*leaves)
            torch.testing.assert_close(run(*leaves), without, rtol=0, atol=0, equal_nan=True)


def one_cell(name, layout, dtype, device="cpu"):
    """The operation as a function of its leaves, on the next kind of shape that it takes."""
    function, makers, _, hybrid = OPERATIONS[name]
    seed = [*OPERATIONS].index(name) + LAYOUTS.index(layout)
    ordinary = [next(iter(cells(layout, kind, np.dtype(dtype), seed))) for kind in KINDS]
    taken = [cell for cell in ordinary if hybrid or not cell.dense_dim]
    cell = taken[seed % len(taken)]
    leaves, operands = leaves_and_operands(cell, makers, device)

    def run(*values):
        results = flattened(function(cell, *operands(values)))
        return torch.cat([x.flatten() for x in (*results, values[0])])

    return run, leaves


# PyTorch's own sparse tensors have neither forward mode nor transforms.
OWN_OPERATIONS = [name for name in OPERATIONS if name != "to and from torch"]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("layout", ["coo", "csr", "bsc"])
@pytest.mark.parametrize("name", OWN_OPERATIONS)
def test_forward_mode_and_second_derivatives(name, layout):
    is_complex = OPERATIONS[name][2] and layout == "csr"
    assert_higher_derivatives(*one_cell(name, layout, complex if is_complex else float))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("name", OWN_OPERATIONS)
def test_function_transforms(name):
    run, leaves = one_cell(name, LAYOUTS[OWN_OPERATIONS.index(name) % len(LAYOUTS)], float)
    assert_transforms(lambda *values: run(*values).real, leaves)
    if name in ("drop_zeros", "sparse", "top_k"):
        with pytest.raises(NotImplementedError, match="cannot do under vmap"):
            assert_batches(run, leaves)
    elif name != "in place":  # as in PyTorch, a batch cannot be written into what is not one
        assert_batches(lambda *values: run(*values).real, leaves)


@pytest.mark.parametrize("name", OPERATIONS)
def test_the_reference_back_end_agrees(name, monkeypatch):
    def result_and_gradients():
        run, leaves = one_cell(name, LAYOUTS[-1 - [*OPERATIONS].index(name) % len(LAYOUTS)], float)
        result = run(*leaves)
        return result, torch.autograd.grad(result.real.sin().sum(), leaves, allow_unused=True)

    expected = result_and_gradients()
    monkeypatch.setitem(_backends.BY_DEVICE, -1, _backends.reference)
    torch.testing.assert_close(result_and_gradients(), expected)


@pytest.mark.parametrize("dtype", [np.dtype(np.float64), np.dtype(np.complex128)], ids=str)
@pytest.mark.parametrize("reduce", ["sum", "mean"])
@pytest.mark.parametrize("batch", [(), (2,)])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_sparse_by_dense_has_second_derivatives(layout, batch, reduce, dtype):
    cell = Cell(np.random.default_rng(0), layout, (*batch, *MATRIX), 0, dtype)
    a = st.sparse(cell.a, torch.tensor(cell.a.values.copy()))
    leaves = leaf(cell.rng, a.values.shape, dtype), leaf(cell.rng, (MATRIX[1], 2), dtype)
    assert torch.autograd.gradgradcheck(
        lambda v, x: st.matmul(a.with_values(v), x, reduce), leaves, fast_mode=True
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_constructors_pass_gradients_to_their_values(layout):
    def build(values):
        if layout == "coo":
            return st.coo([[1, 0, 1]], values.flatten(1)).to_dense(), st.diag(values).to_dense()
        indptr = torch.tensor([0, 3])
        make = getattr(st, layout)
        return (
            make(indptr, [2, 0, 2], values, canonicalize=True).to_dense(),
            make(indptr, [0, 1, 2], values, dtype=torch.complex128).to_dense(),
            st.compressed(layout, indptr[None], [[0, 1, 4]], values[None]).to_dense(),
        )

    assert torch.autograd.gradcheck(
        build, leaf(np.random.default_rng(0), (3, 2, 2), np.dtype(float))
    )


def test_the_gradient_of_a_sparse_product_has_the_operands_pattern():
    a = torch.tensor([[0.0, 2], [3, 0]]).to_sparse_csr().requires_grad_()
    st.matmul(a, st.diag(torch.tensor([7.0, 5]))).sum().backward()
    assert (a.grad.layout, a.grad.values().tolist()) == (torch.sparse_csr, [5, 7])


@pytest.mark.parametrize("index_dtype", [torch.int32, torch.int64])
@pytest.mark.parametrize("n", [60_000, 100_000])
def test_no_gradient_is_rows_by_columns(n, index_dtype):
    values, x = (
        torch.tensor([2.0, 3], requires_grad=True),
        torch.arange(1.0, n + 1, requires_grad=True),
    )
    a = st.coo(torch.tensor([[0, n - 1], [1, 0]], dtype=index_dtype), values, (n, n)).to("csr")
    (a @ x).sum().backward()
    assert (values.grad.tolist(), x.grad[:3].tolist()) == ([2, 1], [3, 2, 0])

    ones = torch.ones(n, requires_grad=True)
    (st.diag(ones) @ st.sparse(x.detach()[:, None])).sum().backward()
    assert torch.equal(ones.grad, x)


@pytest.mark.parametrize(("ties", "expected"), [("first", [6, 0, 0]), ("share", [3, 3, 0])])
def test_ties_in_a_product(ties, expected):
    x = torch.tensor([2.0, 2, 1], requires_grad=True)
    st.matmul(st.sparse([[1.0, 1, 1]]), x, "max", ties=ties).backward(torch.tensor([6.0]).double())
    assert x.grad.tolist() == expected


def test_a_maximum_is_shared_with_the_zeros_that_tie_for_it():
    values = torch.tensor([0.0, -1], requires_grad=True)
    st.csr([0, 2], [0, 1], values, (1, 5)).max().backward()
    assert values.grad.tolist() == [0.25, 0]


def test_views_are_ones_that_autograd_knows():
    values = torch.arange(4.0).requires_grad_().clone()
    a = st.csr([0, 2, 4], [0, 1, 0, 1], values)
    result = st.sin(a)
    a.select(0, 1).values.mul_(10)
    assert values.tolist() == [0, 1, 20, 30]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


def test_each_element_of_expanded_values_gets_its_own_gradient():
    values = torch.ones(1).expand(3).requires_grad_()
    a = st.coo([[0, 1, 2], [2, 0, 1]], values)
    (a.T.values * torch.arange(3)).sum().backward()
    assert values.grad.tolist() == [0, 1, 2]


def test_in_place_changes_bump_the_version():
    a = st.sparse(torch.eye(2))
    for change in (
        lambda: a.fill_(2),
        a.normal_,
        lambda: a.__imul__(2),
        lambda: st.neg(a, out=a),
    ):
        values, before = a.values, a.values._version
        change()
        assert a.values is values
        assert values._version > before
    assert a.zero_().nnz == 0
    with pytest.raises(RuntimeError, match="leaf Variable"):
        st.sparse(torch.eye(2), torch.ones(2, requires_grad=True)).__imul__(2)


def test_values_follow_the_storage_order_of_any_source():
    values = torch.tensor([1.0, 2.0])
    listed = [[1, 0], [0, 1]]
    for x in (
        sprat.coo(listed, [9, 9]),
        scipy.sparse.coo_array(([9, 9], listed)),
        torch.sparse_coo_tensor(listed, [9, 9]),
    ):
        a = st.sparse(x, values=values)
        assert (a.to_dense().tolist(), a.values is values) == ([[0, 2], [1, 0]], True)
    with pytest.raises(ValueError, match="sorted and unique"):
        st.sparse(scipy.sparse.csr_array(([9, 9], [1, 0], [0, 2])), values=values)
    with pytest.raises(ValueError, match=r"must start with \(3,\)"):
        st.sparse(torch.eye(3), values)


def test_a_tensor_that_requires_a_gradient_is_saved(tmp_path):
    st.save(tmp_path / "a.csv", st.coo([[9], [5]], torch.ones(1, requires_grad=True), (10, 10)))
    a, ids = st.load(tmp_path / "a.csv", renumber=True, dtype=torch.bfloat16)
    assert (a.dtype, a.to_dense().tolist(), ids.tolist()) == (
        torch.bfloat16,
        [[0, 0], [1, 0]],
        [5, 9],
    )


def test_a_tensor_survives_pickle_and_deepcopy():
    a = st.sparse(torch.arange(8.0).view(2, 4), blocksize=(1, 2)).T
    for b in (pickle.loads(pickle.dumps(a)), copy.deepcopy(a)):
        assert (b.layout, b.values.data_ptr() != a.values.data_ptr()) == ("bsc", True)
        assert torch.equal(b @ torch.eye(2), a.to_dense())


@pytest.mark.filterwarnings("ignore:ComplexHalf")
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.complex32])
def test_narrow_dtypes_keep_theirs_in_results_and_gradients(dtype):
    values, x = (torch.ones(n).to(dtype).requires_grad_() for n in (1000, (1000, 1)))
    a = st.csr([0, 1000], torch.arange(1000), values)
    for total in (
        a @ x,
        (a @ a.T).values,
        a.sum(),
        st.aggregate(x, [0] * 1000),
        (a * 1).to("coo").sum(1),
    ):
        assert (total.dtype, total.to(torch.complex64).item()) == (dtype, 1000)
        total.to(torch.complex64).real.sum().backward(retain_graph=True)
    assert (values.grad.to(torch.complex64) == 5).all()
    assert (x.grad.to(torch.complex64) == 2).all()


def test_every_function_of_sprat_is_there():
    assert set(sprat.__all__) - set(st.__all__) == {"Config"}
    members = {name for name in dir(sprat.SparseTensor) if not name.startswith("_")}
    assert members <= set(dir(st.eye(1)))


def test_a_tensor_of_pytorchs_keeps_its_index_dtype():
    tensors = [
        torch.sparse_csr_tensor(
            *torch.tensor([[0, 1, 3], [1, 0, 1]], dtype=dtype),
            torch.ones(3),
            (2, 2),
            check_invariants=True,
        )
        for dtype in (torch.int64, torch.int32)
    ]
    found = [st.sin(a).to_torch().crow_indices().dtype for a in tensors]
    assert found == [torch.int64, torch.int32]
