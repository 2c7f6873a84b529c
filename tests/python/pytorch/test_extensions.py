"""`import torch_scatter` and `import torch_sparse`, each time in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

PROGRAM = Path(__file__).with_name("old_program.py")


def run(*arguments, **options):
    done = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == 0, done.stderr
    return done


def test_an_unchanged_program_runs_with_its_layers_fused():
    parts = ["layers", "scripts", "loaders", "spawned"]
    done = run("-m", "sprat", "run", "--report", PROGRAM, *parts)
    assert done.stdout.split() == parts
    assert "GATConv, SpMM: on sprat" in done.stderr
    assert "an array of edges x features" not in done.stderr


def test_pyg_finds_them_though_it_was_imported_first():
    script = f"""if True:
        import importlib.util, runpy, torch_geometric, sprat.torch
        torch_geometric.nn.GCNConv(2, 2)
        sprat.torch.accelerate()
        assert importlib.util.find_spec("torch_sparse") is None
        sprat.torch.accelerate(extensions=True)
        assert torch_geometric.typing.WITH_TORCH_SCATTER
        runpy.run_path({str(PROGRAM)!r}, run_name="__main__")"""
    parts = ["layers", "scripts", "loaders"]
    assert run("-c", script, *parts).stdout.split() == parts


PLAIN_PROGRAM = """
import collections, torch, torch_geometric
from torch_geometric.data import Data

Seen = collections.namedtuple("Seen", "kind has_scatter")

def seen(_=None):
    graph = Data(edge_index=torch.tensor([[0], [1]]), num_nodes=2)
    adjacency = torch_geometric.transforms.ToSparseTensor()(graph).adj_t
    return Seen(type(adjacency).__name__, torch_geometric.typing.WITH_TORCH_SCATTER)

if __name__ == "__main__":
    print(*seen())
    if not seen().has_scatter:
        options = {"collate_fn": seen, "num_workers": 1, "multiprocessing_context": "spawn"}
        print(*next(iter(torch.utils.data.DataLoader([0], **options))))
        import torch_sparse
        print(*seen())
"""


def test_pyg_is_as_it_was_until_the_program_imports_them_or_the_command_says_so(tmp_path):
    (script := tmp_path / "plain.py").write_text(PLAIN_PROGRAM)
    before, after = "Tensor False", "SparseTensor True"
    assert run("-m", "sprat", "run", script).stdout.splitlines() == [before, before, after]
    assert run("-m", "sprat", "run", "--extensions", script).stdout.splitlines() == [after]


def test_a_real_installation_is_not_shadowed(tmp_path):
    (tmp_path / "torch_scatter.py").write_text("__version__ = 'real'")
    script = """if True:
        import sys, sprat.torch
        sys.modules["torch_geometric"] = None
        sprat.torch.accelerate(extensions=True)
        import torch_scatter, torch_sparse
        print(torch_scatter.__version__, torch_sparse.__name__)"""
    paths = os.pathsep.join([str(tmp_path), *sys.path])
    printed = run("-c", script, env=os.environ | {"PYTHONPATH": paths}).stdout
    assert printed.split() == ["real", "sprat.torch.torch_sparse"]
