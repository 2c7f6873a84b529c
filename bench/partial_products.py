"""Parts of a sparse product: each row's largest entries, and those at a mask."""

import argparse
import statistics
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

import sprat
from bench import machine, page, peers, report
from bench.race import OPENMP_SPIN_SECONDS, ROUNDS, Call, timed
from bench.scipy_jobs import Data

MOST_PRODUCTS = 300_000_000
CHECKED_ROWS = 100


class Race(NamedTuple):
    label: str
    own: Call
    peers: dict[str, Call]
    row_sums: Any
    """Of the first rows of the result. They do not depend on which of some ties is kept."""


def _unit_rows(a: Any) -> Any:
    lengths = np.sqrt(np.maximum((a * a).sum(1), 1e-30))
    return scipy.sparse.csr_array(scipy.sparse.diags_array(1 / lengths) @ a, dtype=np.float32)


def _names(count: int) -> Any:
    """Each of 20 trigrams, of which a few are common, weighed by their rarity."""
    rng = np.random.default_rng(8)
    ends = np.arange(count).repeat(20), (20_000 * rng.random(20 * count) ** 2).astype(np.int64)
    rarity = np.log(count / np.bincount(ends[1])[ends[1]]) + 1
    return scipy.sparse.csr_array((rarity, ends), (count, 20_000))


def _factors(items: Any) -> tuple[Any, Any]:
    """Of the items' cosines, with only the first rows if all would be too much work."""
    left = _unit_rows(items).sorted_indices()
    right = scipy.sparse.csr_array(left.T)
    products = np.r_[0, np.cumsum(np.diff(right.indptr)[left.indices])][left.indptr]
    factors = left[: int(np.searchsorted(products, MOST_PRODUCTS, "right")) - 1], right
    return tuple(scipy.sparse.csr_matrix((x.data, x.indices, x.indptr), x.shape) for x in factors)


def largest(data: Data) -> Iterator[Race]:
    for name, items in {
        "names": _names(int(100_000 * data.scale)),
        "keywords": data.words,
        "followers": data.graph,
    }.items():
        left, right = _factors(items)
        first = -np.sort(-(left[:CHECKED_ROWS].astype(np.float64) @ right).toarray())
        factors = sprat.sparse(left), sprat.sparse(right)
        for top_k, threshold in ((10, None), (100, None), (10, 0.55)):
            others: dict[str, Call] = {}
            if peers.topn:
                options = {"threshold": threshold, "n_threads": sprat.get_num_threads()}
                product = partial(peers.topn.sp_matmul_topn, left, right, top_k, **options)
                others["sparse_dot_topn"] = product
            yield Race(
                f"{name}, top {top_k}" + (f" above {threshold}" if threshold else ""),
                partial(sprat.matmul, *factors, top_k=top_k, threshold=threshold),
                others,
                (first * (first > (threshold or 0)))[:, :top_k].sum(1),
            )


def triangles(data: Data) -> Iterator[Race]:
    links = scipy.sparse.csr_array(data.graph + data.graph.T != 0, dtype=np.float32)
    lower = scipy.sparse.csr_array(scipy.sparse.tril(links, -1))
    others: dict[str, Call] = {"scipy": lambda: (lower @ lower).multiply(lower)}
    if peers.graphblas:
        x = peers.graphblas_csr(lower)
        others["graphblas"] = lambda: peers.finished(x.mxm(x).new(mask=x.S))
    a, first = sprat.sparse(lower), lower[:CHECKED_ROWS]
    own = partial(sprat.matmul, a, a, mask=a)
    yield Race("followers, triangles", own, others, (first @ lower).multiply(first).sum(1))


def _row(race: Race) -> list[str]:
    contenders = {"sprat": race.own, **race.peers}
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, call in contenders.items():
            time.sleep(OPENMP_SPIN_SECONDS)
            seconds, found = timed(call)
            times[name].append(seconds)
            sums = np.ravel(peers.as_scipy(found)[:CHECKED_ROWS].sum(1))
            np.testing.assert_allclose(sums, race.row_sums, rtol=1e-4, err_msg=name)
    medians = {name: statistics.median(each) for name, each in times.items()}
    own = medians.pop("sprat")
    peer = min(medians, key=medians.__getitem__, default="")
    return [race.label, f"{own * 1e3:.0f}", peer, peer and f"{medians[peer] / own:.2f}"]


def table(data: Data) -> str:
    rows = [_row(race) for races in (largest, triangles) for race in races(data)]
    return report.markdown([["case", "ms", "fastest peer", "speed-up"], *rows])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.partial_products", description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data")
    parser.add_argument("--page", action="store_true", help="write the table into the docs too")
    options = parser.parse_args()
    peers.set_threads(sprat.get_num_threads())
    print(text := f"{report.machine_line(machine.describe())}\n\n{table(Data(options.data))}")
    if options.page:
        page.write("partial products", text)


if __name__ == "__main__":
    main()
