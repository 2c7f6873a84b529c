"""Times one case: sprat and its peers, in turns, on the same data, with every result checked."""

import gc
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.inputs import Array, Input
from bench.peers import as_scipy

LARGEST_ARRAY_BYTES = 2e9
ROUNDS = 5
TURN_SECONDS = 0.02
OPENMP_SPIN_SECONDS = 0.01  # for which a peer's idle threads hold their cores after its turn
MOST_CALLS_IN_A_TURN = 200
HOPELESS = 2.0  # a peer this much slower than the fastest one sits out the later rounds

Call = Callable[[], Any]


@dataclass
class Reference:
    """The float64 answer, perhaps in some columns only, and the error that rounding allows."""

    values: Array
    tolerance: Array | float
    columns: Array | None = None

    def accepts(self, result: Any) -> bool:
        picked = result if self.columns is None else result[..., self.columns]
        if not isinstance(picked, np.ndarray):
            picked = (picked if picked.is_complex() else picked.double()).numpy()
        got = picked if picked.dtype.kind == "c" else picked.astype(np.float64)
        if got.shape != self.values.shape:
            return False
        return bool(np.all(np.abs(got - self.values) <= self.tolerance))


@dataclass
class SparseReference:
    """The float64 answer as a canonical SciPy array. A result must have its layout and pattern."""

    matrix: Any
    tolerance: Array | float = 0.0

    def accepts(self, result: Any) -> bool:
        got, expected = as_scipy(result), self.matrix
        return (
            (got.format, got.shape) == (expected.format, expected.shape)
            and np.array_equal(got.indptr, expected.indptr)
            and np.array_equal(got.indices, expected.indices)
            and bool(np.all(np.abs(got.data - expected.data) <= self.tolerance))
        )


@dataclass
class Case:
    label: str
    sprat: Call
    peers: dict[str, Call]
    reference: Reference | SparseReference
    least_bytes: int
    """Every input read once, and the result written once."""
    around_sprat: Callable[[], AbstractContextManager[Any]] | None = None
    """Holds during each of sprat's turns. Each then starts with two calls that are not timed,
    since `accelerate()` keeps a graph from the second time that it sees it."""
    entries: int | None = None
    """If it has fewer than its input."""


@dataclass(frozen=True)
class Family:
    name: str
    cases: Callable[[Input], Iterator[Case]]
    floor: float | None = None
    goal: float | None = None
    threads: int | None = None
    """If it is not to have those of the run."""


@dataclass
class Result:
    family: str
    input: str
    label: str
    rated: bool
    seconds: float
    first_call_seconds: float
    peer_seconds: dict[str, float]
    inaccurate_peers: list[str]
    least_bytes: int
    entries: int
    ratio_again: float | None = None
    """Of a large case that lost, from a second race at the end of the run."""

    @property
    def fastest_peer(self) -> str:
        return min(self.peer_seconds, key=self.peer_seconds.__getitem__)

    @property
    def ratio(self) -> float:
        return self.peer_seconds[self.fastest_peer] / self.seconds


def fits(*elements: int, itemsize: int = 4) -> bool:
    return max(elements) * itemsize <= LARGEST_ARRAY_BYTES


def timed(call: Call) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def _turn(call: Call) -> float:
    times = [timed(call)[0]]
    while sum(times) < TURN_SECONDS and len(times) < MOST_CALLS_IN_A_TURN:
        times.append(timed(call)[0])
    return statistics.median(times)


def _own_turn(case: Case) -> float:
    if case.around_sprat is None:
        time.sleep(OPENMP_SPIN_SECONDS)
        return _turn(case.sprat)
    with case.around_sprat():
        case.sprat()
        case.sprat()
        return _turn(case.sprat)


def run(family: Family, source: Input, case: Case, hopeless: float = HOPELESS) -> Result:
    with (case.around_sprat or nullcontext)():
        first_call, answer = timed(case.sprat)
    if not case.reference.accepts(answer):
        raise AssertionError(f"sprat is wrong on {family.name}: {source.name}, {case.label}")
    del answer
    inaccurate, best = [], {}
    for name, call in case.peers.items():
        best[name], answer = timed(call)
        inaccurate += [] if case.reference.accepts(answer) else [name]
        del answer

    own: list[float] = []
    turns: dict[str, list[float]] = {name: [] for name in case.peers}
    running = list(case.peers)
    gc.disable()
    try:
        for _ in range(ROUNDS):
            own.append(_own_turn(case))
            for name in running:
                turns[name].append(_turn(case.peers[name]))
                best[name] = min(best[name], turns[name][-1])
            running = [name for name in running if best[name] < hopeless * min(best.values())]
    finally:
        gc.enable()

    return Result(
        family=family.name,
        input=source.name,
        label=case.label,
        rated=source.rated,
        seconds=statistics.median(own),
        first_call_seconds=first_call,
        peer_seconds={name: statistics.median(times) for name, times in turns.items()},
        inaccurate_peers=inaccurate,
        least_bytes=case.least_bytes,
        entries=source.matrix.nnz if case.entries is None else case.entries,
    )
