"""Whole jobs on SciPy and scikit-learn, unchanged: stock, and after `sprat.scipy.accelerate()`."""

import argparse
import cProfile
import multiprocessing
import os
import pstats
import re
import statistics
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import scipy.io
import scipy.sparse
from scipy.sparse import linalg

import sprat.scipy
from bench import inputs, machine, page, report
from bench.race import ROUNDS, Call, timed

MOSTLY = 0.5
BRIEF_SPIN = {"OPENBLAS_THREAD_TIMEOUT": "16"}  # as under `sprat run`


class Data:
    """Real where the folder has it, and otherwise made up."""

    def __init__(self, folder: Path, scale: float = 1) -> None:
        self.folder, self.scale = folder, scale

    def _read(self, name: str, rows: int, entries: int) -> Any:
        path = self.folder / "graphs" / name
        if path.exists():
            return scipy.sparse.csr_array(scipy.io.mmread(path), dtype=np.float64)
        made = inputs.power_law(int(rows * self.scale), int(entries * self.scale))
        return scipy.sparse.csr_array(made, dtype=np.float64)

    @cached_property
    def graph(self) -> Any:
        return self._read("ego-Twitter.mtx.gz", 80_000, 2_500_000)

    @cached_property
    def words(self) -> Any:
        """How often each author has used each keyword."""
        return self._read("coauthor-cs/features.mtx.gz", 18_000, 1_100_000)

    @cached_property
    def fields(self) -> Any:
        """Each of those authors' field of study."""
        path = self.folder / "graphs/coauthor-cs/labels.txt"
        return np.loadtxt(path, np.int64) if path.exists() else np.arange(self.words.shape[0]) % 15

    @cached_property
    def tf_idf(self) -> Any:
        from sklearn.feature_extraction.text import TfidfTransformer  # noqa: PLC0415 (optional)

        return TfidfTransformer().fit_transform(self.words)


def conjugate_gradients(data: Data) -> Call:
    """On a cube of trilinear elements, with 27 entries in a row."""
    side = max(int(50 * data.scale), 4)
    mass, stiffness = (
        scipy.sparse.diags_array(each, offsets=[-1, 0, 1], shape=(side, side))
        for each in ([1 / 6, 2 / 3, 1 / 6], [-1.0, 2.0, -1.0])
    )
    kron = scipy.sparse.kron
    factors = [[stiffness if d == along else mass for d in range(3)] for along in range(3)]
    a = scipy.sparse.csr_array(sum(kron(x, kron(y, z, "csr"), "csr") for x, y, z in factors))
    b = inputs.features(a.shape[0], dtype=np.float64)
    return lambda: linalg.cg(a, b, rtol=1e-8)[0]


def eigenvalues(data: Data) -> Call:
    a = scipy.sparse.csr_array(data.graph + data.graph.T)
    start = inputs.features(a.shape[0], dtype=np.float64)
    return lambda: linalg.eigsh(a, 8, which="LA", v0=start, tol=1e-6)[0]


def pagerank(data: Data) -> Call:
    a, nodes = data.graph, data.graph.shape[0]

    def job() -> Any:
        steps = scipy.sparse.diags_array(1 / np.maximum(a.sum(1), 1)) @ a
        rank = np.full(nodes, 1 / nodes)
        for _ in range(100):
            rank = 0.85 * (rank @ steps)
            rank += (1 - rank.sum()) / nodes
        return rank

    return job


def truncated_svd(data: Data) -> Call:
    from sklearn.decomposition import TruncatedSVD  # noqa: PLC0415 (optional)

    return lambda: TruncatedSVD(100, random_state=0).fit(data.tf_idf).singular_values_


def nmf(data: Data) -> Call:
    from sklearn.decomposition import NMF  # noqa: PLC0415 (optional)

    model = NMF(20, init="random", solver="mu", max_iter=30, tol=0, random_state=0)
    return lambda: model.fit(data.tf_idf).components_


def logistic_regression(data: Data) -> Call:
    from sklearn.linear_model import LogisticRegression  # noqa: PLC0415 (optional)

    return lambda: LogisticRegression(max_iter=30).fit(data.tf_idf, data.fields).coef_


