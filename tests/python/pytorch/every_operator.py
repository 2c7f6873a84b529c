"""Every operator in PyTorch's own table of samples, on edge values, against ordinary tensors.

It takes a few minutes, so only `make check-operators` runs it.
"""

import contextlib
import itertools
import warnings

import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

import sprat.torch as st
from sprat import _thresholds

with warnings.catch_warnings(action="ignore"):
    from torch.testing._internal.common_methods_invocations import op_db

pytestmark = pytest.mark.filterwarnings("ignore")

SAMPLES = 8
OPERATORS = [
    op
    for op in op_db
    if torch.float32 in op.supported_dtypes("cpu")
    and "empty" not in op.name  # whose elements are any
    and not op.name.startswith("jiterator")  # which is for GPUs
]


def on_edges(x):
    positions = torch.arange(len(x))
    return st.at_source(x, st.Edges(positions, positions))


def edges_last(x):
    return on_edges(x.movedim(-1, 0)).movedim(0, -1).contiguous()


def folded(x):
    edges = next((n for n in (2, 3, 5) if len(x) % n == 0), len(x))
    return on_edges(x.reshape(edges, -1)).view(x.shape)


def outcome(function, sample, mode, form, which):
    """With that form of the first tensor, of the second, or of all."""
    torch.manual_seed(0)
    given = tree_map_only(
        torch.Tensor,
        lambda x: x.detach().clone().requires_grad_(x.requires_grad),
        ([sample.input, *sample.args], sample.kwargs),
    )
    leaves = [x for x in tree_leaves(given) if getattr(x, "requires_grad", False)]
    count = itertools.count()

    def formed(x):
        is_rows = x.layout is torch.strided and x.is_floating_point() and x.dim() and x.numel()
        is_chosen = which in (next(count), "all") and is_rows and x.is_contiguous()
        return (form(x) if is_chosen else x).clone()

    with mode():
        arguments, options = tree_map_only(torch.Tensor, formed, given)
        results = tree_leaves(function(*arguments, **options))
    real = [
        (x * torch.arange(x.numel()).sin().view(x.shape)).sum()
        for x in results
        if getattr(x, "requires_grad", False) and x.layout is torch.strided and not x.is_complex()
    ]
    return results, real and leaves and torch.autograd.grad(sum(real), leaves, allow_unused=True)


@pytest.mark.parametrize("mode", [contextlib.nullcontext, torch.inference_mode])
@pytest.mark.parametrize("op", OPERATORS, ids=lambda op: op.full_name)
def test_an_operator(op, mode, monkeypatch):
    for name in ("FUSED_ELEMENTS", "FUSED_WIDTH", "SMALLEST_PRODUCT"):
        monkeypatch.setattr(getattr(_thresholds, name), "value", 1)
    assert isinstance(on_edges(torch.ones(2)), st.EdgeValue)
    samples = op.sample_inputs("cpu", torch.float32, requires_grad=op.supports_autograd)
    compared = 0
    for sample in itertools.islice(samples, SAMPLES):
        for function in filter(None, [op.op, op.inplace_variant]):
            try:
                expected = outcome(function, sample, mode, torch.clone, "all")
            except (RuntimeError, TypeError, ValueError):
                continue
            for form, which in itertools.product([on_edges, edges_last, folded], [0, 1, "all"]):
                found = outcome(function, sample, mode, form, which)
                torch.testing.assert_close(found, expected, equal_nan=True, rtol=2e-4, atol=2e-4)
                compared += 1
    if not compared:
        pytest.skip("PyTorch runs none of its samples here")
