"""Two-layer PyG models, as a user would write them."""

import itertools
from typing import Any

from bench.inputs import Input, features
from bench.peers import pyg, tensor, torch

KINDS = ("GCN", "SAGE", "GAT")
FORMS = ("the same list", "a new list", "CSR")
FEATURES, HIDDEN, HEADS, CLASSES = 64, 64, 4, 16
LARGEST_ARRAY_WIDTH = max(FEATURES, HIDDEN)


def _graphs(source: Input, form: str) -> list[Any]:
    """One for each step, in turn. New lists differ in order alone, so that they have one answer."""
    listed = source.matrix.tocoo()
    edge_index = torch.stack([tensor(listed.row), tensor(listed.col)]).long()
    if form == "CSR":
        return [pyg.utils.to_torch_csr_tensor(edge_index.flip(0), size=listed.shape)]
    if form == "a new list":  # more of them than `accelerate` keeps
        return [edge_index[:, torch.randperm(listed.nnz)] for _ in range(300)]
    return [edge_index]


class Training:
    def __init__(self, kind: str, source: Input, form: str = FORMS[0]) -> None:
        torch.manual_seed(0)
        self.kind, self.graphs = kind, itertools.cycle(_graphs(source, form))
        nodes = max(source.matrix.shape)
        self.x, self.labels = tensor(features(nodes, FEATURES)), torch.randint(CLASSES, (nodes,))
        self.least_bytes = self.x.nbytes + 16 * source.matrix.nnz
        layer = getattr(pyg.nn, f"{kind}Conv")
        first = (
            layer(FEATURES, HIDDEN // HEADS, HEADS) if "GAT" in kind else layer(FEATURES, HIDDEN)
        )
        self.layers = torch.nn.ModuleList([first, layer(HIDDEN, CLASSES)])
        # With no rate of learning it does all its work, and every step has the same answer.
        self.optimizer = torch.optim.Adam(self.layers.parameters(), lr=0)

    def step(self) -> Any:
        self.optimizer.zero_grad()
        graph = next(self.graphs)
        hidden = self.layers[0](self.x, graph).relu()
        scores = self.layers[1](hidden, graph)
        torch.nn.functional.cross_entropy(scores, self.labels).backward()
        self.optimizer.step()
        return max((parameter.grad for parameter in self.layers[0].parameters()), key=torch.numel)
