"""One cell of the grid, and the register of operations."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from grid.samples import BLOCKED, LAYOUTS, UNBLOCKED, random_sample, small_values
from reference import restrided, widened

KINDS = {
    "plain": ((), ()),
    "batched": ((2, 3), ()),
    "hybrid": ((), (2, 3)),
    "both": ((3,), (2,)),
}
MATRIX, BLOCK = (4, 6), (2, 3)


@dataclass
class Operation:
    name: str
    run: Callable
    dtypes: str
    """The kinds of dtype for which it has a meaning. The others must raise `TypeError`."""
    hybrid: bool
    """Whether it has a meaning with dense dimensions. If not, they must raise `ValueError`."""


OPERATIONS = []


def operation(name, *, dtypes="bifc", hybrid=True):
    def register(run):
        OPERATIONS.append(Operation(name, run, dtypes, hybrid))
        return run

    return register


def kind_of(dtype):
    return {"u": "i", "V": "f"}.get(dtype.kind, dtype.kind)


@dataclass
class Cell:
    """`a` is the tensor under test, `x` its dense equivalent, and `stored` what it stores."""

    rng: np.random.Generator
    layout: str
    shape: tuple
    dense_dim: int
    dtype: np.dtype
    density: float = 0.5
    a: object = field(init=False)

    def __post_init__(self):
        sample = self.sample(density=self.density)
        self.a, self.x, self.stored = sample.tensor, sample.dense, sample.stored
        self.wide = widened(self.x)
        self.ndim = len(self.shape)
        self.rows = self.ndim - self.dense_dim - 2
        self.cols = self.rows + 1
        self.blocked = self.layout in BLOCKED
        self.unblocked = UNBLOCKED[self.layout]

    @property
    def is_whole(self):
        return self.dtype.kind in "biu"

    def sample(self, layout=None, shape=None, dtype=None, **options):
        """Another operand, by default of the same form."""
        shape = self.shape if shape is None else tuple(shape)
        options = {"dense_dim": self.dense_dim} | options
        matrix = shape[: len(shape) - options["dense_dim"]][-2:]
        options.setdefault("block", tuple(map(int, map(np.gcd, matrix, BLOCK))))
        return random_sample(self.rng, layout or self.layout, shape, dtype or self.dtype, **options)

    def others(self, shape=None):
        """Operands in this layout and in another, with these blocks and with other ones."""
        yield self.sample(shape=shape)
        yield self.sample(self.rng.choice(LAYOUTS), shape)
        yield self.sample(self.rng.choice(BLOCKED), shape, block=(1, 1))

    def dense(self, shape=None):
        shape = self.shape if shape is None else shape
        return restrided(self.rng, small_values(self.rng, shape, self.dtype))

    def resized(self, dim, size):
        return (*self.shape[:dim], size, *self.shape[dim + 1 :])


def cells(layout, kind, dtype, seed):
    """An ordinary tensor, one without entries, and one with a dimension of size 0.

    Which dimension that is turns with the seed.
    """
    rng = np.random.default_rng(seed)
    batch, dense = KINDS[kind]
    shape = (*batch, *MATRIX, *dense)
    empty = seed % len(shape)
    yield Cell(rng, layout, shape, len(dense), dtype)
    yield Cell(rng, layout, shape, len(dense), dtype, density=0)
    yield Cell(rng, layout, (*shape[:empty], 0, *shape[empty + 1 :]), len(dense), dtype)
