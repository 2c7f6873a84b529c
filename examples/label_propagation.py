"""Spread a few known labels over a graph by repeated aggregation, with sprat and with SciPy.

Each step gives every node the mean of its neighbours' scores, and then restores the known labels.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import scipy.sparse

import sprat

Array = npt.NDArray[Any]

KNOWN_PER_CLASS = 20
STEPS = 30


def planted_communities(
    nodes: int = 100_000, classes: int = 32
) -> tuple[sprat.SparseTensor, Array]:
    """An undirected graph in which three edges out of four stay within a community."""
    rng = np.random.default_rng(0)
    source, target = rng.integers(nodes, size=(2, 8 * nodes), dtype=np.int32)
    inside = rng.random(len(source)) < 0.75
    target[inside] += (source[inside] - target[inside]) % classes
    edges = np.stack([source, target % nodes])
    both_ways = np.hstack([edges, edges[::-1]])
    graph = sprat.coo(both_ways, np.ones(both_ways.shape[1], bool), (nodes, nodes))
    return graph.to("csr").astype(np.float32), np.arange(nodes) % classes


def read_graph(folder: Path) -> tuple[sprat.SparseTensor, Array]:
    graph = sprat.load(folder / "adjacency.mtx.gz", dtype=np.float32)
    labels = np.loadtxt(folder / "labels.txt", dtype=np.int64)
    if not isinstance(graph, sprat.SparseTensor) or graph.shape != 2 * labels.shape:
        raise ValueError("it needs a square sparse matrix, and one label for each node")
    return graph, labels


def choose_known(labels: Array) -> Array:
    order = np.random.default_rng(1).permutation(len(labels))
    return np.hstack([order[labels[order] == c][:KNOWN_PER_CLASS] for c in np.unique(labels)])


def spread(neighbour_mean: Callable[[Array], Array], labels: Array, known: Array) -> Array:
    scores = np.zeros((len(labels), labels.max() + 1), np.float32)
    scores[known, labels[known]] = 1
    certain = scores[known]
    for _ in range(STEPS):
        scores = neighbour_mean(scores)
        scores[known] = certain
    return scores


def best_of_three(run: Callable[[], Array]) -> tuple[float, Array]:
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        result = run()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", nargs="?", type=Path, help="holds adjacency.mtx.gz and labels.txt (one a line)"
    )
    folder = parser.parse_args().folder
    try:
        graph, labels = read_graph(folder) if folder else planted_communities()
    except (OSError, ValueError) as error:
        parser.exit(1, f"Cannot read the graph in {folder}: {error}\n")
    known = choose_known(labels)

    # SciPy has no mean, so it gets a matrix whose rows are divided by their lengths beforehand.
    degrees = np.maximum(np.diff(graph.indptr), 1).astype(np.float32)
    averaging = scipy.sparse.diags_array(1 / degrees) @ graph.to_scipy()
    ours, scores = best_of_three(
        lambda: spread(lambda x: sprat.matmul(graph, x, "mean"), labels, known)
    )
    theirs, expected = best_of_three(lambda: spread(lambda x: averaging @ x, labels, known))
    np.testing.assert_allclose(scores, expected, rtol=1e-4, atol=1e-9)

    accuracy = np.delete(scores.argmax(axis=1) == labels, known).mean()
    config = sprat.config()
    print(f"{len(labels):,} nodes, {graph.nnz:,} entries, {scores.shape[1]} classes")
    print(f"accuracy  {accuracy:.1%} from {len(known)} known labels, after {STEPS} steps")
    print(f"sprat     {ours * 1e3:.1f} ms ({config['isa']}, {config['threads']} threads)")
    print(f"SciPy     {theirs * 1e3:.1f} ms for the same answer, {theirs / ours:.1f}x as long")


if __name__ == "__main__":
    main()
