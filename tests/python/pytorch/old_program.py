"""A program that was written for torch_scatter and torch_sparse. It names no part of sprat."""

import copy
import pickle
import sys

import torch
import torch_geometric.transforms
import torch_sparse
from torch.testing import assert_close
from torch_geometric import EdgeIndex, loader, nn
from torch_geometric.data import Batch, Data
from torch_geometric.typing import Adj
from torch_scatter.composite import scatter_softmax
from torch_sparse.tensor import SparseTensor


class Own(nn.MessagePassing):
    def forward(self, x, edge_index):
        return self.propagate(edge_index, x=x)

    def message_and_aggregate(self, adj_t, x):
        return torch_sparse.matmul(adj_t, x, reduce=self.aggr)


class Model(torch.nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x: torch.Tensor, graph: Adj) -> torch.Tensor:
        if isinstance(graph, SparseTensor):
            return self.layer(x, graph)
        return self.layer(x, graph)


def both_forms(nodes, edges, width):
    ends, _ = torch_sparse.coalesce(torch.randint(nodes, (2, edges)), None, nodes, nodes)
    listed = Data(torch.randn(nodes, width).double().requires_grad_(), ends[:, ends[0] != ends[1]])
    compressed = torch_geometric.transforms.ToSparseTensor()(copy.copy(listed))
    assert type(compressed.adj_t) is SparseTensor
    return listed, compressed


def assert_same_layer(layer, other, listed, compressed):
    results = other(listed.x, compressed.adj_t), layer(listed.x, listed.edge_index)
    assert_close(*results)
    assert_close(*(torch.autograd.grad(x.square().sum(), listed.x) for x in results))


def layers():
    graphs = both_forms(2000, 80_000, 32)
    for layer in (Own("max"), nn.GCNConv(32, 4), nn.SAGEConv(32, 4), nn.GATConv(32, 8, heads=4)):
        assert_same_layer(layer.double(), layer, *graphs)
    listed = both_forms(30, 100, 4)[0]
    assert nn.PANConv(4, 2, 2).double()(listed.x, listed.edge_index)[0].shape == (30, 2)
    ends, weight = (
        EdgeIndex(listed.edge_index, sparse_size=(30, 30), sort_order="row"),
        torch.rand(listed.num_edges).double(),
    )
    for reduce in ("sum", "mean", "max"):
        expected = SparseTensor.from_edge_index(
            listed.edge_index, weight.requires_grad_(), (30, 30)
        ).matmul(listed.x, reduce)
        assert_close(ends.matmul(listed.x, weight, reduce=reduce), expected)


def scripts():
    listed, compressed = both_forms(30, 100, 4)
    for layer in (nn.GCNConv(4, 2), nn.SAGEConv(4, 2), nn.AGNNConv()):
        scripted = torch.jit.script(Model(layer).double())
        assert_same_layer(layer, scripted, listed, compressed)
        assert_close(scripted(listed.x, listed.edge_index), layer(listed.x, listed.edge_index))


def loaders():
    listed, compressed = both_forms(60, 300, 2)
    listed.x = compressed.x = torch.arange(60.0)[:, None]
    links = set(map(tuple, listed.edge_index.T.tolist()))
    assert b"sprat" not in pickle.dumps(compressed.adj_t)
    assert Batch.from_data_list([compressed, compressed])[1].adj_t == compressed.adj_t

    batch = next(iter(loader.NeighborLoader(compressed, [-1], batch_size=9)))
    assert_close((batch.adj_t @ batch.x)[:9], (compressed.adj_t @ listed.x)[:9])
    _, nodes, (ends, *_) = next(iter(loader.NeighborSampler(listed.edge_index, [2], batch_size=9)))
    assert set(map(tuple, nodes[ends].T.tolist())) <= links
    for batch in (
        next(iter(loader.GraphSAINTRandomWalkSampler(listed, 5, 3, log=False))),
        next(iter(loader.ShaDowKHopSampler(listed, 2, 3, batch_size=4))),
    ):
        nodes, graph = batch.x[:, 0].long().tolist(), batch.get("batch", torch.zeros(len(batch.x)))
        pairs = (graph[:, None] == graph).nonzero().tolist()
        assert sorted(batch.edge_index.T.tolist()) == [
            [a, b] for a, b in pairs if (nodes[a], nodes[b]) in links
        ]
    assert batch.x[batch.root_n_id, 0].tolist() == [0, 1, 2, 3]


def spawned():
    compressed = both_forms(60, 300, 2)[1].detach()

    def epoch(context):
        torch.manual_seed(0)
        batches = loader.NeighborLoader(
            compressed, [2], batch_size=30, num_workers=1, multiprocessing_context=context
        )
        return [batch.adj_t for batch in batches]

    assert epoch("spawn") == epoch("fork")


if __name__ == "__main__":
    torch.manual_seed(0)
    assert scatter_softmax(torch.zeros(2), torch.tensor([0, 0])).tolist() == [0.5, 0.5]
    for name in sys.argv[1:]:
        globals()[name]()
        print(name)
