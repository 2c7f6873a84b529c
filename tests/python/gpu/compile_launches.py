"""Compiles the kernels that the tests launched in the interpreter, for real GPUs. It needs none.

A launch is compiled if it is the first with its formula, or with its dtypes and its vector.
"""

import multiprocessing
import pickle
import sys
from pathlib import Path

import torch
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

from sprat.torch._backends.triton import formulas, kernels, launches, source

TARGETS = [GPUTarget("cuda", 80, 32), GPUTarget("cuda", 90, 32), GPUTarget("hip", "gfx942", 64)]


class Driver:
    """All that Triton asks of one, short of a launch."""

    def __init__(self, device):
        self.get_current_device = lambda: device
        self.get_current_target = lambda: TARGETS[device]
        self.get_current_stream = lambda _: 0


def restored(x):
    if isinstance(x, tuple):
        return tuple(map(restored, x))
    match x:
        case {"tensor": name, "is_aligned": is_aligned}:
            return launches.Address(getattr(torch, name), None, is_aligned)
        case {"constant": number}:
            return tl.constexpr(number)
        case {"dtype": name}:
            return tl.dtype(name)
        case {"formula": steps}:
            return source.formula_of(steps)
    return x


def compile_for_every_target(launch):
    name, warps, arguments = launch
    for device, target in enumerate(TARGETS):
        options = launches.options(warps, target.backend == "cuda")
        triton.runtime.driver.set_active(Driver(device))
        try:
            built = getattr(kernels, name).warmup(*restored(arguments), grid=(1,), **options)
        except Exception as error:  # Triton's errors do not cross between processes
            raise RuntimeError(f"{target}: {launch}") from error
        assert built.asm.get("cubin") or built.asm["hsaco"]
        assert "atomic" not in built.asm["ttir"]


def leaves(x):
    if isinstance(x, tuple):
        return [leaf for each in x for leaf in leaves(each)]
    return [x]


def distinct(recorded):
    seen = set()
    for name, warps, arguments in recorded:
        named = [str(x) for x in leaves(arguments) if not isinstance(x, int)]
        formula = [x for x in named if "formula" in x or "dtype" in x or "{" not in x]
        halves = {x for x in named if "float16" in x and "tensor" in x}
        is_wide = any(x >= 2**31 for x in leaves(arguments[0]) if isinstance(x, int))
        keys = {(name, *formula), (name, *sorted(halves), str(arguments[-2]), is_wide)}
        if not keys <= seen:
            seen |= keys
            yield name, warps, arguments


if __name__ == "__main__":
    chosen = [
        *distinct(pickle.loads(path.read_bytes()) for path in sorted(Path(sys.argv[1]).iterdir()))
    ]
    every = {name for name in vars(kernels) if name[0] != "_"} - {*vars(formulas)}
    assert {name for name, *_ in chosen} == every
    with multiprocessing.Pool() as pool:
        for _ in pool.imap_unordered(compile_for_every_target, chosen):
            print(end=".", flush=True)
    print(f"\n{len(chosen)} kernels compile for", ", ".join(str(each.arch) for each in TARGETS))
