"""PyG's layers, after `accelerate()`."""

import contextlib
import copy

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch_geometric import nn
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.utils import to_torch_coo_tensor, to_torch_csr_tensor

import sprat.torch as st
from pytorch.layers import BIPARTITE, LAYERS, WEIGHTED, assert_fused, compared, features, outcome

pytestmark = pytest.mark.filterwarnings("ignore:Converting sparse tensor to CSR")


@pytest.mark.both_sides
@pytest.mark.parametrize("flow", ["source_to_target", "target_to_source"])
@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_on_an_edge_index(name, flow):
    layer, x, edge_index = (
        LAYERS[name](flow=flow).double(),
        features(30),
        torch.randint(28, (2, 150)),
    )
    assert_fused(compared(layer, lambda: layer(x, edge_index), x), layer)
    assert_fused(compared(layer, lambda: layer(x, edge_index[:, :0]), x), layer)
    if name in WEIGHTED:
        weight = torch.randint(1, 3, (150,)).double().requires_grad_()
        assert_fused(compared(layer, lambda: layer(x, edge_index, weight), x, weight), layer)


@pytest.mark.parametrize("make", [to_torch_csr_tensor, to_torch_coo_tensor])
@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_on_a_sparse_adjacency(name, make):
    layer, x = LAYERS[name]().double(), features(30)
    adjacency = make(
        torch.randint(30, (2, 150)), torch.randint(1, 3, (150,)).double(), size=(30, 30)
    )
    assert_fused(compared(layer, lambda: layer(x, adjacency), x), layer)


def test_a_sparse_adjacency_gets_its_gradient():
    layer, x = LAYERS["SAGE max"]().double(), features(30)
    adjacency = to_torch_csr_tensor(
        torch.randint(30, (2, 150)), torch.rand(150).double(), size=(30, 30)
    ).requires_grad_()
    assert_fused(compared(layer, lambda: layer(x, adjacency), x, adjacency), layer)


@pytest.mark.parametrize("form", ["edges", "reversed", "sized", "adjacency"])
@pytest.mark.parametrize("name", BIPARTITE)
def test_a_layer_on_a_bipartite_graph(name, form):
    options = {"add_self_loops": False} if name == "GAT" else {}
    layer = LAYERS[name](
        flow="target_to_source" if form == "reversed" else "source_to_target", **options
    ).double()
    # With the other flow, PyG still gathers from the first of the pair, and gives as many rows.
    x, y = features(30), features(30 if form == "reversed" else 12)
    graph = torch.stack([torch.randint(30, (100,)), torch.randint(11, (100,))])
    if form == "adjacency":
        graph = to_torch_csr_tensor(graph.flip(0), torch.ones(100).double(), size=(12, 30))
    arguments = {"x": (x, None), "size": (30, 12)} if form == "sized" else {"x": (x, y)}
    report = compared(layer, lambda: layer(edge_index=graph, **arguments), x, y)
    assert report.taken[f"{type(layer).__name__}.propagate"] == 1


def test_classes_that_are_first_used_later_are_fused_and_then_restored():
    x, edge_index = features(9), torch.randint(9, (2, 20))
    stock = nn.GCNConv(4, 5).double()
    before = nn.GCNConv.propagate
    with st.accelerate() as report:

        class Later(nn.GCNConv):
            def forward(self, x, edge_index):
                return super().forward(x, edge_index).relu()

        layer = Later(4, 5).double()
        layer.load_state_dict(stock.state_dict())
        fused = layer(x, edge_index)
        assert nn.GCNConv(4, 5).double()(x, edge_index).shape == fused.shape
    torch.testing.assert_close(fused, layer(x, edge_index))
    assert (report.taken["Later.propagate"], report.taken["GCNConv.propagate"]) == (1, 1)
    assert nn.GCNConv.propagate is before
    assert "1  Later.propagate: on sprat" in str(st.report())


class OwnMessage(nn.SAGEConv):
    def message(self, x_j):
        return x_j**2


class OwnUpdate(nn.SAGEConv):
    def update(self, inputs):
        return inputs**2


class OwnAggregate(nn.SAGEConv):
    def aggregate(self, inputs, index, ptr=None, dim_size=None):
        return super().aggregate(inputs**2, index, ptr, dim_size)


