"""The three steps of graph attention, beside the PyTorch operators that a GNN library would use."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

import sprat
from bench.families.scatter import selection
from bench.inputs import Input, features
from bench.peers import tensor, torch
from bench.race import Case, Family, Reference, fits
from bench.reference import reduced_rows

FEATURES = 16


def _torch_dot(a: Any, b: Any, source: Any, target: Any) -> Any:
    return (a.index_select(0, source) * b.index_select(0, target)).sum(-1)


def _torch_softmax(scores: Any, target: Any, size: int) -> Any:
    index = target[:, None].expand_as(scores)
    zeros = partial(torch.zeros, size, scores.shape[1])
    peaks = zeros().scatter_reduce_(0, index, scores, "amax", include_self=False)
    exps = (scores - peaks.index_select(0, target)).exp_()
    return exps.div_(zeros().scatter_add_(0, index, exps).index_select(0, target))


def _torch_propagate(x: Any, weight: Any, source: Any, target: Any, size: int) -> Any:
    messages = x.index_select(0, source).mul_(weight[..., None])
    return torch.zeros(size, *x.shape[1:]).index_add_(0, target, messages)


def attention(graph: Input) -> Iterator[Case]:
    (source, target), (size, sources) = graph.edges, graph.matrix.shape
    edges, groups = sprat.Edges(source, target, sources, size), sprat.Groups(target, size)
    for heads in (1, 8):
        if not torch or not fits(edges.size * heads * FEATURES):
            continue
        ends = (tensor(source), tensor(target))
        a, b = features(sources, heads, FEATURES), features(size, heads, FEATURES)
        scores = features(edges.size, heads)
        indices_and_scores = 8 * edges.size + scores.nbytes

        dots = np.einsum("ef,ef->e", a[source, -1], b[target, -1], dtype=np.float64)
        yield Case(
            label=f"edge_dot x {heads}",
            sprat=partial(sprat.edge_dot, a, b, edges),
            peers={"torch": partial(_torch_dot, tensor(a), tensor(b), *ends)},
            reference=Reference(dots[:, None], 1e-5, np.array([heads - 1])),
            least_bytes=a.nbytes + b.nbytes + indices_and_scores,
        )

        exps = np.exp(scores, dtype=np.float64)
        shares = exps / (selection(target, size) @ exps)[target]
        yield Case(
            label=f"softmax x {heads}",
            sprat=partial(sprat.group_softmax, scores, groups),
            peers={"torch": partial(_torch_softmax, tensor(scores), ends[1], size)},
            reference=Reference(shares, 1e-4 * shares),
            least_bytes=2 * scores.nbytes + 4 * edges.size,
        )

        by_head = (scipy.sparse.csr_array((w, (target, source)), (size, sources)) for w in scores.T)
        sums = [reduced_rows(matrix, a[:, h, -1], "sum") for h, matrix in enumerate(by_head)]
        yield Case(
            label=f"propagate x {heads}",
            sprat=partial(sprat.propagate, a, edges, weight=scores),
            peers={"torch": partial(_torch_propagate, tensor(a), tensor(scores), *ends, size)},
            reference=Reference(
                np.stack([head.values for head in sums], axis=1)[..., None],
                np.stack([head.tolerance for head in sums], axis=1)[..., None],
                np.array([FEATURES - 1]),
            ),
            least_bytes=a.nbytes + b.nbytes + indices_and_scores,
        )


FAMILIES = [Family("attention", attention)]
