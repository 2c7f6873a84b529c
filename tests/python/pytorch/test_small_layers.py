"""A small `SAGEConv` or `GraphConv` is one step, whose backward pass is sprat's own."""

import pytest
import torch
from torch.nn.utils import parametrize
from torch_geometric import nn

import sprat.torch as st
from pytorch.layers import assert_fused, compared, features, graph_of

pytestmark = pytest.mark.filterwarnings("ignore:Converting sparse tensor to CSR")

KINDS = {
    "SAGE": lambda: nn.SAGEConv(4, 5),
    "SAGE, a sum without bias": lambda: nn.SAGEConv(4, 5, aggr="sum", bias=False),
    "GraphConv": lambda: nn.GraphConv(4, 5),
    "GraphConv, a mean": lambda: nn.GraphConv(4, 5, aggr="mean"),
}
EVERY_KIND = pytest.mark.parametrize("make", KINDS.values(), ids=KINDS)


def is_one_step(layer, *arguments):
    with st.accelerate():
        return layer(*arguments).grad_fn.name() == "_MappedBackward"


@EVERY_KIND
@pytest.mark.parametrize("form", ["list", "csr", "coo"])
@pytest.mark.parametrize("is_constant", [False, True])
@pytest.mark.parametrize("edges", [0, 20])
def test_its_result_and_gradients(make, form, is_constant, edges):
    layer, x, (graph, _) = make().double(), features(9), graph_of(form, 9, edges)
    given = x.detach() if is_constant else x
    assert is_one_step(layer, given, *graph)
    assert_fused(compared(layer, lambda: layer(given, *graph).relu_(), x), layer)


@EVERY_KIND
@pytest.mark.parametrize("is_constant", [False, True])
def test_its_parameters_gradients_have_gradients(make, is_constant):
    layer, x, (graph, _) = make().double(), features(9), graph_of("list", 9, 20)

    def slopes():
        loss = layer(x.detach() if is_constant else x, *graph).sin().sum()
        gradients = torch.autograd.grad(loss, [*layer.parameters()], create_graph=True)
        return torch.cat([each.flatten() for each in gradients])

    assert_fused(compared(layer, slopes, x), layer)


def test_its_maps_may_be_stepped_before_the_backward_pass_of_constant_features():
    layer, x, (graph, _) = nn.SAGEConv(4, 5).double(), features(9), graph_of("csr", 9, 20)

    def stepped():
        result = layer(x.detach(), *graph)
        torch.autograd.graph.increment_version([*layer.parameters()])
        return result

    assert_fused(compared(layer, stepped), layer)


def test_features_that_it_needs_may_not_be_written():
    layer, x, (graph, _) = nn.SAGEConv(4, 5).double(), features(9) * 1, graph_of("list", 9, 20)
    with st.accelerate():
        x += layer(x, *graph)[:, :4]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        x.sum().backward()


def frozen(part):
    layer = nn.SAGEConv(4, 5)
    layer.get_submodule(part).requires_grad_(False)
    return layer


def derived(part, name):
    layer = nn.SAGEConv(4, 5)
    parametrize.register_parametrization(layer.get_submodule(part), name, torch.nn.Tanh())
    return layer


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.SAGEConv(4, 5, normalize=True),
        lambda: nn.SAGEConv(4, 5, project=True),
        lambda: nn.SAGEConv(4, 5, root_weight=False),
        lambda: frozen("lin_l"),
        lambda: frozen("lin_r"),
        lambda: derived("lin_l", "weight"),
        lambda: derived("lin_l", "bias"),
        lambda: derived("lin_r", "weight"),
    ],
)
def test_a_layer_that_does_more_or_needs_less(make):
    layer, x, (graph, _) = make().double(), features(9), graph_of("list", 9, 20)
    assert not is_one_step(layer, x, *graph)
    assert_fused(compared(layer, lambda: layer(x, *graph), x), layer)


def test_a_global_hook_sees_every_module():
    layer, x, (graph, _) = nn.SAGEConv(4, 5).double(), features(9), graph_of("list", 9, 20)

    def doubled(module, _, result):
        return result * 2 if isinstance(module, nn.Linear) else result

    with torch.nn.modules.module.register_module_forward_hook(doubled):
        compared(layer, lambda: layer(x, *graph), x)
