"""PageRank, written for SciPy, and run before and after one more line."""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

import sprat.scipy

DAMPING, TOLERANCE = 0.85, 1e-10


def pagerank(links: Any) -> Any:
    """A row holds the links from a node. What reaches a node that has none is spread evenly."""
    nodes = links.shape[0]
    totals = links.sum(axis=1)
    steps = scipy.sparse.diags_array(1 / np.where(totals > 0, totals, 1)) @ links
    rank, before = np.full(nodes, 1 / nodes), np.zeros(nodes)
    while abs(rank - before).sum() > TOLERANCE:
        before, rank = rank, DAMPING * (rank @ steps)
        rank += (1 - rank.sum()) / nodes
    return rank


def show(label: str, links: Any) -> None:
    start = time.perf_counter()
    rank = pagerank(links)
    milliseconds = (time.perf_counter() - start) * 1e3
    print(f"{label:<12}{milliseconds:7.0f} ms, top nodes {np.argsort(-rank)[:5].tolist()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", type=Path, help="a square matrix, in a Matrix Market file")
    path = parser.parse_args().graph
    try:
        links = abs(scipy.sparse.csr_array(scipy.io.mmread(path), dtype=np.float64))
    except (OSError, ValueError) as error:
        parser.exit(1, f"Cannot read {path}: {error}\n")
    if links.shape[0] != links.shape[1]:
        parser.exit(1, f"{path} has shape {links.shape}, but a graph's matrix is square\n")

    show("SciPy", links)
    sprat.scipy.accelerate()
    show("accelerated", links)
    print(sprat.scipy.report())


if __name__ == "__main__":
    main()
