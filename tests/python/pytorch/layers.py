"""The comparison of a program with and without `accelerate()`."""

import random

import numpy as np
import torch

import sprat.torch as st

WIDTH = 8


def features(*rows, width=WIDTH):
    """With many ties, and zeros, which PyTorch lets tie with a reduction's starting value."""
    return torch.randint(-1, 3, (*rows, width)).double().requires_grad_()


def outcome(run, *leaves):
    """The result, and each leaf's gradient."""
    torch.manual_seed(1)
    random.seed(1)
    result = run()
    if isinstance(result, dict):
        result = torch.cat([each.flatten() for each in result.values()])
    if not result.requires_grad:
        return (result,)
    weights = torch.from_numpy(np.sin(np.arange(result.numel()))).view(result.shape).to(result)
    return result, *torch.autograd.grad(
        result, leaves, weights, allow_unused=True, retain_graph=True
    )


def compared(layer, run, *leaves, **tolerances):
    """The report, once the outputs and gradients have been found to match the stock ones."""
    leaves = (*leaves, *(each for each in layer.parameters() if each.requires_grad))
    expected = outcome(run, *leaves)
    with st.accelerate() as report:
        found = outcome(run, *leaves)
    assert list(map(type, found)) == list(map(type, expected))
    torch.testing.assert_close(found, expected, equal_nan=True, **tolerances)
    return report


def engines(report):
    """Those on which any layer's messages ran."""
    return {name.partition(", ")[2] for name in report.taken} - {""}


def arrays(report):
    """Why each array of edges x features was made."""
    start = "an array of edges x features, for "
    return {why.removeprefix(start) for _, why in report.fell_back if why.startswith(start)}


def assert_fused(report):
    assert engines(report)
    assert not arrays(report)
