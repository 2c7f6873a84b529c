"""Two-layer PyG models, as a user would write them. Run it to compare their peak memory."""

import argparse
import itertools
import resource
import subprocess
import sys
from pathlib import Path
from typing import Any

from bench.inputs import Input, all_inputs, features
from bench.peers import pyg, st, tensor, torch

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
        return [edge_index[:, torch.randperm(listed.nnz)] for _ in range(64)]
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
