"""The graph layers of `bench.layers`, and a training step of one."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import BatchNorm1d, Linear, ReLU, Sequential, functional
from torch_geometric import nn, utils

WIDTH, HEADS, EDGE_FEATURES, RELATIONS = 64, 4, 8, 4
MOLECULES, ATOMS = 128, 25


class Novel(nn.MessagePassing):  # type: ignore[misc]
    """A layer of no library's: a gate on the difference of the ends, by a learned bandwidth."""

    def __init__(self) -> None:
        super().__init__(aggr="mean")
        self.position, self.value = Linear(WIDTH, WIDTH), Linear(WIDTH, WIDTH)
        self.bandwidth = torch.nn.Parameter(torch.ones(WIDTH))

    def forward(self, x: Tensor, edge_index: Tensor) -> Any:
        return self.propagate(edge_index, p=self.position(x), v=self.value(x))

    def message(self, p_i: Tensor, p_j: Tensor, v_j: Tensor) -> Tensor:
        gap = p_j - p_i
        return torch.exp(-self.bandwidth * gap**2) * v_j + functional.silu(gap)


class Layer(NamedTuple):
    make: Callable[[], Any]
    takes: str = ""
    """"features" or "types", for each edge."""


def _mlp(inputs: int) -> Sequential:
    return Sequential(Linear(inputs, WIDTH), ReLU(), Linear(WIDTH, WIDTH))


def _pna() -> Any:
    aggregators, scalers = ["mean", "min", "max", "std"], ["identity", "amplification"]
    return nn.PNAConv(WIDTH, WIDTH, aggregators, scalers, deg=torch.ones(20))


