"""PyG programs after `accelerate()`: the forms of a graph, and what may stand around a layer."""

import contextlib
import copy
import functools
import gc
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch_geometric
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils.checkpoint import checkpoint
from torch_geometric import EdgeIndex, __version__ as pyg_version, nn
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.utils import to_torch_coo_tensor, to_torch_csr_tensor

import sprat
import sprat.torch as st
import thresholds
from pytorch.layers import WIDTH, arrays, assert_fused, compared, engines, features, outcome
from sprat import _core

pytestmark = [
    pytest.mark.usefixtures("fused_at_any_size"),
    pytest.mark.filterwarnings("ignore:Converting sparse tensor to CSR"),
]

LAYERS = {
    "GCN": lambda **options: nn.GCNConv(WIDTH, WIDTH, **options),
    "SAGE": lambda **options: nn.SAGEConv(WIDTH, 5, **options),
    "SAGE max": lambda **options: nn.SAGEConv(WIDTH, 5, aggr="max", **options),
    "GAT": lambda **options: nn.GATConv(WIDTH, 4, heads=2, dropout=0.3, **options),
    "ResGatedGraph": lambda **options: nn.ResGatedGraphConv(WIDTH, WIDTH, **options),
    "EdgeConv": lambda **options: nn.EdgeConv(torch.nn.Linear(2 * WIDTH, WIDTH), "sum", **options),
}
FORMS = {
    "strided": lambda edges: edges.T.contiguous().T,
    "EdgeIndex": lambda edges: EdgeIndex(edges, sparse_size=(30, 30)),
    "EdgeIndex by row": lambda edges: FORMS["EdgeIndex"](edges).sort_by("row")[0],
    "EdgeIndex by column": lambda edges: FORMS["EdgeIndex"](edges).sort_by("col")[0],
}


def setting(name, **options):
    return LAYERS[name](**options).double(), features(30), torch.randint(28, (2, 150))


@pytest.mark.both_sides
@pytest.mark.parametrize("flow", ["source_to_target", "target_to_source"])
@pytest.mark.parametrize("name", LAYERS)
def test_both_flows_and_few_edges(name, flow):
    layer, x, edge_index = setting(name, flow=flow)
    assert engines(compared(layer, lambda: layer(x, edge_index), x))
    for edges in (0, 1, 2, WIDTH, 30):
        compared(layer, lambda edges=edges: layer(x, edge_index[:, :edges]), x)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["SAGE", "GAT", "ResGatedGraph"])
def test_each_form_of_a_list_of_edges(name, form):
    layer, x, edge_index = setting(name)
    graph = FORMS[form](edge_index)
    report = compared(layer, lambda: layer(x, graph), x)
    if (name, form) != ("SAGE", "EdgeIndex by column"):  # which PyG makes a CSR product of
        assert_fused(report)


@pytest.mark.parametrize("name", ["SAGE", "GAT", "ResGatedGraph"])
def test_an_int32_list_gives_what_an_int64_one_does(name):
    """PyTorch 2.13's own gradient is wrong for one."""
    layer, x, edge_index = setting(name)
    expected = outcome(lambda: layer(x, edge_index), x)
    with st.accelerate() as report:
        found = outcome(lambda: layer(x, edge_index.int()), x)
    torch.testing.assert_close(found, expected)
    assert_fused(report)


@pytest.mark.both_sides
@pytest.mark.parametrize("make", [to_torch_csr_tensor, to_torch_coo_tensor])
@pytest.mark.parametrize("name", ["GCN", "SAGE", "GAT", "ResGatedGraph"])
def test_a_sparse_adjacency(name, make):
    layer, x, edge_index = setting(name)
    adjacency = make(edge_index, torch.randint(1, 3, (150,)).double(), size=(30, 30))
    report = compared(layer, lambda: layer(x, adjacency), x)
    assert engines(report) or name in ("GCN", "SAGE")


@pytest.mark.parametrize("name", ["GCN", "SAGE max", "ResGatedGraph", "EdgeConv"])
def test_features_with_a_dimension_before_the_nodes(name):
    (layer, _, edge_index), x = setting(name), features(3, 30)
    report = compared(layer, lambda: layer(x, edge_index), x)
    assert engines(report)
    assert name == "EdgeConv" or not arrays(report)