class OwnPropagate(nn.SAGEConv):
    def propagate(self, edge_index, x, size=None):
        return x[0] ** 2


def with_hook():
    layer = nn.SAGEConv(4, 5)
    layer.register_message_forward_hook(lambda layer, inputs, output: output**2)
    return layer


def explained():
    layer = nn.SAGEConv(4, 5)
    layer.explain, layer._edge_mask, layer._loop_mask = (
        True,
        torch.randn(20),
        torch.ones(20, dtype=torch.bool),
    )
    return layer


@pytest.mark.parametrize(
    "make",
    [
        *(
            lambda kind=kind: kind(4, 5)
            for kind in (OwnMessage, OwnUpdate, OwnAggregate, OwnPropagate)
        ),
        with_hook,
        explained,
        lambda: nn.SAGEConv(4, 5, aggr="std"),
        lambda: nn.SAGEConv(4, 5, aggr=["max", "sum"]),
        lambda: nn.GATv2Conv(4, 5),
    ],
)
def test_what_is_not_recognised_runs_as_before(make):
    layer, x, edge_index = make().double(), features(9), torch.randint(9, (2, 20))
    assert not compared(layer, lambda: layer(x, edge_index), x).taken


@pytest.mark.parametrize("aggr", ["sum", "max"])
def test_the_input_may_be_written_before_the_backward_pass(aggr):
    layer, x, edge_index = nn.LGConv(False, aggr=aggr), features(9), torch.randint(9, (2, 20))
    weight = torch.rand(20).double().requires_grad_() if aggr == "sum" else None

    def residual():
        h = x * 1
        h += layer(h, edge_index, weight)
        return h

    assert_fused(compared(layer, residual, x), layer)


@pytest.mark.parametrize("aggr", ["sum", "max"])
def test_the_weights_of_constant_features_may_be_written_too(aggr):
    layer, x, edge_index = nn.LGConv(False, aggr=aggr), features(9), torch.randint(9, (2, 20))
    weight = torch.rand(20).double().requires_grad_()

    def clamped():
        own = weight * 1
        result = layer(x.detach(), edge_index, own)
        own.clamp_(max=0.5)
        return result

    assert_fused(compared(layer, clamped, weight), layer)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("strategy", ["reverse-mode", "forward-mode"])
@pytest.mark.parametrize("name", ["SAGE", "SAGE max", "GAT"])
def test_batched_and_forward_mode_derivatives(name, strategy):
    layer, x, edge_index = LAYERS[name]().double().eval(), features(9), torch.randint(9, (2, 20))

    def jacobian():
        return torch.autograd.functional.jacobian(
            lambda x: layer(x, edge_index), x, vectorize=True, strategy=strategy
        )

    expected = jacobian()
    with st.accelerate():
        torch.testing.assert_close(jacobian(), expected)


@pytest.mark.parametrize("name", [name for name in LAYERS if not name.endswith(("max", "min"))])
def test_second_derivatives(name):
    layer, x, edge_index = LAYERS[name]().double(), features(9), torch.randint(9, (2, 20))
    weights = [torch.rand(20).double().requires_grad_()] if name in WEIGHTED else []

    def slopes():
        loss = layer(x, edge_index, *weights).sin().sum()
        gradients = torch.autograd.grad(loss, [x, *weights], create_graph=True)
        return torch.cat([each.flatten() for each in gradients])

    assert_fused(compared(layer, slopes, x, *weights), layer)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, None])
@pytest.mark.parametrize("name", ["GCN", "SAGE", "GAT"])
def test_half_precision_and_autocast(name, dtype):
    """Stock PyG rounds more often, so the reference is its result in float32."""
    layer, edge_index = LAYERS[name]().eval(), torch.randint(30, (2, 150))
    x = features(30).float()
    expected = outcome(lambda: layer(x, edge_index), x)
    x, layer = x.to(dtype), layer.to(dtype)
    with torch.autocast("cpu", enabled=dtype is None):
        result_dtype = layer(x, edge_index).dtype
        with st.accelerate() as report:
            found = outcome(lambda: layer(x, edge_index), x)
    assert_fused(report, layer)
    assert [each.dtype for each in found] == [result_dtype, x.dtype]
    torch.testing.assert_close(found, expected, rtol=0.03, atol=0.03, check_dtype=False)


