"""sprat's sparse tensors, in code that was written for PyTorch's."""

import pytest
import torch
from torch.testing import assert_close
from torch_geometric import nn

import sprat.torch as st
from pytorch import spellings
from pytorch.spellings import LAYOUTS, SPELLINGS, blocks, cells, dense_operands


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("name", "kind"), cells())
def test_each_spelling_and_its_gradients(name, kind, layout):
    spelling, with_gradients = SPELLINGS[name], name != "> 0"
    operands = dense_operands(spelling.operands, kind)
    leaves = [x.clone().requires_grad_() for x in operands]
    options = {"blocksize": blocks(layout), "dense_dim": int(kind == "hybrid")}
    pairs = zip(spelling.operands, leaves, strict=True)
    result = spelling.call(*(st.sparse(x, layout, **options) if s == "s" else x for s, x in pairs))
    grads = spellings.gradients(result.to_dense(), leaves) if with_gradients else []
    assert_close([result.to_dense(), *grads], spellings.expected(name, operands, with_gradients))


@pytest.mark.parametrize(
    "call",
    [
        lambda a, x: a.t(),
        lambda a, x: a.clone().detach(),
        lambda a, x: a.mm(x) + a.t().mv(x[0]),
        lambda a, x: torch.relu(a).sqrt() + torch.nn.functional.relu(a),
        lambda a, x: torch.nn.functional.linear(a, x, x[0]),
        lambda a, x: torch.nn.functional.linear(x, a),
        lambda a, x: x.clone().add_(a, alpha=2),
        lambda a, x: torch.mm(a, x, out=torch.empty_like(x)),
        lambda a, x: torch.stack([a, a]).amin(0),
        lambda a, x: a.narrow(0, -3, 2),
        lambda a, x: torch.prod(a + x.sparse_mask(a) * 0 if a.layout != torch.strided else a),
        lambda a, x: x == a,
        lambda a, x: torch.tril(a, diagonal=1) + a.triu(2),
        lambda a, x: torch.argmax(a, 1, True) + torch.argmin(a) + torch.count_nonzero(a, 0),
        lambda a, x: torch.reshape(torch.kron(a, a), (4, -1)),
        lambda a, x: torch.nonzero(a) + torch.stack(a.nonzero(as_tuple=True), 1),
    ],
)
def test_methods_and_functions(call):
    a, x = dense_operands("sd", "plain")
    assert_close(call(st.sparse(a), x).to_dense(), call(a, x))


def test_a_product_of_rows_with_nothing_missing():
    x = torch.tensor([[2.0, 3.0], [0.0, 5.0], [0.0, torch.inf]])
    assert_close(torch.prod(st.sparse(x), 1), x.prod(1), equal_nan=True)


def test_what_has_no_sparse_meaning_is_refused():
    a, x = dense_operands("sd", "plain")
    for call in (torch.exp, torch.linalg.inv, lambda a: x / a, lambda a: torch.mm(a, x.float())):
        with pytest.raises(TypeError):
            call(st.sparse(a))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("multiply", [torch.mm, torch.matmul, torch.sparse.mm])
def test_a_spelling_in_a_compiled_function(multiply):
    def run(a, x):
        return multiply(a.t(), multiply(a, x))

    a, x = dense_operands("sd", "plain")
    torch.compiler.reset()
    compiled = torch.compile(run, backend="aot_eager")
    assert_close(compiled(st.sparse(a), x), a.T @ a @ x)


@pytest.mark.parametrize("kind", [nn.GCNConv, nn.SAGEConv, nn.GraphConv, nn.GATConv])
def test_an_accelerated_layer_of_pygs_takes_one(kind):
    edge_index = (torch.rand(9, 9) < 0.4).fill_diagonal_(False).nonzero().T
    layer, x = kind(4, 3), torch.randn(9, 4)
    with st.accelerate():
        assert_close(layer(x, st.from_edge_index(edge_index, num_nodes=9)), layer(x, edge_index))


def test_a_users_layer_gets_what_it_was_given():
    class Own(nn.MessagePassing):
        def forward(self, x, a):
            return a.with_values(a.values * 2) @ x

    a, x = dense_operands("sd", "plain")
    with st.accelerate():
        assert_close(Own()(x, st.sparse(a)), 2 * a @ x)
