"""Training on small graphs, where the way through Python counts for more than the kernels."""

import argparse
import itertools
from functools import partial

from bench import machine, page, race, report
from bench.families.training import PRODUCTS, STEPS, step_case
from bench.inputs import Input, power_law
from bench.models import FORMS, KINDS, Training

NODES = (30, 300, 1000, 3000)
EDGES_FOR_EACH_NODE = 4


def table() -> str:
    graphs = [
        Input(f"{nodes:,} nodes", True, partial(power_law, nodes, EDGES_FOR_EACH_NODE * nodes))
        for nodes in NODES
    ]
    rows = [["model", "graph", *(graph.name for graph in graphs)]]
    for form, kind in itertools.product(FORMS, KINDS):
        results = [race.run(STEPS, each, step_case(Training(kind, each, form))) for each in graphs]
        rows.append([kind, form, *(f"{result.ratio:.2f}" for result in results)])
    products = [
        [race.run(PRODUCTS, each, case) for case in PRODUCTS.cases(each)] for each in graphs
    ]
    for alike in zip(*products, strict=True):
        rows.append([alike[0].label, "CSR", *(f"{result.ratio:.2f}" for result in alike)])
    return report.markdown(rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.small_graphs", description=__doc__)
    parser.add_argument("--page", action="store_true", help="write the table into the docs too")
    options = parser.parse_args()
    print(text := f"{report.machine_line(machine.describe())}\n\n{table()}")
    if options.page:
        page.write("small graphs", text)


if __name__ == "__main__":
    main()
