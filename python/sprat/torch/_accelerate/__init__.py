"""Running an unchanged program on sprat."""

from __future__ import annotations

import importlib.util
from collections.abc import Iterator
from contextlib import AbstractContextManager

from sprat._accelerate import Acceleration, Report, Switch
from sprat.torch._accelerate import _aten, _extensions, _gpu, _masked, _sparse


def _parts(report: Report) -> Iterator[AbstractContextManager[None]]:
    for part in (_aten, _gpu, _sparse, _masked):
        yield part.overridden(report)
    if importlib.util.find_spec("torch_geometric"):
        from sprat.torch._accelerate import _loaders, _pyg, _softmax  # noqa: PLC0415 (PyG is optional)

        yield _pyg.fused(report)
        yield _softmax.overridden(report)
        yield _loaders.sampled(report, accelerate)


_SWITCH = Switch(_parts)


def accelerate(*, extensions: bool = False) -> Acceleration:
    """Run PyTorch's gathers, scatters and sparse operators, and PyG's layers and samplers, on
    sprat. On a GPU it takes the layers and the gathers.

    It holds for the whole process, until `restore()`. Whatever is not recognised, or would be no
    faster, runs as before. Call it while no other thread is using PyTorch.

    Args:
        extensions: Also make `import torch_scatter` and `import torch_sparse` give sprat's, to PyG
            too, unless the real ones are installed. `restore()` does not undo that.
    """
    if extensions:
        _extensions.offer(imports=True)
    return _SWITCH.turn_on()


def restore() -> None:
    """Undo `accelerate()`, if it holds."""
    _SWITCH.turn_off()


def report() -> Report:
    """What the latest `accelerate()` has taken over, and what fell back and why. Experimental."""
    return _SWITCH.report
