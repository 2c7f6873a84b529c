"""Sparse with sparse, unary operations and reductions."""

import operator
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

import sprat
from bench.inputs import Input
from bench.peers import finished, graphblas, graphblas_csr, mkl, topn, torch, torch_csr
from bench.race import Call, Case, Family, Reference, SparseReference

MOST_PRODUCTS = 30_000_000


def _reference(expected: Any, roundings: float) -> SparseReference:
    """The values are positive, so the error of a sum is in proportion to it."""
    expected = expected.sorted_indices()
    return SparseReference(expected, roundings * np.finfo(np.float32).eps * abs(expected.data))


def _sorted(matrix: Any) -> Any:
    matrix.sort_indices()
    return matrix


def squares(source: Input) -> Iterator[Case]:
    """A @ A.T, both as CSR. Where that is too much work, it takes the first rows of the left one.

    PyTorch's product is not sorted, and it has no sort for CSR, so it does not take part.
    """
    right = scipy.sparse.csr_array(source.matrix.T)
    products = np.r_[0, np.cumsum(np.diff(right.indptr)[source.matrix.indices])]
    rows = np.searchsorted(products[source.matrix.indptr], MOST_PRODUCTS, "right") - 1
    left = source.matrix[: int(rows)]
    peers: dict[str, Call] = {"scipy": lambda: _sorted(left @ right)}
    if mkl:
        peers["mkl"] = partial(mkl.dot_product_mkl, left, right, reorder_output=True)
    if graphblas:
        x, y = graphblas_csr(left), graphblas_csr(right)
        peers["graphblas"] = lambda: finished(x.mxm(y).new())
    if topn:  # last, since it has an OpenMP runtime of its own, whose threads spin after its turn
        older = map(scipy.sparse.csr_matrix, (left, right))
        product = partial(topn.sp_matmul, *older, n_threads=sprat.get_num_threads())
        peers["sparse_dot_topn"] = lambda: _sorted(product())
    a, b, expected = sprat.sparse(left), sprat.sparse(right), left.astype(np.float64) @ right
    yield Case(
        label="A @ A.T",
        sprat=partial(sprat.matmul, a, b),
        peers=peers,
        reference=_reference(expected, 256),
        least_bytes=a.nbytes + b.nbytes + 8 * expected.nnz,
    )


def merges(source: Input) -> Iterator[Case]:
    """The second pattern has half of the first one's entries, and the rest moved along rows."""
    first = source.matrix
    rng = np.random.default_rng(6)
    moved = np.where(rng.random(first.nnz) < 0.5, first.indices, rng.permutation(first.indices))
    second = scipy.sparse.csr_array((first.data.copy(), moved, first.indptr.copy()), first.shape)
    second.sum_duplicates()
    a, b = sprat.sparse(first), sprat.sparse(second)
    theirs = zip(torch_csr(first).items(), torch_csr(second).values(), strict=True)
    pairs = {f"torch {index}": (x, y) for (index, x), y in theirs} | {"scipy": (first, second)}

    for name, apply in [("add", operator.add), ("multiply", operator.mul)]:
        peers: dict[str, Call] = {peer: partial(apply, *pair) for peer, pair in pairs.items()}
        if graphblas:
            x, y = graphblas_csr(first), graphblas_csr(second)
            expression = x.ewise_add(y, "plus") if name == "add" else x.ewise_mult(y, "times")
            peers["graphblas"] = partial(lambda of: finished(of.new()), expression)
        expected = apply(first.astype(np.float64), second)
        yield Case(
            label=name,
            sprat=partial(apply, a, b),
            peers=peers,
            reference=_reference(expected, 1),
            least_bytes=a.nbytes + b.nbytes + 8 * expected.nnz,
        )


def unary(source: Input) -> Iterator[Case]:
    matrix, a = source.matrix, sprat.sparse(source.matrix)
    for name, theirs in [("abs", "__abs__"), *((n, n) for n in ("sqrt", "sin", "tanh", "log1p"))]:
        peers: dict[str, Call] = {"scipy": getattr(matrix, theirs)}
        peers |= {f"torch {index}": getattr(x, name) for index, x in torch_csr(matrix).items()}
        yield Case(
            label=name,
            sprat=partial(getattr(sprat, name), a),
            peers=peers,
            reference=_reference(getattr(matrix.astype(np.float64), theirs)(), 4),
            least_bytes=2 * matrix.data.nbytes,
        )


def reductions(source: Input) -> Iterator[Case]:
    """The zeros count, and every contender's result is made dense."""
    matrix, a = source.matrix, sprat.sparse(source.matrix)
    wide = matrix.astype(np.float64)
    for name, dim in [("sum", 1), ("sum", 0), ("max", 1)]:
        peers: dict[str, Call] = {}
        if name == "sum":
            peers["scipy"], expected = partial(matrix.sum, dim), wide.sum(dim)
        else:
            peers["scipy"], expected = lambda: matrix.max(1).toarray(), wide.max(1).toarray()
        for index, x in torch_csr(matrix).items() if name == "sum" else ():
            peers[f"torch {index}"] = partial(
                lambda x, dim: torch.sum(x, dim, keepdim=True).to_dense().squeeze(dim), x, dim
            )
        yield Case(
            label=f"{name} along {dim}",
            sprat=partial(getattr(a, name), dim),
            peers=peers,
            reference=Reference(expected, 3e-5 * expected),
            least_bytes=a.nbytes,
        )


def values(source: Input) -> Iterator[Case]:
    yield from unary(source)
    yield from reductions(source)


FAMILIES = [
    Family("sparse @ sparse", squares, floor=1.1, goal=5),
    Family("add, multiply", merges, floor=2.5, goal=4),
    Family("unary, reductions", values, floor=1, goal=2),
]
