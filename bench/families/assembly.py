"""What a finite-element program does before it solves, beside SciPy on one thread."""

import operator
from collections.abc import Iterator
from functools import partial

import numpy as np
import scipy.sparse

import sprat
from bench.inputs import MESHES, Input, features, triangles
from bench.race import Call, Case, Family, SparseReference


def steps(source: Input) -> Iterator[Case]:
    if source.name not in MESHES:
        return
    corners = triangles(MESHES[source.name])
    ends = np.stack([corners.repeat(3, 1).ravel(), np.tile(corners, 3).ravel()])
    values, shape = 2 + features(ends.shape[1], dtype=np.float64), source.matrix.shape

    def case(label: str, own: Call, theirs: Call) -> Case:
        expected = theirs()
        reference = SparseReference(expected, 1e-14 * expected.data)
        return Case(label, own, {"scipy": theirs}, reference, 24 * expected.nnz)

    def assembled() -> scipy.sparse.csr_array:
        return scipy.sparse.coo_array((values, tuple(ends)), shape).tocsr()

    yield case("triplets to CSR", lambda: sprat.coo(ends, values, shape).to("csr"), assembled)
    matrix, identity = assembled(), scipy.sparse.eye_array(shape[0], format="csr")
    a, kept = sprat.sparse(matrix), np.flatnonzero(features(shape[0]) > -0.8)
    for label, key in {"K[kept]": kept, "K[:, kept]": (slice(None), kept)}.items():
        yield case(label, *(partial(operator.getitem, each, key) for each in (a, matrix)))
    yield case("K + I", partial(operator.add, a, sprat.sparse(identity)), lambda: matrix + identity)


FAMILIES = [Family("one thread: a mesh", steps, floor=1, goal=2, threads=1)]
