"""CSR to CSC, and COO to CSR.

A pattern may keep its order in another layout, which would make every later call a mere gather. So
sprat's time includes making a new tensor, and each call sorts.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import scipy.sparse

import sprat
from bench.inputs import Input
from bench.peers import finished, graphblas, graphblas_csr, tensor, torch, torch_csr
from bench.race import Call, Case, Family, SparseReference


def transposition(source: Input) -> Case:
    matrix = source.matrix
    arrays = (matrix.indptr, matrix.indices, matrix.data, matrix.shape)
    peers: dict[str, Call] = {"scipy": matrix.tocsc}
    peers |= {f"torch {index}": a.to_sparse_csc for index, a in torch_csr(matrix).items()}
    if graphblas:
        theirs = graphblas_csr(matrix)

        def by_columns() -> object:
            result = graphblas.Matrix(theirs.dtype, *theirs.shape)
            result.ss.config["format"] = "by_col"
            result << theirs
            return finished(result)

        peers["graphblas"] = by_columns
    return Case(
        label="CSR to CSC",
        sprat=lambda: sprat.csr(*arrays, check=False, borrow=True).to("csc"),
        peers=peers,
        reference=SparseReference(matrix.tocsc()),
        least_bytes=2 * sprat.csr(*arrays).nbytes,
    )


def compression(source: Input) -> Case:
    """The entries are in a random order."""
    matrix = source.matrix
    listed = matrix.tocoo()
    order = np.random.default_rng(1).permutation(matrix.nnz)
    indices, values = np.stack([listed.row[order], listed.col[order]]), listed.data[order]
    peers: dict[str, Call] = {
        "scipy": scipy.sparse.coo_array((values, tuple(indices)), matrix.shape).tocsr
    }
    if torch:
        theirs = torch.sparse_coo_tensor(tensor(indices).long(), tensor(values), matrix.shape)
        peers["torch"] = theirs.to_sparse_csr
    if graphblas:
        rows, columns = indices.astype(np.uint64)
        build = partial(graphblas.Matrix.from_coo, nrows=matrix.shape[0], ncols=matrix.shape[1])
        peers["graphblas"] = lambda: finished(
            build(rows, columns, values, dup_op=graphblas.binary.plus)
        )
    return Case(
        label="COO to CSR",
        sprat=lambda: sprat.coo(indices, values, matrix.shape).to("csr"),
        peers=peers,
        reference=SparseReference(matrix),
        least_bytes=indices.nbytes + 3 * values.nbytes + matrix.indptr.nbytes,
    )


def conversions(source: Input) -> Iterator[Case]:
    yield transposition(source)
    yield compression(source)


FAMILIES = [Family("CSR to CSC, COO to CSR", conversions, floor=1.5, goal=4)]
