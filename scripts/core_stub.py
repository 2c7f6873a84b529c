"""Writes `_core.pyi` from the signatures of the extension."""

import ast
import functools
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from nanobind.stubgen import StubGen

from sprat import _core

STUB = Path(__file__).parents[1] / "python/sprat/_core.pyi"
HEAD = "# Written by `make docs`, from the bindings.\n"


def alternatives(annotation: ast.expr | None) -> Iterator[str]:
    if isinstance(annotation, ast.BinOp):
        yield from (*alternatives(annotation.left), *alternatives(annotation.right))
    elif annotation is not None:
        yield ast.unparse(annotation)


def union(a: ast.expr | None, b: ast.expr | None) -> ast.expr:
    names = dict.fromkeys([*alternatives(a), *alternatives(b)])
    return ast.parse(" | ".join(sorted(names, key="None".__eq__)), mode="eval").body


def merged(first: ast.stmt, other: ast.stmt) -> ast.stmt:
    """Of two overloads. The package passes either kind of operand, and leaves the choice to C++."""
    assert isinstance(first, ast.FunctionDef)
    assert isinstance(other, ast.FunctionDef)
    for own, more in zip(first.args.args, other.args.args, strict=True):
        own.annotation = union(own.annotation, more.annotation)
    first.returns, first.decorator_list = union(first.returns, other.returns), []
    return first


def stub() -> ast.Module:
    generator = StubGen(_core, include_docstrings=False, include_private=True)
    generator.put(_core)
    text: str = generator.get().replace("import overload\n", "import Any\n")
    tree = ast.parse(re.sub(r"-> (object|dict):", "-> Any:", text))  # C++ does not say what kind
    by_name = itertools.groupby(tree.body, lambda node: getattr(node, "name", node))
    tree.body = [functools.reduce(merged, overloads) for _, overloads in by_name]
    return tree


if __name__ == "__main__":
    STUB.write_text(HEAD + ast.unparse(stub()) + "\n")
