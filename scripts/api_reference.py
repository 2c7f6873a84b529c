"""Writes docs/api.md from the package's signatures and docstrings. A test keeps it current."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import torch

import sprat
import sprat.scipy
import sprat.torch

PUBLIC = vars(sprat)["__all__"]
PAGE = Path(__file__).parents[1] / "docs/api.md"
HEAD = """\
# API reference

Every name in `sprat`, `sprat.torch` and `sprat.scipy`, from its docstring.
[Sharded graphs](distributed.md) and [torch_scatter and torch_sparse](extensions.md) have their own
pages. [Arrays and settings](arrays.md) has the rules that the functions share.
[`sprat.torch`](pytorch.md) has `sprat`'s names on torch tensors. Its tensors also have
`device`, `size`, `dim`, `clone`, `detach`, `requires_grad`, `requires_grad_`, `resize_as_`, `float`
and its like, `to` a device or a dtype, and [PyTorch's spellings](torch-sparse.md). For
C++, the headers in [`include/sprat`](../include/sprat) are the reference.

All of these are stable: a program that uses them keeps working in later releases. Only
`sprat.torch.distributed`, the form of `accelerate`'s report and `sprat/gradients.hpp` may change.
"""
AREAS = {
    "[Gather and scatter](scatter.md#gather-and-scatter)": ["_scatter"],
    "[Groups and edges](scatter.md#groups)": ["_groups", "_edges"],
    "[Edge values](messages.md#on-numpy-arrays-and-in-c)": ["_value"],
    "[Sampling](sampling.md)": ["_sampling"],
    "[Making and joining sparse tensors](sparse.md)": ["_construct", "_make", "_join"],
    "[`SparseTensor`](sparse.md#using-one)": ["_tensor"],
    "[Elementwise](math.md#elementwise)": ["_binary", "_compare", "_unary"],
    "[Reductions and products](math.md#reductions)": ["_reductions", "_products"],
    "[Files](files.md)": ["_files"],
    "[Settings](arrays.md#settings)": ["_runtime"],
}
LAYERS = {
    "[Only in `sprat.torch`](pytorch.md)": sprat.torch,
    "[`sprat.scipy`](scipy.md)": sprat.scipy,
}


class Entry(NamedTuple):
    name: str
    parameters: str
    doc: str


def home(thing: Any) -> str:
    """A class gives its module as the package, so that pickles name no private one."""
    owner = thing.__init__ if thing.__module__ == "sprat" else thing
    return str(owner.__module__.rpartition(".")[2])


def signature(function: Any) -> str:
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return str(inspect.Signature(bare)).replace("'", '"')


def entries(name: str, thing: Any) -> Iterator[Entry]:
    is_plain = isinstance(thing, property) or (inspect.isclass(thing) and issubclass(thing, dict))
    is_plain |= thing in (sprat.EdgeValue, sprat.Sample)
    if thing is not sprat.SparseTensor:
        yield Entry(name, "" if is_plain else signature(thing), inspect.getdoc(thing) or "")
    if inspect.isclass(thing) and not is_plain:
        for member in dict.fromkeys(name for owner in thing.__mro__ for name in vars(owner)):
            is_pytorchs = issubclass(thing, torch.nn.Module) and hasattr(torch.nn.Module, member)
            if not member.startswith("_") and not is_pytorchs:
                yield from entries(f"{name}.{member}", getattr(thing, member))


def areas() -> dict[str, list[Entry]]:
    left = {name: getattr(sprat, name) for name in PUBLIC}
    codes = {name: getattr(thing, "__code__", None) for name, thing in left.items()}
    unary = [name for name, code in codes.items() if code is codes["abs"]]
    found: dict[str, list[Entry]] = {title: [] for title in AREAS}
    for title, modules in AREAS.items():
        for module in modules:
            for name in [name for name in left if home(left[name]) == module]:
                thing = left.pop(name)
                found[title] += [] if name in unary else entries(name, thing)
        if "_unary" in modules:
            names = ", ".join(f"`{name}`" for name in unary)
            found[title] += [Entry("f", signature(sprat.abs), f"On each stored value: {names}.")]
    if left:
        raise LookupError(f"no area has {list(left)}")
    for title, package in LAYERS.items():
        own = [name for name in package.__all__ if name not in PUBLIC]
        found[title] = [entry for name in own for entry in entries(name, getattr(package, name))]
    return found


def page() -> str:
    """A line for each name."""
    lines = [HEAD]
    for title, listed in areas().items():
        lines += [f"## {title}\n", "| | |", "|---|---|"]
        for name, parameters, doc in listed:
            summary = " ".join(doc.partition("\n\n")[0].split()).replace("|", "\\|")
            call = re.sub(r"^\w+\.", ".", name) + parameters
            lines += [f"| `{call}` | {summary} |"]
        lines += [""]
    return "\n".join(lines)


def full_page() -> str:
    """For the site: each name's whole docstring."""
    parts = [HEAD]
    for title, listed in areas().items():
        parts += [f"## {title}"]
        for name, parameters, doc in listed:
            parts += [f"### {name}", f"```python\n{name}{parameters}\n```", doc]
    return "\n\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page())