def cosine_similarity(data: Data) -> Call:
    from sklearn.metrics import pairwise  # noqa: PLC0415 (optional)

    some = data.tf_idf[:4000]
    return lambda: pairwise.cosine_similarity(some, dense_output=False).sum(axis=1)


def cell_normalisation(data: Data) -> Call:
    """Drops poor cells and rare genes, scales each cell, and gives the genes' variances."""
    rng, cells, genes = np.random.default_rng(7), int(10_000 * data.scale), 20_000
    ends = np.arange(cells).repeat(1000), (genes * rng.random(cells * 1000) ** 3).astype(np.int64)
    counts = scipy.sparse.csr_matrix((np.ones(cells * 1000, np.float32), ends), (cells, genes))

    def job() -> Any:
        found = np.diff(counts.indptr)
        x = counts[np.flatnonzero(found > np.quantile(found, 0.1))]
        x = x.tocsc()[:, np.flatnonzero(x.getnnz(axis=0) >= 3)].tocsr()
        x = (scipy.sparse.diags(1e4 / np.ravel(x.sum(1))) @ x).log1p().astype(np.float64)
        return np.ravel(x.multiply(x).mean(0)) - np.ravel(x.mean(0)) ** 2

    return job


JOBS: dict[str, Callable[[Data], Call]] = {
    "conjugate gradients": conjugate_gradients,
    "eigsh": eigenvalues,
    "PageRank": pagerank,
    "TruncatedSVD": truncated_svd,
    "NMF": nmf,
    "logistic regression": logistic_regression,
    "cosine similarity": cosine_similarity,
    "single-cell normalisation": cell_normalisation,
}


class Figures(NamedTuple):
    seconds: float
    in_kernels: float
    ratio: float


def measure(job: Call) -> Figures:
    """Each accelerated run starts with nothing kept."""
    job()
    profile = cProfile.Profile()
    expected = profile.runcall(job)
    spent = pstats.Stats(profile).get_stats_profile()
    inside = sum(x.tottime for name, x in spent.func_profiles.items() if "_sparsetools" in name)
    stock, own = [], []
    for _ in range(ROUNDS):
        stock.append(timed(job)[0])
        with sprat.scipy.accelerate():
            seconds, found = timed(job)
        own.append(seconds)
        np.testing.assert_allclose(found, expected, atol=1e-3 * abs(expected).max())
    seconds = statistics.median(stock)
    return Figures(seconds, inside / (spent.total_tt or 1), seconds / statistics.median(own))


def measure_all(data: Data, jobs: str) -> dict[str, Figures]:
    warnings.filterwarnings("ignore", "lbfgs failed to converge|Maximum number of iterations")
    return {name: measure(make(data)) for name, make in JOBS.items() if re.search(jobs, name)}


def _in_new_process(environment: dict[str, str], data: Data, jobs: str) -> dict[str, Figures]:
    spawn = multiprocessing.get_context("spawn")
    with mock.patch.dict(os.environ, environment), ProcessPoolExecutor(1, spawn) as pool:
        return pool.submit(measure_all, data, jobs).result()


def table(data: Data, jobs: str = "") -> str:
    runs = [_in_new_process(each, data, jobs) for each in ({}, BRIEF_SPIN)]
    rows = [["job", "in sparse kernels", "stock, ms", "speed-up", "brief spin: stock", "speed-up"]]
    for name, first in runs[0].items():
        cells = [(f"{run[name].seconds * 1e3:.0f}", f"{run[name].ratio:.2f}") for run in runs]
        rows.append([name, f"{first.in_kernels:.0%}", *cells[0], *cells[1]])
    if mostly := [name for name, each in runs[0].items() if each.in_kernels > MOSTLY]:
        means = [statistics.geometric_mean(run[name].ratio for name in mostly) for run in runs]
        label = "geometric mean, of those over 50%"
        rows.append([label, "", "", f"**{means[0]:.2f}**", "", f"**{means[1]:.2f}**"])
    return report.markdown(rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.scipy_jobs", description=__doc__)
    parser.add_argument("--job", default="", help="a regular expression")
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data")
    parser.add_argument("--page", action="store_true", help="write the table into the docs too")
    options = parser.parse_args()
    figures = table(Data(options.data), options.job)
    print(text := f"{report.machine_line(machine.describe())}\n\n{figures}")
    if options.page:
        page.write("scipy", text)


if __name__ == "__main__":
    main()
