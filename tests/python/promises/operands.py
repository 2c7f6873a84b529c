"""What the table's calls work on, and how their results are compared."""

from functools import cache, cached_property
from types import SimpleNamespace

import numpy as np
import scipy.sparse

import sprat

WIDTH = 20
BLOCK = (2, 2)


@cache
def _arrays(nodes, dtype):
    """A skewed graph, with one row and one column that are long enough to be cut into pieces."""
    rng = np.random.default_rng(nodes)
    every, hub = np.arange(nodes), np.full(nodes, nodes // 3)
    some = (nodes * rng.random((2, 10 * nodes)) ** 2).astype(np.int64)
    ends = rng.permutation(np.c_[some, [hub, every], [every, hub]], axis=1)
    edges, side = ends.shape[1], 4 * int(nodes**0.5)

    def values(*shape):
        return rng.uniform(0.05, 0.3, shape).astype(dtype)

    return SimpleNamespace(
        nodes=nodes,
        ends=ends,
        source=ends[0],
        target=ends[1].astype(np.int32),
        others=np.where(rng.random(edges) < 0.5, ends, rng.integers(nodes, size=ends.shape)),
        weights=values(edges),
        vector=values(nodes),
        x=values(nodes, WIDTH),
        y=values(nodes, WIDTH),
        messages=values(edges, 8),
        full_index=rng.integers(nodes, size=(nodes, WIDTH)),
        square=values(side, side) * (rng.random((side, side)) < 0.5),
    )


class Operands:
    """Tensors are made on first use, so each new set has them with nothing derived yet."""

    def __init__(self, layout="csr", dtype="float32", nodes=6000, folder=None):
        vars(self).update(vars(_arrays(nodes, dtype)), layout=layout, dtype=dtype, folder=folder)
        self.blocksize = BLOCK if layout in ("bsr", "bsc") else None

    def formed(self, a):
        return a.to(self.layout, self.blocksize) if self.layout != "coo" else a

    def graph(self, ends):
        return self.formed(sprat.coo(ends, self.weights[: ends.shape[1]], (self.nodes,) * 2))

    @cached_property
    def a(self):
        return self.graph(self.ends)

    @cached_property
    def b(self):
        return self.graph(self.others)

    @cached_property
    def thin(self):
        """Less than one entry in a row, so that a product with it stays small."""
        return self.graph(np.stack([self.source[::-1], self.source])[:, : self.nodes // 40])

    @cached_property
    def small(self):
        """One whose dense equivalent, `square`, is at hand."""
        return sprat.sparse(self.square, self.layout, blocksize=self.blocksize)

    @cached_property
    def groups(self):
        return sprat.Groups(self.target, self.nodes)

    @cached_property
    def edges(self):
        return sprat.Edges(self.source, self.target)

    @cached_property
    def rows(self):
        return np.broadcast_to(self.source[:, None], self.messages.shape)

    def parts(self, layout):
        a = self.a.to(layout, BLOCK if layout in ("bsr", "bsc") else None)
        return a.indptr, a.indices, a.values, a.shape


def arrays_of(result):
    """Any result, as a flat list of arrays."""
    if isinstance(result, sprat.SparseTensor):
        indptr = [] if result.layout == "coo" else [result.indptr]
        return [np.array(result.shape), *indptr, result.indices, result.values]
    if isinstance(result, tuple | list):
        return [array for part in result for array in arrays_of(part)]
    if scipy.sparse.issparse(result):
        listed = result.tocoo()
        return [*listed.coords, listed.data]
    return [] if result is None else [np.asarray(result)]


def bits_of(result):
    return [(array.dtype, array.shape, array.tobytes()) for array in arrays_of(result)]
