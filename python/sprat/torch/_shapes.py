"""Small steps that the operators' rules and kernels share."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from torch import Tensor


def resized(shape: Sequence[int], dim: int, size: int) -> list[int]:
    return [size if d == dim else n for d, n in enumerate(shape)]


def along(x: Tensor, dim: int, like: Tensor) -> Tensor:
    """A 1-d tensor, as it broadcasts along that dimension of `like`."""
    return x.reshape(resized([1] * like.dim(), dim, x.numel()))


def as_rows(x: Tensor, like: Tensor) -> Tensor:
    """With as many dimensions as `like`, so that it broadcasts along their first ones."""
    return x.reshape(*x.shape, *[1] * (like.dim() - x.dim()))


def sum_of(terms: Sequence[Tensor]) -> Tensor:
    return sum(terms[1:], terms[0])


def bilinear(
    product: Callable[[Tensor, Tensor], Tensor],
    tangents: Sequence[Tensor | None],
    a: Tensor,
    b: Tensor,
) -> Tensor:
    """The tangent of a product."""
    pairs = (tangents[0], b), (a, tangents[1])
    return sum_of([product(x, y) for x, y in pairs if x is not None and y is not None])


def batch_first(dims: Sequence[int | None], operands: Sequence[Tensor]) -> list[Tensor]:
    """Each with the batch as its first dimension. At least one has that already, at its `dim`."""
    pairs = list(zip(operands, dims, strict=True))
    size = next(x.shape[dim] for x, dim in pairs if dim is not None)
    return [x.expand(size, *x.shape) if dim is None else x.movedim(dim, 0) for x, dim in pairs]


def scattered_part(src: Tensor, index: Tensor) -> Tensor:
    """What a scatter reads of `src`, which may be larger than the index, or be one number."""
    if index.numel() == 0:
        return src.new_empty(index.shape)
    return src[tuple(map(slice, index.shape))] if src.dim() else src.expand(index.shape)


def is_repeated(index: Tensor, dim: int) -> bool:
    """Whether it is one line along `dim`, expanded."""
    return all(d == dim or n <= 1 or not index.stride(d) for d, n in enumerate(index.shape))


def whole_rows(x: Tensor, index: Tensor, dim: int) -> Tensor | None:
    """The 1-d index that this one repeats, if it names whole slices."""
    if not (x.dim() and index.dim() == x.dim() and index.numel() and is_repeated(index, dim)):
        return None
    if resized(index.shape, dim, 1) != resized(x.shape, dim, 1):
        return None
    return index.as_strided([index.shape[dim]], [index.stride(dim)])
