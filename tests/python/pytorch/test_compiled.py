"""Under `torch.compile`, what is not an operator breaks the graph, and gives its usual result."""

import copy

import numpy as np
import pytest
import torch
from torch_geometric import nn
from torch_geometric.utils import to_torch_csr_tensor

import sprat
import sprat.torch as st
from grid.cell import KINDS, cells
from pytorch.test_sparse_gradients import OPERATIONS, flattened, leaves_and_operands
from sprat.torch import _compat

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:The .grad attribute")

X = torch.tensor([[1.0, 0, 2], [0, 0, 3], [4, 5, 0]])
A, INDEX = st.sparse(X), torch.tensor([2, 0, 2])


def assert_same_when_compiled(function, *arguments):
    torch.compiler.reset()
    expected = function(*arguments)
    torch.testing.assert_close(torch.compile(function, backend="eager")(*arguments), expected)


def test_the_operator_makes_one_graph_that_serves_another_pattern():
    torch.compiler.reset()
    compiled = torch.compile(lambda a, x: a.T @ (a @ x), fullgraph=True, backend="aot_eager")
    with torch._dynamo.config.patch(error_on_recompile=True):
        for dense in (X, X.flip(0)):
            torch.testing.assert_close(compiled(st.sparse(dense), X), dense.T @ dense @ X)


def test_an_operator_without_a_sparse_meaning_is_refused_under_a_mode():
    with torch.device("cpu"), pytest.raises(TypeError):
        X**A


@pytest.mark.parametrize(
    "name",
    [name for name in OPERATIONS if name.partition(", ")[2] in ("", "dense", "max", "astype")],
)
def test_a_sparse_operation_and_its_backward_pass(name):
    function, makers, *_ = OPERATIONS[name]
    cell, *_ = cells("csr", next(iter(KINDS)), np.dtype(np.float64), 0)
    leaves, operands_of = leaves_and_operands(cell, makers)
    operands = operands_of(leaves)

    def step():
        results = flattened(function(cell, *operands))
        total = sum(result.abs().sum() for result in (*results, *leaves))
        return results, torch.autograd.grad(total, leaves)

    assert_same_when_compiled(step)


WHOLE = {
    "products": lambda a, x: (a @ x, x @ a.T, st.matmul(a, x, "max"), a.to_dense()),
    "linear": lambda a, x: (a.sum(), a.mean(0), (2 * a).values, (a / 3).values),
    "unary": lambda a, x: (st.tanh(a).values, (a**2).values, (a * x).values),
    "one pattern": lambda a, x: ((a + a).values, (a * a).values, st.maximum(a, -a).values),
    "nonlinear": lambda a, x: (st.softmax(a).values, a.max(1), a.min()),
    "sampled": lambda a, x: (st.sampled_addmm(a, x, x).values,),
}


@pytest.mark.parametrize("layout", ["coo", "csc"])
@pytest.mark.parametrize("name", WHOLE)
def test_what_keeps_its_pattern_compiles_whole_exports_and_takes_meta_tensors(name, layout):
    class Model(torch.nn.Module):
        def forward(self, a, x):
            return WHOLE[name](a, x)

    def tensor(dense):
        if layout == "coo" and name in ("products", "linear"):
            return st.coo(dense.nonzero().T.flip(1), dense[dense != 0], (3, 3))
        return st.sparse(dense, layout)

    torch.compiler.reset()
    other = X.flip(0).T.contiguous()
    expected = Model()(tensor(other), X)
    compiled = torch.compile(Model(), fullgraph=True, dynamic=True, backend="aot_eager")
    for model in (compiled, torch.export.export(Model(), (tensor(X), X)).module()):
        torch.testing.assert_close(model(tensor(other), X), expected)
    on_meta = Model()(tensor(other).to("meta"), X.to("meta"))
    assert [x.shape for x in on_meta] == [x.shape for x in expected]


