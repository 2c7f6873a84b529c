"""Checks of every kind of derivative, against finite differences and against plain loops."""

import torch
from torch import func
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close


def assert_higher_derivatives(function, leaves):
    quickly = {"fast_mode": True, "check_undefined_grad": False}
    assert gradcheck(function, leaves, check_forward_ad=True, check_backward_ad=False, **quickly)
    assert gradgradcheck(function, leaves, check_fwd_over_rev=True, **quickly)


def assert_transforms(function, leaves):
    """`torch.func` agrees with plain autograd, for a function with one real result."""
    operands, every = tuple(x.detach() for x in leaves), tuple(range(len(leaves)))
    tangents = tuple(torch.randn_like(x) for x in operands)
    result, tangent = torch.autograd.functional.jvp(function, operands, tangents)
    assert_close(func.jvp(function, operands, tangents), (result, tangent))

    weights = torch.randn(3, result.numel(), dtype=result.dtype)

    def three_sums(*values):
        return weights @ function(*values).flatten().sin()

    def loss(*values):
        return three_sums(*values)[0]

    def along_tangents(inner):
        return lambda *values: func.jvp(inner, values, tangents)[1]

    jacobian = torch.autograd.functional.jacobian(three_sums, operands)
    assert_close(func.jacrev(three_sums, every)(*operands), jacobian)
    assert_close(func.grad(loss, every)(*operands), tuple(each[0] for each in jacobian))
    curvature = torch.autograd.functional.vhp(loss, operands, tangents)[1]
    assert_close(along_tangents(func.grad(loss, every))(*operands), curvature)
    assert_close(
        along_tangents(along_tangents(loss))(*operands),
        sum((a * b).sum() for a, b in zip(curvature, tangents, strict=True)),
    )


def assert_batches(function, leaves):
    """`vmap` agrees with a loop, for the result and its gradient, whatever is batched."""
    operands, every = tuple(x.detach() for x in leaves), tuple(range(len(leaves)))

    def loss(*values):
        return function(*values).sin().sum()

    for batched in {every, every[:1], every[-1:]}:
        members = [
            [x * scale if i in batched else x for i, x in enumerate(operands)] for scale in (1, 0.9)
        ]
        stacks = [
            torch.stack(pair, -1) if i in batched else pair[0]
            for i, pair in enumerate(zip(*members, strict=True))
        ]
        dims = tuple(-1 if i in batched else None for i in every)
        for each in (function, func.grad(loss)):
            expected = torch.stack([each(*member) for member in members])
            assert_close(func.vmap(each, dims)(*stacks), expected)