@pytest.mark.parametrize("name", [name for name in LAYERS if name != "GCN"])
def test_a_bipartite_graph(name):
    layer = LAYERS[name](**({"add_self_loops": False} if name == "GAT" else {})).double()
    x, y = features(30), features(12)
    graph = torch.stack([torch.randint(30, (100,)), torch.randint(11, (100,))])
    assert_fused(compared(layer, lambda: layer((x, y), graph), x, y))


class Model(torch.nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x, edge_index):
        return self.layer(x, edge_index)


@pytest.mark.skipif(pyg_version.startswith("2.6"), reason="its to_hetero fails on torch 2.9")
def test_a_model_that_is_made_heterogeneous():
    relations = [("a", "to", "b"), ("b", "to", "a"), ("a", "to", "a")]
    model = nn.to_hetero(Model(LAYERS["SAGE"]()), (["a", "b"], relations)).double()
    x = {"a": features(30), "b": features(20)}
    graph = {relation: torch.randint(20, (2, 100)) for relation in relations}
    assert_fused(compared(model, lambda: model(x, graph), *x.values()))


def test_the_report_names_each_layer_and_what_forced_an_array():
    class Sorting(nn.SAGEConv):
        def message(self, x_j):
            return x_j.sort().values

    layer, x, edge_index = setting("ResGatedGraph")
    with st.accelerate() as report, torch.no_grad():
        for each in (layer, Sorting(WIDTH, 5).double(), LAYERS["GCN"]().double()):
            each(x, edge_index)
    assert st.report() is report
    for line in (
        "1  GCNConv, SpMM: on sprat",
        "1  ResGatedGraphConv, edge program: on sprat",
        "1  Sorting: as before (an array of edges x features, for sort)",
    ):
        assert line in str(report)


@pytest.mark.both_sides
@pytest.mark.parametrize(("edges", "is_fused"), [(2**18 - 1, False), (2**18, True)])
def test_a_small_graph_runs_as_before(edges, is_fused):
    thresholds.move([])
    layer, x, _ = setting("SAGE")
    edge_index = torch.randint(30, (2, edges))
    report = compared(layer, lambda: layer(x, edge_index), x)
    assert bool(engines(report)) == is_fused != (("SAGEConv", "small") in report.fell_back)


@pytest.mark.both_sides
@pytest.mark.parametrize("is_full", [False, True])
def test_a_full_cache_sorts_an_older_graph_again(is_full, monkeypatch):
    thresholds.move(["FUSED_ELEMENTS", *["KEPT_BYTES"] * is_full])
    (layer, x, first), second = setting("SAGE"), torch.randint(28, (2, 150))
    sort, sorts = _core.sort_index, []
    monkeypatch.setattr(_core, "sort_index", lambda *given: sorts.append(1) or sort(*given))
    with st.accelerate(), torch.no_grad():
        for graph in (first, first, second, second):
            layer(x, graph)
        sorts.clear()
        found = layer(x, first)
    assert bool(sorts) == is_full
    torch.testing.assert_close(found, layer(x, first))


def test_restoring_leaves_pygs_classes_as_they_were():
    LAYERS["GCN"]()
    before = [dict(vars(kind)) for kind in (nn.MessagePassing, nn.Aggregation, nn.GCNConv)]
    layer, x, edge_index = setting("GCN")
    with st.accelerate():
        layer(x, edge_index)
    assert [vars(kind) for kind in (nn.MessagePassing, nn.Aggregation, nn.GCNConv)] == before


# What a program may have changed


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("GCN", "GCNConv.update"),
        ("GCN", "GCNConv.message"),
        ("SAGE", "SAGEConv.forward"),
        ("SAGE", "SAGEConv.aggregate"),
        ("GCN", "conv.gcn_conv.gcn_norm"),
        ("GAT", "conv.gat_conv.softmax"),
    ],
)
def test_a_function_that_the_program_has_replaced(name, place, monkeypatch):
    *owners, attribute = place.split(".")
    owner = nn
    for each in owners:
        owner = getattr(owner, each)
    stock = getattr(owner, attribute)

    def doubled(*arguments, **options):
        result = stock(*arguments, **options)
        return (result[0], 2 * result[1]) if isinstance(result, tuple) else 2 * result

    layer, x, edge_index = setting(name)
    monkeypatch.setattr(owner, attribute, doubled)
    assert_fused(compared(layer, lambda: layer(x, edge_index), x))


