"""The state that a pickled tensor holds. Every version that was released must go on loading."""

from __future__ import annotations

from typing import Any

from sprat import _core
from sprat._arguments import as_array

VERSION = 1


def state_of(tensor: _core.SparseTensor) -> dict[str, Any]:
    values = tensor.values
    return {
        "version": VERSION,
        "layout": tensor.layout,
        "shape": tensor.shape,
        "indptr": None if tensor.layout == "coo" else tensor.indptr,
        "indices": tensor.indices,
        "values": values if values.flags.writeable else values.copy(),
    }


def restored(state: dict[str, Any]) -> _core.SparseTensor:
    """The indices are checked again, since the bytes may have been damaged."""
    if state["version"] != VERSION:
        raise ValueError(
            f"this SparseTensor was pickled in format {state['version']}, "
            f"but this sprat reads only format {VERSION}; upgrade it"
        )
    layout, shape = state["layout"], state["shape"]
    indices, values = (as_array(state[key], f"pickle: {key}") for key in ("indices", "values"))
    if layout == "coo":
        return _core.coo(indices, values, shape, None, True)
    indptr = as_array(state["indptr"], "pickle: indptr")
    return _core.compressed(
        layout, indptr, indices, values, shape, None, check=True, borrow=False, canonicalize=False
    )