SCIPY, NATIVE = A.to_scipy(), sprat.sparse(X.numpy())
GROUPS, EDGES = sprat.Groups([2, 0, 2]), sprat.Edges([0, 1], [2, 2])
CALLS = {
    "operands in order": lambda: (X @ A, A @ X, X - A, A - X),
    "one operator after another": lambda: (X @ A, X - A, (X * A).values, X + A),
    "foreign operands": lambda: [st.matmul(a, X) for a in (SCIPY, NATIVE, X.to_sparse_csr())],
    "foreign structure": lambda: (st.aggregate(X, GROUPS), st.propagate(X, EDGES)),
    "structure": lambda: (st.Groups(INDEX).entries, st.Edges(INDEX, INDEX).source),
    "facts": lambda: (A.nbytes, A.is_coalesced, A.index_dtype.itemsize, A.indptr, len(repr(A))),
    "constructors": lambda: flattened(
        [st.csr(A.indptr, A.indices, A.values), st.coo(INDEX[None], X[0]), st.eye(3), st.diag(X[0])]
    ),
    "in place": lambda: flattened(
        [copy.deepcopy(A).fill_(2), A.copy().zero_(), A.copy().normal_(seed=1)]
    ),
    "exchange": lambda: (A.to_scipy().nnz, A.to_torch().to_dense()),
    "matmul_backward": lambda: st.matmul_backward(X, A, X)[1],
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_the_rest(call):
    assert_same_when_compiled(call)


def adjacency_of(nodes, edges):
    edge_index, weight = torch.randint(nodes, (2, edges)), torch.rand(edges).double() + 0.5
    return to_torch_csr_tensor(edge_index, weight, size=(nodes, nodes))


@pytest.mark.parametrize("nodes", [9, 3000])
def test_an_accelerated_layer_on_an_adjacency_that_breaks_the_graph(nodes):
    layer, graph = nn.SAGEConv(128, 4).double(), adjacency_of(nodes, 8 * nodes)
    x = torch.randn(nodes, 128, dtype=torch.float64, requires_grad=True)

    def step():
        result = layer(x, graph)
        return result, torch.autograd.grad(result.sum(), x), torch.sparse.mm(graph, x.detach())

    expected = step()
    torch.compiler.reset()
    with st.accelerate() as report:
        torch.testing.assert_close(torch.compile(step, backend="eager")(), expected)
    assert nodes == 9 or report.taken["_sparse_mm"] > 0


ON_AN_ADJACENCY = {
    "one node": lambda a, x: nn.SAGEConv(4, 2).double()(x, a),
    "fused": lambda a, x: nn.GINConv(torch.nn.Identity())(x, a),
    "product": lambda a, x: st.csr(a.crow_indices(), a.col_indices(), a.values(), a.shape) @ x,
    "operator": lambda a, x: st.propagate(
        x, st.Edges(*a.to_sparse_coo().indices()), weight=a.values()
    ),
}


@pytest.mark.parametrize("eager_step", ON_AN_ADJACENCY.values(), ids=ON_AN_ADJACENCY)
def test_a_compiled_function_differentiates_an_eager_step_on_csr_values(eager_step):
    adjacency = adjacency_of(9, 30)
    x = torch.randn(9, 4, dtype=torch.float64, requires_grad=True)
    with st.accelerate():
        loss = eager_step(adjacency, x).square().sum()
    assert_same_when_compiled(lambda loss: torch.autograd.grad(loss, x, retain_graph=True), loss)


def test_a_function_is_kept_out_without_the_private_marks_too(monkeypatch):
    monkeypatch.delattr(torch._C._dynamo.eval_frame, "set_code_exec_strategy")
    ask = _compat.uncompiled(lambda: torch.compiler.is_dynamo_compiling() or None)
    monkeypatch.undo()
    assert torch.compile(lambda x: (x + 1, ask()), backend="eager")(X)[1] is None