@pytest.mark.parametrize(
    "register",
    [
        lambda layer: layer.register_message_forward_hook(lambda _, __, out: out**2),
        lambda layer: layer.register_aggregate_forward_hook(lambda _, __, out: out**2),
        lambda layer: layer.aggr_module.register_forward_pre_hook(lambda _, x: (x[0] + 1,)),
        lambda layer: layer.aggr_module.register_full_backward_hook(lambda _, g, __: (2 * g[0],)),
        lambda _: torch.nn.modules.module.register_module_forward_hook(lambda _, __, out: 2 * out),
    ],
)
@pytest.mark.parametrize("name", ["SAGE", "EdgeConv"])
def test_a_hook(name, register):
    layer, x, edge_index = setting(name)
    with register(layer):
        assert engines(compared(layer, lambda: layer(x, edge_index), x))


def test_spectral_norm_takes_one_step_for_each_call():
    layer, x, edge_index = setting("SAGE")
    twin = copy.deepcopy(layer)
    for each in (layer, twin):
        torch.manual_seed(0)
        torch.nn.utils.parametrizations.spectral_norm(each.lin_l)
    with st.accelerate():
        found = layer(x, edge_index)
    torch.testing.assert_close(found, twin(x, edge_index))


def test_a_layer_that_is_being_explained():
    layer, x, edge_index = setting("SAGE")
    mask = torch.randn(150).double().requires_grad_()
    layer.explain, layer._edge_mask, layer._loop_mask = True, mask, torch.ones(150, dtype=bool)
    assert_fused(compared(layer, lambda: layer(x, edge_index), x, mask))


def test_a_layer_gives_only_ordinary_tensors():
    class Ends(nn.MessagePassing):
        def forward(self, x, edge_index):
            return {"gap": self.edge_updater(edge_index, x=x)}

        def edge_update(self, x_i, x_j):
            return x_i - x_j

    layer, x, edge_index = Ends(), features(30), torch.randint(30, (2, 150))
    with st.accelerate():
        assert type(layer(x, edge_index)["gap"]) is torch.Tensor
    compared(layer, lambda: layer(x, edge_index), x)


@pytest.mark.parametrize("aggr", ["sum", "max"])
def test_the_input_may_be_written_before_the_backward_pass(aggr):
    layer, x, edge_index = nn.LGConv(False, aggr=aggr), features(9), torch.randint(9, (2, 20))
    weight = torch.rand(20).double().requires_grad_()

    def residual():
        h = x * 1
        h += layer(h, edge_index, weight)
        return h

    assert_fused(compared(layer, residual, x, weight))


# Derivatives


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("strategy", ["reverse-mode", "forward-mode"])
@pytest.mark.parametrize("name", LAYERS)
def test_batched_and_forward_mode_derivatives(name, strategy):
    layer, x, edge_index = LAYERS[name]().double().eval(), features(9), torch.randint(9, (2, 20))

    def jacobian():
        return torch.autograd.functional.jacobian(
            lambda x: layer(x, edge_index), x, vectorize=True, strategy=strategy
        )

    expected = jacobian()
    with st.accelerate():
        torch.testing.assert_close(jacobian(), expected)


@pytest.mark.filterwarnings("ignore:There is a performance drop")
@pytest.mark.parametrize("name", LAYERS)
def test_a_transform_of_a_layer_or_of_its_backward_pass(name):
    layer, x, edge_index = setting(name)

    def derivatives():
        result = layer.eval()(x, edge_index)
        pulled = torch.vmap(lambda g: torch.autograd.grad(result, x, g, retain_graph=True)[0])
        slope = torch.func.grad(lambda x: layer(x, edge_index).sin().sum())(x)
        return slope, pulled(torch.stack([result, result.cos()]).detach())

    expected = derivatives()
    with st.accelerate():
        torch.testing.assert_close(derivatives(), expected)


