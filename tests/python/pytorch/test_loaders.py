"""The samplers on tensors, and PyG's loaders on them."""

import pickle

import pytest
import torch
import torch_geometric.typing
from torch_geometric import EdgeIndex
from torch_geometric.data import Data, HeteroData
from torch_geometric.loader import LinkNeighborLoader, NeighborLoader
from torch_geometric.nn import GraphSAGE, Node2Vec
from torch_geometric.sampler import NeighborSampler, NodeSamplerInput
from torch_geometric.utils import k_hop_subgraph, subgraph

import sprat
import sprat.torch as st

NODES, EDGES = 200, 900
BUYS, BOUGHT = ("user", "buys", "item"), ("item", "bought by", "user")
pytestmark = pytest.mark.filterwarnings(
    "ignore:This DataLoader will create", "ignore:.*use of fork"
)


@pytest.fixture(autouse=True)
def report():
    return st.accelerate().report


def graph(**fields):
    return Data(torch.randn(NODES, 4), torch.randint(NODES, (2, EDGES)), **fields)


def shop():
    data = HeteroData(user={"num_nodes": 30}, item={"num_nodes": 50})
    ends = torch.stack([torch.randint(30, (400,)), torch.randint(50, (400,))])
    data[BUYS].edge_index, data[BOUGHT].edge_index = ends, ends.flip(0)
    data[BUYS].time = data[BOUGHT].time = torch.randint(100, (400,))
    return data


def assert_part_of(batch, data):
    assert torch.equal(batch.n_id[batch.edge_index], data.edge_index[:, batch.e_id])
    assert torch.equal(batch.x, data.x[batch.n_id])


def test_tensors_give_the_sample_that_arrays_do_and_follow_pytorchs_seed():
    ends, weight = torch.randint(NODES, (2, EDGES)), torch.rand(EDGES, requires_grad=True)
    edges, seeds = st.Edges(*ends), torch.arange(9)
    sampler = pickle.loads(pickle.dumps(st.Sampler({BUYS: edges}, weight={BUYS: weight})))
    plain = sprat.Sampler({BUYS: sprat.Edges(*ends)}, weight={BUYS: weight.detach()})
    found, expected = (x.sample({"item": seeds}, [2], seed=4) for x in (sampler, plain))
    assert torch.equal(found.edges[BUYS], torch.from_numpy(expected.edges[BUYS]))

    def drawn(seed):
        torch.manual_seed(seed)
        walks = st.random_walk(edges, seeds, 5, q=2)
        return walks.tolist(), st.Sampler(edges).sample(seeds, [2, 2]).edges.tolist()

    assert drawn(1) == drawn(1)
    assert all(map(list.__ne__, drawn(1), drawn(2)))


def test_every_neighbour_gives_the_whole_graphs_result(report):
    data, model = graph(), GraphSAGE(4, 8, 2)
    for batch in NeighborLoader(data, [-1, -1], batch_size=64):
        assert_part_of(batch, data)
        seeds = batch.n_id[: batch.batch_size]
        assert torch.equal(batch.n_id.sort()[0], k_hop_subgraph(seeds, 2, data.edge_index)[0])
        trimmed = model(
            batch.x,
            batch.edge_index,
            num_sampled_nodes_per_hop=batch.num_sampled_nodes,
            num_sampled_edges_per_hop=batch.num_sampled_edges,
        )
        torch.testing.assert_close(trimmed[: len(seeds)], model(data.x, data.edge_index)[seeds])
    assert report.taken["NeighborSampler"] == 4


@pytest.mark.parametrize(
    "form", [lambda x: x, lambda x: x.int(), EdgeIndex], ids=["int64", "int32", "EdgeIndex"]
)
@pytest.mark.parametrize("options", [{}, {"replace": True}, {"disjoint": True}], ids=str)
def test_a_batch_has_the_fan_out(options, form):
    data = graph()
    given = Data(data.x, form(data.edge_index))
    batch = next(iter(NeighborLoader(given, [3, 2], batch_size=20, **options)))
    assert_part_of(batch, data)
    degrees = data.edge_index[1].bincount(minlength=NODES)[:20]
    expected = 3 * degrees.sign() if options.get("replace") else degrees.clamp(max=3)
    assert torch.equal(batch.edge_index[1].bincount(minlength=20)[:20], expected)
    if options.get("disjoint"):
        assert torch.equal(*batch.batch[batch.edge_index])


def test_induced_and_bidirectional_batches():
    data = graph()
    batch = next(iter(NeighborLoader(data, [2], batch_size=20, subgraph_type="induced")))
    assert_part_of(batch, data)
    among = subgraph(batch.n_id, data.edge_index, num_nodes=NODES, return_edge_mask=True)[2]
    assert torch.equal(batch.e_id.sort()[0], among.nonzero()[:, 0])
    batch = next(iter(NeighborLoader(data, [2], batch_size=20, subgraph_type="bidirectional")))
    assert batch.is_undirected()


