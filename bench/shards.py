"""Count what each rank would exchange and hold in a sharded product. No process is started."""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np

import sprat
from bench.report import markdown
from sprat.torch.distributed import balanced_bounds
from sprat.torch.distributed._shard import Shard


class Counts(NamedTuple):
    sent: list[int]
    received: list[int]
    """Rows of the dense operand, for each rank."""
    matrix_bytes: list[int]
    """The rank's rows, their two parts, and its lists of what to exchange."""
    rows: list[int]


def count(a: sprat.SparseTensor, ranks: int) -> Counts:
    bounds = balanced_bounds(np.diff(a.indptr), ranks)
    blocks = [a[bounds[rank] : bounds[rank + 1]] for rank in range(ranks)]
    shards = [Shard(block, bounds, rank) for rank, block in enumerate(blocks)]
    received = np.array([shard.received for shard in shards])
    sent, rows = received.sum(0), np.diff(bounds)
    lists = 8 * received.sum(1) + (8 + 4 + 4) * sent + 4 * rows  # the last three are a `Groups`
    held = [block.nbytes + shard.nbytes for block, shard in zip(blocks, shards, strict=True)]
    return Counts(sent.tolist(), received.sum(1).tolist(), (held + lists).tolist(), rows.tolist())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.shards", description=__doc__)
    parser.add_argument("graph", type=Path)
    parser.add_argument("--width", type=int, default=64, help="of the float32 operand")
    options = parser.parse_args()
    a, row = sprat.sparse(sprat.load(options.graph), dtype="float32"), 4 * options.width
    table = [["ranks", "exchanged in all", "most received", "most sent", "matrix", "dense rows"]]
    for ranks in (1, 2, 4, 8, 16, 32, 64):
        sent, received, matrix, rows = map(np.array, count(a, ranks))
        dense = row * (4 * rows + sent + received)  # x, two partial results, and the result
        sizes = [
            row * sent.sum(),
            row * received.max(),
            row * sent.max(),
            matrix.max(),
            dense.max(),
        ]
        table.append([str(ranks), *(f"{size / 1e6:.1f}" for size in sizes)])
    print(markdown(table))


if __name__ == "__main__":
    main()
