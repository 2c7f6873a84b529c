"""Every layer of PyG's, fused, against stock."""

import inspect
import re
from functools import partial

import pytest
import torch
from torch.nn import Linear, ReLU, Sequential
from torch_geometric import EdgeIndex, utils
from torch_geometric.nn import MLP, conv

import sprat
import sprat.torch as st
from pytorch.layers import arrays, compared, engines, outcome
from reference import ROOT

NODES, F, HEADS, EDGE_F, TYPES = 400, 32, 4, 3, 2
METADATA = ["a", "b"], [("a", "to", "b"), ("b", "to", "a"), ("a", "to", "a")]
NEED_EXTENSIONS = {
    *("CuGraphGATConv", "CuGraphRGCNConv", "CuGraphSAGEConv", "DynamicEdgeConv", "FusedGATConv"),
    *("GravNetConv", "PANConv", "SplineConv", "XConv"),
}
AGGREGATORS = ["mean", "min", "max", "std"]


def mlp(inputs, outputs=F):
    return Sequential(Linear(inputs, F), ReLU(), Linear(F, outputs))


def needs():
    """What a layer's constructor cannot do without, by the names of its parameters."""
    return {
        **dict.fromkeys(["in_channels", "out_channels", "channels", "hidden_channels"], F),
        **dict.fromkeys(["edge_dim", "dim", "edge_type_emb_dim", "edge_attr_emb_dim"], EDGE_F),
        **dict.fromkeys(["num_relations", "num_node_types", "num_edge_types"], TYPES),
        **{"K": 2, "num_layers": 2, "kernel_size": 2, "alpha": 0.1, "first_aggr": True},
        **{"nn": mlp(F), "mlp_h": mlp(F, 3), "mlp_f": mlp(F + 3), "mlp_g": mlp(F)},
        **{"aggregators": AGGREGATORS, "scalers": ["identity", "amplification"]},
        **{"deg": torch.ones(30), "metadata": METADATA, "conv": conv.SAGEConv(F, F)},
        "convs": {relation: conv.SAGEConv(F, F) for relation in METADATA[1]},
    }


def inputs(edges):
    """What a layer may be called with. The last nodes have no edges."""
    x, edge_index = torch.randn(NODES, F).double(), torch.randint(NODES - 3, (2, edges))
    floats = {
        "x": x,
        "x_0": torch.randn_like(x),
        "hyperedge_attr": torch.randn_like(x),
        "pos": torch.randn(NODES, 3).double(),
        "normal": torch.randn(NODES, 3).double(),
        "edge_attr": torch.rand(edges, EDGE_F).double(),
        "edge_weight": torch.rand(edges).double() + 0.5,
    }
    return {name: each.requires_grad_() for name, each in floats.items()} | {
        **dict.fromkeys(["edge_index", "hyperedge_index", "pos_edge_index"], edge_index),
        "neg_edge_index": edge_index.flip(0),
        "num_edges": NODES,
        "edge_type": (torch.arange(edges) % 100 == 0).long(),
        "node_type": torch.randint(TYPES, (NODES,)),
        "x_dict": {"a": x, "b": floats["x_0"]},
        "edge_index_dict": {key: edge_index.roll(i) for i, key in enumerate(METADATA[1])},
    }


def case(name, *words, fuses=True, stores=False, call=None, **options):
    """`stores` allows an array of edges x features. `words` are inputs that it could do without."""
    label = "-".join([name, *words, *(f"{k}={v}" for k, v in options.items() if not callable(v))])
    return pytest.param(name, options, words, call, fuses, stores, id=label)


