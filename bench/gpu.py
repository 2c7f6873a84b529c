"""The Triton kernels on a GPU, beside cuSPARSE, PyG and `torch.compile`. Above 1, sprat wins.

A product is timed twice: in *calls* from Python, and on the *device* alone, as a CUDA graph replays
it. Each case is printed as it ends, and none starts that could pass the time.
"""

import argparse
import contextlib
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
from bench.inputs import WIDTHS, Input, all_inputs
from bench.layer_zoo import LAYERS, Step

Call = Callable[[], Tensor]
LONGEST_CASE_SECONDS, TURN_SECONDS, CAPTURED_CALLS = 45, 0.01, 5


class Case(NamedTuple):
    family: str
    label: str
    own: Call
    peers: dict[str, Call]
    """The first one's result is the reference."""
    is_layer: bool = False


def _products(source: Input, width: int, device: str) -> Iterator[Case]:
    a = st.sparse(source.matrix).to(device)
    theirs, (rows, columns) = st.sparse(source.matrix).to_torch().to(device), a.shape
    targets, sources = theirs.to_sparse_coo().indices()
    edges = st.Edges(sources, targets, columns, rows)
    x, y = torch.randn(columns, width, device=device), torch.randn(rows, width, device=device)
    label, kind = f"{source.name} x {width}", "real" if source.is_real else "generated"

    def by_edges() -> Any:
        return scatter(x[sources] * a.values[:, None], targets, 0, rows, "max")

    def dots() -> Tensor:
        return torch.sparse.sampled_addmm(theirs, y, x.T, beta=0).values()  # type: ignore[no-any-return]

    yield Case(f"SpMM, {kind}", label, lambda: a @ x, {"cuSPARSE": lambda: theirs @ x})
    yield Case(f"SDDMM, {kind}", label, partial(st.edge_dot, x, y, edges), {"cuSPARSE": dots})
    yield Case(f"SpMM max, {kind}", label, partial(st.matmul, a, x, "max"), {"PyG": by_edges})


def _layers(source: Input, names: Sequence[str], device: str, compiler: str) -> Iterator[Case]:
    ends = torch.stack([*map(torch.from_numpy, source.edges)]).to(device)
    for name in names:
        with torch.device(device):
            step = Step(name, [ends], max(source.matrix.shape))
        peers = {"PyG": step.on_edge_index()}
        if compiler:
            torch.compiler.reset()
            peers["compiled PyG"] = step.on_edge_index(torch.compile(step.layer, backend=compiler))
        yield Case("layers", name, step.on_edge_index(), peers, is_layer=True)


def _turn(call: Callable[[], object], calls: int) -> float:
    """The time of a call, among that many that are queued together."""
    start = time.perf_counter()
    for _ in range(calls):
        call()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return (time.perf_counter() - start) / calls


def _timed(call: Callable[[], object], rounds: int) -> float:
    _turn(call, 2)
    calls = max(int(TURN_SECONDS / _turn(call, 1)), 3)
    return statistics.median(_turn(call, calls) for _ in range(rounds))


def _replayed(call: Call, rounds: int) -> float:
    torch.cuda.empty_cache()  # a capture cannot, and has a pool of its own
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin()
    for _ in range(CAPTURED_CALLS):
        call()
    graph.capture_end()
    return _timed(graph.replay, rounds) / CAPTURED_CALLS


def _measured(call: Call, case: Case, rounds: int) -> tuple[dict[str, float], Tensor]:
    result = call().detach().clone()
    times = {"calls": _timed(call, rounds)}
    if result.is_cuda and not case.is_layer:
        times["device"] = _replayed(call, rounds)
    return times, result


def race(cases: Iterator[Case], seconds: float, rounds: int) -> None:
    deadline, ratios = time.monotonic() + seconds - LONGEST_CASE_SECONDS, defaultdict(list)
    for case in cases:
        if time.monotonic() > deadline:
            print(f"Out of time before {case.label}. For the rest, choose with --input or --layer.")
            break
        with st.accelerate() if case.is_layer else contextlib.nullcontext():
            own, found = _measured(case.own, case, rounds)
        peers = {name: _measured(call, case, rounds) for name, call in case.peers.items()}
        expected = next(iter(peers.values()))[1]
        # By norm, since a near tie may give a maximum's gradient to another edge.
        cells = [] if (found - expected).norm() <= 0.03 * expected.norm() else ["WRONG"]
        for clock, taken in own.items():
            cells.append(f"{clock} {taken * 1e3:7.3f} ms")
            for name, (times, _) in peers.items():
                cells.append(f"{name} {times[clock] / taken:5.2f}")
                ratios[case.family, name, clock].append(times[clock] / taken)
        print(f"{case.family:<20}{case.label:<23}", *cells, sep="  ", flush=True)
    for (family, name, clock), each in ratios.items():
        mean, worst = statistics.geometric_mean(each), min(each)
        print(f"{family} against {name}, {clock}: {mean:.2f} in the mean, {worst:.2f} at worst")


def cases_of(
    device: str, graphs: Sequence[Input], for_layers: Input, layers: Sequence[str], compiler: str
) -> Iterator[Case]:
    for source in graphs:
        for width in WIDTHS:
            yield from _products(source, width, device)
    yield from _layers(for_layers, layers, device, compiler)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.gpu", description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data")
    parser.add_argument("--input", default="", metavar="REGEX", help="the graphs for the products")
    parser.add_argument("--layer", default="", metavar="REGEX", help="only these layers")
    parser.add_argument("--layers-on", default="power-law-10M", metavar="GRAPH")
    parser.add_argument("--compiler", default="inductor", help="for the compiled peer; '' for none")
    parser.add_argument("--seconds", type=float, default=570)
    options = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("it needs a GPU")
    warnings.filterwarnings("ignore", "Sparse (... tensor support|invariant checks)|The usage of")
    every = {x.name: x for x in all_inputs(options.data) if x.is_graph}
    graphs = [x for name, x in every.items() if re.search(options.input, name) and x.rated]
    for_layers = every[options.layers_on]
    layers = [name for name in LAYERS if re.search(options.layer, name)]
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, layers on {for_layers.name}")
    with torch.cuda.stream(torch.cuda.Stream()):  # the default one cannot be captured
        race(cases_of("cuda", graphs, for_layers, layers, options.compiler), options.seconds, 5)


if __name__ == "__main__":
    main()
