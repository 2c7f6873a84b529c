"""Each operator on Triton, against the core, forward and backward."""

import dataclasses
import pickle

import pytest
import torch
from triton.runtime.interpreter import InterpreterError, interpreter_builder

import sprat.torch as st
from gpu.device import DEVICE, assert_as_on_core, on_triton, outcome, without_waiting
from sprat.torch._backends.triton import launches, operators, program

NODES, EDGES = 13, 60
REDUCTIONS = ["sum", "mean", "max", "min"]
DTYPES = [torch.float32, torch.float16, torch.bfloat16]


@pytest.fixture(params=["whole", "in pieces"])
def _pieces(request, monkeypatch):
    if request.param == "in pieces":
        monkeypatch.setattr(program, "PIECE", 3)
        monkeypatch.setattr(program, "JOINED", 4)


def ends(edges=EDGES):
    """A hub at each end, and nodes without edges first, last and between."""
    index = (1 + (NODES - 3) * torch.rand(2, edges) ** 3).long()
    return index + (index > 4)


def tied(*shape, dtype=torch.float32):
    """Their sums and products are exact in float32."""
    return torch.randint(-4, 5, shape).to(dtype) / 2


def propagated(reduce, **options):
    def run(x, index, weight=None):
        return st.propagate(x, st.Edges(*index, NODES, NODES), reduce, weight=weight, **options)

    return run


@pytest.mark.usefixtures("_pieces")
@pytest.mark.parametrize("weights", [None, (EDGES,), (EDGES, 3)], ids=str)
@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_spmm(reduce, weights):
    operands = tied(NODES, 3, 5), ends(), weights and tied(*weights)
    compares = reduce in ("max", "min")
    assert_as_on_core(propagated(reduce, return_arg=compares), *operands)
    if compares:
        assert_as_on_core(propagated(reduce, ties="share"), *operands)


@pytest.mark.parametrize("dtype", [*DTYPES, torch.float64])
@pytest.mark.parametrize("width", [(), (1,), (7,), (12,), (130,)], ids=str)
def test_widths_dtypes_and_strides(width, dtype):
    x, weight = (
        torch.randn(*width, NODES).to(dtype).movedim(-1, 0),
        torch.randn(2 * EDGES).to(dtype),
    )
    for reduce in ("sum", "max"):
        assert_as_on_core(propagated(reduce), x, ends(), weight[::2])
    assert_as_on_core(propagated("max"), x.contiguous(), ends(), weight[:EDGES])


@pytest.mark.parametrize("columns", [slice(0, 8), slice(1, 9), slice(4, 12), slice(0, 16, 2)])
@pytest.mark.parametrize("stride", [16, 18])
def test_rows_load_in_vectors_only_where_they_are_aligned(stride, columns):
    def run(x, index):
        edges, rows = st.Edges(*index, NODES, NODES), x[:, columns]
        return st.propagate(rows, edges, weight=st.edge_dot(rows, rows, edges))

    assert_as_on_core(run, tied(NODES, stride), ends())


@pytest.mark.usefixtures("_pieces")
@pytest.mark.parametrize("least", [0, 32, 64])
def test_sizes_that_need_an_int64(least, monkeypatch):
    monkeypatch.setattr(launches, "LEAST_WIDE", least)

    def run(x, index):
        edges = st.Edges(*index, NODES, NODES)
        weight = st.group_softmax(st.edge_dot(x, x, edges), edges)
        return st.propagate(x, edges, "max") + st.propagate(x, edges, weight=weight)

    assert_as_on_core(run, tied(NODES, 4).double(), ends().int())


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_row_of_many_pieces_is_summed_wide(dtype):
    index = torch.tensor([0, 1, 2]).repeat_interleave(torch.tensor([3, 20_000, 200]))
    x = torch.rand(len(index), 2).to(dtype)
    for reduce, options in (("mean", {}), ("max", {"return_arg": True})):
        assert_as_on_core(lambda x, i, r=reduce, o=options: st.aggregate(x, i, r, **o), x, index)


@pytest.mark.usefixtures("_pieces")
@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_nans_and_infinities(reduce):
    x = tied(NODES, 4)
    x[2, 0], x[3, 0], x[1, 1], x[:, 2], x[0] = (
        torch.nan,
        torch.nan,
        torch.inf,
        -torch.inf,
        torch.nan,
    )
    assert_as_on_core(propagated(reduce, return_arg=reduce in ("max", "min")), x, ends())


