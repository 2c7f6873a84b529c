import contextlib
import copy

import pytest
import torch
from torch_geometric import nn
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.utils import to_torch_coo_tensor, to_torch_csr_tensor

import sprat.torch as st

pytestmark = pytest.mark.filterwarnings("ignore:Converting sparse tensor to CSR")

LAYERS = {
    "GCN": lambda **options: nn.GCNConv(4, 5, **options),
    "SAGE": lambda **options: nn.SAGEConv(4, 5, **options),
    "SAGE max": lambda **options: nn.SAGEConv(4, 5, aggr="max", **options),
    "GIN": lambda **options: nn.GINConv(torch.nn.Linear(4, 5), train_eps=True, **options),
    "GraphConv": lambda **options: nn.GraphConv(4, 5, **options),
    "GraphConv min": lambda **options: nn.GraphConv(4, 5, aggr="min", **options),
    "LGConv": nn.LGConv,
    "APPNP": lambda **options: nn.APPNP(3, 0.1, dropout=0.3, **options),
    "SGConv": lambda **options: nn.SGConv(4, 5, K=2, **options),
    "GAT": lambda **options: nn.GATConv(4, 5, heads=2, dropout=0.3, **options),
}
WEIGHTED = ("GCN", "GraphConv", "GraphConv min", "LGConv", "APPNP", "SGConv")
BIPARTITE = ("SAGE", "SAGE max", "GIN", "GraphConv", "GraphConv min", "GAT")


@pytest.fixture(autouse=True)
def _restored():
    torch.manual_seed(0)
    yield
    st.restore()


def features(nodes):
    """With many ties, but no zeros, which PyTorch would let tie with its own starting value."""
    return (
        torch.randint(1, 4, (nodes, 4)).double() * torch.tensor([1, -1, 1, -1])
    ).requires_grad_()


def outcome(run, *leaves):
    torch.manual_seed(1)
    result = run()
    weights = torch.arange(result.numel()).view(result.shape).sin().to(result.dtype)
    return result, *torch.autograd.grad(
        result, leaves, weights, allow_unused=True, retain_graph=True
    )


def compared(layer, run, *leaves):
    """The report, once the outputs and gradients have been found to match the stock ones."""
    leaves = (*leaves, *layer.parameters())
    expected = outcome(run, *leaves)
    with st.accelerate() as report:
        torch.testing.assert_close(outcome(run, *leaves), expected)
    return report


def assert_fused(report, layer):
    name = type(layer).__name__
    assert report.taken[f"{name}.propagate"] > 0
    assert not [key for key in report.fell_back if key[0].startswith(name)]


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


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("strategy", ["reverse-mode", "forward-mode"])
@pytest.mark.parametrize("name", ["SAGE", "SAGE max"])
def test_batched_and_forward_mode_derivatives(name, strategy):
    layer, x, edge_index = LAYERS[name]().double(), features(9), torch.randint(9, (2, 20))

    def jacobian():
        return torch.autograd.functional.jacobian(
            lambda x: layer(x, edge_index), x, vectorize=True, strategy=strategy
        )

    expected = jacobian()
    with st.accelerate():
        torch.testing.assert_close(jacobian(), expected)


def test_a_reversed_flow_in_a_class_that_keeps_pygs_own_propagate():
    kind = type("Sourceless", (nn.GINConv,), {"propagate": nn.MessagePassing.propagate})
    layer, x, y = kind(torch.nn.Identity(), flow="target_to_source"), features(9), features(9)
    edge_index = torch.randint(9, (2, 20))
    assert not compared(layer, lambda: layer((x, y), edge_index), x, y).taken


def test_a_bad_edge_index_gets_pygs_own_error():
    layer = nn.SAGEConv(4, 5)
    with st.accelerate(), pytest.raises(IndexError, match="Found indices in 'edge_index'"):
        layer(torch.ones(3, 4), torch.tensor([[0, 7], [1, 1]]))


def test_a_prepared_graph_follows_the_layers_options_and_serves_training():
    x, edge_index = features(9), torch.randint(9, (2, 20))
    options = [
        {},
        {"improved": True},
        {"add_self_loops": False},
        {"flow": "target_to_source"},
        {"cached": True},
    ]
    layers = [nn.GCNConv(4, 4, **each).double() for each in options] + [nn.GATConv(4, 4).double()]
    expected = [outcome(lambda layer=layer: layer(x, edge_index), x) for layer in layers]
    with st.accelerate():
        for layer, right in zip(layers, expected, strict=True):
            with torch.inference_mode():
                layer(x, edge_index.clone())
            torch.testing.assert_close(outcome(lambda layer=layer: layer(x, edge_index), x), right)
        assert [layer._cached_edge_index is None for layer in layers[:5]] == [True] * 4 + [False]
    assert "__call__" not in vars(nn.GCNConv)