def test_a_reversed_flow_in_a_class_that_keeps_pygs_own_propagate():
    kind = type("Sourceless", (nn.GINConv,), {"propagate": nn.MessagePassing.propagate})
    layer, x, y = kind(torch.nn.Identity(), flow="target_to_source"), features(9), features(9)
    edge_index = torch.randint(9, (2, 20))
    assert not compared(layer, lambda: layer((x, y), edge_index), x, y).taken


def test_a_bad_edge_index_gets_pygs_own_error():
    layer = nn.SAGEConv(4, 5)
    with st.accelerate(), pytest.raises(IndexError, match="Found indices in 'edge_index'"):
        layer(torch.ones(3, 4), torch.tensor([[0, 7], [1, 1]]))


class Model(torch.nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x, edge_index):
        return self.layer(x, edge_index)


# Dynamo gives the second warning on stock GATConv too, where its graph breaks.
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:The .grad attribute")
@pytest.mark.parametrize("kind", [nn.GCNConv, nn.GATConv, nn.SAGEConv])
def test_scripted_compiled_and_copied_models_still_work(kind):
    layer, x, edge_index = Model(kind(4, 5)).double(), features(9), torch.randint(9, (2, 20))
    expected = layer(x, edge_index)
    with st.accelerate():
        for model in (
            torch.jit.script(layer),
            torch.compile(layer, backend="eager"),
            copy.deepcopy(layer),
        ):
            torch.testing.assert_close(model(x, edge_index), expected)


@pytest.mark.parametrize("name", ["GCN", "SAGE", "SAGE max", "GIN"])
def test_a_recorded_graph_takes_other_features(name):
    layer, edge_index = LAYERS[name]().double(), torch.randint(9, (2, 20))
    x, other = features(9), features(9)
    with st.accelerate():
        recorded = make_fx(lambda x: layer(x, edge_index))(x)
    torch.testing.assert_close(recorded(other), layer(other, edge_index))


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:The .grad attribute")
@pytest.mark.parametrize("kind", [nn.GCNConv, nn.GATConv, nn.SAGEConv])
def test_a_compiled_backward_pass(kind):
    layer, x, edge_index = kind(4, 5).double(), features(9), torch.randint(9, (2, 20))
    (expected,) = torch.autograd.grad(layer(x, edge_index).sin().sum(), x)
    torch.compiler.reset()
    with st.accelerate(), torch._dynamo.config.patch(compiled_autograd=True):
        loss = layer(x, edge_index).sin().sum()
        torch.compile(lambda total: total.backward(), backend="eager")(loss)
    torch.testing.assert_close(x.grad, expected)


class Smoothed(torch.utils.data.Dataset):
    """Runs a layer, and a scatter that is large enough to be taken over, in the worker."""

    def __init__(self, graphs):
        self.graphs, self.layer = graphs, nn.LGConv()

    def __len__(self):
        return len(self.graphs)

    def __getitem__(self, i):
        x, edge_index = self.graphs[i]
        x = x.index_add(0, edge_index[1], x[edge_index[0]])
        return Data(self.layer(x, edge_index), edge_index)


@pytest.mark.filterwarnings(
    "ignore:.*fork:DeprecationWarning", "ignore:This DataLoader will create"
)
@pytest.mark.parametrize("name", LAYERS)
def test_a_loader_with_forked_workers(name):
    graphs = Smoothed(
        [(torch.rand(1200, 96).double() + 1, torch.randint(1200, (2, 3000))) for _ in range(4)]
    )
    layer, outcomes = LAYERS[name]().double(), []
    for context, workers in [(contextlib.nullcontext(), 0), (st.accelerate, 2)]:
        with context() if workers else context:
            graphs[0]  # threads have run in the parent before it forks
            options = {"multiprocessing_context": "fork", "timeout": 60} if workers else {}
            batches = [
                ((batch.x[:, :4] + 1).requires_grad_(), batch.edge_index)
                for batch in DataLoader(graphs, 2, num_workers=workers, **options)
            ]
            outcomes.append(
                [outcome(lambda b=b: layer(*b), b[0], *layer.parameters()) for b in batches]
            )
    torch.testing.assert_close(*outcomes)
