"""The libraries that sprat races. Each is None if it is not installed."""

import importlib
import importlib.metadata
import os
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np

# MKL's own OpenMP runtime would fight the spinning threads of the one that the others share.
os.environ.setdefault("MKL_THREADING_LAYER", "GNU")
for _library in Path(sys.prefix, "lib").glob("libmkl_rt.so*"):
    os.environ.setdefault("MKL_RT", str(_library))
warnings.filterwarnings("ignore", message="Sparse (CSR|CSC|invariant)|index_reduce")


def _optional(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


torch = _optional("torch")
mkl = _optional("sparse_dot_mkl")


def versions() -> dict[str, str | None]:
    """The version of each peer, or None for one that is missing."""
    return {
        "torch": torch and torch.__version__,
        "mkl": mkl and mkl.mkl_get_version_string().partition("Version ")[2].split()[0],
        "scipy": importlib.metadata.version("scipy"),
        "numpy": np.__version__,
    }


def set_threads(threads: int) -> None:
    if torch:
        torch.set_num_threads(threads)
    if mkl:
        mkl.mkl_set_num_threads(threads)


def tensor(array: Any) -> Any:
    """The same memory as a torch tensor."""
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)
