"""Sparse @ vector and @ a few columns, alone and inside SciPy's solvers."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
from scipy.sparse import linalg

import sprat
from bench.families.products import product, product_peers
from bench.inputs import Input, features
from bench.race import Case, Family, Reference
from bench.reference import reduced_rows

SOLVED_ENTRIES = range(50_000, 2_000_000)
STEPS = 40


def _by_vector(label: str, matrix: Any, with_others: bool = True) -> Case:
    a, x = sprat.sparse(matrix), features(matrix.shape[1], dtype=matrix.dtype)
    if x.dtype.kind == "c":
        x *= 0.6 + 0.8j
        reference = Reference(matrix @ x, 1e-14 * (abs(matrix) @ abs(x)))
    else:
        reference = reduced_rows(matrix, x, "sum")
    peers = product_peers(matrix, matrix.data, x, "sum") if with_others else {}
    return Case(
        label=label,
        sprat=partial(sprat.matmul, a, x),
        peers=peers | {"scipy": partial(matrix.__matmul__, x)},
        reference=reference,
        least_bytes=a.nbytes + sum(matrix.shape) * x.itemsize,
    )


def by_vector(source: Input) -> Iterator[Case]:
    for dtype in ("float32", "float64"):
        yield _by_vector(dtype, source.matrix.astype(dtype))


def in_eigensolvers(source: Input) -> Iterator[Case]:
    yield _by_vector("complex128", source.matrix.astype(np.complex128) * (0.8 - 0.6j))
    for width in (2, 4, 8):
        yield from product(source, "sum", width, np.float64)


def beside_scipy(transposed: bool, source: Input) -> Iterator[Case]:
    matrix = source.matrix.astype(np.float64)
    yield _by_vector("float64", matrix.T if transposed else matrix, with_others=False)


def _solved(label: str, solve: Callable[[Any], Any], matrix: Any) -> Case:
    a, expected = sprat.sparse(matrix), solve(matrix)
    return Case(
        label=label,
        sprat=lambda: solve(a.as_operator()),
        peers={"scipy": partial(solve, matrix)},
        reference=Reference(expected, 1e-4 * abs(expected).max()),
        least_bytes=a.nbytes,
    )


def solvers(source: Input) -> Iterator[Case]:
    """Conjugate gradients on the graph's Laplacian plus the identity, and its leading values."""
    matrix = source.matrix.astype(np.float64)
    rows, columns = matrix.shape
    if matrix.nnz not in SOLVED_ENTRIES or not source.is_graph:
        return
    start = features(min(rows, columns), dtype=np.float64)
    limits = {"k": 6, "tol": 0.02, "v0": start}
    svds = partial(linalg.svds, **limits, return_singular_vectors=False)
    yield _solved("svds", lambda a: np.sort(svds(a)), matrix)
    if rows == columns:
        both = scipy.sparse.csr_array(matrix + matrix.T)
        eigsh = partial(linalg.eigsh, **limits, which="LA", return_eigenvectors=False)
        yield _solved("eigsh", lambda a: np.sort(eigsh(a)), both)
        scales = scipy.sparse.diags_array((both.sum(1) + 1) ** -0.5)
        system = scipy.sparse.csr_array(scipy.sparse.eye_array(rows) - scales @ both @ scales)
        yield _solved("cg", lambda a: linalg.cg(a, start, rtol=0, maxiter=STEPS)[0], system)


FAMILIES = [
    Family("sparse @ vector", by_vector, floor=1.5, goal=2.5),
    Family("complex, and 2 to 8 columns", in_eigensolvers),
    Family("one thread: sparse @ vector", partial(beside_scipy, False), 1.2, 2, threads=1),
    Family("one thread: transposed", partial(beside_scipy, True), 1, 2, threads=1),
    Family("SciPy's solvers", solvers, floor=1, goal=2),
]
