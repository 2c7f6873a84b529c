"""The sparse tensor whose values are a torch tensor."""

from __future__ import annotations

import copy
import sys
from typing import Any, Self

import torch
from torch import Tensor

import sprat
from sprat import _spy
from sprat._arguments import Blocksize, Dims, Layout, Number, Reduce, Shape
from sprat._operators import Operators
from sprat._tensor import described
from sprat.torch import _reductions
from sprat.torch._autograd import as_sparse, attached, differentiated, lifted, lowered, pulled, take
from sprat.torch._bridge import as_dense, to_array, to_numpy_dtype, to_tensor
from sprat.torch._dynamo import TracedMatmul, uncompiled
from sprat.torch._library import needs_gradient
from sprat.torch._moves import moved
from sprat.torch._pattern import Pattern


def _fact(name: str) -> Any:
    @uncompiled
    def read(self: SparseTensor) -> Any:
        return getattr(self._bare, name)

    return property(read, doc=getattr(sprat.SparseTensor, name).__doc__)


def _indices(name: str) -> Any:
    @uncompiled
    def read(self: SparseTensor) -> Tensor:
        found = getattr(self._bare, name)
        return to_tensor((found() if callable(found) else found).copy())

    read.__doc__ = (
        f"A copy of `sprat.SparseTensor.{name}`, since a torch tensor cannot be read-only."
    )
    return read


def _reduction(name: str) -> Any:
    def method(
        self: SparseTensor,
        dim: Dims = None,
        *,
        keepdim: bool = False,
        dtype: Any = None,
        axis: Dims = None,
        out: Tensor | None = None,
    ) -> Tensor:
        if dim is not None and axis is not None:
            raise TypeError(f"{name}: give dim or axis, not both")
        return _reductions.with_zeros(name, self, axis if dim is None else dim, keepdim, dtype, out)

    method.__doc__ = getattr(sprat.SparseTensor, name).__doc__
    return method


