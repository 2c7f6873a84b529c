"""Running an unchanged program on sprat."""

from __future__ import annotations

import contextlib
import importlib.util

from sprat._known import KNOWN
from sprat.torch._accelerate import _aten, _masked, _sparse
from sprat.torch._accelerate._report import Report


class Acceleration:
    """What `accelerate` gives. Leaving its `with` block undoes it, if that call began it."""

    def __init__(self, report: Report, is_outermost: bool) -> None:
        self.report = report
        self._is_outermost = is_outermost

    def __enter__(self) -> Report:
        return self.report

    def __exit__(self, *_: object) -> None:
        if self._is_outermost:
            restore()


class _State:
    undo: contextlib.ExitStack | None = None
    report = Report()


def accelerate() -> Acceleration:
    """Run PyTorch's CPU gathers, scatters and sparse operators, and PyG's layers, on sprat.

    It holds for the whole process, until `restore()`. Whatever is not recognised, or would be no
    faster, runs as before. Call it while no other thread is using PyTorch.
    """
    if _State.undo is not None:
        return Acceleration(_State.report, is_outermost=False)
    _State.report = Report()
    with contextlib.ExitStack() as undo:
        undo.callback(KNOWN.clear)
        for part in (_aten, _sparse, _masked):
            undo.enter_context(part.overridden(_State.report))
        if importlib.util.find_spec("torch_geometric"):
            from sprat.torch._accelerate import _pyg  # noqa: PLC0415 (an optional dependency)

            undo.enter_context(_pyg.fused(_State.report))
        _State.undo = undo.pop_all()
    return Acceleration(_State.report, is_outermost=True)


def restore() -> None:
    """Undo `accelerate()`, if it holds."""
    undo, _State.undo = _State.undo, None
    if undo is not None:
        undo.close()


def report() -> Report:
    """What the latest `accelerate()` has taken over, and what fell back and why. Experimental."""
    return _State.report