def test_operands_whose_elements_are_not_what_their_memory_holds():
    """The slope of a sign is zeros in no memory, and a conjugate's parts are lazily negated."""

    def run(x, index, weight):
        x, weight = (torch.complex(each, each).conj().imag for each in (x, weight))
        edges = st.Edges(*index, NODES, NODES)
        parts = st.propagate(x, edges, weight=weight), st.edge_dot(x, x, edges)
        return (
            sum(each.sgn().sum() + each.sum() for each in parts)
            + st.propagate(x, edges).sgn().sum()
        )

    assert_as_on_core(run, tied(NODES, 4), ends(), tied(EDGES))


def test_little_or_nothing_to_reduce():
    assert_as_on_core(propagated("mean"), tied(NODES, 3), ends(1), tied(1))
    no_groups = tied(200, 2), torch.tensor([0])
    assert_as_on_core(lambda x, i: st.group_softmax(x, st.Groups.from_indptr(i)), *no_groups)
    assert_as_on_core(propagated("max", return_arg=True), tied(NODES, 3), ends(0), tied(0))
    assert_as_on_core(propagated("sum"), tied(NODES, 0), ends(), tied(EDGES))


@pytest.mark.usefixtures("_pieces")
@pytest.mark.parametrize("reduce", [*REDUCTIONS, "std"])
def test_groups_along_any_dimension(reduce):
    assert_as_on_core(lambda x, i: st.aggregate(x, i, reduce, dim=1), tied(2, EDGES, 3), ends()[0])
    indptr = torch.tensor([5, 5, 30, 32, 53])
    assert_as_on_core(
        lambda x, i: st.aggregate(x, st.Groups.from_indptr(i), reduce), tied(EDGES, 2), indptr
    )


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_sparse_tensors(layout):
    a = st.from_edge_index(ends(), num_nodes=NODES).to(layout)

    def run(values, x):
        own = a.to(x.device).with_values(values)
        return st.matmul(own, own.T @ x, "max") + st.sampled_addmm(own, x, x.T) @ x

    assert_as_on_core(run, tied(a.nnz), tied(NODES, 6))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("features", [(1,), (3, 5), (2, 150)], ids=str)
def test_sddmm(features, dtype):
    a, b = (tied(NODES, *features, dtype=dtype) for _ in range(2))
    assert_as_on_core(lambda a, b, index: st.edge_dot(a, b, st.Edges(*index)), a, b, ends())


@pytest.mark.usefixtures("_pieces")
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("softmax", [st.group_softmax, st.group_log_softmax])
def test_softmax(softmax, dtype):
    x, error = (3 * torch.randn(EDGES, 3) + 100).to(dtype), 16 * torch.finfo(dtype).eps
    x[7, 0] = -torch.inf
    tolerances = {"rtol": error, "atol": 4 * error}
    assert_as_on_core(softmax, x, ends()[0], **tolerances)
    indptr = torch.tensor([5, 5, 30, 32, 53])
    assert_as_on_core(
        lambda x, i: softmax(x, st.Groups.from_indptr(i), dim=1), x.T, indptr, **tolerances
    )


def whole_rows(index, dim):
    return index.view(-1, *[1] * (2 - dim)).expand([EDGES if d == dim else 3 for d in range(3)])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("dim", [0, 1])
def test_gathers_of_rows(dim, dtype):
    x = tied(NODES, 3, 3, dtype=dtype).movedim(0, dim)
    assert_as_on_core(lambda x, index: st.index_select(x, dim, index), x, ends()[0].int())
    assert_as_on_core(lambda x, index: st.gather(x, dim, whole_rows(index, dim)), x, ends()[0])


@pytest.mark.parametrize("include_self", [False, True])
@pytest.mark.parametrize(
    ("dim", "dtype"), [(0, torch.float32), (1, torch.float16), (0, torch.bfloat16)]
)
@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_scatters_of_rows(reduce, dim, dtype, include_self):
    def run(x, src, index):
        return st.scatter_reduce(
            x, dim, whole_rows(index, dim), src, reduce, include_self=include_self
        )

    x, src = (tied(rows, 3, 3, dtype=dtype).movedim(0, dim) for rows in (NODES, EDGES))
    assert_as_on_core(run, x, src, ends()[0])


def test_other_calls_take_the_reference():
    x, index = tied(NODES, 3), ends()
    assert_as_on_core(propagated("sum"), x.long(), index, launches=False)
    assert_as_on_core(lambda x, index: st.gather(x, 0, index), x, index.view(-1, 3), launches=False)
    assert_as_on_core(propagated("prod"), x, index)


