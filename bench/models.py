"""Two-layer PyG models, as a user would write them. Run it to compare their peak memory."""

import argparse
import resource
import subprocess
import sys
from pathlib import Path
from typing import Any

from bench.inputs import Input, all_inputs, features
from bench.peers import pyg, st, tensor, torch

KINDS = ("GCN", "SAGE", "GAT")
FEATURES, HIDDEN, HEADS, CLASSES = 64, 64, 4, 16
LARGEST_ARRAY_WIDTH = max(FEATURES, HIDDEN)


class Training:
    def __init__(self, kind: str, source: Input) -> None:
        torch.manual_seed(0)
        nodes = max(source.matrix.shape)
        self.x, self.labels = tensor(features(nodes, FEATURES)), torch.randint(CLASSES, (nodes,))
        listed = source.matrix.tocoo()
        self.edge_index = torch.stack([tensor(listed.row), tensor(listed.col)]).long()
        layer = getattr(pyg.nn, f"{kind}Conv")
        first = (
            layer(FEATURES, HIDDEN // HEADS, HEADS) if kind == "GAT" else layer(FEATURES, HIDDEN)
        )
        self.layers = torch.nn.ModuleList([first, layer(HIDDEN, CLASSES)])
        # With no rate of learning it does all its work, and every step has the same answer.
        self.optimizer = torch.optim.Adam(self.layers.parameters(), lr=0)

    def step(self) -> Any:
        self.optimizer.zero_grad()
        hidden = self.layers[0](self.x, self.edge_index).relu()
        scores = self.layers[1](hidden, self.edge_index)
        torch.nn.functional.cross_entropy(scores, self.labels).backward()
        self.optimizer.step()
        return max((parameter.grad for parameter in self.layers[0].parameters()), key=torch.numel)


def _peak_bytes(kind: str, source: Input, accelerated: bool) -> int:
    """Of the whole process, with PyTorch and the graph."""
    if accelerated:
        st.accelerate()
    training = Training(kind, source)
    for _ in range(3):
        training.step()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.models", description=__doc__)
    parser.add_argument("input", help="the name of one of the benchmark's inputs")
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data")
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    source = next((each for each in all_inputs(options.data) if each.name == options.input), None)
    if source is None:
        parser.error(f"there is no input {options.input}")
    if options.one:
        print(_peak_bytes(options.one[0], source, options.one[1] == "sprat"))
        return
    for kind in KINDS:
        command = [sys.executable, "-m", "bench.models", *sys.argv[1:], "--one", kind]
        stock, own = (int(subprocess.check_output([*command, who])) for who in ("pyg", "sprat"))
        print(f"{kind}: {stock / 1e6:.0f} MB, or {own / 1e6:.0f} MB accelerated: {own / stock:.0%}")


if __name__ == "__main__":
    main()
