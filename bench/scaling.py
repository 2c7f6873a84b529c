"""How each operation would fare on many cores, and on ten times the usual size."""

import argparse
import re
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import sprat
from bench import page
from bench.inputs import features
from bench.race import Call, timed
from bench.report import markdown
from sprat import _core

WIDTH = 16
DEGREE = 10
MANY_THREADS = 64


class Graph:
    """A power-law graph, or that with half of its entries moved into one row."""

    def __init__(self, nodes: int, has_huge_row: bool = False) -> None:
        rng, edges = np.random.default_rng(3), nodes * DEGREE
        names = rng.permutation(nodes).astype(np.int32)
        draws = (nodes * rng.random(edges, np.float32) ** 3 for _ in range(2))
        self.ends = np.stack([names[draw.astype(np.int32).clip(max=nodes - 1)] for draw in draws])
        if has_huge_row:
            self.ends = self.ends[:, : 2 * nodes].copy()
            self.ends[0, ::2], self.ends[1, ::2] = nodes // 3, np.arange(nodes)
        self.nodes, self.weights = nodes, features(self.ends.shape[1])
        self.a = self.compressed()
        self.x = features(nodes, WIDTH)

    def compressed(self) -> sprat.SparseTensor:
        return sprat.coo(self.ends, self.weights, (self.nodes, self.nodes)).to("csr")

    def messages(self) -> Any:
        return features(len(self.weights), WIDTH)


def _backward(g: Graph, reduce: Any) -> Call:
    arg = (
        sprat.matmul(g.a, g.x, reduce, return_arg=True)[1].astype(np.int32)
        if reduce == "max"
        else None
    )
    return partial(sprat.matmul_backward, g.x, g.a.T.to("csr"), g.x, reduce, arg=arg)


def _blocks(g: Graph) -> Call:
    grid = g.a[: g.nodes // 2]
    a = sprat.bsr(grid.indptr, grid.indices, features(grid.nnz, 2, 2), (g.nodes, 2 * g.nodes))
    return partial(sprat.matmul, a, features(2 * g.nodes, WIDTH))


def _two_steps(g: Graph) -> Call:
    """The right operand has two entries in each row, so the work follows the left one's."""
    rows = np.arange(g.nodes, dtype=np.int32).repeat(2)
    b = sprat.coo([rows, g.ends[1, : len(rows)]], g.weights[: len(rows)], g.a.shape).to("csr")
    return partial(sprat.matmul, g.a, b)


Operations = dict[str, Callable[[Graph], Call]]
OPERATIONS: Operations = {
    "sparse @ dense, sum": lambda g: partial(sprat.matmul, g.a, g.x),
    "sparse @ dense, max": lambda g: partial(sprat.matmul, g.a, g.x, "max"),
    "sparse @ vector": lambda g: partial(sprat.matmul, g.a, g.x[:, 0].copy()),
    "block sparse @ dense": _blocks,
    "backward, sum": lambda g: _backward(g, "sum"),
    "backward, max": lambda g: _backward(g, "max"),
    "sampled product": lambda g: partial(sprat.sampled_addmm, g.a, g.x, g.x.T),
    "row scatter": lambda g: partial(sprat.aggregate, g.messages(), g.ends[0], size=g.nodes),
    "1-d scatter": lambda g: partial(sprat.aggregate, g.weights, g.ends[0], size=g.nodes),
    "row gather": lambda g: partial(sprat.index_select, g.x, 0, g.ends[0]),
    "softmax": lambda g: partial(sprat.softmax, g.a),
    "sparse @ sparse": _two_steps,
    "add": lambda g: partial(sprat.add, g.a, g.a.T.to("csr")),
    "COO to CSR": lambda g: g.compressed,
    "CSR to CSC": lambda g: partial(g.a.to, "csc"),
    "unary": lambda g: partial(sprat.tanh, g.a),
    "sum of rows": lambda g: partial(g.a.sum, 1),
}


class Profile(NamedTuple):
    serial_share: float
    speed_up: float
    """Over one thread, if each round of tasks took the longer of its longest and its mean share."""
    scratch_bytes: int


def scratch_bytes(call: Call) -> int:
    """Freed blocks stay in the cache, so what it gains while the result lives is the scratch."""
    call()
    sprat.release_memory()
    result = call()
    cached = sprat.config()["cached_bytes"]
    del result
    return cached


def seconds(call: Call) -> float:
    call()
    return statistics.median(timed(call)[0] for _ in range(3))


def profile(call: Call) -> Profile:
    """The work is cut up for `MANY_THREADS`, and its tasks are timed one after another."""
    threads = sprat.get_num_threads()
    sprat.set_num_threads(1)
    alone = seconds(call)
    sprat.set_num_threads(MANY_THREADS)
    scratch: list[int] = []
    _core.time_tasks(lambda: scratch.append(scratch_bytes(call)))
    runs = []
    wholes: list[float] = []
    for _ in range(3):
        rounds = _core.time_tasks(lambda: wholes.append(timed(call)[0]))
        whole = wholes.pop()
        serial = whole - sum(map(sum, rounds))
        parallel = sum(max(*tasks, sum(tasks) / MANY_THREADS) for tasks in rounds)
        runs.append((serial / whole, min(alone, whole) / (serial + parallel)))
    sprat.set_num_threads(threads)
    serial_share, speed_up = np.median(runs, 0).tolist()
    return Profile(serial_share, speed_up, scratch[0])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.scaling", description=__doc__)
    parser.add_argument("what", choices=["cores", "size"])
    parser.add_argument("--operation", default="", metavar="REGEX")
    parser.add_argument("--nodes", type=int, default=1_000_000, help="the usual size")
    parser.add_argument("--page", action="store_true", help="write the table into the docs")
    options = parser.parse_args()
    chosen = {name: make for name, make in OPERATIONS.items() if re.search(options.operation, name)}
    measure = by_cores if options.what == "cores" else by_size
    table = markdown(list(measure(chosen, options.nodes)))
    print(table)
    if options.page:
        page.write(options.what, table)


def by_cores(operations: Operations, nodes: int) -> Iterator[list[str]]:
    usual, skewed = Graph(nodes), Graph(nodes, has_huge_row=True)
    yield ["operation", "serial", "speed-up", "with one huge row", "scratch, 2 threads", "on 64"]
    for name, make in operations.items():
        call = make(usual)
        many, few, huge = profile(call), scratch_bytes(call), profile(make(skewed))
        speed_ups = (f"{found.speed_up:.0f}" for found in (many, huge))
        scratch = (f"{size / usual.a.nnz:.1f}" for size in (few, many.scratch_bytes))
        yield [name, f"{many.serial_share:.1%}", *speed_ups, *scratch]


def by_size(operations: Operations, nodes: int) -> Iterator[list[str]]:
    graphs = Graph(nodes), Graph(10 * nodes)
    yield ["operation", "ns for each entry", "at ten times", "ratio", "scratch", "at ten times"]
    for name, make in operations.items():
        times, scratch = [], []
        for graph in graphs:
            call = make(graph)
            scratch.append(f"{scratch_bytes(call) / graph.a.nnz:.1f}")
            times.append(seconds(call) / graph.a.nnz * 1e9)
            del call
            sprat.release_memory()
        yield [name, *(f"{figure:.2f}" for figure in (*times, times[1] / times[0])), *scratch]


if __name__ == "__main__":
    main()
