"""`_core.pyi` says what the extension has."""

import ast
import re
from pathlib import Path

import pytest

from sprat import _core

STUB = ast.parse(Path(_core.__file__).with_name("_core.pyi").read_text()).body
CLASSES = {node.name: node.body for node in STUB if isinstance(node, ast.ClassDef)}
SCOPES = {"_core": (_core, STUB)} | {
    name: (getattr(_core, name), body) for name, body in CLASSES.items() if name[0] != "_"
}


def parameters(function):
    return [each.arg for each in (*function.args.posonlyargs, *function.args.args)]


@pytest.mark.parametrize(("owner", "body"), SCOPES.values(), ids=SCOPES)
def test_names_and_parameters(owner, body):
    functions = [node for node in body if isinstance(node, ast.FunctionDef)]
    declared = {node.name for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    declared |= {node.target.id for node in body if isinstance(node, ast.AnnAssign)}
    declared |= {node.targets[0].id for node in body if isinstance(node, ast.Assign)}
    assert {name for name in vars(owner) if name[0] != "_"} <= declared

    wrong = {}
    for function in functions:
        signatures = getattr(getattr(owner, function.name), "__nb_signature__", ())
        bound = [re.findall(r"(?:\(|, )(self|\w+(?=:))", text) for text, *_ in signatures]
        if bound and parameters(function) not in bound:
            wrong[function.name] = bound
    assert wrong == {}
