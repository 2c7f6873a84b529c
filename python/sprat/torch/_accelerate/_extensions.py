"""sprat's torch_scatter and torch_sparse, under those names.

Each has a folder in `stand_ins` with one small module. The folder goes on `sys.path`, since a
worker that is not forked inherits that, and would not inherit a hook.

PyG computes other things once it has found them, and `ToSparseTensor` gives another class. So it
never finds them by itself, and is told when the program imports them.
"""

from __future__ import annotations

import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import torch


def offer(imports: bool) -> None:
    """Makes those that are not installed importable, and perhaps `imports` them."""
    for name in ("torch_scatter", "torch_sparse"):
        folder = str(Path(__file__).with_name("stand_ins") / f"for_{name}")
        if importlib.util.find_spec(name) is None:
            sys.path.append(folder)
        if imports and folder in sys.path:
            importlib.import_module(name)


def stand_in(name: str) -> ModuleType:
    """The package and its submodules get second names, and are not loaded a second time."""
    pyg = sys.modules.get("torch_geometric.typing")
    if pyg and not hasattr(pyg, "Adj"):  # which it defines after it has looked for them
        raise ModuleNotFoundError(f"the program has not imported {name}", name=name)
    package = importlib.import_module(f"sprat.torch.{name}")
    for key, module in list(sys.modules.items()):
        if f"{key}.".startswith(f"{package.__name__}."):
            sys.modules[name + key.removeprefix(package.__name__)] = module
    if pyg:
        _tell_pyg(pyg, name, package)
    return package


def _tell_pyg(pyg: ModuleType, name: str, package: ModuleType) -> None:
    """It has been imported, and any module may have copied its placeholders."""
    found: dict[str, Any] = {name: package}
    if name == "torch_sparse":
        found |= {key: getattr(package, key) for key in ("SparseStorage", "SparseTensor")}
        found["Adj"] = torch.Tensor | package.SparseTensor
        _annotate_layers(torch.nn.Module, pyg.SparseTensor, package.SparseTensor)
    placeholders, flag = {key: getattr(pyg, key) for key in found}, f"WITH_{name.upper()}"
    for module_name, module in list(sys.modules.items()):
        names = vars(module) if type(module) is ModuleType else {}
        names.update({key: found[key] for key in found if names.get(key) is placeholders[key]})
        if flag in names and module_name.startswith("torch_geometric."):
            names[flag] = True


def _annotate_layers(layer: type[object], placeholder: type, kind: type) -> None:
    """TorchScript takes the type of a layer's cached adjacency from its class."""
    types = vars(layer).get("__annotations__", {})
    types.update({key: kind | None for key in types if types[key] == placeholder | None})
    for subclass in layer.__subclasses__():
        _annotate_layers(subclass, placeholder, kind)
