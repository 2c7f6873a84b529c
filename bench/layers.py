"""A training step of each of many graph layers: after `accelerate()`, and in three stock ways."""

import argparse
import math
import multiprocessing
import re
import resource
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
import torch

import sprat.torch as st
from bench import machine, page, race, report
from bench.inputs import Input, all_inputs
from bench.layer_zoo import ATOMS, FURTHER_LAYERS, LAYERS, MOLECULES, Step, molecules
from bench.race import Case, Family, Reference

GRAPHS, SMALLER_GRAPH = "coauthor-cs|amazon-computers", "pubmed"
BATCHES = 300
"""Of molecules, which is more than `accelerate()` remembers."""
FAMILY = Family("layers", lambda _: iter(()))


class Workload(NamedTuple):
    source: Input
    graphs: list[Any]
    """One for each step, in turn."""
    nodes: int


class Row(NamedTuple):
    layer: str
    raced: race.Result
    compiled: race.Result
    """Against the same accelerated layer, uncompiled."""
    peak_bytes: Sequence[int]
    """Stock, and accelerated."""


class NormReference(Reference):
    """In float32 a near tie may give a maximum's gradient to another edge, so no bound holds for
    each element. The tests compare those, in float64."""

    def accepts(self, result: Any) -> bool:
        error = np.linalg.norm(result.numpy() - self.values)
        return bool(error <= self.tolerance * np.linalg.norm(self.values))


def on_graph(source: Input) -> Workload:
    listed = source.matrix.tocoo()
    return Workload(source, [np.stack([listed.row, listed.col], dtype=np.int64)], max(listed.shape))


def on_molecules() -> Workload:
    torch.manual_seed(0)
    batches = [molecules().numpy() for _ in range(BATCHES)]
    return Workload(Input("molecules", False, list), batches, MOLECULES * ATOMS)


def _step(layer: str, graphs: list[Any], nodes: int) -> Step:
    return Step(layer, [torch.from_numpy(each) for each in graphs], nodes)


def _peak_bytes(layer: str, graphs: list[Any], nodes: int, is_accelerated: bool) -> int:
    """What three steps add to a process that has the layer and its inputs."""
    step = _step(layer, graphs, nodes).on_edge_index()
    if is_accelerated:
        st.accelerate()
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for _ in range(3):
        step()
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024


def _in_a_new_process(*arguments: Any) -> int:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["bench.layer_zoo", "sprat.torch", "torch._dynamo"])
    with context.Pool(1) as pool:
        return pool.apply(_peak_bytes, arguments)


def measure(layer: str, workload: Workload, backend: str = "inductor") -> Row:
    source, graphs, nodes = workload
    step = _step(layer, graphs, nodes)
    reference = NormReference(step.on_edge_index()().double().numpy(), 0.03)
    case = partial(Case, layer, reference=reference, least_bytes=0)

    def compiled() -> race.Call:
        torch.compiler.reset()
        return step.on_edge_index(torch.compile(step.layer, backend=backend))

    peers = {"eager": step.on_edge_index(), "CSR": step.on_csr(), "compile": compiled()}
    taking_part = {name: call for name, call in peers.items() if call}
    own = case(step.on_edge_index(), taking_part, around_sprat=st.accelerate)
    raced = race.run(FAMILY, source, own, hopeless=math.inf)
    with st.accelerate():
        both = race.run(FAMILY, source, case(compiled(), {"uncompiled": step.on_edge_index()}))
    peaks = [_in_a_new_process(layer, graphs[:3], nodes, each) for each in (False, True)]
    return Row(layer, raced, both, peaks)


def _ratios(row: Row) -> list[float | None]:
    raced = row.raced
    peers = map(raced.peer_seconds.get, ("eager", "CSR", "compile"))
    return [*(each and each / raced.seconds for each in peers), raced.ratio, row.compiled.ratio]


def cells(row: Row) -> list[str]:
    ratios = (f"{ratio:.2f}" if ratio else "" for ratio in _ratios(row))
    peaks = ", ".join(f"{each / 1e6:.0f}" for each in row.peak_bytes)
    return [row.layer, f"{row.raced.seconds * 1e3:.1f}", *ratios, peaks]


def table(name: str, rows: list[Row]) -> str:
    header = [name, "ms", "eager", "CSR", "compile", "best peer", "compiled too", "peak MB"]
    columns = ([*filter(None, column)] for column in zip(*map(_ratios, rows), strict=True))
    means = (f"**{geometric_mean(column):.2f}**" if column else "" for column in columns)
    return report.markdown([header, *map(cells, rows), ["geometric mean", "", *means, ""]])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.layers", description=__doc__)
    parser.add_argument(
        "--input", default=f"{GRAPHS}|{SMALLER_GRAPH}|molecules", help="a regular expression"
    )
    parser.add_argument("--layer", default="", help="a regular expression")
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data")
    parser.add_argument("--page", action="store_true", help="write the tables into the docs too")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "Sparse (... tensor support|invariant checks)")
    makers: dict[str, Callable[[], Workload]] = {
        each.name: partial(on_graph, each) for each in all_inputs(options.data)
    }
    texts = [report.machine_line(machine.describe())]
    for name, make in {**makers, "molecules": on_molecules}.items():
        if re.search(options.input, name):
            workload, rows = make(), []
            layers = FURTHER_LAYERS if name == SMALLER_GRAPH else LAYERS
            for layer in filter(partial(re.search, options.layer), layers):
                rows.append(measure(layer, workload))
                print(
                    name, *cells(rows[-1]), *rows[-1].raced.inaccurate_peers, sep=" | ", flush=True
                )
            texts.append(table(name, rows))
    print(text := "\n\n".join(texts))
    if options.page:
        page.write("layers", text)


if __name__ == "__main__":
    main()