def test_second_derivatives():
    def slope(x, index, weight):
        loss = propagated("max")(propagated("sum")(x, index, weight), index, weight).square().sum()
        return torch.autograd.grad(loss, weight, create_graph=True)[0]

    assert_as_on_core(slope, tied(NODES, 3).double(), ends(), tied(EDGES).double())


@pytest.mark.usefixtures("_pieces")
def test_the_bits_do_not_depend_on_the_run_or_the_unrolling(monkeypatch):
    operands = torch.randn(NODES, 12), ends(300), torch.randn(300)
    with on_triton():
        first = outcome(propagated("sum"), operands, DEVICE)
        again = outcome(propagated("sum"), operands, DEVICE)
        monkeypatch.setattr(program, "LOADS_IN_FLIGHT", 4)
        rolled = outcome(propagated("sum"), operands, DEVICE)
    torch.testing.assert_close((again, rolled[:2]), (first, first[:2]), rtol=0, atol=0)


@pytest.mark.usefixtures("_pieces")
@pytest.mark.parametrize("bad", [-(2**40), -1, EDGES + 1, 2**40])
def test_no_index_makes_a_kernel_read_out_of_bounds(bad, monkeypatch):
    """The operands lie among NaNs, and the farthest indices would be a fault."""
    monkeypatch.setattr(operators, "assert_within", lambda index, size: None)
    padded = torch.full((3, EDGES, 4), torch.nan, device=DEVICE)
    x, weight = padded[1, :NODES].fill_(1), padded[1, :, 0].fill_(1)
    parts = [torch.arange(0, EDGES + 1, 6), ends()[0], torch.randperm(EDGES)]
    for spoilt in range(3):
        graph = [part.clone().to(DEVICE) for part in parts]
        graph[spoilt][1::3] = bad
        with on_triton():
            for reduce in ("sum", "max"):
                how = 0, reduce, None, False, None, None, *graph, None, None, None
                found = torch.ops.sprat.spmm(x, weight, *how)[0]
                assert found.isfinite().all()
            rest = graph[1], graph[2], *[None] * 6
            assert torch.ops.sprat.sddmm(x[:, None], x[:, None], *rest).isfinite().all()


@pytest.mark.skipif(
    DEVICE == "cuda", reason="a failed assertion there ends the process's use of it"
)
def test_an_index_is_checked_when_a_structure_is_built_or_it_is_used_alone(monkeypatch):
    asserting = dataclasses.replace(
        interpreter_builder.options, debug=True, sanitize_overflow=False
    )
    monkeypatch.setattr(interpreter_builder, "options", asserting)
    x, bad = tied(3, 2), torch.tensor([0, 3])
    with on_triton():
        for call in (
            lambda: st.Edges(bad, bad, 3, 4),
            lambda: st.Groups(-bad),
            lambda: st.index_select(x, 0, bad),
            lambda: st.at_source(tied(2, 2**20), pickle.loads(pickle.dumps(st.Edges(bad, bad)))),
            lambda: st.propagate(x, pickle.loads(pickle.dumps(st.Edges(bad, bad % 3)))),
            lambda: st.scatter_add(x, 0, bad[:, None].expand(2, 2), x[:2]),
        ):
            with pytest.raises(InterpreterError, match="out of range"):
                call()
        with pytest.raises(IndexError, match="out of range"):
            st.propagate(x, st.Edges(bad, bad % 3))


def test_a_step_after_the_first_does_not_wait_for_the_device():
    x, index = torch.randn(NODES, 2, 4, device=DEVICE, requires_grad=True), ends().to(DEVICE)
    with on_triton():
        edges, a = st.Edges(*index, NODES, NODES), st.from_edge_index(index.cpu(), num_nodes=NODES)
        a = a.to("csr").to(DEVICE)

        def step():
            scores = st.group_softmax(st.edge_dot(x, x, edges), edges)
            y = st.propagate(st.propagate(x, edges, weight=scores), edges, "max")
            y = st.aggregate(st.index_select(y, 0, index[0]), index[1], "mean", size=NODES)
            y, rows = a @ y.flatten(1), index[1, :NODES, None].expand(NODES, 8)
            st.scatter_reduce(y, 0, rows, y, "mean", include_self=False).sum().backward()

        step()
        with without_waiting():
            step()
