"""Train GraphSAGE in mini-batches with PyG's NeighborLoader, and on the whole graph to compare.

    python examples/minibatch_sage.py FOLDER

It needs only torch, PyG and sprat. The folder has adjacency.mtx.gz, features.mtx.gz and labels.txt.
A random fifth of the nodes are trained on, and the rest are tested.
"""

import argparse
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.data import Data
from torch_geometric.loader import NeighborLoader
from torch_geometric.nn import GraphSAGE

import sprat.torch as st

HIDDEN, STEPS, BATCH, FANOUTS = 64, 150, 256, [15, 10]


class Model(torch.nn.Module):
    """A node's features are a sparse row of words, which is embedded first."""

    def __init__(self, words: st.SparseTensor, classes: int) -> None:
        super().__init__()
        self.words = words
        self.embedding = torch.nn.Parameter(0.1 * torch.randn(words.shape[1], HIDDEN))
        self.sage = GraphSAGE(HIDDEN, HIDDEN, len(FANOUTS), classes, dropout=0.5)

    def forward(self, graph: Data) -> Tensor:
        x = functional.dropout(self.words[graph.n_id] @ self.embedding, 0.5, self.training)
        scores: Tensor = self.sage(x, graph.edge_index)
        return scores


def train(model: Model, batches: Iterable[Data], epochs: int) -> None:
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
    for _ in range(epochs):
        for batch in batches:
            # A sample starts with its seeds, and only they have all their hops.
            seeds = slice(batch.batch_size) if "batch_size" in batch else batch.is_train
            optimizer.zero_grad()
            functional.cross_entropy(model(batch)[seeds], batch.y[seeds]).backward()
            optimizer.step()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=0, help="processes that sample")
    options = parser.parse_args()
    st.accelerate()

    torch.manual_seed(options.seed)
    words = st.load(options.folder / "features.mtx.gz", dtype=torch.float32)
    words = words * words.sum(1, keepdim=True).clamp(min=1).rsqrt()
    nodes = words.shape[0]
    graph = Data(
        edge_index=st.load(options.folder / "adjacency.mtx.gz", layout="coo").indices.long(),
        y=torch.from_numpy(np.loadtxt(options.folder / "labels.txt", np.int64)),
        is_train=torch.rand(nodes) < 0.2,
        n_id=torch.arange(nodes),
        num_nodes=nodes,
    )
    loader = NeighborLoader(
        graph,
        FANOUTS,
        input_nodes=graph.is_train,
        batch_size=BATCH,
        shuffle=True,
        drop_last=True,
        num_workers=options.workers,
    )
    for name, batches in (("whole graph", [graph]), ("mini-batches", loader)):
        model, start = Model(words, int(graph.y.max()) + 1), time.perf_counter()
        train(model, batches, max(STEPS // len(batches), 1))
        with torch.no_grad():
            is_right = (model.eval()(graph).argmax(1) == graph.y)[~graph.is_train]
        seconds = time.perf_counter() - start
        print(f"{name:<12} test accuracy {is_right.float().mean():.1%}, in {seconds:.1f} s")


if __name__ == "__main__":
    main()
