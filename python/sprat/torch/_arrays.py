"""Where edge values keep their rows: in arrays for the core, or in tensors for a GPU's programs."""

from __future__ import annotations

import contextlib
import dataclasses
import threading
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from sprat import _core
from sprat._message._arrays import Arrays
from sprat._message._ends import End, known_end
from sprat._thresholds import FUSED_ELEMENTS, GPU_FUSED_ELEMENTS, Threshold
from sprat.torch import _compat
from sprat.torch._backends import backend_for
from sprat.torch._bridge import index_dtype_for, to_array, to_fresh_array, to_numpy_dtype, to_tensor
from sprat.torch._loans import borrowed
from sprat.torch._shapes import along


@dataclasses.dataclass(frozen=True)
class TensorArrays(Arrays):
    """The core's, with the ways between them and tensors on the CPU."""

    device: torch.device
    fused_elements: ClassVar[Threshold] = FUSED_ELEMENTS

    def dtype_of(self, dtype: torch.dtype) -> Any:
        return to_numpy_dtype(dtype)

    def of(self, x: Tensor) -> Any:
        """The same memory."""
        return to_array(x)

    def fresh(self, shape: Sequence[int], dtype: torch.dtype) -> Tensor:
        """An empty tensor, on PyTorch's memory, in huge pages."""
        result = torch.empty(shape, dtype=dtype, device=self.device)
        to_fresh_array(result)
        return result

    def tensor(self, x: Any) -> Tensor:
        """The same memory."""
        return to_tensor(_core.unlocked(x))

    def is_at_hand(self, x: Tensor) -> bool:
        """Whether reading an element makes nobody wait."""
        return True

    def snapshot(self, x: Tensor, is_large: bool = False) -> Any:
        """Its elements as they are now, contiguous. A large one is copied only on a write."""
        lent = borrowed(x) if is_large and x.is_contiguous() else None
        if lent is None:  # the core's huge pages make a gather of its rows faster
            copy = _core.empty(tuple(x.shape), to_numpy_dtype(x.dtype))
            with _compat.lasting():
                to_tensor(copy).copy_(x.detach())
            return copy
        address, owner = lent
        return _core.view_at(address, to_numpy_dtype(x.dtype), x.shape, x.stride(), owner)

    def matmul(self, a: Any, b: Any, out: Any = None) -> Any:
        """On PyTorch's threads. With an `out`, autocast leaves it alone."""
        with _compat.lasting():
            out = self.empty(a.shape[0], b.shape[1], a.dtype) if out is None else out
            torch.mm(self.tensor(a), self.tensor(b), out=self.tensor(out))
        return out

    def end(self, index: Tensor, size: int) -> End:
        """Of an index whose structure has been checked, though perhaps not against this size."""
        return End(to_array(index.clone()), size)

    def known_end(self, index: Tensor, size: int) -> End | None:
        """The one that was made from an equal index, if it lives. None if that is out of range."""
        return known_end(to_array(index), size)

    def where_sent(self, end: End, dim: int, sent: Tensor, others: Tensor, out: Tensor) -> Tensor:
        """The few rows that were sent nothing are put back, since `torch.where` is scalar."""
        unsent = to_tensor(np.flatnonzero(end.counts() == 0))
        kept = others.index_select(dim, unsent)
        return out.copy_(sent).index_copy_(dim, unsent, kept)


@dataclasses.dataclass(frozen=True)
class _OnDevice(TensorArrays):
    """The tensors themselves. Nothing here reads one on the host, which would wait for it."""

    backend: Any
    fused_elements: ClassVar[Threshold] = GPU_FUSED_ELEMENTS
    has_products: ClassVar[bool] = False
    are_on_host: ClassVar[bool] = False

    def dtype_of(self, dtype: torch.dtype) -> Any:
        return dtype

    def of(self, x: Tensor) -> Any:
        return x.detach()

    def fresh(self, shape: Sequence[int], dtype: torch.dtype) -> Tensor:
        return torch.empty(shape, dtype=dtype, device=self.device)

    def tensor(self, x: Any) -> Tensor:
        return x

    def is_at_hand(self, x: Tensor) -> bool:
        return x.device != self.device

    def snapshot(self, x: Tensor, is_large: bool = False) -> Any:
        with _compat.lasting():
            return x.detach().clone(memory_format=torch.contiguous_format)

    def empty(self, rows: int, width: int, dtype: Any) -> Any:
        with _compat.lasting():
            return torch.empty(rows, width, dtype=dtype, device=self.device)

    def cast(self, x: Any, dtype: Any) -> Any:
        return x.to(dtype)

    def table(self, numbers: Any) -> Any:
        return self.backend.on_device(numbers, self.device)

    def program(self, dtype: Any, edges: int, width: int) -> Any:
        return self.backend.Program(dtype, edges, width)

    def is_known_finite(self, x: Any) -> bool:
        return False

    def zero_unsent(self, rows: Any, end: End) -> Any:
        return rows.where(end.counts()[:, None] > 0, 0)

    def where_sent(self, end: End, dim: int, sent: Tensor, others: Tensor, out: Tensor) -> Tensor:
        return torch.where(along(self.tensor(end.counts()), dim, out) > 0, sent, others, out=out)

    def end(self, index: Tensor, size: int) -> End:
        return _DeviceEnd(self.backend, index, size)

    def known_end(self, index: Tensor, size: int) -> End | None:
        """Its contents cannot be compared, so it is known by its memory, within `one_graph`."""
        ends = _KNOWN.ends
        if ends is None or index.is_inference():
            return self.end(index, size)
        memory = self.device, index.data_ptr(), len(index), index.stride(), index.dtype
        key = *memory, _compat.version_of(index), size
        if key not in ends:
            ends[key] = self.end(index, size), index  # whose address no other may now take
        return ends[key][0]


class _DeviceEnd(End):
    def __init__(self, backend: Any, index: Tensor, size: int) -> None:
        with _compat.lasting():
            own: Any = index.new_empty(index.shape, dtype=index_dtype_for(size))
        backend.assert_within(index, size, own)
        super().__init__(own, size)
        self._backend = backend

    def counts(self) -> Any:
        offsets = self.sorted()[0]
        return offsets[1:] - offsets[:-1]

    def _sort(self) -> Any:
        with _compat.lasting():
            return self._backend.sorted_index(self.index, self.size)

    def _select(self, index: Any, order: Any) -> Any:
        with _compat.lasting():
            return index.take(order)


class _Known(threading.local):
    ends: dict[Hashable, tuple[End, Tensor]] | None = None


@contextlib.contextmanager
def one_graph() -> Iterator[None]:
    """A layer's call. Between calls, programs write to an index in ways that leave its version."""
    outer, _KNOWN.ends = _KNOWN.ends, {}
    try:
        yield
    finally:
        _KNOWN.ends = outer


_KNOWN = _Known()
ON_CORE = TensorArrays(torch.device("cpu"))


def arrays_for(x: Tensor) -> TensorArrays | None:
    """None if nothing runs edge programs on its device."""
    backend = backend_for(x)
    if hasattr(backend, "Program"):
        return _OnDevice(x.device, backend)
    return ON_CORE if x.is_cpu else None


def arrays_of(end: End) -> TensorArrays:
    index: Any = end.index
    return _OnDevice(index.device, end._backend) if isinstance(end, _DeviceEnd) else ON_CORE
