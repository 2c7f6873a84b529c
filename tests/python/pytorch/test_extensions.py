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
