"""What a layer does beside its messages, while `accelerate()` watches for rows on the edges."""

import ast
import inspect
import pickle
from collections import OrderedDict, namedtuple

import opt_einsum
import pytest
import torch
from torch_geometric.nn import Aggregation, MessagePassing, SimpleConv

import sprat.torch as st
from pytorch.layers import WIDTH, compared

pytestmark = pytest.mark.usefixtures("fused_at_any_size")


class Around(MessagePassing):
    def forward(self, x, edge_index, function):
        return function(x, x[edge_index[0]])


def graph():
    return torch.randn(30, WIDTH), torch.randint(30, (2, 150))


def encoder():
    layer = torch.nn.TransformerEncoderLayer(WIDTH, 2, WIDTH, batch_first=True)
    return torch.nn.TransformerEncoder(layer, 1).eval()


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
@pytest.mark.parametrize("on_edges", [False, True])
@pytest.mark.parametrize("part", ["", "layers.0", "layers.0.self_attn"])
def test_attention_inside_a_layer_pads_as_stock_does(part, on_edges):
    module, layer = encoder().get_submodule(part), Around()

    def attend(*rows):
        tokens = rows[on_edges]
        padding = torch.arange(4) >= torch.arange(len(tokens))[:, None] % 5
        if part.endswith("attn"):
            return module(tokens, tokens, tokens, padding, need_weights=False)[0]
        return module(tokens, src_key_padding_mask=padding)

    x, edge_index = torch.randn(30, 4, WIDTH), torch.randint(30, (2, 150))
    compared(layer, torch.no_grad()(lambda: layer(x, edge_index, attend)))


@pytest.mark.filterwarnings("ignore:`torch.jit.*deprecated")
@pytest.mark.parametrize(
    "tool",
    [
        lambda module, x: torch.compile(module, fullgraph=True, backend="eager"),
        lambda module, x: torch.export.export(module, (x,)).module(),
        lambda module, x: torch.jit.script(module),
        lambda module, x: pickle.loads(pickle.dumps(module)),
    ],
)
def test_other_tools_still_take_attention(tool):
    module, x = encoder(), torch.randn(3, 4, WIDTH)
    expected = module(x)
    with st.accelerate():
        torch.testing.assert_close(tool(module, x)(x), expected)


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
def test_a_layer_may_index_a_nested_tensor():
    layer, (x, edge_index) = Around(), graph()

    def second(x, _):
        return torch.nested.nested_tensor([x[:3].detach(), x[:5].detach()])[torch.tensor(1)]

    compared(layer, lambda: layer(x, edge_index, second))


class Tagged(torch.Tensor):
    pass


class Learnt(torch.nn.Parameter):
    pass


@pytest.mark.filterwarnings("ignore:The .grad attribute of a Tensor")
@pytest.mark.parametrize(
    "call",
    [
        lambda x: opt_einsum.contract("ea,eb,ab->ea", x, x.sin(), torch.ones(WIDTH, WIDTH)),
        lambda x: torch.cond(x.sum() > 0, lambda x: x.sin(), lambda x: x.cos(), (x,)),
        lambda x: x.as_subclass(Tagged).sin().as_subclass(torch.Tensor),
        lambda x: torch.Tensor._make_subclass(Learnt, x.data) * x,
    ],
)
def test_code_that_goes_by_the_class_of_a_tensor(call):
    layer, (x, edge_index) = Around(), graph()
    x.requires_grad_()
    compared(layer, lambda: layer(x, edge_index, lambda _, x: call(x)), x, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("alias", [torch.Tensor.detach, lambda x: x.data, lambda x: x.numpy()])
def test_an_aggregation_may_write_to_its_index(alias):
    class IntoOne(Aggregation):
        def forward(self, x, index, ptr, dim_size, dim):
            alias(index)[:] = 3
            return self.reduce(x, index, ptr, dim_size, dim)

    layer, (x, edge_index) = SimpleConv(IntoOne()), graph()
    compared(layer, lambda: layer(x, edge_index.clone()), atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", [dict, OrderedDict, namedtuple("Result", "rows")])
def test_no_edge_value_leaves_a_layer_in_a_container(kind):
    x, edge_index = graph()
    with st.accelerate():
        result = Around()(x, edge_index, lambda _, rows: kind(rows=rows))
    (rows,) = result.values() if isinstance(result, dict) else result
    assert (type(result), type(rows)) == (kind, torch.Tensor)
    assert rows.equal(x[edge_index[0]])


@pytest.mark.filterwarnings("ignore:torch.chain_matmul is deprecated")
@pytest.mark.parametrize("on_edges", [False, True])
@pytest.mark.parametrize(
    "call",
    [
        lambda x: torch.nn.functional.l1_loss(x, x * x, weight=x.abs()),
        lambda x: torch.nn.functional.l1_loss(x, x * x),
        lambda x: (torch.chain_matmul(x.T, x, out=(out := torch.zeros(WIDTH, WIDTH))), out)[1],
    ],
)
def test_an_argument_that_pytorch_forgets_to_hand_on(call, on_edges):
    layer, (x, edge_index) = Around(), graph()
    compared(
        layer, lambda: layer(x, edge_index, lambda *rows: call(rows[on_edges])), atol=1e-3, rtol=0
    )


def test_pytorch_forgets_no_others():
    """A version that does needs a line in `DROPPED_OPTIONS`."""
    forgotten = set()
    for module in (torch.nn.functional, torch.nn.init, torch.functional):
        for function in ast.parse(inspect.getsource(module)).body:
            for call in ast.walk(function):
                if isinstance(call, ast.Call) and "handle_torch_function" in ast.unparse(call.func):
                    given = {x.id for x in ast.walk(call) if isinstance(x, ast.Name)}
                    own = {x.arg for x in (*function.args.args, *function.args.kwonlyargs)}
                    forgotten |= {(function.name, name) for name in own - given}
    assert forgotten <= {("chain_matmul", "out"), ("l1_loss", "weight")}


def test_the_default_dtype_may_change():
    layer, (x, edge_index) = Around(), graph()
    try:
        for dtype in (torch.float32, torch.float64, torch.float32):
            torch.set_default_dtype(dtype)
            compared(layer, lambda: layer(x, edge_index, lambda _, rows: (rows > 0) * 0.1))
    finally:
        torch.set_default_dtype(torch.float32)