def heads(**options):
    return {"out_channels": F // HEADS, "heads": HEADS, **options}


def on_two_layers(layer, given):
    return layer(torch.stack([given["x"], given["x_0"]], 1), given["edge_index"])


def on_a_mesh(layer, given):
    """Each node is a mesh's edge, with four neighbours."""
    x = given["x"].repeat(6, 1)
    return layer(x, torch.stack([torch.arange(4 * len(x)) // 4, torch.randperm(4 * len(x)) // 4]))


WEIGHTED = (
    "APPNP ARMAConv ChebConv GatedGraphConv GCN2Conv GCNConv GraphConv LEConv LGConv MixHopConv "
    "SGConv SimpleConv SSGConv TAGConv WLConvContinuous"
)
PLAIN = (
    "AGNNConv AntiSymmetricConv CGConv ClusterGCNConv DirGNNConv FAConv GENConv "
    "GeneralConv GINConv GPSConv HANConv MFConv ResGatedGraphConv RGCNConv SAGEConv SignedConv"
)
CASES = [
    *(case(name, "edge_weight") for name in WEIGHTED.split()),
    *(case(name) for name in PLAIN.split()),
    *(
        case(name, *words, **heads(dropout=0.3, **options))
        for name in ("GATConv", "GATv2Conv", "TransformerConv")
        for words, options in [((), {}), (("edge_attr",), {"edge_dim": EDGE_F, "concat": False})]
    ),
    case("CGConv", "edge_attr", dim=EDGE_F, batch_norm=True),
    *(case("DNAConv", call=on_two_layers, heads=2, groups=groups) for groups in (1, 4)),
    case("EdgeConv", nn=lambda: Sequential(Linear(2 * F, F), ReLU())),
    case("EdgeConv", aggr="mean", nn=lambda: MLP([2 * F, F], plain_last=False)),
    case(
        "EdgeConv",
        aggr="sum",
        nn=lambda: MLP([2 * F, F], act="prelu", norm="layer", plain_last=False),
    ),
    case("EdgeConv", nn=partial(mlp, 2 * F), stores=True),
    case("EGConv", aggregators=["symnorm", "max", "std"], num_heads=4, num_bases=4),
    case("FastRGCNConv", "edge_type"),
    case("FastRGCNConv", "edge_type", num_bases=2, aggr="sum"),
    case("FastRGCNConv", "edge_type", num_blocks=4),
    case("FeaStConv", heads=2),
    case("FiLMConv", "edge_type", num_relations=TYPES),
    case("GENConv", "edge_attr", edge_dim=EDGE_F, learn_t=True, msg_norm=True),
    case("GENConv", aggr="powermean", learn_p=True),
    case("GeneralConv", "edge_attr", in_edge_channels=EDGE_F, attention=True, heads=2),
    case("GeneralConv", attention=True, attention_type="dot_product", directed_msg=False),
    case("GINEConv", "edge_attr", edge_dim=EDGE_F),
    case("GMMConv", "edge_attr"),
    case("GMMConv", "edge_attr", separate_gaussians=True, out_channels=2, stores=True),
    case("GraphConv", "edge_weight", aggr="min"),
    case("HEATConv", "edge_attr"),
    case("HeteroConv", call=lambda f, g: f(g["x_dict"], g["edge_index_dict"])),
    case("HGTConv", heads=HEADS),
    case("HypergraphConv", "num_edges"),
    case("HypergraphConv", "num_edges", "hyperedge_attr", use_attention=True, heads=2),
    case("MeshCNNConv", call=on_a_mesh, stores=True, fuses=False),
    case("NNConv", "edge_attr", out_channels=8, nn=partial(Linear, EDGE_F, 8 * F)),
    case("PDNConv", "edge_attr"),
    case("PNAConv"),
    case("PNAConv", towers=2, divide_input=True),
    case("PNAConv", "edge_attr", edge_dim=EDGE_F, towers=2),
    case("PointGNNConv", stores=True),
    case("PointNetConv", local_nn=lambda: Linear(F + 3, F)),
    case("PointTransformerConv"),
    case("PPFConv", local_nn=lambda: Linear(F + 4, F)),
    case("ResGatedGraphConv", "edge_attr", edge_dim=EDGE_F),
    case("RGATConv", "edge_type"),
    case("RGATConv", "edge_type", "edge_attr", **heads(heads=2, edge_dim=EDGE_F, num_blocks=2)),
    case("RGCNConv", num_blocks=2),
    case("SAGEConv", aggr="max", project=True),
    case("SAGEConv", aggr=["sum", "var", "softmax"]),
    case("SAGEConv", aggr="mul"),
    case("SAGEConv", aggr="median", stores=True, fuses=False),
    case("SuperGATConv", "neg_edge_index", **heads()),
    case("WLConv", fuses=False, call=lambda f, g: f(g["node_type"], g["edge_index"])),
]


def required(function, among, *also):
    parameters = inspect.signature(function).parameters
    return {
        name: among[name]
        for name, parameter in parameters.items()
        if name in among and (parameter.default is parameter.empty or name in also)
    }


@pytest.fixture(params=["small", pytest.param("fused by default", marks=pytest.mark.huge)])
def given(request):
    if request.param == "small":
        request.getfixturevalue("fused_at_any_size")
    return inputs(8400 if request.param == "small" else 70_000)


EVERY_CASE = pytest.mark.parametrize(("name", "options", "words", "call", "fuses", "stores"), CASES)


@EVERY_CASE
def test_a_layer_gives_what_stock_does(given, name, options, words, call, fuses, stores):
    assert_as_stock(given, name, options, words, call, fuses, stores)


def prepared(given, name, options, words, call):
    """A layer, its call, and that call's leaves."""
    if name not in conv.__all__:
        pytest.skip("it came with a later PyG")
    kind = getattr(conv, name)
    made = {key: value() if callable(value) else value for key, value in options.items()}
    layer = kind(**required(kind.__init__, needs()) | made).to(given["x"])
    arguments = required(layer.forward, given, "edge_type", *words)
    run = partial(call, layer, given) if call else partial(layer, **arguments)
    leaves = [x for x in given.values() if getattr(x, "requires_grad", False)]
    return layer, run, leaves


def assert_as_stock(given, name, options, words, call, fuses, stores):
    layer, run, leaves = prepared(given, name, options, words, call)
    report = compared(layer, run, *leaves)
    assert engines(report) or not fuses
    assert stores or not arrays(report)


def largest_allocation(run):
    """PyTorch's, or all that sprat held at once, since it keeps the blocks that it frees."""
    sprat.release_memory()
    with torch.profiler.profile(profile_memory=True, acc_events=True) as profile:
        run()
    events = profile.profiler.kineto_results.events()
    return max(sprat.config()["cached_bytes"], *(event.nbytes() for event in events))


@pytest.mark.parametrize(
    ("name", "options", "words", "call"),
    [pytest.param(*each.values[:4], id=each.id) for each in CASES if not each.values[-1]],
)
def test_a_layer_allocates_nothing_of_edges_x_features(name, options, words, call):
    """The report cannot tell of an array that a layer makes by itself."""
    edges = 70_000
    layer, run, leaves = prepared(inputs(edges), name, options, words, call)
    with st.accelerate():
        size = largest_allocation(
            partial(outcome, run, *leaves, *(x for x in layer.parameters() if x.requires_grad))
        )
    relations = len(METADATA[1]) if name in ("HANConv", "HeteroConv", "HGTConv") else 1
    assert size < relations * edges * F * 8


def with_offsets(edge_index):
    return EdgeIndex(edge_index, sparse_size=(NODES, NODES), sort_order="col").fill_cache_()


def as_adjacency(edge_index):
    return utils.to_torch_csr_tensor(edge_index.flip(0), size=(NODES, NODES))


@pytest.mark.filterwarnings("ignore:Converting sparse tensor to CSR")
@pytest.mark.parametrize(
    ("form", "name", "options", "words"),
    [
        (as_adjacency, "FastRGCNConv", {}, ()),
        (as_adjacency, "GENConv", {"learn_t": True}, ()),
        (as_adjacency, "GINEConv", {"edge_dim": EDGE_F}, ["edge_attr"]),
        (with_offsets, "GENConv", {"edge_dim": EDGE_F}, ["edge_attr"]),
        (with_offsets, "PointTransformerConv", {}, ()),
        (with_offsets, "SuperGATConv", heads(), ["neg_edge_index"]),
    ],
)
def test_nor_does_it_on_sorted_edges(form, name, options, words):
    edge_index = utils.coalesce(torch.randint(NODES - 3, (2, 100_000)), sort_by_row=False)
    given = inputs(edges := edge_index.shape[1]) | {"edge_index": form(edge_index)}
    layer, run, leaves = prepared(given, name, options, words, None)
    assert engines(compared(layer, run, *leaves))
    with st.accelerate():
        assert largest_allocation(partial(outcome, run, *leaves)) < edges * F * 8


def test_every_layer_is_tried():
    untried = set(conv.__all__) - {each.values[0] for each in CASES} - NEED_EXTENSIONS
    assert untried == {"MessagePassing"}


def test_the_package_names_no_layer():
    names = re.compile(rf"\b({'|'.join(set(conv.__all__) - {'MessagePassing'})})\b")
    files = (ROOT / "python/sprat").rglob("*.py")
    assert [file for file in files if names.search(file.read_text())] == []
