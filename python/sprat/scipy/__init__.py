"""Running an unchanged program that uses `scipy.sparse` on sprat."""

from __future__ import annotations

from sprat._accelerate import Acceleration, Report, Switch
from sprat.scipy._methods import replacements

__all__ = ["accelerate", "report", "restore"]

_SWITCH = Switch(replacements)


def accelerate() -> Acceleration:
    """Run the products, conversions, sorts, sums and indexing of SciPy's CSR and CSC on sprat.

    It holds for the whole process, until `restore()`. Operands and results are SciPy's own, under
    its rules. Whatever is not recognised, or would be no faster, runs as before.
    """
    return _SWITCH.turn_on()


def restore() -> None:
    """Undo `accelerate()`, if it holds."""
    _SWITCH.turn_off()


def report() -> Report:
    """What the latest `accelerate()` has taken over, and what fell back and why. Experimental."""
    return _SWITCH.report
