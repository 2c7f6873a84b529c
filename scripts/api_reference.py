"""Writes docs/api.md from the package's signatures and docstrings. A test keeps it current."""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sprat

PAGE = Path(__file__).parents[1] / "docs/api.md"
HEAD = """\
# API reference

Every name in `sprat`. `help()` gives each one's arguments, and [Arrays and settings](arrays.md) the
rules that they share. [`sprat.torch`](pytorch.md) has the same names on torch tensors, and adds
`accelerate`, `restore`, `report`, `from_edge_index` and `SparseBuffer`. Its tensors also have
`device`, `size`, `dim`, `clone`, `detach`, `requires_grad`, `requires_grad_`, `resize_as_`, `float`
and its like, `to` a device or a dtype, and [PyTorch's spellings](torch-sparse.md).
[`sprat.scipy`](scipy.md) has only `accelerate`, `restore` and `report`. For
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


def home(thing: Any) -> str:
    """A class gives its module as the package, so that pickles name no private one."""
    owner = thing.__init__ if thing.__module__ == "sprat" else thing
    return str(owner.__module__.rpartition(".")[2])


def signature(function: Any) -> str:
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return str(inspect.Signature(bare)).replace("'", '"')


def summary(thing: Any) -> str:
    return " ".join((inspect.getdoc(thing) or "").partition("\n\n")[0].split()).replace("|", "\\|")


def entries(name: str, thing: Any) -> Iterator[tuple[str, str]]:
    is_plain = isinstance(thing, property) or (inspect.isclass(thing) and issubclass(thing, dict))
    is_plain |= thing in (sprat.EdgeValue, sprat.Sample)
    if thing is not sprat.SparseTensor:
        yield name + ("" if is_plain else signature(thing)), summary(thing)
    if inspect.isclass(thing) and not is_plain:
        for member in [name for owner in thing.__mro__ for name in vars(owner)]:
            if not member.startswith("_"):
                yield from entries(f".{member}", getattr(thing, member))


def page() -> str:
    lines, left = [HEAD], {name: getattr(sprat, name) for name in sprat.__all__}
    codes = {name: getattr(thing, "__code__", None) for name, thing in left.items()}
    unary = [name for name, code in codes.items() if code is codes["abs"]]
    for title, modules in AREAS.items():
        lines += [f"## {title}\n", "| | |", "|---|---|"]
        for module in modules:
            for name in [name for name in left if home(left[name]) == module]:
                thing = left.pop(name)
                if name not in unary:
                    lines += [f"| `{call}` | {text} |" for call, text in entries(name, thing)]
        if "_unary" in modules:
            names = ", ".join(f"`{name}`" for name in unary)
            lines += [f"| `f{signature(sprat.abs)}` | On each stored value: {names}. |"]
        lines += [""]
    if left:
        raise LookupError(f"no area has {list(left)}")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page())
