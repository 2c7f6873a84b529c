"""What PyTorch's `accelerate()` and SciPy's share: the switch, the report and replaced methods."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from sprat._known import KNOWN

Wrap = Callable[[Any], Any]
"""From the function that stands there to the one that is to."""


@dataclass
class Report:
    """The calls since `accelerate()`. It is experimental, and its form may change."""

    taken: Counter[str] = field(default_factory=Counter)
    """Those that ran on sprat, by operator or layer."""
    fell_back: Counter[tuple[str, str]] = field(default_factory=Counter)
    """Those that ran as before, by operator or layer, and reason."""

    def __str__(self) -> str:
        lines = [f"{calls:>8}  {name}: on sprat" for name, calls in sorted(self.taken.items())]
        lines += [
            f"{calls:>8}  {name}: as before ({why})"
            for (name, why), calls in sorted(self.fell_back.items())
        ]
        return "\n".join(lines) or "no calls yet"


class UnsuitedError(Exception):
    """A call is to run as before. The message says why, for the report."""


class Acceleration:
    """What `accelerate` gives. Leaving its `with` block undoes it, if that call began it."""

    def __init__(self, report: Report, undo: Callable[[], None]) -> None:
        self.report = report
        self._undo = undo

    def __enter__(self) -> Report:
        return self.report

    def __exit__(self, *_: object) -> None:
        self._undo()


class Switch:
    """Holds some parts, each of which puts sprat in another library while it is entered."""

    def __init__(
        self, parts: Callable[[Report], Iterable[contextlib.AbstractContextManager[None]]]
    ) -> None:
        self.report = Report()
        self._parts = parts
        self._undo: contextlib.ExitStack | None = None

    def turn_on(self) -> Acceleration:
        if self._undo is not None:
            return Acceleration(self.report, lambda: None)
        self.report = Report()
        with contextlib.ExitStack() as undo:
            undo.callback(KNOWN.clear)
            for part in self._parts(self.report):
                undo.enter_context(part)
            self._undo = undo.pop_all()
        return Acceleration(self.report, self.turn_off)

    def turn_off(self) -> None:
        undo, self._undo = self._undo, None
        if undo is not None:
            undo.close()


@contextlib.contextmanager
def assigned(module: Any, **values: Any) -> Iterator[None]:
    """It has those attributes for the while, whether or not it had them."""
    own = vars(module)
    before = {name: own[name] for name in values if name in own}
    own.update(values)
    try:
        yield
    finally:
        for name in values:
            own.pop(name, None)
        own.update(before)


@contextlib.contextmanager
def replaced(owner: Any, name: str, wrap: Wrap) -> Iterator[None]:
    """A method that is inherited is looked up at each call, since its owner may replace it."""

    def inherited(self: Any, /, *arguments: Any, **options: Any) -> Any:
        order = type(self) if isinstance(self, owner) else owner
        return getattr(super(owner, order), name)(self, *arguments, **options)

    own = vars(owner).get(name)
    wrapper = wrap(own or inherited)
    if own is None:  # where pickle will look for it
        wrapper.__module__, wrapper.__qualname__ = owner.__module__, f"{owner.__qualname__}.{name}"
    setattr(owner, name, wrapper)
    try:
        yield
    finally:
        if vars(owner).get(name) is wrapper:
            delattr(owner, name) if own is None else setattr(owner, name, own)
