"""From the steps of an edge program to one Triton function, which a sink's kernel inlines."""

from __future__ import annotations

import functools
import hashlib
import linecache
from typing import Any, TypeAlias

import triton

from sprat.torch._backends.triton import formulas

Step: TypeAlias = tuple[Any, ...]
"""An opcode and the numbers of its inputs, or one of `_Writer`'s methods and its arguments."""

_HEAD = "def formula(operands, p, group, first, f, is_live, dtype: tl.constexpr):"
_BUILT_IN = "abs ceil cos erf exp floor log sin"
_OWN = "asin asinh atan atanh bfloat16 expm1 float16 log1p sign sinh sqrt tanh trunc"
_OPCODES = {
    **{name: f"tl.{name}({{0}})" for name in _BUILT_IN.split()},
    **{name: f"{name}({{0}})" for name in _OWN.split()},
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "div": "div({0}, {1})",
    "less": "({0} < {1}).to(dtype)",
    "less_equal": "({0} <= {1}).to(dtype)",
    "equal": "({0} == {1}).to(dtype)",
    "maximum": "tl.where(({0} > {1}) | ({0} != {0}), {0}, {1})",
    "minimum": "tl.where(({0} < {1}) | ({0} != {0}), {0}, {1})",
    "relu": "tl.where({0} < 0, 0, {0})",
    "sigmoid": "1 / (1 + tl.exp(-{0}))",
    "where": "tl.where({0} != 0, {1}, {2})",
}


@functools.lru_cache(4096)
def formula_of(steps: tuple[Step, ...]) -> Any:
    """It reads the operands in the order of the steps, and an index before its rows."""
    writer = _Writer()
    body = [f"x{i} = {writer.line(*step)}" for i, step in enumerate(steps)]
    source = "\n    ".join([_HEAD, *body, f"return x{len(steps) - 1}"]) + "\n"
    # Triton reads a function's source, so that is put where a file's would be.
    name = f"<edge program {hashlib.sha256(source.encode()).hexdigest()[:16]}>"
    linecache.cache[name] = len(source), None, source.splitlines(True), name
    scope = dict(vars(formulas))
    exec(compile(source, name, "exec", dont_inherit=True), scope)
    return triton.jit(scope["formula"])


class _Writer:
    def __init__(self) -> None:
        self._taken = 0

    def line(self, name: str, *arguments: Any) -> str:
        if name in _OPCODES:
            return _OPCODES[name].format(*(f"x{i}" for i in arguments))
        line: str = getattr(self, name)(*arguments)
        return line

    def constant(self) -> str:
        return f"constant({self._operand(1)}[0], dtype)"

    def load(self, by: str, run: int | None) -> str:
        """A column serves a run of that many features, or all of them."""
        column = "p * 0" if run is None else "f" if run == 1 else f"first // {run}"
        return f"{self._elements(by, column)}.to(dtype)"

    def load_by_table(self, by: str) -> str:
        return f"{self._elements(by, f'entries({self._operand(2)}, f, is_live)')}.to(dtype)"

    def is_named(self, by: str) -> str:
        own = self._row(by)
        return f"({self._elements('index', 'f')} == {own}).to(dtype)"

    def _elements(self, by: str, column: str) -> str:
        row = self._row(by)
        return f"elements({self._operand(4)}, {row}, {column}, is_live)"

    def _row(self, by: str) -> str:
        if by == "index":
            return f"entries({self._operand(2)}, p, is_live)"
        return {"position": "p", "group": "group", "all": "p * 0"}[by]

    def _operand(self, parts: int) -> str:
        """They lie end to end, since Triton 3.6 loses a stride of 1 in a tuple within another."""
        self._taken += parts
        return f"operands[{self._taken - parts}:{self._taken}]"
