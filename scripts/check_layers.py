"""Checks that each layer of the code uses only those beneath it. See docs/architecture.md."""

import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From the bottom up, with the prefix by which each layer's headers are included.
LAYERS = {
    "include/sprat": "sprat",
    "src/core": "core",
    "src/kernels": "kernels",
    "src/dense": "dense",
    "src/indexing": "indexing",
    "src/sparse": "sparse",
    "src/math": "math",
    "src/io": "io",
    "python/bindings": None,
}
# A public header belongs to the layer that implements it, and lower ones may not use it.
PUBLIC_HEADERS = {
    "sprat/edges.hpp": "src/indexing",
    "sprat/groups.hpp": "src/indexing",
    "sprat/scatter.hpp": "src/indexing",
    "sprat/construct.hpp": "src/sparse",
    "sprat/selection.hpp": "src/sparse",
    "sprat/sparse.hpp": "src/sparse",
    "sprat/elementwise.hpp": "src/math",
    "sprat/gradients.hpp": "src/math",
    "sprat/products.hpp": "src/math",
    "sprat/reductions.hpp": "src/math",
    "sprat/io.hpp": "src/io",
    "sprat/sprat.hpp": "python/bindings",
}
# Outside code, and the one layer that may use it.
CONFINED = {
    r"#\s*include\s*<(hwy/|\w*intrin\.h|arm_neon\.h)": "src/kernels",
    r"#\s*(include\s*<omp\.h|pragma\s+omp)": "src/core",
    r"#\s*include\s*<zlib\.h": "src/io",
    r"#\s*include\s*<(nanobind/|numpy/|Python\.h)": "python/bindings",
}
OPTIONAL_MODULES = {"torch", "scipy"}


def cpp_faults(path: Path, layer: str) -> Iterator[str]:
    order = list(LAYERS)
    by_prefix = {prefix: folder for folder, prefix in LAYERS.items()}
    for number, line in enumerate(path.read_text().splitlines(), 1):
        for pattern, home in CONFINED.items():
            if layer != home and re.match(pattern, line):
                yield f"{path}:{number}: only {home} may have {line}"
        if not (include := re.match(r'#\s*include\s*["<]((\w+|\.\.)/.*)[">]', line)):
            continue
        used = by_prefix.get(include[2], layer)
        if layer != order[0]:
            used = PUBLIC_HEADERS.get(include[1], used)
        if include[2] == ".." or order.index(used) > order.index(layer):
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


def faults(root: Path) -> Iterator[str]:
    for folder in sorted((root / "src").iterdir()):
        if folder.is_dir() and f"src/{folder.name}" not in LAYERS:
            yield f"{folder}: not a known layer"
    for layer in LAYERS:
        for path in sorted((root / layer).rglob("*.[ch]pp")):
            yield from cpp_faults(path, layer)
    for path in sorted((root / "python/sprat").glob("*.py")):
        yield from python_faults(path)


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).parents[1])) or None)
