"""Operators that PyTorch runs as one kernel, as steps that fuse.

Each takes its operator's own arguments, and calls other operators on them, beneath autograd. It
gives None for a case that it does not cover, or that PyTorch would refuse.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from sprat._message._columns import Shape
from sprat.torch._shapes import along

_Dims = list[int] | None
_Gradients = tuple[Tensor | None, Tensor | None, Tensor | None]


# Norms and moments


def _norm(
    x: Tensor, order: Any = 2, dims: _Dims = None, keepdim: bool = False, dtype: Any = None
) -> Tensor | None:
    if dtype is not None or not (isinstance(order, int | float) and 0 < order < math.inf):
        return None
    powers = x * x if order == 2 else x.abs().pow(order)
    return powers.sum(dims, keepdim).pow(1 / order)


def _moments(
    is_deviation: bool,
    with_mean: bool,
    x: Tensor,
    dims: _Dims = None,
    correction: Any = None,
    keepdim: bool = False,
) -> Tensor | tuple[Tensor, Tensor] | None:
    """By the corrected two-pass algorithm, so that equal numbers give exactly 0."""
    mean = x.mean(dims, True)
    count = x.numel() // mean.numel()
    if (freedom := count - (1 if correction is None else correction)) <= 0:
        return None
    gaps = x - mean
    drift = gaps.sum(dims, keepdim)
    variance = ((gaps * gaps).sum(dims, keepdim) - drift * (drift / count)).clamp(min=0) / freedom
    spread = variance.sqrt() if is_deviation else variance
    return (spread, mean.view(spread.shape)) if with_mean else spread


# Normalisations


def _centred(x: Tensor, dims: _Dims) -> tuple[Tensor, Tensor, Tensor]:
    """With its mean, and its biased variance. A second pass makes the mean of equal numbers exact,
    since the division by their deviation would magnify its error."""
    rough = x.mean(dims, True)
    drift = (x - rough).mean(dims, True)
    mean = rough + drift.where(drift.abs() < math.inf, 0)
    gaps = x - mean
    return gaps, mean, (gaps * gaps).mean(dims, True)


def _affine(x: Tensor, weight: Tensor | None, bias: Tensor | None = None) -> Tensor:
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


def _have_shape(shape: Shape, *tensors: Tensor | None) -> bool:
    return all(x is None or x.shape == shape for x in tensors)


def _layer_norm(
    x: Tensor, shape: Sequence[int], weight: Tensor | None, bias: Tensor | None, eps: float
) -> tuple[Tensor, Tensor, Tensor] | None:
    if x.shape[-len(shape) :] != tuple(shape) or not _have_shape(tuple(shape), weight, bias):
        return None
    gaps, mean, variance = _centred(x, [*range(-len(shape), 0)])
    scale = (variance + eps).rsqrt()
    return _affine(gaps * scale, weight, bias), mean, scale


def _layer_norm_backward(
    grad: Tensor,
    x: Tensor,
    shape: Sequence[int],
    mean: Tensor,
    scale: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    needs: Sequence[bool],
) -> _Gradients:
    dims, normal = [*range(-len(shape), 0)], (x - mean) * scale

    def of_input() -> Tensor:
        inner = _affine(grad, weight)
        return (inner - inner.mean(dims, True) - normal * (inner * normal).mean(dims, True)) * scale

    return (
        of_input() if needs[0] else None,
        (grad * normal).sum_to_size(shape) if needs[1] else None,
        grad.sum_to_size(shape).clone() if needs[2] else None,
    )


def _all_but_channels(x: Tensor) -> list[int]:
    return [0, *range(2, x.dim())]


def _batch_norm(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_variance: Tensor | None,
    is_training: bool,
    momentum: float,
    eps: float,
) -> tuple[Tensor, Tensor, Tensor] | None:
    if x.dim() < 2 or not _have_shape((x.shape[1],), weight, bias, running_mean, running_variance):
        return None
    count = x.numel() // x.shape[1]
    if is_training and count > 1 and (running_mean is None) == (running_variance is None):
        gaps, mean, variance = _centred(x, _all_but_channels(x))
        mean, variance = mean.flatten(), variance.flatten()
        scale = (variance + eps).rsqrt()
        saved = mean, scale
        for running, new in (
            (running_mean, mean),
            (running_variance, variance * count / (count - 1)),
        ):
            if running is not None:
                running.copy_(momentum * new + (1 - momentum) * running)
    elif not is_training and running_mean is not None and running_variance is not None:
        gaps, scale = x - along(running_mean, 1, x), (running_variance + eps).rsqrt()
        saved = scale.new_empty(0), scale.new_empty(0)
    else:
        return None
    shift = bias if bias is None else along(bias, 1, x)
    return _affine(gaps, along(_affine(scale, weight), 1, x), shift), *saved


def _batch_norm_backward(
    grad: Tensor,
    x: Tensor,
    weight: Tensor | None,
    running_mean: Tensor,
    running_variance: Tensor,
    mean: Tensor,
    scale: Tensor,
    is_training: bool,
    eps: float,
    needs: Sequence[bool],
) -> _Gradients:
    if not is_training:
        mean, scale = running_mean, (running_variance + eps).rsqrt()
    dims, count, gaps = _all_but_channels(x), x.numel() // x.shape[1], x - along(mean, 1, x)
    of_weight = of_bias = None
    if is_training or needs[1] or needs[2]:
        of_weight, of_bias = (grad * gaps).sum(dims) * scale, grad.sum(dims)
        if is_training:
            grad = (
                grad - along(of_bias / count, 1, x) - gaps * along(of_weight * scale / count, 1, x)
            )
    return (
        grad * along(_affine(scale, weight), 1, x) if needs[0] else None,
        of_weight if needs[1] else None,
        of_bias if needs[2] else None,
    )


# Activations


def _prelu_backward(grad: Tensor, x: Tensor, slope: Tensor) -> tuple[Tensor, Tensor]:
    is_positive = x > 0
    return grad.where(is_positive, grad * slope), (grad * x).masked_fill(is_positive, 0)


def _glu(x: Tensor, dim: int = -1) -> Tensor | None:
    if x.size(dim) % 2:
        return None
    value, gate = x.chunk(2, dim)
    return value * gate.sigmoid()


def _glu_backward(grad: Tensor, x: Tensor, dim: int) -> Tensor:
    value, gate = x.chunk(2, dim)
    gate = gate.sigmoid()
    return torch.cat([grad * gate, (1 - gate) * gate * value * grad], dim)


DECOMPOSITIONS: dict[str, Callable[..., Any]] = {
    "_prelu_kernel_backward.default": _prelu_backward,
    "glu.default": _glu,
    "glu_backward.default": _glu_backward,
    "linalg_vector_norm.default": _norm,
    "native_batch_norm.default": _batch_norm,
    "native_batch_norm_backward.default": _batch_norm_backward,
    "native_layer_norm.default": _layer_norm,
    "native_layer_norm_backward.default": _layer_norm_backward,
    "norm.ScalarOpt_dim": _norm,
    "std.correction": partial(_moments, True, False),
    "std_mean.correction": partial(_moments, True, True),
    "var.correction": partial(_moments, False, False),
    "var_mean.correction": partial(_moments, False, True),
}
