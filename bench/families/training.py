"""Forward and backward passes: of sparse @ dense, and of whole models."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from bench.inputs import Input, features
from bench.models import KINDS, LARGEST_ARRAY_WIDTH, Training
from bench.peers import pyg, st, tensor, torch, torch_csr
from bench.race import Call, Case, Family, Reference, fits
from bench.reference import some_columns

WIDTH = 64


def _gradient_of_x(matrix: Any, x: Any, grad: Any, reduce: str) -> Reference:
    columns = some_columns(matrix.nnz, WIDTH)
    pulls = grad[:, columns].astype(np.float64)
    if reduce == "sum":
        return Reference(matrix.T @ pulls, 1e-5 * (matrix.T @ abs(pulls)), columns)
    lengths = np.diff(matrix.indptr)
    filled, rows = np.flatnonzero(lengths), np.repeat(np.arange(matrix.shape[0]), lengths)
    values, sizes = np.zeros((2, matrix.shape[1], len(columns)))
    for k, column in enumerate(columns):
        terms = matrix.data * x[matrix.indices, column]
        best = np.repeat(np.maximum.reduceat(terms, matrix.indptr[filled]), lengths[filled])
        tied = np.flatnonzero(terms == best)
        first = tied[np.r_[True, np.diff(rows[tied]) > 0]]
        sent = matrix.data[first] * pulls[rows[first], k]
        values[:, k], sizes[:, k] = (
            np.bincount(matrix.indices[first], w, len(x)) for w in (sent, abs(sent))
        )
    return Reference(values, 1e-5 * sizes, columns)


def products(source: Input) -> Iterator[Case]:
    """Both operands get their gradients. That of the dense one is the result that is checked."""
    if not torch:
        return
    matrix = source.matrix
    x, grad = (
        tensor(features(matrix.shape[1], WIDTH)).requires_grad_(),
        tensor(features(matrix.shape[0], WIDTH)[::-1].copy()),
    )
    a = st.sparse(matrix, tensor(matrix.data).requires_grad_())

    def both_ways(multiply: Callable[[], Any], leaf: Any) -> Any:
        return torch.autograd.grad(multiply(), (x, leaf), grad)[0]

    reduce: Any
    for reduce in ("sum", "max"):
        peers: dict[str, Call] = {
            f"torch reduce {index}": partial(
                both_ways, partial(torch.sparse.mm, theirs.requires_grad_(), x, reduce), theirs
            )
            for index, theirs in torch_csr(matrix).items()
        }
        yield Case(
            label=f"{reduce} x {WIDTH}",
            sprat=partial(both_ways, partial(st.matmul, a, x, reduce), a.values),
            peers=peers,
            reference=_gradient_of_x(matrix, x.detach().numpy(), grad.numpy(), reduce),
            least_bytes=3 * a.nbytes + 3 * sum(matrix.shape) * WIDTH * 4,
        )


def step_case(training: Training) -> Case:
    """One program, with and without `accelerate()`. Its result is the first layer's gradient."""
    expected = training.step().double().numpy()
    return Case(
        label=training.kind,
        sprat=training.step,
        peers={"pyg": training.step},
        reference=Reference(expected, 1e-3 * abs(expected).max()),
        least_bytes=training.least_bytes,
        around_sprat=st.accelerate,
    )


def steps(source: Input) -> Iterator[Case]:
    if (
        not pyg
        or not source.is_graph
        or not fits((source.matrix.nnz + max(source.matrix.shape)) * LARGEST_ARRAY_WIDTH)
    ):
        return
    for kind in KINDS:
        yield step_case(Training(kind, source))


PRODUCTS = Family("forward and backward", products, floor=6.5, goal=12)
STEPS = Family("PyG training step", steps, floor=5.5, goal=15)
FAMILIES = [PRODUCTS, STEPS]