class SparseTensor(Operators):
    """A shared pattern, and a torch tensor of `values`. Its gradient is that of the values.

    Make one with `sparse`, `csr`, `coo` or their like. Its members are those of
    `sprat.SparseTensor`, on torch tensors and dtypes.
    """

    __module__ = "sprat.torch"  # the name by which pickles know it
    __array_ufunc__ = None  # type: ignore[assignment]
    __torch_function__ = TracedMatmul()
    _functions = sys.modules["sprat.torch"]

    def __init__(self, pattern: Pattern, values: Tensor) -> None:
        if not isinstance(pattern, Pattern):
            raise TypeError("make a SparseTensor with sprat.torch.sparse, csr or coo")
        self._pattern = pattern
        self.values = values

    # Facts

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self._pattern.shape, *self.values.shape[len(self._pattern.leading) :])

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dense_dim(self) -> int:
        return self.values.dim() - len(self._pattern.leading)

    @property
    def layout(self) -> Layout:
        return self._pattern.layout

    @property
    def nnz(self) -> int:
        return self._pattern.leading[0]

    @property
    @uncompiled
    def nbytes(self) -> int:
        return self._bare.nbytes + self.values.nbytes

    @property
    def dtype(self) -> torch.dtype:
        return self.values.dtype

    @property
    @uncompiled
    def index_dtype(self) -> torch.dtype:
        return torch.int32 if self._bare.index_dtype == "int32" else torch.int64

    @property
    def requires_grad(self) -> bool:
        return self.values.requires_grad

    batch_dim = _fact("batch_dim")
    sparse_dim = _fact("sparse_dim")
    blocksize = _fact("blocksize")
    is_coalesced = _fact("is_coalesced")

    # Storage

    indptr = property(_indices("indptr"))
    indices = property(_indices("indices"))
    crow_indices = _indices("crow_indices")
    col_indices = _indices("col_indices")
    ccol_indices = _indices("ccol_indices")
    row_indices = _indices("row_indices")

    def with_values(self, values: object) -> SparseTensor:
        given, leading = as_dense(values, "with_values: values"), self._pattern.leading
        if tuple(given.shape[: len(leading)]) != leading:
            raise ValueError(
                f"with_values: values has shape {tuple(given.shape)}, but must start with {leading}"
            )
        return SparseTensor(self._pattern, given)

    def detach(self) -> SparseTensor:
        """The same pattern and memory, with no gradient."""
        return SparseTensor(self._pattern, self.values.detach())

    @uncompiled
    def validate(self) -> None:
        self._bare.validate()

    # Conversion

    def to(self, layout: Layout, blocksize: Blocksize | None = None) -> SparseTensor:
        return self._converted("to", layout, blocksize)

    @uncompiled
    def astype(self, dtype: Any = None, index_dtype: Any = None) -> SparseTensor:
        cast = self._converted("astype", to_numpy_dtype(dtype), to_numpy_dtype(index_dtype))
        return cast.with_values(cast.values.to(dtype)) if isinstance(dtype, torch.dtype) else cast

    def coalesce(self, reduce: Reduce = "sum") -> SparseTensor:
        return _reductions.coalesce(self, reduce)

    def drop_zeros(self) -> SparseTensor:
        return self._converted("drop_zeros")

    def to_dense(self) -> Tensor:
        return self._converted("to_dense")

    toarray = to_dense

    @uncompiled
    def to_torch(self, *, copy: bool = True) -> Tensor:
        """As `sprat.SparseTensor.to_torch`. If it is to have a gradient, COO is coalesced first."""
        if not needs_gradient(self):
            return lowered(self).to_torch(copy=copy)
        if not copy:
            raise ValueError("to_torch: copy=False, but a view could not have a gradient")
        unique = self if self.is_coalesced else self.coalesce()
        frozen = unique.detach()

        def backward(grad: Tensor, _: object) -> list[Tensor]:
            return [
                pulled(
                    grad if grad.layout == torch.strided else as_sparse(grad, "grad").coalesce(),
                    frozen,
                )
            ]

        return attached(frozen.to_torch(), [unique.values], backward)

    @uncompiled
    def to_scipy(self, *, copy: bool = True) -> Any:
        return self._without_gradient("to_scipy").to_scipy(copy=copy)

    @uncompiled
    def as_operator(self) -> Any:
        return self._without_gradient("as_operator").as_operator()

    # Copies

    def copy(self) -> SparseTensor:
        return SparseTensor(self._pattern, self.values.clone(memory_format=torch.contiguous_format))

    __copy__ = copy

    def __deepcopy__(self, memo: dict[int, Any]) -> SparseTensor:
        return SparseTensor(self._pattern, copy.deepcopy(self.values, memo))

    @uncompiled
    def __getstate__(self) -> dict[str, Any]:
        return {"pattern": self._bare, "values": self.values}

    @uncompiled
    def __setstate__(self, state: dict[str, Any]) -> None:
        self._pattern, self.values = Pattern.of(state["pattern"]._native), state["values"]

    # In place

    @uncompiled
    def copy_(self, other: object) -> Self:
        source = as_sparse(other, "copy_: other")
        forms = [(x.layout, x.shape, x.dense_dim, x.blocksize) for x in (self, source)]
        if forms[0] != forms[1]:
            raise ValueError(f"copy_: the source is {source}, but this tensor is {self}")
        take(self, source.astype(self.dtype).copy())
        return self

    def resize_(self, shape: Shape) -> Self:
        sizes = tuple(shape)
        resized = moved("resize_", lambda a: a.resize_(sizes), [self])
        self._pattern, self.values = resized._pattern, resized.values
        return self

    @uncompiled
    def fill_(self, value: Number) -> Self:
        take(self, lifted(sprat.ones_like(lowered(self)).fill_(value)))
        return self

    @uncompiled
    def normal_(self, mean: float = 0.0, std: float = 1.0, seed: int | None = None) -> Self:
        """As `sprat.SparseTensor.normal_`. Without a seed, PyTorch's generator draws one."""
        seed = int(torch.randint(2**62, ())) if seed is None else seed
        take(self, lifted(sprat.ones_like(lowered(self)).normal_(mean, std, seed)))
        return self

    @uncompiled
    def zero_(self) -> Self:
        take(self, lifted(sprat.zeros_like(lowered(self))))
        return self

    # Selection

    @property
    def T(self) -> SparseTensor:  # noqa: N802
        is_blocked = len(self._pattern.leading) > 1
        return SparseTensor(
            self._pattern.transposed(), self.values.transpose(1, 2) if is_blocked else self.values
        )

    def transpose(self, dim0: int = -2, dim1: int = -1) -> SparseTensor:
        return moved("transpose", lambda a: a.transpose(dim0, dim1), [self])

    def select(self, dim: int, index: int, *, copy: bool | None = None) -> SparseTensor:
        return moved("select", lambda a: a.select(dim, index, copy=copy), [self])

    @uncompiled
    def __getitem__(self, key: object) -> Any:
        # The backward pass reads the index arrays again, so it gets its own.
        items = tuple(
            to_array(item).copy() if isinstance(item, Tensor) else copy.deepcopy(item)
            for item in (key if isinstance(key, tuple) else (key,))
        )
        return moved("subscript", lambda a: a[items], [self])

    def diagonal(self, offset: int = 0) -> Tensor:
        return moved("diagonal", lambda a: a.diagonal(offset), [self])

    # Reductions. Elements that tie for a maximum or a minimum, zeros too, share its gradient.

    sum = _reduction("sum")
    mean = _reduction("mean")
    max = _reduction("max")
    min = _reduction("min")

    # Display

    @uncompiled
    def __repr__(self) -> str:
        return f"<sprat.torch.SparseTensor {described(self)}>"

    def _repr_html_(self) -> str | None:
        return _spy.as_html(self._pattern.bare, repr(self))

    @property
    def _bare(self) -> sprat.SparseTensor:
        return sprat.SparseTensor(self._pattern.bare)

    def _converted(self, name: str, *arguments: object) -> Any:
        """The same tensor in another form, whose gradient is therefore the same too."""
        return differentiated(
            name, lambda a: getattr(a, name)(*arguments), [self], [lambda step: step.grad]
        )

    def _without_gradient(self, name: str) -> Any:
        if needs_gradient(self):
            raise TypeError(f"{name}: the tensor requires a gradient; use its .detach()")
        return lowered(self)
