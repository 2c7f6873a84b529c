"""Train a GCN with PyG on a citation graph, as it stands and then after `accelerate()`.

    python examples/gcn.py FOLDER

The folder has adjacency.mtx.gz, features.mtx.gz, labels.txt, and split.txt, in which each node is
train, val, test or none. On Cora, Kipf and Welling (2017) report 81.5% for this model.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.nn import GCNConv

import sprat.torch as st

EPOCHS = 200


class Graph:
    def __init__(self, folder: Path) -> None:
        self.edge_index = st.load(folder / "adjacency.mtx.gz", layout="coo").indices.long()
        words = st.load(folder / "features.mtx.gz", dtype=torch.float32)
        self.words = words * (1 / words.sum(1, keepdim=True))
        self.labels = torch.from_numpy(np.loadtxt(folder / "labels.txt", np.int64))
        parts = np.loadtxt(folder / "split.txt", str)
        self.train, self.val, self.test = (
            torch.from_numpy(parts == name) for name in ("train", "val", "test")
        )


class Model(torch.nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.first, self.second = GCNConv(features, 16), GCNConv(16, classes)

    def forward(self, graph: Graph) -> Tensor:
        # Only the stored features need a draw for their dropout.
        words = graph.words.with_values(functional.dropout(graph.words.values, 0.5, self.training))
        hidden = self.first(words.to_dense(), graph.edge_index).relu()
        scores: Tensor = self.second(
            functional.dropout(hidden, 0.5, self.training), graph.edge_index
        )
        return scores


def train(graph: Graph, seed: int) -> tuple[float, Model]:
    """The test accuracy at the epoch with the least validation loss, and the last epoch's model."""
    torch.manual_seed(seed)
    model = Model(graph.words.shape[1], int(graph.labels.max()) + 1)
    groups = [
        {"params": model.first.parameters(), "weight_decay": 5e-4},
        {"params": model.second.parameters()},
    ]
    optimizer = torch.optim.Adam(groups, lr=0.01)
    epochs = []
    for _ in range(EPOCHS):
        optimizer.zero_grad()
        scores = model.train()(graph)
        functional.cross_entropy(scores[graph.train], graph.labels[graph.train]).backward()
        optimizer.step()
        with torch.no_grad():
            scores = model.eval()(graph)
        loss = functional.cross_entropy(scores[graph.val], graph.labels[graph.val])
        is_right = scores[graph.test].argmax(1) == graph.labels[graph.test]
        epochs.append((float(loss), float(is_right.float().mean())))
    return min(epochs)[1], model


def save(folder: Path, graph: Graph, model: Model) -> None:
    """What cpp/gcn_inference reads, and the classes that it should print."""
    folder.mkdir(parents=True, exist_ok=True)
    st.save(folder / "features.mtx", graph.words)
    for number, layer in enumerate([model.first, model.second], 1):
        st.save(folder / f"weights{number}.mtx", layer.lin.weight.T)
        st.save(folder / f"bias{number}.mtx", layer.bias)
    np.savetxt(folder / "classes.txt", model.eval()(graph).argmax(1), "%d")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="for cpp/gcn_inference")
    options = parser.parse_args()
    graph = Graph(options.folder)
    for name in ("stock PyG", "accelerated"):
        if name == "accelerated":
            st.accelerate()
        start = time.perf_counter()
        accuracy, model = train(graph, options.seed)
        print(f"{name:<12} test accuracy {accuracy:.1%}, in {time.perf_counter() - start:.1f} s")
    print(st.report())
    if options.save:
        save(options.save, graph, model)


if __name__ == "__main__":
    main()