@pytest.mark.parametrize("name", LAYERS)
def test_a_gradient_penalty(name):
    layer, x, edge_index = setting(name)

    def slopes():
        return torch.autograd.grad(layer(x, edge_index).sin().sum(), x, create_graph=True)[0]

    assert engines(compared(layer, slopes, x))


@pytest.mark.parametrize("ends_first", [False, True])
@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize("name", LAYERS)
def test_a_checkpoint_whose_backward_pass_may_follow_restore(name, reentrant, ends_first):
    thresholds.also_move("NORMALIZED")
    layer, x, edge_index = setting(name)

    def gradients(context):
        torch.manual_seed(1)
        x.grad = None
        layer.zero_grad()
        with context():
            loss = checkpoint(layer, x, edge_index, use_reentrant=reentrant).sin().sum()
            if ends_first:
                st.restore()
            loss.backward()
        return [each.grad for each in (x, *layer.parameters())]

    torch.testing.assert_close(gradients(st.accelerate), gradients(contextlib.nullcontext))


def test_a_checkpoint_inside_a_layer_that_projects_edge_features():
    """At this size, its scores are an edge value only in the first run."""
    thresholds.move([])
    x, edge_index, given = (
        features(2000, width=64),
        torch.randint(2000, (2, 40_000)),
        features(40_000),
    )
    layer = nn.GATConv(64, 8, heads=8, edge_dim=WIDTH).double()
    layer.forward = functools.partial(checkpoint, layer.forward, use_reentrant=False)
    compared(layer, lambda: layer(x, edge_index, given), x, given)


@pytest.mark.parametrize("name", LAYERS)
def test_saved_tensors_that_a_hook_packs_and_anomaly_detection(name):
    layer, x, edge_index = setting(name)
    with torch.autograd.graph.saved_tensors_hooks(lambda x: x.detach().numpy(), torch.tensor):
        compared(layer, lambda: layer(x, edge_index), x)
    with torch.autograd.graph.save_on_cpu(), torch.autograd.set_detect_anomaly(True):
        compared(layer, lambda: layer(x, edge_index), x)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, None])
@pytest.mark.parametrize("name", ["GCN", "SAGE", "GAT", "ResGatedGraph", "EdgeConv"])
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
    assert engines(report)
    assert [each.dtype for each in found] == [result_dtype, x.dtype]
    torch.testing.assert_close(found, expected, rtol=0.03, atol=0.03, check_dtype=False)


# The graphs that are remembered


@pytest.mark.both_sides
def test_a_graph_that_is_written_to_is_never_stale():
    layer, x, _ = setting("SAGE")
    edge_index = torch.randint(30, (2, 1000))

    def steps():
        own, results = edge_index.clone(), []
        for step in range(24):
            own.numpy()[step % 2, step % 3] = step // 2 % 4  # which no version counter sees
            results.append(layer(x, own).detach())
        return torch.stack(results)

    assert_fused(compared(layer, steps))


@pytest.mark.parametrize("returns", [False, True])
def test_only_graphs_that_return_are_kept_and_release_memory_forgets_them(returns):
    layer, x, _ = setting("SAGE")
    graphs = [torch.randint(30, (2, 20_000)) for _ in range(6)]

    def held():
        gc.collect()
        return sum(x.nbytes for x in gc.get_objects() if type(x).__name__ == "End")

    with st.accelerate():
        before = held()
        for graph in graphs * (1 + returns):
            layer(x, graph).sum().backward()
        assert (held() > before) == returns
        sprat.release_memory()
        assert held() == before


def test_threads_that_share_a_graph():
    layer, x, edge_index = setting("ResGatedGraph")

    def gradient(_):
        return torch.autograd.grad(layer(x, edge_index).sin().sum(), x)[0]

    expected = gradient(0)
    with st.accelerate(), ThreadPoolExecutor(4) as pool:
        torch.testing.assert_close(list(pool.map(gradient, range(16))), [expected] * 16)


def test_a_bad_edge_index_gets_pygs_own_error():
    layer, x, edge_index = setting("SAGE")
    for side, node, error in [(0, 30, IndexError), (0, -1, IndexError), (1, 30, ValueError)]:
        bad = edge_index.clone()
        bad[side, 7] = node
        with pytest.raises(error) as stock:
            layer(x, bad)
        with st.accelerate(), pytest.raises(error) as found:
            layer(x, bad)
        assert str(found.value) == str(stock.value)