@pytest.mark.parametrize("kind", [nn.GraphConv, nn.GCNConv, nn.GATConv])
def test_the_cache_never_serves_a_stale_graph(kind):
    layer, x, edge_index = kind(4, 5).double(), features(9), torch.randint(9, (2, 20))
    graphs = []
    with st.accelerate():
        for step in range(40):
            # Through NumPy, so that neither the tensor's identity nor its version changes.
            edge_index.numpy()[step % 2, step % 20] = step % 9
            graphs.append((edge_index.clone(), layer(x, edge_index)))
    for graph, result in graphs:
        torch.testing.assert_close(result, layer(x, graph))


class Model(torch.nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x, edge_index):
        return self.layer(x, edge_index)


# Dynamo gives the second warning on stock GATConv too, where its graph breaks.
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:The .grad attribute")
@pytest.mark.parametrize("kind", [nn.GCNConv, nn.GATConv])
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


class Smoothed(torch.utils.data.Dataset):
    """Runs a layer, and a gather that is large enough to be taken over, in the worker."""

    def __init__(self, graphs):
        self.graphs, self.layer = graphs, nn.LGConv()

    def __len__(self):
        return len(self.graphs)

    def __getitem__(self, i):
        x, edge_index = self.graphs[i]
        return Data(
            self.layer(x.index_select(0, torch.arange(len(x)).flip(0)), edge_index), edge_index
        )


@pytest.mark.filterwarnings(
    "ignore:.*fork:DeprecationWarning", "ignore:This DataLoader will create"
)
@pytest.mark.parametrize("name", LAYERS)
def test_a_loader_with_forked_workers(name):
    graphs = Smoothed(
        [(torch.rand(1200, 64).double() + 1, torch.randint(1200, (2, 3000))) for _ in range(4)]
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


def operator_calls():
    x, src = (torch.randn(n, 32, dtype=torch.float64, requires_grad=True) for n in (500, 3000))
    index = torch.randint(490, (3000,))
    full = index[:, None].expand(-1, 32)
    a = torch.randn(400, 500).double().relu().to_sparse_csr()
    calls = {
        "gather": lambda: x.gather(0, full),
        "index_select": lambda: x.index_select(0, index.int()),
        "index_add": lambda: x.index_add(0, index, src),
        "index_add_": lambda: x.clone().index_add_(0, index, src),
        "scatter_add": lambda: x.scatter_add(0, full, src),
        "scatter_add_": lambda: x.clone().scatter_add_(-2, full, src),
        "scatter_reduce.two": lambda: x.scatter_reduce(0, full, src, "amax", include_self=False),
        "scatter_reduce_.two": lambda: x.clone().scatter_reduce_(0, full, src, "mean"),
        "mm": lambda: a @ x,
        "addmm": lambda: torch.addmm(src[0], a, x, beta=2, alpha=3),
        "_sparse_mm_reduce_impl": lambda: (
            torch.sparse.mm(a, x, "amin") + torch.sparse.mm(a, x, "mean")
        ),
    }
    return calls, (x, src)


@pytest.mark.parametrize("name", operator_calls()[0])
def test_an_operator_is_taken_over(name):
    calls, leaves = operator_calls()
    report = compared(torch.nn.Identity(), calls[name], *leaves)
    assert report.taken[name] > 0
    taken = sum(report.taken.values())
    calls[name]()
    assert sum(report.taken.values()) == taken


def test_an_operator_keeps_pytorchs_errors_and_memory():
    x, index = torch.ones(500, 32), torch.arange(3000) % 500
    with st.accelerate() as report:
        assert x.index_select(0, index).resize_(10**6).numel() == 10**6
        assert x.clone().index_add_(0, index, x[index]).resize_(10**6).numel() == 10**6
        assert x.long().index_select(0, index).sum() == 96_000
        assert x.index_select(0, index[:2]).shape == (2, 32)
        with pytest.raises((IndexError, RuntimeError), match="index out of range in self"):
            x.index_select(0, index + 1)
        with st.accelerate():
            pass
        x.index_select(0, index)
    assert report.taken == {"index_select": 2, "index_add_": 1}
    assert {why for _, why in report.fell_back} == {
        "small",
        "not one floating-point dtype",
        "arguments that sprat does not take",
    }
