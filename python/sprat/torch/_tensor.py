"""The sparse tensor whose values are a torch tensor."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any, ClassVar, Self, get_args

import torch
from torch import Tensor

import sprat
from sprat._arguments import Blocksize, Dims, Layout, Number, Reduce, Shape, dim_or_axis
from sprat._sparse import _spy
from sprat._sparse._composed import Composed
from sprat._sparse._tensor import described
from sprat.torch import _compat
from sprat.torch._bridge import as_dense, on_core, seed_or_drawn, to_own_tensor
from sprat.torch._pattern import Pattern
from sprat.torch._structure import Movable


def _fact(name: str) -> Any:
    @on_core
    def read(self: SparseTensor) -> Any:
        return getattr(self._bare(), name)

    return property(read)


def _indices(name: str) -> Any:
    @on_core
    def read(self: SparseTensor) -> Tensor:
        found = getattr(self._bare(), name)
        return to_own_tensor(found() if callable(found) else found).to(self.device)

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
        dims = dim_or_axis(name, dim, axis)
        return self._functions.reduce_with_zeros(name, self, dims, keepdim, dtype, out)

    return method


def _position(name: str) -> Any:
    own = getattr(sprat.SparseTensor, name)

    def method(self: SparseTensor, *arguments: Any, **options: Any) -> Tensor:
        return self._functions.computed(lambda a: own(a, *arguments, **options), [self])

    return method


def _cast(dtype: torch.dtype) -> Any:
    def method(self: SparseTensor) -> Any:
        return self.to(dtype)

    method.__doc__ = f"`to({dtype})`."
    return method


class SparseTensor(Composed, Movable):
    """A shared pattern, and a torch tensor of `values`. Its gradient is that of the values.

    Make one with `sparse`, `csr`, `coo` or their like. Its members are those of
    `sprat.SparseTensor`, on torch tensors and dtypes, and some of a torch tensor's.
    """

    __module__ = "sprat.torch"  # the name by which pickles know it
    __array_ufunc__ = None  # type: ignore[assignment]
    _arrays: ClassVar[Any] = torch
    __torch_function__ = _compat.TorchFunction()
    _functions: Any  # type: ignore[misc]
    """`_functional`, which needs this class, and so puts itself here."""

    def __init__(self, pattern: Pattern, values: Tensor) -> None:
        if not isinstance(pattern, Pattern):
            raise TypeError("make a SparseTensor with sprat.torch.sparse, csr or coo")
        self._pattern = pattern
        self.values = values

    # Facts

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self._pattern.shape, *self.values.shape[1 + len(self._pattern.block) :])

    def size(self, dim: int | None = None) -> Any:
        """The shape as a `torch.Size`, or its size along `dim`."""
        return torch.Size(self.shape) if dim is None else self.shape[dim]

    @property
    def ndim(self) -> int:
        return len(self._pattern.shape) + self.dense_dim

    def dim(self) -> int:
        """`ndim`."""
        return self.ndim

    @property
    def batch_dim(self) -> int:
        return len(self._pattern.shape) - self.sparse_dim

    @property
    def sparse_dim(self) -> int:
        return len(self._pattern.shape) if self.layout == "coo" else 2

    @property
    def dense_dim(self) -> int:
        return self.values.dim() - 1 - len(self._pattern.block)

    @property
    def layout(self) -> Layout:
        return self._pattern.layout

    @property
    def blocksize(self) -> tuple[int, ...] | None:
        return self._pattern.block or None

    @property
    def nnz(self) -> int:
        return self._pattern.nnz()

    @property
    def nbytes(self) -> int:
        parts = self._pattern.indptr, self._pattern.indices, self.values
        return sum(x.numel() * x.element_size() for x in parts if x is not None)

    @property
    def dtype(self) -> torch.dtype:
        return self.values.dtype

    @property
    def index_dtype(self) -> torch.dtype:
        return self._pattern.indices.dtype

    @property
    def device(self) -> torch.device:
        """Where its values and indices are."""
        return self.values.device

    @property
    def requires_grad(self) -> bool:
        """Whether its values do."""
        return self.values.requires_grad

    is_coalesced = _fact("is_coalesced")

    def _is_floating(self) -> bool:
        return self.dtype.is_floating_point

    # Storage

    indptr = property(_indices("indptr"))
    indices = property(_indices("indices"))
    crow_indices = _indices("crow_indices")
    col_indices = _indices("col_indices")
    ccol_indices = _indices("ccol_indices")
    row_indices = _indices("row_indices")

    def with_values(self, values: object) -> SparseTensor:
        """The same pattern with other values, which are shared, and whose device it takes."""
        given, leading = as_dense(values, "with_values: values"), self._pattern.leading()
        if tuple(given.shape[: len(leading)]) != leading:
            raise ValueError(
                f"with_values: values has shape {tuple(given.shape)}, but must start with {leading}"
            )
        return SparseTensor(self._pattern.on(given.device), given)

    @property
    def real(self) -> SparseTensor:
        return SparseTensor(self._pattern, self.values.real)

    @property
    def imag(self) -> SparseTensor:
        if self.dtype.is_complex:
            return SparseTensor(self._pattern, self.values.imag)
        return self._functions.zeros_like(self)

    def detach(self) -> SparseTensor:
        """The same pattern and memory, with no gradient."""
        return SparseTensor(self._pattern, self.values.detach())

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Sets it on the values."""
        self.values.requires_grad_(requires_grad)
        return self

    @on_core
    def validate(self) -> None:
        self._bare().validate()

    # Conversion

    def to(self, *form: Any, non_blocking: bool = False, **named: Any) -> Any:
        """To a layout and its `blocksize`, as in `sprat`; or to a device or a dtype."""
        if "layout" in named or (form and form[0] in get_args(Layout)):
            return self._to_layout(*form, **named)
        like = self.values.new_empty(0).to(*form, **named)
        cast = self if like.dtype is self.dtype else self.astype(like.dtype)
        if like.device == self.device:
            return cast
        values = cast.values.to(like.device, non_blocking=non_blocking)
        return SparseTensor(cast._pattern.on(like.device, non_blocking), values)

    def _to_layout(self, layout: Layout, blocksize: Blocksize | None = None) -> SparseTensor:
        return self._functions.to_layout(self, layout, blocksize)

    def astype(
        self, dtype: Any = None, index_dtype: Any = None, *, copy: bool = True
    ) -> SparseTensor:
        return self._functions.astype(self, dtype, index_dtype, copy)

    def coalesce(self, reduce: Reduce = "sum") -> SparseTensor:
        return self._functions.coalesce(self, reduce)

    def drop_zeros(self) -> SparseTensor:
        return self._functions.drop_zeros(self)

    def to_dense(self) -> Tensor:
        return self._functions.to_dense(self)

    toarray = to_dense

    def to_torch(self, *, copy: bool = True) -> Tensor:
        """As `sprat.SparseTensor.to_torch`. If it is to have a gradient, COO is coalesced first."""
        return self._functions.to_torch(self, copy)

    def to_scipy(self, *, copy: bool = True) -> Any:
        return self._functions.without_gradient(self, "to_scipy", copy=copy)

    def as_operator(self) -> Any:
        return self._functions.without_gradient(self, "as_operator")

    def matvec(self, x: object) -> Tensor:
        return self @ x

    def rmatvec(self, x: object) -> Tensor:
        return (self.T @ as_dense(x, "rmatvec: x").conj()).conj().resolve_conj()

    rmatmat = rmatvec

    # Copies

    def copy(self) -> SparseTensor:
        return SparseTensor(self._pattern, self.values.clone(memory_format=torch.contiguous_format))

    clone = __copy__ = copy

    def __deepcopy__(self, memo: dict[int, Any]) -> SparseTensor:
        return SparseTensor(self._pattern, copy.deepcopy(self.values, memo))

    def _flatten(self) -> tuple[list[Tensor], list[Any]]:
        """Each size is that of an empty tensor, so that an exported graph can take others."""
        pattern = self._pattern
        if "sizes" not in pattern.kept:
            own = pattern.transposed() if pattern.is_flipped else pattern
            pattern.kept["sizes"] = [pattern.indices.new_empty(size, 0) for size in own.shape]
        indptr = [] if pattern.indptr is None else [pattern.indptr]
        context = [pattern.layout, list(pattern.block), pattern.is_unique, pattern.is_flipped]
        return [self.values, pattern.indices, *indptr, *pattern.kept["sizes"]], context

    def _restore(self, tensors: Sequence[Tensor], context: Sequence[Any]) -> None:
        (self.values, indices, *sizes), (layout, block, is_unique, is_flipped) = tensors, context
        indptr = None if layout == "coo" else sizes.pop(0)
        shape = [x.shape[0] if isinstance(x, Tensor) else x for x in sizes]
        if is_flipped:
            shape[-2:] = shape[-1], shape[-2]
        form = layout, tuple(shape), tuple(block), is_unique, is_flipped
        self._pattern = Pattern(*form, indices, indptr, {"sizes": sizes})

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state["tensors"][0] = self.values
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "pattern" in state:  # as the first release pickled it, around a tensor of `sprat`
            self._pattern, self.values = Pattern.of(state["pattern"]._native), state["values"]
            return
        super().__setstate__(state)
        if not self.values.is_meta:
            self._pattern.native()  # which checks the indices

    # In place

    def copy_(self, other: object) -> Self:
        return self._functions.copy_into(self, other)

    def resize_(self, shape: Shape) -> Self:
        sizes = tuple(shape)
        resized = self._functions.moved(lambda a: a.resize_(sizes), [self])
        self._pattern, self.values = resized._pattern, resized.values
        return self

    def resize_as_(self, other: Any) -> Self:
        """`resize_(other.shape)`."""
        return self.resize_(other.shape)

    def fill_(self, value: Number) -> Self:
        return self._functions.overwrite(self, lambda a: sprat.ones_like(a).fill_(value))

    def normal_(self, mean: Any = 0.0, std: Any = 1.0, seed: int | None = None) -> Self:
        """As `sprat.SparseTensor.normal_`. Without a seed, PyTorch's generator draws one."""
        drawn = seed_or_drawn(seed)
        return self._functions.overwrite(
            self, lambda a: sprat.ones_like(a).normal_(mean, std, drawn)
        )

    def zero_(self) -> Self:
        return self._functions.overwrite(self, sprat.zeros_like)

    # Selection

    @property
    def T(self) -> SparseTensor:  # noqa: N802
        values = self.values.transpose(1, 2) if self._pattern.block else self.values
        return SparseTensor(self._pattern.transposed(), values)

    def transpose(self, dim0: int = -2, dim1: int = -1) -> SparseTensor:
        return self._functions.transpose(self, dim0, dim1)

    def select(self, dim: int, index: int, *, copy: bool | None = None) -> SparseTensor:
        return self._functions.moved(lambda a: a.select(dim, index, copy=copy), [self])

    def __getitem__(self, key: object) -> Any:
        return self._functions.subscript(self, key)

    def diagonal(self, offset: int = 0) -> Tensor:
        return self._functions.moved(lambda a: a.diagonal(offset), [self])

    def reshape(self, *shape: Any) -> SparseTensor:
        return self._functions.moved(lambda a: a.reshape(*shape), [self])

    def nonzero(self, *, as_tuple: bool = False) -> Any:
        """As PyTorch's: a row for each element that is not 0, or with `as_tuple`, as `sprat`'s."""
        indices = self.detach().reshape(self.shape).drop_zeros().indices.long()
        return indices.unbind() if as_tuple else indices.T

    # Reductions. Elements that tie for a maximum or a minimum, zeros too, share its gradient.

    sum = _reduction("sum")
    mean = _reduction("mean")
    max = _reduction("max")
    min = _reduction("min")
    argmax = _position("argmax")
    argmin = _position("argmin")

    # Display

    @_compat.uncompiled
    def __repr__(self) -> str:
        return f"<sprat.torch.SparseTensor {described(self)}>"

    def _repr_html_(self) -> str | None:
        return _spy.as_html(self._pattern.native(), repr(self))

    def _bare(self) -> sprat.SparseTensor:
        return sprat.SparseTensor(self._pattern.native())

    float, double = _cast(torch.float32), _cast(torch.float64)
    half, bfloat16 = _cast(torch.float16), _cast(torch.bfloat16)


for _name, _member in vars(SparseTensor).items():
    if not _name.startswith("_") and not _member.__doc__:
        _member.__doc__ = getattr(sprat.SparseTensor, _name).__doc__

_compat.register_container(SparseTensor, SparseTensor._flatten, SparseTensor._unflatten)
