"""PyTorch's own operators, after `accelerate()`."""

import pytest
import torch

import sprat.torch as st
from pytorch.layers import compared


def operator_calls(entries, width):
    x, src = (
        torch.randn(n, width, dtype=torch.float64, requires_grad=True) for n in (500, entries)
    )
    index = torch.randint(490, (entries,))
    full, many = index[:, None].expand(-1, width), index.repeat(22)
    a = torch.sparse_coo_tensor(
        torch.randint(400, (2, 8 * entries)), torch.randn(8 * entries).double(), (400, 500)
    ).to_sparse_csr()
    calls = {
        "gather": lambda: x.gather(0, many[:, None].expand(-1, width)),
        "index_select": lambda: x.index_select(0, many.int()),
        "index_add": lambda: x.index_add(0, index, src),
        "index_add_": lambda: x.clone().index_add_(0, index, src),
        "scatter_add": lambda: x.scatter_add(0, full, src),
        "scatter_add_": lambda: x.clone().scatter_add_(-2, full, src),
        "scatter_reduce.two": lambda: x.scatter_reduce(0, full, src, "amax", include_self=False),
        "scatter_reduce_.two": lambda: x.clone().scatter_reduce_(0, full, src, "mean"),
        "mm": lambda: a @ x,
        "addmm": lambda: torch.addmm(src[0], a, x, beta=2, alpha=3),
        "_sparse_mm.reduce": lambda: torch.sparse.mm(a, x, "amin") + torch.sparse.mm(a, x, "mean"),
    }
    return calls, (x, src)


NAMES = list(operator_calls(1, 1)[0])


@pytest.mark.parametrize("name", NAMES)
def test_an_operator_is_taken_over(name):
    calls, leaves = operator_calls(3000, 128)
    report = compared(torch.nn.Identity(), calls[name], *leaves)
    assert report.taken[name] > 0
    taken = sum(report.taken.values())
    calls[name]()
    assert sum(report.taken.values()) == taken


@pytest.mark.parametrize("name", NAMES)
def test_a_small_call_is_left_to_pytorch(name):
    calls, leaves = operator_calls(100, 16)
    report = compared(torch.nn.Identity(), calls[name], *leaves)
    assert not report.taken
    assert report.fell_back[name, "small"] > 0


@pytest.mark.both_sides
@pytest.mark.parametrize("width", [3, 9, 16])
@pytest.mark.parametrize("name", NAMES)
def test_an_operator_gives_the_same_whether_or_not_it_is_taken_over(name, width):
    calls, leaves = operator_calls(30, width)
    report = compared(torch.nn.Identity(), calls[name], *leaves)
    assert name in {*report.taken, *(called for called, _ in report.fell_back)}


def test_a_csc_product_is_taken_over_sooner():
    a, x = torch.randn(100, 100).relu(), torch.randn(100, 16)
    for convert, taken in [(a.to_sparse_csr, 0), (a.to_sparse_csc, 1)]:
        with st.accelerate() as report:
            torch.testing.assert_close(convert() @ x, a @ x)
        assert report.taken["mm"] == taken


def test_an_index_that_is_narrower_than_its_target():
    """PyTorch's own kernel is wrong here, so the reference is a product."""
    index, src = torch.randint(100, (5000,)), torch.randn(5000, 64).double()
    expected = torch.nn.functional.one_hot(index, 100).double().T @ src
    with st.accelerate():
        found = src.new_zeros(100, 69).scatter_add(0, index[:, None].expand(-1, 64), src)
    torch.testing.assert_close(found, torch.nn.functional.pad(expected, (0, 5)))


@pytest.mark.parametrize("name", ["index_add_", "scatter_add_"])
def test_a_source_that_overlaps_its_target_is_still_an_error(name):
    x, index = torch.ones(1 << 12, 64), torch.arange(1 << 12).flip(0)
    index = index if name == "index_add_" else index[:, None].expand_as(x)
    with st.accelerate(), pytest.raises(RuntimeError, match="single memory location"):
        getattr(x, name)(0, index, x)


def test_an_operator_keeps_pytorchs_errors_and_memory():
    x, index = torch.ones(500, 256), torch.arange(1 << 15) % 500
    with st.accelerate() as report:
        assert x.index_select(0, index).resize_(10**7).numel() == 10**7
        assert x.clone().index_add_(0, index, x[index]).resize_(10**6).numel() == 10**6
        assert x.int().index_select(0, index).sum() == 1 << 23
        assert x.index_select(0, index[:2]).shape == (2, 256)
        assert x[0, 0].index_select(0, index[:1]) == 1
        with pytest.raises((IndexError, RuntimeError), match="index out of range in self"):
            x.index_select(0, index + 1)
        with pytest.raises(IndexError, match="Dimension out of range"):
            x.index_select(2, index)
        with st.accelerate():
            pass
        x.index_select(0, index)
    assert report.taken == {"index_select": 2, "index_add_": 1}
    assert {why for _, why in report.fell_back} == {
        "small",
        "not one floating-point dtype",
        "arguments that sprat does not take",
    }
