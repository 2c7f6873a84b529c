"""What `accelerate()` spares a layer: making its graph again, wide messages, and temporaries."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch
from torch.utils.checkpoint import checkpoint, create_selective_checkpoint_contexts
from torch_geometric import EdgeIndex, nn

import sprat.torch as st
from pytorch.layers import LAYERS, assert_fused, compared, features, graph_of, outcome
from sprat.torch._accelerate import _edge_cache, _fused, _pyg_twins

pytestmark = pytest.mark.filterwarnings("ignore:Converting sparse tensor to CSR")


@pytest.mark.parametrize("form", ["list", "weighted", "csr", "coo"])
@pytest.mark.parametrize("name", ["GCN", "APPNP", "LGConv"])
def test_a_graph_is_normalised_again_only_when_its_values_change(name, form, monkeypatch):
    layer, x, (graph, values) = LAYERS[name]().double(), features(9), graph_of(form, 9, 20)
    made, normalise = [], _pyg_twins.gcn_norm
    monkeypatch.setattr(_pyg_twins, "gcn_norm", lambda *given: made.append(1) or normalise(*given))
    firsts, results = (1, 1, 7, 7, 1), []
    with st.accelerate():
        for values[0] in firsts:  # neither the tensor's identity nor its version changes
            results.append(outcome(lambda: layer(x, *graph), x))
    assert len(made) == (1 if form == "list" else 3)
    for values[0], result in zip(firsts, results, strict=True):
        torch.testing.assert_close(result, outcome(lambda: layer(x, *graph), x))


def test_weights_that_come_to_need_a_gradient_get_it():
    layer, x, (graph, _) = LAYERS["GCN"]().double(), features(9), graph_of("weighted", 9, 20)
    with st.accelerate():
        layer(x, *graph)
        found = outcome(lambda: layer(x, graph[0], graph[1].requires_grad_()), x, graph[1])
    torch.testing.assert_close(found, outcome(lambda: layer(x, *graph), x, graph[1]))


@pytest.mark.parametrize("name", ["GCN", "APPNP", "LGConv"])
def test_a_checkpoint_that_replays_operators_sees_the_same_ones_twice(name):
    layer, x, edge_index = LAYERS[name]().double(), features(9), torch.randint(9, (2, 20))
    contexts = partial(create_selective_checkpoint_contexts, [torch.ops.aten.mul.Tensor])

    def run():
        return checkpoint(
            lambda h: (layer(h, edge_index) * 2).sin(), x, use_reentrant=False, context_fn=contexts
        )

    torch.manual_seed(1)
    expected = torch.autograd.grad(run().sum(), x)
    with st.accelerate():
        torch.manual_seed(1)
        torch.testing.assert_close(torch.autograd.grad(run().sum(), x), expected)


def test_a_graph_and_its_reverse_are_kept_apart():
    """They have the same sources and targets, and these layers go on to use the list itself."""
    x, edge_index = features(9), torch.randint(9, (2, 20))
    forward = nn.GATConv(4, 5, aggr="mul").double()
    backward = nn.GATConv(4, 5, aggr="mul", flow="target_to_source").double()
    compared(forward, lambda: forward(x, edge_index) + backward(x, edge_index.flip(0)), x)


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


@pytest.mark.both_sides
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


def test_a_graph_that_is_being_prepared_holds_up_no_other(monkeypatch):
    """A lock that another thread holds at a fork is never released in the child."""
    ends = torch.arange(3).numpy()
    first, second = (_edge_cache.KnownEdges(ends, ends, 3, 3) for _ in range(2))

    def sort(graph):
        if threading.current_thread() is threading.main_thread():
            asked.append(pool.submit(lambda: second.graph).result(timeout=20))
        return original(graph)

    asked, original = [], _edge_cache.SortedGraph
    monkeypatch.setattr(_edge_cache, "SortedGraph", sort)
    with ThreadPoolExecutor(1) as pool:
        assert first.graph.indptr.tolist() == asked[0].indptr.tolist() == [0, 1, 2, 3]


@pytest.fixture
def widths(monkeypatch):
    """Of the messages that sprat passes."""
    seen, propagate = [], _fused.propagate
    monkeypatch.setattr(
        _fused, "propagate", lambda x, *rest: seen.append(x.shape[1]) or propagate(x, *rest)
    )
    return seen


def wide(dtype=torch.float64):
    return torch.randn(600, 64, dtype=dtype, requires_grad=True)


@pytest.mark.parametrize("form", ["list", "csr", "coo"])
@pytest.mark.parametrize("options", [{}, {"aggr": "sum", "bias": False}, {"normalize": True}])
def test_sage_narrows_its_features_first(options, form, widths):
    layer, x, (graph, _) = nn.SAGEConv(64, 5, **options).double(), wide(), graph_of(form, 600, 900)
    assert_fused(compared(layer, lambda: layer(x, *graph), x), layer)
    assert widths == [5]


@pytest.mark.parametrize("flow", ["source_to_target", "target_to_source"])
@pytest.mark.parametrize("aggr", ["sum", "mean"])
def test_graph_conv_narrows_its_features_first(aggr, flow, widths):
    layer, x = nn.GraphConv(64, 32, aggr, flow=flow).double(), wide()
    edge_index, weight = graph_of("weighted", 600, 900)[0]
    arguments = {"edge_weight": weight.requires_grad_(), "edge_index": edge_index, "x": x}
    assert_fused(compared(layer, lambda: layer(**arguments), x, weight), layer)
    assert widths == [32]


@pytest.mark.parametrize("flow", ["source_to_target", "target_to_source"])
@pytest.mark.parametrize("width", [5, 64])
@pytest.mark.parametrize("kind", [nn.SAGEConv, nn.GraphConv])
@pytest.mark.parametrize("as_graph", [torch.clone, EdgeIndex])
def test_the_last_nodes_may_have_no_edges(as_graph, kind, width, flow):
    layer, x = kind(64, width, flow=flow).double(), wide()
    graph = as_graph(torch.randint(590, (2, 900)))
    assert bool(compared(layer, lambda: layer(x, graph), x).taken) == (as_graph is torch.clone)


def test_the_weights_of_constant_features_may_be_written_after_narrowing(widths):
    layer, x, (graph, _) = (
        nn.GraphConv(64, 5).double(),
        wide().detach(),
        graph_of("weighted", 600, 900),
    )

    def clamped():
        own = graph[1].clone()
        result = layer(x, graph[0], own)
        own.clamp_(max=0.5)
        return result

    assert_fused(compared(layer, clamped), layer)
    assert widths == [5]


def hooked(part):
    layer = nn.SAGEConv(64, 5)
    layer.get_submodule(part).register_forward_pre_hook(
        lambda _, given: (given[0] ** 2, *given[1:])
    )
    return layer


def with_a_frozen_root():
    layer = nn.SAGEConv(64, 5)
    layer.lin_r.requires_grad_(False)
    return layer


def with_another_map():
    layer = nn.SAGEConv(64, 5)
    layer.lin_l = torch.nn.Sequential(layer.lin_l, torch.nn.Tanh())
    return layer


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.SAGEConv(64, 33),
        lambda: nn.SAGEConv(64, 5, aggr="max"),
        lambda: nn.SAGEConv(64, 5, project=True),
        lambda: nn.SAGEConv(64, 5, root_weight=False),
        lambda: hooked(""),
        lambda: hooked("lin_l"),
        with_a_frozen_root,
        with_another_map,
    ],
)
def test_what_does_not_narrow_or_commute_keeps_its_order(make, widths):
    layer, x, edge_index = make().double(), wide(), torch.randint(600, (2, 900))
    assert_fused(compared(layer, lambda: layer(x, edge_index), x), layer)
    assert widths == [64]


def test_half_precision_and_a_lazy_layer_keep_their_order(widths):
    edge_index, lazy = torch.randint(600, (2, 900)), nn.SAGEConv(-1, 5).double()
    with st.accelerate():
        nn.SAGEConv(64, 5).bfloat16()(wide(torch.bfloat16), edge_index)
        with torch.autocast("cpu"):
            nn.SAGEConv(64, 5)(wide(torch.float32), edge_index)
        for _ in range(2):
            lazy(wide(), edge_index)
    assert widths == [64, 64, 64, 5]
