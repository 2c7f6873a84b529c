"""The demo, the benchmark and the check of the layers."""

import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from bench import report
from bench.race import Reference, Result
from reference import DATA, ROOT
from scripts import check_layers


def run(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(("graph", "least"), [(None, 90), (DATA / "graphs/cora", 60)])
def test_the_demo_finds_the_labels(graph, least):
    if graph and not graph.exists():
        pytest.skip("no public data folder")
    printed = run("examples/label_propagation.py", *([graph] if graph else []))
    assert float(re.search(r"accuracy +([\d.]+)%", printed)[1]) > least


@pytest.fixture(scope="module")
def trained_gcn(tmp_path_factory):
    """The folder that it was saved in, and what it printed."""
    if not (DATA / "graphs/cora").exists():
        pytest.skip("no public data folder")
    folder = tmp_path_factory.mktemp("gcn")
    return folder, run("examples/gcn.py", DATA / "graphs/cora", "--save", folder)


def test_the_gcn_reaches_the_published_accuracy_with_and_without_sprat(trained_gcn):
    _, printed = trained_gcn
    stock, accelerated = map(float, re.findall(r"accuracy ([\d.]+)%", printed))
    assert min(stock, accelerated) > 80
    assert "GCNConv: as before (small)" in printed


def test_sage_learns_as_well_in_mini_batches_as_on_the_whole_graph():
    if not (DATA / "graphs/cora").exists():
        pytest.skip("no public data folder")
    printed = run("examples/minibatch_sage.py", DATA / "graphs/cora")
    whole, batched = map(float, re.findall(r"accuracy ([\d.]+)%", printed))
    assert whole > 78
    assert batched > whole - 2


def test_the_cpp_example_gives_the_gcns_classes(trained_gcn):
    (folder, _), program = trained_gcn, ROOT / "build/dev/tests/cpp/examples/gcn_inference"
    assert program.exists(), "`make test` builds the C++ examples"
    model = [f"{name}.mtx" for name in ("features", "weights1", "bias1", "weights2", "bias2")]
    command = [program, DATA / "graphs/cora/adjacency.mtx.gz", *model]
    classes = np.int64(subprocess.check_output(command, cwd=folder).split())
    assert np.mean(classes == np.loadtxt(folder / "classes.txt")) > 0.999


def test_the_benchmark_races_every_family_and_writes_json(tmp_path):
    (tmp_path / "graphs").mkdir()
    text = "%%MatrixMarket matrix coordinate pattern general\n3 3 3\n1 1\n1 3\n3 2\n"
    (tmp_path / "graphs/three").write_text(text)
    output = tmp_path / "out.json"
    printed = run("-m", "bench", "--data", tmp_path, "--input", "three", "--json", output)
    results = json.loads(output.read_text())["results"]
    assert {"sparse @ dense, sum", "row scatter"} <= {result["family"] for result in results}
    for result in results:
        assert result["inaccurate_peers"] == []
        assert f"| {result['family']} " in printed


def test_a_ratio_is_against_the_fastest_peer():
    result = Result("", "", "", True, 2.0, 9.0, {"slow": 10.0, "fast": 3.0}, [], 0, 0)
    assert (result.fastest_peer, result.ratio) == ("fast", 1.5)


def test_a_large_loss_is_raced_again_and_keeps_its_first_figure(tmp_path):
    script = f"""
from dataclasses import replace
from bench import __main__, race
seconds, run = iter([2.0, 0.5, 0.25]), race.run
race.run = lambda *entrants: replace(run(*entrants), seconds=next(seconds), peer_seconds={{"": 1}})
__main__.main(["--family", "CSC", "--input", "banded", "--json", {str(tmp_path / "out.json")!r}])"""
    run("-c", script)
    records = json.loads((tmp_path / "out.json").read_text())["results"]
    assert [(each.pop("ratio"), each["ratio_again"]) for each in records] == [(0.5, 4), (2, None)]
    table = report.losses([Result(**each) for each in records])
    assert re.findall(r"\| (\w+ to \w+) \| banded \|.*?\| ([\d.]+) +\| ([\d.]+)", table) == [
        ("CSR to CSC", "0.50", "4.00")
    ]


def test_a_layer_is_raced_against_each_peer_that_takes_it():
    script = """if __name__ == "__main__":
        from bench import inputs, layers
        graph = layers.on_graph(inputs.Input("tiny", True, lambda: inputs.power_law(20, 80)))
        rows = [layers.measure(name, graph, "eager") for name in ("SAGE", "GINE")]
        print([(list(row.raced.peer_seconds), row.raced.inaccurate_peers) for row in rows])
        print(layers.table("tiny", rows))"""
    peers, table = run("-c", script).split("\n", 1)
    assert peers == str([(["eager", "CSR", "compile"], []), (["eager", "compile"], [])])
    assert re.search(r"\| SAGE +\|( [\d.]+ +\|){6} \d+, \d+", table)


def test_each_program_on_torch_sparse_is_raced():
    graph = "[i.Input('tiny', True, lambda: i.power_law(200, 900))]"
    printed = run(
        "-c", f"from bench import inputs as i, sparse_programs as s; print(s.table({graph}))"
    )
    assert len(re.findall(r"\| \d+\.\d\d +\|", printed)) == 5


def test_the_jobs_on_scipy_are_raced(tmp_path):
    data = f"j.Data(pathlib.Path({str(tmp_path)!r}), 0.01)"
    script = f"import pathlib, bench.scipy_jobs as j; print(j.table({data}, 'conj|eig|Page|cell'))"
    assert len(re.findall(r"% +(?:\| \d+ +\| \d+\.\d\d +){2}\|", run("-c", script))) == 4


def test_the_partial_products_are_raced(tmp_path):
    data = f"p.Data(pathlib.Path({str(tmp_path)!r}), 0.01)"
    printed = run("-c", f"import pathlib, bench.partial_products as p; print(p.table({data}))")
    assert len(re.findall(r"\| \d+ +\|", printed)) == 10


def test_pagerank_finds_the_same_nodes_with_and_without_sprat():
    if not (graph := DATA / "graphs/email-Enron.mtx.gz").exists():
        pytest.skip("no public data folder")
    printed = run("examples/pagerank.py", graph)
    stock, accelerated = re.findall(r"top nodes (.*)", printed)
    assert stock == accelerated
    assert "csc @ vector: on sprat" in printed


def test_the_new_layer_gives_what_plain_pytorch_does():
    assert (
        float(re.search(r"differ by (\S+)", run("examples/new_layer.py", "--nodes", 4000))[1])
        < 1e-4
    )


def test_the_small_graphs_are_raced_in_every_form():
    script = "from bench import small_graphs as s; s.NODES = [12]; print(s.table())"
    rows = re.findall(r"\| (\w+) +\| ([\w ]+?) +\| \d+\.\d\d", run("-c", script))
    assert {("GCN", "a new list"), ("SAGE", "CSR"), ("GAT", "the same list")} <= set(rows)


def test_the_benchmark_notices_a_wrong_result():
    reference = Reference(np.array([[1.0, 2.0]]), 1e-6)
    assert reference.accepts(np.float32([[1, 2]]))
    for wrong in ([[1, 2.001]], [[1, np.nan]], [[1, 2], [1, 2]]):
        assert not reference.accepts(np.float32(wrong))


@pytest.mark.parametrize(
    ("file", "line"),
    [
        ("src/core/new.cpp", '#include "kernels/views.hpp"'),
        ("src/kernels/new.cpp", '#include "sprat/sparse.hpp"'),
        ("src/ops/new.cpp", "#include <hwy/highway.h>"),
        ("src/ops/new.cpp", "#pragma omp parallel for"),
        ("src/core/new.cpp", "#include <unistd.h>"),
        ("src/io/new.cpp", "#ifdef _WIN32"),
        ("src/kernels/new.cpp", "  __builtin_prefetch(row);"),
        ("include/sprat/new.hpp", '#include "core/call.hpp"'),
        ("python/sprat/new.py", "import torch"),
    ],
)
def test_the_check_of_the_layers_notices_a_breach(tmp_path, file, line):
    for folder in ("include", "src"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text(line)
    (fault,) = check_layers.faults(tmp_path)
    assert f"{file}:1:" in fault


@pytest.mark.parametrize(
    ("sources", "fault"),
    [
        ({"_ops": "from sprat.torch import _tensor", "_tensor": ""}, "may not import"),
        ({"a": "def f(): import sprat.torch.b", "b": "from sprat.torch.a import f"}, "circle"),
    ],
)
def test_the_packages_imports_are_checked(tmp_path, sources, fault):
    (tmp_path / "sprat/torch").mkdir(parents=True)
    for name, source in sources.items():
        (tmp_path / f"sprat/torch/{name}.py").write_text(source)
    (found,) = check_layers.import_faults(tmp_path)
    assert fault in found
