"""Checks that each layer of the code uses only those beneath it. See docs/architecture.md."""

import ast
import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From the bottom up, with the prefix by which each layer's headers are included.
LAYERS = {
    "include/sprat": "sprat",
    "src/core": "core",
    "src/platform": "platform",
    "src/kernels": "kernels",
    "src/dense": "dense",
    "src/graph": "graph",
    "src/sparse": "sparse",
    "src/ops": "ops",
    "src/io": "io",
    "python/bindings": None,
}
# These may use each other too.
PEERS = {"src/core", "src/platform"}
# A public header belongs to the layer that implements it, and lower ones may not use it.
PUBLIC_HEADERS = {
    "sprat/edge_values.hpp": "src/graph",
    "sprat/edges.hpp": "src/graph",
    "sprat/groups.hpp": "src/graph",
    "sprat/sampling.hpp": "src/graph",
    "sprat/scatter.hpp": "src/graph",
    "sprat/construct.hpp": "src/sparse",
    "sprat/selection.hpp": "src/sparse",
    "sprat/sparse.hpp": "src/sparse",
    "sprat/elementwise.hpp": "src/ops",
    "sprat/gradients.hpp": "src/ops",
    "sprat/products.hpp": "src/ops",
    "sprat/reductions.hpp": "src/ops",
    "sprat/io.hpp": "src/io",
    "sprat/sprat.hpp": "python/bindings",
}
# Outside code, and the layers that may use it.
CONFINED = {
    r"#\s*include\s*<(hwy/|\w*intrin\.h|arm_neon\.h)": {"src/kernels"},
    r"#\s*include\s*<(sys/|mach|(unistd|pthread|sched|fcntl|dlfcn|windows|omp)\.h)": {
        "src/platform"
    },
    r"#\s*pragma\s+(?!once)|#\s*(el)?if.*\b_[_A-Z]": {"src/platform"},
    r".*\b__(builtin|attribute|asm|restrict)": {"src/platform"},
    r"#\s*include\s*<(zlib\.h|iconv\.h|fast_float/)": {"src/io"},
    r"#\s*include\s*<(nanobind/|numpy/|Python\.h)": {"python/bindings"},
}
OPTIONAL_MODULES = {"torch", "scipy"}
# The lower parts of the package, from the bottom up. The others may use all of these.
PYTHON_PARTS = [
    "_thresholds",
    "_arguments",
    "_runtime",
    "_known",
    "_accelerate",
    "_exchange",
    "_sparse",
    "_message",
    "_graph",
    "_ops",
    "_io",
    "torch._compat",
    "torch._script",
    "torch._graph",
    "torch._shapes",
    "torch._bridge",
    "torch._loans",
    "torch._backends",
    "torch._arrays",
    "torch._ops",
    "torch._structure",
    "torch._sampling",
    "torch._pattern",
    "torch._tensor",
    "torch._message",
    "torch._functional",
]


def cpp_faults(path: Path, layer: str) -> Iterator[str]:
    order = list(LAYERS)
    by_prefix = {prefix: folder for folder, prefix in LAYERS.items()}
    for number, line in enumerate(path.read_text().splitlines(), 1):
        for pattern, homes in CONFINED.items():
            if layer not in homes and re.match(pattern, line):
                yield f"{path}:{number}: only {' and '.join(sorted(homes))} may have {line}"
        if not (include := re.match(r'#\s*include\s*["<]((\w+|\.\.)/.*)[">]', line)):
            continue
        used = by_prefix.get(include[2], layer)
        if layer != order[0]:
            used = PUBLIC_HEADERS.get(include[1], used)
        is_above = order.index(used) > order.index(layer) and {used, layer} != PEERS
        if include[2] == ".." or is_above:
            yield f"{path}:{number}: {layer} may not include {include[1]}"


def python_faults(path: Path) -> Iterator[str]:
    for node in ast.parse(path.read_text()).body:
        if isinstance(node, ast.Import):
            modules = [alias.name for alias in node.names]
        else:
            modules = [node.module or ""] if isinstance(node, ast.ImportFrom) else []
        for module in modules:
            if module.partition(".")[0] in OPTIONAL_MODULES:
                yield f"{path}:{node.lineno}: importing sprat must not import {module}"


def imports_of(node: ast.AST) -> Iterator[tuple[str, str]]:
    """Each module with each name that is taken from it, unless only a type checker takes it."""
    if isinstance(node, ast.Import):
        yield from ((alias.name, "") for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from ((node.module or "", alias.name) for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports_of(child)


def height_of(module: str) -> int:
    holds = [f"{module}.".startswith(f"sprat.{part}.") for part in PYTHON_PARTS]
    return [*holds, True].index(True)


def import_faults(python: Path) -> Iterator[str]:
    """Any part may import `sprat` itself, to reach the extension or to call a function later."""
    paths = {
        ".".join(path.relative_to(python).with_suffix("").parts).removesuffix(".__init__"): path
        for path in sorted((python / "sprat").rglob("*.py"))
    }
    uses: dict[str, set[str]] = {}
    for module, path in paths.items():
        imports = imports_of(ast.parse(path.read_text()))
        named = {f"{home}.{name}" if f"{home}.{name}" in paths else home for home, name in imports}
        uses[module] = named & paths.keys() - {"sprat", module}
        for used in sorted(uses[module]):
            if height_of(used) > height_of(module):
                yield f"{path}: {module} may not import {used}"
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        yield f"an import circle: {', '.join(error.args[1])}"


def faults(root: Path) -> Iterator[str]:
    for folder in sorted((root / "src").iterdir()):
        if folder.is_dir() and f"src/{folder.name}" not in LAYERS:
            yield f"{folder}: not a known layer"
    for layer in LAYERS:
        for path in sorted((root / layer).rglob("*.[ch]pp")):
            yield from cpp_faults(path, layer)
    for path in sorted((root / "python/sprat").rglob("*.py")):
        if not any(path.is_relative_to(root / "python/sprat" / name) for name in OPTIONAL_MODULES):
            yield from python_faults(path)
    yield from import_faults(root / "python")


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).parents[1])) or None)
