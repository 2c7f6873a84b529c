"""A gated graph layer in ten lines, fused with no kernel of its own, beside plain PyTorch."""

import argparse
import time
from collections.abc import Callable

import torch
from torch import Tensor

import sprat.torch as st

WIDTH, EDGES_FOR_EACH_NODE = 64, 20


class Gated(torch.nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.key, self.query, self.value = (torch.nn.Linear(width, width) for _ in range(3))

    def forward(self, x: Tensor, edges: st.Edges) -> Tensor:
        k_i = st.at_target(self.key(x), edges)
        q_j = st.at_source(self.query(x), edges)
        v_j = st.at_source(self.value(x), edges)
        out: Tensor = st.aggregate(torch.sigmoid(k_i + q_j) * v_j, edges, "sum")
        return out


def plain(layer: Gated, x: Tensor, source: Tensor, target: Tensor) -> Tensor:
    k_i = layer.key(x).index_select(0, target)
    q_j = layer.query(x).index_select(0, source)
    v_j = layer.value(x).index_select(0, source)
    return torch.zeros_like(x).index_add(0, target, torch.sigmoid(k_i + q_j) * v_j)


def gradient(name: str, forward: Callable[[], Tensor], x: Tensor) -> Tensor:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        (grad,) = torch.autograd.grad(forward().square().sum(), x)
        times.append(time.perf_counter() - start)
    print(f"{name:<14} {min(times) * 1e3:6.1f} ms, forward and backward")
    return grad


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=20_000)
    nodes = parser.parse_args().nodes
    torch.manual_seed(0)
    source, target = torch.randint(nodes, (2, EDGES_FOR_EACH_NODE * nodes))
    layer, edges = Gated(WIDTH), st.Edges(source, target, nodes, nodes)
    x = torch.randn(nodes, WIDTH, requires_grad=True)
    expected = gradient("plain PyTorch", lambda: plain(layer, x, source, target), x)
    found = gradient("edge values", lambda: layer(x, edges), x)
    print(
        f"The gradients differ by {(found - expected).norm() / expected.norm():.0e} of their norm."
    )


if __name__ == "__main__":
    main()
