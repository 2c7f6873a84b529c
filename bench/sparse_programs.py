"""Programs that are written on `torch.sparse`: a training step, stock and after `accelerate()`."""

import argparse
import itertools
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import scipy.sparse
import torch
from torch import Tensor
from torch.nn import Embedding, Linear, Parameter, functional

import sprat.torch as st
from bench import machine, page, race, report
from bench.inputs import Input, all_inputs
from bench.race import Call, Case, Family, Reference

GRAPHS = "amazon|AstroPh|coauthor|Enron|gowalla|pubmed|cora"
WIDTH, CLASSES, BATCH = 64, 16, 2048
FAMILY = Family("torch.sparse", lambda _: iter(()))


def adjacency(source: Input) -> Tensor:
    """Symmetrically normalised, as coalesced COO. Users and items become one set of nodes."""
    matrix = source.matrix
    if matrix.shape[0] != matrix.shape[1]:
        matrix = scipy.sparse.block_array([[None, matrix], [matrix.T, None]])
    listed = matrix.tocoo()
    indices = torch.from_numpy(np.stack([listed.row, listed.col], dtype=np.int64))
    scales = indices[0].bincount(minlength=listed.shape[0]).clamp(min=1) ** -0.5
    return torch.sparse_coo_tensor(indices, scales[indices].prod(0), listed.shape).coalesce()


def training(loss: Callable[[], Tensor], optimizer: torch.optim.Optimizer) -> Call:
    """Its result is the gradient of the first parameter. The rate of learning is next to none."""

    def step() -> Tensor:
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
        grad: Tensor = optimizer.param_groups[0]["params"][0].grad
        return grad

    return step


def _ranking_loss(rows: Callable[[Tensor], Tensor], triples: Tensor) -> Tensor:
    user, liked, other = map(rows, triples)
    return functional.softplus((user * (other - liked)).sum(1)).mean()


def light_gcn(a: Tensor) -> Call:
    table, triples = Parameter(torch.randn(len(a), WIDTH)), torch.randint(len(a), (3, BATCH))

    def loss() -> Tensor:
        layers: list[Tensor] = [table]
        for _ in range(3):
            layers.append(torch.sparse.mm(a, layers[-1]))
        return _ranking_loss(torch.stack(layers, 1).mean(1).__getitem__, triples)

    return training(loss, torch.optim.Adam([table], lr=0))


def _two_layers(
    nodes: int,
) -> tuple[Callable[[Callable[[Tensor], Tensor]], Tensor], list[Parameter]]:
    first, second = Linear(WIDTH, WIDTH), Linear(WIDTH, CLASSES)
    x, labels = torch.randn(nodes, WIDTH), torch.randint(CLASSES, (nodes,))

    def loss(spread: Callable[[Tensor], Tensor]) -> Tensor:
        return functional.cross_entropy(spread(second(spread(first(x)).relu())), labels)

    return loss, [*first.parameters(), *second.parameters()]


def gcn(a: Tensor) -> Call:
    loss, parameters = _two_layers(len(a))
    return training(lambda: loss(lambda x: torch.spmm(a, x)), torch.optim.Adam(parameters, lr=0))


def gcn_with_edge_dropout(a: Tensor) -> Call:
    """A new matrix at every step, of which more come in turn than `accelerate()` remembers."""
    loss, parameters = _two_layers(len(a))
    indices, values = a.indices(), a.values()
    # An edge without weight is dropped, so that every step has the same answer.
    spare = torch.randperm(len(values))[:300]
    values = values.index_fill(0, spare, 0)
    in_turn = itertools.cycle(spare)

    def on_a_new_matrix() -> Tensor:
        is_kept = torch.arange(len(values)) != next(in_turn)
        dropped = torch.sparse_coo_tensor(indices[:, is_kept], values[is_kept], a.shape)
        return loss(lambda x: torch.spmm(dropped, x))

    return training(on_a_new_matrix, torch.optim.Adam(parameters, lr=0))


def gcn_with_learnt_weights(a: Tensor) -> Call:
    loss, parameters = _two_layers(len(a))
    indices, weights = a.indices(), Parameter(a.values().clone())

    def on_the_weights() -> Tensor:
        weighted = torch.sparse_coo_tensor(indices, weights, a.shape)
        return loss(lambda x: torch.sparse.mm(weighted, x))

    return training(on_the_weights, torch.optim.Adam([weights, *parameters], lr=0))


def embedding(a: Tensor) -> Call:
    table = Embedding(len(a), WIDTH, sparse=True)
    ends = a.indices()[:, torch.randint(len(a.values()), (4 * BATCH,))]
    triples = torch.cat([ends, torch.randint(len(a), (1, 4 * BATCH))])
    optimizer = torch.optim.SparseAdam([*table.parameters()], lr=1e-30)
    return training(lambda: _ranking_loss(table, triples), optimizer)


class GradientReference(Reference):
    def accepts(self, result: Tensor) -> bool:
        return super().accepts(result.to_dense())


PROGRAMS = {
    "LightGCN": light_gcn,
    "GCN": gcn,
    "GCN, edge dropout": gcn_with_edge_dropout,
    "GCN, learnt weights": gcn_with_learnt_weights,
    "embedding": embedding,
}


def ratio(name: str, source: Input) -> float | None:
    """None if PyTorch's own gradient, which is rows x columns, would be too large."""
    a = adjacency(source)
    if PROGRAMS[name] is gcn_with_learnt_weights and not race.fits(a.numel()):
        return None
    torch.manual_seed(0)
    step = PROGRAMS[name](a)
    expected = step().to_dense().double().numpy()
    reference = GradientReference(expected, 1e-3 * abs(expected).max())
    case = Case(name, step, {"stock": step}, reference, 0, around_sprat=st.accelerate)
    return race.run(FAMILY, source, case).ratio


def table(graphs: list[Input], programs: str = "") -> str:
    rows = [["", *(graph.name for graph in graphs), "geometric mean"]]
    for name in PROGRAMS:
        if re.search(programs, name):
            ratios = [ratio(name, graph) for graph in graphs]
            rated = [x for x, graph in zip(ratios, graphs, strict=True) if x and graph.rated]
            mean = geometric_mean(rated) if rated else None
            rows.append([name, *(f"{each:.2f}" if each else "" for each in (*ratios, mean))])
    return report.markdown(rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.sparse_programs", description=__doc__)
    parser.add_argument("--input", default=GRAPHS, help="a regular expression")
    parser.add_argument("--program", default="", help="a regular expression")
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data")
    parser.add_argument("--page", action="store_true", help="write the table into the docs too")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "Sparse invariant checks")
    graphs = [each for each in all_inputs(options.data) if re.search(options.input, each.name)]
    print(text := f"{report.machine_line(machine.describe())}\n\n{table(graphs, options.program)}")
    if options.page:
        page.write("torch.sparse", text)


if __name__ == "__main__":
    main()