LAYERS = {
    "GCN": Layer(lambda: nn.GCNConv(WIDTH, WIDTH)),
    "SAGE": Layer(lambda: nn.SAGEConv(WIDTH, WIDTH)),
    "GIN": Layer(lambda: nn.GINConv(_mlp(WIDTH))),
    "GINE": Layer(lambda: nn.GINEConv(_mlp(WIDTH), edge_dim=EDGE_FEATURES), "features"),
    "GAT": Layer(lambda: nn.GATConv(WIDTH, WIDTH // HEADS, HEADS)),
    "GATv2": Layer(lambda: nn.GATv2Conv(WIDTH, WIDTH // HEADS, HEADS)),
    "Transformer": Layer(lambda: nn.TransformerConv(WIDTH, WIDTH // HEADS, HEADS)),
    "ResGatedGraph": Layer(lambda: nn.ResGatedGraphConv(WIDTH, WIDTH)),
    "EdgeConv": Layer(lambda: nn.EdgeConv(Sequential(Linear(2 * WIDTH, WIDTH), ReLU()))),
    "EdgeConv, deep": Layer(lambda: nn.EdgeConv(_mlp(2 * WIDTH))),
    "CG": Layer(lambda: nn.CGConv(WIDTH)),
    "GEN": Layer(lambda: nn.GENConv(WIDTH, WIDTH)),
    "PNA": Layer(_pna),
    "RGCN": Layer(lambda: nn.RGCNConv(WIDTH, WIDTH, RELATIONS), "types"),
    "APPNP": Layer(lambda: nn.APPNP(K=5, alpha=0.1)),
    "LG": Layer(nn.LGConv),
    "Cheb": Layer(lambda: nn.ChebConv(WIDTH, WIDTH, K=3)),
    "GatedGraph": Layer(lambda: nn.GatedGraphConv(WIDTH, num_layers=2)),
    "a new layer": Layer(Novel),
}


class Translation(nn.MessagePassing):  # type: ignore[misc]
    """A layer for knowledge graphs, which looks up a vector for each edge's relation."""

    def __init__(self) -> None:
        super().__init__(aggr="mean")
        self.relations, self.map = torch.nn.Embedding(RELATIONS, WIDTH), Linear(WIDTH, WIDTH)

    def forward(self, x: Tensor, edge_index: Tensor, edge_type: Tensor) -> Any:
        return self.propagate(edge_index, x=x, relation=self.relations(edge_type))

    def message(self, x_j: Tensor, relation: Tensor) -> Any:
        return self.map(x_j * relation)


class Similar(nn.MessagePassing):  # type: ignore[misc]
    """It weighs each neighbour by how alike the two ends are."""

    def forward(self, x: Tensor, edge_index: Tensor) -> Any:
        return self.propagate(edge_index, x=x)

    def message(self, x_i: Tensor, x_j: Tensor) -> Tensor:
        return functional.cosine_similarity(x_i, x_j)[:, None] * x_j


class LastThree(torch.nn.Module):
    """DNAConv attends to the results of earlier layers."""

    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.DNAConv(WIDTH, HEADS, groups=2 * HEADS)

    def forward(self, x: Tensor, edge_index: Tensor) -> Any:
        return self.conv(torch.stack([x, x.relu(), x.tanh()], 1), edge_index)


FURTHER_LAYERS = {
    "FastRGCN": Layer(lambda: nn.FastRGCNConv(WIDTH, WIDTH, RELATIONS), "types"),
    "RGAT": Layer(lambda: nn.RGATConv(WIDTH, WIDTH // HEADS, RELATIONS, heads=HEADS), "types"),
    "NN": Layer(lambda: nn.NNConv(WIDTH, WIDTH, Linear(EDGE_FEATURES, WIDTH**2)), "features"),
    "DNA": Layer(LastThree),
    "a lookup": Layer(Translation, "types"),
    "CG, features": Layer(lambda: nn.CGConv(WIDTH, EDGE_FEATURES), "features"),
    "GATv2, features": Layer(
        lambda: nn.GATv2Conv(WIDTH, WIDTH // HEADS, HEADS, edge_dim=EDGE_FEATURES), "features"
    ),
    "GAT, 8 heads": Layer(lambda: nn.GATConv(WIDTH, WIDTH // 8, 8)),
    "EdgeConv, batch norm": Layer(
        lambda: nn.EdgeConv(Sequential(Linear(2 * WIDTH, WIDTH), BatchNorm1d(WIDTH), ReLU()))
    ),
    "a cosine gate": Layer(Similar),
}
"""Stock PyG holds a matrix for each edge in the first three, so these need a smaller graph."""


def molecules() -> Tensor:
    """A batch of random trees with two rings each, and every bond in both directions."""
    ends = torch.arange(1, ATOMS).expand(MOLECULES, -1)
    parents = (ends - 1 - torch.randint(3, ends.shape)).clamp(min=0)
    closers = torch.randint(5, ATOMS, (MOLECULES, 2))
    bonds = torch.stack([torch.cat([ends, closers], 1), torch.cat([parents, closers - 5], 1)])
    bonds = (bonds + ATOMS * torch.arange(MOLECULES)[:, None]).flatten(1)
    return torch.cat([bonds, bonds.flip(0)], 1)


class Step:
    """Forward, backward and Adam, on each graph in turn. It gives the gradient of the features."""

    def __init__(self, name: str, graphs: Sequence[Tensor], nodes: int) -> None:
        torch.manual_seed(0)
        make, self._takes = (LAYERS | FURTHER_LAYERS)[name]
        self.layer, self._graphs, self._nodes = make().to(graphs[0].device), graphs, nodes
        self._x, self._grad = (
            torch.randn(nodes, WIDTH, requires_grad=True),
            torch.randn(nodes, WIDTH),
        )
        edges = graphs[0].shape[1]
        self._more = {
            "": [],
            "features": [torch.randn(edges, EDGE_FEATURES)],
            "types": [torch.randint(RELATIONS, (edges,))],
        }[self._takes]
        # With no rate of learning it does all its work, and every step has the same answer.
        parameters = [*self.layer.parameters()]
        self._optimizer = torch.optim.Adam(parameters, lr=0) if parameters else None

    def on_edge_index(self, layer: Any = None) -> Callable[[], Tensor]:
        return self._on(self.layer if layer is None else layer, self._graphs)

    def on_csr(self) -> Callable[[], Tensor] | None:
        """None if the layer takes no adjacency."""
        if self._takes:
            return None
        size = self._nodes, self._nodes
        adjacencies = [utils.to_torch_csr_tensor(each.flip(0), size=size) for each in self._graphs]
        try:
            self._on(self.layer, adjacencies)()
        except (AssertionError, NotImplementedError, RuntimeError, ValueError):
            return None
        return self._on(self.layer, adjacencies)

    def _on(self, layer: Any, graphs: Sequence[Tensor]) -> Callable[[], Tensor]:
        in_turn = itertools.cycle(graphs)

        def step() -> Any:
            self._x.grad = None
            self.layer.zero_grad()
            layer(self._x, next(in_turn), *self._more).backward(self._grad)
            if self._optimizer:
                self._optimizer.step()
            return self._x.grad

        return step