def test_weights_and_times():
    data = graph(weight=(torch.arange(EDGES) % 2).half(), time=torch.randperm(NODES))
    batch = next(iter(NeighborLoader(data, [3, 3], batch_size=50, weight_attr="weight")))
    assert batch.weight.unique().tolist() == [1]
    for strategy in ("uniform", "last"):
        loader = NeighborLoader(
            data, [1, 3], batch_size=50, time_attr="time", temporal_strategy=strategy
        )
        batch = next(iter(loader))
        assert_part_of(batch, data)
        assert (batch.time <= batch.time[batch.batch]).all()
    source, target = data.edge_index
    for near, seed in batch.edge_index[:, : batch.num_sampled_edges[0]].T:
        is_visible = (target == seed) & (data.time[source] <= data.time[seed])
        assert batch.time[near] == data.time[source[is_visible]].max()


@pytest.mark.parametrize("workers", [0, 2])
def test_a_heterogeneous_temporal_link_loader_shows_no_future(workers):
    data = shop()
    loader = LinkNeighborLoader(
        data,
        {BUYS: [4, 2], BOUGHT: [3, 3]},
        edge_label_index=BUYS,
        edge_label_time=data[BUYS].time - 1,
        time_attr="time",
        neg_sampling="binary",
        batch_size=150,
        num_workers=workers,
    )
    for batch in loader:
        links, count = batch[BUYS], len(batch[BUYS].input_id)
        users, items = batch["user"].n_id, batch["item"].n_id
        ends = torch.stack([users[links.edge_label_index[0]], items[links.edge_label_index[1]]])
        assert torch.equal(ends[:, :count], data[BUYS].edge_index[:, links.input_id])
        for key in (BUYS, BOUGHT):
            own, (source, target) = batch[key], batch[key].edge_index
            ends = torch.stack([batch[key[0]].n_id[source], batch[key[2]].n_id[target]])
            assert torch.equal(ends, data[key].edge_index[:, own.e_id])
            assert own.num_edges > count
            assert (own.time <= links.edge_label_time[batch[key[2]].batch[target]]).all()


@pytest.mark.skipif(torch_geometric.__version__ < "2.7", reason="it came with PyG 2.7")
def test_a_backward_sampler_follows_the_edges():
    data, seeds = shop(), NodeSamplerInput(None, torch.arange(5), input_type="user")
    found = NeighborSampler(data, [-1], sample_direction="backward").sample_from_nodes(seeds)
    ends = torch.stack([found.node["user"][found.row[BUYS]], found.node["item"][found.col[BUYS]]])
    assert sorted(ends.T.tolist()) == sorted(
        x for x in data[BUYS].edge_index.T.tolist() if x[0] < 5
    )


@pytest.mark.parametrize("workers", [0, 2])
def test_batches_follow_pytorchs_seed_and_differ_from_each_other(workers):
    loader = NeighborLoader(
        graph(), [2, 2], torch.arange(20).repeat(4), batch_size=20, num_workers=workers
    )

    def epoch():
        return [tuple(batch.e_id.tolist()) for batch in loader]

    torch.manual_seed(1)
    first, second = epoch(), epoch()
    torch.manual_seed(1)
    assert epoch() == first
    assert len({*first, *second}) == 8


@pytest.mark.parametrize("bias", [{}, {"p": 0.5, "q": 2}], ids=str)
def test_node2vec_learns_two_cliques(bias):
    halves = torch.arange(20) // 10
    edge_index = (halves[:, None] == halves).nonzero().T
    model = Node2Vec(edge_index, 8, 6, 3, walks_per_node=8, **bias)
    optimizer = torch.optim.Adam(model.parameters(), 0.1)
    positive, negative = next(iter(model.loader(batch_size=20, num_workers=1)))
    assert (halves[positive] == halves[positive[:, :1]]).all()
    for _ in range(40):
        optimizer.zero_grad()
        model.loss(positive, negative).backward()
        optimizer.step()
    scores = model() @ model().T
    assert scores[halves[:, None] == halves].mean() > scores[halves[:, None] != halves].mean() + 2
    assert pickle.loads(pickle.dumps(model)).sample([0])[0].shape == (32, 3)


def test_restore_leaves_pyg_as_it_was():
    loader = NeighborLoader(graph(), [2])
    assert b"sprat" not in pickle.dumps(loader.node_sampler)
    st.restore()
    assert not torch_geometric.typing.WITH_WEIGHTED_NEIGHBOR_SAMPLE
    assert not hasattr(torch.ops.torch_cluster, "random_walk")
    for call in (lambda: next(iter(loader)), lambda: Node2Vec(graph().edge_index, 2, 2, 2)):
        with pytest.raises(ImportError, match="pyg-lib"):
            call()


def test_a_graph_with_a_bad_index_is_an_error():
    data = Data(edge_index=torch.tensor([[7], [0]]), num_nodes=2)
    with pytest.raises(IndexError, match="7 is out of range for 2 nodes"):
        next(iter(NeighborLoader(data, [1])))
