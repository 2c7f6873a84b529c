"""Train GraphSAGE on a graph that no rank holds whole.

    torchrun --nproc-per-node 2 examples/sharded_sage.py

Each rank makes up its share of the edges, as it would read its share of the files. Nodes mostly
link to their own class, and their features are too noisy to tell it without their neighbours.
"""

import argparse
import datetime
import gc

import torch
import torch.distributed as dist
from torch import Tensor
from torch.nn import Linear, functional
from torch.nn.parallel import DistributedDataParallel

from sprat.torch.distributed import ShardedSparse, matmul

CLASSES, FEATURES, HIDDEN, DEGREE = 8, 32, 64, 16


class Sage(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = Linear(2 * FEATURES, HIDDEN), Linear(2 * HIDDEN, CLASSES)

    def forward(self, graph: ShardedSparse, x: Tensor) -> Tensor:
        hidden = self.first(torch.cat([x, matmul(graph, x, "mean")], 1)).relu()
        scores: Tensor = self.second(torch.cat([hidden, matmul(graph, hidden, "mean")], 1))
        return scores


def own_edges(nodes: int) -> tuple[Tensor, Tensor]:
    """A node's class is its number modulo `CLASSES`, and half of the edges stay within one."""
    source, target = torch.randint(nodes, (2, nodes * DEGREE // dist.get_world_size()))
    kin = (source - source % CLASSES + target % CLASSES).clamp(max=nodes - 1)
    return torch.where(torch.rand(len(source)) < 0.5, kin, source), target


def total(*numbers: Tensor) -> list[float]:
    both = torch.stack([number.detach().double() for number in numbers])
    dist.all_reduce(both)
    return both.tolist()


def train(nodes: int, epochs: int) -> None:
    torch.manual_seed(dist.get_rank())
    graph = ShardedSparse.from_edges(*own_edges(nodes), nodes)
    labels = torch.arange(graph.rows.start, graph.rows.stop) % CLASSES
    x = functional.one_hot(labels, FEATURES) + torch.randn(len(labels), FEATURES)
    is_train = torch.rand(len(labels)) < 0.5
    trained, tested = total(is_train.sum(), (~is_train).sum())

    model = DistributedDataParallel(Sage())
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for epoch in range(1, epochs + 1):
        optimizer.zero_grad()
        scores = model(graph, x)
        # The ranks have unequal numbers of nodes, and DDP takes the mean of their gradients.
        loss = (
            functional.cross_entropy(scores[is_train], labels[is_train], reduction="sum") / trained
        )
        (loss * dist.get_world_size()).backward()
        optimizer.step()
        mean_loss, right = total(loss, (scores.argmax(1) == labels)[~is_train].sum())
        if dist.get_rank() == 0 and (epoch % 10 == 0 or epoch == epochs):
            print(f"epoch {epoch:>3}  loss {mean_loss:.3f}  test accuracy {right / tested:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--nodes", type=int, default=40_000)
    parser.add_argument("--epochs", type=int, default=40)
    options = parser.parse_args()
    dist.init_process_group("gloo", timeout=datetime.timedelta(minutes=2))
    train(options.nodes, options.epochs)
    gc.collect()  # While the model lives it holds the group, and Gloo's threads cannot be stopped.
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
