"""The Triton kernels on a GPU, beside cuSPARSE, PyG and `torch.compile`. Above 1, sprat wins.

It prints each case as it ends, and starts none that could pass its time.
"""

import argparse
import contextlib
import os
import re
import statistics
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch_geometric.utils import scatter

import sprat.torch as st
from bench.inputs import Input, all_inputs
from bench.layer_zoo import LAYERS, WIDTH, Step

Call = Callable[[], Tensor]
LONGEST_CASE_SECONDS, TURN_SECONDS = 45, 0.02


class Case(NamedTuple):
    name: str
    graph: str
    own: Call
    peers: dict[str, Call]
    """The first one's result is the reference."""
    around_own: Callable[[], Any] = contextlib.nullcontext


def _products(source: Input, device: str) -> Iterator[Case]:
    a = st.sparse(source.matrix).to(device)
    theirs, (rows, columns) = st.sparse(source.matrix).to_torch().to(device), a.shape
    targets, sources = theirs.to_sparse_coo().indices()
    edges = st.Edges(sources, targets, columns, rows)
    x, y = torch.randn(columns, WIDTH, device=device), torch.randn(rows, WIDTH, device=device)

    def by_edges(reduce: str) -> Any:
        return scatter(x[sources] * a.values[:, None], targets, 0, rows, reduce)

    def dots() -> Tensor:
        return torch.sparse.sampled_addmm(theirs, y, x.T, beta=0).values()  # type: ignore[no-any-return]

    peers: dict[str, Call] = {"cuSPARSE": lambda: theirs @ x, "PyG": partial(by_edges, "sum")}
    yield Case("SpMM", source.name, lambda: a @ x, peers)
    yield Case(
        "SpMM, max", source.name, partial(st.matmul, a, x, "max"), {"PyG": partial(by_edges, "max")}
    )
    peers = {"cuSPARSE": dots, "PyG": lambda: (x[sources] * y[targets]).sum(1)}
    yield Case("SDDMM", source.name, partial(st.edge_dot, x, y, edges), peers)


def _layers(source: Input, names: Sequence[str], device: str, compiler: str) -> Iterator[Case]:
    ends = torch.stack([*map(torch.from_numpy, source.edges)]).to(device)
    for name in names:
        with torch.device(device):
            step = Step(name, [ends], max(source.matrix.shape))
        torch.compiler.reset()
        compiled = torch.compile(step.layer, backend=compiler)
        peers = {"PyG": step.on_edge_index(), "compile": step.on_edge_index(compiled)}
        yield Case(name, source.name, step.on_edge_index(), peers, st.accelerate)


def _timed(call: Call, rounds: int) -> tuple[float, Tensor]:
    """The median time of a call, among many that are queued together, and its result."""

    def turn(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        if result.is_cuda:
            torch.cuda.synchronize()
        return (time.perf_counter() - start) / calls

    result = call().detach().clone()
    turn(1)
    calls = max(int(TURN_SECONDS / turn(1)), 1)
    return statistics.median(turn(calls) for _ in range(rounds)), result


def race(
    device: str,
    graphs: Sequence[Input],
    for_layers: Input,
    layers: Sequence[str],
    compiler: str,
    seconds: float,
    rounds: int,
) -> None:
    def cases() -> Iterator[tuple[str, Case]]:
        for source in graphs:
            yield from ((case.name, case) for case in _products(source, device))
        yield from (("layers", case) for case in _layers(for_layers, layers, device, compiler))

    deadline, ratios = time.monotonic() + seconds - LONGEST_CASE_SECONDS, defaultdict(list)
    for family, case in cases():
        if time.monotonic() > deadline:
            print(f"Out of time before {case.name}. For the rest, choose with --layer.")
            break
        with case.around_own():
            own, found = _timed(case.own, rounds)
        peers = {name: _timed(call, rounds) for name, call in case.peers.items()}
        expected = next(iter(peers.values()))[1]
        # By norm, since a near tie may give a maximum's gradient to another edge.
        is_right = (found - expected).norm() <= 0.03 * expected.norm()
        cells = [f"{name} {peer / own:.2f}" for name, (peer, _) in peers.items()]
        cells += [] if is_right else ["WRONG"]
        print(f"{case.name:<16}{case.graph:<20}{own * 1e3:>9.3f} ms ", *cells, sep="  ", flush=True)
        for name, (peer, _) in peers.items():
            ratios[family, name].append(peer / own)
    for (family, name), each in ratios.items():
        mean = statistics.geometric_mean(each)
        print(f"{family} against {name}: {mean:.2f} in the mean, {min(each):.2f} at worst")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.gpu", description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data")
    parser.add_argument("--input", default="", metavar="REGEX", help="the graphs for the products")
    parser.add_argument("--layer", default="", metavar="REGEX", help="only these layers")
    parser.add_argument("--seconds", type=float, default=570)
    options = parser.parse_args()
    if not torch.cuda.is_available() or os.environ.get("SPRAT_TRITON") != "1":
        parser.error("it needs a GPU, and SPRAT_TRITON=1")
    warnings.filterwarnings("ignore", "Sparse (... tensor support|invariant checks)")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, float32 x {WIDTH}")
    every = {x.name: x for x in all_inputs(options.data) if x.is_graph}
    graphs = [x for name, x in every.items() if re.search(options.input, name) and x.rated]
    for_layers = every.get("ego-Twitter", every["power-law-1M"])
    layers = [name for name in LAYERS if re.search(options.layer, name)]
    race("cuda", graphs, for_layers, layers, "inductor", options.seconds, rounds=5)


if __name__ == "__main__":
    main()
