"""Neighbour sampling and random walks through PyG, on sprat and on pyg-lib."""

import argparse
import contextlib
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch_geometric.data import Data
from torch_geometric.nn import Node2Vec
from torch_geometric.sampler import NeighborSampler, NodeSamplerInput
from torch_geometric.typing import WITH_PYG_LIB

from bench import machine, page, report
from bench.inputs import Input, all_inputs
from bench.race import ROUNDS
from sprat._accelerate import Report
from sprat.torch._accelerate import _loaders

BATCH, FANOUTS, BATCHES, STEPS = 1024, [15, 10, 5], 3, 80
CASES: dict[str, dict[str, Any]] = {
    "plain": {},
    "plain, one thread": {},
    "with replacement": {"replace": True},
    "disjoint": {"disjoint": True},
    "temporal": {"time_attr": "time"},
    "weighted": {"weight_attr": "weight"},
}
WALKS = "walks"

Job = Callable[[torch.Tensor], int]
"""From a batch of seeds to the number of edges that it took."""


def _on_sprat() -> contextlib.AbstractContextManager[None]:
    """Only this part of `accelerate()`, since pyg-lib is built for a torch that lacks the rest."""
    return _loaders.sampled(Report(), lambda: None)


def _sample(sampler: Any, seeds: torch.Tensor) -> int:
    return len(sampler.sample_from_nodes(NodeSamplerInput(None, seeds)).row)


def _walk(model: Any, seeds: torch.Tensor) -> int:
    return int(model.random_walk_fn(model.rowptr, model.col, seeds.repeat(10), STEPS, 1, 1).numel())


def _jobs(source: Input) -> Iterator[tuple[str, Job, Job]]:
    """Each with sprat's form, and pyg-lib's."""
    nodes, ends = max(source.matrix.shape), torch.stack([*map(torch.from_numpy, source.edges)])
    weight, times = torch.rand(ends.shape[1]) + 0.5, torch.randperm(nodes)
    data = Data(edge_index=ends, weight=weight, time=times, num_nodes=nodes)
    for name, options in CASES.items():
        job = partial(_sample, NeighborSampler(data, FANOUTS, **options))
        yield name, job, job
    make = partial(Node2Vec, ends, 1, STEPS, 2, num_nodes=nodes)
    with _on_sprat():
        model = make()
    yield WALKS, partial(_walk, model), partial(_walk, make())


def _race(own: Job, peer: Job, nodes: int) -> tuple[float, float]:
    """The seconds that each takes for a batch."""
    seconds: list[list[float]] = [[], []]
    edges = [0, 0]
    for _ in range(ROUNDS):
        batches = [torch.randperm(nodes)[:BATCH].clone() for _ in range(BATCHES)]
        for i, job in enumerate((own, peer)):
            with contextlib.nullcontext() if i else _on_sprat():
                start = time.perf_counter()
                edges[i] += sum(map(job, batches))
                seconds[i].append((time.perf_counter() - start) / BATCHES)
    if not 0.95 < edges[0] / edges[1] < 1.05:
        raise AssertionError(f"the two did not do the same work: {edges} edges")
    return statistics.median(seconds[0]), statistics.median(seconds[1])


def table(sources: list[Input]) -> str:
    rows, ratios, threads = [["graph", "plain, ms", *CASES, WALKS]], [], torch.get_num_threads()
    for source in sources:
        times = []
        for name, own, peer in _jobs(source):
            torch.set_num_threads(1 if "one thread" in name else threads)
            times.append(_race(own, peer, max(source.matrix.shape)))
        ratios.append([peer / own for own, peer in times])
        rows.append([source.name, f"{times[0][0] * 1e3:.1f}", *(f"{x:.2f}" for x in ratios[-1])])
    means = (f"{statistics.geometric_mean(column):.2f}" for column in zip(*ratios, strict=True))
    return report.markdown([*rows, ["geometric mean", "", *means]])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.sampling", description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data")
    parser.add_argument("--input", default="", help="only the graphs whose names have this")
    parser.add_argument("--page", action="store_true", help="write the table into the docs too")
    options = parser.parse_args()
    if not WITH_PYG_LIB:
        parser.error("it needs pyg-lib, which `make bench-sampling` installs")
    torch.manual_seed(0)
    graphs = [
        x for x in all_inputs(options.data) if options.input in x.name and x.is_graph and x.rated
    ]
    print(text := f"{report.machine_line(machine.describe())}\n\n{table(graphs)}")
    if options.page:
        page.write("sampling", text)


if __name__ == "__main__":
    main()
