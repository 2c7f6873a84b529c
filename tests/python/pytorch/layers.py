"""PyG's layers, and the comparison of a program with and without `accelerate()`."""

import torch
from torch_geometric import nn
from torch_geometric.utils import to_torch_coo_tensor, to_torch_csr_tensor

import sprat.torch as st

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
ADJACENCIES = {"csr": to_torch_csr_tensor, "coo": to_torch_coo_tensor}


def graph_of(form, nodes, edges):
    """A layer's arguments after `x`, and NumPy's view of the values among them."""
    edge_index, weight = torch.randint(nodes, (2, edges)), torch.rand(edges).double() + 0.5
    if form in ADJACENCIES:
        adjacency = ADJACENCIES[form](edge_index, weight, size=(nodes, nodes))
        return (adjacency,), adjacency.values().numpy()
    return (edge_index, weight)[: 2 if form == "weighted" else 1], weight.numpy()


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
    leaves = (*leaves, *(each for each in layer.parameters() if each.requires_grad))
    expected = outcome(run, *leaves)
    with st.accelerate() as report:
        torch.testing.assert_close(outcome(run, *leaves), expected)
    return report


def assert_fused(report, layer):
    name = type(layer).__name__
    assert report.taken[f"{name}.propagate"] > 0
    assert not [key for key in report.fell_back if key[0].startswith(name)]
