"""Runs a function on the core and on the Triton kernels, and records which kernels those were."""

import contextlib
import hashlib
import os
import pickle
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
import triton.language as tl

from reference import ROOT
from sprat.torch import _backends
from sprat.torch._backends import triton as backend
from sprat.torch._backends.triton import program
from sprat.torch._backends.triton.launches import WARP, Address

DEVICE = "cpu" if os.environ.get("TRITON_INTERPRET") == "1" else "cuda"
ON_A_GPU = pytest.mark.skipif(DEVICE != "cuda", reason="it needs a real GPU")
_STEPS = {}


@contextlib.contextmanager
def on_triton():
    """Gives the names of the kernels that compute. On a GPU they need no asking for."""
    names, launch, formula_of = [], program.launch, program.formula_of

    def watched(kernel, grid, arguments, *constants):
        name = kernel.fn.__name__
        names.extend({name} - {"assert_within"})
        if folder := os.environ.get("SPRAT_LAUNCHES"):
            examples = tuple(example for _, example in arguments)
            threads = WARP * grid.warps * grid.shared
            _record(Path(folder), name, grid.warps, _plain((*examples, *constants, threads)))
        with np.errstate(all="ignore"):
            launch(kernel, grid, arguments, *constants)

    def remembered(steps):
        _STEPS[id(formula := formula_of(steps))] = steps
        return formula

    _backends.backend_for(torch.empty(0, device=DEVICE))  # whose first call tries a kernel out
    with (
        mock.patch.dict(_backends.BY_DEVICE, {-1: backend} if DEVICE == "cpu" else {}),
        mock.patch.multiple(program, launch=watched, formula_of=remembered),
    ):
        yield names


def _plain(x):
    """As `compile_launches.py` reads it."""
    if isinstance(x, tuple):
        return tuple(map(_plain, x))
    if isinstance(x, Address):
        return {"tensor": str(x.dtype).removeprefix("torch."), "is_aligned": x.is_aligned}
    if isinstance(x, tl.constexpr):
        return {"constant": x.value}
    if isinstance(x, tl.dtype):
        return {"dtype": x.name}
    return {"formula": _STEPS[id(x)]} if id(x) in _STEPS else x


def _record(folder, *launch):
    data = pickle.dumps(launch)
    (folder / hashlib.sha256(data).hexdigest()).write_bytes(data)


def outcome(function, operands, device):
    """The results and each floating-point operand's gradient, on the CPU."""
    moved = [x if x is None else x.detach().to(device) for x in operands]
    leaves = [x.requires_grad_() for x in moved if x is not None and x.is_floating_point()]
    results = function(*moved)
    results = list(results) if isinstance(results, tuple | list) else [results]
    if results[0].requires_grad:
        pulls = (torch.arange(results[0].numel()) % 7 - 2).view(results[0].shape).to(results[0])
        results += torch.autograd.grad(results[0], leaves, pulls, allow_unused=True)
    return [x if x is None else x.detach().cpu() for x in results]


def assert_as_on_core(function, *operands, launches=True, **tolerances):
    expected = outcome(function, operands, "cpu")
    with on_triton() as kernels:
        found = outcome(function, operands, DEVICE)
    assert bool(kernels) == launches
    torch.testing.assert_close(found, expected, equal_nan=True, **tolerances)
    return found


@contextlib.contextmanager
def without_waiting():
    """On a GPU, PyTorch watches. In the interpreter, this watches sprat's reads of tensors."""
    if DEVICE == "cuda":
        torch.cuda.set_sync_debug_mode("error")
        try:
            yield
        finally:
            torch.cuda.set_sync_debug_mode("default")
        return

    def watched(name):
        stock = getattr(torch.Tensor, name)

        def method(*arguments, **options):
            caller = sys._getframe(1).f_code
            assert not Path(caller.co_filename).is_relative_to(ROOT / "python"), (name, caller)
            return stock(*arguments, **options)

        return method

    reads = "item tolist numpy cpu nonzero bincount unique __bool__ __int__ __float__ __index__"
    with mock.patch.multiple(torch.Tensor, **{name: watched(name) for name in reads.split()}):
        yield
