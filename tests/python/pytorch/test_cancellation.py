"""A matrix that meets a difference of rows, in float32, against stock in float64."""

import copy

import pytest
import torch
from torch.nn.functional import normalize
from torch_geometric.nn import MessagePassing

import sprat.torch as st
from pytorch.layers import arrays, engines, outcome

pytestmark = pytest.mark.usefixtures("fused_at_any_size")

NODES, EDGES, WIDTH = 200, 2000, 24


class Layer(MessagePassing):
    def __init__(self, activation, centre=None):
        super().__init__()
        self.activation, self.centre = activation, centre
        self.map = torch.nn.Linear(WIDTH, WIDTH, bias=False)

    def forward(self, x, edge_index):
        return self.propagate(edge_index, x=x)

    def message(self, x_i, x_j):
        return self.activation(self.map(x_j - (x_i if self.centre is None else self.centre)))


def stored_to_keep_digits(layer, x, edge_index, error=2e-6):
    """Why arrays were made, once the result and the matrix's gradient are within that error."""
    wide = copy.deepcopy(layer).double()
    expected = outcome(lambda: wide(x.double(), edge_index), wide.map.weight)
    with st.accelerate() as report:
        found = outcome(lambda: layer(x, edge_index), layer.map.weight)
    for each, exact in zip(found, expected, strict=True):
        assert (each - exact).norm() < error * exact.norm()
    assert engines(report)
    return arrays(report)


def graph():
    source = torch.randint(NODES, (EDGES,))
    edge_index = torch.stack([source, (source + torch.randint(1, NODES, (EDGES,))) % NODES])
    return torch.randn(NODES, WIDTH), edge_index


@pytest.mark.parametrize(("offset", "fuses"), [(0, True), (5, True), (1e3, False), (1e6, False)])
@pytest.mark.parametrize("is_centred", [False, True])
def test_points_far_from_the_origin(is_centred, offset, fuses):
    x, edge_index = graph()
    layer = Layer(torch.tanh, offset if is_centred else None)
    assert bool(stored_to_keep_digits(layer, x + offset, edge_index, 1e-5)) != fuses


def test_one_feature_far_from_the_origin():
    x, edge_index = graph()
    x[:, 3] += 5000
    assert stored_to_keep_digits(Layer(torch.tanh), x, edge_index)


def test_clusters_with_a_few_edges_between_them():
    x, edge_index = graph()
    x += 1e4 * torch.randn(2, WIDTH).repeat(NODES // 2, 1)
    edge_index[1, 200:] = (edge_index[0, 200:] + 2) % NODES
    assert stored_to_keep_digits(Layer(normalize), x, edge_index)


@pytest.mark.parametrize("loops", [1, NODES, EDGES * 3 // 4])
def test_self_loops_whose_gradient_is_huge(loops):
    x, edge_index = graph()
    edge_index[1, :loops] = edge_index[0, :loops]
    assert not stored_to_keep_digits(Layer(torch.tanh), x, edge_index)
    assert stored_to_keep_digits(Layer(normalize), x, edge_index) == {"the gradient of a matrix"}