# Compilers


# Dynamo gives the second warning on stock GATConv too, where its graph breaks.
compiles = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:The .grad attribute")


@compiles
@pytest.mark.parametrize("name", ["GCN", "SAGE", "GAT"])
def test_scripted_traced_and_copied_models_still_work(name):
    layer, x, edge_index = setting(name)
    model, other = Model(layer).eval(), edge_index.flip(0)
    expected = model(x, other)
    if name == "GAT" and torch_geometric.__version__.startswith("2.8."):
        pytest.skip("this PyG cannot script it")
    with st.accelerate():
        for each in (torch.jit.script(model), copy.deepcopy(model)):
            torch.testing.assert_close(each(x, other), expected)
        if name == "SAGE":
            traced = torch.jit.trace(model, (x, edge_index), check_trace=False)
            torch.testing.assert_close(traced(x, other), expected)


@compiles
@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("name", ["GCN", "SAGE", "ResGatedGraph"])
def test_a_compiled_model_fuses_a_large_graph(name, is_large):
    if not is_large:
        thresholds.move([])
    layer, x, edge_index = setting(name)
    model = Model(layer)
    torch.compiler.reset()
    expected = outcome(lambda: model(x, edge_index), x)
    with st.accelerate() as report:
        compiled = torch.compile(model, backend="aot_eager")
        torch.testing.assert_close(outcome(lambda: compiled(x, edge_index), x), expected)
    assert bool(engines(report)) == is_large


@compiles
@pytest.mark.parametrize(
    "capture",
    [
        lambda model, _: torch.compile(model, backend="aot_eager", fullgraph=True, dynamic=True),
        lambda model, given: torch.export.export(model, given).module(),
        lambda model, given: torch.export.export(model, given, strict=True).module(),
        lambda model, given: make_fx(model)(*given),
    ],
)
def test_a_whole_graph_is_still_captured(capture):
    layer, x, edge_index = setting("SAGE")
    model, other = Model(layer), (features(30), edge_index.flip(0))
    torch.compiler.reset()
    with st.accelerate():
        found = capture(model, (x, edge_index))(*other)
    torch.testing.assert_close(found, model(*other))


def exported_for_any_edges(model, given, strict):
    shapes = None, {1: torch.export.Dim("edges")}
    return torch.export.export(model, given, dynamic_shapes=shapes, strict=strict).module()


def compiled_for_a_range_of_edges(model, given, fullgraph):
    torch._dynamo.mark_dynamic(given[1], 1, min=2, max=2**20)
    compiled = torch.compile(model, backend="aot_eager", fullgraph=fullgraph)
    compiled(*given)
    return compiled


@compiles
@pytest.mark.parametrize("capture", [exported_for_any_edges, compiled_for_a_range_of_edges])
@pytest.mark.parametrize("is_strict", [False, True])
def test_a_declared_range_of_edges_may_span_the_size_that_is_fused(capture, is_strict):
    thresholds.move([])
    layer, x, edge_index = setting("ResGatedGraph")
    model, large = Model(layer), torch.randint(30, (2, 2**18 + 5))
    expected = model(x, large)
    torch.compiler.reset()
    with st.accelerate():
        found = capture(model, (x, edge_index.clone()), is_strict)(x, large)
    torch.testing.assert_close(found, expected)


@compiles
@pytest.mark.parametrize("name", ["GCN", "GAT", "ResGatedGraph"])
def test_a_compiled_backward_pass(name):
    layer, x, edge_index = setting(name)
    (expected,) = torch.autograd.grad(layer.eval()(x, edge_index).sin().sum(), x)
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
@pytest.mark.parametrize("name", ["GCN", "GAT"])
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
                ((batch.x[:, :WIDTH] + 1).requires_grad_(), batch.edge_index)
                for batch in DataLoader(graphs, 2, num_workers=workers, **options)
            ]
            outcomes.append(
                [outcome(lambda b=b: layer(*b), b[0], *layer.parameters()) for b in batches]
            )
    torch.testing.assert_close(*outcomes)
